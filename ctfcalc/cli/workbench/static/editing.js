// What can be done to the drawing, whether by pointer, by key or from the inspector.

import * as camera from "./camera.js";
import { $ } from "./dom.js";
import { boxes, select } from "./drawing.js";
import { freeSpot } from "./geometry.js";
import { complain } from "./notices.js";
import { commit, edit, positionOf, tryEdit, work } from "./problem.js";

/** Asks for a name at a point of the drawing. Escape, or no change, does nothing. */
function askName(at, suggested, action) {
  const input = $("naming");
  camera.reveal(at);
  const [left, top] = camera.onScreen(at);
  Object.assign(input, { hidden: false, value: suggested });
  Object.assign(input.style, { left: `${left}px`, top: `${top}px` });
  input.focus();
  input.select();
  let isWanted = true;
  input.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    isWanted = event.key === "Enter";
    $("drawing").focus();
  };
  input.onblur = () => {
    input.hidden = true;
    if (isWanted && input.value.trim()) action(input.value.trim());
  };
}

async function named(action, details, name, at) {
  try {
    await edit(action, details, { places: () => ({ [name]: at.map(Math.round) }) });
    select(boxes.get(name));
  } catch (error) {
    complain(error);
  }
}

export function addVariable(at = freeSpot([], [...boxes.values()].map((box) => box.at))) {
  const candidates = [..."XYZWMABCD", ...Array.from({ length: boxes.size + 1 }, (_, index) => `V${index + 1}`)];
  askName(at, candidates.find((name) => !boxes.has(name)), (name) => named("add_variable", { name }, name, at));
}

export function rename({ variable: { name } }) {
  askName(positionOf(name), name, (to) => to !== name && named("rename", { name, to }, to, positionOf(name)));
}

export const connect = (tail, kind, head, old) =>
  tryEdit("connect", { new: [tail.variable.name, kind, head.variable.name], old });

export const remove = ({ variable, edge }) =>
  variable ? tryEdit("remove_variable", { name: variable.name }) : tryEdit("connect", { old: edge });

export const move = ({ variable }, at, run) =>
  commit({ positions: { ...work.positions, [variable.name]: at.map(Math.round) } }, run);
