// One claim's photos in the place of the queue's. Once all is saved, it leads back to the claim.
import { get } from "../api.js";
import * as notes from "../notes.js";
import * as outbox from "../outbox.js";
import { Queue } from "../queue.js";

const AHEAD = 4;

// The claim's page shows each photo's review, so this screen does too. The queue hides it for a second opinion.
function withReview(card) {
  const editor = new URL(card.editor_url, location);
  editor.searchParams.set("overrule", true);
  return { ...card, editor_url: editor.href, fetched: JSON.stringify(card) };
}

export class ClaimQueue extends Queue {
  refused = false; // Leaving would take the message off the screen.
  #left = false;

  constructor(preload, claim) {
    super(preload);
    const asked = Number(new URLSearchParams(location.search).get("photo"));
    const first = Math.max(claim.photos.findIndex(({ id }) => id === asked), 0);
    this.claim = claim;
    this.cards = [...claim.photos.slice(first), ...claim.photos.slice(0, first)].map(withReview);
    this.addEventListener("change", () => this.#loadAhead());
    outbox.events.addEventListener("refused", () => (this.refused = true));
  }

  // Skipping a reviewed photo is undone in the browser alone, since the server would take back the review instead.
  // Every decision overrules, so that none is stored as a second opinion.
  decide(decision) {
    const { id, label, note } = this.current;
    if (decision.label !== "skip" || !label) return super.decide({ ...decision, overrule: true });
    if (decision.note && decision.note !== note) outbox.send(id, `/api/v1/items/${id}/decisions/`, { ...decision, overrule: true });
    notes.forget(notes.nameFor(id));
    this.history.push({ ...this.cards.shift(), localOnly: true });
    this.changed();
  }

  undo() {
    if (!this.history.at(-1).localOnly) return super.undo();
    this.cards.unshift({ ...this.history.pop(), localOnly: false });
    this.changed();
  }

  // A photo that nobody has begun on gives way to its newer card: that of a new model, or a colleague's review.
  async refill() {
    this.#loadAhead();
    const { photos } = await get(this.claim.cards_url).catch(() => ({ photos: [] }));
    const newer = (card) => photos.map(withReview).find(({ id, fetched }) => id === card.id && fetched !== card.fetched);
    this.cards = this.cards.map((card) => (!card.begun && newer(card)) || card);
    this.changed();
  }

  #loadAhead() {
    this.cards.slice(0, AHEAD).filter((card) => !card.loaded).forEach((card) => this.load(card));
    if (this.#left || this.current || !this.history.length || this.refused || outbox.waiting().length) return;
    this.#left = true;
    location.assign(this.claim.url);
  }
}
