// Starts each part of the page, and handles the keys and drops that belong to no one part.

import { startAsking } from "./asking.js";
import { addTables, startData } from "./data.js";
import { $ } from "./dom.js";
import { startDrawing } from "./drawing.js";
import { startExports } from "./exports.js";
import { openAtStart, save, startFiles, tryOpening } from "./files.js";
import { startGestures } from "./gestures.js";
import { startInspector } from "./inspector.js";
import { complain } from "./notices.js";
import { on, redo, resume, undo, work } from "./problem.js";
import { startProving } from "./proving.js";
import { startResults } from "./results.js";
import { about, call } from "./server.js";

const TABLE = /\.(csv|tsv|xlsx|dta|parquet|gz)$/i;

function shortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  const history = event.target.matches("input") ? {} : { z: event.shiftKey ? redo : undo, y: redo }; // a field has its own
  const action = { s: save, o: () => $("open").click(), ...history }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

/** An edge list may be a .csv file too, which is why Open takes any file as a graph. */
function drop(event) {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  if (event.target.closest("#data") || TABLE.test(files[0].name)) addTables(files);
  else tryOpening(files[0]);
}

function placeMenu({ target }) {
  const { left, bottom } = document.querySelector(`[popovertarget="${target.id}"]`).getBoundingClientRect();
  target.style.setProperty("--left", `${left}px`);
  target.style.setProperty("--top", `${bottom + 4}px`);
}

try {
  Object.assign(about, await call("about"));
  const isResumed = resume();
  for (const start of [startDrawing, startGestures, startInspector, startResults, startAsking, startProving]) start();
  for (const start of [startData, startFiles, startExports]) start();
  $("undo").onclick = undo;
  $("redo").onclick = redo;
  on("keep", () => (($("undo").disabled = !work.past.length), ($("redo").disabled = !work.future.length)));
  addEventListener("keydown", shortcut);
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", drop);
  for (const menu of document.querySelectorAll("[popover]")) menu.addEventListener("beforetoggle", placeMenu);
  await openAtStart(isResumed);
} catch (error) {
  if (error instanceof Error) throw error;
  complain(error, {});
}
