"""Random problems under monotonicity and small domains, and steps to try on them. Many of the steps are false."""

import itertools
from dataclasses import replace

from ctfcalc.calculus import rewrites
from ctfcalc.calculus.kernel import domain_laws, laws
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import RULES, Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.graphs.network import Network
from ctfcalc.identification.prove.factoring import lay_out, one_fraction
from ctfcalc.identification.prove.simplifying import folding_steps
from ctfcalc.terms.algebra import expand
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.formula import (
    ONE,
    ZERO,
    Sum,
    Term,
    addition,
    bound_names,
    difference,
    free_values,
    negative,
    probability,
    product,
    ratio,
    subformulas,
    summation,
    term,
    terms_in,
)
from ctfcalc.terms.names import Names
from ctfcalc.terms.premises import Falling, Premises
from ctfcalc.terms.substitution import rename_sums, substitute
from tests.support import generators
from tests.support.damage import damaged


def _responses(rng, names, cause, effect):
    """Two responses of the effect, at two values of the cause, perhaps with other variables held."""
    held = {name: rng.choice("01") for name in names[: names.index(effect)] if name != cause and rng.random() < 0.6}
    outcomes = rng.choice(["10", "10", "10", "01", "11"])
    return [Event(effect, world_of(held | {cause: at}), value) for at, value in zip("01", outcomes, strict=True)]


def monotone_problem(rng):
    """The problem, its graph, and the values that each variable has in its models, declared or not."""
    drawn = generators.graph(rng, 3, 4)
    names = drawn.variables
    pairs = {tuple(sorted(rng.sample(names, 2))) for _ in range(rng.choice([1, 1, 2, 0]))}
    joined = sorted(pairs)
    if rng.random() < 0.4:  # a mediator joins the pair, so that the effect may fall along an edge
        pairs, joined = {(names[0], names[2])}, list(itertools.combinations(names[:3], 2))
    graph = Graph(names, tuple(dict.fromkeys([*drawn.edges, *(Edge(a, "->", b) for a, b in joined)])))
    values = {name: ("0", "1", "2") if rng.random() < 0.2 else ("0", "1") for name in names}
    declared = {name: values[name] for name in names if rng.random() < 0.7}
    query = generators.query(rng, names)
    if pairs and rng.random() < 0.7:
        responses, extra = _responses(rng, names, *min(pairs)), generators.events(rng, names, [0, 0, 1])
        query = rng.choice(
            [term(responses + extra), term(responses, extra), term(responses[:1] + extra, responses[1:])]
        )
    if rng.random() < 0.2:
        symbolic = rng.choice(names)
        query = substitute(query, {(symbolic, "0"): "p", (symbolic, "1"): "q"})
    return Problem(query, graph.diagram, Premises(domains=declared, monotonic=frozenset(pairs))), graph, values


def dividing_problem(rng):
    """One that assumes a difference not to be 0. The query may be a mean over it, with the divisor inside the sum."""
    problem, graph, values = monotone_problem(rng)
    names = graph.variables
    one, other = (term([Event(rng.choice(names[1:]), world_of({names[0]: at}), "1")]) for at in "01")
    divisor = difference(one, other)
    if rng.random() < 0.5:
        mean = rewrites.weighted_sum(names[-1], "v", ratio(term([Event(names[-1], (), "v")]), divisor))
        problem = replace(problem, query=mean)
    return replace(problem, nonzero=(divisor,) * (rng.random() < 0.7)), graph, values


def _natural(subject, problem):
    """The events that say that each setting, but for those of a monotone cause, is what would have happened anyway."""
    causes = {cause for cause, _ in problem.monotonic}
    return [
        setting._replace(world=tuple(s for s in event.world if s.variable in causes))
        for event in subject.events
        for setting in event.world
        if setting.value and setting.variable not in causes
    ]


