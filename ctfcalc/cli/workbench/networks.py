"""The networks behind a result's steps, which the page asks for one at a time.

A step's statement goes to the page as data and not as text, since one that compares populations cannot be written.
Its diagram goes too: it need not be the drawn one, as in a class of graphs or an estimate with gaps.
"""

import json
from typing import Any

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Edge, Graph, graph_of
from ctfcalc.render.document import Paragraph, Picture
from ctfcalc.render.html import fragments
from ctfcalc.render.pictures.drawing import drawing_of
from ctfcalc.render.style import Style
from ctfcalc.terms.events import Event, Root, Statement


def _data(event: Event) -> list[Any]:
    return [event.variable, list(map(_data, event.world)), event.value, isinstance(event.variable, Root)]


def _event(data: list[Any]) -> Event:
    variable, world, value, is_root = data
    return Event(Root(variable) if is_root else variable, tuple(map(_event, world)), value)


class StepNetworks:
    """Those of one result. Its steps share a few diagrams, which are sent once."""

    def __init__(self) -> None:
        self._numbers: dict[Diagram, int] = {}

    def handle(self, diagram: Diagram, statement: Statement) -> str:
        sides = [list(map(_data, side)) for side in statement.shown()]
        return json.dumps({"diagram": self._numbers.setdefault(diagram, len(self._numbers)), "sides": sides})

    def diagrams(self) -> list[dict[str, Any]]:
        return [
            {"variables": graph.variables, "edges": graph.edges, "differs": {k: [*v] for k, v in graph.differs.items()}}
            for graph in map(graph_of, self._numbers)
        ]


def network(diagram: dict[str, Any], sides: list[list[Any]], notation: str) -> dict[str, str]:
    """The network on which a step's independence is tested."""
    differs = {name: frozenset(differing) for name, differing in diagram["differs"].items()}
    graph = Graph(tuple(diagram["variables"]), tuple(Edge(*each) for each in diagram["edges"]), differs=differs)
    statement, style = Statement(*(tuple(map(_event, side)) for side in sides)), Style(notation=notation)
    drawing = drawing_of(Picture(graph, statement), style)
    return {"svg": drawing.svg(), "caption": fragments([Paragraph(drawing.scene.caption)], style)[0]}
