"""Bounds as formulas: the published ones, and their values in random models."""

import io
import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from ctfcalc import InputError, bounds, check, identify, parse, random_model
from ctfcalc.bounding.cone import extreme_rays
from ctfcalc.cli.main import main
from ctfcalc.inputs import as_graph, as_query
from ctfcalc.render.formats import render
from ctfcalc.terms.formula import Extreme, terms_in
from tests.support.strategies import results_of

BOW, IV, MEDIATOR = "X -> Y; X <-> Y", "Z -> X -> Y; X <-> Y", "X -> M -> Y; X -> Y; M <-> Y"
BOTH = "obs, do(X)"


def operands(formula):
    return formula.operands if isinstance(formula, Extreme) else (formula,)


def p(text):
    """Balke and Pearl's p_yx.z, and Sjölander's p_ym.x, in a formula."""
    for y, x, z in product("01", repeat=3):
        text = text.replace(f"p{y}{x}.{z}", f"P(Y={y}, X={x} | Z={z})").replace(
            f"q{y}{x}.{z}", f"P(Y={y}, M={x} | X={z})"
        )
    return text


Y1, Y0 = "P(Y[X=1]=1)", "P(Y[X=0]=1)"
PUBLISHED = [
    (Y1, BOW, "obs", None, "P(X=1, Y=1)", "P(X=1, Y=1) + P(X=0)"),
    (
        "PNS(X, Y)", BOW, BOTH, None,
        f"0; {Y1} - {Y0}; P(Y=1) - {Y0}; {Y1} - P(Y=1)",
        f"{Y1}; 1 - {Y0}; P(X=1, Y=1) + P(X=0, Y=0); {Y1} - {Y0} + P(X=1, Y=0) + P(X=0, Y=1)",
    ),
    ("PN(X, Y)", BOW, BOTH, None, f"0; (P(Y=1) - {Y0}) / P(X=1, Y=1)", f"1; (1 - {Y0} - P(X=0, Y=0)) / P(X=1, Y=1)"),
    ("PS(X, Y)", BOW, BOTH, None, f"0; ({Y1} - P(Y=1)) / P(X=0, Y=0)", f"1; ({Y1} - P(X=1, Y=1)) / P(X=0, Y=0)"),
    (
        "ATE(X, Y)", IV, "obs", None,
        "p11.1 + p00.0 - 1; p11.0 + p00.1 - 1; p11.0 - p11.1 - p10.1 - p01.0 - p10.0; -p01.1 - p10.1; -p01.0 - p10.0;"
        "p11.1 - p11.0 - p10.0 - p01.1 - p10.1; p00.1 - p01.1 - p10.1 - p01.0 - p00.0;"
        "p00.0 - p01.0 - p10.0 - p01.1 - p00.1",
        "1 - p01.1 - p10.0; 1 - p01.0 - p10.1; -p01.0 + p01.1 + p00.1 + p11.0 + p00.0; p11.1 + p00.1; p11.0 + p00.0;"
        "-p01.1 + p11.1 + p00.1 + p01.0 + p00.0; -p10.1 + p11.1 + p00.1 + p11.0 + p10.0;"
        "-p10.0 + p11.0 + p00.0 + p11.1 + p10.1",
    ),
    ("ATE(X, Y)", IV, "obs", "Z -> X", "p11.1 + p00.0 - 1", "1 - p01.1 - p10.0"),
    (
        "NDE(X, Y, M)", MEDIATOR, "obs", None,
        "-q10.0 - q11.0; q11.1 + q01.0 - 1 - q10.0; q10.1 + q00.0 - 1 - q11.0",
        "q01.0 + q00.0; 1 - q00.1 + q01.0 - q10.0; 1 - q01.1 + q00.0 - q11.0",
    ),
]  # fmt: skip


@pytest.mark.parametrize(("query", "graph", "available", "monotonic", "lower", "upper"), PUBLISHED)
def test_published_bounds_term_for_term(query, graph, available, monotonic, lower, upper):
    found = bounds(query, graph, available, "binary", monotonic=monotonic)
    models = [random_model(graph, seed=seed) for seed in range(3)]
    assert found.sharp
    for ours, theirs in (found.lower_formula, lower), (found.upper_formula, upper):
        published = [as_query(p(text), as_graph(graph)).formula for text in theirs.split(";")]
        values = [sorted([m.evaluate(f) for m in models] for f in side) for side in (operands(ours), published)]
        assert values[0] == values[1]
        assert len(terms_in(ours)) <= sum(len(terms_in(each)) for each in published)


