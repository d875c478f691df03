// Stands in for the queue on the page of one verification. The page reloads once a verdict is saved.
import { $ } from "../dom.js";
import * as notes from "../notes.js";
import * as outbox from "../outbox.js";

export class SingleCard extends EventTarget {
  unsaved = false; // Whether a verdict on it is in the outbox.

  constructor(preload, card) {
    super();
    Object.assign(this, { preload, current: card });
    outbox.events.addEventListener("change", () => this.#followOutbox());
  }

  refill() {
    this.preload(this.current, () => this.dispatchEvent(new Event("change")));
    this.#followOutbox();
  }

  decide(decision) {
    const { id, revision, etag } = this.current;
    notes.forget(notes.nameFor(id));
    outbox.send(id, `/api/v1/items/${id}/decisions/`, { ...decision, revision, etag, overrule: true });
  }

  #followOutbox() {
    const was = this.unsaved;
    this.unsaved = outbox.waiting().some((entry) => entry.item === this.current.id);
    // A refusal has to stay on the screen to be read.
    if (was && !this.unsaved && !$("#alerts .error button")) location.reload();
    else this.dispatchEvent(new Event("change"));
  }
}
