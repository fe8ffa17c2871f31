// The user's work: a problem file's text, the variables' positions, and their history.
// Events: "change" as soon as the text or the question changes, "outline" once the server has read it, "move" for
// positions alone, "replace" when another graph takes over, and "keep" after each of them.

import { freeSpot } from "./geometry.js";
import { complain, dismiss, notify } from "./notices.js";
import { call, Lane } from "./server.js";
import { keep, recall, whenAnotherTabKeeps } from "./storage.js";

const MOST_UNDONE = 200, MOST_KEPT = 30, PAUSE = 1000;

export const work = { text: "", positions: {}, question: 0, notation: "", saved: null, past: [], future: [] };
export const problem = { outline: {}, drawing: { variables: [], edges: [] } }; // `drawing` is the last that was right

const events = new EventTarget();
export const on = (name, action) => events.addEventListener(name, () => action());
const emit = (name) => events.dispatchEvent(new Event(name));

export const asked = () => ({ text: work.text, question: work.question, notation: work.notation });
export const question = () => problem.outline.questions?.[work.question];
export const positionOf = (name) => (Object.hasOwn(work.positions, name) ? work.positions[name] : undefined);
const snapshot = ({ text, positions, question } = work) => ({ text, positions, question });

/** Change what needs no history, and keep everything. */
export function note(changes = {}) {
  Object.assign(work, changes);
  const brief = (count) => ({ ...work, past: count ? work.past.slice(-count) : [], future: [] });
  keep("work", brief(MOST_KEPT), brief(2), brief(0));
  emit("keep");
}

/** Gives a place to each variable that has none. One whose name is being typed over keeps its own. */
async function place({ variables, edges }) {
  const names = new Set(variables.map(({ name }) => name));
  const lacking = [...names].filter((name) => !positionOf(name));
  if (!lacking.length) return;
  if (lacking.length > 2 || (lacking.length === 2 && names.size === 2)) {
    work.positions = await reading.run("Placing the variables", "arrange", { text: work.text });
    return true;
  }
  const vacated = problem.drawing.variables.filter(({ name }) => !names.has(name)).map(({ name }) => positionOf(name));
  for (const name of lacking) {
    const neighbours = edges.filter(({ edge }) => edge.includes(name)).flatMap(({ edge }) => [edge[0], edge[2]]);
    const [near, taken] = [neighbours, [...names]].map((some) => some.map(positionOf).filter(Boolean));
    work.positions = { ...work.positions, [name]: vacated.pop() ?? freeSpot(near, taken) };
  }
}

const reading = new Lane();
let isReplaced = true; // until the new graph has been shown

/** What comes from another tab is not kept again, since that tab may be further by then. */
async function refresh(known, isFromAnotherTab) {
  reading.cancel();
  emit("change");
  let outline = known;
  try {
    outline ??= await reading.run("Reading the problem", "outline", { text: work.text });
    if (outline.drawing && (await place(outline.drawing))) isReplaced = true;
  } catch (error) {
    if (error.name === "AbortError") return;
    outline = { error };
  }
  Object.assign(problem, { outline, drawing: outline.drawing ?? problem.drawing });
  if (outline.questions && work.question > outline.questions.length) work.question = 0;
  if (isFromAnotherTab) emit("keep");
  else note();
  emit("outline");
  if (isReplaced && outline.drawing) emit("replace");
  isReplaced &&= !outline.drawing;
}

let lastStep = {};

/** One step of the history. Steps of the same `run`, such as typing, are joined until there is a pause. */
export function commit({ text = work.text, positions = work.positions, question, outline, remarks = [] }, run) {
  const before = snapshot();
  if (remarks.length) notify(remarks.join("\n"));
  if (text !== work.text || positions !== work.positions) {
    const continues = run && run === lastStep.run && Date.now() - lastStep.time < PAUSE;
    lastStep = { run, time: Date.now() };
    if (!continues && (before.text || work.past.length || run)) work.past = [...work.past.slice(1 - MOST_UNDONE), before];
    work.future = [];
  }
  note({ text, positions, question: question ?? work.question });
  if (text !== before.text || work.question !== before.question || isReplaced) return refresh(outline);
  emit("move");
}

/** Take on another problem, or another graph. */
export function replace(document) {
  isReplaced = true;
  dismiss("fault");
  return commit({ question: 0, ...document });
}

function travel(from, to) {
  if (!from.length) return;
  to.push(snapshot());
  lastStep = {};
  isReplaced = Object.keys(from.at(-1).positions).filter(positionOf).length * 2 < problem.drawing.variables.length;
  note(from.pop());
  refresh();
}
export const undo = () => travel(work.past, work.future);
export const redo = () => travel(work.future, work.past);

export function choose(changes) {
  note(changes);
  return refresh();
}

let queue = Promise.resolve();

/** Has the server make an edit. Edits wait their turn, and one is made again if the text changed meanwhile. */
export function edit(action, details = {}, { run, places = () => null } = {}) {
  const attempt = async () => {
    const { text, question } = work;
    const reply = await call("edit", { text, question, action, ...details });
    if (text !== work.text) return attempt();
    const moved = places();
    dismiss("fault");
    await commit({ ...reply, positions: moved ? { ...work.positions, ...moved } : work.positions }, run);
  };
  const done = queue.then(attempt);
  queue = done.catch(() => {});
  return done;
}

/** The same, with any refusal shown as a notice. */
export const tryEdit = (...all) => edit(...all).catch(complain);

/** Carries on with what the browser has kept, and says whether there was anything. */
export function resume() {
  const kept = recall("work");
  Object.assign(work, kept);
  whenAnotherTabKeeps("work", (theirs) => {
    const differs = JSON.stringify(snapshot(theirs)) !== JSON.stringify(snapshot());
    Object.assign(work, theirs);
    if (differs) refresh(undefined, true);
    else emit("keep");
  });
  return Boolean(kept);
}
