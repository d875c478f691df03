// The labelling screen.
import { Deck } from "./deck.js";
import * as outbox from "./outbox.js";
import { Viewer, preload } from "./viewer.js";

const $ = (selector) => document.querySelector(selector);
const selection = Object.fromEntries(new FormData($("#selection")));
const deck = new Deck($("#selection").dataset.queue, selection, (card) => preload(card, draw));
const viewer = new Viewer($("#stage"));

let shown = null;
let shownAt = 0;

function whyNothing({ items, total, labelled, with_others: others, back_at: back }) {
  if (items.length) return ["Loading…", ""];
  if (others) {
    const time = new Date(back).toLocaleTimeString([], { timeStyle: "short" });
    const who = others === 1 ? "The last open image is with someone else" : `The last ${others} open images are with other people`;
    return [who, `Whatever they leave undecided comes back here by itself, from ${time}.`];
  }
  if (!total) return ["No images yet", "Import renderings, and they appear here."];
  if (labelled < total) return ["Nothing left in this selection", "Choose another view above to go on."];
  return ["Everything is labelled", "New renderings appear here as soon as they are imported."];
}

function drawCard(card) {
  viewer.show(card);
  $("#file").textContent = $("#file").title = card?.file ?? "";
  $("#note").value = card?.note ?? "";
  const opinion = $("#opinion");
  const audit = card?.chosen_by === "audit";
  opinion.hidden = !audit && !card?.opinion;
  opinion.className = `tag ${card?.prediction ?? ""}`;
  opinion.textContent = audit ? "Spot check: no hint from the model" : `${card?.opinion}, ${card?.p_defective?.toFixed(2)}`;
  shownAt = performance.now();
}

function draw() {
  const card = deck.current;
  // Nobody can label an image that they have not seen.
  const visible = card?.loaded.ready ? card : null;
  if (visible !== shown) drawCard((shown = visible));
  for (const button of document.querySelectorAll("[data-label]")) {
    button.disabled = !viewer.showsCard && !(card?.loaded.failed && button.dataset.label === "skip");
  }
  $("#undo").disabled = !deck.history.length;
  $("#nothing").hidden = Boolean(visible);
  let words = !card && deck.state ? whyNothing(deck.state) : ["Loading…", ""];
  if (card?.loaded.failed) words = ["This image does not load", `Still trying ${card.file}. You can skip it.`];
  [$("#nothing h2").textContent, $("#nothing p").textContent] = words;
  if (deck.state) $("#counts").textContent = `${deck.state.labelled.toLocaleString()} of ${deck.state.total.toLocaleString()} labelled`;
}

for (const button of document.querySelectorAll("[data-label]")) {
  button.addEventListener("click", () => {
    const duration = Math.min(Math.round(performance.now() - shownAt), 2 ** 31 - 1);
    deck.decide({ label: button.dataset.label, note: $("#note").value, duration_ms: duration });
  });
}
$("#undo").addEventListener("click", () => deck.undo());
$("#note").addEventListener("keydown", (event) => {
  if (["Enter", "Escape"].includes(event.key) && !event.isComposing) event.target.blur();
});

function drawSaving() {
  const count = outbox.waiting().length;
  $("#saving").textContent = count ? `Saving ${count}…` : "All saved";
}
outbox.events.addEventListener("change", drawSaving);
deck.addEventListener("change", draw);
viewer.addEventListener("change", draw);
drawSaving();
draw();
deck.refill();
