"""Saying in words what is amiss with a line for which no steps were found."""

from __future__ import annotations

from collections.abc import Iterator

from ctfcalc.calculus.explain.objections import against_do_calculus, objection, pairs_of
from ctfcalc.proofs.checking.steps import Justifier
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Formula, bound_names, free_values, terms_in
from ctfcalc.terms.phrase import Phrase, listing, say

MOST_CHANGED = 6  # terms that a reason lists


def _objections(justifier: Justifier) -> Iterator[Phrase | None]:
    diagram = justifier.problem.diagram
    for before, after in sorted(
        justifier.failures, key=lambda pair: pairs_of(pair[0].events) != pairs_of(pair[1].events)
    ):
        yield against_do_calculus(before, after, diagram) if justifier.is_do else None
        yield objection(before, after, diagram)


def reason_against(before: Formula, after: Formula, justifier: Justifier) -> Phrase | None:
    """A lost sum, the rule that was nearly used, or else what the line changes."""
    if unsummed := (free_values(after) - free_values(before)) & bound_names(before):
        return say("No sum covers ", listing(Event(v, (), name) for v, name in sorted(unsummed)), " in this line.")
    ours, theirs = (dict.fromkeys(terms_in(side)) for side in (before, after))
    gone, new = [each for each in ours if each not in theirs], [each for each in theirs if each not in ours]
    if not gone and not new:
        return say("It has the same terms, so only the sums or the arithmetic change.")
    if (nearly := next(filter(None, _objections(justifier)), None)) or len(gone + new) > MOST_CHANGED:
        return nearly
    if gone and new:
        return say("Among the terms, it replaces ", listing(gone), " by ", listing(new), ".")
    return say("It drops " if gone else "It brings in ", listing(gone + new), ".")
