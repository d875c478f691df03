// The labelling screen.
import { Queue } from "../queue.js";
import { Viewer, preload } from "./viewer.js";
import { decision, showNotes, whyNothing } from "../workbench.js";

const $ = (selector) => document.querySelector(selector);
const selection = Object.fromEntries(new FormData($("#selection")));
const queue = new Queue($("#selection").dataset.queue, selection, (card) => preload(card, draw));
const viewer = new Viewer($("#stage"));

const EMPTY = {
  none: ["No images yet", "Import renderings, and they appear here."],
  rest: selection.audit_only
    ? ["No spot check is left here", "Every held-out rendering in this selection is labelled. Untick “Spot checks only”, or choose another view."]
    : ["Nothing left in this selection", "Choose another view above to go on."],
  done: ["Everything is labelled", "New renderings appear here as soon as they are imported."],
};

let shown = null;
let shownAt = 0;

function drawCard(card) {
  viewer.show(card);
  $("#file").textContent = $("#file").title = card?.file ?? "";
  showNotes(card);
  const opinion = $("#opinion");
  const audit = card?.chosen_by === "audit";
  opinion.hidden = !audit && !card?.opinion;
  opinion.className = `tag ${card?.prediction ?? ""}`;
  opinion.textContent = audit ? "Spot check: no hint from the model" : `${card?.opinion}, ${card?.p_defective?.toFixed(2)}`;
  shownAt = performance.now();
}

function draw() {
  const card = queue.current;
  // Nobody can label an image that they have not seen.
  const visible = card?.loaded.ready ? card : null;
  if (visible !== shown) drawCard((shown = visible));
  for (const button of document.querySelectorAll("[data-label]")) {
    button.disabled = !viewer.showsCard && !(card?.loaded.failed && button.dataset.label === "skip");
  }
  $("#undo").disabled = !queue.history.length;
  $("#nothing").hidden = Boolean(visible);
  let words = !card && queue.state ? whyNothing(queue.state, "image", EMPTY) : ["Loading…", ""];
  if (card?.loaded.failed) words = ["This image does not load", `Still trying ${card.file}. You can skip it.`];
  [$("#nothing h2").textContent, $("#nothing p").textContent] = words;
  if (queue.state) $("#counts").textContent = `${queue.state.labelled.toLocaleString()} of ${queue.state.total.toLocaleString()} labelled`;
}

for (const button of document.querySelectorAll("[data-label]")) {
  button.addEventListener("click", () => queue.decide(decision(button.dataset.label, shownAt)));
}
$("#undo").addEventListener("click", () => queue.undo());
queue.addEventListener("change", draw);
viewer.addEventListener("change", draw);
draw();
queue.refill();
