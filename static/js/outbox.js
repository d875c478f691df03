// Decisions wait in localStorage until the server has them, so that neither a closed tab, a lost
// network nor an expired sign-in loses one. Each carries a key, so sending it twice stores it once.
import * as alerts from "./alerts.js";
import { newId, post } from "./api.js";

const PREFIX = `outbox/${document.body.dataset.user}/`;
const RETRY_MS = 2000;

export const events = new EventTarget();

let flushing = null;
let retry = null;

const names = () => Object.keys(localStorage).filter((name) => name.startsWith(PREFIX)).sort();

export const waiting = () => names().map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);

export function send(item, url, body) {
  // Never before the newest entry, whatever the clock does: an undo has to follow its decision.
  const turn = Math.max(Date.now(), parseInt(names().at(-1)?.slice(PREFIX.length) ?? 0) + 1);
  const key = newId();
  localStorage.setItem(`${PREFIX}${turn}-${key}`, JSON.stringify({ item, url, body: { ...body, key } }));
  events.dispatchEvent(new Event("change"));
  flush();
}

export function flush() {
  flushing ??= deliver().finally(() => (flushing = null));
  return flushing;
}

async function deliver() {
  clearTimeout(retry);
  for (let name; (name = names()[0]); ) {
    const entry = JSON.parse(localStorage.getItem(name));
    try {
      if (entry) await post(entry.url, entry.body);
    } catch (error) {
      if (error.passing) {
        const count = names().length;
        const why = error.signedOut ? "You are signed out." : error.message;
        const kept = `${count} ${count === 1 ? "decision is" : "decisions are"} not saved yet`;
        alerts.show("outbox", `${why} ${kept}, but kept in this browser and sent as soon as possible.`, { signIn: error.signedOut });
        retry = setTimeout(flush, RETRY_MS);
        return;
      }
      const note = entry.body.note ? ` Your note was: ${entry.body.note}` : "";
      alerts.show(entry.body.key, `Not saved: ${error.message}${note}`, { dismissible: true });
    }
    localStorage.removeItem(name);
    events.dispatchEvent(new Event("change"));
  }
  alerts.clear("outbox");
}

addEventListener("online", flush);
