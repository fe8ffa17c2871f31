"""Pictures of graphs and of multi-world networks, alone or as the figures of a report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.graphs.constructions import construction
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph, graph_of, with_roots
from ctfcalc.render.document import AlignedLines, Block, Paragraph, Picture
from ctfcalc.render.latex.characters import Respelling
from ctfcalc.render.notation import Notation
from ctfcalc.render.pictures.layout import PictureLayout, lay_out
from ctfcalc.render.pictures.network_scene import network_scene
from ctfcalc.render.pictures.scene import Scene, graph_scene
from ctfcalc.render.pictures.svg import svg
from ctfcalc.render.pictures.tikz import tikz, tikz_document
from ctfcalc.render.style import Style
from ctfcalc.render.text import spell
from ctfcalc.terms.events import Event, Root, Statement

if TYPE_CHECKING:
    from ctfcalc.identification.answer import Witness


class Limit(NamedTuple):
    nodes: int
    edges: int

    def enforce(self, nodes: int, edges: int) -> None:
        if nodes > self.nodes or edges > self.edges:
            raise PictureTooLarge(
                f"the picture would have more than {self.nodes:,} nodes or {self.edges:,} edges",
                'Draw a part of the graph, or write it for another program with "ctfcalc convert".',
            )


class PictureTooLarge(InputError):
    """A picture past its limit."""


ALONE, IN_A_REPORT = Limit(1200, 2400), Limit(60, 150)
MOST_FIGURES = 100  # of networks, in one report
NO_MORE = Paragraph(f"The networks after the first {MOST_FIGURES} are left out.")


def _diagram_for(statement: Statement, graph: Graph) -> Diagram:
    """The diagram, with a root for each population that the statement compares. The other roots open no path."""
    names = [event.variable[1:] for event in statement.left + statement.right if isinstance(event.variable, Root)]
    return with_roots(replace(graph, differs={name: graph.differs[name] for name in names})) if names else graph.diagram


def _scene(picture: Picture, limit: Limit) -> Scene:
    graph, statement, network = picture.graph, picture.statement, picture.network
    if statement is None:
        differences = sum(map(len, graph.differs.values()))
        limit.enforce(len(graph.variables) + len(graph.differs), len(graph.edges) + differences)
        return graph_scene(graph, picture.variables, picture.district)
    statement = Statement(*statement.shown())
    built = construction(network).build(_diagram_for(statement, graph), statement)
    limit.enforce(len(built), sum(len(built.parents(node)) for node in range(len(built))))
    scene = network_scene(built, statement, network)
    limit.enforce(len(scene.nodes), len(scene.links))
    return scene


class Drawing:
    """A picture, which Jupyter displays and which can be written as SVG, TikZ or PDF."""

    def __init__(self, scene: Scene, style: Style) -> None:
        self.scene, self._style = scene, style

    def _notation(self, respell: Callable[[str], str] = str) -> Notation:
        return Notation(self._style, [*(node.label for node in self.scene.nodes), *self.scene.caption.pieces], respell)

    def _layout_for_latex(self) -> PictureLayout:
        return lay_out(self.scene, self._notation(Respelling()))

    @property
    def caption(self) -> str:
        """What the picture shows, and what its marks mean."""
        return spell(self._notation().box(self.scene.caption))

    def svg(self) -> str:
        return svg(lay_out(self.scene, self._notation()), self.caption)

    def tikz(self) -> str:
        """A `tikzpicture`, for a document with the TikZ libraries `arrows.meta` and `shapes.misc`."""
        return tikz(self._layout_for_latex())

    def latex(self) -> str:
        """A whole document, whose one page is the size of the picture."""
        return tikz_document(self._layout_for_latex())

    def pdf(self) -> bytes:
        from ctfcalc.render.typesetting import typeset

        return typeset(self.latex())

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<Drawing: {self.caption}>"


def _subject(given: str | Statement | Sequence[Event], graph: Graph, network: str) -> Statement:
    """The statement to draw. Events on their own are wrapped in one, as its condition."""
    from ctfcalc.grammar.expressions import is_statement, parse_events
    from ctfcalc.inputs import as_statement

    if isinstance(given, str) and not is_statement(given):
        given = [event if network == "counterfactual" else event.counterfactual for event in parse_events(given, graph)]
    return as_statement(Statement((), (), tuple(given)) if isinstance(given, list | tuple) else given, graph)


def draw(
    graph: Graph,
    statement: str | Statement | Sequence[Event] | None = None,
    network: str = "amwn",
    obstacle: Witness | None = None,
    **style: Any,
) -> Drawing:
    """The graph, with an answer's witness marked if there is one. Or a network of a statement or of some events."""
    if not statement and construction(network) != construction("amwn"):
        raise InputError(f"the {construction(network).title} needs a statement or an event", 'Give one, as "Y[X=x]".')
    subject = _subject(statement, graph, network.lower()) if statement else None
    marked = (obstacle.variables, obstacle.district) if obstacle else ((), ())
    return drawing_of(Picture(graph, subject, *marked, network.lower()), Style(**style))


def drawing_of(picture: Picture, style: Style) -> Drawing:
    return Drawing(_scene(picture, ALONE), style)


def figure(picture: Picture) -> Scene | str:
    """What a report shows for the block: a scene, or a sentence that says why there is none."""
    if picture.graph.is_class:
        picture = replace(picture, statement=None)
    try:
        return _scene(picture, IN_A_REPORT)
    except PictureTooLarge as error:
        subject = "The network" if picture.statement else "The graph"
        return f"{subject} is left out, because {error.cause}. The command ctfcalc draw takes larger ones."


def illustrated(blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with each chain followed by the networks behind its uses of Rule 2. Each is shown once."""
    as_graph = cache(graph_of)
    seen: set[tuple[Diagram, Statement]] = set()
    shown: list[Block] = []
    for block in blocks:
        shown.append(block)
        if isinstance(block, AlignedLines) and block.diagram:
            for statement in filter(None, [line.statement for line in block.lines]):
                if (block.diagram, statement) not in seen and len(seen) <= MOST_FIGURES:
                    seen.add((block.diagram, statement))
                    shown.append(Picture(as_graph(block.diagram), statement) if len(seen) <= MOST_FIGURES else NO_MORE)
    return shown
