// The graph on screen, with its selection and the marks of the question and the answer.

import * as camera from "./camera.js";
import { $, shape } from "./dom.js";
import { clearHeight, edgePaths, RADIUS } from "./geometry.js";
import { on, positionOf, problem, question } from "./problem.js";

const LONGEST_LABEL = 24;
export const boxes = new Map(); // for each variable's name: { variable, at, halfWidth, node }
let links = []; // for each edge: { edge, text, ends, tail, head, node }
const itemOfNode = new WeakMap();
const ruler = document.createElement("canvas").getContext("2d");
const listeners = [];
export let selection = null; // a box or a link

export const items = () => [...boxes.values(), ...links];
export const itemAt = (target) => itemOfNode.get(target?.closest(".variable, .edge"));
export const whenSelected = (listener) => listeners.push(listener);

export function select(item) {
  selection?.node.setAttribute("aria-selected", false);
  selection = item ?? null;
  selection?.node.setAttribute("aria-selected", true);
  $("drawing").setAttribute("aria-activedescendant", selection?.node.id ?? "");
  listeners.forEach((listener) => listener());
}

function remarksOn({ latent, selected, differs, missing }) {
  const remarks = [latent && "latent", selected && "selected", missing && `seen if ${missing}`];
  return [...remarks, differs.length && `differs in ${differs.join(", ")}`].filter(Boolean).join(" · ");
}

function boxFor(variable, index) {
  const letters = [...variable.name];
  const label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : variable.name;
  const halfWidth = Math.max(RADIUS, ruler.measureText(label).width / 2 + 12);
  const outline = (kind, grown) => {
    const [x, y] = [halfWidth + grown, RADIUS + grown];
    return shape("rect", { class: kind, x: -x, y: -y, width: 2 * x, height: 2 * y, rx: y });
  };
  const node = shape(
    "g",
    { id: `variable-${index}`, class: `variable${variable.latent ? " latent" : ""}`, role: "option" },
    outline("halo", 6),
    outline("body", 0),
    variable.selected && outline("ring", -3.5),
    shape("text", { class: "name" }, label),
    shape("text", { class: "remark" }, remarksOn(variable)),
    shape("circle", { class: "handle", cx: halfWidth + 6, r: 6 }),
  );
  node.setAttribute("aria-label", [variable.name, remarksOn(variable)].filter(Boolean).join(", "));
  return { variable, at: positionOf(variable.name), halfWidth, node };
}

const edgeParts = () => ["halo", "line", "arrow", "circle"].map((part) => shape("path", { class: part }));

function trace(node, ...course) {
  const { line, arrow, circle } = edgePaths(...course);
  [line, line, arrow, circle].forEach((path, index) => node.children[index].setAttribute("d", path));
}

function linkFor({ edge, text, ends, isDashed, isOpen }, index) {
  const kinds = ["edge", isDashed && "dashed", isOpen && "open"].filter(Boolean).join(" ");
  const node = shape("g", { id: `edge-${index}`, class: kinds, role: "option", "aria-label": text }, ...edgeParts());
  return { edge, text, ends, isOpen, tail: boxes.get(edge[0]), head: boxes.get(edge[2]), node };
}

function route(some) {
  const all = [...boxes.values()];
  for (const { node, tail, head, edge, ends } of some) {
    trace(node, tail, head, clearHeight(tail, head, all, edge[1] === "<->"), ends);
  }
}

function put(box, at) {
  box.at = at;
  box.node.setAttribute("transform", `translate(${at})`);
}

/** Shows a variable in passing. Only its own edges follow, which keeps dragging smooth in a large graph. */
export function moveBox(box, at) {
  put(box, at);
  route(links.filter(({ tail, head }) => tail === box || head === box));
}

function arrange() {
  boxes.forEach((box, name) => put(box, positionOf(name) ?? box.at));
  route(links);
  const pull = new Map(); // downwards, by a variable's edges; its remark stands on the other side
  for (const { tail, head } of links) {
    const down = Math.sign(head.at[1] - tail.at[1]);
    pull.set(tail, (pull.get(tail) ?? 0) + down).set(head, (pull.get(head) ?? 0) - down);
  }
  boxes.forEach((box) => box.node.querySelector(".remark").setAttribute("y", pull.get(box) > 0 ? -RADIUS - 9 : RADIUS + 16));
}

/** The edge that is being drawn, from a box to a box or a point. With no arguments, there is none. */
export function showRubber(tail, head, kind) {
  $("rubber").replaceChildren(...(tail && tail !== head ? edgeParts() : []));
  $("rubber").classList.toggle("dashed", kind === "<->");
  if (!tail || tail === head) return;
  trace($("rubber"), tail, head, clearHeight(tail, head, [], kind === "<->"), [kind === "<->" ? "arrow" : "", "arrow"]);
}

export function markObstacle(marks) {
  const [variables, edges] = [new Map(marks?.variables), new Map(marks?.edges)];
  boxes.forEach(({ node }, name) => (node.dataset.tone = variables.get(name) ?? ""));
  links.forEach(({ node, text }) => (node.dataset.tone = edges.get(text) ?? ""));
  $("key").textContent = marks?.key ?? "";
}

let drawn = "";

function draw() {
  const { drawing, outline } = problem;
  $("board").classList.toggle("outdated", !outline.drawing);
  if (drawn !== (drawn = JSON.stringify(drawing))) {
    const chosen = selection;
    ruler.font = `italic 19px ${getComputedStyle($("drawing")).fontFamily}`;
    boxes.clear();
    drawing.variables.forEach((variable, index) => boxes.set(variable.name, boxFor(variable, index)));
    links = drawing.edges.map(linkFor);
    items().forEach((item) => itemOfNode.set(item.node, item));
    $("variables").replaceChildren(...[...boxes.values()].map(({ node }) => node));
    $("edges").replaceChildren(...links.map(({ node }) => node));
    select(chosen?.variable ? boxes.get(chosen.variable.name) : links.find(({ text }) => text === chosen?.text));
  }
  const { causes = [], outcomes = [] } = question() ?? {};
  boxes.forEach(({ node }, name) => node.classList.toggle("asked", causes.includes(name) || outcomes.includes(name)));
  arrange();
}

export function startDrawing() {
  on("outline", draw);
  on("move", arrange);
  on("replace", camera.fit);
  new ResizeObserver(camera.fit).observe($("drawing"));
}
