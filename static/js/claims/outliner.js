// The click tool: the server turns clicks and a box into an outline, which is painted once it is accepted.
import { get, post } from "../api.js";
import { $ } from "../dom.js";
import { decode } from "./layer.js";
import { pin } from "./names.js";
import { border, clamp, where } from "./regions.js";

const DRAG_PX = 6;
const [POLL_MS, SLOW_POLL_MS, QUICK_POLLS] = [50, 250, 60];

export class Outliner {
  status = ""; // What the server is doing, or why there is no outline.
  #prompts = []; // {point: [x, y, included]} or {box}, in shares of the photo.
  #region = null;
  #request = null; // The one whose answer still matters.
  #press = null;

  constructor(doc, value, changed, url) {
    Object.assign(this, { doc, value, changed, url });
  }

  get pending() {
    return this.#prompts.length > 0;
  }

  get acceptable() {
    return Boolean(this.#region || this.#request);
  }

  down(point, event) {
    this.#press = { point, x: event.clientX, y: event.clientY, included: !event.shiftKey && event.button === 0 };
  }

  move(point, event) {
    if (!this.#press || !this.#dragged(event)) return;
    $("#sketch").setAttribute("d", `M${this.#press.point}H${point[0]}V${point[1]}H${this.#press.point[0]}Z`);
  }

  up(point, event) {
    if (!this.#press) return;
    const { width, height } = this.doc;
    const shares = ([x, y]) => [x / width, y / height].map((share) => clamp(share, 0, 1));
    const [[x0, y0], [x1, y1]] = [shares(this.#press.point), shares(point)];
    const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
    const prompt = this.#dragged(event) ? { box } : { point: [x0, y0, this.#press.included] };
    const onPhoto = prompt.box ? x0 !== x1 && y0 !== y1 : Math.min(x0, y0) > 0 && Math.max(x0, y0) < 1;
    this.#press = null;
    if (onPhoto) this.#ask([...this.#prompts, prompt]);
    else this.#draw();
  }

  #dragged(event) {
    return Math.hypot(event.clientX - this.#press.x, event.clientY - this.#press.y) > DRAG_PX;
  }

  // A quick hand may accept an outline that is still on its way.
  accept() {
    if (this.#request) return void (this.#request.accepted = true);
    const region = this.#region;
    this.cancel();
    this.doc.paint(region, this.value());
    this.doc.commit();
  }

  back() {
    this.#ask(this.#prompts.slice(0, -1));
  }

  cancel() {
    this.#press = null;
    this.#ask([]);
  }

  get #asked() {
    return { points: this.#prompts.flatMap(({ point }) => (point ? [point] : [])), box: this.#prompts.findLast(({ box }) => box)?.box ?? null };
  }

  async #ask(prompts) {
    const request = (this.#request = prompts.length ? {} : null);
    this.#prompts = prompts;
    this.status = request ? "Outlining…" : "";
    if (!request) this.#region = null;
    this.#draw();
    if (!request) return;
    const { runs, error } = await this.#answer(request).catch((error) => ({ error: error.message }));
    if (request !== this.#request) return;
    this.#request = null;
    if (runs) {
      const inside = decode(runs, this.doc.width * this.doc.height);
      this.#region = where((at) => inside[at], this.doc);
      this.status = this.#region ? "" : "Nothing was found there. Click elsewhere, or drag a box.";
    } else {
      this.#prompts = prompts.slice(0, -1);
      this.status = `No outline. ${error} Click again, or use the brush or the polygon.`;
    }
    if (request.accepted && runs && this.#region) this.accept();
    else this.#draw();
  }

  async #answer(request) {
    const { url } = await post(this.url, this.#asked);
    for (let polls = 0; request === this.#request; polls++) {
      const { state, stage, error, result } = await get(url);
      if (state === "done") return result;
      if (state === "failed") return { error };
      if (request !== this.#request) break;
      this.status = stage || (state === "queued" && polls > 20 ? "Waiting for the server. You can go on with another tool." : "Outlining…");
      this.changed();
      await new Promise((wake) => setTimeout(wake, polls < QUICK_POLLS ? POLL_MS : SLOW_POLL_MS));
    }
    return {};
  }

  #draw() {
    const { width, height } = this.doc;
    const { points, box } = this.#asked;
    $("#points").replaceChildren(...points.map(([x, y, included]) => pin(included ? "+" : "−", included ? "point" : "point out", [x, y])));
    $("#sketch").setAttribute("d", box ? `M${box[0] * width} ${box[1] * height}H${box[2] * width}V${box[3] * height}H${box[0] * width}Z` : "");
    $("#proposed").setAttribute("d", this.#region ? border(this.#region) : "");
    this.changed();
  }
}
