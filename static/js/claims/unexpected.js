// The regions that the model did not expect. A verdict on one is drawn into the parts or the damage.
import { BACKGROUND, Layer, UNKNOWN, encode } from "./layer.js";

// The class of a region without a verdict. Those below it stand for the other layers' classes.
const UNJUDGED = 254;

export class Unexpected extends Layer {
  constructor(editor, parts, damage) {
    const { regions, scores, heat, imagined } = editor.unexpected;
    const meanings = [damage, parts].flatMap((layer) => layer.offered.map((value) => ({ layer, value }))).slice(0, UNJUDGED - 1);
    const classes = meanings.map(({ layer, value }, place) => ({ value: place + 1, name: layer.nameOf(value) }));
    const table = [0, ...scores].map((score, id) => ({ class: id && UNJUDGED, corrected: id && UNJUDGED, uncertainty: score }));
    super("unexpected", { ...editor, classes: { unexpected: classes }, layers: { unexpected: { segments: regions, table, heat: { unexpected: heat } } } });
    Object.assign(this, { meanings, damage, imagined });
    // Where a person has said before what damage there is, they have answered this too.
    this.marks = damage.marks.map((mark, at) => (this.ids[at] && mark !== UNKNOWN ? BACKGROUND : UNKNOWN));
    this.start = encode(this.marks);
  }

  meaningOf(value) {
    return this.meanings[value - 1];
  }

  nameOf(value) {
    return { [BACKGROUND]: "nothing", [UNJUDGED]: "unexpected" }[value] ?? super.nameOf(value);
  }

  recompute() {
    super.recompute({ raw: true, threshold: -1 }, 1);
  }

  selectionAt(x, y) {
    const id = this.ids[y * this.width + x];
    return id ? this.segment(id) : null;
  }

  // Returns the layers that it changed.
  judge({ region, value: before }, value) {
    const [was, now] = [this.meaningOf(before), this.meaningOf(value)];
    const { damage, width } = this;
    was?.layer.fill(region, UNKNOWN);
    // Whatever else it is, it is not damage. That says nothing against damage that is shown there already.
    const clean = (x, y) => region.has(x, y) && (was?.layer === damage || damage.shown[y * width + x] === BACKGROUND);
    damage.fill({ box: region.box, has: clean }, BACKGROUND);
    now?.layer.fill(region, now.value);
    this.fill(region, value, { verdict: true });
    const changed = [damage, was?.layer, now?.layer].filter(Boolean);
    for (const layer of changed) layer.opened = true;
    return [this, ...new Set(changed)];
  }
}
