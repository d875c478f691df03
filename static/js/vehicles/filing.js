// The moderator's choice of plate, reference and driver, and the line that says what approving does with them.
import { $ } from "../dom.js";
import * as drafts from "../drafts.js";
import * as outbox from "../outbox.js";

const [plate, line] = [$("#plate"), $("#filing")];
const boxes = { reference: $("#replaces"), driver: $("#takes-over") };
const nameFor = (item) => `filing/${item}`;

let item = null;
let form = null; // What the server says of that item: see on_file_form.py.

export const keep = (id, { plate, reference, driver }) => drafts.keep(nameFor(id), { plate, reference, driver });
export const forget = (id) => drafts.forget(nameFor(id));

export function show(id, given) {
  [item, form] = [id, given];
  const start = form ? { ...form.defaults, ...(drafts.find(nameFor(id)) ?? form.chosen) } : {};
  Object.assign(plate, { value: start.plate ?? "", readOnly: !form });
  boxes.reference.disabled = !form?.vehicle || form.on_file.reference === id;
  boxes.driver.disabled = !form?.vehicle || !form.sender || form.sender === form.on_file.driver;
  for (const [name, box] of Object.entries(boxes)) box.checked = !box.disabled && start[name];
  describe();
}

// Only what differs from the defaults. The server then never takes a default for the wish to replace something.
function choices() {
  const typed = plate.value.trim().toUpperCase();
  const chosen = typed && typed !== form.defaults.plate.toUpperCase() ? { plate: typed } : {};
  for (const [name, box] of Object.entries(boxes)) {
    if (!box.disabled && box.checked !== form.defaults[name]) chosen[name] = box.checked;
  }
  return chosen;
}

export const isValid = () => plate.reportValidity();

// What goes with a verdict or a skip. A card whose evidence never loaded can still be skipped.
export const fields = () => (form ? { ...choices(), on_file_etag: form.on_file_etag } : {});

// For each field on file: its name, what it holds, and what it would hold after an approval.
function outcome() {
  const old = form.on_file;
  const reference = old.reference ? (old.reference === item ? "this photo" : "the earlier photo") : "";
  return [
    ["plate", old.plate, choices().plate ?? form.defaults.plate],
    ["driver", old.driver, boxes.driver.checked ? form.sender : old.driver],
    ["reference", reference, boxes.reference.checked ? "this photo" : reference],
  ];
}

export const changesFile = () => Boolean(form?.vehicle) && outcome().some(([, old, next]) => old !== next);

function describe() {
  line.hidden = !form;
  const rows = form?.vehicle ? outcome() : [];
  line.classList.toggle("warning", rows.some(([, old, next]) => old && old !== next));
  if (!rows.length) return line.replaceChildren("This request names no vehicle, so nothing goes on file.");
  const parts = rows.map(([name, old, next]) => {
    const value = (text) => Object.assign(document.createElement("bdi"), { textContent: text || "none" });
    const part = document.createElement(old === next ? "span" : "strong");
    part.append(...(old === next ? [`${name} stays `, value(old)] : [`${name} from `, value(old), " to ", value(next)]));
    return part;
  });
  line.replaceChildren("On file with an approval: ", ...parts.flatMap((part, place) => (place ? [" · ", part] : part)));
}

function changed() {
  keep(item, choices());
  describe();
}

for (const field of [plate, ...Object.values(boxes)]) field.addEventListener("input", changed);
$("#case").addEventListener("click", ({ target }) => {
  if (!target.dataset.usePlate) return;
  plate.value = target.dataset.usePlate;
  changed();
});
outbox.events.addEventListener("refused", ({ detail: { item, body } }) => body.label && keep(item, body));
