// What is typed in a field but is not yet part of the problem. It survives a reload too.

import { keep, recall } from "./storage.js";

const drafts = new Map(); // this tab's own

export const draftOf = (input) => (drafts.has(input) ? drafts.get(input) : recall(`draft ${input.id}`));

export function keepDraft(input, text = input.value) {
  drafts.set(input, text);
  keep(`draft ${input.id}`, text);
}

export const dropDraft = (input) => keepDraft(input, null);

/** For a control whose value is never part of the problem. */
export function remember(input) {
  const state = input.type === "checkbox" ? "checked" : "value";
  input[state] = draftOf(input) ?? input[state];
  input.addEventListener("input", () => keepDraft(input, input[state]));
}
