// The pointer and the keys in the drawing, and the tools above it.

import * as camera from "./camera.js";
import { $ } from "./dom.js";
import { boxes, itemAt, items, moveBox, select, selection, showRubber, whenSelected } from "./drawing.js";
import { addVariable, connect, move, remove, rename } from "./editing.js";
import { gap } from "./geometry.js";
import { complain } from "./notices.js";
import { on, problem, replace, work } from "./problem.js";
import { Lane } from "./server.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NUDGE = 12, SLACK = 4; // how far a key moves a variable; how far a click may slip
let tool = ""; // the kind of edge that dragging draws, if any
let begun = null; // an edge that waits for its other end: { tail, kind }

function guidance() {
  const byKey = $("drawing").matches(":focus-visible");
  if (begun) return `From ${begun.tail.variable.name} to… ${byKey ? "choose with the arrows, then Enter" : "click a variable"}.`;
  if (problem.outline.error && !problem.outline.drawing) return "The drawing waits until the text is right.";
  if (byKey) return "Arrows select · N new variable · C cause · H hidden cause · Enter renames · Delete";
  if (!boxes.size) return "Double-click to add a variable, or type the graph in the problem file.";
  if (tool) return "Drag from one variable to another, or click them in turn.";
  if (problem.drawing.edges.some(({ isOpen }) => isOpen)) return "The direction of a gold edge is open. Click it to settle it.";
  return null;
}

function guide() {
  $("guidance").textContent = guidance() ?? "Double-click to add a variable. Drag from a variable's dot to add an edge.";
  $("guidance").classList.toggle("idle", !guidance());
}

function begin(edge) {
  begun = edge;
  showRubber();
  guide();
}

function end(head) {
  if (head?.variable && head.variable.name !== begun.tail.variable.name) connect(begun.tail, begun.kind, head);
  begin(null);
}

function boxAt(event) {
  const point = camera.pointAt(event);
  return [...boxes.values()].find((box) => gap(box, point) < 10);
}

/** Follows the pointer until it is let go. `onEnd` is told whether it was dragged. */
function follow(start, onDrag, onEnd) {
  const following = new AbortController();
  const listen = (name, action) =>
    addEventListener(name, (event) => event.pointerId === start.pointerId && action(event), { signal: following.signal });
  let [last, isDragged] = [start, false];
  listen("pointermove", (event) => {
    isDragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > SLACK;
    if (!isDragged) return;
    onDrag(event, last);
    last = event;
  });
  for (const name of ["pointerup", "pointercancel"]) listen(name, (event) => (following.abort(), onEnd(isDragged, event)));
}

const stretch = (event) => begun && showRubber(begun.tail, boxAt(event) ?? { at: camera.pointAt(event) }, begun.kind);

function press(event) {
  if (event.button || !event.isPrimary) return;
  const item = itemAt(event.target);
  if (begun) return end(item);
  if (!item?.variable) {
    const drag = (now, last) => camera.pan(now.clientX - last.clientX, now.clientY - last.clientY);
    return follow(event, drag, (isDragged) => isDragged || select(item));
  }
  if (tool || event.target.matches(".handle")) {
    begin({ tail: item, kind: event.shiftKey ? "<->" : tool || "->" });
    return follow(event, stretch, (isDragged, last) => isDragged && begun && end(boxAt(last)));
  }
  const offset = camera.pointAt(event).map((part, axis) => item.at[axis] - part);
  const drag = (now) => moveBox(item, camera.pointAt(now).map((part, axis) => part + offset[axis]));
  follow(event, drag, (isDragged) => (isDragged ? move(item, item.at) : select(item)));
}

let spread = 0; // between two fingers

function pinch({ type, touches: [one, other] }) {
  const now = other ? Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) : 0;
  if (type === "touchmove" && now && spread) camera.zoom(now / spread, one);
  spread = now;
}

function stepSelection(by) {
  const choices = begun ? [...boxes.values()] : items();
  const place = choices.indexOf(selection);
  select(choices.at(place < 0 ? Math.min(by, 0) : (place + by) % choices.length));
  if (selection) camera.reveal((selection.head ?? selection).at);
  if (begun) showRubber(begun.tail, selection, begun.kind);
}

function key(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const [box, arrow] = [selection?.variable && selection, ARROWS[event.key]];
  const shift = () => {
    const at = box.at.map((part, axis) => part + arrow[axis] * NUDGE);
    move(box, at, "nudge");
    camera.reveal(at);
  };
  const action = arrow
    ? () => (event.shiftKey && box ? shift() : stepSelection(arrow[0] + arrow[1]))
    : {
        n: () => addVariable(),
        c: () => box && begin({ tail: box, kind: "->" }),
        h: () => box && begin({ tail: box, kind: "<->" }),
        enter: () => (begun ? end(box) : box ? rename(box) : $("inspector").querySelector("button")?.focus()),
        delete: () => selection && remove(selection),
        backspace: () => selection && remove(selection),
        escape: () => (begun ? begin(null) : (select(null), chooseTool(""))),
        "+": () => camera.zoom(1.25),
        "=": () => camera.zoom(1.25),
        "-": () => camera.zoom(0.8),
        0: camera.fit,
      }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

function chooseTool(kind) {
  tool = $("drawing").dataset.tool = kind;
  for (const each of document.querySelectorAll("button[data-tool]")) each.ariaPressed = each.dataset.tool === kind;
  begin(null);
}

export function startGestures() {
  const [drawing, arranging] = [$("drawing"), new Lane()];
  drawing.onpointerdown = press;
  drawing.onpointermove = stretch;
  drawing.onkeydown = key;
  drawing.onfocus = drawing.onblur = guide;
  drawing.ondblclick = (event) => {
    const item = itemAt(event.target);
    if (!item) addVariable(camera.pointAt(event));
    else if (item.variable && !tool) rename(item);
  };
  drawing.addEventListener("touchmove", pinch);
  drawing.addEventListener("touchstart", pinch);
  drawing.onwheel = (event) => {
    event.preventDefault();
    camera.zoom(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 600)), event);
  };
  for (const each of document.querySelectorAll("button[data-tool]")) each.onclick = () => chooseTool(each.dataset.tool);
  $("add-variable").onclick = () => addVariable();
  $("fit-view").onclick = camera.fit;
  $("arrange").onclick = () =>
    arranging
      .run("Placing the variables", "arrange", { text: work.text })
      .then((positions) => replace({ positions, question: work.question }), complain);
  on("change", () => arranging.cancel());
  on("outline", () => (begun && !boxes.has(begun.tail.variable.name) ? begin(null) : guide()));
  whenSelected(guide);
}
