"""The page's text as the prompt's sheet. No path in it is ever followed."""

from collections.abc import Mapping
from contextvars import ContextVar

from ctfcalc.cli.prompt.sheet import Item, Sheet, items_of
from ctfcalc.cli.prompt.state import PromptState
from ctfcalc.cli.workbench.protocol import path_refused
from ctfcalc.errors import InputError
from ctfcalc.grammar.problem_file import ProblemFile, parse_problem_file
from ctfcalc.graphs.graph import Graph

linked_graphs: ContextVar[Mapping[str, Graph]] = ContextVar("linked_graphs")  # read before the page was served


def _linked(path: str) -> Graph:
    if path not in linked_graphs.get({}):
        raise path_refused(path)
    return linked_graphs.get()[path]


def problem_of(text: str) -> ProblemFile:
    return parse_problem_file(text, load_graph=_linked)


def sheet_of(text: str) -> Sheet:
    """Only the graph must be right, so that it can be drawn on while a question is wrong."""
    items = tuple(items_of(text))
    drawn = [item.text for item in items if item.kind == "graph" and item.bodies[0].strip("{} \n")]
    return Sheet(problem_of("\n".join(drawn)).graph if drawn else Graph(), items)


def state_of(text: str, question: int, notation: str = "") -> PromptState:
    """The prompt, at one of the text's questions or, past the last of them, at none."""
    sheet = sheet_of(text)
    return PromptState(sheet, current=question if 0 <= question < len(sheet.questions) else None, notation=notation)


def question_of(state: PromptState) -> Item:
    if state.current is None:
        raise InputError("there is no question yet", "Type one, as in P(y | do(x)), or pick a named effect.")
    return state.sheet.questions[state.current]
