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
