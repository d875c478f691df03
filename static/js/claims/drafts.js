// Unsaved masks are drafts, so that a killed tab loses no finished stroke.
import * as drafts from "../drafts.js";
import * as outbox from "../outbox.js";
import { UNKNOWN } from "./layer.js";

const nameOf = ({ id, revision }) => `${id}/${revision}`;

export const keep = (card, { width, height }, work) => drafts.keep(nameOf(card), { width, height, work });
export const forget = (card) => drafts.forget(nameOf(card));

export function find(card, { width, height }) {
  const draft = drafts.find(nameOf(card));
  return draft?.width === width && draft.height === height ? draft.work : null;
}

// A save that the server turns down becomes a draft again.
outbox.events.addEventListener("refused", ({ detail: { item, body: { revision, masks } } }) => {
  if (!masks) return;
  const nothing = [UNKNOWN, masks.width * masks.height];
  keep({ id: item, revision }, masks, { parts: masks.parts ?? nothing, damage: masks.damage ?? nothing });
});
