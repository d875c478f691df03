// The items leased to this reviewer. A few are always loaded ahead, so the next one appears at once.
// A card that nobody has begun to work on gives way to a newer one, such as that of a new model.
import * as alerts from "./alerts.js";
import { post } from "./api.js";
import { $ } from "./dom.js";
import * as notes from "./notes.js";
import * as outbox from "./outbox.js";

const AHEAD = 6;
const POLL_MS = 5000;

export class Queue extends EventTarget {
  cards = [];
  history = [];
  state = null; // The server's latest answer: the leased items and the counts.
  #asking = false;
  #again = false;
  #touched = new Set();
  #timer = null;

  // `preload(card, changed)` starts loading whatever a card needs into `card.loaded`. `selection` filters the queue.
  constructor(preload, selection = {}) {
    super();
    Object.assign(this, { preload, selection });
    outbox.events.addEventListener("change", () => outbox.sending() || this.refill());
    outbox.events.addEventListener("refused", ({ detail: { body } }) => {
      this.history = this.history.filter((card) => card.sent?.key !== body.key);
      this.changed();
    });
    addEventListener("focus", () => this.refill());
    const begin = (event) => this.current && !event.altKey && !event.metaKey && (this.current.begun = true);
    for (const name of ["keydown", "pointerdown"]) addEventListener(name, begin, { capture: true });
  }

  get current() {
    return this.cards[0];
  }

  load(card) {
    this.preload(card, () => this.changed());
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  decide(decision) {
    const card = this.current;
    const key = this.#send(card, "decisions", { ...decision, revision: card.revision, etag: card.etag });
    notes.forget(notes.nameFor(card.id));
    this.history = [...this.history.slice(-50), { ...this.cards.shift(), sent: { ...decision, key } }];
    if (!this.cards.length) this.state = null;
    this.changed();
    if (this.cards.length < AHEAD / 2) this.refill();
  }

  // The card comes back with the decision that is taken back, as `sent`.
  undo() {
    const card = this.history.pop();
    this.#send(card, "undo", { undoes: card.sent.key });
    notes.keep(notes.nameFor(card.id), card.sent.note);
    this.cards = [card, ...this.cards.filter((other) => other.id !== card.id)];
    this.changed();
  }

  #send(card, action, body) {
    this.#touched.add(card.id);
    return outbox.send(card.id, `/api/v1/items/${card.id}/${action}/`, body);
  }

  async refill() {
    this.#again = this.#asking;
    if (this.#asking) return;
    this.#asking = true;
    clearTimeout(this.#timer);
    // The server's answer may not know yet of decisions that are on their way, or made while we wait.
    this.#touched = new Set(outbox.waiting().map((entry) => entry.item));
    try {
      const count = AHEAD + Math.min(this.#touched.size, AHEAD);
      this.state = await post($("[data-queue]").dataset.queue, { ...this.selection, count });
      this.#merge(this.state.items.filter((card) => !this.#touched.has(card.id)));
      alerts.clear("queue");
    } catch (error) {
      if (!outbox.sending()) {
        alerts.show("queue", error.signedOut ? "You are signed out." : error.message, { signIn: error.signedOut });
      }
    }
    this.#asking = false;
    this.changed();
    if (this.#again) this.refill();
    else if (!this.current) this.#timer = setTimeout(() => this.refill(), POLL_MS);
  }

  #merge(leased) {
    const fresh = new Map(leased.map((card) => [card.id, { ...card, fetched: JSON.stringify(card) }]));
    const kept = this.cards.flatMap((card, place) => {
      const newer = fresh.get(card.id);
      fresh.delete(card.id);
      if (newer?.revision === card.revision) return newer.fetched === card.fetched || card.begun ? card : newer;
      // The image on screen stays, whatever the server says: a key may be on its way down.
      return !place || this.#touched.has(card.id) ? card : (newer ?? []);
    });
    this.cards = [...kept, ...fresh.values()];
    this.cards.filter((card) => !card.loaded).forEach((card) => this.load(card));
  }
}
