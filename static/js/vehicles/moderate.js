// The moderator's screen: the queue, or the one verification whose page this is.
import * as alerts from "../alerts.js";
import { newId, post } from "../api.js";
import { Deck } from "../deck.js";
import { decision, whyNothing } from "../workbench.js";
import { Pair } from "./pair.js";

const $ = (selector) => document.querySelector(selector);
const single = JSON.parse($("#card")?.textContent ?? "null");
const deck = single ? null : new Deck($("#source").dataset.queue, {}, load);
const pair = new Pair();

const CLEAR = ["Nothing is waiting", "Flagged photos and spot checks appear here as they arrive."];
const EMPTY = { none: CLEAR, rest: CLEAR, done: CLEAR };

let shown = null;
let shownAt = 0;

async function load(card) {
  card.loaded ??= { evidence: null, tries: 0 };
  try {
    const response = await fetch(card.evidence_url, { redirect: "error" });
    if (!response.ok) throw new Error();
    const evidence = document.createRange().createContextualFragment(await response.text()).firstElementChild;
    const photos = Array.from(evidence.querySelectorAll(".pair img"), (image) => Object.assign(new Image(), { src: image.src }));
    await Promise.all(photos.map((photo) => photo.decode()));
    Object.assign(card.loaded, { evidence, photos });
  } catch {
    setTimeout(load, Math.min(1000 * ++card.loaded.tries, 10000), card);
  }
  draw();
}

function drawCard(card) {
  const evidence = card?.loaded.evidence.cloneNode(true);
  $("#case").hidden = !card;
  $("#case").replaceChildren(evidence ?? "");
  if (card) pair.adopt(evidence);
  const { subject = "", plate = "", replaces } = evidence?.dataset ?? {};
  $("#subject").textContent = subject;
  $("#plate").value = $("#plate").defaultValue = plate;
  Object.assign($("#replaces"), { checked: replaces === "yes", disabled: !replaces });
  $("#note").value = card?.note ?? "";
  shownAt = performance.now();
}

function draw() {
  const card = single ?? deck.current;
  // Nobody can decide on photos that they have not seen.
  const visible = card?.loaded.evidence ? card : null;
  const failed = card?.loaded.tries && !visible;
  if (visible !== shown) drawCard((shown = visible));
  for (const button of document.querySelectorAll("[data-label]")) {
    button.disabled = !visible && !(failed && button.dataset.label === "skip");
  }
  if (deck) $("#undo").disabled = !deck.history.length;
  $("#nothing").hidden = Boolean(visible);
  let words = !card && deck.state ? whyNothing(deck.state, "photo", EMPTY) : ["Loading…", ""];
  if (failed) words = ["These photos do not load", "Still trying."];
  [$("#nothing h2").textContent, $("#nothing p").textContent] = words;
}

async function decide({ label, reason }) {
  const typed = $("#plate").value.trim();
  const plate = typed === $("#plate").defaultValue ? "" : typed;
  const ruling = { ...decision(label, shownAt), reason, plate, reference: $("#replaces").checked };
  if (deck) return deck.decide(ruling);
  await post(`/api/v1/items/${single.id}/decisions/`, { ...ruling, overrule: true, key: newId() }).then(
    () => location.reload(),
    (error) => alerts.show("decision", `Not saved: ${error.message}`, { signIn: error.signedOut }),
  );
}

for (const button of document.querySelectorAll("[data-label]")) button.addEventListener("click", () => decide(button.dataset));
$("#to-car").addEventListener("click", () => pair.toggleCars());
if (deck) {
  $("#undo").addEventListener("click", () => deck.undo());
  deck.addEventListener("change", draw);
  deck.refill();
} else load(single);
draw();
