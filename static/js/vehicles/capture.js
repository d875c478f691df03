// The driver's page: a live camera with an outline where the browser allows it, else the phone's own camera.
import { $ } from "../dom.js";

const words = JSON.parse($("#words").textContent);
const [video, picker, address] = [$("video"), $("input"), $("main").dataset.send];
// How soon to ask again. The checks take a second, while a person can give or take back a verdict at any time.
const CHECKING_MS = 1500;
const WATCHING_MS = 20000;
const REFUSALS = { 400: "unusable", 413: "unusable", 429: "busy" };

let shown = null; // The server's last answer.
let sending = false;
let camera = null; // The promise of its stream.
let timer = null;
let turn = 0; // Counts requests, since a newer one outdates the answers to those before it.

function say(kind, sentence, hints = []) {
  const notice = Object.assign(document.createElement("div"), { className: `notice ${kind}` });
  notice.append(Object.assign(document.createElement("strong"), { textContent: sentence }));
  for (const hint of hints) notice.append(Object.assign(document.createElement("p"), { textContent: hint }));
  $("#said").replaceChildren(notice);
}

async function startCamera() {
  const wanted = { facingMode: "environment", width: { ideal: 2560 }, height: { ideal: 1920 } };
  // There is none without HTTPS, or when the driver says no.
  camera ??= navigator.mediaDevices?.getUserMedia({ video: wanted }).catch(() => null);
  video.srcObject = (await camera) ?? null;
  video.hidden = !video.srcObject;
}

function stopCamera() {
  camera?.then((stream) => stream?.getTracks().forEach((track) => track.stop()));
  camera = video.srcObject = null;
}

function show({ state, hints }) {
  const open = state === "ready" || state === "retake";
  const kind = ["retake", "rejected", "spent"].includes(state) ? "warning" : "";
  $("#camera").hidden = !open;
  if (state !== "ready") say(kind, state === "rejected" ? words.not_accepted : words[state], hints);
  if (state === "retake") $("#take").textContent = words.again;
  if (open) startCamera();
  else if (state !== "checking") stopCamera();
}

function accept(answer) {
  if (JSON.stringify(answer) !== JSON.stringify(shown)) show((shown = answer));
}

function watch() {
  clearTimeout(timer);
  timer = setTimeout(refresh, shown.state === "checking" ? CHECKING_MS : WATCHING_MS);
}

async function ask(options) {
  const response = await fetch(address, options);
  if (response.status === 404) return { state: "spent" };
  // The link has a photo already, perhaps from another tab. The driver wants to know what became of it.
  if (response.status === 409) return ask();
  if (!response.ok) throw new Error(REFUSALS[response.status] ?? "unsent");
  return response.json();
}

async function refresh() {
  if (sending || document.hidden) return;
  const mine = ++turn;
  const answer = await ask().catch(() => shown);
  if (mine !== turn) return;
  accept(answer);
  watch();
}

// `photo` may be a promise, so that a second tap is ignored while the first photo is still being encoded.
async function send(photo) {
  sending = true;
  turn++;
  $("#camera").hidden = true;
  say("", words.checking);
  try {
    const body = new FormData();
    body.append("photo", await photo, "photo");
    show((shown = await ask({ method: "POST", body })));
  } catch (error) {
    $("#camera").hidden = false;
    say("error", words[error.message] ?? words.unsent);
  }
  sending = false;
  picker.value = "";
  watch();
}

$("#take").addEventListener("click", () => {
  if (sending) return;
  if (!video.videoWidth) return picker.click();
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  send(new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92)));
});
picker.addEventListener("change", () => picker.files[0] && !sending && send(picker.files[0]));
document.addEventListener("visibilitychange", refresh);
accept(JSON.parse($("#start").textContent));
watch();
