// Gets photos ready before their turn.
import { failure, headers, post } from "../api.js";

const PREPARED_AHEAD = 3;

export async function get(url) {
  const response = await fetch(url, { headers: headers(), signal: AbortSignal.timeout(30000) }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok || !answer) throw failure(response?.ok === false ? response.status : 0, answer);
  return answer;
}

// Starts loading a card's photo and masks, and calls `changed` when both are there or a try has failed.
export function preload(card, changed) {
  const image = Object.assign(new Image(), { alt: card.file, className: "photo" });
  const loaded = (card.loaded = { image, editor: null, error: null });
  const load = async (tries) => {
    image.src = card.image_url;
    try {
      const [editor] = await Promise.all([get(card.editor_url), image.decode()]);
      // Those masks would belong to another picture.
      if (editor.revision !== card.revision) loaded.error = new Error("A newer photo has taken its place. Reload the page to get it.");
      else Object.assign(loaded, { editor, error: null });
    } catch (error) {
      loaded.error = Object.assign(new Error(`${error.message} Still trying.`), { signedOut: error.signedOut });
      setTimeout(load, Math.min(1000 * tries, 10000), tries + 1);
    }
    changed();
  };
  load(1);
}

// A cookie lasts as long as the browser does, in every tab, and needs no room in its storage.
export const noteClickToolUsed = () => (document.cookie = "walkaround_click_tool=1; path=/; SameSite=Strict");

// Preparing a photo for the click tool costs the server seconds, so it is done only where clicks are likely.
export function prepare(cards) {
  const used = document.cookie.includes("walkaround_click_tool=");
  for (const { loaded, prepare_url: url } of cards.slice(0, PREPARED_AHEAD)) {
    if (!loaded?.editor || loaded.prepared) continue;
    loaded.prepared = used || Object.values(loaded.editor.layers).some(({ segments }) => !segments);
    // If this fails, the first click does the work, and reports what is wrong.
    if (loaded.prepared) post(url, {}).catch(() => {});
  }
}
