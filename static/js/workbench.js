// The controller of a review screen (templates/workbench.html): the current card, the time spent on it,
// the decision and undo buttons, the empty states, the note and the saving status.
import { $ } from "./dom.js";
import * as notes from "./notes.js";
import * as outbox from "./outbox.js";

const LOADING = ["Loading…", ""];

// A heading and a sentence for a queue with no card, given its `state`.
// `empty` has them for a project with no items (`none`), with some left (`rest`) and with none left (`done`).
export function whyQueueIsEmpty(state, noun, empty) {
  if (!state || state.items.length) return LOADING;
  const { total, labelled, with_others: others, back_at: back } = state;
  if (others) {
    const time = new Date(back).toLocaleTimeString([], { timeStyle: "short" });
    const who = others === 1 ? `The last open ${noun} is with someone else` : `The last ${others} open ${noun}s are with other people`;
    return [who, `Whatever they leave undecided comes back here by itself, from ${time}.`];
  }
  if (!total) return empty.none;
  return labelled < total ? empty.rest : empty.done;
}

export class Workbench {
  shown = null; // The card on the screen.
  #shownAt = 0;

  // `screen` has the workflow's part. Its functions after the first three are optional.
  //   show(card)       puts a loaded card on the screen, or clears the screen for null
  //   whyFailed(card)  a heading and a sentence for a card that does not load
  //   whyEmpty()       the same for when there is no card
  //   decide(data)     takes the data attributes of the [data-label] button that was pressed
  //   undo()           takes the last decision back
  //   canDecide()      false keeps the decision buttons disabled although a card is shown
  //   update()         redraws whatever else depends on the queue
  constructor(queue, screen) {
    const defaults = { decide: ({ label }) => queue.decide(this.decision(label)), undo: () => queue.undo(), canDecide: () => true, update() {} };
    Object.assign(this, { queue, screen: { ...defaults, ...screen } });
  }

  start() {
    for (const button of document.querySelectorAll("[data-label]")) button.addEventListener("click", () => this.screen.decide(button.dataset));
    $("#undo")?.addEventListener("click", () => this.screen.undo());
    this.queue.addEventListener("change", () => this.draw());
    this.queue.refill();
    this.draw();
  }

  // The fields that every decision has.
  decision(label) {
    return { label, note: $("#note").value, duration_ms: Math.min(Math.round(performance.now() - this.#shownAt), 2 ** 31 - 1) };
  }

  draw() {
    const { queue, screen } = this;
    const card = queue.current;
    const failed = card?.loaded.error;
    // Nobody can decide on an image that they have not seen, but they can skip one that does not load.
    const visible = card?.loaded.ready ? card : null;
    if (visible !== this.shown) {
      screen.show((this.shown = visible));
      showNotes(visible);
      this.#shownAt = performance.now();
    }
    for (const button of document.querySelectorAll("[data-label]")) {
      button.disabled = !(visible && screen.canDecide()) && !(failed && button.dataset.label === "skip");
    }
    $("#undo")?.toggleAttribute("disabled", !queue.history.length);
    $("#nothing").hidden = Boolean(visible);
    const words = failed ? screen.whyFailed(card) : card ? LOADING : screen.whyEmpty();
    [$("#nothing h2").textContent, $("#nothing p").textContent] = words;
    screen.update();
  }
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

// The card's current note, if it is this person's. Anyone else's must not go out in their name.
const ownNote = (card) => (card?.notes.some(({ author, text }) => author === $("#note").dataset.author && text === card.note) ? card.note : "");

// Shows the card's earlier notes, and the draft of a new one.
function showNotes(card) {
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
