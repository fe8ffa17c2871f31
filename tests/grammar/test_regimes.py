"""Regimes, comparisons and products, against units that are run one by one through a structural model."""

import itertools
from fractions import Fraction

import pytest

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.models.policies import chosen_on
from ctfcalc.render.formats import render
from ctfcalc.terms.formula import knowns_in
from tests.support import generators
from tests.support.strategies import assume, for_all

BACK_DOOR, M_GRAPH = "Z -> X -> Y; Z -> Y", "X -> Y; X <-> Z; Z <-> Y"


def small_model(rng):
    graph = generators.graph(rng, 3, 4)
    model = ctfcalc.random_model(graph, seed=rng.randrange(1000))
    return graph, model


def outcomes(model, regimes):
    """Each unit's probability, and its values under each regime. A regime maps a variable to its policy, which
    gives the chance of 1 from the values so far and the natural value."""
    total = {}
    for hidden in itertools.product(*(range(len(latent.weights)) for latent in model.latents)):
        weight = Fraction(1)
        for latent, value in zip(model.latents, hidden, strict=True):
            weight *= Fraction(int(latent.weights[value]), int(latent.weights.sum()))
        states = {((),) * len(regimes): weight}
        for variable, mechanism in model.mechanisms.items():
            weights, grown = mechanism.weights[tuple(hidden[index] for index in mechanism.latents)], {}
            for worlds, chance in states.items():
                cells = [tuple(dict(world)[parent] for parent in mechanism.parents) for world in worlds]
                shares = {}
                for response, share in zip(mechanism.responses, weights.tolist(), strict=True):
                    natural = tuple(int(response[cell]) for cell in cells)
                    shares[natural] = shares.get(natural, 0) + share
                for (natural, share), values in itertools.product(
                    shares.items(), itertools.product((0, 1), repeat=len(regimes))
                ):
                    both = chance * Fraction(share, int(weights.sum()))
                    for regime, world, own, value in zip(regimes, worlds, natural, values, strict=True):
                        one = regime[variable](dict(world) | {variable: own}) if variable in regime else own
                        both *= one if value else 1 - one
                    if both:
                        state = tuple((*world, (variable, value)) for world, value in zip(worlds, values, strict=True))
                        grown[state] = grown.get(state, 0) + both
            states = grown
        for state, chance in states.items():
            total[state] = total.get(state, 0) + chance
    return [(chance, *map(dict, state)) for state, chance in total.items()]


def mean(units, of, given=lambda *_: True):
    chosen = [(chance, worlds) for chance, *worlds in units if given(*worlds)]
    assume(chosen)
    return sum(chance * of(*worlds) for chance, worlds in chosen) / sum(chance for chance, _ in chosen)


def random_plan(rng, order):
    """The text of one or two stages, their definitions, and the regime that they describe."""
    texts, define, regime = [], {}, {}
    for place in rng.sample(range(len(order) - 1), rng.choice([1, 2])):
        inputs, is_draw = [name for name in order[: place + 1] if rng.random() < 0.6], rng.random() < 0.5
        cells = itertools.product((0, 1), repeat=len(inputs))
        table = {cell: Fraction(rng.randrange(1, 5), 5) if is_draw else rng.randrange(2) for cell in cells}
        texts.append(f"{order[place]} {'~' if is_draw else '='} g{place}({', '.join(inputs)})")
        define[f"g{place}"] = lambda *cell, table=table: table[cell]
        regime[order[place]] = lambda values, table=table, inputs=inputs: table[tuple(map(values.get, inputs))]
    return ", ".join(texts), define, regime


@for_all(24, small_model)
def test_a_regime_and_its_estimand_have_the_value_of_running_it(graph, model, rng):
    order = list(model.mechanisms)
    plan, define, regime = random_plan(rng, order)
    y, w, units = order[-1], rng.choice(order[:-1]), outcomes(model, [regime, {}])
    query, expected = rng.choice(
        [
            (f"P({y}[{plan}]=1)", lambda: mean(units, lambda run, _: run[y])),
            (f"E({y}[{plan}] | {w}=1)", lambda: mean(units, lambda run, _: run[y], lambda _, seen: seen[w])),
            (f"E({y} | do({plan}), {w}=1)", lambda: mean(units, lambda run, _: run[y], lambda run, _: run[w])),
            (f"P({y}[{plan}] > {y})", lambda: mean(units, lambda run, seen: run[y] > seen[y])),
            (f"E({y}[{plan}] * {w} + 2)", lambda: mean(units, lambda run, seen: run[y] * seen[w] + 2)),
            (f"E({w} | {y}[{plan}] != {y})", lambda: mean(units, lambda _, s: s[w], lambda r, s: r[y] != s[y])),
        ]
    )
    expected = expected()
    assert model.evaluate(ctfcalc.parse(query, graph, define=define)) == expected
    answer = ctfcalc.identify(query, graph, "all", derive=False) if query.startswith(f"P({y}[{plan}]=") else None
    if answer and answer.verdict == "identified":  # for every rule, so also for these
        assert model.evaluate(ctfcalc.identify(answer.formula, graph, "all", define=define).formula) == expected


