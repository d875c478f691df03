// Messages at the top of the page. One name holds one message at a time.

export function clear(name) {
  document.getElementById(`alert-${name}`)?.remove();
}

// `buttons` holds what each button does, by its words. Any of them takes the message away.
export function show(name, text, { signIn = false, buttons = {} } = {}) {
  if (document.getElementById(`alert-${name}`)?.firstChild.data === `${text} `) return;
  clear(name);
  const notice = Object.assign(document.createElement("p"), { id: `alert-${name}`, className: "notice error" });
  notice.append(`${text} `);
  if (signIn) {
    const href = `${document.body.dataset.signIn}?next=${encodeURIComponent(location.pathname + location.search)}`;
    notice.append(Object.assign(document.createElement("a"), { href, textContent: "Sign in again" }));
  }
  for (const [words, action] of Object.entries(buttons)) {
    const button = Object.assign(document.createElement("button"), { textContent: words });
    button.addEventListener("click", () => {
      clear(name);
      action();
    });
    notice.append(button);
  }
  document.querySelector("#alerts").append(notice);
}
