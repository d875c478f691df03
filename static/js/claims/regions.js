// A region is a set of a mask's pixels: {box: [left, top, right, bottom], has(x, y)}. Right and bottom lie outside.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function clipped([left, top, right, bottom], { width, height }) {
  return [clamp(Math.floor(left), 0, width), clamp(Math.floor(top), 0, height), clamp(Math.ceil(right), 0, width), clamp(Math.ceil(bottom), 0, height)];
}

// The pixels whose index passes `test`, or null if there are none.
export function where(test, { width, height }) {
  const inside = new Uint8Array(width * height);
  let [left, top, right, bottom] = [width, height, 0, 0];
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      if (!test(at)) continue;
      inside[at] = 1;
      left = Math.min(left, x);
      top = Math.min(top, y);
      right = Math.max(right, x + 1);
      bottom = y + 1;
    }
  }
  return right ? { box: [left, top, right, bottom], has: (x, y) => inside[y * width + x] === 1 } : null;
}

// The indices of the equal pixels that are 8-connected to `start`, which are also set in `seen`.
export function flood(pixels, start, { width, height }, seen) {
  const found = [start];
  seen[start] = 1;
  for (const at of found) {
    const [x, y] = [at % width, Math.floor(at / width)];
    for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, height - 1); row++) {
      for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, width - 1); column++) {
        const next = row * width + column;
        if (seen[next] || pixels[next] !== pixels[start]) continue;
        seen[next] = 1;
        found.push(next);
      }
    }
  }
  return found;
}

// What a round brush covers on its way between two points.
export function sweep([x0, y0], [x1, y1], radius, size) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const length = dx * dx + dy * dy || 1;
  const box = [Math.min(x0, x1) - radius, Math.min(y0, y1) - radius, Math.max(x0, x1) + radius, Math.max(y0, y1) + radius];
  const has = (x, y) => {
    const across = x + 0.5 - x0;
    const down = y + 0.5 - y0;
    const along = clamp((across * dx + down * dy) / length, 0, 1);
    return (across - along * dx) ** 2 + (down - along * dy) ** 2 <= radius ** 2;
  };
  return { box: clipped(box, size), has };
}

export function enclosed(corners, size) {
  const context = new OffscreenCanvas(size.width, size.height).getContext("2d", { willReadFrequently: true });
  context.fill(new Path2D(`M${corners.join("L")}Z`));
  const { data } = context.getImageData(0, 0, size.width, size.height);
  return where((at) => data[4 * at + 3] >= 128, size);
}

// The region's border, as the `d` of an SVG path.
export function border({ box: [left, top, right, bottom], has }) {
  const inside = (x, y) => x >= left && x < right && y >= top && y < bottom && has(x, y);
  let path = "";
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const here = inside(x, y);
      if (here !== inside(x, y - 1)) path += `M${x} ${y}h1`;
      if (here !== inside(x - 1, y)) path += `M${x} ${y}v1`;
    }
  }
  return path;
}
