"""The range of arithmetic on quantities that are each known only to lie in a range.

Interval arithmetic is exact if each quantity occurs once. Otherwise it lets the occurrences differ: for p from 0 to 1
it says that `p * (1 - p)` may be 1. That excess shrinks with the ranges, so they are halved again and again, and only
the pieces that may hold the least or the greatest value are kept (branch and bound).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from ctfcalc.estimation.data.samples import Scale
from ctfcalc.estimation.evaluation import Bound, SpanEvaluator
from ctfcalc.estimation.spans import HUGE, UNBOUNDED, Span, constant, multiply
from ctfcalc.terms.formula import (
    MINUS_ONE,
    ONE,
    Formula,
    Known,
    Part,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    addition,
    factors_of,
    knowns_in,
    map_children,
    of_kind,
    operands_of,
    power,
    product,
    ratio,
    subformulas,
    terms_in,
)

MOST_PIECES = 1 << 15  # at one time, for all draws together
MOST_HALVINGS = 48  # of each quantity
REACHED = 1e-6  # an end counts as attained if some point comes this near, as a share of its size


class Image(NamedTuple):
    """`span` holds every value of the arithmetic. If it `is_tight`, no narrower range does."""

    span: Span
    is_tight: bool


def _with_parts(parts: Mapping[str, Span], observed: SpanEvaluator | None = None) -> SpanEvaluator:
    evaluator = SpanEvaluator(lambda variable: Scale(()), {}, observed=observed)
    evaluator.parts.update(parts)
    return evaluator


def combine(formula: Formula, parts: Mapping[str, Span], observed: Mapping[str, Span] | None = None) -> Span:
    """The value of arithmetic on numbers and named parts, by interval arithmetic. Draws come with what was observed."""
    return _with_parts(parts, _with_parts(observed) if observed else None).evaluate(formula)


def image(formula: Formula, parts: Mapping[str, Span]) -> Image:
    """The range of arithmetic on numbers and named parts, when each part takes one value from its own range."""
    plain = combine(formula, parts)
    if not _repeated(formula, parts):
        return Image(plain, True)
    formula = _cancelled(formula)
    low, low_met = _least(formula, parts)
    high, high_met = _least(Product((MINUS_ONE, formula)), parts)
    return Image(Span((), np.maximum(low, plain.low), np.minimum(-high, plain.high)), low_met and high_met)


def range_of(formula: Formula, evaluate: Callable[[Formula], Span]) -> Span:
    """What `evaluate` gives for the formula, narrowed by the fact that a repeated term or sum has only one value."""
    span = evaluate(formula)
    if span.is_exact:
        return span
    names: dict[Formula, Part] = {}

    def named(inner: Formula) -> Formula:
        if isinstance(inner, Term | Sum | Part | Value):
            return names.setdefault(inner, Part(str(len(names)), ()))
        return map_children(inner, named)

    outline = named(formula)
    if sum(isinstance(inner, Part) for inner in subformulas(outline)) == len(names):
        return span
    narrow = image(outline, {part.name: evaluate(inner) for inner, part in names.items()}).span
    return Span((), np.maximum(span.low, narrow.low), np.minimum(span.high, narrow.high))


def _repeated(formula: Formula, parts: Mapping[str, Span]) -> list[str]:
    """The parts that occur more than once and have a range to halve."""
    uses = Counter(inner.name for inner in of_kind(formula, Part))
    return [name for name, count in uses.items() if count > 1 and (parts[name].low < parts[name].high).any()]


def _cancelled(formula: Formula) -> Formula:
    """With `a / (a + b)` as `1 / (1 + b / a)`, and common factors cancelled. No halving gets away from a 0 / 0."""
    formula = map_children(formula, _cancelled)
    if not isinstance(formula, Ratio):
        return formula
    others = list(operands_of(formula.denominator))
    if len(others) > 1 and formula.numerator in others:
        others.remove(formula.numerator)
        return Ratio(ONE, addition([ONE, Ratio(addition(others), formula.numerator)]))
    above, below = _exponents(formula.numerator), _exponents(formula.denominator)
    return ratio(*(product(power(*pair) for pair in side.items()) for side in (above - below, below - above)))


def _exponents(formula: Formula) -> Counter[Formula]:
    found: Counter[Formula] = Counter()
    for factor in factors_of(formula):
        found.update({factor.base: factor.exponent} if isinstance(factor, Power) else [factor])
    return found


def _least(formula: Formula, parts: Mapping[str, Span]) -> tuple[np.ndarray, bool]:
    """For each draw, a number that the formula is never below. And whether the formula attains them all."""
    if not (repeated := _repeated(formula, parts)):
        return combine(formula, parts).low, True
    ends = np.array(np.broadcast_arrays(*(end for span in parts.values() for end in (span.low, span.high))))
    lows, highs, draws = ends[::2], ends[1::2], ends.shape[1]
    rows = [list(parts).index(name) for name in repeated]
    draw_of = np.arange(draws)  # for each piece, which is a column of `lows` and `highs`
    attained = np.full(draws, HUGE)  # the least value at the centre of a piece
    settled = attained.copy()  # the least lower limit of the pieces that are no longer halved

    def over(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        return combine(formula, {name: Span((), *pair) for name, *pair in zip(parts, lows, highs, strict=True)}).low

    size = np.zeros(draws)  # of the value at the first centre
    for step in range(MOST_HALVINGS * len(rows), -1, -1):
        least, middles = over(lows, highs), (lows[rows] + highs[rows]) / 2
        centre_lows, centre_highs = lows.copy(), highs.copy()
        centre_lows[rows] = centre_highs[rows] = middles
        np.minimum.at(attained, draw_of, over(centre_lows, centre_highs))
        size = np.where(size, size, abs(attained))
        kept = least < attained[draw_of]
        kept &= step > 0 and 2 * np.count_nonzero(kept) <= MOST_PIECES
        np.minimum.at(settled, draw_of[~kept], least[~kept])
        if not (count := np.count_nonzero(kept)):
            break
        lows, highs, draw_of = (np.tile(each[..., kept], 2) for each in (lows, highs, draw_of))
        turn = step % len(rows)
        highs[rows[turn], :count] = lows[rows[turn], count:] = middles[turn, kept]
    is_met = attained - settled <= REACHED * np.maximum(abs(attained), size * (size < UNBOUNDED))
    return np.where(is_met, attained, settled), bool(is_met.all())


def _as_mean(formula: Formula) -> tuple[set[Known], Term, list[Term]] | None:
    """A sum's known functions, its one probability and its means, if the first two weigh at most 1 in all."""
    if not isinstance(formula, Sum):
        return None
    factors = factors_of(formula.body)
    knowns, terms = ([each for each in factors if isinstance(each, kind)] for kind in (Known, Term))
    chances = [each for each in terms_in(formula) if not each.is_expectation]
    if (
        len(chances) != 1
        or len(knowns + terms) < len(factors)
        or not all(each.arguments for each in knowns_in(formula))
    ):
        return None
    drawn = {(event.variable, event.value) for event in chances[0].events}
    drawn.update(each.arguments[0] for each in knowns_in(formula) if each.function.is_policy)
    means = [each for each in terms_in(formula) if each.is_expectation]
    return (set(knowns_in(formula)), chances[0], means) if drawn.issuperset(formula.names) else None


