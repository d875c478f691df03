// Messages at the top of the page. One name holds one message at a time.

export function clear(name) {
  document.getElementById(`alert-${name}`)?.remove();
}

export function show(name, text, { signIn = false, dismissible = false } = {}) {
  if (document.getElementById(`alert-${name}`)?.firstChild.data === `${text} `) return;
  clear(name);
  const notice = Object.assign(document.createElement("p"), { id: `alert-${name}`, className: "notice error" });
  notice.append(`${text} `);
  if (signIn) {
    const href = `${document.body.dataset.signIn}?next=${encodeURIComponent(location.pathname + location.search)}`;
    notice.append(Object.assign(document.createElement("a"), { href, textContent: "Sign in again" }));
  }
  if (dismissible) {
    const button = Object.assign(document.createElement("button"), { className: "plain", textContent: "Dismiss" });
    button.addEventListener("click", () => clear(name));
    notice.append(button);
  }
  document.querySelector("#alerts").append(notice);
}
