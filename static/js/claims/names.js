// Writes each class's name on the photo, deep inside its patch.
import { tint } from "./colours.js";
import { flood } from "./regions.js";

const CELLS = 128; // Along the longer side. A name needs no finer place than that.
const MIN_CELLS = { parts: 12, damage: 3 };
const SMALL_CELLS = 150; // A name would hide such a patch, so it goes above it.
const [LETTER_PX, LINE_PX] = [6.6, 20];

export function pin(text, className, [x, y]) {
  const element = Object.assign(document.createElement("span"), { textContent: text, className: `pin ${className}` });
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return element;
}

// Each cell's distance from the nearest of another class, or from the photo's edge.
function depths(cells, { width, height }) {
  const depth = new Uint8Array(cells.length).fill(255);
  const relax = (at, step) => {
    const [x, y] = [at % width, Math.floor(at / width)];
    const inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    for (const next of [at + step, at + step * width]) {
      depth[at] = Math.min(depth[at], inner && cells[next] === cells[at] ? depth[next] + 1 : 0);
    }
  };
  for (let at = 0; at < cells.length; at++) relax(at, -1);
  for (let at = cells.length - 1; at >= 0; at--) relax(at, 1);
  return depth;
}

// The layer's patches, largest first.
export function patchesOf(layer) {
  const step = Math.ceil(Math.max(layer.width, layer.height) / CELLS);
  const grid = { width: Math.ceil(layer.width / step), height: Math.ceil(layer.height / step) };
  const pointOf = (at) => [(at % grid.width) * step, Math.floor(at / grid.width) * step];
  const cells = new Uint8Array(grid.width * grid.height).map((_, at) => {
    const [x, y] = pointOf(at);
    return layer.shown[y * layer.width + x];
  });
  const [depth, seen, patches] = [depths(cells, grid), new Uint8Array(cells.length), []];
  cells.forEach((value, at) => {
    if (!value || seen[at]) return;
    const found = flood(cells, at, grid, seen);
    const deepest = found.reduce((most, cell) => Math.max(most, depth[cell]), 0);
    const middle = found.filter((cell) => depth[cell] === deepest).sort((one, other) => one - other);
    const small = found.length < SMALL_CELLS;
    const [x, y] = pointOf(middle[middle.length >> 1]);
    const place = [x / layer.width, (small ? pointOf(at)[1] : y) / layer.height];
    if (found.length >= MIN_CELLS[layer.name]) patches.push({ layer, value, small, size: found.length, at: place });
  });
  return patches.sort((one, other) => other.size - one.size);
}

// A name that would cover an earlier one waits until the photo is zoomed in.
export function namesFor(patches, widthPx, heightPx) {
  const placed = [];
  for (const { layer, value, small, at } of patches) {
    const text = layer.nameOf(value);
    const [x, y, half] = [at[0] * widthPx, at[1] * heightPx, (text.length * LETTER_PX) / 2 + 10];
    if (placed.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < LINE_PX)) continue;
    placed.push({ x, y, half, element: tint(pin(text, `name ${layer.name} ${small ? "above" : ""}`, at), layer, value) });
  }
  return placed.map(({ element }) => element);
}
