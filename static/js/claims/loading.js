// Gets photos ready before their turn.
import { get, post } from "../api.js";
import { keepLoading } from "../retry.js";

const PREPARED_AHEAD = 3;

// Starts loading a card's photo and masks, and calls `changed` when both are there or a try has failed.
export function preload(card, changed) {
  const image = Object.assign(new Image(), { alt: card.file, className: "photo" });
  const attempt = async () => {
    image.src = card.image_url;
    const [editor] = await Promise.all([get(card.editor_url), image.decode()]);
    if (editor.revision === card.revision) return { editor };
    // Those masks belong to another picture, and no further try would change that.
    return { ready: false, replaced: true, error: new Error("A newer photo has taken its place. Reload the page to get it.") };
  };
  keepLoading((card.loaded = { image }), attempt, changed);
}

// The click tool answers at once only on a photo that the server has prepared.
export function prepare(cards) {
  for (const { loaded, prepare_url: url } of cards.slice(0, PREPARED_AHEAD)) {
    if (!loaded || loaded.prepared) continue;
    loaded.prepared = true;
    // If this fails, the first click does the work, and reports what is wrong.
    post(url, {}).catch(() => {});
  }
}
