"""Working out which rules lead from one line to the next.

Equal parts may replace each other, so the lines are taken apart until each pair of parts is joined by checked steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, islice, pairwise

from ctfcalc.calculus.do_calculus import use_of
from ctfcalc.calculus.explain.objections import pairs_of
from ctfcalc.calculus.kernel.derivation import Step
from ctfcalc.calculus.kernel.domain_laws import cases_of
from ctfcalc.calculus.kernel.matching import shape
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State
from ctfcalc.calculus.kernel.rules import RULES
from ctfcalc.calculus.rewrites import unnested
from ctfcalc.graphs.network import Network
from ctfcalc.identification.prove.routes import route
from ctfcalc.identification.prove.simplifying import folding_steps
from ctfcalc.proofs.checking import alignment
from ctfcalc.proofs.checking.links import (
    Link,
    is_defined,
    is_rearrangement,
    is_respelling,
    is_valid,
    proves,
    turned,
)
from ctfcalc.terms.algebra import Monomial, expand
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Power,
    Product,
    Sum,
    Term,
    addition,
    children,
    factors_of,
    free_values,
    operands_of,
    product,
    subformulas,
    terms_in,
)
from ctfcalc.terms.names import Names
from ctfcalc.terms.phrase import say
from ctfcalc.terms.substitution import rename_sums

ROUTE_NODES = 60
MOST_TRIES = 12  # of each kind of guess, for one pair of parts
BUDGET, BUDGET_PER_TERM, MEETING_COST = 600, 12, 30  # in pairs of parts
PLAINEST_FIRST = sorted(RULES.keys() - {"algebra"}, key=lambda rule: (rule in ("independence", "unnesting"), rule))

Links = list[Link] | None
Citing = Callable[[Formula, Formula], tuple[Formula, list[Link]]]


def _either(attempts: Iterable[Links]) -> Links:
    return next((links for links in attempts if links is not None), None)


class Justifier:
    """Links for one line. Where `before` is defined, `after` is too, and equals it.

    `cite` rewrites terms by earlier derivations. `failures` collects the pairs of terms that could not be joined.
    """

    def __init__(self, problem: Problem, network: Network, cite: Citing, is_do: bool) -> None:
        self.problem, self.network, self.cite, self.is_do = problem, network, cite, is_do
        self.failures: list[tuple[Term, Term]] = []
        self._known: dict[tuple[Formula, Formula], Links] = {}
        self._budget, self._is_thorough = 0, False
        self._whole: set[tuple[Formula, Formula]] = set()  # pairs that hold all the change, and so may lose fractions

    def justify(self, before: Formula, after: Formula, thorough: bool) -> Links:
        """Only a `thorough` attempt brings parts to their normal form."""
        self._known = {pair: links for pair, links in self._known.items() if links is not None}
        self._budget = BUDGET + BUDGET_PER_TERM * len(terms_in(before) + terms_in(after))
        self._is_thorough, self._whole = thorough, {(before, after)}
        ways = [self._links, self._partly_cited] if thorough else [self._cited, self._folded, self._links]
        try:
            found = _either(way(before, after) for way in ways)
        except ZeroDivisionError:
            return None
        return self._met(before, after) if found is None and self._budget <= 0 else found

    def _links(self, before: Formula, after: Formula) -> Links:
        if before == after:
            return []
        if (before, after) not in self._known and self._budget > 0:
            self._known[before, after], failed = None, len(self.failures)
            self._budget -= 1
            ways: Sequence[Callable[[Formula, Formula], Links]]
            if isinstance(before, Term) and isinstance(after, Term):
                ways = [self._pearl, self._one_rule, self._routed, self._met]
            elif isinstance(before, Term):
                ways = [self._one_rule, self._rearranged, self._split, self._met]
            elif isinstance(after, Term):
                ways = [self._one_rule, self._rearranged, self._joined, self._met]
            else:
                ways = [self._in_place, self._one_rule, self._rearranged, self._regrouped, self._paired]
                ways = [self._rearranged, *ways] if _have_same_terms(before, after) else ways
                ways = [*dict.fromkeys(ways), self._multiplied_out, self._met]
            self._known[before, after] = found = _either(way(before, after) for way in ways)
            if found is not None:
                del self.failures[failed:]
            elif isinstance(before, Term) and isinstance(after, Term):
                self.failures.append((before, after))
        return self._known.get((before, after))

    def _all(self, pairs: Iterable[tuple[Formula, Formula]]) -> Links:
        found: list[Link] = []
        for pair in pairs:
            if (links := self._links(*pair)) is None:
                return None
            found += links
        return found

    def _cited(self, before: Formula, after: Formula) -> Links:
        """Earlier derivations alone, unless one rule will do."""
        if isinstance(before, Term) and self._one_rule(before, after):
            return None
        rewritten, links = self.cite(before, after)
        if links and is_rearrangement(rewritten, after, self.problem):
            return links
        rewritten, links = self.cite(after, before)
        if links and is_rearrangement(before, rewritten, self.problem) and is_defined(after, self.problem, before):
            return turned(links)
        return None

    def _partly_cited(self, before: Formula, after: Formula) -> Links:
        rewritten, links = self.cite(before, after)
        rest = self._links(rewritten, after) if links else None
        return None if rest is None else links + rest

    def _pearl(self, before: Formula, after: Formula) -> Links:
        use = use_of(before, after) if self.is_do else None
        if use is None or not (condition := use.side_condition(self.problem.diagram)).holds():
            return None
        steps = use.steps(self.problem.diagram)
        title = say(f"Do-calculus rule {use.rule}: ", condition.phrase())
        return [Link(tuple(steps), title=title)] if proves(before, steps, after, self.problem) else None

    def _one_rule(self, before: Formula, after: Formula) -> Links:
        for rule in PLAINEST_FIRST:
            if RULES[rule].holds(before, after, self.problem) and is_valid(
                step := Step(rule, before, after), self.problem
            ):
                return [Link((step,))]
        for rule in ("independence", "effectiveness", "repetition", "case split", "merging"):
            if is_valid(step := Step(rule, after, before), self.problem) and is_defined(after, self.problem, before):
                return [Link(back=(step,))]
        return None

    def _rearranged(self, before: Formula, after: Formula) -> Links:
        return [] if is_rearrangement(before, after, self.problem) else None

    def _routed(self, before: Formula, after: Formula) -> Links:
        assert isinstance(before, Term) and isinstance(after, Term)
        if pairs_of(before.events).isdisjoint(pairs_of(after.events)):
            return None
        if steps := route(before, after, self.network, self.problem, ROUTE_NODES):
            return [Link(tuple(steps))] if all(is_valid(step, self.problem) for step in steps) else None
        if is_defined(after, self.problem, before) and (
            steps := route(after, before, self.network, self.problem, ROUTE_NODES)
        ):
            return [Link(back=tuple(steps))] if all(is_valid(step, self.problem) for step in steps) else None
        return None

    def _split(self, before: Formula, after: Formula) -> Links:
        """Unnesting or the chain rule, and then other rules on each part."""
        assert isinstance(before, Term)
        names = Names(self.problem.named_values | free_values(after) | free_values(before))
        if (flat := unnested(before, names)) != before:
            return self._all([(before, flat), (flat, after)])
        target = alignment.flattened(rename_sums(after, self.problem.named_values | free_values(before)))
        for chain, pairs in alignment.chains(before, target, self.problem.diagram):
            if (first := self._one_rule(before, chain)) and (rest := self._all(pairs[::-1])) is not None:
                return first + rest if is_rearrangement(target.formula(), after, self.problem) else None
        return None

    def _joined(self, before: Formula, after: Formula) -> Links:
        failed = len(self.failures)
        links = self._split(after, before) if is_defined(after, self.problem, before) else None
        self.failures[failed:] = [(old, new) for new, old in self.failures[failed:]]
        return links and turned(links)

    def _in_place(self, before: Formula, after: Formula) -> Links:
        """The same operation on both sides, with its operands in the same order."""
        ours, theirs = children(before), children(after)
        if type(before) is not type(after) or len(ours) != len(theirs) or not ours:
            return None
        if isinstance(before, Sum) and isinstance(after, Sum) and before.names != after.names:
            return None
        if isinstance(before, Power) and isinstance(after, Power) and before.exponent != after.exponent:
            return None
        pairs = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
        if isinstance(before, Product) and len(pairs) > 1 and not all(_likeness(*pair)[0] for pair in pairs):
            return None
        if len(pairs) == 1 and (before, after) in self._whole:
            self._whole.update(pairs)
        return self._all(pairs)

    def _regrouped(self, before: Formula, after: Formula) -> Links:
        """What is left without the common factors and summed names, in as many groups as it falls into."""
        named = self.problem.named_values
        for view in (alignment.peeled, lambda side: alignment.flattened(rename_sums(side, named))):
            one, other = alignment.with_names_of(view(before), view(after), named)
            shared = [name for name in one.names if name in set(other.names)]
            tops, bottoms = (alignment.differing(one[side], other[side]) for side in (2, 3))  # type: ignore[arg-type]
            rests = [
                Monomial(ONE.value, sorted(set(side.names).difference(shared)), tops[index], bottoms[index])
                for index, side in enumerate((one, other), 1)
            ]
            for groups in (alignment.groups(*rests), [tuple(rests)]):
                pairs = [(ours.formula(), theirs.formula()) for ours, theirs in groups]
                if (links := self._all(pairs)) is not None:
                    first, last = (
                        Monomial(ONE.value, shared, [*tops[0], *(pair[side] for pair in pairs)], bottoms[0]).formula()
                        for side in (0, 1)
                    )
                    if is_rearrangement(before, first, self.problem) and is_rearrangement(last, after, self.problem):
                        return links
        return None

    def _paired(self, before: Formula, after: Formula) -> Links:
        """Operands or factors, each with the likest one that it equals or, in their order, with several."""
        is_addition = isinstance(before, Addition) or isinstance(after, Addition)
        parts, join = (operands_of, addition) if is_addition else (factors_of, product)
        common, ours, theirs = alignment.differing(parts(before), parts(after))
        if common and (links := self._links(join(ours), join(theirs))) is not None:
            return links
        if common or min(len(ours), len(theirs)) < 2:
            return None
        if len(ours) == len(theirs) and (links := self._matched(ours, list(theirs))) is not None:
            return links
        count = min(len(ours), len(theirs))
        cuts = ((a, b) for a in _slices(ours, count) for b in _slices(theirs, count))
        return _either(self._all(zip(map(join, a), map(join, b), strict=True)) for a, b in islice(cuts, MOST_TRIES))

    def _matched(self, ours: list[Formula], theirs: list[Formula]) -> Links:
        found: list[Link] = []
        for one in ours:
            for other in sorted(theirs, key=lambda other: _likeness(one, other), reverse=True)[:3]:
                if (links := self._links(one, other)) is not None:
                    found += links
                    theirs.remove(other)
                    break
            else:
                return None
        return found

    def _multiplied_out(self, before: Formula, after: Formula) -> Links:
        if not any(isinstance(inner, Addition) for side in (before, after) for inner in subformulas(side)):
            return None
        avoiding = self.problem.named_values | free_values(before) | free_values(after)
        first, last = (rename_sums(expand(side), avoiding) for side in (before, after))
        if is_rearrangement(before, first, self.problem) and is_rearrangement(last, after, self.problem):
            return self._paired(first, last) if isinstance(last, Addition) else self._links(first, last)
        return None

    def _folded(self, before: Formula, after: Formula) -> Links:
        """One law on a sum, a product or a ratio anywhere in the line, put in place as the kernel's replay does it."""
        folded = self._folded_in(State(before), after)
        return self._folded_in(State(before).settled(self.problem), after) if folded is None else folded

    def _folded_in(self, state: State, after: Formula) -> Links:
        steps = list(islice(folding_steps(state.formula, self.problem), MOST_TRIES))
        for total in (inner for inner in subformulas(state.formula) if isinstance(inner, Sum)):
            declared = [name for name in total.names if self.problem.members(name[0])]
            steps += [Step("case split", total, cases_of(total, name, self.problem)) for name in declared]
        for step in steps[: 4 * MOST_TRIES]:
            reached = state.replaced(step).formula
            if reached != state.formula and is_respelling(reached, after):
                return [Link((step,))] if is_valid(step, self.problem) else None
        return None

    def _met(self, before: Formula, after: Formula) -> Links:
        if not self._is_thorough:
            return None
        from ctfcalc.proofs.checking.normal import meeting

        self._budget -= MEETING_COST
        link = meeting(before, after, self.problem, (before, after) in self._whole)
        return None if link is None else [link]


def _have_same_terms(one: Formula, other: Formula) -> bool:
    """Whether algebra alone may be enough."""
    ours, theirs = ({shape(each) for each in terms_in(side)} for side in (one, other))
    return ours <= theirs or theirs <= ours


def _likeness(one: Formula, other: Formula) -> tuple[bool, int]:
    subjects = [alignment.subjects_of(side) for side in (one, other)]
    return subjects[0] == subjects[1], -len(free_values(one) ^ free_values(other))


def _slices(items: list[Formula], count: int) -> Iterator[list[list[Formula]]]:
    """The ways to cut the items into `count` runs, the even one first."""
    even = [tuple(range(0, len(items), len(items) // count))[1:]] if len(items) % count == 0 else []
    for cuts in dict.fromkeys([*even, *islice(combinations(range(1, len(items)), count - 1), MOST_TRIES)]):
        yield [items[start:end] for start, end in pairwise([0, *cuts, len(items)])]
