// What the screens that work through a queue share: the note, the saving status and the empty states.
import * as notes from "./notes.js";
import * as outbox from "./outbox.js";

const $ = (selector) => document.querySelector(selector);

// A heading and a sentence. `empty` has them for a project with no items, with some left, and with none left.
export function whyNothing({ items, total, labelled, with_others: others, back_at: back }, noun, empty) {
  if (items.length) return ["Loading…", ""];
  if (others) {
    const time = new Date(back).toLocaleTimeString([], { timeStyle: "short" });
    const who = others === 1 ? `The last open ${noun} is with someone else` : `The last ${others} open ${noun}s are with other people`;
    return [who, `Whatever they leave undecided comes back here by itself, from ${time}.`];
  }
  if (!total) return empty.none;
  return labelled < total ? empty.rest : empty.done;
}

export function decision(label, shownAt) {
  return { label, note: $("#note").value, duration_ms: Math.min(Math.round(performance.now() - shownAt), 2 ** 31 - 1) };
}

let noted = null; // The card that the note field is about.

function listed({ author, at, text }) {
  const when = new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const entry = document.createElement("li");
  entry.append(
    Object.assign(document.createElement("small"), { textContent: `${author ?? "imported"}, ${when}` }),
    " ",
    Object.assign(document.createElement("q"), { textContent: text }),
  );
  return entry;
}

// The note that stands on the card, if it is this person's. Anyone else's must not go out in their name.
const ownNote = (card) => (card?.notes.some(({ author, text }) => author === $("#note").dataset.author && text === card.note) ? card.note : "");

// Shows the card's earlier notes, and the draft of a new one.
export function showNotes(card) {
  noted = card;
  // While the next image loads, there is nothing that a note could be about.
  $("#note").readOnly = !card;
  $("#note").value = (card && notes.find(notes.nameFor(card.id))) ?? ownNote(card);
  $("#notes").replaceChildren(...(card?.notes ?? []).map(listed));
  $("#notes").hidden = !card?.notes.length;
  drawSaving();
}

$("#note").addEventListener("input", () => {
  notes.keep(notes.nameFor(noted.id), $("#note").value);
  drawSaving();
});

// Keys do nothing while a field has the focus, so there has to be a way out of it.
for (const field of document.querySelectorAll("label[data-key] input")) {
  field.addEventListener("keydown", (event) => {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) field.blur();
  });
}

function drawSaving() {
  const count = outbox.waiting().length;
  const settled = $("#note").value.trim() === ownNote(noted) ? "All saved" : "Note kept as a draft";
  $("#saving").textContent = !count ? settled : outbox.sending() ? `Saving ${count}…` : `${count} not saved`;
}
outbox.events.addEventListener("change", drawSaving);
drawSaving();
