// The tab Prove: the next line of a derivation by hand, and hints.

import { queryWords } from "./asking.js";
import { $, element, rendered } from "./dom.js";
import { dropDraft, remember } from "./drafts.js";
import { Field } from "./field.js";
import { faultElement } from "./notices.js";
import { asked, commit, on, question, work } from "./problem.js";
import { Lane } from "./server.js";

const lane = new Lane();
let plan = null; // kept while the user follows it, since fresh plans could lead in a circle

const advise = (...content) => $("advice").replaceChildren(...content);
const unlessCancelled = (action) => (error) => error.name === "AbortError" || action(error);

async function stepsLeft() {
  const texts = plan?.question === work.question ? [plan.text, ...plan.steps.map(({ text }) => text)] : [];
  const taken = texts.slice(0, -1).indexOf(work.text);
  if (taken >= 0) return plan.steps.slice(taken);
  plan = { ...asked(), ...(await lane.run("Looking for a proof", "plan", asked())) };
  return plan.steps;
}

function hint(steps) {
  const rest = steps.length > 1 ? `${steps.length} steps remain.` : "It is the last step.";
  advise(element("div", { class: "hint" }, rendered(steps[0].hint), element("p", { class: "muted" }, rest)));
}

const derive = (job, details) => lane.run("Checking the line", job, { text: work.text, question: work.question, ...details });

export function startProving() {
  const refuse = unlessCancelled((error) => advise(faultElement(error)));
  const check = async () => {
    if (!field.value.trim()) return field.input.focus();
    const reply = await derive("derive", { line: field.value });
    field.value = "";
    dropDraft(field.input);
    commit(reply);
  };
  const onEnter = () => check().catch(unlessCancelled((error) => field.mark(error)));
  const field = new Field($("next-line"), { words: queryWords, onEnter });
  remember(field.input);
  field.input.addEventListener("input", () => lane.cancel());
  field.input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" || field.value) return;
    event.preventDefault();
    field.value = question()?.lines.at(-1) ?? "";
  });
  $("check-line").onclick = onEnter;
  $("hint").onclick = () => stepsLeft().then(hint, refuse);
  $("step").onclick = () => stepsLeft().then((steps) => commit(steps[0]), refuse);
  $("finish").onclick = () => stepsLeft().then((steps) => commit(steps.at(-1)), refuse);
  $("back").onclick = () => derive("back").then(commit, refuse);
  on("change", () => (lane.cancel(), advise(), field.mark(null)));
  on("outline", () => ($("proving").inert = !question()));
}
