"""The prompt's commands for a derivation by hand. The derivation is its text on the sheet, a line for each step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.cli.prompt.judging import failure, first_fault, judged
from ctfcalc.cli.prompt.moves import Move, way_on
from ctfcalc.cli.prompt.rules import applied
from ctfcalc.cli.prompt.sheet import QUESTION, Item
from ctfcalc.cli.prompt.state import FoundProof, PromptState, Reply
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import is_statement
from ctfcalc.grammar.problem_file import passages
from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.identification.stepwise import Working, start
from ctfcalc.inputs import premises_for
from ctfcalc.proofs.checking.report import Report
from ctfcalc.render.document import justification
from ctfcalc.render.formats import render
from ctfcalc.render.results import checks
from ctfcalc.render.text import columns, inert
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.keys import key
from ctfcalc.terms.phrase import listing, say
from ctfcalc.terms.substitution import without_clashes


def _item(state: PromptState) -> Item:
    if state.current is None:
        raise InputError("no derivation has been started", "Start one, as in derive P(y_x).")
    return state.sheet.questions[state.current]


def _report(state: PromptState, item: Item) -> Report:
    return judged(state.sheet, item, state.sheet.questions[: state.current])


def _problem(state: PromptState, item: Item) -> Problem:
    if state.graph.is_class:
        raise InputError("a derivation needs one diagram, and some directions are unknown", "Settle them: add A -> B.")
    if why := state.sheet.misfit(item):
        raise InputError(f"the derivation of {item.title} no longer fits: {why}", "Undo the change, or derive anew.")
    return start(item.bodies[0], state.graph, premises=state.sheet.settings.premises).problem


def _last_line(state: PromptState, item: Item) -> Working:
    """A derivation that starts at the item's last line, and knows the values of its query."""
    problem, formula = _problem(state, item), state.sheet.query(item.bodies[-1], item).formula
    formula = without_clashes(formula, problem.named_values)
    return Working.begun(problem.about(formula), state.graph, state.uses_do)


def _refuse_fault(state: PromptState, report: Report, advice: str = "") -> None:
    if (count := first_fault(report)) is not None:
        why = render(checks.explanation(report.derivations[-1].lines[count - 1]), "text", **state.style())
        raise InputError(why.replace(". ", ".\n"), advice)


def _sound_item(state: PromptState) -> Item:
    """The current derivation, if each of its lines follows from the one above."""
    item = _item(state)
    _problem(state, item)
    if item.holds_with != state.sheet.settings and item.bodies[1:]:
        _refuse_fault(state, _report(state, item), '"back" takes the last line away.')
    return item


def _standing(state: PromptState, item: Item) -> list[Any]:
    last = _last_line(state, item)
    if last.is_complete:
        return ["Every term is available data, so the proof is complete."]
    numbered = (say(f"term {n}, ", term) for n, term in enumerate(last.terms, 1) if term in last.pending)
    return [say("Not yet data: ", listing(numbered, "; "))]


def _with_item(state: PromptState, item: Item, is_sound: bool = True) -> PromptState:
    """The state in which the item is the current derivation, and so the last answer."""
    assert state.current is not None
    item = item._replace(holds_with=state.sheet.settings if is_sound else None)
    changed = state.on(state.sheet.with_question(state.current, item))
    return replace(changed, answer=lambda _: _report(changed, item), is_deriving=True)


def _shown(state: PromptState, number: int, move: Move) -> str:
    style = state.style()
    formula, reason = (render(part, "text", **style) for part in move)
    line = f"{number:>3}  = {formula}"
    return f"{line}   {reason}" if columns(line + reason) + 3 <= style.get("width", 100) else f"{line}\n{'':11}{reason}"


def _extended(state: PromptState, item: Item, moves: Sequence[Move]) -> Reply:
    shown = [_shown(state, number, move) for number, move in enumerate(moves, len(item.bodies) + 1)]
    for formula, reason in moves:
        item = item.with_line(f"{unambiguous(explicit(formula), state.graph)}  # {inert(str(reason))}")
    return _with_item(state, item), [*shown, *_standing(state, item)]


def is_under_way(state: PromptState) -> bool:
    """Whether there is a derivation by hand that has yet to reach the data."""
    try:
        return state.is_deriving and not _last_line(state, _item(state)).is_complete
    except InputError:
        return False


