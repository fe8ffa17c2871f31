"""A derivation by hand, through the prompt's commands."""

from typing import Any

from ctfcalc.cli.prompt import proofs
from ctfcalc.cli.workbench.edits import changed
from ctfcalc.cli.workbench.sheets import question_of, state_of
from ctfcalc.errors import InputError
from ctfcalc.grammar.problem_file import passages
from ctfcalc.render.document import Paragraph
from ctfcalc.render.html import fragments
from ctfcalc.render.style import Style


def derive(text: str, question: int, line: str) -> dict[str, Any]:
    """The line equals the one above, unless it starts with >= or <=. One that does not follow is refused."""
    if len(found := [*passages(line)]) != 1:
        raise InputError("this is not one line of a derivation", "Write one expression, perhaps after >= or <=.")
    state, _ = proofs.next_line(state_of(text, question), line[found[0].start :].strip(), found[0].follows or "=")
    return changed(state, [])


def back(text: str, question: int) -> dict[str, Any]:
    return changed(proofs.back(state_of(text, question), "")[0], [])


def plan(text: str, question: int, notation: str = "") -> dict[str, Any]:
    """The steps that lead on to the data. Each has its hint, and the text once it is taken."""
    state = state_of(text, question, notation)
    begun, (finished, _) = question_of(state), proofs.finish(state, "")
    whole, moves = question_of(finished), finished.plan.moves if finished.plan else []
    hints = fragments([Paragraph(move.reason) for move in moves], Style(notation=state.style()["notation"]))
    texts = (
        state.sheet.with_question(question, whole.cut(len(begun.bodies) + taken)[0]).text()
        for taken in range(1, len(moves) + 1)
    )
    return {"steps": [{"hint": hint, "text": after} for hint, after in zip(hints, texts, strict=True)]}
