// A form with files goes to the API named in data-send; the answer says which page comes next.
import * as alerts from "./alerts.js";
import { failure, headers } from "./api.js";

for (const form of document.querySelectorAll("[data-send]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    const words = button.textContent;
    Object.assign(button, { disabled: true, textContent: "Sending…" });
    const response = await fetch(form.dataset.send, { method: "POST", headers: headers(), body: new FormData(form) }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (response?.ok && answer) return location.assign(answer.url);
    const error = failure(response?.status ?? 0, answer);
    alerts.show("send", error.message, { signIn: error.signedOut });
    Object.assign(button, { disabled: false, textContent: words });
    scrollTo(0, 0);
  });
}
