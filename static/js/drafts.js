// Work that is not saved yet waits in localStorage, so that neither a reload nor a killed tab loses it.
import * as alerts from "./alerts.js";

const PREFIX = `draft/${document.body.dataset.user}/`;
const KEPT_MS = 30 * 24 * 3600 * 1000;

// `draft` is an object with any fields but `at`.
export function keep(name, draft) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify({ ...draft, at: Date.now() }));
    alerts.clear("draft");
  } catch {
    alerts.show("draft", "This browser's storage is full, so your unsaved work would not outlive the tab. Save it before you leave.");
  }
}

export const find = (name) => JSON.parse(localStorage.getItem(PREFIX + name));

export function forget(name) {
  localStorage.removeItem(PREFIX + name);
  alerts.clear("draft");
}

// An item that someone else finished never comes back to clear its draft.
for (const name of Object.keys(localStorage)) {
  if (name.startsWith(PREFIX) && JSON.parse(localStorage.getItem(name)).at < Date.now() - KEPT_MS) localStorage.removeItem(name);
}
