// The tool in hand, and the pointer events that reach it. Fires "change".
// A tool may have down, move and up; one that builds a shape has pending, acceptable, accept, back and cancel.
import { $ } from "../dom.js";
import { Brush } from "./brush.js";
import { followCross } from "./cross.js";
import { BACKGROUND } from "./layer.js";
import { Outliner } from "./outliner.js";
import { Polygon } from "./polygon.js";

const CLICK_PX = 5;

// A drag is left to the zoom.
class Selector {
  #press = null;

  constructor(doc) {
    this.doc = doc;
  }

  down(point, event) {
    this.#press = event;
  }

  up(point, event) {
    if (!this.#press || Math.hypot(event.clientX - this.#press.clientX, event.clientY - this.#press.clientY) > CLICK_PX) return;
    const { doc } = this;
    const [x, y] = point.map(Math.floor);
    doc.select(x >= 0 && y >= 0 && x < doc.width && y < doc.height ? doc.layer.selectionAt(x, y) : null);
  }
}

export class Tools extends EventTarget {
  name = "select";
  tool = null;
  #tools = null;
  #pressed = false;

  // `value` gives the class to paint.
  constructor(value) {
    super();
    this.value = value;
    const stage = $("#stage");
    const down = (event) => {
      if (!this.tool) return;
      this.#pressed = true;
      if (this.name !== "select") this.doc.select(null);
      this.tool.down(this.#pointOf(event), event);
    };
    const move = (event) => {
      // A quick stroke has more points than there are frames.
      const path = this.#pressed ? event.getCoalescedEvents?.() : null;
      for (const moved of path?.length ? path : [event]) this.tool?.move?.(this.#pointOf(moved), moved);
    };
    const up = (event) => {
      if (this.#pressed) this.tool?.up?.(this.#pointOf(event), event);
      this.#pressed = false;
    };
    stage.addEventListener("pointerdown", (event) => {
      if (!this.tool || event.target.closest("button, a") || stage.classList.contains("bare") || !this.#takes(event)) return;
      if (this.name !== "select") stage.setPointerCapture(event.pointerId);
      down(event);
    });
    stage.addEventListener("pointermove", move);
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, up);
    followCross({ down, move, up });
    stage.addEventListener("contextmenu", (event) => this.tool && event.preventDefault());
  }

  pans(event) {
    return this.name === "select" || !this.#takes(event);
  }

  #takes(event) {
    return event.button === 0 || (event.button === 2 && this.name === "click");
  }

  show(doc, card) {
    const changed = () => this.dispatchEvent(new Event("change"));
    this.drop();
    this.doc = doc;
    this.#tools = doc && {
      select: new Selector(doc),
      click: new Outliner(doc, this.value, changed, card.outline_url),
      brush: new Brush(doc, this.value),
      eraser: new Brush(doc, () => BACKGROUND),
      polygon: new Polygon(doc, this.value, changed),
    };
    this.tool = this.#tools?.[this.name];
  }

  choose(name) {
    if (name !== this.name) this.drop();
    this.name = $("#stage").dataset.tool = name;
    this.tool = this.#tools[name];
    this.dispatchEvent(new Event("change"));
  }

  // Ends a stroke, and forgets a shape that was not accepted.
  drop() {
    this.tool?.cancel?.();
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = $("#stage .frame").getBoundingClientRect();
    return [((clientX - left) / width) * this.doc.width, ((clientY - top) / height) * this.doc.height];
  }
}