def problem(rng):
    names = rng.choice(["ZXY", "XMY", "ZXMY", "ZXY"])
    pairs = [(a, b) for place, a in enumerate(names) for b in names[place + 1 :]]
    edges = [f"{a} -> {b}" for a, b in pairs if rng.random() < 0.6 or a + b == "XY"]
    edges += [f"{a} <-> {b}" for a, b in pairs if rng.random() < (0.6 if a + b == "XY" else 0.2)]
    queries = ["ATE(X, Y)", "PNS(X, Y)", "PN(X, Y)", "ETT(X, Y)", Y1, f"{Y1} / {Y0}", f"2 * PNS(X, Y) - {Y0} + P(Y=1)"]
    queries += ["NDE(X, Y, M)"] * ({"X -> M", "M -> Y"} <= set(edges)) + ["P(Y[X=1]=1, Y[X=0]=0 | Z=1)"] * (
        "Z" in names
    )
    monotonic = rng.choice([None, None, "X -> Y", *(["Z -> X"] * ("Z -> X" in edges))])
    available = rng.choice(["obs", BOTH, "obs, do(X=1)", "obs"])
    return rng.choice(queries), "; ".join([*names, *edges]), available, monotonic, rng.randrange(1000)


def optimum(query, graph, available, monotonic, model):
    """The least and greatest value over all joint laws of response functions, with unconfounded roots held apart."""
    diagram = as_graph(graph).diagram
    roots = [name for name in diagram.variables if not diagram.parents[name] and not diagram.siblings[name]]
    others = [name for name in diagram.variables if name not in roots]
    tables = [list(product((0, 1), repeat=2 ** len(diagram.parents[name]))) for name in others]
    if np.prod(list(map(len, tables))) > 256:
        return None
    units = [dict(zip(others, each, strict=True)) for each in product(*tables)]
    starts = [dict(zip(roots, each, strict=True)) for each in product((0, 1), repeat=len(roots))]
    chance = [float(np.prod([model.evaluate(f"P({name}={v})") for name, v in start.items()])) for start in starts]

    def solved(unit, start, world):
        values = {}
        for name in diagram.variables:
            cell = sum(values[parent] << place for place, parent in enumerate(diagram.parents[name]))
            values[name] = start[name] if name in roots else unit[name][cell]
            for setting in (each for each in world if each[0] == name):
                values[name] = int(setting[2]) if setting[2] else solved(unit, start, setting[1])[name]
        return values

    def row(events):
        happens = [[all(solved(u, s, w)[name] == int(v) for name, w, v in events) for s in starts] for u in units]
        return np.array(happens) @ chance

    def linear(formula):
        if hasattr(formula, "events"):
            events = [e._replace(value=e.value or "1") for e in formula.events]
            given = float(model.evaluate(type(formula)(formula.given))) if formula.given else 1
            return row([*events, *formula.given]) / given
        if hasattr(formula, "value"):
            return float(formula.value)
        return (
            sum(map(linear, formula.operands))
            if hasattr(formula, "operands")
            else linear(formula.factors[0]) * linear(formula.factors[1])
        )

    rows, limits = [], []
    for world in {"obs": [""], BOTH: ["", "[X=0]", "[X=1]"], "obs, do(X=1)": ["", "[X=1]"]}[available]:
        names = [name for name in diagram.variables if not world or name != "X"]
        for values in product("01", repeat=len(names)):
            text = f"P({', '.join(f'{name}{world}={v}' for name, v in zip(names, values, strict=True))})"
            rows.append(linear(as_query(text, as_graph(graph)).formula))
            limits.append(float(model.evaluate(text)))
    if monotonic:
        cause, effect = monotonic.split(" -> ")
        rows.append(linear(as_query(f"P({effect}[{cause}=0]=1, {effect}[{cause}=1]=0)", as_graph(graph)).formula))
        limits.append(0)
    cost = linear(as_query(query, as_graph(graph)).formula)
    return [sign * linprog(sign * cost, A_eq=np.array(rows), b_eq=limits).fun for sign in (1, -1)]


def judged(query, graph, available, monotonic, seed, _):
    found = bounds(query, graph, available, "binary", monotonic=monotonic)
    if found.answer:
        return "identified"
    model = random_model(graph, seed=seed, monotonic=[monotonic] if monotonic else [])
    lower, upper = (model.evaluate(side) for side in (found.lower_formula, found.upper_formula))
    assert lower <= model.evaluate(query) <= upper
    if found.sharp and "/" not in query and (best := optimum(query, graph, available, monotonic, model)):
        assert best[0] <= lower + 1e-7 and upper - 1e-7 <= best[1]
        districts = as_graph(graph).diagram.districts(as_graph(graph).variables)
        if sum(len(each) > 1 or bool(as_graph(graph).diagram.parents_of(each)) for each in districts) == 1:
            assert best == pytest.approx([lower, upper], abs=1e-7)  # only then is this program exact
            return "optimal"
    return "valid"


