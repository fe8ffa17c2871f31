"""A scene with everything in its place, for SVG and TikZ alike. Points are complex numbers, y downwards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctfcalc.render.boxes import Box
from ctfcalc.render.notation import Notation
from ctfcalc.render.pictures.labels import label_width, shortened
from ctfcalc.render.pictures.placement import Splines, place
from ctfcalc.render.pictures.scene import Connector, Node, Scene

HEIGHT, PADDING, MARGIN, CLEARANCE = 34, 9, 8, 5
NOTE_SIZE, NOTE_HEIGHT = 11, 15
BENDS = (0, 0.6, -0.6, 1, -1, 1.7, -1.7, 2.5, -2.5)  # tried in turn, in steps that suit the edge's length


class PlacedNode(NamedTuple):
    node: Node
    label: Box
    centre: complex
    size: complex

    @property
    def radius(self) -> float:
        """Of the corners."""
        return 0 if self.node.is_fixed else self.size.imag / 2

    def extent(self, direction: complex) -> float:
        """How far the shape reaches along a unit vector."""
        core = self.size / 2 - self.radius * (1 + 1j)
        return abs(direction.real) * core.real + abs(direction.imag) * core.imag + self.radius

    def border(self, towards: complex) -> complex:
        """Where the ray from the centre to a point leaves the shape."""
        ray, core = unit(towards - self.centre), self.size / 2 - self.radius * (1 + 1j)
        inside, outside = 0.0, abs(self.size)
        while outside - inside > 0.05:
            middle = (inside + outside) / 2
            beyond = complex(max(0, abs(ray.real) * middle - core.real), max(0, abs(ray.imag) * middle - core.imag))
            inside, outside = (middle, outside) if abs(beyond) <= self.radius else (inside, middle)
        return self.centre + ray * outside


class Stroke(NamedTuple):
    """`points` run from border to border: two for a straight line, or else cubic Bézier segments."""

    link: Connector
    points: Sequence[complex]

    def at(self, share: float) -> complex:
        """The point this far along the middle segment."""
        start = 3 * ((len(self.points) - 2) // 6)
        points = list(self.points[start : start + 4])
        while len(points) > 1:
            points = [a + (b - a) * share for a, b in zip(points, points[1:], strict=False)]  # noqa: RUF007
        return points[0]

    @property
    def note_place(self) -> complex:
        along = unit(self.at(0.55) - self.at(0.45))
        return self.at(0.5) + along * (-8j if along.real > 0 else 8j)


class PictureLayout(NamedTuple):
    shapes: list[PlacedNode]
    strokes: list[Stroke]
    arcs: list[tuple[complex, ...]]  # a cubic Bézier curve for each unsure triple
    corner: complex  # top left
    size: complex


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def lay_out(scene: Scene, notation: Notation) -> PictureLayout:
    labels = [shortened(notation.box(node.label)) for node in scene.nodes]
    sizes = [complex(max(HEIGHT, label_width(label) + 2 * PADDING), HEIGHT) for label in labels]
    centres, splines = place(scene, sizes) if sizes else ([], {})
    shapes = list(map(PlacedNode, scene.nodes, labels, centres, sizes))
    strokes = list(_strokes(scene.links, shapes, splines))
    leaving = {(link.tail, link.head): points[1] for link, points in strokes}
    leaving |= {(link.head, link.tail): points[-2] for link, points in strokes}
    arcs = [
        _arc(shapes[b], leaving.get((b, a), centres[a]), leaving.get((b, c), centres[c])) for a, b, c in scene.unsure
    ]
    points = [point for shape in shapes for point in _corners(shape)] + [point for arc in arcs for point in arc]
    for stroke in strokes:
        points += [stroke.note_place, *(stroke.points if len(stroke.points) > 4 else map(stroke.at, (0.3, 0.5, 0.7)))]
    xs, ys = [point.real for point in points] or [0], [point.imag for point in points] or [0]
    corner = complex(min(xs) - MARGIN, min(ys) - MARGIN)
    return PictureLayout(shapes, strokes, arcs, corner, complex(max(xs) + MARGIN, max(ys) + MARGIN) - corner)


def _corners(shape: PlacedNode) -> list[complex]:
    half = complex(max(shape.size.real, len(shape.node.note) * NOTE_SIZE * 0.6), shape.size.imag) / 2
    return [shape.centre - half, shape.centre + half + (NOTE_HEIGHT * 1j if shape.node.note else 0)]


def _strokes(links: Sequence[Connector], shapes: Sequence[PlacedNode], splines: Splines) -> Iterator[Stroke]:
    """Each edge straight if nothing is in its way, else as a plain arc, else along Graphviz's curve."""
    middle = sum(shape.centre for shape in shapes) / max(1, len(shapes))
    taken: set[tuple[int, int, float]] = set()
    for link in sorted(links, key=lambda link: (link.tone == "red", link.kind == "<->")):
        tail, head = shapes[link.tail], shapes[link.head]
        chord = head.centre - tail.centre
        outwards = 1 if ((middle - tail.centre) / unit(chord)).imag < -1e-3 else -1
        step = min(10 + abs(chord) / 8, 45) * outwards
        bends = BENDS[3:] if link.kind == "<->" and link.is_dashed else BENDS
        heights = [bend * step for bend in bends if (link.tail, link.head, bend * step) not in taken]
        hits = _hits(tail, head, shapes, heights)
        height = heights[hits.index(min(hits))]
        if min(hits) and (spline := splines.pop((link.tail, link.head), None)):
            inner = spline[1:-1]
        else:
            taken |= {(link.tail, link.head, height), (link.head, link.tail, -height)}
            start, end, lift = tail.border(head.centre), head.border(tail.centre), unit(chord) * height * 4j / 3
            inner = [start + (end - start) * share + lift for share in (0.25, 0.75)] if height else []
        first, last = (inner[0], inner[-1]) if inner else (head.centre, tail.centre)
        yield Stroke(link, [tail.border(first), *inner, head.border(last)])


def _hits(tail: PlacedNode, head: PlacedNode, shapes: Sequence[PlacedNode], heights: Sequence[float]) -> list[int]:
    """For an arc of each height between two shapes, how many others it touches."""
    chord = head.centre - tail.centre
    length, along, highest = abs(chord), unit(chord), max(map(abs, heights))
    hits = [0] * len(heights)
    for shape in shapes:
        offset = (shape.centre - tail.centre) / along
        if 0 < offset.real < length and abs(offset.imag) < highest + shape.size.real and shape is not head:
            share, room = offset.real / length, shape.extent(along * 1j) + CLEARANCE
            for number, height in enumerate(heights):
                hits[number] += abs(4 * height * share * (1 - share) - offset.imag) < room
    return hits


def _arc(shape: PlacedNode, one: complex, other: complex) -> tuple[complex, ...]:
    """A curve round the shape, from the edge that leaves towards one point to the edge towards another."""
    start, end = (shape.border(point) + unit(point - shape.centre) * 14 for point in (one, other))
    turn = (unit(end - shape.centre) / unit(start - shape.centre)) ** (1 / 3)
    reach = 14 + 22 * abs(turn.imag) ** 2
    rays = (unit(start - shape.centre) * turn, unit(end - shape.centre) / turn)
    return (start, *(shape.border(shape.centre + ray) + ray * reach * (1 + abs(turn.imag) / 2) for ray in rays), end)
