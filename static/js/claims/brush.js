// The brush and the eraser. A stroke is painted as it goes, and is one step to undo.
import { $ } from "../dom.js";
import { sweep } from "./regions.js";

const WIDTHS = [2, 3, 5, 8, 12, 18, 28, 42, 64, 96, 144]; // In the mask's pixels.

let chosen = 5;

function resize(by) {
  chosen = Math.min(Math.max(chosen + by, 0), WIDTHS.length - 1);
  $("#tip").setAttribute("r", WIDTHS[chosen] / 2);
  $("#size").textContent = `${WIDTHS[chosen]} px`;
}
for (const button of document.querySelectorAll("[data-resize]")) {
  button.addEventListener("click", () => resize(Number(button.dataset.resize)));
}
resize(0);

export class Brush {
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
    this.doc.paint(sweep(this.#last, point, WIDTHS[chosen] / 2, this.doc), this.value());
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
