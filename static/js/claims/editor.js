// Puts one photo on the screen, and connects the controls that change its masks.
import { $ } from "../dom.js";
import { isTyping } from "../keys.js";
import { Classes } from "./classes.js";
import * as drafts from "./drafts.js";
import { drawPanel } from "./panel.js";
import { MaskDocument } from "./document.js";
import { Stage } from "./stage.js";
import { Tools } from "./tools.js";

const on = (selector, action) => $(selector).addEventListener("click", action);

export class Editor {
  doc = null;
  tools = new Tools(() => this.classes.current);
  stage = new Stage((event) => this.tools.pans(event));
  classes = new Classes((value) => this.#choose(value));
  #started = false;

  constructor() {
    const { tools } = this;
    // Whatever turns to something else first ends the stroke or shape under way.
    const instead = (selector, action) => on(selector, () => (tools.drop(), action(this.doc)));
    instead("#next", (doc) => doc.step(true));
    instead("#previous", (doc) => doc.step(false));
    instead("#layers", (doc) => doc.open(doc.layers[(doc.layers.indexOf(doc.layer) + 1) % doc.layers.length]));
    instead("#cancel", (doc) => doc.select(null));
    instead("#redo-edit", (doc) => doc.canRedo && doc.redo());
    instead("#discard", (doc) => doc.restore(doc.start));
    instead("#no-parts", (doc) => doc.sayNoParts());
    on("#keep", () => this.doc.judge(this.doc.selection.value));
    on("#remove", () => this.doc.judge(this.doc.leftByRemoval));
    on("#accept", () => tools.tool.accept());
    on("#undo-edit", () => {
      if (tools.tool.pending) return tools.tool.back();
      tools.drop();
      this.doc.undo();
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
    this.tools.show((this.doc = null));
    for (const controls of document.querySelectorAll("[data-needs-photo]")) controls.disabled = !card;
    $("#restored").hidden = true;
    $("#tool-status").textContent = "";
    if (!card) return this.stage.show(null);

    const { editor, image, work } = card.loaded;
    this.stage.suggest(editor.threshold);
    const doc = (this.doc = new MaskDocument(editor, this.stage.view));
    const earlier = work ?? drafts.find(card, doc);
    if (earlier) doc.restore(earlier);
    this.stage.show(doc, image);
    this.tools.show(doc, card);

    let kept = null;
    doc.addEventListener("select", () => this.#draw());
    doc.addEventListener("change", () => {
      this.#draw();
      if (doc.work === kept) return;
      $("#restored").hidden = Boolean(kept || work) || !doc.changed;
      kept = doc.work;
      if (doc.changed) drafts.keep(card, doc, kept, doc.classChanges.length);
      else drafts.forget(card);
    });
    doc.refresh();
    if (!this.#started) this.tools.choose(doc.layers.some(({ hasModel }) => hasModel) ? "select" : "click");
    this.#started = true;
  }

  // Whoever takes up a tool while a segment is selected means to mend that segment.
  #take(name) {
    if (name !== "select" && this.doc.layer === this.doc.unexpected) this.doc.open(this.doc.damage);
    const { selection, layer } = this.doc;
    if (selection && layer.offered.includes(selection.value)) this.classes.use(selection.value);
    if (name !== "select") this.doc.select(null);
    this.tools.choose(name);
  }

  #choose(value) {
    const { doc, tools: { tool } } = this;
    if (doc.selection) return doc.judge(value);
    this.classes.use(value);
    if (tool.acceptable) tool.accept();
    this.#draw();
  }

  #draw() {
    if (!this.doc) return;
    // Nothing is drawn on the unexpected: its regions only take verdicts.
    if (this.doc.layer === this.doc.unexpected && this.tools.name !== "select") return this.tools.choose("select");
    this.classes.draw(this.doc);
    drawPanel(this.doc, this.tools, this.classes.current);
  }
}
