// The claims review screen: which photo is on it, and what is decided about that photo.
import { $ } from "../dom.js";
import * as outbox from "../outbox.js";
import { Queue } from "../queue.js";
import { Workbench, whyQueueIsEmpty } from "../workbench.js";
import { ClaimQueue } from "./claim-queue.js";
import * as drafts from "./drafts.js";
import { Editor } from "./editor.js";
import { prepare, preload } from "./loading.js";

const EMPTY = {
  none: ["No photos yet", "Import a claim's photos, and they appear here."],
  rest: ["Nothing to review just now", "The other photos appear here as soon as they are ready."],
  done: ["Everything is reviewed", "New photos appear here as soon as they are imported."],
};

const claim = JSON.parse($("#claim").textContent);
const queue = claim ? new ClaimQueue(preload, claim) : new Queue(preload);
const editor = new Editor();
const workbench = new Workbench(queue, { show, whyFailed, whyEmpty, update, decide: ({ label }) => decide(label) });

function whyFailed({ file, loaded: { error, replaced } }) {
  if (error.signedOut) return ["You are signed out", "Reload the page to sign in. Your work is kept."];
  return ["This photo does not load", `${file}: ${error.message}${replaced ? "" : " Still trying."} You can skip it.`];
}

function whyEmpty() {
  if (!claim) return whyQueueIsEmpty(queue.state, "photo", EMPTY);
  if (!claim.photos.length) return ["This claim has no photos", "Import some under its reference."];
  if (queue.refused) return ["Not everything was saved", "The message above says why. What you drew is kept for when you open that photo again."];
  return ["That was the claim's last photo", "The claim opens as soon as everything is saved."];
}

function counts() {
  if (claim) return queue.current ? `Photo ${claim.photos.findIndex(({ id }) => id === queue.current.id) + 1} of ${claim.photos.length}` : "";
  return queue.state && `${queue.state.labelled.toLocaleString()} of ${queue.state.total.toLocaleString()} reviewed`;
}

function show(card) {
  editor.show(card);
  $("#file").textContent = $("#file").title = card?.file ?? "";
  Object.assign($("#reference"), { textContent: card?.claim ?? claim?.reference ?? "", href: card?.claim_url ?? claim?.url ?? "" });
  $("#review-state").textContent = card?.label ? `Already ${card.label}` : card?.loaded.editor.blind ? "Audit" : "";
}

function update() {
  $("#counts").textContent = counts() ?? $("#counts").textContent;
  prepare(queue.cards);
}

function decide(label, masks) {
  const card = queue.current;
  editor.tools.drop();
  // Undo brings the photo back as it was left. A skipped one keeps its draft; the outbox has the others'.
  card.loaded.work = editor.doc?.changed ? editor.doc.work : null;
  if (label !== "skip") drafts.forget(card);
  queue.decide({ ...workbench.decision(label), ...(masks && { masks }) });
}

function save(wholly) {
  const { tool } = editor.tools;
  // Enter is also how people expect to finish a shape, and an unfinished one must not be lost to it.
  if (tool.pending) return $("#accept").click();
  editor.tools.drop();
  if (wholly && editor.doc.unseen) return editor.doc.showUnseen();
  const masks = editor.doc.masks(wholly);
  if (masks) decide("reviewed", masks);
  else $("#tool-status").textContent = `Not saved. ${$("#will-save").textContent}`;
}

$("#save").addEventListener("click", () => save(true));
$("#save-marks").addEventListener("click", () => save(false));

// A button that kept the focus after a click would take the next Enter for itself.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement.blur();
});

outbox.events.addEventListener("refused", () => workbench.draw());
workbench.start();
