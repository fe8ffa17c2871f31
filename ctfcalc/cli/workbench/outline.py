"""What the page needs to know of a problem to draw it and to fill in its fields."""

from contextlib import suppress
from typing import Any

from ctfcalc.cli.prompt.sheet import NOTE, QUESTION, Item, Sheet, one_line
from ctfcalc.cli.workbench.protocol import fault_of
from ctfcalc.cli.workbench.sheets import problem_of, sheet_of
from ctfcalc.errors import InputError
from ctfcalc.grammar.effects import EFFECTS
from ctfcalc.graphs.graph import UNSETTLED, Graph
from ctfcalc.render.notation import Notation
from ctfcalc.render.pictures.drawing import ALONE
from ctfcalc.render.pictures.layout import lay_out
from ctfcalc.render.pictures.scene import ENDS, graph_scene
from ctfcalc.render.style import Style
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import events_in

EFFECT_TITLES = {
    "ATE": "average effect",
    "ETT": "effect on the treated",
    "CDE": "controlled direct",
    "NDE": "natural direct",
    "NIE": "natural indirect",
    "TIE": "total indirect",
    "IDE": "interventional direct",
    "IIE": "interventional indirect",
    "CtfDE": "counterfactual direct",
    "CtfIE": "counterfactual indirect",
    "CtfSE": "counterfactual spurious",
    "PSE": "along a path",
    "PN": "necessity",
    "PS": "sufficiency",
    "PNS": "necessity and sufficiency",
    "LATE": "among compliers",
    "RR": "risk ratio",
    "OR": "odds ratio",
    "TV": "total variation",
}
SPACING = 1.3 + 1.7j  # a drawing to work on needs more room than a figure, across and down

Positions = dict[str, tuple[float, float]]


def _question(sheet: Sheet, item: Item) -> dict[str, Any]:
    """With the causes and outcomes of a query, which the drawing marks."""
    events = []
    with suppress(InputError):
        events = list(events_in(sheet.query(item.bodies[0]).formula))
    causes = dict.fromkeys(setting.variable for event in events for setting in event.world if not setting.world)
    outcomes = dict.fromkeys(event.variable for event in events if event.world and event.variable not in causes)
    as_written = sorted(causes, key=lambda name: len(item.title.partition(variable_text(name))[0]))
    return {"lines": list(map(one_line, item.bodies)), "causes": as_written, "outcomes": list(outcomes)}


def _drawing(sheet: Sheet) -> dict[str, Any]:
    graph = sheet.graph
    ALONE.enforce(len(graph.variables), len(graph.edges))
    variables = [
        {
            "name": name,
            "latent": name in graph.latent,
            "selected": name in graph.selected,
            "differs": sorted(population for population, differing in graph.differs.items() if name in differing),
            "missing": graph.missing.get(name, ""),
        }
        for name in graph.variables
    ]
    edges = [
        {
            "edge": each,
            "text": str(each),
            "ends": ENDS[each.kind],
            "isDashed": link.is_dashed,
            "isOpen": each.kind in UNSETTLED,
        }
        for each, link in zip(graph.edges, graph_scene(graph).links, strict=False)
    ]
    return {"variables": variables, "edges": edges, "learned": graph.learned}


def outline(text: str) -> dict[str, Any]:
    """`error` is the text's first fault. If that is in the graph, there is nothing else."""
    fault: dict[str, Any] = {}
    try:
        if text.strip():
            problem_of(text)
    except InputError as error:
        fault = fault_of(error)
    try:
        drawing = _drawing(sheet := sheet_of(text))
    except InputError as error:
        return fault or fault_of(error)
    stated = [item for item in sheet.items if item.kind not in ("graph", "available", QUESTION, NOTE)]
    return fault | {
        "drawing": drawing,
        "available": ", ".join(item.title for item in sheet.of_kind("available")),
        "assumptions": [{"text": item.text, "title": one_line(item.text).rstrip("; ")} for item in stated],
        "questions": [_question(sheet, item) for item in sheet.questions],
        "names": list(map(variable_text, sheet.graph.measured)),
        "effects": [{"name": each.name, "title": EFFECT_TITLES.get(each.name, "")} for each in EFFECTS.values()],
    }


def positions_of(graph: Graph) -> Positions:
    """As our pictures place the variables, which follows the graph's own positions if it has them."""
    ALONE.enforce(len(graph.variables), len(graph.edges))
    scene = graph_scene(graph)
    shapes = lay_out(scene, Notation(Style(), [node.label for node in scene.nodes])).shapes
    across, down = SPACING.real, SPACING.real if graph.positions else SPACING.imag
    places = ((round(shape.centre.real * across), round(shape.centre.imag * down)) for shape in shapes)
    return dict(zip(graph.variables, places, strict=False))


def arrange(text: str) -> Positions:
    return positions_of(sheet_of(text).graph)
