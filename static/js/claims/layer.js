// The parts or the damage of one photo: the model's segments, and over them the marks that people made.
import { flood, where } from "./regions.js";

export const BACKGROUND = 0;
export const UNKNOWN = 255;
// Added to the marks of a verdict on a whole segment. A second verdict replaces those, but never what was drawn.
export const VERDICT = 256;
const SPECK = 0.0005;

const undrawn = (mark) => mark >= UNKNOWN;

// Masks travel and are remembered as runs: [value, length, value, length, ...], row by row.
export function decode(runs, size) {
  const pixels = new Uint16Array(size);
  for (let place = 0, at = 0; place < runs.length; place += 2) pixels.fill(runs[place], at, (at += runs[place + 1]));
  return pixels;
}

export function encode(pixels) {
  const runs = [];
  for (let start = 0, at = 1; at <= pixels.length; at++) {
    if (at < pixels.length && pixels[at] === pixels[start]) continue;
    runs.push(pixels[start], at - start);
    start = at;
  }
  return runs;
}

export const same = (one, other) => one.length === other.length && one.every((number, place) => number === other[place]);

export class Layer {
  opened = false;
  doubts = []; // Segment ids, worst first, those with a verdict included.
  specks = []; // Those of them that are doubts only because they alone put a part on the claim's list.
  #doubtful = [];

  constructor(name, { width, height, classes, layers, min_area: minArea }) {
    const { segments, table, heat, saved, learned } = layers[name];
    const area = width * height;
    Object.assign(this, { name, width, height, area, heat: heat ?? {}, classes: classes[name], hasSaved: Boolean(saved) });
    this.hasModel = Boolean(segments);
    this.ids = decode(segments ?? [], area);
    this.table = segments ? table : [{ class: BACKGROUND, corrected: BACKGROUND }];
    this.start = saved ?? [UNKNOWN, area];
    this.marks = decode(this.start, area);
    this.shown = new Uint8Array(area);
    this.smallestDoubt = (name === "damage" ? minArea : SPECK) * area;
    // Background rules out only the classes that someone has looked for. Of a finished mask, the server knows them.
    this.sought = this.marks.includes(UNKNOWN) ? (learned ?? this.offered) : [];
  }

  nameOf(value) {
    if (value === BACKGROUND) return "background";
    return this.classes.find((entry) => entry.value === value)?.name.replaceAll("_", " ") ?? `class ${value}`;
  }

  get offered() {
    return this.classes.filter(({ value, retired }) => value !== BACKGROUND && !retired).map(({ value }) => value);
  }

  // Works out all that follows from the marks and from how the model's mask is viewed.
  recompute({ raw, threshold }, smallest = this.smallestDoubt) {
    const { ids, marks, shown, table, area } = this;
    const base = table.map((segment) => (raw ? segment.class : segment.corrected));
    const [free, open] = [new Uint32Array(table.length), new Uint32Array(table.length)];
    let [unmarked, classes] = [0, 0];
    for (let at = 0, end; at < area; at = end) {
      const [id, mark] = [ids[at], marks[at]];
      for (end = at + 1; end < area && ids[end] === id && marks[end] === mark; ) end++;
      shown.fill(mark === UNKNOWN ? base[id] : mark % VERDICT, at, end);
      classes |= shown[at];
      if (undrawn(mark)) free[id] += end - at;
      if (mark !== UNKNOWN) continue;
      open[id] += end - at;
      unmarked += end - at;
    }
    // What the correction changed is doubtful at any threshold, or it could vanish unseen.
    const doubtful = (segment) => segment.corrected !== segment.class || (segment.class !== BACKGROUND && segment.uncertainty > threshold);
    this.#doubtful = [...table.keys()].filter((id) => doubtful(table[id]) && free[id] >= smallest);
    this.#doubtful.sort((one, other) => table[other].uncertainty - table[one].uncertainty);
    Object.assign(this, { doubts: this.#doubtful, sizes: free, open, blank: !classes, marked: unmarked < area, complete: !unmarked });
  }

  isSpeckAt(at) {
    return this.hasModel && this.marks[at] === UNKNOWN && this.sizes[this.ids[at]] < SPECK * this.area;
  }

  // Those that have been given a verdict stay, for second thoughts.
  doubtSpecks(ids) {
    this.specks = [...new Set([...this.specks.filter((id) => this.sizes[id] && !this.open[id]), ...ids])];
    this.doubts = [...new Set([...this.#doubtful, ...this.specks])];
  }

  // A selection is {region, value}, with `id` and `segment` if it is one of the model's.
  segment(id) {
    const inside = (at) => this.ids[at] === id && undrawn(this.marks[at]);
    const region = where(inside, this);
    if (!region) return null;
    let at = region.box[1] * this.width;
    while (!inside(at)) at++;
    return { region, value: this.shown[at], id, segment: this.table[id] };
  }

  selectionAt(x, y) {
    const at = y * this.width + x;
    if (this.hasModel && undrawn(this.marks[at])) return this.segment(this.ids[at]);
    const seen = new Uint8Array(this.area);
    flood(this.marks, at, this, seen);
    return { region: where((other) => seen[other], this), value: this.shown[at] };
  }

  fill({ box: [left, top, right, bottom], has }, value, { verdict = false } = {}) {
    const mark = verdict ? value + VERDICT : value;
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        if (!has(x, y)) continue;
        this.marks[y * this.width + x] = mark;
        this.shown[y * this.width + x] = value;
      }
    }
  }

  // Gives a selection a class, and returns the layers that it changed.
  judge({ region, segment }, value) {
    this.fill(region, value, { verdict: Boolean(segment) });
    return [this];
  }

  // How much a save says about this layer: "all", "marks" or null.
  extent(wholly) {
    const marks = this.marked ? "marks" : null;
    if (!this.hasModel && !this.opened) return null;
    // No damage is an everyday answer. No parts, unless a model or a person says so, means that none is drawn yet.
    if (this.name === "parts" && this.blank && !this.hasModel && !this.complete) return this.hasSaved ? marks : null;
    return wholly ? "all" : marks;
  }

  toSave(wholly) {
    const extent = this.extent(wholly);
    return extent && (extent === "all" ? this.shown : this.marks.map((mark) => mark % VERDICT));
  }
}
