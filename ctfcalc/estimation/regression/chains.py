"""An estimand as nested expectations, which regressions can evaluate where there are too many strata to count.

`sum[z, w](E(Y | x', w, z) * P(w | x, z) * P(z))` is `E(E(E(Y | x', W, Z) | x, Z))`: a chain of three stages.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count, product
from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.usage import conditions_of, source_of
from ctfcalc.terms.available import SEEN, Available, Distribution
from ctfcalc.terms.events import Event, Pair, Statement, World
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Known,
    Part,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    addition,
    free_values,
    map_children,
    summation,
)
from ctfcalc.terms.formula import product as product_of
from ctfcalc.terms.names import linked_groups
from ctfcalc.terms.substitution import substitute

MOST_CHAINS = 500
SUMMED = "\0"  # starts the name of a summed value, and no value of a table or a query


class NotNested(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"a regression cannot evaluate this estimand: {reason}",
            "It serves adjustment and mediation formulas. Leave out --model, and cut continuous columns with --bins.",
        )


class Stage(NamedTuple):
    """The mean, given `conditions`, of the stage before it times `numbers` in the cases that have `events`.

    A summed name in `events` or `conditions` stands for the case's own value.
    """

    source: Distribution
    world: World
    events: frozenset[Pair]
    numbers: tuple[str, ...]
    conditions: frozenset[Pair]
    knowns: tuple[Known, ...] = ()  # further factors, each a function of the case's values


Chain = tuple[Stage, ...]  # from the innermost expectation outwards


def is_summed(pair: Pair) -> bool:
    return pair[1].startswith(SUMMED)


@dataclass(frozen=True)
class SumOfProducts:
    """The product of `scalars`, and of the sum over `names` of the product of `factors`."""

    scalars: tuple[Formula, ...] = ()
    names: frozenset[Pair] = frozenset()
    factors: tuple[Formula, ...] = ()

    def __mul__(self, other: SumOfProducts) -> SumOfProducts:
        return SumOfProducts(self.scalars + other.scalars, self.names | other.names, self.factors + other.factors)


class NestedMeans:
    """Rewrites a formula as arithmetic on named parts, which `chains` define."""

    def __init__(self, data: Data, available: Available, separated: Callable[[Statement], bool]) -> None:
        self.data, self.available, self.separated = data, available, separated
        self.chains: dict[str, Chain] = {}
        self._names: dict[Chain, str] = {}
        self._numbers = count()

    def rewritten(self, formula: Formula) -> Formula:
        if isinstance(formula, Sum | Term):
            return addition(self._resolved(monomial) for monomial in self._expanded(formula))
        return map_children(formula, self.rewritten)

    def _expanded(self, formula: Formula) -> list[SumOfProducts]:
        """The formula multiplied out. Unlike `algebra.expand`, it keeps powers, and ratios over a summed name, whole.

        Those are then summed value by value, which is exact where a regression on a product of means is not.
        """
        match formula:
            case Sum(names, body):
                fresh = {pair: f"{SUMMED}{next(self._numbers)}" for pair in names}
                bound = SumOfProducts(names=frozenset((pair[0], name) for pair, name in fresh.items()))
                return [bound * monomial for monomial in self._expanded(substitute(body, fresh))]
            case Addition(operands):
                return [monomial for operand in operands for monomial in self._expanded(operand)]
            case Product(factors):
                monomials = [SumOfProducts()]
                for factor in factors:
                    monomials = [a * b for a, b in product(monomials, self._expanded(factor))]
                    self._require_few(len(monomials))
                return monomials
            case Ratio(numerator, denominator) if not any(map(is_summed, free_values(denominator))):
                inverse = SumOfProducts((self.rewritten(Ratio(ONE, denominator)),))
                return [inverse * monomial for monomial in self._expanded(numerator)]
        return [SumOfProducts(factors=(formula,))]

    def _resolved(self, monomial: SumOfProducts) -> Formula:
        """The sum as named chains. Where it is no nested mean, it is written out over a discrete variable."""
        pieces = list(monomial.scalars)
        for names, factors in _connected(monomial):
            if not names and not isinstance(factors[0], Term):
                pieces.append(self.rewritten(factors[0]))
            elif chain := self._chain(names, factors):
                name = self._names.setdefault(chain, str(len(self._names)))
                self.chains[name] = chain
                pieces.append(Part(name, ()))
                self._require_few(len(self.chains))
            else:
                pair = self._to_enumerate(names, factors)
                rest = summation(names - {pair}, product_of(factors))
                values = self.data.scale(pair[0]).values
                self._require_few(len(values))
                cases = (monomial for value in values for monomial in self._expanded(substitute(rest, {pair: value})))
                pieces.append(addition(self._resolved(case) for case in cases))
        return product_of(pieces)

    def _to_enumerate(self, names: frozenset[Pair], factors: list[Formula]) -> Pair:
        mentioned = [variable for variable, _ in free_values(product_of(factors))]
        blocking = {
            pair for each in factors if not isinstance(each, Term | Value | Known) for pair in free_values(each)
        }
        blocking |= names - {(e.variable, e.value) for each in factors if isinstance(each, Term) for e in each.events}
        discrete = [name for name in sorted(names) if not self.data.is_continuous(name[0])]
        if not discrete:
            raise NotNested("it is no mean of predictions")
        return min(discrete, key=lambda n: (n not in blocking, mentioned.count(n[0]) < 2, len(self.data.scale(n[0]))))

    def _require_few(self, chains: int) -> None:
        if chains > MOST_CHAINS:
            raise NotNested(f"it would take more than {MOST_CHAINS} regressions")

    def _chain(self, names: frozenset[Pair], factors: list[Formula]) -> Chain | None:
        """The factors in an order in which each averages the one before, or None if there is no such order."""
        numbers = [(factor.variable, factor.name) for factor in factors if isinstance(factor, Value)]
        left = [self._stage(factor, numbers) for factor in factors if isinstance(factor, Term)]
        drawn = sorted(pair for stage in left for pair in stage.events if is_summed(pair))
        knowns = [factor for factor in factors if isinstance(factor, Known)]
        if drawn != sorted(names) or len(left) + len(numbers) + len(knowns) < len(factors):
            return None
        chain: list[Stage] = []
        while left:
            needed = {pair for stage in left for pair in stage.conditions if is_summed(pair)}
            open_names = {pair for stage in chain[-1:] for pair in stage.conditions if is_summed(pair)}
            for stage in sorted(left, key=lambda stage: (not stage.numbers, -len(stage.conditions))):
                own = tuple(each for each in knowns if any(map(is_summed, stage.events.intersection(each.arguments))))
                read = open_names.union(pair for each in own for pair in each.arguments if is_summed(pair))
                if needed.isdisjoint(stage.events) and (wider := self._widened(stage, read - stage.events)):
                    left.remove(stage)
                    wider, knowns = wider._replace(knowns=own), [each for each in knowns if each not in own]
                    merged = chain and self._merged(chain[-1], wider)
                    chain = [*chain[:-1], merged] if merged else [*chain, wider]
                    break
            else:
                return None
        return tuple(chain)

    def _stage(self, term: Term, numbers: Iterable[Pair]) -> Stage:
        events = frozenset((variable, value) for variable, _, value in term.events if value)
        averaged = [term.events[0].variable] if term.is_expectation else [pair[0] for pair in numbers if pair in events]
        conditions = frozenset((variable, value) for variable, _, value in conditions_of(term))
        return Stage(source_of(term, self.available), term.events[0].world, events, tuple(averaged), conditions)

    def _widened(self, stage: Stage, conditions: Iterable[Pair]) -> Stage | None:
        """The stage with more conditions, if the graph says that they change nothing."""
        added = set(conditions) - stage.conditions
        doses = {pair[0] for pair in stage.conditions if not is_summed(pair) and self.data.is_continuous(pair[0])}
        if twins := {pair for pair in added if is_summed(pair) and pair[0] in doses}:  # as in robust/twins.py
            wider = self._widened(stage, added - twins)
            return wider and wider._replace(conditions=wider.conditions | twins)
        wider = stage._replace(conditions=stage.conditions | added)
        variables = [variable for variable, _ in wider.events | wider.conditions]
        if len(set(variables)) < len(variables) or not self.data.holds(self.data.table_for(stage.source), variables):
            return None
        if any(name in dict(added) and (flag, SEEN) not in wider.conditions for name, flag in stage.source.gaps):
            return None
        held = stage.source.held
        left, right, given = (
            tuple(Event(variable, stage.world) for variable in sorted(set(side) - held))
            for side in ([*dict(stage.events), *stage.numbers], dict(added), dict(stage.conditions))
        )
        return wider if not added or self.separated(Statement(left, right, given)) else None

    def _merged(self, inner: Stage, outer: Stage) -> Stage | None:
        """One stage for both, by the tower rule, if the outer one settles all that the inner one is given."""
        settled = outer.events | outer.conditions
        if inner.source != outer.source or outer.numbers or not inner.conditions <= settled:
            return None
        if not self._widened(inner, settled):
            return None
        return outer._replace(
            events=outer.events | inner.events, numbers=inner.numbers, knowns=outer.knowns + inner.knowns
        )


def _connected(monomial: SumOfProducts) -> list[tuple[frozenset[Pair], list[Formula]]]:
    """The monomial's factors, in groups that share no summed name."""
    factors = monomial.factors
    mentions = [
        *(monomial.names & free_values(factor) for factor in factors),
        *(frozenset([name]) for name in sorted(monomial.names)),
    ]
    return [
        (frozenset[Pair]().union(*(mentions[i] for i in group)), [factors[i] for i in group if i < len(factors)])
        for group in linked_groups(mentions)
    ]
