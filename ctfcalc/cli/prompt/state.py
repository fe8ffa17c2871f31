"""All that a command at the prompt can change, and so all that `undo` brings back."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ctfcalc.cli.options import style_from
from ctfcalc.cli.prompt.moves import Move
from ctfcalc.cli.prompt.sheet import Sheet
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import has_do
from ctfcalc.grammar.problem_file import ProblemFile
from ctfcalc.grammar.vocabulary import with_values
from ctfcalc.graphs.graph import Graph


class FoundProof(NamedTuple):
    """A way to the data that was found for a query with some settings."""

    purpose: tuple[ProblemFile, str]
    moves: list[Move]


@dataclass(frozen=True)
class PromptState:
    sheet: Sheet = field(default_factory=Sheet)
    document: int = 0  # each loaded file starts a new one
    current: int | None = None  # the question that `=` and the rules carry on
    is_deriving: bool = False  # whether the user has begun to derive it
    answer: Callable[[bool], Any] | None = None  # gives the last answer, with counter-models or without
    notation: str = ""  # if none is chosen, it follows the current question
    symbols: tuple[str, ...] = ()  # as in "qsmk=A"
    plan: FoundProof | None = field(default=None, compare=False)  # finding one is no change to undo

    @property
    def graph(self) -> Graph:
        if not self.sheet.graph.variables:
            raise InputError("there is no graph yet", "Type its edges, as in Z -> X -> Y; Z -> Y, or load a file.")
        return self.sheet.graph

    @property
    def reading_graph(self) -> Graph:
        return with_values(self.graph, self.sheet.settings.premises.domains)

    def on(self, sheet: Sheet) -> PromptState:
        return replace(self, sheet=sheet)

    @property
    def uses_do(self) -> bool:
        """Whether the current question was written with do(...)."""
        return self.current is not None and has_do(self.sheet.questions[self.current].bodies[0])

    def style(self, output: str | None = None, graph: Graph | None = None) -> dict[str, Any]:
        notation = self.notation or ("do" if self.uses_do else "subscript")
        return style_from(Namespace(notation=notation, symbol=self.symbols, output=output), graph)


Reply = tuple[PromptState, list[Any]]  # the new state, and what to show: lines of plain text, phrases and results
