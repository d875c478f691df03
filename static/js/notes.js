// Drafts of notes: those of items, and those of any form field that names its own in data-draft.
import * as drafts from "./drafts.js";
import * as outbox from "./outbox.js";

export const nameFor = (item) => `item/${item}`;
export const find = (name) => drafts.find(`note/${name}`)?.text;
export const forget = (name) => drafts.forget(`note/${name}`);
export const keep = (name, text) => (text.trim() ? drafts.keep(`note/${name}`, { text }) : forget(name));

// The note of a decision that the server turns down becomes a draft again.
outbox.events.addEventListener("refused", ({ detail: { item, body } }) => body.note && keep(nameFor(item), body.note));

// Sending a form may fail in many ways, so its draft is kept until a page shows that it was saved.
for (const field of document.querySelectorAll("[data-draft]")) {
  const name = field.dataset.draft;
  const saved = [field.defaultValue, ...Array.from(document.querySelectorAll("[data-saved-note]"), (note) => note.textContent)];
  const draft = find(name);
  if (saved.some((text) => text.trim() === draft?.trim())) forget(name);
  else if (draft) field.value = draft;
  field.addEventListener("input", () => keep(name, field.value));
}
