// A pointer for the keyboard: Shift and the arrows move a cross over the photo, and M presses there.
import { $ } from "../dom.js";
import { isTyping } from "../keys.js";
import { ARROWS } from "../zoom.js";

const [STEP_PX, HELD_STEP_PX] = [4, 14];

// `down`, `move` and `up` get what a tool reads of a pointer event.
export function followCross({ down, move, up }) {
  const [stage, cross] = [$("#stage"), $("#cross")];
  let [x, y] = [0, 0]; // From the middle of the stage.
  let leavesOut = false;

  const show = (shown) => (cross.hidden = $("#cross-help").hidden = !shown);
  const event = () => {
    const { left, top, width, height } = stage.getBoundingClientRect();
    return { clientX: left + width / 2 + x, clientY: top + height / 2 + y, button: 0, shiftKey: leavesOut };
  };

  addEventListener("keydown", (key) => {
    leavesOut = key.shiftKey;
    if (!key.shiftKey || !(key.code in ARROWS) || isTyping(key) || $("dialog[open]")) return;
    key.preventDefault();
    const [right, below] = ARROWS[key.code].map((back) => -back * (key.repeat ? HELD_STEP_PX : STEP_PX));
    const within = (value, size) => Math.min(Math.max(value, -size / 2), size / 2);
    [x, y] = [within(x + right, stage.offsetWidth), within(y + below, stage.offsetHeight)];
    cross.style.translate = `${x}px ${y}px`;
    show(true);
    move(event());
  }, { capture: true });
  // A stray key must not paint at a cross that nobody has seen.
  $("#press").addEventListener("pointerdown", () => (cross.hidden ? show(true) : down(event())));
  // A key that is let go in another window sends no keyup here.
  for (const [target, name] of [[$("#press"), "pointerup"], [window, "blur"]]) {
    target.addEventListener(name, () => cross.hidden || up(event()));
  }
  stage.addEventListener("pointerdown", ({ target }) => target.closest("button") || show(false));
}
