// The work on one photo: its layers, what is selected, and the steps that can be undone.
// Fires "paint" with a box while a stroke is under way, "change" when masks have changed, and "select".
import { Findings } from "./findings.js";
import { BACKGROUND, Layer, decode, encode, same } from "./layer.js";
import { Unexpected } from "./unexpected.js";

const MAX_STEPS = 200;

export class MaskDocument extends EventTarget {
  selection = null;
  #steps; // Each has all layers' marks as runs, and where the change was made.
  #now = 0;
  #last = null; // The doubt that was last stepped to.
  #visited = new Set(); // All that were, by layer and id.

  // `view` is {raw, threshold}.
  constructor(editor, view) {
    super();
    const [parts, damage] = [new Layer("parts", editor), new Layer("damage", editor)];
    const unexpected = editor.unexpected && new Unexpected(editor, parts, damage);
    const layers = [parts, damage, unexpected].filter(Boolean);
    Object.assign(this, { width: editor.width, height: editor.height, parts, damage, unexpected, layers, view, blind: editor.blind, minArea: editor.min_area, classChanges: editor.class_changes });
    this.start = Object.fromEntries(layers.map(({ name, start }) => [name, start]));
    this.#steps = [{ work: this.start }];
    this.open(damage.hasModel && !parts.hasModel ? damage : parts);
  }

  get work() {
    return this.#steps[this.#now].work;
  }

  get changed() {
    return this.layers.some(({ name }) => !same(this.work[name], this.start[name]));
  }

  get canUndo() {
    return this.#now > 0;
  }

  get canRedo() {
    return this.#now < this.#steps.length - 1;
  }

  // The doubtful segments in the order of stepping.
  get doubts() {
    return this.layers.flatMap((layer) => layer.doubts.map((id) => ({ layer, id, open: layer.open[id] > 0 })));
  }

  // Where a whole save would first have to go, so as to confirm no doubt that was never on the screen.
  get unseen() {
    const { parts, damage } = this;
    const hidden = ({ layer, id }) => (layer.specks.includes(id) ? !this.#visited.has(`${layer.name} ${id}`) : layer !== parts && !layer.opened);
    const doubt = this.doubts.find((each) => each.open && hidden(each));
    return doubt ?? (this.blind && !damage.opened ? { layer: damage } : null);
  }

  showUnseen() {
    const { layer, id } = this.unseen;
    if (layer.specks.includes(id)) return this.#goTo({ layer, id });
    // With the whole photo in view, since the next save confirms all of this layer.
    this.open(layer);
    this.select(null, { reveal: true });
    if (id !== undefined) this.#goTo({ layer, id }, { reveal: false });
  }

  refresh(layers = this.layers) {
    for (const layer of layers) layer.recompute(this.view);
    this.findings = new Findings(this.parts, this.damage, this.minArea);
    for (const layer of [this.parts, this.damage]) layer.doubtSpecks(this.findings.specksOn(layer));
    if (this.selection?.segment) this.selection = this.layer.segment(this.selection.id);
    this.dispatchEvent(new Event("change"));
  }

  open(layer) {
    Object.assign(this, { layer, selection: null });
    layer.opened = true;
    this.refresh();
  }

  // With `reveal`, the screen moves to the selection, or to the whole photo if there is none.
  select(selection, { reveal = false } = {}) {
    this.selection = selection;
    this.dispatchEvent(new CustomEvent("select", { detail: { reveal } }));
  }

  // Forwards passes over segments that have a verdict. Backwards stops at them, for second thoughts.
  step(forwards) {
    const doubts = forwards ? this.doubts : this.doubts.reverse();
    const after = doubts.findIndex(({ layer, id }) => layer === this.#last?.layer && id === this.#last.id) + 1;
    const from = forwards || this.selection || !after ? after : after - 1;
    const next = [...doubts.slice(from), ...doubts.slice(0, from)].find(({ open }) => open || !forwards);
    if (next) this.#goTo(next);
    else this.select(null, { reveal: true });
  }

  #goTo({ layer, id }, how = { reveal: true }) {
    this.#last = { layer, id };
    this.#visited.add(`${layer.name} ${id}`);
    if (layer !== this.layer) this.open(layer);
    this.select(layer.segment(id), how);
  }

  // Gives the selection a class. Whoever stepped to it is taken on to the next doubt.
  judge(value) {
    const { selection } = this;
    const stepping = this.#last?.layer === this.layer && this.#last.id === selection.id;
    this.selection = null;
    this.commit(stepping ? selection.id : null, this.layer.judge(selection, value));
    if (stepping) this.step(true);
  }

  get leftByRemoval() {
    return this.selection.segment?.removed ?? BACKGROUND;
  }

  paint(region, value) {
    this.layer.fill(region, value);
    this.dispatchEvent(new CustomEvent("paint", { detail: region.box }));
  }

  sayNoParts() {
    this.parts.marks.fill(BACKGROUND);
    this.commit();
  }

  // Makes one step of all that was painted since the last.
  commit(id = null, layers = [this.layer]) {
    const changes = layers.map(({ name, marks }) => [name, encode(marks)]).filter(([name, runs]) => !same(runs, this.work[name]));
    if (changes.length) this.#add({ ...this.work, ...Object.fromEntries(changes) }, id);
    this.refresh(layers);
  }

  restore(work) {
    for (const layer of this.layers) layer.opened = false;
    this.#add({ ...this.start, ...work }, null);
    this.#load(this.#steps[this.#now]);
  }

  undo() {
    const undone = this.#steps[this.#now--];
    this.#load(undone);
    if (undone.id !== null) this.#goTo(undone);
  }

  redo() {
    this.#load(this.#steps[++this.#now]);
  }

  #add(work, id) {
    this.#steps = [...this.#steps.slice(0, this.#now + 1).slice(-MAX_STEPS), { work, layer: this.layer, id }];
    this.#now = this.#steps.length - 1;
  }

  #load(step) {
    for (const layer of this.layers) {
      layer.marks = decode(this.work[layer.name], layer.area);
      layer.opened ||= !same(this.work[layer.name], layer.start);
    }
    this.open(step.layer);
  }

  // Null if the save would say nothing about either layer.
  masks(wholly) {
    const [parts, damage] = [this.parts, this.damage].map((layer) => layer.toSave(wholly));
    if (!parts && !damage) return null;
    return {
      width: this.width,
      height: this.height,
      parts: parts && encode(parts),
      damage: damage && encode(this.findings.withoutStrays(damage)),
      parts_classes: this.parts.sought,
      damage_classes: this.damage.sought,
      class_changes: this.classChanges.length,
    };
  }
}
