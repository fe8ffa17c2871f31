"""Data from other populations."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

import ctfcalc
from ctfcalc import calculus
from ctfcalc.calculus.kernel.form import InvalidStep, check_form
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.identification.prove import construction
from ctfcalc.inputs import as_problem
from ctfcalc.models.random import random_model
from ctfcalc.render.formats import record_of
from ctfcalc.terms.events import Event, Root
from ctfcalc.terms.formula import Term, map_children
from ctfcalc.terms.populations import in_place, place_of
from tests.support import generators
from tests.support.strategies import results_of

AGE = "Z -> X -> Y; Z -> Y; X <-> Y; differs trial: Z"
FORMULA = "sum[z](P@trial(y | do(x), z) * P(z))"


def _about(formula, choose):
    if isinstance(formula, Term):
        return in_place(formula, choose())
    return map_children(formula, lambda child: _about(child, choose))


def _label(rng, names, population, partial):
    held, at = rng.sample(names[:-1], rng.choice([0, 1, 1])), population and f"@{population}"
    if partial and rng.random() < 0.7:
        shown = rng.sample([name for name in names if name not in held], rng.randint(1, len(names) - 1))
        given = [f"do({name})" for name in held] + [shown.pop() for _ in shown[1:2] if rng.random() < 0.3]
        return f"P{at}({', '.join(shown)}{' | ' * bool(given)}{', '.join(given)})"
    return (f"do({held[0]})" if held else "obs") + at


def problem(rng, partial=False):
    """A query about the target or the sources, on a graph with one or two sources."""
    graph = generators.graph(rng, 3, 4 + (not partial))
    names, sources = graph.variables, ["north", "south"][: rng.randint(1, 2)]
    graph = replace(graph, differs={each: frozenset(rng.sample(names, rng.randint(1, 2))) for each in sources})
    available = [_label(rng, names, each, partial) for each in ["", *sources] for _ in range(rng.randint(1, 2))]
    query = rng.choice([generators.query, generators.effect])(rng, names)
    return graph, str(_about(query, lambda: place_of(rng.choice(["", "", *sources]), sources))), available


def check(graph, query, available, rng):
    """An estimand has the query's value in a model of all the populations, and what is printed reads back."""
    answer = ctfcalc.identify(query, graph, available, try_binary=False)
    if answer.verdict != "identified":
        return answer.verdict
    model = random_model(as_problem(answer.query, graph).diagram, 2, rng.randrange(10**6))
    assert generators.agree(answer.query, answer.formula, model, rng)
    assert generators.agree(answer.query, ctfcalc.identify(query, graph, available, derive=False).formula, model, rng)
    for step in answer.derivation:
        assert [parse_query(str(side), graph).formula for side in step[1:] if isinstance(side, Term)] == [
            side for side in step[1:] if isinstance(side, Term)
        ]
    return "transported" if "Transport" in answer.text() else "identified"


@pytest.mark.parametrize("partial", [False, True])
def test_estimands_are_right(partial):
    counts = Counter(results_of(check, lambda rng: problem(rng, partial), 60))
    assert counts["transported"] >= 3 and counts["not_identifiable"] >= 5


def test_each_no_has_two_models_that_agree_on_the_data():
    def refuted(graph, query, available, rng):
        answer = ctfcalc.identify(query, graph, available, derive=False, countermodels=True)
        if answer.verdict != "not_identifiable" or not isinstance(answer.query, Term):
            return False
        assert len(set(answer.countermodels.values)) == 2
        assert answer.countermodels.models[0].domains["@north"] == ("0", "1")
        return True

    assert sum(results_of(refuted, problem, 60)) >= 5


@pytest.mark.parametrize("target", ["obs", "P(Z)"])
def test_pearl_and_bareinboims_formula(target):
    answer = ctfcalc.identify("P(y | do(x))", AGE, ["do(X)@trial", target])
    assert answer.estimand == ctfcalc.parse(FORMULA, AGE)
    rules = [step["rule"] for step in record_of(answer)["steps"]]
    assert len(rules) <= 5 and rules.count("transport") == 1
    assert "P@trial(y_x | z_x) P(z)" in answer.text()
    assert r"P{@}\mathrm{trial}" in answer.latex()
    assert all(each.count("@trial") == each.count("P@trial") for each in (answer.text(), str(answer.estimand)))


def test_a_no_says_what_differs():
    answer = ctfcalc.identify("P(y | do(x))", "X -> Y; X <-> Y; differs trial: Y", "obs, do(X)@trial")
    assert answer.verdict == "not_identifiable"
    assert "may differ: Y in trial" in str(answer.witness.description)


@pytest.mark.parametrize(
    ("query", "available", "verdict"),
    [
        ("P@trial(z)", "all", "not_identifiable"),
        ("P@trial(z)", "all, obs@trial", "identified"),
        ("P@trial(y | do(x), z)", "all", "identified"),
        ("P@trial(z)", "P(Z)", "not_identifiable"),
        ("ATE@trial(X, Y) - ATE(X, Y)", "obs, do(X)@trial", "identified"),
        ("E@trial(Y[X=1] - Y[X=0])", "do(X)@trial", "identified"),
    ],
)
def test_queries_about_a_source(query, available, verdict):
    assert ctfcalc.identify(query, AGE, available).verdict == verdict


def test_counter_models_may_differ_in_the_target_alone():
    answer = ctfcalc.identify("P(Y=1)", "X -> Y; differs trial: Y", "obs@trial", countermodels=True)
    assert len(set(answer.countermodels.values)) == 2


