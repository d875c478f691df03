// Zoom and pan for the .frame inside a .stage.
import { isTyping } from "./keys.js";

const MOST = 24;
const MOST_REVEALED = 4;
export const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Zoom extends EventTarget {
  scale = 1;
  x = 0;
  y = 0;

  // `pans` says whether a press on the frame starts a drag. One that `follows` another ignores the keys.
  constructor(stage, pans = () => true, { follows = false } = {}) {
    super();
    this.stage = stage;
    this.frame = stage.querySelector(".frame");
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top, width, height } = stage.getBoundingClientRect();
      this.by(2 ** (-event.deltaY / 300), event.clientX - left - width / 2, event.clientY - top - height / 2);
    }, { passive: false });
    this.frame.addEventListener("pointerdown", (event) => pans(event) && this.frame.setPointerCapture(event.pointerId));
    this.frame.addEventListener("pointermove", (event) => {
      if (this.frame.hasPointerCapture(event.pointerId)) this.move(event.movementX, event.movementY);
    });
    if (follows) return;
    for (const button of document.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.by(Number(button.dataset.zoom)));
    }
    addEventListener("keydown", (event) => {
      if (event.code in ARROWS && !isTyping(event) && !event.altKey && !event.shiftKey) this.move(...ARROWS[event.code].map((step) => step * 80));
    });
  }

  // Keeps the point (x, y), measured from the middle of the stage, where it is.
  by(factor, x = 0, y = 0) {
    const change = Math.min(Math.max(this.scale * factor, 1), MOST) / this.scale;
    this.scale *= change;
    this.move((this.x - x) * (change - 1), (this.y - y) * (change - 1));
  }

  fit() {
    if (this.scale !== 1) this.by(0);
  }

  // The scale at which a box just fills the stage.
  filling([left, top, right, bottom]) {
    const { stage, frame } = this;
    return Math.min(stage.offsetWidth / (frame.offsetWidth * (right - left)), stage.offsetHeight / (frame.offsetHeight * (bottom - top)));
  }

  // The point in the middle of the stage, in shares of the frame.
  get middle() {
    return [0.5 - this.x / (this.frame.offsetWidth * this.scale), 0.5 - this.y / (this.frame.offsetHeight * this.scale)];
  }

  aim(x, y, scale) {
    this.scale = Math.min(Math.max(scale, 1), MOST);
    this.x = (0.5 - x) * this.frame.offsetWidth * this.scale;
    this.y = (0.5 - y) * this.frame.offsetHeight * this.scale;
    this.move(0, 0);
  }

  // Glides to a box, given in shares of the frame, and leaves enough around it to tell where it is.
  reveal([left, top, right, bottom]) {
    const { transform } = this.frame.style;
    this.aim((left + right) / 2, (top + bottom) / 2, Math.min(this.filling([left, top, right, bottom]) / 4, MOST_REVEALED));
    if (matchMedia("(prefers-reduced-motion)").matches) return;
    this.frame.animate([{ transform: transform || "none", offset: 0 }], { duration: 140, easing: "ease-out" });
  }

  move(right, down) {
    const within = (value, frame, stage) => {
      const slack = Math.max((frame * this.scale - stage) / 2, 0);
      return Math.min(Math.max(value, -slack), slack);
    };
    this.x = within(this.x + right, this.frame.offsetWidth, this.stage.offsetWidth);
    this.y = within(this.y + down, this.frame.offsetHeight, this.stage.offsetHeight);
    this.frame.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    this.frame.style.setProperty("--scale", this.scale);
    this.dispatchEvent(new Event("change"));
  }
}
