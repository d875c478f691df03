// The Import page. Files go up in batches under one upload id, and are then imported as one job.
import * as alerts from "./alerts.js";
import { failure, headers, newId } from "./api.js";
import { $ } from "./dom.js";
import { retry } from "./retry.js";

const BATCH_FILES = 200;
const BATCH_BYTES = 32e6;
const TRIES = 5;
const GONE = "This project has been deleted, or you are no longer a member of it.";

const form = $("#upload");
const chosen = new Map(); // Files by path.
const bytesOf = (files) => files.reduce((sum, [, file]) => sum + file.size, 0);
const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString([], { maximumFractionDigits: 1 })} MB`;

function drawChosen() {
  const count = `${chosen.size.toLocaleString()} ${chosen.size === 1 ? "file" : "files"}`;
  $("#chosen").textContent = chosen.size ? `${count}, ${megabytes(bytesOf([...chosen]))}.` : "Nothing chosen yet.";
  $("#clear").hidden = !chosen.size;
}

async function addEntry(entry) {
  if (entry.isFile) return chosen.set(entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle)));
  const reader = entry.createReader();
  // A folder gives its entries a hundred at a time.
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    await Promise.all(some.map(addEntry));
    drawChosen();
  }
}

function* batches(files) {
  let batch = [];
  for (const pair of files) {
    if (batch.length === BATCH_FILES || (batch.length && bytesOf([...batch, pair]) > BATCH_BYTES)) {
      yield batch;
      batch = [];
    }
    batch.push(pair);
  }
  if (batch.length) yield batch;
}

// fetch() cannot tell how much of a body has gone.
function sendOnce(body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", form.dataset.api);
    Object.entries(headers()).forEach((header) => request.setRequestHeader(...header));
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      if (request.status >= 200 && request.status < 300) resolve(request.response);
      else reject(failure(request.status, request.status === 404 ? { detail: GONE } : request.response));
    };
    request.send(body);
  });
}

function send(body, onProgress) {
  return retry(() => sendOnce(body, onProgress), (error, tries) => {
    if (!error.retryable || error.signedOut || tries === TRIES) throw error;
  });
}

async function upload(dryRun) {
  const id = newId();
  const total = bytesOf([...chosen]);
  let sent = 0;
  const show = (bytes) => {
    $("#sending span").textContent = `Uploading, ${megabytes(bytes)} of ${megabytes(total)}`;
    $("#sending progress").value = total ? bytes / total : 0;
  };
  for (const batch of batches([...chosen])) {
    const body = new FormData();
    body.set("upload", id);
    body.set("more", "true");
    for (const [path, file] of batch) {
      body.append("paths", path);
      body.append("files", file, "file");
    }
    await send(body, (share) => show(sent + share * bytesOf(batch)));
    sent += bytesOf(batch);
  }
  const last = new FormData(form);
  last.set("upload", id);
  last.set("dry_run", dryRun);
  const tops = new Set([...chosen.keys()].map((path) => path.slice(0, path.indexOf("/") + 1)));
  if (tops.size === 1) last.set("folder", [...tops][0].slice(0, -1).slice(0, 200));
  const job = await send(last, () => {});
  // It was said of these labels, and must not pass to the next ones unnoticed.
  if (!dryRun && form.repeat_labels) form.repeat_labels.checked = false;
  // The answer may lead to the preview's own page.
  removeEventListener("beforeunload", stay);
  await htmx.ajax("GET", `${form.dataset.reports}${job.id}/`, "#outcome");
}

const stay = (event) => event.preventDefault();

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const busy = (on) => {
    $("#sending").hidden = !on;
    form.querySelectorAll("button").forEach((button) => (button.disabled = on));
    window[on ? "addEventListener" : "removeEventListener"]("beforeunload", stay);
  };
  alerts.clear("upload");
  $("#outcome").replaceChildren();
  busy(true);
  try {
    await upload(event.submitter.name === "dry_run");
  } catch (error) {
    alerts.show("upload", `Nothing was imported. ${error.message}`, { signIn: error.signedOut });
    scrollTo(0, 0);
  }
  busy(false);
});

for (const input of [$("#files"), $("#folder")]) {
  input.addEventListener("change", () => {
    for (const file of input.files) chosen.set(file.webkitRelativePath || file.name, file);
    input.value = "";
    drawChosen();
  });
}
$("#clear").addEventListener("click", () => {
  chosen.clear();
  drawChosen();
});

// The whole page takes a drop: one that missed the box would otherwise open the file in its place.
addEventListener("dragover", (event) => {
  event.preventDefault();
  $("#drop").classList.add("over");
});
addEventListener("dragleave", () => $("#drop").classList.remove("over"));
addEventListener("drop", async (event) => {
  $("#drop").classList.remove("over");
  if (event.target.matches?.("input[type=file]")) return;
  event.preventDefault();
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = dropped.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  try {
    await Promise.all(found.map(([entry, file]) => (entry ? addEntry(entry) : chosen.set(file.name, file))));
  } catch (error) {
    alerts.show("upload", `Not all of that could be read: ${error.message}`);
  }
  drawChosen();
});
