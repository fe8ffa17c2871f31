"""Edges that the tests could not judge well, and edges where the data and the knowledge disagree."""

from collections import Counter
from collections.abc import Callable, Collection

import numpy as np

from ctfcalc.discovery.column_checks import listing
from ctfcalc.discovery.independence import Pair
from ctfcalc.discovery.method import set_text, worded
from ctfcalc.discovery.skeleton import Skeleton, ends_of

MOST_NAMED = 5  # edges of each kind; `why` speaks of any edge


def doubt(skeleton: Skeleton, a: int, b: int) -> str:
    """A sentence on what is doubtful about the pair, or nothing."""
    pair = (min(a, b), max(a, b))
    names, test, constraints = skeleton.names, skeleton.test, skeleton.constraints
    ends = sorted(pair, key=names.__getitem__)
    if constraints.joined[pair]:
        if not skeleton.is_separated(a, b):
            return ""
        _, p_value, given = skeleton.separations([pair])[pair]
        arrow = worded("{0} -> {1}", names, *(pair if constraints.required[pair] else pair[::-1]))
        evidence = f"given {set_text(names, given)} (p = {p_value:.3g})"
        return f"The required edge {arrow} is kept, though its ends are independent {evidence}."
    link = worded("{0} -- {1}", names, *ends)
    if skeleton.is_separated(a, b):
        if constraints.apart[pair] or pair not in test.thin:
            return ""
        if test.firm.get((*pair, skeleton.separating_size(a, b)), 0) > skeleton.alpha:  # spares the search for all sets
            return ""
        [found] = skeleton.candidates(*ends_of([pair]))
        sets = list(map(tuple, found.given.T.tolist()))
        if not all(test.doubt(*pair, given) for given in sets):
            return ""
        first = min(sets, key=lambda given: set_text(names, given))
        return f"The edge {link} was removed on thin evidence: {_fault(skeleton, pair, first)}."
    if constraints.apart[pair]:
        return f"The edge {link} is forbidden, though no set that was tried separates its ends."
    if pair in test.untested:
        return f"The edge {link} is kept, but a test of it failed: {_fault(skeleton, pair, test.untested[pair])}."
    if skeleton.is_cut(a, b):
        return f"The edge {link} had too many sets to try them all, and may be indirect."
    return ""


def _fault(skeleton: Skeleton, pair: Pair, given: tuple[int, ...]) -> str:
    return f"given {set_text(skeleton.names, given)}, {skeleton.test.doubt(*pair, given)}"


def doubts(skeleton: Skeleton) -> list[str]:
    """The first few doubts of each kind."""
    constraints, test, is_separated = skeleton.constraints, skeleton.test, skeleton.is_separated
    kinds: list[Collection[Pair]] = [
        _where(constraints.joined, is_separated),
        _where(constraints.apart, lambda a, b: not is_separated(a, b)),
        [pair for pair in test.untested if skeleton.is_adjacent(*pair) and not constraints.joined[pair]],
        [
            pair
            for pair in test.thin
            if is_separated(*pair) and not (constraints.joined[pair] or constraints.apart[pair])
        ],
    ]
    found = []
    for pairs in kinds:
        ordered = sorted(pairs, key=lambda pair: sorted(skeleton.names[node] for node in pair))
        sentences = filter(None, (doubt(skeleton, *pair) for pair in ordered))
        found += [sentence for _, sentence in zip(range(MOST_NAMED), sentences, strict=False)]
        if any(sentences):
            found[-1] += " More edges are like this: --why tells of any one."
    return found


def shortfalls(skeleton: Skeleton) -> list[str]:
    """What the budget left untried."""
    clauses, names = [], skeleton.names
    if cut := skeleton.cut():
        degrees = Counter(node for pair in skeleton.pairs() for node in pair)
        busier = (min(pair, key=lambda node: (-degrees[node], names[node])) for pair in cut)
        at = listing(sorted({worded("{0}", names, node) for node in busier}))
        clauses.append(f"{len(cut):,} of the {degrees.total() // 2:,} edges, at {at}, may be indirect")
    if skeleton.is_hurried:
        clauses.append("colliders were judged by fewer sets")
    if not clauses:
        return []
    return [
        f"There were too many sets to try, so those of the closest variables were taken: {', and '.join(clauses)}. "
        f"--effort {10 * skeleton.effort:g} tries ten times as many."
    ]


def _where(matrix: np.ndarray, condition: Callable[[int, int], bool]) -> list[Pair]:
    pairs = np.argwhere(matrix).tolist() if matrix.any() else []
    return [(a, b) for a, b in pairs if a < b and condition(a, b)]
