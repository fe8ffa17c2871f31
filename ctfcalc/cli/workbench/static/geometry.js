// Where shapes and curves go in the drawing. A point is [x, y], and a box is { at, halfWidth }.

export const RADIUS = 21; // half a variable's height
const BENDS = [0, 0.6, -0.6, 1, -1, 1.6, -1.6], ARROW = 11, CIRCLE = 4, APART = 110;

const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
const along = (point, direction, length) => [point[0] + direction[0] * length, point[1] + direction[1] * length];
const normal = ([x, y]) => [y, -x];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function towards(from, to) {
  const length = distance(from, to);
  return length ? minus(to, from).map((part) => part / length) : [1, 0];
}

/** How far the point is from the box's rounded border; negative inside. */
export function gap({ at, halfWidth }, [x, y]) {
  return Math.hypot(Math.max(0, Math.abs(x - at[0]) - halfWidth + RADIUS), y - at[1]) - RADIUS;
}

function border(box, target) {
  const ray = towards(box.at, target);
  let [inside, outside] = [0, box.halfWidth + 4];
  while (outside - inside > 0.2) {
    const middle = (inside + outside) / 2;
    if (gap(box, along(box.at, ray, middle)) < 2) inside = middle;
    else outside = middle;
  }
  return along(box.at, ray, outside);
}

/** The height of the least arc that passes clear of the other boxes. `isArched` rules out a straight line. */
export function clearHeight(tail, head, boxes, isArched) {
  const [length, [dx, dy]] = [distance(tail.at, head.at), towards(tail.at, head.at)];
  const step = Math.min(16 + length / 6, 70) * (dx < 0 ? -1 : 1);
  const heights = BENDS.slice(isArched ? 3 : 0).map((bend) => bend * step);
  const hits = heights.map(() => 0);
  for (const box of boxes) {
    const [x, y] = minus(box.at, tail.at);
    const share = (x * dx + y * dy) / length;
    if (box === tail || box === head || !(share > 0 && share < 1)) continue;
    const room = RADIUS + 8 + Math.abs(dy) * (box.halfWidth - RADIUS);
    heights.forEach((height, index) => (hits[index] += Math.abs(4 * height * share * (1 - share) - x * dy + y * dx) < room));
  }
  return heights[hits.indexOf(Math.min(...hits))];
}

/** SVG paths for an edge: its line, its arrowheads and its circles. */
export function edgePaths(tail, head, height, ends) {
  const chord = towards(tail.at, head.at);
  const control = along(along(tail.at, chord, distance(tail.at, head.at) / 2), normal(chord), 2 * height);
  const paths = { arrow: "", circle: "" };
  const [start, end] = [tail, head].map((box, index) => {
    const tip = box.halfWidth ? border(box, control) : box.at;
    const back = towards(box.at, control);
    if (ends[index] === "arrow") {
      const wing = (side) => along(along(tip, back, ARROW), normal(back), side * ARROW * 0.4);
      paths.arrow += `M${tip}L${wing(1)}L${along(tip, back, ARROW * 0.78)}L${wing(-1)}Z`;
    } else if (ends[index] === "circle") {
      const arc = (to) => `A${CIRCLE},${CIRCLE} 0 0 0 ${to}`;
      paths.circle += `M${tip}${arc(along(tip, back, 2 * CIRCLE))}${arc(tip)}`;
    }
    return along(tip, back, ends[index] ? 2 * CIRCLE : 0);
  });
  return { line: `M${start}Q${control} ${end}`, ...paths };
}

/** A place close to the `near` points, or else to all, that is clear of those that are `taken`. */
export function freeSpot(near, taken) {
  const some = near.length ? near : taken;
  const centre = [0, 1].map((axis) => some.reduce((sum, point) => sum + point[axis] / some.length, 0));
  for (let turn = 0; ; turn += 0.5) {
    const spot = along(centre, [Math.cos(turn), Math.sin(turn)], turn * 12).map(Math.round);
    if (taken.every((point) => distance(point, spot) > APART)) return spot;
  }
}
