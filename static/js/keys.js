// A key presses the control that names it in data-key, and `?` lists them all.

function keyOf(event) {
  // Without Shift, digits go by position: French and Czech keyboards have signs and letters there, among
  // them + and -, and a number pad may have Num Lock off. With Shift, a key means what it types.
  const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  if (digit && !event.shiftKey) return digit;
  // The keys beside 0 zoom on those keyboards.
  if (event.key === "=") return "+";
  if (event.key === ")" && event.code === "Minus") return "-";
  // On a keyboard without Latin letters, they go by position too.
  const foreign = /^\p{L}$/u.test(event.key) && !/[a-z]/i.test(event.key);
  return ((foreign && event.code.match(/^Key(.)$/)?.[1]) || event.key).toLowerCase();
}

const controlFor = (event) => document.querySelector(`[data-key="${CSS.escape(keyOf(event))}"]`);

export const isTyping = (event) => event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");

addEventListener("keydown", (event) => {
  if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  // Whoever has tabbed to a link or a button means that one.
  if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
  if (event.key === " " && event.target.matches("[type=checkbox]")) return;
  const control = controlFor(event);
  if (!control) return;
  event.preventDefault();
  // A key that is held down must not label image after image.
  if (event.repeat) return;
  if ("hold" in control.dataset) control.dispatchEvent(new Event("pointerdown"));
  else control.click();
});

addEventListener("keyup", (event) => {
  const control = controlFor(event);
  if (control && "hold" in control.dataset) control.dispatchEvent(new Event("pointerup"));
});

document.querySelector("[data-show-keys]")?.addEventListener("click", () => {
  const dialog = document.createElement("dialog");
  dialog.setAttribute("aria-label", "Keys");
  dialog.innerHTML = `<h2>Keys</h2><table></table><form method="dialog"><button><kbd>Esc</kbd> Close</button></form>`;
  for (const control of document.querySelectorAll("[data-key]:not([data-unlisted])")) {
    const row = dialog.querySelector("table").insertRow();
    const key = control.querySelector("kbd");
    row.insertCell().append(Object.assign(key.cloneNode(), { textContent: control.dataset.keys ?? key.textContent }));
    row.insertCell().textContent = control.dataset.help ?? control.textContent.replace(key.textContent, "");
  }
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
});
