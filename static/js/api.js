// Calls to the REST API, as the person whose page this is.

class ApiError extends Error {
  constructor(status, message, overruleWith) {
    super(message);
    // If what the sender saw has changed: the fields that overrule the change.
    this.overruleWith = overruleWith;
    this.signedOut = status === 401 || message.startsWith("CSRF");
    // Whether the same request may succeed later.
    this.retryable = this.signedOut || status === 0 || status === 408 || status === 429 || status >= 500;
  }
}

export function headers() {
  // Read each time: signing in again, in any tab, changes it.
  const csrf = document.cookie.match(/(?:^|; )walkaround_csrf=([^;]+)/)?.[1] ?? "";
  return { "X-CSRFToken": csrf, "Walkaround-User": document.body.dataset.user };
}

export function failure(status, answer) {
  const reason = answer?.detail ?? Object.entries(answer ?? {}).map(([field, why]) => `${field}: ${JSON.stringify(why)}`).join(" ");
  return new ApiError(status, reason || (status ? `The server answered ${status}.` : "The server cannot be reached."), answer?.overrule_with);
}

// Returns the JSON answer, or throws an ApiError.
export async function request(url, options) {
  const response = await fetch(url, { ...options, headers: { ...headers(), ...options.headers } }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok || !answer) throw failure(response?.ok === false ? response.status : 0, answer);
  return answer;
}

export const get = (url) => request(url, { signal: AbortSignal.timeout(30000) });

export function post(url, body) {
  const json = { "Content-Type": "application/json" };
  return request(url, { method: "POST", headers: json, body: JSON.stringify(body), signal: AbortSignal.timeout(15000) });
}

// 32 hex digits, which also make a UUID. crypto.randomUUID exists only over HTTPS and on localhost.
export function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
