// The labelling screen.
import { $ } from "../dom.js";
import { Queue } from "../queue.js";
import { Workbench, whyQueueIsEmpty } from "../workbench.js";
import { Viewer, preload } from "./viewer.js";

const selection = Object.fromEntries(new FormData($("#selection")));
const queue = new Queue(preload, selection);
const viewer = new Viewer($("#stage"));

const EMPTY = {
  none: ["No images yet", "Import renderings, and they appear here."],
  rest: selection.audit_only
    ? ["No spot check is left here", "Every held-out rendering in this selection is labelled. Untick “Spot checks only”, or choose another view."]
    : ["Nothing left in this selection", "Choose another view above to go on."],
  done: ["Everything is labelled", "New renderings appear here as soon as they are imported."],
};

function show(card) {
  viewer.show(card);
  $("#file").textContent = $("#file").title = card?.file ?? "";
  const opinion = $("#opinion");
  const audit = card?.chosen_by === "audit";
  opinion.hidden = !audit && !card?.opinion;
  opinion.className = `tag ${card?.prediction ?? ""}`;
  opinion.textContent = audit ? "Spot check: no hint from the model" : `${card?.opinion}, ${card?.p_defective?.toFixed(2)}`;
}

const workbench = new Workbench(queue, {
  show,
  whyFailed: (card) => ["This image does not load", `Still trying ${card.file}. You can skip it.`],
  whyEmpty: () => whyQueueIsEmpty(queue.state, "image", EMPTY),
  canDecide: () => viewer.showsCard,
  update() {
    if (queue.state) $("#counts").textContent = `${queue.state.labelled.toLocaleString()} of ${queue.state.total.toLocaleString()} labelled`;
  },
});
viewer.addEventListener("change", () => workbench.draw());
workbench.start();