def test_bounds_hold_the_truth_and_sharp_ones_are_the_optimum():
    results = results_of(judged, problem, 40)
    assert results.count("optimal") >= 4 and results.count("valid") >= 4


@pytest.mark.parametrize(("larger", "count"), [("Z", 39), ("X", 10)])
def test_three_values(larger, count):
    domains = {name: [0, 1, 2][: 2 + (name == larger)] for name in "XYZ"}
    found, model = bounds("ATE(X, Y)", IV, domains=domains), random_model(IV, domains, seed=1)
    assert len(found.lower_formula.operands) == len(found.upper_formula.operands) == count
    assert model.evaluate(found.lower_formula) < model.evaluate("ATE(X, Y)") < model.evaluate(found.upper_formula)


def test_a_covariate_is_summed_over_and_needs_no_domain():
    found = bounds("PNS(X, Y)", "C -> X -> Y; C -> Y", domains={"X": [0, 1], "Y": [0, 1]})
    assert str(found.lower_formula) == "sum[c](P(C=c) * max(0, P(Y=1 | C=c, X=1) - P(Y=1 | C=c, X=0)))"
    assert found.sharp and parse(str(found.lower_formula)) == found.lower


@pytest.mark.parametrize(
    ("query", "graph", "monotonic"),
    [
        ("PNS(X, Y)", "X -> M -> Y", None),
        ("NDE(X, Y, M)", "X -> M -> Y; X -> Y; X <-> M", "X -> Y"),
        ("ATE(X, Y)", "Z -> X -> Y; Z <-> X <-> Y", None),
        ("P(y_x)", IV, "Z -> X; X -> Y"),
    ],
)
def test_a_relaxation_is_not_called_sharp(query, graph, monotonic):
    assert not bounds(query, graph, domains="binary", monotonic=monotonic and monotonic.split("; ")).sharp


@pytest.mark.parametrize(
    ("query", "graph", "available", "monotonic"),
    [
        ("ATE(X, Y)", f"W -> {IV}", "do(W)", None),
        ("ATE(Z, Y)", "Z -> X -> M -> Y; Z -> M; Z -> Y; X -> Y", "do(X)", "X -> Y"),
        ("P(Y[X=1]=1 | X=0)", BOW, "do(X)", None),
        ("sum[c](P(C=c) * P(Y[X=1]=1 | C=c))", f"C -> Z -> Y; C -> X; C -> Y; {IV}", "do(Z)", "X -> Y"),
        ("PNS(X, Y)", f"{BOW}; Y -> W", "P(X, W), P(Y, W)", None),
    ],
)
def test_experiments_upstream_and_partial_tables(query, graph, available, monotonic):
    found = bounds(query, graph, available, "binary", monotonic=monotonic)
    model = random_model(graph, seed=2, monotonic=[monotonic] if monotonic else [])
    assert model.evaluate(found.lower_formula) <= model.evaluate(query) <= model.evaluate(found.upper_formula)
    assert not found.sharp and "may not be sharp" in found.text()


