// Two photos that zoom together. They are tied by their cars, so the same lamp shows in both.
import { Zoom } from "../zoom.js";

const WHOLE = [0, 0, 1, 1];

export class Pair {
  #moving = false;

  // The stages stay and their contents change, because a Zoom listens to the keys for good.
  constructor() {
    this.views = [false, true].map((follows) => {
      const stage = Object.assign(document.createElement("div"), { className: "stage", innerHTML: '<div class="frame"></div><p></p>' });
      return { stage, zoom: new Zoom(stage, undefined, { follows }), box: WHOLE };
    });
    this.views.forEach((view, place) => view.zoom.addEventListener("change", () => this.#follow(view, this.views[1 - place])));
  }

  // Takes over the stages of freshly loaded evidence.
  adopt(evidence) {
    evidence.querySelectorAll(".stage[data-ratio]").forEach((given, place) => {
      const view = this.views[place];
      view.box = JSON.parse(given.dataset.box ?? "null") ?? WHOLE;
      view.zoom.frame.style.setProperty("--ratio", given.dataset.ratio);
      view.zoom.frame.replaceChildren(...given.querySelector(".frame").children);
      view.stage.lastChild.replaceWith(given.querySelector(".badge"));
      given.replaceWith(view.stage);
    });
    this.#alone(() => this.views.forEach((view) => view.zoom.fit()));
  }

  // Blind evidence does not say where the checks found a car.
  get hasCars() {
    return this.views.some((view) => view.stage.isConnected && view.box !== WHOLE);
  }

  toggleCars() {
    const zoomed = this.views.some((view) => view.zoom.scale > 1);
    this.#alone(() => {
      for (const { zoom, box, stage } of this.views.filter((view) => view.stage.isConnected)) {
        zoom.aim((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, zoomed || !stage.offsetWidth ? 1 : zoom.filling(box));
      }
    });
  }

  #alone(move) {
    this.#moving = true;
    move();
    this.#moving = false;
  }

  #follow(leader, other) {
    if (this.#moving || !other.stage.isConnected) return;
    const [x, y] = leader.zoom.middle.map((at, axis) => {
      const share = (at - leader.box[axis]) / (leader.box[axis + 2] - leader.box[axis]);
      return other.box[axis] + share * (other.box[axis + 2] - other.box[axis]);
    });
    const alike = other.zoom.filling(other.box) / leader.zoom.filling(leader.box);
    // Both start whole, and reach equal sizes of car as the zoom doubles.
    const scale = leader.zoom.scale * alike ** Math.min(leader.zoom.scale - 1, 1);
    this.#alone(() => other.zoom.aim(x, y, scale));
  }
}
