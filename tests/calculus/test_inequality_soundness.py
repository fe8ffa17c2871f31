"""What the kernel accepts of inequalities holds wherever both sides have a value, in models with structural zeros.

Set SOUNDNESS_CASES for a longer run, and give pytest `-s` to see the counts.
"""

import itertools
import os
from collections import Counter
from contextlib import suppress
from fractions import Fraction

import ctfcalc
from ctfcalc.calculus.kernel import inequality, proof
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.render.ctf import header
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.formula import (
    MINUS_ONE,
    ONE,
    ZERO,
    Addition,
    Maximum,
    Minimum,
    Number,
    Power,
    Product,
    Ratio,
    Sum,
    difference,
    free_values,
    term,
)
from ctfcalc.terms.names import is_number
from tests.support import generators
from tests.support.proposals import monotone_problem
from tests.support.sparse_models import SparseModel
from tests.support.strategies import assume, results_of

CASES = int(os.environ.get("SOUNDNESS_CASES", 0))
MODELS = 6


def comparisons(larger, smaller, problem, values, rng):
    """Assert the inequality wherever the query and both sides have a value, and count those places."""
    symbols = sorted(pair for pair in free_values(Addition((larger, smaller))) if not is_number(pair[1]))
    count = 0
    for model in (SparseModel(problem.diagram, values, problem.monotonic, rng) for _ in range(MODELS)):
        names = {pair: rng.choice(values[pair[0]]) for pair in symbols}
        for variable, own in itertools.groupby(sorted(problem.query_values), key=lambda pair: pair[0]):
            own = list(own)
            unused = [value for value in values[variable] if (variable, value) not in own]
            names |= zip([p for p in own if not is_number(p[1])], rng.sample(unused, len(unused)), strict=False)
        with suppress(ZeroDivisionError):
            found = [model.value(each, names) for each in (larger, smaller, problem.query)]
            assert None in found or found[0] >= found[1], f"{larger} is {found[0]}, but {smaller} is {found[1]}"
            count += None not in found
    return count


def ordered_pair(rng, problem):
    """Two formulas, of which the first is often the larger, and what monotonicity must rule out for that."""
    variables = problem.diagram.variables
    events, more, given = (generators.events(rng, variables, sizes) for sizes in ([1, 2], [1], [0, 0, 1, 2]))
    if rng.random() < 0.3:
        events = [Event(variables[0], (), "s")]  # a name that ranges, or is summed
    pairs = [(term(events, given), term([*events, *more], given), []), (ONE, term(events, given), [])]
    for cause, effect in sorted(problem.monotonic):
        low, high = (Event(effect, world_of({cause: at}), "1") for at in "01")
        pairs += [(term([high], given), term([low], given), [term([low, high._replace(value="0")], given)])] * 2
    return rng.choice(pairs)


def shaped(rng, pairs, variable):
    """One random shape, filled with the first of some pairs and with the second."""
    sides, (a, b, _) = rng.choice(pairs)[:2], rng.choice(pairs)
    for _ in range(rng.randint(0, 3)):
        constant = rng.choice([a, b, difference(a, Number(Fraction(1, 2))), difference(b, a), MINUS_ONE, ZERO])
        others = rng.choice([(constant, constant), (constant, constant), (a, b), (b, a)])
        operation = rng.choice(
            [
                Addition,
                Product,
                Maximum,
                Minimum,
                lambda both: Ratio(*both),
                lambda both: difference(*both),
                lambda both: Power(both[0], 2),
                lambda both: Sum(((variable, "s"),), both[0]),
            ]
        )
        order = rng.choice([1, -1])
        sides = [operation(both[::order]) for both in zip(sides, others, strict=True)]
    return sides


def inferences_hold(problem, graph, values, rng):
    pairs, facts, counts = [ordered_pair(rng, problem) for _ in range(2)], [], Counter()

    def same(formula):
        return proof.by_steps(problem, formula, (), formula)

    def note(name, found):
        if comparisons(found.larger, found.smaller, problem, values, rng) and found.larger != found.smaller:
            counts[name, found.uses_monotonicity] += 1
        return found

    for a, b, reversals in pairs:
        for sides in (a, b), (b, a):
            with suppress(InvalidStep):
                facts.append(
                    note("slack", inequality.by_slack(same(inequality.gap(*sides, reversals)), *sides, reversals))
                )
    for _ in range(6):
        start, bound = rng.sample(shaped(rng, pairs, problem.diagram.variables[0]), 2)
        for is_lower in (True, False):
            with suppress(InvalidStep, ZeroDivisionError):
                note("parts", inequality.by_parts(same(start), facts, bound, is_lower, rng.random() < 0.5))
            with suppress(InvalidStep, ZeroDivisionError):
                note("lines", inequality.by_lines(problem, [start, bound], facts, is_lower))
    return counts


def written_chain_holds(problem, graph, values, rng):
    pairs = [ordered_pair(rng, problem) for _ in range(2)]
    lines = rng.sample(shaped(rng, pairs, problem.diagram.variables[0]), 2)
    relation = rng.choice([">=", "<="])
    lines += [(Minimum if relation == ">=" else Maximum)((lines[-1], pairs[0][0]))] * (rng.random() < 0.3)
    try:
        report = ctfcalc.check("\n".join([*header(graph, problem.premises), f"\n {relation} ".join(map(str, lines))]))
    except ctfcalc.InputError:  # the first line is undefined
        assume(False)
    (checked,) = report.derivations
    ends = (checked.problem.query, checked.lines[-1].formula)[:: 1 if relation == ">=" else -1]
    return Counter([report.verdict if not report or comparisons(*ends, checked.problem, values, rng) else "no value"])


def counted(check, cases):
    counts = sum(results_of(check, monotone_problem, cases), Counter())
    print(dict(counts))
    return counts


def test_accepted_inferences_hold():
    counts = counted(inferences_hold, CASES or 60)
    assert all(counts[each] for each in itertools.product(["slack", "parts", "lines"], [False, True]))


def test_accepted_written_chains_hold():
    counts = counted(written_chain_holds, CASES // 10 or 8)
    assert counts["correct"] and counts["wrong"]
