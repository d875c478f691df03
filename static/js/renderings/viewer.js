// Shows one rendering, with the model's hints, the most similar ok one, and its other views.
import { get } from "../api.js";
import { $ } from "../dom.js";
import { keepLoading } from "../retry.js";
import { Zoom } from "../zoom.js";

const picture = (src, more) => Object.assign(new Image(), more, src && { src });

// Starts loading a card's images, and calls `changed` when the rendering is ready or has failed.
export function preload(card, changed) {
  const image = picture(null, { alt: card.file, className: "rendering" });
  const loaded = (card.loaded = { image });
  keepLoading(loaded, () => Object.assign(image, { src: card.image_url }).decode(), changed);
  loaded.heat = picture(card.heat_url, { id: "heat", alt: "", className: "hint", hidden: !card.heat_url });
  loaded.nearestOk = picture(card.nearest_ok_url, { id: "nearest-ok", alt: $("#nearest-ok").alt, hidden: true });
}

export class Viewer extends EventTarget {
  card = null;

  constructor(stage) {
    super();
    this.frame = stage.querySelector(".frame");
    this.zoom = new Zoom(stage);
    this.#hints(localStorage.getItem("hints") !== "false");
    $("#hints").addEventListener("click", () => this.#hints(this.frame.classList.contains("bare")));
    $("#views").addEventListener("click", () => this.#others($("#others").hidden));
    $("#compare").addEventListener("pointerdown", () => this.#compare(true));
    for (const name of ["pointerup", "pointerleave"]) $("#compare").addEventListener(name, () => this.#compare(false));
    addEventListener("blur", () => this.#compare(false));
  }

  // Whether the card's own image is what is on screen. Only then may a key label it.
  get showsCard() {
    return Boolean(this.card) && $("#others").hidden && $("#comparing").hidden;
  }

  show(card) {
    this.card = card;
    this.frame.hidden = !card;
    this.frame.querySelector(".rendering")?.remove();
    $("#others").hidden = $("#comparing").hidden = true;
    $("#views").setAttribute("aria-pressed", false);
    $("#views").disabled = !card;
    $("#compare").disabled = !card?.nearest_ok_url;
    $("#hints").disabled = !card?.heat_url;
    if (!card) return;
    this.frame.style.setProperty("--ratio", card.width / card.height);
    this.frame.prepend(card.loaded.image);
    $("#heat").replaceWith(card.loaded.heat);
    $("#nearest-ok").replaceWith(Object.assign(card.loaded.nearestOk, { hidden: true }));
    $("#box").toggleAttribute("hidden", !card.box);
    const [left, top, right, bottom] = card.box ?? [0, 0, 0, 0];
    for (const rect of $("#box").children) {
      for (const [name, share] of Object.entries({ x: left, y: top, width: right - left, height: bottom - top })) {
        rect.setAttribute(name, `${share * 100}%`);
      }
    }
    // Staying zoomed in would hide most of the next image.
    this.zoom.fit();
  }

  #hints(on) {
    this.frame.classList.toggle("bare", !on);
    $("#hints").setAttribute("aria-pressed", on);
    localStorage.setItem("hints", on);
  }

  #compare(on) {
    $("#nearest-ok").hidden = $("#comparing").hidden = !(on && this.card?.nearest_ok_url && $("#others").hidden);
    this.dispatchEvent(new Event("change"));
  }

  async #others(on) {
    const [card, others] = [this.card, $("#others")];
    others.hidden = !on;
    $("#views").setAttribute("aria-pressed", on);
    this.dispatchEvent(new Event("change"));
    if (!on) return;
    others.textContent = "Loading…";
    const views = await get(card.other_views_url).catch(() => null);
    if (card !== this.card) return;
    others.textContent = views?.length ? "" : views ? "This configuration has no other view." : "The other views do not load.";
    const shown = views?.length ? [{ ...card, view: `${card.view} (this one)` }, ...views] : [];
    others.style.setProperty("--columns", Math.ceil(Math.sqrt(shown.length)) || 1);
    for (const view of shown) {
      const figure = others.appendChild(document.createElement("figure"));
      const caption = Object.assign(document.createElement("figcaption"), { textContent: view.view, className: "tag" });
      if (view.label) caption.append(`, labelled ${view.label}`);
      figure.append(picture(view.image_url, { alt: view.file }), caption);
    }
  }
}