def _on_term(rng, subject, problem, names):
    variables, (events, given) = problem.diagram.variables, subject
    natural = _natural(subject, problem)
    extra = rng.choice(
        [natural, natural[:1], [events[0]._replace(value="0")], generators.events(rng, variables, [1, 2])]
    )
    yield Rule.INDEPENDENCE, term(events, [*given, *natural])
    yield Rule.INDEPENDENCE, term(events, [*given, *extra])
    yield Rule.INDEPENDENCE, term(events, [event for event in given if rng.random() < 0.5])
    yield Rule.CONSISTENCY, rewrites.reduced(subject)
    yield Rule.CONSISTENCY, rewrites.lifted(subject, problem.diagram)
    yield Rule.EXCLUSION, rewrites.excluded(subject, Network(problem.diagram))
    yield Rule.UNNESTING, rewrites.unnested(subject, names)
    yield Rule.EFFECTIVENESS, laws.without_certain(subject)
    yield Rule.EFFECTIVENESS, term(events, [*given, Event(variables[0], world_of({variables[0]: "0"}), "0")])
    yield Rule.REPETITION, laws.without_repeats(subject)
    yield Rule.CONTRADICTION, ZERO
    yield Rule.MONOTONICITY, ZERO
    summed = [event._replace(value=names.fresh(event.variable)) for event in extra]
    bound, weight = [(event.variable, event.value) for event in summed], probability(summed, given)
    yield Rule.CONDITIONING, summation(bound, product([term(events, [*given, *summed]), weight]))
    if subject.is_expectation:
        yield Rule.EXPECTATION, rewrites.over_values(subject, names)
        return
    yield Rule.MARGINALISATION, summation(bound, term([*events, *summed], given))
    yield Rule.CONDITIONAL, ratio(term(events + given), probability(given))
    if extra:
        cases = (term([*events, extra[0]._replace(value=value)], given) for value in "01")
        yield Rule.CASE_SPLIT, addition(cases)
        yield Rule.ALGEBRA, ratio(product([subject, term(extra)]), term(extra))
    first, *others = rng.sample(events, len(events))
    yield Rule.CHAIN_RULE, product([probability(others, [*given, first]), term([first], given)])
    opposite = first._replace(value={"0": "1", "1": "0", "p": "q"}.get(first.value, "p"))
    yield Rule.COMPLEMENT, addition([probability(others, given), negative(term([*others, opposite], given))])


def proposals(rng, line, problem):
    """Steps that apply somewhere in the line, in random order: some as proposed, some turned round or damaged."""
    names = Names(problem.named_values | free_values(line) | bound_names(line))
    steps = list(folding_steps(line, problem))
    if subjects := terms_in(line):
        subject = rng.choice(subjects)
        steps += [Step(rule, subject, after) for rule, after in _on_term(rng, subject, problem, names)]
    if not isinstance(line, Term):
        steps += [Step(Rule.ALGEBRA, line, rename_sums(way(line), problem.named_values)) for way in (expand, lay_out)]
        steps += [Step(Rule.ALGEBRA, line, rename_sums(f, problem.named_values)) for f in [one_fraction(line)] if f]
    for divisor in (*problem.nonzero, *map(negative, problem.nonzero), difference(line, ONE))[: 3 * bool(subjects)]:
        steps.append(Step(Rule.ALGEBRA, line, ratio(product([line, divisor]), divisor)))
    for total in (inner for inner in subformulas(line) if isinstance(inner, Sum)):
        steps.append(Step(Rule.CASE_SPLIT, total, domain_laws.cases_of(total, total.names[0], problem)))
    steps += [step._replace(after=damaged(rng, step.after, problem.diagram.variables)) for step in steps[::2]]
    steps += [step._replace(rule=rng.choice(RULES)) for step in steps[::5]]
    steps = [step for step in dict.fromkeys(steps) if step.before != step.after]
    return rng.sample(steps, len(steps))


def falling_problem(rng):
    """A monotone problem in which most pairs fall."""
    problem, graph, values = monotone_problem(rng)
    pairs = [Falling(pair) if rng.random() < 0.8 else pair for pair in sorted(problem.monotonic)]
    for cause in sorted({pair[0] for pair in pairs} if rng.random() < 0.7 else ()):  # so that queries meet reversals
        problem = replace(problem, query=substitute(problem.query, {(cause, "0"): "1", (cause, "1"): "0"}))
    return problem.assuming(monotonic=frozenset(pairs)), graph, values
