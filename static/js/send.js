// A form with files goes to the API named in data-send; the answer says which page comes next.
import * as alerts from "./alerts.js";
import { request } from "./api.js";

for (const form of document.querySelectorAll("[data-send]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    const words = button.textContent;
    Object.assign(button, { disabled: true, textContent: "Sending…" });
    try {
      const { url } = await request(form.dataset.send, { method: "POST", body: new FormData(form) });
      location.assign(url);
    } catch (error) {
      alerts.show("send", error.message, { signIn: error.signedOut });
      Object.assign(button, { disabled: false, textContent: words });
      scrollTo(0, 0);
    }
  });
}
