// One rendering's page.
import { $ } from "../dom.js";
import { Viewer, preload } from "./viewer.js";

const card = JSON.parse($("#card").textContent);
const viewer = new Viewer($("#stage"));
viewer.addEventListener("change", () => {
  for (const button of document.querySelectorAll("[name=label]")) button.disabled = !viewer.showsCard;
});
$("[name=note]")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  // Left to the browser, Enter would press the form's first button, and so label the image ok.
  event.preventDefault();
  event.target.blur();
});
preload(card, () => {});
viewer.show(card);
