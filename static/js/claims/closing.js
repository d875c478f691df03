// Each way of closing a claim asks first.
for (const button of document.querySelectorAll("[data-asks]")) {
  button.addEventListener("click", () => document.getElementById(button.dataset.asks).showModal());
}
for (const button of document.querySelectorAll("[data-back]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
