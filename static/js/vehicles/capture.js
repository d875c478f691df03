// The driver's page: a live camera with an outline where the browser allows it, else the phone's own camera.
const $ = (selector) => document.querySelector(selector);
const words = JSON.parse($("#words").textContent);
const [video, picker, address] = [$("video"), $("input"), $("main").dataset.send];
const RETRY_MS = 1500;

function say(kind, sentence, hints = []) {
  const notice = Object.assign(document.createElement("div"), { className: `notice ${kind}` });
  notice.append(Object.assign(document.createElement("strong"), { textContent: sentence }));
  for (const hint of hints) notice.append(Object.assign(document.createElement("p"), { textContent: hint }));
  $("#said").replaceChildren(notice);
}

async function startCamera() {
  if (video.srcObject) return;
  const wanted = { facingMode: "environment", width: { ideal: 2560 }, height: { ideal: 1920 } };
  // There is none without HTTPS, or when the driver says no.
  video.srcObject = (await navigator.mediaDevices?.getUserMedia({ video: wanted }).catch(() => null)) ?? null;
  video.hidden = !video.srcObject;
}

function show({ state, hints }) {
  const open = state === "ready" || state === "retake";
  $("#camera").hidden = !open;
  if (state !== "ready") say(state === "retake" || state === "spent" ? "warning" : "", words[state], hints);
  if (state === "retake") $("#take").textContent = words.again;
  if (open) startCamera();
  else if (state === "checking") setTimeout(() => ask().catch(() => show({ state })), RETRY_MS);
  else video.srcObject?.getTracks().forEach((track) => track.stop());
}

async function ask(options) {
  const response = await fetch(address, options);
  if ([404, 409].includes(response.status)) return show({ state: "spent" });
  if (!response.ok) throw new Error([400, 413].includes(response.status) ? "unusable" : "unsent");
  show(await response.json());
}

async function send(photo) {
  const body = new FormData();
  body.append("photo", photo, "photo");
  $("#camera").hidden = true;
  say("", words.checking);
  await ask({ method: "POST", body }).catch((error) => {
    $("#camera").hidden = false;
    say("error", words[error.message] ?? words.unsent);
  });
}

$("#take").addEventListener("click", () => {
  if (!video.videoWidth) return picker.click();
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  canvas.toBlob(send, "image/jpeg", 0.92);
});
picker.addEventListener("change", () => {
  const [photo] = picker.files;
  if (photo) send(photo).then(() => (picker.value = ""));
});
show(JSON.parse($("#start").textContent));