def _is_conditional(numerator: Formula, denominator: Formula) -> bool:
    """Whether the denominator is the probability of some of the numerator's events."""
    if not ((above := _as_mean(numerator)) and (below := _as_mean(denominator))) or below[2]:
        return False
    return below[0] <= above[0] and set(below[1].events) <= set(above[1].events) and below[1].given == above[1].given


class Ignorance(SpanEvaluator):
    """The range of a query before any counting: each probability is from 0 to 1, and each mean within its extremes."""

    def __init__(self, scale: Callable[[str], Scale], extent: Callable[[str], Scale]) -> None:
        super().__init__(scale, {})
        self.extent = extent

    def evaluate(self, formula: Formula, bound: Bound = frozenset()) -> Span:
        """A sum with a known function is not gone through, since it may run over a continuous variable."""
        if isinstance(formula, Ratio) and _is_conditional(formula.numerator, formula.denominator):
            formula = formula.numerator
        if not (isinstance(formula, Sum) and knowns_in(formula)):
            return super().evaluate(formula, bound)
        if not (parts := _as_mean(formula)):
            return constant(-HUGE, HUGE)
        return reduce(multiply, (self.term(each, bound) for each in parts[2]), constant(0, 1))

    def term(self, term: Term, bound: Bound) -> Span:
        if term.is_expectation:
            numbers = self.extent(term.events[0].variable).numbers(term.events[0].variable)
            return constant(numbers.min(), numbers.max())
        return constant(1) if all(len(self.scale(event.variable)) == 1 for event in term.events) else constant(0, 1)
