// Unsaved masks are drafts, so that a killed tab loses no finished stroke.
import * as drafts from "../drafts.js";
import * as outbox from "../outbox.js";
import { BACKGROUND, UNKNOWN, VERDICT, decode, encode } from "./layer.js";

const nameOf = ({ id, revision }) => `${id}/${revision}`;

export const keep = (card, { width, height }, work, seen) => drafts.keep(nameOf(card), { width, height, work, seen });
export const forget = (card) => drafts.forget(nameOf(card));

export function find(card, doc) {
  const draft = drafts.find(nameOf(card));
  if (draft?.width !== doc.width || draft.height !== doc.height) return null;
  const changes = doc.classChanges.slice(draft.seen);
  return changes.length ? translated(draft.work, changes, doc.width * doc.height) : draft.work;
}

// Follows the merges and moves since the draft was made, as the server does for saved masks.
// Verdicts on the unexpected go by a class's place in a list, and are in the other two layers anyway.
function translated(work, changes, area) {
  const marks = { parts: decode(work.parts, area), damage: decode(work.damage, area) };
  for (const [[layer, value], [newLayer, newValue]] of changes) {
    const [here, there] = [marks[layer], marks[newLayer]];
    for (let at = 0; at < area; at++) {
      if (here[at] % VERDICT !== value) continue;
      here[at] = UNKNOWN;
      if ([BACKGROUND, UNKNOWN].includes(there[at] % VERDICT)) there[at] = newValue;
    }
  }
  return { parts: encode(marks.parts), damage: encode(marks.damage) };
}

// A save that the server turns down becomes a draft again.
outbox.events.addEventListener("refused", ({ detail: { item, body: { revision, masks } } }) => {
  if (!masks) return;
  const nothing = [UNKNOWN, masks.width * masks.height];
  keep({ id: item, revision }, masks, { parts: masks.parts ?? nothing, damage: masks.damage ?? nothing }, masks.class_changes);
});
