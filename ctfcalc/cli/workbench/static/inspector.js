// The bar under the drawing, with what can be done to the selected variable or edge.

import { $, button, element, options, refill } from "./dom.js";
import { boxes, selection, whenSelected } from "./drawing.js";
import { connect, remove, rename } from "./editing.js";
import { complain } from "./notices.js";
import { edit, problem } from "./problem.js";

function variableControls(box) {
  const { name, differs, missing } = box.variable;
  const mark = (kind, value) => edit("mark", { name, kind, value }).catch((error) => (complain(error), inspect()));
  const toggle = (kind, label, title) =>
    button(label, () => mark(kind, !box.variable[kind]), { "aria-pressed": String(box.variable[kind]), title });
  const field = (tag, kind, attributes, ...children) =>
    element(tag, { onchange: ({ target }) => mark(kind, target.value), ...attributes }, ...children);
  const others = [...boxes.keys()].filter((other) => other !== name);
  return [
    button("Rename", () => rename(box)),
    toggle("latent", "Latent", "It is not measured"),
    toggle("selected", "Selected", "The data hold only units in which it is 1"),
    element(
      "label",
      { title: "The populations in which its mechanism may differ from the target's" },
      "Differs in",
      field("input", "differs", { value: differs.join(", "), placeholder: "none", size: 5 }),
    ),
    element(
      "label",
      { title: "It has gaps, and is seen only when this indicator is 1" },
      "Seen",
      field("select", "missing", {}, new Option("always", ""), ...options(others, missing).map(conditional)),
    ),
  ];
}

const conditional = (option) => Object.assign(option, { text: `if ${option.value}` });

function edgeControls({ tail, head, edge, isOpen }) {
  const choice = (from, kind, to) => {
    const label = `${from.variable.name} ${kind === "->" ? "→" : "↔"} ${to.variable.name}`;
    const isNow = kind === edge[1] && from === tail;
    const action = () => isNow || connect(from, kind, to, edge).then(() => $("drawing").focus());
    return button(label, action, { "aria-pressed": String(isNow), class: "choice" });
  };
  const allowsHidden = !isOpen || problem.drawing.learned !== "cpdag";
  return [choice(tail, "->", head), choice(head, "->", tail), allowsHidden && choice(tail, "<->", head)];
}

function inspect() {
  const item = selection;
  const controls = item && [
    ...(item.variable ? variableControls(item) : edgeControls(item)),
    button("Delete", () => remove(item), { class: "danger" }),
  ];
  refill($("inspector"), controls ?? [], $("drawing"));
  $("inspector").hidden = !item;
}

export const startInspector = () => whenSelected(inspect);
