// One claim's photos in the place of the queue's. Once all is saved, it leads back to the claim.
import { Queue } from "../queue.js";
import * as notes from "../notes.js";
import * as outbox from "../outbox.js";
import { get } from "./loading.js";

const AHEAD = 4;

// What stands is in view here, so the masks are never veiled as for a second opinion.
function unveiled(card) {
  const editor = new URL(card.editor_url, location);
  editor.searchParams.set("overrule", true);
  return { ...card, editor_url: editor.href, fetched: JSON.stringify(card) };
}

export class ClaimQueue extends Queue {
  refused = false; // Leaving would take the message off the screen.
  #left = false;

  constructor(claim, prepare) {
    super(null, null, prepare);
    const asked = Number(new URLSearchParams(location.search).get("photo"));
    const first = Math.max(claim.photos.findIndex(({ id }) => id === asked), 0);
    this.claim = claim;
    this.cards = [...claim.photos.slice(first), ...claim.photos.slice(0, first)].map(unveiled);
    this.addEventListener("change", () => this.#loadAhead());
    outbox.events.addEventListener("refused", () => (this.refused = true));
  }

  // Passing over a reviewed photo is undone here alone, since the server would take back its review.
  // Nothing is a second opinion here.
  decide(decision) {
    const { id, label, note } = this.current;
    if (decision.label !== "skip" || !label) return super.decide({ ...decision, overrule: true });
    if (decision.note && decision.note !== note) outbox.send(id, `/api/v1/items/${id}/decisions/`, { ...decision, overrule: true });
    notes.forget(notes.nameFor(id));
    this.history.push({ ...this.cards.shift(), untold: true });
    this.dispatchEvent(new Event("change"));
  }

  undo() {
    if (!this.history.at(-1).untold) return super.undo();
    this.cards.unshift({ ...this.history.pop(), untold: false });
    this.dispatchEvent(new Event("change"));
  }

  // A photo that nobody has begun on gives way to its newer card: that of a new model, or a colleague's review.
  async refill() {
    this.#loadAhead();
    const { photos } = await get(this.claim.cards_url).catch(() => ({ photos: [] }));
    const newer = (card) => photos.map(unveiled).find(({ id, fetched }) => id === card.id && fetched !== card.fetched);
    this.cards = this.cards.map((card) => (!card.begun && newer(card)) || card);
    this.dispatchEvent(new Event("change"));
  }

  #loadAhead() {
    this.cards.slice(0, AHEAD).filter((card) => !card.loaded).forEach(this.prepare);
    if (this.#left || this.current || !this.history.length || this.refused || outbox.waiting().length) return;
    this.#left = true;
    location.assign(this.claim.url);
  }
}
