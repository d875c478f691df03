// Decisions wait in localStorage until the server has them, so that neither a closed tab, a lost
// network nor an expired sign-in loses one. Each carries a key, so sending it twice stores it once.
import * as alerts from "./alerts.js";
import { newId, post } from "./api.js";

const PREFIX = `outbox/${document.body.dataset.user}/`;
const RETRY_MS = 2000;

export const events = new EventTarget();

let flushing = null;
let retry = null;
const unstored = new Map(); // Entries that localStorage had no room for.

const names = () => [...Object.keys(localStorage), ...unstored.keys()].filter((name) => name.startsWith(PREFIX)).sort();
const read = (name) => unstored.get(name) ?? JSON.parse(localStorage.getItem(name));

export const waiting = () => names().map(read).filter(Boolean);

export function send(item, url, body) {
  // Never before the newest entry, whatever the clock does: an undo has to follow its decision.
  const turn = Math.max(Date.now(), parseInt(names().at(-1)?.slice(PREFIX.length) ?? 0) + 1);
  const key = newId();
  const [name, entry] = [`${PREFIX}${turn}-${key}`, { item, url, body: { ...body, key } }];
  try {
    localStorage.setItem(name, JSON.stringify(entry));
  } catch {
    unstored.set(name, entry);
    alerts.show("unstored", "This browser's storage is full. Keep this tab open until it says “All saved”; if you have to sign in, use another tab.");
  }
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
    const entry = read(name);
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
      events.dispatchEvent(new CustomEvent("refused", { detail: entry }));
    }
    localStorage.removeItem(name);
    unstored.delete(name);
    events.dispatchEvent(new Event("change"));
  }
  alerts.clear("outbox");
  alerts.clear("unstored");
}

addEventListener("online", flush);
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
