// Which part of the drawing is on screen.

import { $ } from "./dom.js";

const LARGEST_FIT = 1.5, MARGIN = { x: 36, top: 66, bottom: 116 }; // the tools and the inspector lie over the drawing
const view = { x: 0, y: 0, scale: 1 };
const frame = () => $("drawing").getBoundingClientRect();

function show(changes) {
  Object.assign(view, changes);
  $("camera").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

export const onScreen = ([x, y]) => [x * view.scale + view.x, y * view.scale + view.y];

export function pointAt({ clientX, clientY }) {
  const { left, top } = frame();
  return [(clientX - left - view.x) / view.scale, (clientY - top - view.y) / view.scale];
}

export const pan = (x, y) => show({ x: view.x + x, y: view.y + y });

export function zoom(factor, event) {
  const { left, top, width, height } = frame();
  const [x, y] = pointAt(event ?? { clientX: left + width / 2, clientY: top + height / 2 });
  const scale = Math.min(4, Math.max(0.03, view.scale * factor));
  show({ x: view.x + x * (view.scale - scale), y: view.y + y * (view.scale - scale), scale });
}

export function fit() {
  const [{ width, height }, box] = [frame(), $("camera").getBBox()];
  const [top, bottom] = [MARGIN.top, MARGIN.bottom].map((margin) => Math.min(margin, height / 3));
  const scale = Math.min(LARGEST_FIT, (width - 2 * MARGIN.x) / box.width, (height - top - bottom) / box.height);
  const centre = [box.x + box.width / 2, box.y + box.height / 2];
  if (scale > 0) show({ x: width / 2 - centre[0] * scale, y: (height + top - bottom) / 2 - centre[1] * scale, scale });
}

/** Pans as little as will bring the point into view. */
export function reveal(point) {
  const [{ width, height }, [x, y]] = [frame(), onScreen(point)];
  const shift = (at, least, most) => Math.max(0, least - at) + Math.min(0, most - at);
  pan(shift(x, 40, width - 40), shift(y, MARGIN.top + 10, Math.max(height / 2, height - MARGIN.bottom - 10)));
}
