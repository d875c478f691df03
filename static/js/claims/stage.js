// The photo and all that is shown on it, and the controls for how it is viewed.
import { $ } from "../dom.js";
import { Zoom } from "../zoom.js";
import { namesFor, patchesOf } from "./names.js";
import { Overlay } from "./overlay.js";
import { border } from "./regions.js";

const heatButtons = [...document.querySelectorAll("[data-heat]")];

export class Stage {
  doc = null;
  view = { raw: false, threshold: 0.5 };
  #ownThreshold = false; // Once the slider has been moved, it stays put from photo to photo.
  #heat = null;
  #patches = [];
  #namedAt = null;

  // `pans` says whether the tool in hand leaves a press to the zoom.
  constructor(pans) {
    this.frame = $("#stage .frame");
    this.zoom = new Zoom($("#stage"), (event) => this.bare || pans(event));
    this.zoom.addEventListener("change", () => this.zoom.scale !== this.#namedAt && this.#name());
    new ResizeObserver(() => this.#name()).observe(this.frame);

    $("#bare").addEventListener("pointerdown", () => $("#stage").classList.add("bare"));
    for (const [target, name] of [[$("#bare"), "pointerup"], [$("#bare"), "pointerleave"], [window, "blur"]]) {
      target.addEventListener(name, () => $("#stage").classList.remove("bare"));
    }
    $("#raw").addEventListener("click", () => this.#look({ raw: !this.view.raw }));
    $("#threshold").addEventListener("input", (event) => {
      this.#ownThreshold = true;
      this.#look({ threshold: event.target.valueAsNumber });
    });
    $("#threshold").addEventListener("pointerup", (event) => event.target.blur());
    for (const button of heatButtons) {
      button.addEventListener("click", () => this.#showHeat(button.dataset.heat === this.#heat ? null : button.dataset.heat));
    }
    $("#next-heat").addEventListener("click", () => {
      const names = heatButtons.filter((button) => !button.disabled).map((button) => button.dataset.heat);
      this.#showHeat(names[names.indexOf(this.#heat) + 1] ?? null);
    });
    $("#heat").addEventListener("error", () => ($("#heat-help").textContent = "This heat map does not load. Choose it again to retry."));
  }

  get bare() {
    return $("#stage").classList.contains("bare");
  }

  suggest(threshold) {
    if (!this.#ownThreshold) this.view.threshold = threshold;
  }

  show(doc, image) {
    this.doc = doc;
    this.frame.hidden = !doc;
    $("#imagined").hidden = true;
    this.frame.querySelector(".photo")?.remove();
    if (!doc) return;
    this.frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    this.frame.prepend(image);
    $("#shapes").setAttribute("viewBox", `0 0 ${doc.width} ${doc.height}`);
    const overlay = new Overlay(doc);
    doc.addEventListener("paint", ({ detail: box }) => overlay.paint(box));
    doc.addEventListener("select", ({ detail }) => this.#outline(detail.reveal));
    doc.addEventListener("change", () => {
      overlay.paintAll();
      this.#patches = (doc.layer === doc.parts ? [doc.damage, doc.parts] : [doc.damage]).flatMap(patchesOf);
      this.#name();
      this.#outline(false);
      this.#drawControls();
    });
    this.zoom.fit();
  }

  #look(change) {
    Object.assign(this.view, change);
    this.doc.refresh();
  }

  #drawControls() {
    const { raw, threshold } = this.view;
    $("#raw").setAttribute("aria-pressed", raw);
    $("#threshold").value = threshold;
    $("#threshold-value").textContent = threshold.toFixed(2);
    this.#showHeat(this.#heat);
    const { imagined } = this.doc.layer;
    $("#imagined").hidden = !imagined;
    $("#imagined img").style.aspectRatio = this.doc.width / this.doc.height;
    if (imagined) $("#imagined img").src = imagined;
  }

  #showHeat(name) {
    const { heat } = this.doc.layer;
    this.#heat = name;
    $("#heat").hidden = $("#expert").hidden = !heat[name];
    $("#next-heat").setAttribute("aria-pressed", Boolean(heat[name]));
    if (heat[name]) $("#heat").src = heat[name];
    for (const button of heatButtons) {
      button.hidden = button.disabled = !heat[button.dataset.heat];
      button.setAttribute("aria-pressed", button.dataset.heat === name);
      if (button.dataset.heat === name) $("#heat-help").textContent = `${button.title} Brighter is more doubtful.`;
    }
  }

  #name() {
    const scale = (this.#namedAt = this.zoom.scale);
    $("#names").replaceChildren(...namesFor(this.#patches, this.frame.offsetWidth * scale, this.frame.offsetHeight * scale));
  }

  #outline(reveal) {
    const { selection, width, height } = this.doc;
    $("#selected").setAttribute("d", selection ? border(selection.region) : "");
    this.frame.classList.toggle("selecting", Boolean(selection));
    if (reveal) this.zoom.reveal(selection?.region.box.map((side, place) => side / (place % 2 ? height : width)) ?? [0, 0, 1, 1]);
  }
}
