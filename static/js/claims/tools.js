// The drawing tools, the one in hand, and the pointer events that reach it. Fires "change".
// A tool may have down, move and up; one that builds a shape has pending, acceptable, accept, back and cancel.
import { $ } from "../dom.js";
import { followCross } from "./cross.js";
import { BACKGROUND } from "./layer.js";
import { pin } from "./names.js";
import { Outliner } from "./outliner.js";
import { clamp, enclosed, sweep } from "./regions.js";

const CLICK_PX = 5;
const SNAP_PX = 8;
const BRUSH_WIDTHS = [2, 3, 5, 8, 12, 18, 28, 42, 64, 96, 144]; // In the mask's pixels.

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

let brushSize = 5;

function resizeBrush(by) {
  brushSize = clamp(brushSize + by, 0, BRUSH_WIDTHS.length - 1);
  $("#tip").setAttribute("r", BRUSH_WIDTHS[brushSize] / 2);
  $("#size").textContent = `${BRUSH_WIDTHS[brushSize]} px`;
}
for (const button of document.querySelectorAll("[data-resize]")) {
  button.addEventListener("click", () => resizeBrush(Number(button.dataset.resize)));
}
resizeBrush(0);

// The brush and the eraser. A stroke is painted as it goes, and is one step to undo.
class Brush {
  #last = null;

  constructor(doc, value) {
    Object.assign(this, { doc, value });
  }

  down(point) {
    this.#last = point;
    this.move(point);
  }

  move(point) {
    $("#tip").setAttribute("cx", point[0]);
    $("#tip").setAttribute("cy", point[1]);
    if (!this.#last) return;
    this.doc.paint(sweep(this.#last, point, BRUSH_WIDTHS[brushSize] / 2, this.doc), this.value());
    this.#last = point;
  }

  up() {
    if (!this.#last) return;
    this.#last = null;
    this.doc.commit();
  }

  cancel() {
    this.up();
  }
}

// The polygon tool: a click for each corner.
class Polygon {
  #corners = [];

  constructor(doc, value, changed) {
    Object.assign(this, { doc, value, changed });
  }

  get pending() {
    return this.#corners.length > 0;
  }

  get acceptable() {
    return this.#corners.length >= 3;
  }

  down(point) {
    const reach = (SNAP_PX * this.doc.width) / $("#shapes").getBoundingClientRect().width;
    const near = ([x, y]) => Math.hypot(x - point[0], y - point[1]) < reach;
    if (this.acceptable && near(this.#corners[0])) this.accept();
    else this.#set([...this.#corners, point]);
  }

  move(point) {
    if (this.pending) $("#sketch").setAttribute("d", `M${[...this.#corners, point].join("L")}Z`);
  }

  accept() {
    const region = enclosed(this.#corners, this.doc);
    this.cancel();
    if (region) this.doc.paint(region, this.value());
    this.doc.commit();
  }

  back() {
    this.#set(this.#corners.slice(0, -1));
  }

  cancel() {
    this.#set([]);
  }

  #set(corners) {
    const { width, height } = this.doc;
    this.#corners = corners;
    $("#sketch").setAttribute("d", corners.length ? `M${corners.join("L")}Z` : "");
    $("#points").replaceChildren(...corners.map(([x, y]) => pin("", "corner", [x / width, y / height])));
    this.changed();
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
