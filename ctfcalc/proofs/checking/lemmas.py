"""The derivations that a file has proved so far, as equations that a later line may use at any values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, pairwise

from ctfcalc.calculus.kernel import proof as kernel
from ctfcalc.calculus.kernel.matching import Shape, match, shape
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.proof import Proof
from ctfcalc.graphs.network import Network
from ctfcalc.proofs.checking.links import attempted, in_operands
from ctfcalc.proofs.checking.steps import Justifier
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Formula, Term, free_values, terms_in
from ctfcalc.terms.phrase import say


@dataclass
class _Proved:
    """`lines` were proved equal where the first one's names for a variable stand for different values."""

    place: int  # among the lemmas
    number: int  # of its first line in the file
    start: Term
    lines: Sequence[Formula]
    is_data: bool
    proofs: dict[frozenset[Pair], Proof | None] = field(default_factory=dict)  # by the names that are known to differ


class Lemmas:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._alike: dict[Shape, list[_Proved]] = {}
        self._count = 0

    def add(self, number: int, lines: Sequence[Formula], proof: Proof, is_data: bool) -> None:
        if isinstance(start := lines[0], Term) and len(lines) > 1:
            lemma = _Proved(self._count, number, start, lines, is_data, {frozenset(free_values(start)): proof})
            self._alike.setdefault(shape(start), []).insert(0, lemma)
            self._count += 1

    def justifier(self, problem: Problem, is_do: bool) -> Justifier:
        """One that may cite all the lemmas so far."""
        return Justifier(problem, self.network, partial(self._cite, problem, self._count), is_do)

    def _proof(self, lemma: _Proved, values: dict[Pair, str], problem: Problem) -> Proof | None:
        """Where the instance's values may be equal, the lemma is proved again without telling them apart."""
        own = free_values(lemma.start)
        blurred = {
            one[0]
            for one, other in combinations(own, 2)
            if one[0] == other[0] and not problem.differ(one[0], values.get(one, one[1]), values.get(other, other[1]))
        }
        if (fixed := frozenset(pair for pair in own if pair[0] not in blurred)) not in lemma.proofs:
            general = problem.about(lemma.start, fixed)
            justifier = Justifier(general, self.network, partial(self._cite, general, lemma.place), is_do=False)
            links = [
                justifier.justify(*both, thorough=False) or justifier.justify(*both, thorough=True)
                for both in pairwise(lemma.lines)
            ]
            lemma.proofs[fixed] = attempted(kernel.chain, *links) if all(links) else None
        return lemma.proofs[fixed]

    def _instance(self, subject: Term, problem: Problem, count: int) -> tuple[_Proved, Proof] | None:
        earlier = [lemma for lemma in self._alike.get(shape(subject), ()) if lemma.place < count]
        for lemma in sorted(earlier, key=lambda lemma: lemma.start != subject):
            values = match(lemma.start, subject, problem.about(subject, ()))
            proof = None if values is None else self._proof(lemma, values, problem)
            if proof and (instance := attempted(kernel.instance, proof, values, problem)):
                return lemma, instance.titled(say(f"The derivation on line {lemma.number}"))
        return None

    def _cite(self, problem: Problem, count: int, before: Formula, after: Formula) -> Proof | None:
        """The proof that replaces each term of `before` that `after` lacks by what a lemma makes of it."""
        staying = set(terms_in(after)) if self._alike else set()

        def rewrite(formula: Formula) -> Proof | None:
            if not isinstance(formula, Term):
                return in_operands(formula, rewrite, problem)
            found = None if formula in staying else self._instance(formula, problem, count)
            return found[1] if found else None

        return rewrite(before) if self._alike else None

    def is_data(self, subject: Term, problem: Problem) -> bool:
        """Whether an earlier derivation leads from the term to available data."""
        found = self._instance(subject, problem, self._count)
        return bool(found and found[0].is_data)
