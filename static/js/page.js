// What every page does.
import "./notes.js";
import { flush } from "./outbox.js";

document.querySelector("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});

for (const form of document.querySelectorAll("[data-submit-on-change]")) {
  // Arrow keys change a closed list at every step, so such a choice is sent by Enter or by leaving the list.
  let [stepping, unsent] = [false, false];
  form.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && unsent) form.requestSubmit();
    stepping = key.startsWith("Arrow");
    setTimeout(() => (stepping = false));
  });
  form.addEventListener("change", () => (unsent = stepping) || form.requestSubmit());
  form.addEventListener("focusout", () => unsent && form.requestSubmit());
}

// Decisions that a closed tab or an expired sign-in left behind.
if (document.body.dataset.user) flush();

document.querySelector("[data-print]")?.addEventListener("click", () => print());
