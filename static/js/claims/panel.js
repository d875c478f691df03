// Says in words where the work stands, and offers only the controls that apply.
import { $ } from "../dom.js";
import { BACKGROUND } from "./layer.js";

const TOOL_HELP = {
  select: "Click any segment to change it.",
  click: "Click a thing, or drag a box round it. More clicks add to it; Shift-click or right-click leaves out.",
  brush: "Drag to paint. Hold Space, or drag with the right button, to move the photo.",
  eraser: "Drag to paint background.",
  polygon: "Click each corner, then the first one again.",
};

function verdictOn({ uncertainty }, threshold) {
  if (uncertainty > Math.max(threshold, 0.5)) return "Probably wrong";
  return uncertainty > Math.min(threshold, 0.5) ? "May be wrong" : "Probably right";
}

// A heading, a sentence and perhaps a tag.
function aboutSelection({ layer, view, unexpected, selection: { id, segment, value } }) {
  const name = layer.nameOf(value);
  if (layer === unexpected) {
    const open = ["Unexpected", "Unlike what the model has learned. Is it damage, a part, or nothing?", `Score ${segment.uncertainty.toFixed(2)}`];
    return layer.open[id] ? open : [name, "It was unexpected.", "Checked"];
  }
  if (!segment) return [name, "As people left it, not the model."];
  const [said, corrected] = [layer.nameOf(segment.class), layer.nameOf(segment.corrected)];
  if (!layer.open[id]) return [name, `The model said ${said}.`, "Checked"];
  const tag = segment.uncertainty === null ? "" : `${verdictOn(segment, view.threshold)} · ${segment.uncertainty.toFixed(2)}`;
  if (segment.class === segment.corrected) return [name, layer.specks.includes(id) ? "It is tiny, but it puts a part on the claim's list." : "", tag];
  return [said, `${view.raw ? "Would be corrected" : "Corrected"} to ${corrected}.`, tag];
}

function aboutPhoto({ layer, layers, doubts, unexpected, blind }, tool) {
  if (layer === unexpected) {
    const count = layer.doubts.filter((id) => layer.open[id]).length;
    const none = layer.doubts.length ? "Every region is checked" : "Nothing unexpected";
    return [count ? `${count} unexpected ${count === 1 ? "region" : "regions"}` : none, "What no label covers shows here: new damage, stickers, cargo, snow."];
  }
  const left = doubts.filter(({ open }) => open).length;
  const help = TOOL_HELP[tool];
  if (blind) {
    const task = layer.name === "parts" ? "Check every part, since its doubts are hidden." : "Draw all the damage that you see, since what it found is hidden.";
    return ["Audit", `This photo measures the model. ${task} ${tool === "select" && !layer.hasModel ? "Take a tool with C, P or B." : help}`];
  }
  if (!layers.some(({ hasModel }) => hasModel)) {
    const start = `Outline each ${layer.name === "parts" ? "part" : "damage"} and give it a class. After a few photos, retrain under Models; from then on you only correct.`;
    return ["No model yet", layer.blank ? `${start} ${help}` : help];
  }
  if (!layer.hasModel) return [`No ${layer.name} model yet`, `Draw what you see, and the next version learns it. ${help}`];
  if (left) return [`${left} doubtful ${left === 1 ? "segment" : "segments"}`, help];
  return [doubts.length ? "All doubts are checked" : "Nothing is doubtful", `If the rest looks right, save. ${help}`];
}

function aboutSaving(doc) {
  const { unseen, damage, unexpected, findings: { names } } = doc;
  if (unseen?.layer.specks.includes(unseen.id)) return "Enter first shows a speck that would put a part on the claim's list.";
  if (unseen) return unseen.layer === unexpected ? "Enter first shows what is unexpected." : `Enter first shows the ${doc.blind ? "damage layer" : "doubtful damage"}.`;
  return aboutLayers(doc) + (damage.extent(true) && names.length ? ` Damaged: ${names.join(", ")}.` : "");
}

