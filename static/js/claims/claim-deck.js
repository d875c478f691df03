// One claim's photos in the place of the queue's. Once all is saved, it leads back to the claim.
import { Deck } from "../deck.js";
import * as outbox from "../outbox.js";

const AHEAD = 4;

export class ClaimDeck extends Deck {
  refused = false; // Leaving would take the message off the screen.

  constructor(claim, prepare) {
    super(null, null, prepare);
    const asked = Number(new URLSearchParams(location.search).get("photo"));
    const first = Math.max(claim.photos.findIndex(({ id }) => id === asked), 0);
    this.claim = claim;
    this.cards = [...claim.photos.slice(first), ...claim.photos.slice(0, first)];
    for (const card of this.cards) card.editor_url += "?overrule=true";
    this.addEventListener("change", () => this.refill());
    outbox.events.addEventListener("refused", () => (this.refused = true));
  }

  // The server is not told that a reviewed photo was passed over: undoing that would take back its review.
  // What stands is in view here, so nothing is a second opinion.
  decide(decision) {
    if (decision.label !== "skip" || !this.current.label) return super.decide({ ...decision, overrule: true });
    this.history.push({ ...this.cards.shift(), untold: true });
    this.dispatchEvent(new Event("change"));
  }

  undo() {
    if (!this.history.at(-1).untold) return super.undo();
    this.cards.unshift({ ...this.history.pop(), untold: false });
    this.dispatchEvent(new Event("change"));
  }

  refill() {
    this.cards.slice(0, AHEAD).filter((card) => !card.loaded).forEach(this.prepare);
    if (!this.current && this.history.length && !this.refused && !outbox.waiting().length) location.assign(this.claim.url);
  }
}
