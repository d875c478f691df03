// Decisions wait in localStorage until the server has them, so that neither a closed tab, a lost
// network nor an expired sign-in loses one. Each carries a key, so sending it twice stores it once.
// One that would replace a change that its author has not seen waits here for their answer too.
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

// The names of the entries that can go. A question holds back whatever follows it for the same item.
function sendable() {
  const held = new Set();
  return names().filter((name) => {
    const entry = read(name);
    if (entry?.question) held.add(entry.item);
    return !held.has(entry?.item);
  });
}

export const sending = () => sendable().length > 0;

function store(name, entry) {
  try {
    localStorage.setItem(name, JSON.stringify(entry));
    unstored.delete(name);
  } catch {
    localStorage.removeItem(name);
    unstored.set(name, entry);
    alerts.show("unstored", "This browser's storage is full. Keep this tab open until it says “All saved”; if you have to sign in, use another tab.");
  }
  events.dispatchEvent(new Event("change"));
}

function remove(name) {
  localStorage.removeItem(name);
  unstored.delete(name);
  events.dispatchEvent(new Event("change"));
}

function refuse(name, entry) {
  events.dispatchEvent(new CustomEvent("refused", { detail: entry }));
  remove(name);
}

// Returns the key that the request is sent with.
export function send(item, url, body) {
  // Never before the newest entry, whatever the clock does: an undo has to follow its decision.
  const turn = Math.max(Date.now(), parseInt(names().at(-1)?.slice(PREFIX.length) ?? 0) + 1);
  const key = newId();
  store(`${PREFIX}${turn}-${key}`, { item, url, body: { ...body, key } });
  flush();
  return key;
}

function ask(name, { question, ...entry }) {
  const answer = (action) => () => {
    // It may have been answered in another tab.
    if (read(name)?.question) action();
    flush();
  };
  const buttons = {
    "Keep that": answer(() => refuse(name, entry)),
    "Overrule it": answer(() => store(name, { ...entry, body: { ...entry.body, ...question.overruleWith } })),
  };
  alerts.show(entry.body.key, `Your “${entry.body.label}” is not saved yet. ${question.text} Keep or overrule?`, { buttons });
}

export function flush() {
  flushing ??= deliver().finally(() => (flushing = null));
  return flushing;
}

async function deliver() {
  clearTimeout(retry);
  for (const name of names()) if (read(name)?.question) ask(name, read(name));
  for (let name; (name = sendable()[0]); ) {
    const entry = read(name);
    try {
      if (entry) await post(entry.url, entry.body);
      remove(name);
    } catch (error) {
      if (error.retryable) {
        const count = names().length;
        const why = error.signedOut ? "You are signed out." : error.message;
        const kept = `${count} ${count === 1 ? "decision is" : "decisions are"} not saved yet`;
        alerts.show("outbox", `${why} ${kept}, but kept in this browser and sent as soon as possible.`, { signIn: error.signedOut });
        retry = setTimeout(flush, RETRY_MS);
        return;
      }
      if (error.overruleWith) {
        store(name, { ...entry, question: { text: error.message, overruleWith: error.overruleWith } });
        ask(name, read(name));
      } else {
        const note = entry.body.note ? ` Your note was: ${entry.body.note}` : "";
        alerts.show(entry.body.key, `Not saved: ${error.message}${note}`, { buttons: { Dismiss() {} } });
        refuse(name, entry);
      }
    }
  }
  alerts.clear("outbox");
  if (!unstored.size) alerts.clear("unstored");
}

addEventListener("online", flush);
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
