// Choosing a class: nine on the digits, and all of them in a list that can be searched.
import { $ } from "../dom.js";
import { tint } from "./colours.js";
import { BACKGROUND } from "./layer.js";

const digits = [...document.querySelectorAll("#digits button")];
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();

export class Classes {
  #slots = { parts: [], damage: [], unexpected: [] }; // While drawing, a class keeps its digit.
  #recent = { parts: [], damage: [], unexpected: [] }; // The latest first.
  #place = 0;

  constructor(chosen) {
    for (const button of digits) button.addEventListener("click", () => button.hidden || chosen(Number(button.value)));
    $("#find").addEventListener("click", () => {
      $("#search").value = "";
      this.#list();
      $("#finder").showModal();
    });
    $("#search").addEventListener("input", () => this.#list());
    $("#search").addEventListener("keydown", (event) => {
      const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (by) this.#point(this.#place + by);
      else if (event.key === "Enter" && !event.isComposing) $("#found").children[this.#place]?.click();
      else return;
      event.preventDefault();
    });
    $("#found").addEventListener("click", ({ target }) => {
      if (!target.matches("li")) return;
      $("#search").blur();
      $("#finder").close();
      chosen(target.value);
    });
  }

  // The class that the tools paint.
  get current() {
    const { name, offered } = this.doc.layer;
    return this.#recent[name].find((value) => value === BACKGROUND || offered.includes(value)) ?? offered[0] ?? BACKGROUND;
  }

  // A class without a digit takes that of the one that has gone unused the longest.
  use(value) {
    const { name } = this.doc.layer;
    const [slots, recent] = [this.#steady(), this.#recent[name]];
    const age = (other) => (recent.includes(other) ? recent.indexOf(other) : recent.length);
    if (value !== BACKGROUND && !slots.includes(value)) slots[slots.map(age).lastIndexOf(Math.max(...slots.map(age)))] = value;
    this.#slots[name] = slots;
    this.#recent[name] = [value, ...recent.filter((other) => other !== value)];
  }

  #steady() {
    const { name, offered } = this.doc.layer;
    return [...new Set([...this.#slots[name].filter((value) => offered.includes(value)), ...offered])].slice(0, digits.length);
  }

  #ranked() {
    const { selection, layer: { offered } } = this.doc;
    const likely = (selection?.segment?.likely ?? []).filter((value) => value === BACKGROUND || offered.includes(value));
    return [...new Set([...likely, ...this.#steady(), ...offered])].filter((value) => value !== selection?.value);
  }

  draw(doc) {
    this.doc = doc;
    const { layer, selection } = doc;
    const values = this.#ranked();
    digits.forEach((button, place) => {
      button.hidden = place >= values.length;
      if (button.hidden) return;
      tint(button, layer, (button.value = values[place]));
      button.lastElementChild.textContent = button.title = layer.nameOf(values[place]);
      button.setAttribute("aria-pressed", !selection && layer !== doc.unexpected && values[place] === this.current);
    });
    const drawn = selection ? "Relabel as" : "Class to draw";
    $("#classes-heading").textContent = layer === doc.unexpected ? "Mark as" : drawn;
    $("#no-classes").hidden = layer.offered.length > 0;
    tint($("#stage"), layer, this.current);
  }

  #list() {
    const { layer } = this.doc;
    const typed = plain($("#search").value).trim();
    const nameOf = (value) => plain(layer.nameOf(value));
    const matches = [...new Set([...this.#ranked(), BACKGROUND])].filter((value) => typed.split(/\s+/).every((word) => nameOf(value).includes(word)));
    matches.sort((one, other) => (nameOf(other) === typed) - (nameOf(one) === typed));
    const option = (value) => Object.assign(document.createElement("li"), { id: `class-${value}`, role: "option", value, textContent: layer.nameOf(value) });
    $("#found").replaceChildren(...matches.map((value) => tint(option(value), layer, value)));
    $("#none-found").hidden = matches.length > 0;
    this.#point(0);
  }

  #point(place) {
    const options = [...$("#found").children];
    this.#place = (place + options.length) % options.length;
    options.forEach((option, index) => (option.ariaSelected = index === this.#place));
    options[this.#place]?.scrollIntoView({ block: "nearest" });
    $("#search").setAttribute("aria-activedescendant", options[this.#place]?.id ?? "");
  }
}
