"""Whether the derivations on a sheet hold, as `ctfcalc check` judges them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ctfcalc.cli.prompt.sheet import NOTE, QUESTION, Item, Sheet, commented_out
from ctfcalc.errors import InputError
from ctfcalc.grammar.problem_file import WrittenChain
from ctfcalc.proofs.checking.report import CORRECT, Report, check


def _report(sheet: Sheet, items: Sequence[Item]) -> Report:
    """The lines are numbered from 1 on, through all the items."""
    chains, count = [], 0
    for entry in sheet.read(*items).entries:
        assert isinstance(entry, WrittenChain)
        chains.append(WrittenChain(tuple(line._replace(number=count + n) for n, line in enumerate(entry.lines, 1))))
        count += len(entry.lines)
    return check(replace(sheet.settings, entries=tuple(chains)))


def judged(sheet: Sheet, item: Item, earlier: Sequence[Item]) -> Report:
    """The report on one derivation, which comes last in it. Earlier ones are there only if it needs to cite them."""
    alone = _report(sheet, [item])
    derivations = (each for each in earlier if each.kind == QUESTION and each.bodies[1:])
    lemmas = [] if alone else [each for each in derivations if not sheet.misfit(each)]
    if lemmas and (together := _report(sheet, [*lemmas, item])).derivations[-1].verdict == CORRECT:
        return together
    return alone


def first_fault(report: Report) -> int | None:
    """How many lines of the report's last derivation come before one that is at fault."""
    lines = report.derivations[-1].lines if report.derivations else ()
    return next((count for count, line in enumerate(lines, 1) if line.verdict != CORRECT), None)


def failure(sheet: Sheet, item: Item, earlier: Sequence[Item], judging: bool = True) -> tuple[int, str] | None:
    """How many of a question's lines can stay, and why not all. Without `judging`, they need only have a meaning."""
    if why := sheet.misfit(item):
        return int(not sheet.misfit(item.cut(1)[0])), why
    try:
        count = first_fault(judged(sheet, item, earlier)) if judging and item.bodies[1:] else None
    except InputError as error:
        return 1, error.cause
    return None if count is None else (count, f"the step to line {count + 1} is not justified")


def as_it_holds(sheet: Sheet, judging: bool = True) -> tuple[Sheet, list[str]]:
    """The sheet with whatever has ceased to hold turned into comments, and a sentence for each such change."""
    items: list[Item] = []
    remarks = []
    for item in sheet.items:
        is_suspect = item.kind == QUESTION and item.loaded_with != sheet.settings
        if is_suspect and (found := failure(sheet, item, items, judging)):
            count, why = found
            head, tail = item.cut(count) if count else (None, item.text)
            items += [*filter(None, [head]), Item(NOTE, commented_out(f"Set aside ({why}):\n{tail}"))]
            subject = f"The derivation of {item.title} from line {count + 1} on" if count else item.title
            remarks.append(f"{subject} is kept as a comment: {why}.")
        else:
            items.append(item)
    return replace(sheet, items=tuple(items)), remarks
