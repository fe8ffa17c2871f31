"""Every reason that is printed is true in exact models, and an answer says truly whether it spans worlds."""

from collections import Counter
from itertools import product

import pytest

import ctfcalc
from ctfcalc.calculus.explain.reasons import because
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.worlds import is_cross_world, spans_worlds
from ctfcalc.render.formats import record_of
from ctfcalc.terms.events import Event, Statement, values_in, walk
from ctfcalc.terms.formula import events_in, term, terms_in
from ctfcalc.terms.names import is_number
from ctfcalc.terms.phrase import Symbol
from tests.support import generators
from tests.support.strategies import assume, results_of

MEDIATION = "C -> X -> W -> Y; X -> Y; C -> W; C -> Y"
PLAN = "L0 -> A0 -> L1 -> A1 -> Y; L0 -> L1 -> Y; A0 -> A1; A0 -> Y; L0 -> Y"


@pytest.mark.parametrize("derivation", [True, False])
@pytest.mark.parametrize(
    ("query", "graph", "expected"),
    [
        ("NDE(X, Y, W)", MEDIATION, True),
        ("CtfDE(X, Y, W)", MEDIATION, True),
        ("CtfDE(X, Y, W)", "X -> W -> Y; X -> Y", True),
        ("E(Y[X=0, A=A[X=1], B=B[X=0]])", "X -> A -> Y; X -> B -> Y; X -> Y", True),
        ("P(Y[X=1]=1 | W=1)", "W <- X -> Y", True),
        ("E(Y[A0=1, A1=1])", PLAN, False),
        ("P(y_x)", "X -> W -> Y; X <-> Y", False),
        ("CDE(X, Y, W=w)", MEDIATION, False),
        ("ETT(X, Y)", MEDIATION, False),
        ("NIE(X, Y, W)", "X -> W -> Y", False),
        ("NDE(X, Y, W) + E(Y[X=1]) - E(Y[X=1, W=W[X=0]])", MEDIATION, False),
    ],
)
def test_an_answer_says_whether_it_spans_worlds(query, graph, expected, derivation):
    answer = ctfcalc.identify(query, graph, derive=derivation)
    assert answer.cross_world == record_of(answer)["cross_world"] == expected
    assert ("across worlds" in " ".join(answer.text().split())) == expected


def test_monotonicity_is_no_independence():
    answer = ctfcalc.identify("PN(X, Y)", "X -> Y", domains="binary", monotonic="X -> Y")
    assert answer.verdict == "identified" and not answer.cross_world


def test_the_assumptions_list_the_independences():
    answer = ctfcalc.identify("ATE(X, Y)", "Z -> X -> Y; Z -> Y")
    assert "Independences used: Y_x ⊥ X | Z." in answer.text()
    assert record_of(answer)["independences"] == [{"statement": "Y[X=x] _||_ X | Z", "cross_world": False}]


class Judge:
    """Claims about counterfactuals, judged in one exact model at one choice of the values' names."""

    def __init__(self, model, events, rng):
        self.model, self.rng = model, rng
        named = sorted(pair for pair in values_in(events) if not is_number(pair[1]))
        self.names = {pair: rng.choice(model.domains[pair[0]]) for pair in named}

    def chance(self, *events):
        return self.model.evaluate(term(events), self.names) if events else 1

    def at(self, counterfactuals):
        return [each._replace(value=self.rng.choice(self.model.domains[each.variable])) for each in counterfactuals]

    def independent(self, statement):
        left, right, given = map(self.at, (statement.left, statement.right, statement.given))
        both = self.chance(*left, *right, *given) * self.chance(*given)
        return both == self.chance(*left, *given) * self.chance(*right, *given)

    def equal(self, one, other, given=()):
        values = self.model.domains[one.variable]
        return not any(
            self.chance(one._replace(value=a), other._replace(value=b), *given)
            for a, b in product(values, values)
            if a != b
        )

    def unmoved(self, variable, idle, cut):
        """Whether, once `cut` is set, setting `idle` too leaves the variable as it is."""
        held = sorted(self.at(cut))
        return self.equal(Event(variable, tuple(held)), Event(variable, tuple(sorted(held + self.at(idle)))))


def split(pieces, separator):
    groups = [[]]
    for piece in pieces:
        groups += [[]] if piece == separator else []
        groups[-1] += [] if piece == separator else [piece]
    return groups


def events_among(pieces):
    return [piece for piece in pieces if isinstance(piece, Event)]


def claims(rule, pieces, judge):
    """The truth of each claim that the words of a reason make."""
    if rule == Rule.INDEPENDENCE:
        yield from (judge.independent(piece) for piece in pieces if isinstance(piece, Statement))
    elif rule == Rule.CONSISTENCY:
        given = events_among(piece for group in split(pieces, " given ")[1:] for piece in group)
        for place in (place for place, piece in enumerate(pieces) if piece == Symbol("=")):
            yield judge.equal(pieces[place - 1], pieces[place + 1], given)
    elif rule == Rule.EXCLUSION:
        for clause in filter(events_among, split(pieces, "; ")):
            if " are one node of the AMWN" in clause:
                yield judge.equal(*events_among(clause))
            else:
                said, *once = map(events_among, split(clause, " once the edges into "))
                yield judge.unmoved(said[-1].variable, said[:-1], once[0] if once else [])
    elif rule == Rule.CONTRADICTION:
        yield not judge.chance(*events_among(pieces))
    elif rule == Rule.EFFECTIVENESS:
        yield judge.chance(*events_among(pieces)) == 1


def any_query(rng, names):
    """Random terms across worlds are seldom identifiable, so natural effects are mixed in."""
    if rng.random() < 0.7:
        return generators.query(rng, names)
    cause, mediator, outcome = rng.sample(names, 3)
    return f"P({outcome}[{cause}=1, {mediator}={mediator}[{cause}=0]]=1)"


def test_every_reason_is_true():
    def check(graph, query, rng):
        effort = rng.choice([0, 1])
        answer = ctfcalc.identify(query, graph, available="all", effort=effort, try_binary=False, remedies=False)
        assume(answer.derivation)
        problem, model, judged = answer.derivation.problem, generators.model_of(graph.diagram, rng), Counter()
        for step in answer.derivation:
            reason, events = because(step, problem), events_in(step.before) + events_in(step.after)
            if step.rule == Rule.CONTRADICTION and not all(is_number(value) for _, value in values_in(events)):
                continue  # it may rest on two names being different values
            truths = list(claims(step.rule, reason.pieces, Judge(model, events, rng)))
            assert all(truths), (step, str(reason))
            judged[step.rule] += len(truths)
            assert {event.variable for event in events_among(reason.pieces)} <= {e.variable for e in walk(events)}
        if not any(spans_worlds(each, problem.diagram) for each in terms_in(problem.query)):
            assert not any(is_cross_world(step, problem.diagram) for step in answer.derivation)
        unproved = ctfcalc.identify(query, graph, available="all", derive=False)
        assert unproved.cross_world == answer.cross_world
        return judged + Counter([answer.cross_world])

    seen = sum(results_of(check, lambda rng: generators.graph_with(rng, any_query, 3, 4), 200), Counter())
    assert all(seen[kind] > 4 for kind in (Rule.CONSISTENCY, Rule.INDEPENDENCE, Rule.EXCLUSION, True, False)), seen
