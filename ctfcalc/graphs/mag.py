"""The search for a MAG that fits a PAG, and the PAG of a MAG.

A MAG fits if it keeps the settled marks, has no cycle or almost directed cycle, no inducing path between
non-adjacent variables, and no new unshielded collider except at an unsure triple.
"""

from __future__ import annotations

from ctfcalc.graphs.meek import direct_into, obstacles, sinks_first
from ctfcalc.graphs.pag import Ancestry, circles, flaws
from ctfcalc.graphs.pattern import ARROW, TAIL, Pattern, Reason
from ctfcalc.graphs.zhang import Demand, close, propagate

MOST_TRIES = 400
CHOSEN = Reason("choice")


class SearchTooLong(Exception):
    """The search neither found a MAG nor showed that there is none."""


def with_mark(pattern: Pattern, a: int, b: int, mark: str) -> Pattern | None:
    """A copy with that mark at `b` on the edge from `a`, and the marks that follow, or None if they conflict."""
    changed = pattern.copy()
    return changed if propagate(changed, [Demand(a, b, mark, CHOSEN)]) else None


def _complete(pattern: Pattern) -> tuple[Pattern, set[int]]:
    """Zhang's completion, which adds no bidirected edge, and the variables of a flaw in it if it has one."""
    completed = pattern.copy()
    for a, b in circles(pattern):
        if pattern.marks[b][a] == ARROW:
            completed.marks[a][b] = TAIL
    plain = completed.copy()
    for a, b in completed.pairs():
        if completed.marks[a][b] == completed.marks[b][a] == ARROW:
            del plain.marks[a][b], plain.marks[b][a]
    order = sinks_first(plain)
    if len(order) < len(pattern):
        return completed, next(flaws(completed), None) or set(min(obstacles(plain)))
    direct_into(completed, order)
    return completed, next(flaws(completed), set())


def fitting_mag(pattern: Pattern) -> Pattern | None:
    """A MAG that fits, or None. The pattern must have been through `propagate`.

    For the PAG of a MAG the first try succeeds. Other marks may need a search, which branches inside each flaw.
    """
    pending = [pattern]
    for _ in range(MOST_TRIES):
        current = pending.pop()
        completed, flaw = _complete(current)
        if not flaw:
            return completed
        if open_marks := [(a, b) for a, b in circles(current) if a in flaw and b in flaw]:
            a, b = min(open_marks)
            marks = (TAIL, ARROW) if completed.marks[a][b] == TAIL else (ARROW, TAIL)
            branches = [changed for mark in marks if (changed := with_mark(current, a, b, mark))]
            if not branches and not any(with_mark(pattern, a, b, mark) for mark in marks):
                return None  # no earlier choice is to blame
            pending += branches
        if not pending:
            return None
    raise SearchTooLong


def pag_of(mag: Pattern) -> Pattern:
    """The marks that all MAGs with the same independences share."""
    pag, ancestry, marks = Pattern(mag.names, mag.pairs()), Ancestry(mag), mag.marks
    for a, b, c in pag.unshielded_triples():
        if marks[a][b] == marks[c][b] == ARROW:
            pag.marks[a][b] = pag.marks[c][b] = ARROW
    close(pag, lambda triples: {(a, b, c): not (ancestry.holds(b, a) or ancestry.holds(b, c)) for a, b, c in triples})
    return pag
