// What every page does.
import { flush } from "./outbox.js";

document.querySelector("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  const now = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});

for (const form of document.querySelectorAll("[data-submit-on-change]")) {
  form.addEventListener("change", () => form.requestSubmit());
}

// Decisions that a closed tab or an expired sign-in left behind.
if (document.body.dataset.user) flush();

document.querySelector("[data-print]")?.addEventListener("click", () => print());
