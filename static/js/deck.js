// The items leased to this reviewer. A few are always loaded ahead, so the next one appears at once.
import * as alerts from "./alerts.js";
import { post } from "./api.js";
import * as outbox from "./outbox.js";

const AHEAD = 6;
const POLL_MS = 5000;

export class Deck extends EventTarget {
  cards = [];
  history = [];
  state = null; // The server's last word on the queue.
  #asking = false;
  #again = false;
  #touched = new Set();
  #timer = null;

  // `prepare` starts loading whatever a card needs.
  constructor(url, selection, prepare) {
    super();
    Object.assign(this, { url, selection, prepare });
    outbox.events.addEventListener("change", () => outbox.waiting().length || this.refill());
    addEventListener("focus", () => this.refill());
  }

  get current() {
    return this.cards[0];
  }

  decide(decision) {
    const card = this.current;
    this.#send(card, "decisions", { ...decision, revision: card.revision });
    this.history = [...this.history.slice(-50), { ...this.cards.shift(), note: decision.note }];
    if (!this.cards.length) this.state = null;
    this.dispatchEvent(new Event("change"));
    if (this.cards.length < AHEAD / 2) this.refill();
  }

  undo() {
    const card = this.history.pop();
    this.#send(card, "undo", {});
    this.cards = [card, ...this.cards.filter((other) => other.id !== card.id)];
    this.dispatchEvent(new Event("change"));
  }

  #send(card, action, body) {
    outbox.send(card.id, `/api/v1/items/${card.id}/${action}/`, body);
    this.#touched.add(card.id);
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
      this.state = await post(this.url, { ...this.selection, count });
      this.#merge(this.state.items.filter((card) => !this.#touched.has(card.id)));
      alerts.clear("queue");
    } catch (error) {
      if (!outbox.waiting().length) {
        alerts.show("queue", error.signedOut ? "You are signed out." : error.message, { signIn: error.signedOut });
      }
    }
    this.#asking = false;
    this.dispatchEvent(new Event("change"));
    if (this.#again) this.refill();
    else if (!this.current) this.#timer = setTimeout(() => this.refill(), POLL_MS);
  }

  // The card on screen stays, whatever the server says: a key may be on its way down.
  #merge(leased) {
    const same = (a, b) => a.id === b.id && a.revision === b.revision;
    const kept = this.cards.filter((card, place) => !place || this.#touched.has(card.id) || leased.some((other) => same(card, other)));
    const added = leased.filter((card) => !kept.some((other) => other.id === card.id));
    added.forEach(this.prepare);
    this.cards = [...kept, ...added];
  }
}
