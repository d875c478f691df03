// Puts one photo on the screen, and connects the controls that change its masks.
import { isTyping } from "../keys.js";
import { Classes } from "./classes.js";
import * as drafts from "./drafts.js";
import { drawPanel } from "./panel.js";
import { Sheet } from "./sheet.js";
import { Stage } from "./stage.js";
import { Tools } from "./tools.js";

const $ = (selector) => document.querySelector(selector);
const on = (selector, action) => $(selector).addEventListener("click", action);

export class Editor {
  sheet = null;
  tools = new Tools(() => this.classes.current);
  stage = new Stage((event) => this.tools.pans(event));
  classes = new Classes((value) => this.#choose(value));
  #started = false;

  constructor() {
    const { tools } = this;
    // Whatever turns to something else first ends the stroke or shape under way.
    const instead = (selector, action) => on(selector, () => (tools.drop(), action(this.sheet)));
    instead("#next", (sheet) => sheet.step(true));
    instead("#previous", (sheet) => sheet.step(false));
    instead("#layers", (sheet) => sheet.open(sheet.layers[(sheet.layers.indexOf(sheet.layer) + 1) % sheet.layers.length]));
    instead("#cancel", (sheet) => sheet.select(null));
    instead("#redo-edit", (sheet) => sheet.canRedo && sheet.redo());
    instead("#discard", (sheet) => sheet.restore(sheet.start));
    instead("#no-parts", (sheet) => sheet.sayNoParts());
    on("#keep", () => this.sheet.judge(this.sheet.selection.value));
    on("#remove", () => this.sheet.judge(this.sheet.leftByRemoval));
    on("#accept", () => tools.tool.accept());
    on("#undo-edit", () => {
      if (tools.tool.pending) return tools.tool.back();
      tools.drop();
      this.sheet.undo();
    });
    for (const button of document.querySelectorAll("button[data-tool]")) {
      button.addEventListener("click", () => this.#take(button.dataset.tool));
    }
    addEventListener("keydown", (event) => {
      const key = (event.ctrlKey || event.metaKey) && !isTyping(event) && !$("dialog[open]") && event.key.toLowerCase();
      if (key !== "z" && key !== "y") return;
      event.preventDefault();
      $(key === "y" || event.shiftKey ? "#redo-edit" : "#undo-edit").click();
    });
    tools.addEventListener("change", () => this.#draw());
  }

  show(card) {
    this.tools.show((this.sheet = null));
    for (const controls of document.querySelectorAll("[data-needs-photo]")) controls.disabled = !card;
    $("#restored").hidden = true;
    $("#tool-status").textContent = "";
    if (!card) return this.stage.show(null);

    const { editor, image, work } = card.loaded;
    this.stage.suggest(editor.threshold);
    const sheet = (this.sheet = new Sheet(editor, this.stage.view));
    const earlier = work ?? drafts.find(card, sheet);
    if (earlier) sheet.restore(earlier);
    this.stage.show(sheet, image);
    this.tools.show(sheet, card);

    let kept = null;
    sheet.addEventListener("select", () => this.#draw());
    sheet.addEventListener("change", () => {
      this.#draw();
      if (sheet.work === kept) return;
      $("#restored").hidden = Boolean(kept || work) || !sheet.changed;
      kept = sheet.work;
      if (sheet.changed) drafts.keep(card, sheet, kept);
      else drafts.forget(card);
    });
    sheet.refresh();
    if (!this.#started) this.tools.choose(sheet.layers.some(({ hasModel }) => hasModel) ? "select" : "click");
    this.#started = true;
  }

  // Whoever takes up a tool while a segment is selected means to mend that segment.
  #take(name) {
    if (name !== "select" && this.sheet.layer === this.sheet.unexpected) this.sheet.open(this.sheet.damage);
    const { selection, layer } = this.sheet;
    if (selection && layer.offered.includes(selection.value)) this.classes.use(selection.value);
    if (name !== "select") this.sheet.select(null);
    this.tools.choose(name);
  }

  #choose(value) {
    const { sheet, tools: { tool } } = this;
    if (sheet.selection) return sheet.judge(value);
    this.classes.use(value);
    if (tool.acceptable) tool.accept();
    this.#draw();
  }

  #draw() {
    if (!this.sheet) return;
    // Nothing is drawn on the unexpected: its regions only take verdicts.
    if (this.sheet.layer === this.sheet.unexpected && this.tools.name !== "select") return this.tools.choose("select");
    this.classes.draw(this.sheet);
    drawPanel(this.sheet, this.tools, this.classes.current);
  }
}
