"""Strategies for formulas whose names are hard to print and to read back."""

from fractions import Fraction

from hypothesis import settings
from hypothesis import strategies as st

from ctfcalc.terms import formula
from ctfcalc.terms.events import Event
from ctfcalc.terms.names import is_number
from ctfcalc.terms.values import normal_value

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
HOSTILE = ["X", "x", "x'", "x*", "x*'", "y_x", "P", "E", "do", "sum", "value", "o", "latent", "_", "1", "-2.5", "a b"]
HOSTILE += ["a.b", '"', "\\", "#", "_||_", "a\nb", "é", "शिक्षा", "x′", "²", "]"]
names = st.sampled_from(HOSTILE[:3]) | st.sampled_from(HOSTILE) | st.text(min_size=1, max_size=3)
values = names.map(normal_value).filter(bool)
pairs = st.tuples(names, values.filter(lambda value: not is_number(value)))


def _worlds(inner):
    settings = st.builds(Event, names, st.just(()), values) | st.builds(Event, names, inner, st.just(""))
    return st.lists(settings, max_size=2, unique_by=lambda event: event.variable).map(lambda each: tuple(sorted(each)))


worlds = st.recursive(st.just(()), _worlds, max_leaves=3)
counterfactuals = st.builds(Event, names, worlds, st.just(""))
events = st.builds(Event, names, worlds, values)
terms = st.builds(
    formula.term, st.lists(events, min_size=1, max_size=2) | st.tuples(counterfactuals), st.lists(events, max_size=1)
)
numbers = st.sampled_from([-2, -1, Fraction(-1, 2), Fraction(2, 3), 1, 3]).map(
    lambda number: formula.Number(Fraction(number))
)
leaves = (
    terms
    | numbers
    | pairs.map(lambda pair: formula.Value(*pair))
    | st.builds(formula.Part, st.just("Q1"), st.tuples(pairs))
)


@st.composite
def _sums(draw, inner):
    body = draw(inner)
    free = sorted(pair for pair in formula.free_values(body) if not is_number(pair[1]))
    return formula.summation(
        draw(st.sets(st.sampled_from(free) | pairs if free else pairs, min_size=1, max_size=2)), body
    )


def _compounds(inner):
    several = st.lists(inner, min_size=2, max_size=3)
    not_number = inner.filter(lambda each: not isinstance(each, formula.Number))
    ratios = st.builds(formula.ratio, inner, not_number) | st.builds(formula.ratio, not_number, inner)
    return (
        several.map(formula.product)
        | several.map(formula.addition)
        | ratios
        | st.builds(formula.power, inner, st.just(2))
        | _sums(inner)
    )


formulas = st.recursive(leaves, _compounds, max_leaves=6)
