"""The theorem of docs/reference/soundness.md: what the kernel accepts holds wherever both sides have a value.

Set SOUNDNESS_CASES for a longer run, and give pytest `-s` to see the counts.
"""

import itertools
import os
from collections import Counter
from contextlib import suppress

import pytest

import ctfcalc
from ctfcalc.calculus import kernel
from ctfcalc.calculus.kernel import proof
from ctfcalc.calculus.kernel.replay import replay
from ctfcalc.calculus.kernel.rules import RULES, Rule
from ctfcalc.calculus.kernel.steps import Certificate, Step
from ctfcalc.render.ctf import header
from ctfcalc.terms.formula import free_values, terms_in
from ctfcalc.terms.names import is_number
from tests.support.damage import accepts
from tests.support.proposals import dividing_problem, falling_problem, monotone_problem, proposals
from tests.support.sparse_models import SparseModel
from tests.support.strategies import assume, results_of

CASES = int(os.environ.get("SOUNDNESS_CASES", 0))
MODELS, LENGTH, MOST_TERMS = 8, 5, 6


def comparisons(before, after, problem, models, rng):
    """Assert that the formulas are equal wherever both have a value, and count those places."""
    symbols = sorted(pair for pair in free_values(before) | free_values(after) if not is_number(pair[1]))
    count = 0
    for model in models:
        names = {pair: rng.choice(model.domains[pair[0]]) for pair in symbols}
        for variable, own in itertools.groupby(sorted(problem.query_values), key=lambda pair: pair[0]):
            own = list(own)
            unused = [value for value in model.domains[variable] if (variable, value) not in own]
            names |= zip([p for p in own if not is_number(p[1])], rng.sample(unused, len(unused)), strict=False)
        with suppress(ZeroDivisionError):
            if not all(model.value(divisor, names) for divisor in problem.nonzero):
                continue
            one, other = model.value(before, names), model.value(after, names)
            assert None in (one, other) or one == other, f"{before} is {one}, but {after} is {other}"
            count += None not in (one, other)
    return count


def towards_monotonicity(step):
    """Best is monotonicity itself, then dropping settings, then observing what was set."""
    growth = len(str(step.after)) - len(str(step.before))
    drops, observes = step.rule == Rule.CONSISTENCY and growth < 0, step.rule == Rule.INDEPENDENCE and growth > 0
    return step.rule == Rule.MONOTONICITY, drops, observes


def walk(problem, rng):
    """Lines that valid steps lead through, the steps taken, and every step that the kernel accepted on the way."""
    lines, taken, accepted = [problem.query], [], []
    with suppress(ZeroDivisionError):
        while len(taken) < LENGTH and 0 < len(terms_in(lines[-1])) <= MOST_TERMS:
            proposed = proposals(rng, lines[-1], problem)
            valid = [step for step in proposed if accepts(kernel.check_step, step, problem)]
            turned = (Step(rule, after, before) for rule, before, after in proposed)
            accepted += valid + [step for step in turned if accepts(kernel.check_step, step, problem)]
            if rng.random() < 0.7:
                valid.sort(key=towards_monotonicity, reverse=True)
            valid = [step for step in valid if step.after not in lines]
            if not valid:
                break
            state, taken = replay([*taken, valid[0]], problem)
            if state.formula == lines[-1]:
                break
            lines.append(state.settled(problem).formula if rng.random() < 0.2 else state.formula)
    return lines, taken, accepted


def models_of(problem, values, rng):
    return [SparseModel(problem.diagram, values, problem.monotonic, rng) for _ in range(MODELS)]


def steps_and_their_chain_hold(problem, graph, values, rng):
    models, (lines, taken, accepted) = models_of(problem, values, rng), walk(problem, rng)
    counts = Counter(step.rule for step in accepted if comparisons(step.before, step.after, problem, models, rng))
    counts["accepted"] = len(accepted)
    if accepts(kernel.check, Certificate(problem, tuple(taken), lines[-1]), False):
        is_monotone = any(step.rule == Rule.MONOTONICITY for step in taken[1:])
        counts["chains", is_monotone] += bool(comparisons(lines[0], lines[-1], problem, models, rng))
    return counts


def written_proof_holds(problem, graph, values, rng):
    """Some lines are left out, and some proofs run backwards, so that `check` must use all its inferences."""
    lines = walk(problem, rng)[0]
    lines = [line for line in lines[:-1] if rng.random() < 0.8] + lines[-1:]
    lines = lines[::-1] if rng.random() < 0.25 else lines
    assume(len(lines) > 1 and len(terms_in(lines[0])) > 0)
    try:
        report = ctfcalc.check("\n".join([*header(graph, problem.premises), "\n = ".join(map(str, lines))]))
    except ctfcalc.InputError:  # the first line is undefined
        assume(False)
    (checked,) = report.derivations
    if not report:
        return Counter([report.verdict])
    compared = comparisons(lines[0], lines[-1], checked.problem, models_of(problem, values, rng), rng)
    return Counter({("chains", any(line.proof.uses_monotonicity for line in checked.lines[1:])): bool(compared)})


def counted(check, cases, make=monotone_problem):
    counts = sum(results_of(check, make, cases), Counter())
    print(dict(counts))
    return counts


def test_accepted_steps_and_derivations_hold_in_models_with_structural_zeros():
    counts = counted(steps_and_their_chain_hold, CASES or 60)
    assert counts["chains", True] and counts["chains", False]
    assert [rule for rule in RULES if not counts[rule]] == []


def test_accepted_written_proofs_hold_in_models_with_structural_zeros():
    counts = counted(written_proof_holds, CASES // 4 or 80)
    assert counts["chains", True] and counts["chains", False]


@pytest.mark.parametrize("check", [steps_and_their_chain_hold, written_proof_holds])
def test_proofs_that_divide_by_a_difference_hold_where_it_is_not_zero(check):
    assert counted(check, CASES // 4 or 15, dividing_problem)["chains", False]


@pytest.mark.parametrize("check", [steps_and_their_chain_hold, written_proof_holds])
def test_the_search_finds_a_false_proof_if_monotonicity_may_follow_any_step(check, monkeypatch):
    monkeypatch.setattr(proof, "step_keeps_possible", lambda *_: True)
    monkeypatch.setattr(proof, "_keeps_possible", lambda *_: True)
    monkeypatch.setattr("tests.support.strategies._shrink", lambda *_: None)
    with pytest.raises(AssertionError, match=" but "):
        results_of(check, monotone_problem, 300)


@pytest.mark.parametrize("check", [steps_and_their_chain_hold, written_proof_holds])
def test_proofs_hold_where_an_effect_falls(check):
    assert counted(check, CASES // 4 or 45, falling_problem)["chains", True]