def test_a_reason_names_no_root():
    answer = ctfcalc.identify("P(y | x, x')", AGE)
    assert answer.verdict == "undefined" and "@" not in answer.text()


@pytest.mark.parametrize("longest", [0, 10**5])
def test_nested_districts_in_a_source(longest, monkeypatch):
    """The napkin's ratio comes whole from the source, written out or in named parts."""
    monkeypatch.setattr(construction, "LONGEST_ESTIMAND", longest)
    graph = ctfcalc.parse_graph("W -> Z -> X -> Y -> V; W <-> X; W <-> Y; differs trial: V, W")
    answer = ctfcalc.identify("P(V=1 | do(X=1))", graph, "obs@trial, do(Y)", effort=0)
    model = random_model(as_problem(answer.query, graph).diagram)
    assert model.evaluate(answer.formula, {("Z", "z"): 0}, answer.parts) == model.evaluate(answer.query)
    assert bool(answer.parts) == (not longest)


def test_a_hidden_cause_may_differ():
    graph = "U -> X -> Y; U -> Y; latent U; differs trial: U"
    assert ctfcalc.identify("P(y_x)", graph, "obs, do(X)@trial").verdict == "not_identifiable"


def test_declared_assumptions_hold_in_each_population():
    graph = "X -> Y; X <-> Y; differs trial: X"
    assert ctfcalc.identify("PNS(X, Y)", graph, "do(X)@trial", "binary", monotonic="X -> Y").verdict == "identified"
    assert ctfcalc.identify("PNS(X, Y)", graph, "do(X)@trial", "binary").verdict == "not_identifiable"


def test_a_variable_may_be_spelled_like_a_root():
    assert str(ctfcalc.identify('P(Y=1 | "@home"=1)', '"@home" -> Y').estimand) == 'P(Y=1 | "@home"=1)'


@pytest.mark.parametrize(
    ("query", "available", "message"),
    [
        ("P@trail(y)", "obs", "no population trail"),
        ("P(y)", "do(X)@site", "no population site"),
        ("P@target(y)", "obs", "Leave out the @"),
        ("P(y)@trial", "obs", r"Write P@trial\("),
        ("P(y@trial)", "obs", "belongs to a whole term"),
        ('P(y | "@trial"=1)', "obs", "no variable"),
    ],
)
def test_bad_populations_are_refused(query, available, message):
    with pytest.raises(InputError, match=message):
        ctfcalc.identify(query, AGE, available)


def test_a_class_of_diagrams_is_refused():
    with pytest.raises(InputError, match="differs trial: X"):
        ctfcalc.identify("P(y_x)", "X -- Y; differs trial: X")


def _checked(*lines):
    text = "\n= ".join(["P(y | do(x))", *lines])
    return ctfcalc.check(f"graph {{ {AGE} }}\navailable do(X)@trial, P(Z)\n{text}")


def test_written_derivations():
    assert _checked("sum[z](P(y | do(x), z) * P(z | do(x)))", "sum[z](P(y | do(x), z) * P(z))", FORMULA)
    assert _checked(FORMULA)
    assert [line.verdict for line in _checked("P@trial(y | do(x))").derivations[0].lines] == ["wrong"]


def test_steps_by_hand():
    working = calculus.start("P(y | do(x))", AGE, "do(X)@trial, P(Z)")
    with pytest.raises(calculus.NotApplicable, match="may differ between the target and trial"):
        calculus.by_transport(working, "trial")
    working = calculus.by_do_calculus(calculus.by_conditioning(working, "Z"), rule=3)
    working = calculus.by_transport(working, "trial")
    assert working.is_complete and working.expression == ctfcalc.parse(FORMULA, AGE)


@pytest.mark.parametrize("values", [{}, {"north": "0"}, {"north": "1", "south": "1"}, {"north": "n", "south": "0"}])
def test_the_kernel_refuses_a_term_that_is_about_no_one_population(values):
    graph = ctfcalc.parse_graph("X -> Y; differs north: X; differs south: Y")
    problem = as_problem(parse_query("P(y)", graph).formula, graph)
    check_form(problem.query, problem)
    place = tuple(Event(Root(f"@{name}"), (), value) for name, value in values.items())
    with pytest.raises(InvalidStep, match="not about one population"):
        check_form(Term(problem.query.events, place), problem)


def test_all_in_a_population_is_as_good_as_its_list_of_experiments():
    def compare(graph, query, available, rng):
        names = graph.variables
        listed = [f"do({', '.join(held)})@north" for n in range(1, len(names)) for held in combinations(names, n)]
        short, long = [available[0], "all@north"], [available[0], "obs@north", *listed]
        answer = ctfcalc.identify(query, graph, short, derive=False, countermodels=True)
        assert answer.verdict == ctfcalc.identify(query, graph, long, derive=False).verdict
        for model in answer.countermodels.models[1:] if answer.countermodels else ():
            for held in rng.sample(names, 2):
                do = {held: model.domains[held][0], **{f"@{name}": int(name == "north") for name in graph.differs}}
                assert model.distribution(do=do).equals(answer.countermodels.models[0].distribution(do=do))
        return check(graph, query, short, rng)

    counts = Counter(results_of(compare, problem, 30))
    assert counts["transported"] >= 2 and counts["not_identifiable"] >= 3


def test_all_in_a_population_with_a_margin():
    answer = ctfcalc.identify("P(y | do(x))", AGE, "all@trial, P(Z)")
    assert answer.estimand == ctfcalc.parse(FORMULA, AGE) and answer.available.labels() == ["all@trial", "P(Z)"]
