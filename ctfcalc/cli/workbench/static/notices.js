// Messages to the user.

import { $, button, element } from "./dom.js";

const SECONDS = 6;

export function faultElement({ cause, fix, source }) {
  const said = source ? `${source}: ${cause}` : cause.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
  return element("p", { class: "fault" }, element("strong", {}, said.replace(/(?<![.?])$/, ".")), " ", fix);
}

/** A notice with `actions`, a map from labels to functions, stays until it is closed. It replaces one of its kind. */
export function notify(content, { actions, kind = "" } = {}) {
  const close = () => notice.remove();
  const choices = Object.entries(actions ?? {}).map(([label, action]) => button(label, () => (close(), action())));
  const closer = button("×", close, { class: "quiet", "aria-label": "Close" });
  const notice = element("div", { class: "notice", "data-kind": kind }, element("div", {}, content), ...choices, closer);
  if (kind) dismiss(kind);
  $("notices").append(notice);
  if (!actions) setTimeout(close, SECONDS * 1000 + notice.textContent.length * 40);
}

export const dismiss = (kind) => document.querySelector(`.notice[data-kind="${kind}"]`)?.remove();

export function complain(error, actions) {
  if (error.name !== "AbortError") notify(faultElement(error), { actions, kind: "fault" });
}