def derive(state: PromptState, text: str) -> Reply:
    sheet = state.sheet
    if text.isdecimal():
        if text not in map(str, range(1, len(sheet.questions) + 1)):
            raise InputError(f"there is no question {text}", '"show" lists them.')
        state = replace(state, current=int(text) - 1)
    elif text:
        if not is_statement(text):
            premises_for(sheet.query(text).formula, state.graph, sheet.settings.premises)
        asked = [item.text for item in sheet.questions]
        sheet = sheet if text in asked else sheet.with_item(Item(QUESTION, text))
        state = replace(state, sheet=sheet, current=[*asked, text].index(text))
    if is_statement((item := _item(state)).bodies[0]):
        raise InputError("a separation statement has no derivation", "Give a query, as in derive P(y_x).")
    shown: list[Any] = [say("  1  ", _problem(state, item).query)]
    if not item.bodies[1:]:
        return _with_item(state, item), [*shown, *_standing(state, item)]
    report = _report(state, item)
    checked = report.derivations[-1]
    for number, line in enumerate(checks.chain_of(checked).lines, 2):
        shown.append(_shown(state, number, Move(line.formula, justification(line))))
    if (count := first_fault(report)) is not None:
        return _with_item(state, item, False), [*shown, checks.explanation(checked.lines[count - 1])]
    return _with_item(state, item), [*shown, *_standing(state, item)]


def next_line(state: PromptState, text: str, relation: str = "=") -> Reply:
    item = _sound_item(state)
    state.sheet.query(text, item)
    item = item.with_line(text, relation)
    _refuse_fault(state, report := _report(state, item))
    line = checks.chain_of(report.derivations[-1]).lines[-1]
    shown = _shown(state, len(item.bodies), Move(line.formula, justification(line)))
    return _with_item(state, item), [shown, *_standing(state, item)]


def apply(state: PromptState, text: str) -> Reply:
    item = _sound_item(state)
    if not (moves := applied(_last_line(state, item), text)):
        raise InputError("that leaves the line as it is")
    return _extended(state, item, moves)


def back(state: PromptState, _: str) -> Reply:
    if (count := len((item := _item(state)).bodies)) == 1:
        raise InputError("the derivation has only its first line")
    shorter, _ = item.cut(count - 1)
    return _with_item(state, shorter, item.holds_with == state.sheet.settings), [f"Took line {count} away."]


def _planned(state: PromptState, item: Item) -> tuple[PromptState, list[Move]]:
    """The rest of the proof. While the user follows a plan it is kept, since fresh ones could lead in a circle."""
    if (last := _last_line(state, item)).is_complete:
        raise InputError("the proof is complete already", "Keep it with save or export.")
    purpose = (state.sheet.settings, item.bodies[0])
    if state.plan and state.plan.purpose == purpose:
        places = {key(move.formula): place for place, move in enumerate(state.plan.moves)}
        if (place := places.get(key(last.estimand))) is not None:
            return state, state.plan.moves[place + 1 :]
    moves = way_on(last, _problem(state, item), any(each.follows not in ("", "=") for each in passages(item.text)))
    return replace(state, plan=FoundProof(purpose, moves)), moves


def hint(state: PromptState, _: str) -> Reply:
    state, moves = _planned(state, _sound_item(state))
    rest = f"{len(moves)} steps remain" if moves[1:] else "It is the last step"
    return state, [say("Try: ", moves[0].reason), f'{rest}; "step" takes it.']


def step(state: PromptState, _: str) -> Reply:
    state, moves = _planned(state, item := _sound_item(state))
    return _extended(state, item, moves[:1])


def finish(state: PromptState, _: str) -> Reply:
    state, moves = _planned(state, item := _sound_item(state))
    return _extended(state, item, moves)


def lapse(before: PromptState, after: PromptState) -> list[str]:
    """A warning, if a change of graph or assumptions has broken the current derivation."""
    if after.current is None or before.sheet.settings == after.sheet.settings or not _item(after).bodies[1:]:
        return []
    item, earlier = _item(after), after.sheet.questions[: after.current]
    found = failure(after.sheet, item, earlier)
    if found and item.holds_with != before.sheet.settings and failure(before.sheet, item, earlier):
        return []
    return [f"The derivation of {_item(after).title} does not hold now: {found[1]}."] if found else []