def test_the_prompt(monkeypatch, capsys):
    lines = [IV, "binary", "bounds ATE(X, Y)", "constraints", "P(y_x) >= P(x, y)"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
    main(["prompt"])
    said = "".join(capsys.readouterr())
    assert "Sharp bounds" in said and "4 inequalities" in said and "takes no line with >=" in said


def test_a_covariate_that_narrows_nothing_is_left_out():
    found = bounds("P(Y[X=0]=1 | X=1)", f"C -> X; C -> Y; {BOW}", domains="binary")
    assert (found.lower, found.upper, found.sharp) == (0, 1, True)


def test_an_identified_query_gets_its_estimand():
    found = bounds("P(y_x)", "Z -> X -> Y; Z -> Y")
    assert found.sharp and found.lower == found.upper == identify("P(y_x)", "Z -> X -> Y; Z -> Y").estimand


@pytest.mark.parametrize(
    ("graph", "domains", "message"),
    [
        (IV, {"X": [0, 1], "Y": [0, 1]}, "the values of Z, for which no domain"),
        (IV, {name: range(5) for name in "XYZ"}, "(?s)too large.*ctfcalc estimate"),
        (f"{BOW}; X -> S; selected S", "binary", "selected S"),
        (f"{BOW}; differs trial: Y", "binary", "differs trial"),
        ("X -- Y", "binary", "one diagram"),
    ],
)
def test_refusals(graph, domains, message):
    with pytest.raises(InputError, match=message):
        bounds("ATE(X, Y)", graph, domains=domains)


@pytest.mark.parametrize(
    ("query", "graph", "options"),
    [
        ("ATE(X, Y)", IV, {}),
        ("ATE(X, Y)", BOW, {"monotonic": "X -> Y"}),
        ("ATE(X, Y)", IV, {"monotonic": "Z -> X falls"}),
        ("PN(X, Y)", BOW, {"available": BOTH}),
        ("PN(X, Y)", f"C -> X; C -> Y; {BOW}", {"available": BOTH}),
    ],
)
def test_every_format_and_the_problem_file_passes_check(query, graph, options):
    found = bounds(query, graph, domains="binary", **options)
    record = json.loads(render(found, "json"))
    assert record["sharp"] and record["lower"] == str(found.lower_formula) and record["proofs"]
    assert "≤" in found.text() and r"\le" in found.latex() and "≤" in found.html()
    report = check(render(found, "ctf"))
    assert report and [line.relation for each in report.derivations for line in each.lines] == [">=", "<="]


@pytest.mark.parametrize(
    ("query", "graph"),
    [("P(Y[X=1]=1 | Y[X=0]=0)", BOW), ("PNS(X, Y)", "X -> M -> Y; W -> M; X <-> Y; X <-> M; Z -> X")],
)
def test_a_relaxed_probability_stays_between_0_and_1_and_passes_check(query, graph):
    found = bounds(query, graph, domains="binary")
    assert not found.sharp and check(render(found, "ctf"))
    for model in (random_model(graph, seed=seed) for seed in range(3)):
        assert 0 <= model.evaluate(found.lower_formula) <= model.evaluate(found.upper_formula) <= 1


def test_a_comparison_is_bounded_and_a_rule_is_refused():
    benefit, same = (bounds(query, BOW, BOTH, "binary") for query in ("P(Y[X=1] > Y[X=0])", "PNS(X, Y)"))
    assert (benefit.lower, benefit.upper, benefit.sharp) == (same.lower, same.upper, True)
    with pytest.raises(InputError, match="the rule g"):
        bounds("E(Y[X=g(C)])", f"C -> X; {BOW}", domains="binary")


def test_monotonicity_with_an_instrument_and_a_covariate_that_it_may_tie():
    graph = f"C -> X; C -> Y; C -> M -> Y; {IV}"
    found, model = (
        bounds("ETT(X, Y)", graph, domains="binary", monotonic="X -> Y"),
        random_model(graph, monotonic="X -> Y"),
    )
    assert (
        0 <= model.evaluate(found.lower_formula) <= model.evaluate("ETT(X, Y)") <= model.evaluate(found.upper_formula)
    )


def test_a_no_shows_cheap_bounds(capsys):
    main(["identify", "PNS(X, Y)", "-g", "X -> Y", "--binary"])
    assert "The bounds are sharp" in capsys.readouterr().out
    main(["identify", "PNS(X, Y)", "-g", "X -> Y"])
    assert '"ctfcalc bounds" gives the range' in capsys.readouterr().out


def test_batch(tmp_path, capsys):
    lines = [
        {"graph": IV, "query": "ATE(X, Y)", "command": each, "domains": "binary"}
        for each in ("bounds", "constraints", "ls")
    ]
    (path := tmp_path / "problems.jsonl").write_text("\n".join(map(json.dumps, lines)))
    main(["batch", str(path)])
    bounded, listed, own = map(json.loads, capsys.readouterr().out.splitlines())
    assert bounded["sharp"] and len(listed["constraints"]) == 4 and own["verdict"] == "not_identifiable"


def test_the_rays_of_a_cube():
    rows = [(1, *(sign * (axis == each) for each in range(3))) for axis in range(3) for sign in (1, -1)]
    corners = {tuple(Fraction(each, ray[0]) for each in ray[1:]) for ray in extreme_rays(rows)}
    assert corners == set(product((1, -1), repeat=3))


@pytest.mark.parametrize(("query", "graph"), [("P(Y[X=g(Z)]=1)", "Z; X -> Y; X <-> Y"), ("P(y | do(x))", "X -- Y")])
def test_a_no_points_to_bounds_only_where_they_are_given(query, graph):
    answer = identify(query, graph, remedies=True)
    assert answer.remedies and "ctfcalc bounds" not in answer.text()
