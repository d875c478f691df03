// The damaged parts that a save would put on the claim's list. With no edit, they are those that it has already.
import { BACKGROUND, UNKNOWN } from "./layer.js";

const keyAt = (parts, damage, at) => parts.shown[at] * 256 + damage.shown[at];
const count = (tally, id) => tally.set(id, (tally.get(id) ?? 0) + 1);

// A piece is all of one kind of damage on one class of part.
function piecesOf(parts, damage) {
  const pieces = new Map();
  for (let at = 0; at < damage.area; at++) {
    if (damage.shown[at] === BACKGROUND) continue;
    const key = keyAt(parts, damage, at);
    if (!pieces.has(key)) {
      const tallies = { kept: new Map(), specks: { parts: new Map(), damage: new Map() } };
      pieces.set(key, { part: parts.shown[at], kind: damage.shown[at], area: 0, solid: 0, drawn: false, checked: false, ...tallies });
    }
    const piece = pieces.get(key);
    piece.area++;
    piece.drawn ||= damage.marks[at] < UNKNOWN;
    if (damage.marks[at] > UNKNOWN) count(piece.kept, damage.ids[at]);
    const speck = damage.isSpeckAt(at) ? damage : parts.isSpeckAt(at) && parts;
    if (speck) count(piece.specks[speck.name], speck.ids[at]);
    else piece.solid++;
    piece.checked ||= !speck && (damage.marks[at] !== UNKNOWN || parts.marks[at] !== UNKNOWN);
  }
  return pieces;
}

export class Findings {
  #listed;

  // `minArea` is the share of the photo under which a piece of the model's is left off the list.
  constructor(parts, damage, minArea) {
    Object.assign(this, { parts, damage, minArea });
    // Keeping a segment says yes to its bulk, not to where its outline strays over an edge.
    const meant = ({ drawn, kept }) => drawn || [...kept].some(([id, area]) => 3 * area >= damage.sizes[id]);
    this.#listed = new Map([...piecesOf(parts, damage)].filter(([, piece]) => this.#enough(piece.area) || meant(piece)));
  }

  #enough(area) {
    return area / this.damage.area >= this.minArea;
  }

  // The names of the damaged parts, the most damaged first.
  get names() {
    const pieces = [...this.#listed.values()].sort((one, other) => other.area - one.area);
    return [...new Set(pieces.map(({ part }) => (part === BACKGROUND ? "no known part" : this.parts.nameOf(part))))];
  }

  // For each piece that only specks put on the list, the largest of them on this layer.
  specksOn(layer) {
    const onlySpecks = [...this.#listed.values()].filter(({ solid, checked }) => !checked && !this.#enough(solid));
    return onlySpecks.flatMap(({ specks }) => [...specks[layer.name]].sort((one, other) => other[1] - one[1]).slice(0, 1).map(([id]) => id));
  }

  // The damage mask less the model's pieces that are off the list, which a save would turn into a person's word.
  withoutStrays(mask) {
    const stray = (value, at) => value !== BACKGROUND && value !== UNKNOWN && !this.#listed.has(keyAt(this.parts, this.damage, at));
    return mask.map((value, at) => (stray(value, at) ? BACKGROUND : value));
  }
}
