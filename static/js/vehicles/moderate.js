// The moderator's screen: the queue, or the one verification whose page this is.
import { $ } from "../dom.js";
import * as outbox from "../outbox.js";
import { Queue } from "../queue.js";
import { keepLoading } from "../retry.js";
import { Workbench, whyQueueIsEmpty } from "../workbench.js";
import * as filing from "./filing.js";
import { Pair } from "./pair.js";
import { SingleCard } from "./single-card.js";

const CLEAR = ["Nothing is waiting", "Flagged photos and spot checks appear here as they arrive."];
const EMPTY = { none: CLEAR, rest: CLEAR, done: CLEAR };

const single = JSON.parse($("#card")?.textContent ?? "null");
const queue = single ? new SingleCard(preload, single) : new Queue(preload);
const pair = new Pair();
const workbench = new Workbench(queue, {
  show,
  decide,
  undo,
  whyFailed: () => ["These photos do not load", "Still trying."],
  whyEmpty: () => whyQueueIsEmpty(queue.state, "photo", EMPTY),
  canDecide: () => !queue.unsaved,
});

function preload(card, changed) {
  keepLoading((card.loaded = {}), () => fetchEvidence(card.evidence_url), changed);
}

async function fetchEvidence(url) {
  // What is on file depends on the verdicts that are on their way.
  await outbox.flush();
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) throw new Error();
  const evidence = document.createRange().createContextualFragment(await response.text()).firstElementChild;
  const photos = Array.from(evidence.querySelectorAll(".pair img"), (image) => Object.assign(new Image(), { src: image.src }));
  await Promise.all(photos.map((photo) => photo.decode()));
  return { evidence, photos };
}

function show(card) {
  const evidence = card?.loaded.evidence.cloneNode(true);
  $("#case").hidden = !card;
  $("#case").replaceChildren(evidence ?? "");
  if (card) pair.adopt(evidence);
  $("#to-car").disabled = !pair.hasCars;
  $("#subject").textContent = evidence?.dataset.subject ?? "";
  filing.show(card?.id, JSON.parse(evidence?.querySelector("script").textContent ?? "null"));
}

// The vehicle's other photos were loaded ahead, with what was on file until now.
function reloadOthersOf(card) {
  queue.cards.filter((other) => other.vehicle === card.vehicle && other.id !== card.id).forEach((other) => queue.load(other));
  workbench.draw();
}

function decide({ label, reason }) {
  if (!filing.isValid()) return;
  const card = queue.current;
  const decision = { ...workbench.decision(label), reason, ...filing.fields() };
  if (workbench.shown) filing.forget(card.id);
  card.changedFile = !single && label === "approved" && filing.changesFile();
  queue.decide(decision);
  if (card.changedFile) reloadOthersOf(card);
}

function undo() {
  const card = queue.history.at(-1);
  filing.keep(card.id, card.sent);
  queue.undo();
  if (card.changedFile) reloadOthersOf(card);
}

$("#to-car").addEventListener("click", () => pair.toggleCars());
workbench.start();
