// Unsaved masks wait in localStorage, so that a killed tab loses no finished stroke.
import * as alerts from "../alerts.js";
import * as outbox from "../outbox.js";
import { UNKNOWN } from "./layer.js";

const PREFIX = `draft/${document.body.dataset.user}/`;
const KEPT_MS = 30 * 24 * 3600 * 1000;

const nameOf = ({ id, revision }) => `${PREFIX}${id}/${revision}`;

export function keep(card, { width, height }, work) {
  try {
    localStorage.setItem(nameOf(card), JSON.stringify({ width, height, work, at: Date.now() }));
    alerts.clear("draft");
  } catch {
    alerts.show("draft", "This browser's storage is full, so your work on this photo would not outlive the tab. Save it before you leave.");
  }
}

export function forget(card) {
  localStorage.removeItem(nameOf(card));
  alerts.clear("draft");
}

export function find(card, { width, height }) {
  const draft = JSON.parse(localStorage.getItem(nameOf(card)));
  return draft?.width === width && draft.height === height ? draft.work : null;
}

// A save that the server turns down becomes a draft again.
outbox.events.addEventListener("refused", ({ detail: { item, body: { revision, masks } } }) => {
  if (!masks) return;
  const nothing = [UNKNOWN, masks.width * masks.height];
  keep({ id: item, revision }, masks, { parts: masks.parts ?? nothing, damage: masks.damage ?? nothing });
});

// A photo that someone else finished never comes back to clear its draft.
for (const name of Object.keys(localStorage)) {
  if (name.startsWith(PREFIX) && JSON.parse(localStorage.getItem(name)).at < Date.now() - KEPT_MS) localStorage.removeItem(name);
}
