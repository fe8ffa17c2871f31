"""The derivations that a file has proved so far, as equations that a later line may use at any values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from ctfcalc.calculus.kernel.matching import Shape, match, shape
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.network import Network
from ctfcalc.proofs.checking.links import Link, about, are_distinct
from ctfcalc.proofs.checking.steps import Justifier, Links
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Formula, Term, free_values, map_children, terms_in
from ctfcalc.terms.phrase import say
from ctfcalc.terms.substitution import substitute


@dataclass
class _Lemma:
    """`lines` were proved equal where the first one's names for a variable stand for different values."""

    place: int  # among the lemmas
    number: int  # of its first line in the file
    start: Term
    lines: Sequence[Formula]
    is_data: bool
    holds_with: dict[frozenset[Pair], bool] = field(default_factory=dict)  # only these names known to differ


class Lemmas:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._alike: dict[Shape, list[_Lemma]] = {}
        self._count = 0

    def add(self, number: int, lines: Sequence[Formula], is_data: bool) -> None:
        if isinstance(start := lines[0], Term) and len(lines) > 1:
            self._alike.setdefault(shape(start), []).insert(0, _Lemma(self._count, number, start, lines, is_data))
            self._count += 1

    def justifier(self, problem: Problem, is_do: bool) -> Justifier:
        """One that may cite all the lemmas so far."""
        return Justifier(problem, self.network, partial(self._cite, problem, self._count), is_do)

    def _holds(self, lemma: _Lemma, values: dict[Pair, str], problem: Problem) -> bool:
        """Where the instance's values may be equal, the lemma is checked again without telling them apart."""
        own = free_values(lemma.start)
        images: dict[str, list[Pair]] = {}
        for pair in own:
            images.setdefault(pair[0], []).append((pair[0], values.get(pair, pair[1])))
        fixed = frozenset(pair for pair in own if are_distinct(images[pair[0]], problem))
        if fixed != own and fixed not in lemma.holds_with:
            general = about(lemma.start, problem, fixed)
            justifier = Justifier(general, self.network, partial(self._cite, general, lemma.place), is_do=False)

            def links(before: Formula, after: Formula) -> Links:
                found = justifier.justify(before, after, thorough=False)
                return justifier.justify(before, after, thorough=True) if found is None else found

            lemma.holds_with[fixed] = None not in map(links, lemma.lines, lemma.lines[1:])
        return fixed == own or lemma.holds_with[fixed]

    def _instance(self, subject: Term, problem: Problem, count: int) -> tuple[_Lemma, Formula] | None:
        earlier = [lemma for lemma in self._alike.get(shape(subject), ()) if lemma.place < count]
        for lemma in sorted(earlier, key=lambda lemma: lemma.start != subject):
            values = match(lemma.start, subject, about(subject, problem, ()))
            if values is not None and self._holds(lemma, values, problem):
                return lemma, substitute(lemma.lines[-1], values, problem.named_values)
        return None

    def _cite(self, problem: Problem, count: int, before: Formula, after: Formula) -> tuple[Formula, list[Link]]:
        """`before`, with each term that `after` lacks replaced by what a lemma makes of it."""
        if not self._alike:
            return before, []
        staying, cited = set(terms_in(after)), set()

        def rewrite(formula: Formula) -> Formula:
            if not isinstance(formula, Term):
                return map_children(formula, rewrite)
            if formula in staying or not (found := self._instance(formula, problem, count)):
                return formula
            cited.add(found[0].number)
            return found[1]

        return rewrite(before), [Link(title=say(f"The derivation on line {line}")) for line in sorted(cited)]

    def is_data(self, subject: Term, problem: Problem) -> bool:
        """Whether an earlier derivation leads from the term to available data."""
        found = self._instance(subject, problem, self._count)
        return bool(found and found[0].is_data)