function aboutLayers({ parts, damage }) {
  const [ofParts, ofDamage] = [parts.extent(true), damage.extent(true)];
  if (!ofParts && !ofDamage) return "Nothing to save yet. Draw a part, say that none is in view, or mark the photo unusable.";
  const some = parts.hasModel ? "Saves the parts as shown." : "Saves the parts drawn, and all else as background.";
  const all = parts.blank ? "Saves that no part is in view." : some;
  const first = { all, marks: "Saves only the parts you checked." }[ofParts] ?? "Says nothing about parts: none are drawn.";
  if (ofParts === "all" && parts.hasModel && !parts.blank && ofDamage && !damage.blank) return "Saves the parts and the damage as shown.";
  if (!ofDamage) return `${first} Says nothing about damage until you open it.`;
  return `${first} ${damage.blank ? "Saves that there is no damage." : "Saves the damage as shown."}`;
}

function write(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

export function drawPanel(doc, { name: toolName, tool }, current) {
  const { layer, selection, doubts } = doc;
  const [heading, sentence, tag = ""] = selection ? aboutSelection(doc) : aboutPhoto(doc, toolName);
  write("#about h2", heading);
  write("#about p", tool.pending ? (tool.acceptable ? "Accept it, or choose another class." : TOOL_HELP[toolName]) : sentence);
  write("#about .tag", tag);
  $("#about .tag").classList.toggle("doubt", Boolean(selection?.segment && layer.open[selection.id] && layer.doubts.includes(selection.id)));
  write("#will-save", aboutSaving(doc));
  write("#tool-status", tool.status ?? "");

  const place = doubts.findIndex((doubt) => doubt.layer === layer && doubt.id === selection?.id) + 1;
  write("#place", place ? `${place} of ${doubts.length}` : "");
  $("#stepping").hidden = !doc.layers.some(({ hasModel }) => hasModel);
  $("#next").disabled = !doubts.some(({ open }) => open);
  $("#previous").disabled = !doubts.length;

  $("#verdicts").hidden = $("#verdicts").disabled = !selection;
  $("#keep").hidden = $("#keep").disabled = layer === doc.unexpected;
  if (layer === doc.unexpected) write("#remove span", "It is nothing");
  else if (selection) {
    write("#keep span", `Keep as ${layer.nameOf(selection.value)}`);
    write("#remove span", doc.leftByRemoval === BACKGROUND ? "Remove" : `Remove, leaving ${layer.nameOf(doc.leftByRemoval)}`);
  }
  $("#no-parts").hidden = $("#no-parts").disabled = layer !== doc.parts || !layer.blank || layer.extent(true) === "all" || tool.pending;
  $("#shape").hidden = !tool.pending;
  $("#accept").disabled = !tool.acceptable;
  write("#accept span", `Accept as ${layer.nameOf(current)}`);

  $("[data-layer=unexpected]").hidden = !doc.unexpected;
  for (const each of doc.layers) {
    const left = doubts.filter((doubt) => doubt.layer === each && doubt.open).length;
    $(`[data-layer=${each.name}]`).ariaCurrent = each === layer;
    write(`[data-layer=${each.name}] b`, left ? String(left) : "");
  }
  for (const button of document.querySelectorAll("button[data-tool]")) button.ariaPressed = button.dataset.tool === toolName;
  $("#sizes").classList.toggle("idle", !["brush", "eraser"].includes(toolName));
  $("#viewing").hidden = $("#viewing").disabled = !layer.hasModel;
  for (const control of document.querySelectorAll("[data-of-masks]")) control.hidden = layer === doc.unexpected;
  $("#dotted").hidden = !layer.hasSaved || layer.complete;
  $("#undo-edit").disabled = !doc.canUndo && !tool.pending;
  $("#redo-edit").disabled = !doc.canRedo;
  $("#save-marks").disabled = ![doc.parts, doc.damage].some((each) => each.extent(false));
}
