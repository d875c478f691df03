// Paints the masks over the photo. The stylesheet hatches the doubts and dots what is not reviewed,
// so that those patterns stay fine at any zoom.
import { colourOf } from "./colours.js";
import { UNKNOWN } from "./layer.js";
import { clipped } from "./regions.js";

const pixel = (colour, alpha) => new Uint32Array(Uint8Array.of(...colour, alpha).buffer)[0];
const DOUBT = pixel([255, 159, 28], 255);
const WHITE = pixel([255, 255, 255], 255);
const FAINT = pixel([255, 255, 255], 110);
const SHADE = pixel([0, 0, 0], 70); // Between the hatching, so that it shows on an orange car too.

// A pixel's look packs all that decides its ink: its class on this layer and on the other, and two flags.
const [OWN, OTHER, OPEN, DOUBTED] = [0xff, 0xff00, 0x10000, 0x20000];

function palette(layer, alpha) {
  return Uint32Array.from({ length: 256 }, (_, value) => (value ? pixel(colourOf(layer, value), alpha) : 0));
}

function surface(id, { width, height }) {
  const context = Object.assign(document.getElementById(id), { width, height }).getContext("2d");
  const image = context.createImageData(width, height);
  return { context, image, pixels: new Uint32Array(image.data.buffer) };
}

export class Overlay {
  constructor(doc) {
    this.doc = doc;
    this.looks = new Int32Array(doc.width * doc.height);
    this.line = Math.max(doc.width, doc.height) > 700 ? 2 : 1; // Its width in the mask's pixels.
    this.surfaces = ["masks", "doubts", "unreviewed"].map((id) => surface(id, doc));
  }

  paintAll() {
    const { layer, parts, damage, width, height } = this.doc;
    const onParts = layer === parts;
    this.inks = {
      line: palette(layer, 215),
      predicted: palette(layer, onParts ? 26 : 56),
      marked: palette(layer, 80),
      damageLine: palette(damage, 255),
      damageFill: palette(damage, 56),
    };
    this.doubted = new Int32Array(layer.table.length);
    for (const id of layer.doubts) this.doubted[id] = DOUBTED;
    this.paint([0, 0, width, height]);
  }

  paint(changed) {
    this.#look(changed);
    // A pixel just outside may have become an edge.
    const box = clipped(changed.map((side, place) => side + (place < 2 ? -this.line : this.line)), this.doc);
    this.#ink(box);
    const [left, top, right, bottom] = box;
    for (const { context, image } of this.surfaces) context.putImageData(image, 0, 0, left, top, right - left, bottom - top);
  }

  #look([left, top, right, bottom]) {
    const { looks, doubted, doc: { layer, layers, width } } = this;
    const { shown, marks, ids } = layer;
    const other = layers.find((each) => each !== layer).shown;
    for (let y = top; y < bottom; y++) {
      for (let at = y * width + left, end = y * width + right; at < end; at++) {
        looks[at] = shown[at] | (other[at] << 8) | (marks[at] === UNKNOWN ? OPEN | doubted[ids[at]] : 0);
      }
    }
  }

  #ink([left, top, right, bottom]) {
    const { looks, line, doc: { layer, width, height } } = this;
    const [masks, doubts, unreviewed] = this.surfaces.map(({ pixels }) => pixels);
    for (let y = top; y < bottom; y++) {
      const up = Math.min(line, y) * width;
      const down = Math.min(line, height - 1 - y) * width;
      let last = -1, lastEdges = 0, ink = 0, doubt = 0, dots = 0;
      for (let x = left, at = y * width + left; x < right; x++, at++) {
        const look = looks[at];
        const across = (look ^ looks[x < line ? at : at - line]) | (look ^ looks[x + line < width ? at + line : at]);
        const edges = across | (look ^ looks[at - up]) | (look ^ looks[at + down]);
        if (look !== last || edges !== lastEdges) {
          ink = this.#inkOf((last = look), (lastEdges = edges));
          doubt = look & DOUBTED ? DOUBT : 0;
          dots = look & OPEN && layer.hasSaved ? WHITE : 0;
        }
        masks[at] = ink;
        doubts[at] = doubt;
        unreviewed[at] = dots;
      }
    }
  }

  // `edges` has the bits in which a neighbour's look differs.
  #inkOf(look, edges) {
    const { inks, doc } = this;
    const [own, other, onParts] = [look & OWN, (look & OTHER) >> 8, doc.layer === doc.parts];
    if (look & DOUBTED && edges & (DOUBTED | OWN)) return DOUBT;
    if (onParts && other && edges & OTHER) return inks.damageLine[other];
    if (own && edges & OWN) return inks.line[own];
    if (look & DOUBTED) return SHADE;
    if (onParts && other) return inks.damageFill[other];
    if (!own && other && edges & OTHER) return FAINT;
    return (look & OPEN ? inks.predicted : inks.marked)[own];
  }
}
