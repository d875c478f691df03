// Parts take the hues from green to violet, damage those around red; orange is kept for doubt.
// Colour only ever helps: classes are also named, and doubt is also hatched.

const HUES = { parts: [85, 205], damage: [315, 50] };
const GOLDEN = 0.618034;

// [red, green, blue]. Neighbouring class values come out far apart.
export function colourOf(layer, value) {
  if (!value) return [150, 156, 166];
  const meaning = layer.meaningOf?.(value);
  if (layer.meaningOf) return meaning ? colourOf(meaning.layer, meaning.value) : [255, 159, 28];
  const [first, span] = HUES[layer.name];
  const hue = first + span * ((value * GOLDEN) % 1);
  const light = [0.66, 0.52, 0.6][value % 3];
  return [0, 8, 4].map((offset) => {
    const turn = (offset + hue / 30) % 12;
    return Math.round(255 * (light - 0.9 * Math.min(light, 1 - light) * Math.max(-1, Math.min(turn - 3, 9 - turn, 1))));
  });
}

export function tint(element, layer, value) {
  element.style.setProperty("--tint", `rgb(${colourOf(layer, value)})`);
  return element;
}
