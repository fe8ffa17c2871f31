"""The prompt's commands that ask, and that show what there is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from ctfcalc import api
from ctfcalc.cli.prompt import proofs
from ctfcalc.cli.prompt.edits import describe_assumptions, describe_graph
from ctfcalc.cli.prompt.sheet import QUESTION, Item, Sheet, one_line
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import is_statement
from ctfcalc.identification.answer import Answer


def _answering(sheet: Sheet, text: str) -> Callable[[bool], Any]:
    @cache
    def answer(countermodels: bool) -> Any:
        if is_statement(text):
            return api.separated(text, sheet.reading_graph)
        return api.identify(
            text, sheet.graph, premises=sheet.settings.premises, countermodels=countermodels, remedies=True
        )

    return answer


def ask(state: PromptState, text: str) -> Reply:
    """A question is written down once, however often it is asked. It does not displace an unfinished derivation."""
    answer, sheet = _answering(replace(state.sheet, graph=state.graph), text), state.sheet
    result, asked = answer(False), [item.text for item in sheet.questions]
    if text not in asked:
        sheet, asked = sheet.with_item(Item(QUESTION, text)), [*asked, text]
    state = replace(state, sheet=sheet, answer=answer)
    if is_statement(text):
        return state, [result]
    if state.current is not None and proofs.is_under_way(state):
        return state, [result, f"\nYou are still deriving {sheet.questions[state.current].title}."]
    return replace(state, current=asked.index(text), is_deriving=False), [result]


def last_answer(state: PromptState, countermodels: bool) -> Any:
    if state.answer is None:
        raise InputError("there is no answer yet", "Ask a query first, as in P(y_x).")
    return state.answer(countermodels)


def models(state: PromptState, _: str) -> Reply:
    answer = last_answer(state, True)
    if not isinstance(answer, Answer) or not any(a.countermodels for a in [answer, *(c.answer for c in answer.cases)]):
        raise InputError("the last answer has no counter-models", 'They are the evidence for "not identifiable".')
    return replace(state, answer=lambda _: answer), [answer]


def bounds(state: PromptState, text: str) -> Reply:
    """With no query, those of the current question."""
    if not text and state.current is None:
        raise InputError("there is no query to bound", "Give one, as in bounds ATE(X, Y).")
    query = text or state.sheet.questions[state.current or 0].bodies[0]
    return _shown(state, api.bounds(query, state.graph, premises=state.sheet.settings.premises))


def constraints(state: PromptState, _: str) -> Reply:
    return _shown(state, api.constraints(state.graph, premises=state.sheet.settings.premises))


def _shown(state: PromptState, result: Any) -> Reply:
    return replace(state, answer=lambda _: result, is_deriving=False), [result]


def show(state: PromptState, _: str) -> Reply:
    sheet = state.sheet
    shown = [describe_graph(sheet.graph), describe_assumptions(sheet)]
    for number, item in enumerate(sheet.questions, 1):
        mark = ">" if number - 1 == state.current else " "
        shown.append(f"{mark}{number:>2}  " + "\n       = ".join(map(one_line, item.bodies)))
    return state, shown
