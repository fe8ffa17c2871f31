// The fields that state the problem: its text, the question, the data and the assumptions.

import { $, button, element, options, refill } from "./dom.js";
import { draftOf, dropDraft, keepDraft, remember } from "./drafts.js";
import { Field, patiently } from "./field.js";
import { choose, commit, edit, on, problem, question, tryEdit, work } from "./problem.js";
import { holdResult } from "./results.js";

const TYPING_PAUSE = 120;
const names = () => problem.outline.names ?? [];

export const queryWords = () => [...names(), "do(", "sum[", ...(problem.outline.effects ?? []).map(({ name }) => `${name}(`)];

function startSource() {
  const field = new Field($("source"));
  field.input.addEventListener("input", () => commit({ text: field.value }, "source"));
  on("change", () => (field.value = work.text));
  on("outline", () => field.mark(problem.outline.error));
}

/** A field that goes into the problem as it is typed. While it is wrong it stays a draft, and holds the result back. */
function liveField(input, action, key, stated, words) {
  let sent = null; // the text that the problem is being given
  const submit = patiently(async () => {
    const text = (sent = field.value);
    let fault = null;
    if (draftOf(input) === null) return;
    if (text.trim() || action !== "ask") await edit(action, { [key]: text }, { run: action }).catch((error) => (fault = error));
    if (text !== field.value) return;
    field.mark(fault);
    if (fault || (!text.trim() && action === "ask")) return;
    dropDraft(input);
    holdResult(input, false);
  }, TYPING_PAUSE);
  const field = new Field(input, { words, onEnter: submit.now });
  const reset = () => {
    dropDraft(input);
    holdResult(input, false);
    field.mark(null);
  };
  input.addEventListener("input", () => (keepDraft(input), holdResult(input, true), submit()));
  input.addEventListener("blur", () => !field.value.trim() && action === "ask" && (reset(), (field.value = stated())));
  let before = null; // what the problem last stated
  on("outline", () => {
    if (!problem.outline.drawing) return;
    const [now, draft] = [stated(), draftOf(input)];
    const isOwn = draft !== null && document.activeElement === input && sent !== null;
    if (draft === null || (before !== null && now !== before && !isOwn)) {
      reset();
      field.value = now;
    } else if (document.activeElement !== input) {
      field.value = draft; // it may fit the problem now
      holdResult(input, true);
      submit();
    }
    before = now;
  });
}

function showQuestions() {
  const { questions = [], assumptions = [] } = problem.outline;
  const count = Math.max(questions.length, work.question + 1);
  const numbers = Array.from({ length: count > 1 ? count : 0 }, (_, index) => {
    const state = { "aria-pressed": String(index === work.question), title: questions[index]?.lines[0] };
    return button(String(index + 1), () => choose({ question: index }), state);
  });
  refill($("questions"), numbers);
  $("drop-question").disabled = $("new-question").disabled = !question();
  const chips = assumptions.map(({ text, title }) => {
    const forget = button("×", () => tryEdit("forget", { line: text }), { "aria-label": `Drop ${title}` });
    return element("li", {}, element("code", {}, title), forget);
  });
  refill($("assumptions"), chips, $("assume"));
}

function startAssuming() {
  const field = new Field($("assume"), {
    words: () => [...names(), "binary", "domain ", "monotonic ", "define "],
    onEnter: async () => {
      try {
        if (field.value.trim()) await edit("assume", { line: field.value });
        field.value = "";
        dropDraft(field.input);
        field.mark(null);
      } catch (error) {
        field.mark(error);
      }
    },
  });
  remember(field.input);
  field.input.addEventListener("input", () => field.mark(null));
  on("change", () => field.mark(null));
}

function offerEffects() {
  const variables = problem.drawing.variables.filter(({ latent }) => !latent).map(({ name }) => name);
  const usual = (name, otherwise) => (variables.includes(name) ? name : otherwise);
  $("cause").replaceChildren(...options(variables, question()?.causes[0] ?? usual("X", variables[0])));
  $("outcome").replaceChildren(...options(variables, question()?.outcomes[0] ?? usual("Y", variables.at(-1))));
  const choices = (problem.outline.effects ?? []).map(({ name, title }) => {
    const onclick = () => {
      $("effects").hidePopover();
      tryEdit("ask_effect", { name, cause: $("cause").value, outcome: $("outcome").value });
    };
    return element("button", { onclick }, element("code", {}, name), " ", title);
  });
  $("effect-list").replaceChildren(...choices);
}

export function startAsking() {
  startSource();
  liveField($("query"), "ask", "query", () => question()?.lines[0] ?? "", queryWords);
  liveField($("available"), "available", "data", () => problem.outline.available, () => [...names(), "obs", "all", "do("]);
  startAssuming();
  on("outline", showQuestions);
  $("effects").addEventListener("beforetoggle", ({ newState }) => newState === "open" && offerEffects());
  $("new-question").onclick = () => (choose({ question: problem.outline.questions.length }), $("query").focus());
  $("drop-question").onclick = () => tryEdit("drop_question");
  $("notation").onchange = ({ target }) => choose({ notation: target.value });
  on("keep", () => ($("notation").value = work.notation));
}
