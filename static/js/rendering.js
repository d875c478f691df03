// One rendering's page.
import { Viewer, preload } from "./viewer.js";

const card = JSON.parse(document.querySelector("#card").textContent);
const viewer = new Viewer(document.querySelector("#stage"));
viewer.addEventListener("change", () => {
  for (const button of document.querySelectorAll("[name=label]")) button.disabled = !viewer.showsCard;
});
preload(card, () => {});
viewer.show(card);
