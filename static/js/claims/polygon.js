// The polygon tool: a click for each corner.
import { $ } from "../dom.js";
import { pin } from "./names.js";
import { enclosed } from "./regions.js";

const SNAP_PX = 8;

export class Polygon {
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
