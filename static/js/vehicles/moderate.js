// The moderator's screen: the queue, or the one verification whose page this is.
import { Queue } from "../queue.js";
import * as notes from "../notes.js";
import * as outbox from "../outbox.js";
import { decision, showNotes, whyNothing } from "../workbench.js";
import * as filing from "./filing.js";
import { Pair } from "./pair.js";

const $ = (selector) => document.querySelector(selector);
const single = JSON.parse($("#card")?.textContent ?? "null");
const queue = single ? null : new Queue($("#source").dataset.queue, {}, load);
const pair = new Pair();

const CLEAR = ["Nothing is waiting", "Flagged photos and spot checks appear here as they arrive."];
const EMPTY = { none: CLEAR, rest: CLEAR, done: CLEAR };

let shown = null;
let shownAt = 0;
let unsaved = false; // Whether a verdict on the single verification is in the outbox.

function load(card) {
  fetchEvidence(card.evidence_url, (card.loaded = { evidence: null, tries: 0 }));
}

async function fetchEvidence(url, loaded) {
  // What is on file depends on the verdicts that are on their way.
  await outbox.flush();
  try {
    const response = await fetch(url, { redirect: "error" });
    if (!response.ok) throw new Error();
    const evidence = document.createRange().createContextualFragment(await response.text()).firstElementChild;
    const photos = Array.from(evidence.querySelectorAll(".pair img"), (image) => Object.assign(new Image(), { src: image.src }));
    await Promise.all(photos.map((photo) => photo.decode()));
    Object.assign(loaded, { evidence, photos });
  } catch {
    setTimeout(fetchEvidence, Math.min(1000 * ++loaded.tries, 10000), url, loaded);
  }
  draw();
}

function drawCard(card) {
  const evidence = card?.loaded.evidence.cloneNode(true);
  $("#case").hidden = !card;
  $("#case").replaceChildren(evidence ?? "");
  if (card) pair.adopt(evidence);
  $("#to-car").disabled = !pair.hasCars;
  $("#subject").textContent = evidence?.dataset.subject ?? "";
  filing.show(card?.id, JSON.parse(evidence?.querySelector("script").textContent ?? "null"));
  showNotes(card);
  shownAt = performance.now();
}

function draw() {
  const card = single ?? queue.current;
  // Nobody can decide on photos that they have not seen.
  const visible = card?.loaded.evidence ? card : null;
  const failed = card?.loaded.tries && !visible;
  if (visible !== shown) drawCard((shown = visible));
  for (const button of document.querySelectorAll("[data-label]")) {
    button.disabled = unsaved || (!visible && !(failed && button.dataset.label === "skip"));
  }
  if (queue) $("#undo").disabled = !queue.history.length;
  $("#nothing").hidden = Boolean(visible);
  let words = !card && queue.state ? whyNothing(queue.state, "photo", EMPTY) : ["Loading…", ""];
  if (failed) words = ["These photos do not load", "Still trying."];
  [$("#nothing h2").textContent, $("#nothing p").textContent] = words;
}

// The vehicle's other photos were loaded ahead, with what was on file until now.
function reloadOthersOf(card) {
  queue.cards.filter((other) => other.vehicle === card.vehicle && other.id !== card.id).forEach(load);
  draw();
}

function decide({ label, reason }) {
  if (!filing.isValid()) return;
  const card = single ?? queue.current;
  const ruling = { ...decision(label, shownAt), reason, ...filing.fields() };
  if (shown) filing.forget(card.id);
  if (single) {
    notes.forget(notes.nameFor(card.id));
    outbox.send(card.id, `/api/v1/items/${card.id}/decisions/`, { ...ruling, revision: card.revision, etag: card.etag, overrule: true });
  } else {
    card.changedFile = label === "approved" && filing.changesFile();
    queue.decide(ruling);
    if (card.changedFile) reloadOthersOf(card);
  }
}

function undo() {
  const card = queue.history.at(-1);
  filing.keep(card.id, card.sent);
  queue.undo();
  if (card.changedFile) reloadOthersOf(card);
}

function followSingle() {
  const was = unsaved;
  unsaved = outbox.waiting().some((entry) => entry.item === single.id);
  // A refusal has to stay on the screen to be read.
  if (was && !unsaved && !$("#alerts .error button")) location.reload();
  else draw();
}

for (const button of document.querySelectorAll("[data-label]")) button.addEventListener("click", () => decide(button.dataset));
$("#to-car").addEventListener("click", () => pair.toggleCars());
if (queue) {
  $("#undo").addEventListener("click", undo);
  queue.addEventListener("change", draw);
  queue.refill();
} else {
  load(single);
  outbox.events.addEventListener("change", followSingle);
  followSingle();
}
draw();