@for_all(6, small_model)
def test_nested_means_and_variances_have_their_values(graph, model, rng):
    z, x, *_, y = model.mechanisms
    units = outcomes(model, [{}])
    inner = {v: mean(units, lambda u: u[y], lambda u, v=v: u[z] == v and u[x]) for v in (0, 1)}
    assert model.evaluate(f"E({x} * E({y} | {x}=1, {z}))") == mean(units, lambda u: u[x] * inner[u[z]])
    centre = mean(units, lambda u: u[y])
    assert model.evaluate(f"E(({y} - E({y}))**2 | 0 < {z} <= 1)") == mean(
        units, lambda u: (u[y] - model.evaluate(f"E({y})")) ** 2, lambda u: u[z]
    )
    assert model.evaluate(f"E({y} * ({y}=1))") == centre


@pytest.mark.parametrize(
    ("define", "domains", "verdict"),
    [
        (None, None, "not_identifiable"),
        ("g(Z) = 1", None, "identified"),
        ("g(Z) = Z > 200", None, "not_identifiable"),
        ("g(Z) = Z > 200", "binary", "identified"),
        ({"g": lambda z: z > 200}, None, "not_identifiable"),
    ],
)
def test_a_defined_rule_is_decided_after_its_expansion(define, domains, verdict):
    assert ctfcalc.identify("P(Y[X=g(Z)]=1)", M_GRAPH, domains=domains, define=define).verdict == verdict


@pytest.mark.parametrize("policy", ["X=g(Z)", "X ~ pi(Z)"])
def test_counter_models_name_a_policy_that_fails(policy):
    pair = ctfcalc.identify(query := f"P(Y[{policy}]=1)", M_GRAPH, countermodels=True).countermodels
    one, other = (model.evaluate(query, pair.names) for model in pair.models)
    assert (one, other) == pair.values and one != other
    assert pair.models[0].distribution().equals(pair.models[1].distribution())


@pytest.mark.parametrize("query", ["P(Y[X=g(Z)]=y)", "E(Y[X ~ pi(X, Z)] | Z > 1)", "beta * P(Z[X ~ pi()]=z)"])
@pytest.mark.parametrize("define", [None, ["g(Z) = Z > 200", "pi(X, Z) = 0.25", "beta = 2"]])
def test_an_answer_is_written_in_every_format_and_checks(query, define):
    answer = ctfcalc.identify(query, BACK_DOOR, define=define)
    assert all(render(answer, format) for format in ("text", "latex", "json", "html"))
    assert not answer.derivation.steps or ctfcalc.check(render(answer, "ctf"))


@pytest.mark.parametrize(("last", "is_right"), [("P(y | X=g(z), z) P(z)", True), ("P(y | X=g(z)) P(z)", False)])
def test_a_written_proof_about_a_rule_is_judged(last, is_right):
    written = f"graph {{ {BACK_DOOR} }}\nP(Y[X=g(Z)]=y)\n = Σ_z P(y_{{g(z)}} | z) P(z)\n = Σ_z {last}"
    assert bool(ctfcalc.check(written)) == is_right


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        ("P(Y[X=g(Y)]=1)", {}, "may itself affect"),
        ("P(Y[X=g(Z)]=1, Y[X ~ g(Z)]=0)", {}, "two different functions"),
        ("P(Y[X=g(Z)]=1)", {"define": "g(A, B) = A + B"}, "defined with 2 inputs"),
        ("P(Y[X=g(Z)]=1)", {"define": "g(Z) = Z + 1", "domains": "binary"}, "not a value of X"),
        ("P(Y[X ~ g(Z)]=1)", {"define": "g(Z) = Z + 1", "domains": "binary"}, "between 0 and 1"),
        ("P(Y[X=g(Z)]=1)", {"define": "g(Z) = __import__(Z)"}, "cannot be used"),
        ("P(Y > 1)", {"domains": {"Y": ["low", "high"]}}, "not a number"),
        ("LATE(X, Y, Z)", {"domains": {"Z": [0, 1, 2]}}, "just the values 0 and 1"),
    ],
)
def test_bad_policies_are_refused(query, options, cause):
    with pytest.raises(InputError, match=cause):
        ctfcalc.identify(query, BACK_DOOR, **options)


def test_a_rule_is_evaluated_on_arrays():
    answer = ctfcalc.identify("E(Y[X=g(Z)])", BACK_DOOR, define='g(Z) = "high" if Z > 1.5 and Z != 3 else 0')
    assert chosen_on(knowns_in(answer.formula)[0].function, [1.5, 2, 3]).tolist() == ["0", "high", "0"]


@pytest.mark.parametrize(
    ("effect", "written"),
    [
        ("LATE(X, Y, Z)", "E(Y[X=1] - Y[X=0] | X[Z=1]=1, X[Z=0]=0)"),
        ("RR(X, Y)", "E(Y[X=1]) / E(Y[X=0])"),
        ("OR(X, Y=1)", "P(Y[X=1]=1) * P(Y[X=0]=0) / (P(Y[X=1]=0) * P(Y[X=0]=1))"),
        ("TV(X, Y)", "E(Y | X=1) - E(Y | X=0)"),
        ("IDE(X, Y, W)", "sum[z, w](E(Y[X=1, W=w] - Y[X=0, W=w] | z) * P(W[X=0]=w | z) * P(z))"),
        ("IIE(X, Y, W)", "sum[z, w](E(Y[X=1, W=w] | z) * (P(W[X=1]=w | z) - P(W[X=0]=w | z)) * P(z))"),
        ("ATE(X, Y | Z > 0)", "ATE(X, Y | Z=1)"),
    ],
)
def test_named_effects_mean_what_the_manual_says(effect, written):
    model = ctfcalc.random_model("Z -> X -> W -> Y; X -> Y; Z -> W; W <-> Y")
    assert model.evaluate(effect) == model.evaluate(written)
