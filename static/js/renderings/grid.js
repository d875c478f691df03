// Ticking images in a grid.
import "../keys.js";

for (const form of document.querySelectorAll("[data-grid]")) {
  const boxes = [...form.querySelectorAll(".tile input[type=checkbox]")];
  let last = 0;

  const count = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    for (const place of form.querySelectorAll("[data-ticked]")) place.textContent = ticked.toLocaleString();
    for (const button of form.querySelectorAll("[data-needs-ticks]")) button.disabled = !ticked;
  };

  boxes.forEach((box, place) => {
    box.addEventListener("click", (event) => {
      if (event.shiftKey) boxes.slice(Math.min(last, place), Math.max(last, place) + 1).forEach((other) => (other.checked = box.checked));
      last = place;
      count();
    });
    box.addEventListener("keydown", (event) => {
      const columns = getComputedStyle(box.closest(".grid")).gridTemplateColumns.split(" ").length;
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
      if (event.altKey || !(step || event.key === "Enter")) return;
      // Left to the browser, Enter would press the form's first button, and so label all that is ticked.
      event.preventDefault();
      if (step) boxes[place + step]?.focus();
      else box.click();
    });
  });
  form.querySelector("[data-tick-all]")?.addEventListener("click", () => {
    const tick = boxes.some((box) => !box.checked);
    boxes.forEach((box) => (box.checked = tick));
    count();
  });
  addEventListener("pageshow", count);
  count();
}
