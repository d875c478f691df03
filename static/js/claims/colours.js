// Colour only ever helps: classes are also named, and doubt is also hatched.

const GREY = [150, 156, 166];

// [red, green, blue]
export function colourOf(layer, value) {
  if (!value) return GREY;
  const meaning = layer.meaningOf?.(value);
  if (layer.meaningOf) return meaning ? colourOf(meaning.layer, meaning.value) : [255, 159, 28];
  const colour = layer.classes.find((entry) => entry.value === value)?.colour;
  return colour ? colour.match(/\w\w/g).map((digits) => parseInt(digits, 16)) : GREY;
}

export function tint(element, layer, value) {
  element.style.setProperty("--tint", `rgb(${colourOf(layer, value)})`);
  return element;
}
