// What the screens that work through a queue share: the note, the saving status and the empty states.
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

// Keys do nothing while a field has the focus, so there has to be a way out of it.
for (const field of document.querySelectorAll("label[data-key] input")) {
  field.addEventListener("keydown", (event) => {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) field.blur();
  });
}

function drawSaving() {
  const count = outbox.waiting().length;
  $("#saving").textContent = count ? `Saving ${count}…` : "All saved";
}
outbox.events.addEventListener("change", drawSaving);
drawSaving();
