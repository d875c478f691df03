// Shows one rendering.
import { Zoom } from "./zoom.js";

// Starts loading a card's image, and calls `changed` when it is ready or has failed.
export function preload(card, changed) {
  const image = Object.assign(new Image(), { alt: card.file, className: "rendering" });
  const loaded = (card.loaded = { image, ready: false, failed: false });
  const load = async (tries) => {
    image.src = card.image_url;
    await image.decode().then(
      () => Object.assign(loaded, { ready: true, failed: false }),
      () => (loaded.failed = setTimeout(load, Math.min(1000 * tries, 10000), tries + 1)),
    );
    changed();
  };
  load(1);
}

export class Viewer {
  constructor(stage) {
    this.frame = stage.querySelector(".frame");
    this.zoom = new Zoom(stage);
  }

  show(card) {
    this.frame.hidden = !card;
    this.frame.querySelector(".rendering")?.remove();
    if (!card) return;
    this.frame.style.setProperty("--ratio", card.width / card.height);
    this.frame.prepend(card.loaded.image);
    // Staying zoomed in would hide most of the next image.
    this.zoom.fit();
  }
}
