"""Simulated studies with a known effect: curved, stepped, heavy-tailed and with many covariates."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

STUDIES = {}


class Study(NamedTuple):
    truth: float
    table: dict
    graph: str
    query: str = "ATE(X, Y)"
    options: Mapping = MappingProxyType({})


def listed(make):
    STUDIES[make.__name__] = make
    return make


def toss(rng, log_odds):
    return (log_odds + rng.logistic(size=len(log_odds)) > 0).astype(int)


def confounded(truth, covariates, x, y, query="ATE(X, Y)", **options):
    table = {f"C{place}": column for place, column in enumerate(covariates)}
    graph = "; ".join(["X -> Y", *(f"{name} -> X; {name} -> Y" for name in table)])
    return Study(truth, table | {"X": x, "Y": y}, graph, query, options)


@listed
def straight(rng, rows=1000):
    c = rng.normal(size=(3, rows))
    x = toss(rng, 0.4 * c.sum(0))
    return confounded(2, c, x, 2 * x + c.sum(0) + rng.normal(size=rows))


@listed
def waves(rng, rows=1500):
    c = rng.uniform(-3, 3, (2, rows))
    x = toss(rng, np.sin(2 * c[0]) + 0.3 * abs(c[1]) - 0.5)
    return confounded(1, c, x, x * (1 + c[1]) + 2 * np.sin(2 * c[0]) + abs(c[1]) + rng.normal(size=rows))


@listed
def steps(rng, rows=1500):
    c = rng.normal(size=(2, rows))
    level = 1.0 * (c[0] > 0.37) - (c[1] < -0.8)
    x = toss(rng, 1.2 * level)
    return confounded(1, c, x, x + 3 * level + rng.normal(size=rows))


@listed
def boxes(rng, rows=2000):
    c = rng.uniform(size=(3, rows))
    inside = (c[0] > 0.4) & (abs(c[1] - 0.5) < 0.25)
    x = toss(rng, 1.5 * inside - 0.5)
    return confounded(1, c, x, x + 3 * inside + rng.normal(size=rows))


@listed
def twenty_covariates(rng, rows=2000):
    c = rng.normal(size=(20, rows))
    level = 0.15 * c.sum(0) + 0.5 * c[3] * c[7] + 0.3 * (c[11] ** 2 - 1)
    x = toss(rng, 0.7 * level)
    return confounded(1, c, x, x + 2 * level + rng.normal(size=rows))


@listed
def fifteen_flags(rng, rows=1500):
    c = rng.integers(2, size=(15, rows))
    level = 0.3 * (c.sum(0) - 7.5) + c[0] * c[1]
    x = toss(rng, 0.7 * level)
    return confounded(1, c, x, x + level + rng.normal(size=rows))


@listed
def incomes_of_the_treated(rng, rows=1500):
    c = rng.normal(size=(2, rows))
    x = toss(rng, c[0] - 2)
    return confounded(1, np.exp(2 * c), x, x + c[0] + np.tanh(c[1]) + rng.standard_t(4, rows), "ETT(X, Y)")


@listed
def rare_risk_ratio(rng, rows=2000):
    c = rng.uniform(size=(2, rows))
    x = toss(rng, 2 * c[0] - 1.5)
    y = (rng.random(rows) < 0.05 * c.sum(0) * (1 + x)).astype(int)
    return confounded(2, c, x, y, "E(Y[X=1]) / E(Y[X=0])")


@listed
def seasons(rng, rows=2000):
    day = rng.uniform(0, 60, rows)
    x = toss(rng, np.sin(day))
    return confounded(1, [day], x, x + 2 * np.sin(day) + rng.normal(size=rows))


@listed
def three_way(rng, rows=1500):
    c = rng.normal(size=(3, rows))
    x = toss(rng, 0.7 * c.prod(0))
    return confounded(1, c, x, x + c.prod(0) + rng.normal(size=rows))


@listed
def ring(rng, rows=2000):
    c = rng.normal(size=(2, rows))
    inside = np.hypot(*c) < 1.1
    x = toss(rng, 1.5 * inside - 0.7)
    return confounded(1, c, x, x + 2 * inside + rng.normal(size=rows))


@listed
def worst_of_four(rng, rows=2000):
    c = rng.normal(size=(4, rows))
    x = toss(rng, c.max(0) - 1)
    return confounded(1, c, x, x + 2 * c.max(0) + rng.normal(size=rows))


@listed
def postcodes(rng, rows=2500):
    code = rng.integers(140, size=rows)
    level = rng.normal(size=140)[code]
    x = toss(rng, 0.7 * level)
    return confounded(1, [code, rng.normal(size=rows)], x, x + 2 * level + rng.normal(size=rows))


@listed
def small_arm(rng, rows=300):
    c = rng.normal(size=(2, rows))
    x = toss(rng, 0.4 * c[0] - 2.7)
    return confounded(1, c, x, x + c.sum(0) + rng.normal(size=rows))


@listed
def thin_strata(rng, rows=160):
    c = rng.integers(16, size=(1, rows))
    x = toss(rng, 0.05 * (c[0] - 8))
    return confounded(1, c, x, x + c[0] % 3 + rng.normal(size=rows))


@listed
def ten_schools(rng, rows=400):
    school, c = np.arange(rows) % 10, rng.normal(size=(1, rows))
    study = confounded(1, c, school % 2, school % 2 + c[0] + rng.normal(size=10)[school] + rng.normal(size=rows))
    return study._replace(table=study.table | {"school": school}, options={"cluster": "school"})


@listed
def front_door(rng, rows=1500):
    hidden, c = rng.normal(size=(2, rows))
    x = toss(rng, hidden + 0.5 * c)
    m = x + 0.5 * c + rng.normal(size=rows)
    table = {"C": c, "X": x, "M": m, "Y": 0.5 * m**2 + hidden + c + rng.normal(size=rows)}
    return Study(0.5, table, "X -> M -> Y; X <-> Y; C -> X; C -> M; C -> Y")


@listed
def front_door_at_a_dose(rng, rows=2000):
    """The mediator follows the dose closely, so some of their combinations are hardly seen."""
    hidden = rng.normal(size=rows)
    x = hidden + rng.normal(size=rows)
    m = 0.75 * x + rng.normal(size=rows)
    table = {"X": x, "M": m, "Y": m + m**2 / 3 + hidden + rng.normal(size=rows)}
    return Study(0.75 + 0.75**2 / 3, table, "X -> M -> Y; X <-> Y")


@listed
def direct_effect(rng, rows=1500):
    c = rng.normal(size=rows)
    x = toss(rng, 0.6 * c)
    m = 0.7 * x + np.abs(c) + rng.normal(size=rows)
    table = {"C": c, "X": x, "M": m, "Y": x * m + c + rng.normal(size=rows)}
    return Study(np.sqrt(2 / np.pi), table, "X -> M -> Y; X -> Y; C -> X; C -> M; C -> Y", "NDE(X, Y, M)")


@listed
def three_visits(rng, rows=2000):
    table, level = {}, np.zeros(rows)
    for visit in range(3):
        table[f"L{visit}"] = level = level / 2 + table.get(f"A{visit - 1}", 0) + rng.normal(size=rows)
        table[f"A{visit}"] = toss(rng, 0.5 * level)
    table["Y"] = level + table["A2"] + rng.normal(size=rows)
    edges = [f"{a} -> {b}" for place, b in enumerate(table) for a in list(table)[:place]]
    return Study(2.5, table, "; ".join(edges), "E(Y[A0=1, A1=1, A2=1] - Y[A0=0, A1=0, A2=0])")


def blank(rng, values, log_odds):
    return np.where(toss(rng, log_odds), np.nan, values)


@listed
def curved_dropout(rng, rows=1500):
    c = rng.normal(size=(2, rows))
    x = toss(rng, 0.5 * c[0])
    y = x * (1 + c[1]) + c[0] ** 2 + rng.normal(size=rows)
    return confounded(1, c, x, blank(rng, y, x * c[1] + 0.6 * abs(c[0]) - 1.5))


@listed
def dropout_after_side_effects(rng, rows=1500):
    x = rng.integers(2, size=rows)
    side = x + rng.normal(size=rows)
    table = {"X": x, "M": side, "Y": blank(rng, x - 2 * side + rng.normal(size=rows), side - 1.5)}
    return Study(-1, table, "X -> M -> Y; X -> Y")


@listed
def covariates_blank_by_outcome(rng, rows=1500):
    c = rng.normal(size=(3, rows))
    x = toss(rng, 0.4 * c.sum(0))
    y = x * (1 + c[0]) + c.sum(0) + rng.normal(size=rows)
    return confounded(
        1, [blank(rng, c[0], 0.8 * np.tanh(y) * (1 + x) - 1.5), blank(rng, c[1], c[2] / 2 - 2), c[2]], x, y
    )


@listed
def treatment_blank(rng, rows=1500):
    c = rng.normal(size=(1, rows))
    x = toss(rng, 0.7 * c[0])
    y = toss(rng, c[0] + x) * 1.0
    return confounded(0.1967, c, blank(rng, x, 1.5 * y * (c[0] > 0) - 1.5), y)


@listed
def dropout_by_the_last_visit(rng, rows=1500):
    x = rng.integers(2, size=rows)
    table, level, is_gone = {"X": x}, np.zeros(rows), np.zeros(rows, bool)
    for visit in range(3):
        is_gone |= toss(rng, 0.6 * level - 2) == 1
        level = 0.8 * level + x + rng.normal(size=rows)
        table[f"Y{visit}"] = np.where(is_gone, np.nan, level)
    return Study(2.44, table, "X -> Y0 -> Y1 -> Y2; X -> Y1; X -> Y2", "ATE(X, Y2)")


@listed
def censored_survival(rng, rows=1500):
    c = rng.uniform(size=rows)
    table, is_gone = {"C": c, "X": toss(rng, 2 * c - 1)}, np.zeros(rows, bool)
    for visit in range(3):
        is_gone |= toss(rng, 3 * c - 3.5) == 1
        event = rng.random(rows) < c * (0.6 - 0.3 * table["X"])
        table[f"Y{visit}"] = np.where(is_gone, np.nan, event)
        is_gone |= event
    edges = [f"{a} -> {b}" for place, b in enumerate(table) for a in list(table)[:place]]
    return Study((1 - 0.7**4) / 1.2, table, "; ".join(edges), "P(Y0[X=1]=0, Y1[X=1]=0, Y2[X=1]=0)")


@listed
def rare_events_and_a_blank_covariate(rng, rows=3000):
    c = rng.uniform(size=rows)
    table, is_gone = {"C": c, "X": toss(rng, 2 * c - 1)}, np.zeros(rows, bool)
    for visit in range(3):
        event = rng.random(rows) < 0.08 * c
        table[f"Y{visit}"] = np.where(is_gone, np.nan, event)
        is_gone |= event
    table["C"] = blank(rng, c, table["Y0"] + table["X"] - 2.5)
    edges = [f"{a} -> {b}" for place, b in enumerate(table) for a in list(table)[:place]]
    return Study((1 - 0.92**4) / 0.32, table, "; ".join(edges), "P(Y0[X=1]=0, Y1[X=1]=0, Y2[X=1]=0)")


@listed
def trial_elsewhere(rng, rows=1500):
    """The covariates are correlated, though drawn with no edge between them."""
    own, other = (rng.normal(size=(2, rows)) * 0.7 + rng.normal(size=rows) * 0.7 for _ in range(2))
    x, target = rng.integers(2, size=rows), 0.4 + 0.8 * other
    y = blank(rng, x * own[0] * own[1] + own[0] + rng.normal(size=rows), own[0] - 2)
    tables = {"do(X)@trial": {"A": own[0], "B": own[1], "X": x, "Y": y}, "P(A, B)": {"A": target[0], "B": target[1]}}
    return Study(0.16 + 0.64 * 0.49, tables, "A -> Y; B -> Y; X -> Y; X <-> Y; differs trial: A, B")


@listed
def volunteers(rng, rows=3000):
    z = rng.normal(size=rows)
    x = toss(rng, 0.5 * z)
    y, kept = x * (1 + z) + np.sin(z) + rng.normal(size=rows), toss(rng, 0.8 * z) == 1
    tables = {"obs": {"Z": z[kept], "X": x[kept], "Y": y[kept]}, "P(Z)": {"Z": rng.normal(size=rows)}}
    return Study(1, tables, "Z -> X -> Y; Z -> Y; Z -> S; selected S")


@listed
def stated_covariate_gaps(rng, rows=1500):
    z = rng.normal(size=rows)
    x = toss(rng, 0.6 * z)
    y = x + z + rng.normal(size=rows)
    table = {"Z": blank(rng, z, x * np.tanh(y) * 1.5 - 1), "X": x, "Y": y}
    return Study(1, table, "Z -> X -> Y; Z -> Y; X -> R; Y -> R; missing Z: R")


@listed
def middle_aged(rng, rows=1500):
    c = rng.uniform(20, 80, (2, rows))
    x = toss(rng, (c[0] + c[1] - 100) / 30)
    y = x * c[0] / 40 + np.sin(c[1] / 10) + rng.normal(size=rows)
    return confounded(1.25, c, x, y, "ATE(X, Y | C0 > 40, C0 <= 60)")


@listed
def treat_the_high(rng, rows=1500):
    c = rng.normal(size=(2, rows))
    x = toss(rng, 0.4 * c.sum(0))
    y = x * c.sum(0) + c[1] ** 2 + rng.normal(size=rows)
    return confounded(1 + 1 / np.sqrt(np.pi), c, x, y, "E(Y[X=g(C0, C1)])", define="g(a, b) = a + b > 0")


@listed
def treat_by_chance(rng, rows=1500):
    c = rng.uniform(size=(2, rows))
    x = toss(rng, c.sum(0) - 1)
    y = 3 * x * c[0] + c[1] + rng.normal(size=rows)
    return confounded(1.5, c, x, y, "E(Y[X ~ pi(C0)])", define="pi(c) = c")


@listed
def two_decisions(rng, rows=2000):
    first = rng.normal(size=rows)
    a0 = toss(rng, 0.5 * first)
    second = first / 2 + rng.normal(size=rows)
    a1 = toss(rng, 0.5 * second + a0 - 0.5)
    table = {"L0": first, "A0": a0, "L1": second, "A1": a1, "Y": a0 * first + a1 * second + rng.normal(size=rows)}
    edges = [f"{a} -> {b}" for place, b in enumerate(table) for a in list(table)[:place]]
    truth = (1 + np.sqrt(1.25)) / np.sqrt(2 * np.pi)
    return Study(truth, table, "; ".join(edges), "E(Y[A0=g(L0), A1=g(L1)])", {"define": "g(l) = l > 0"})


@listed
def encouraged(rng, rows=3000):
    c, hidden = rng.normal(size=(2, rows))
    z = toss(rng, 0.6 * abs(c) - 0.5)
    x = (hidden + 0.5 * c + 1.3 * z > 0.6).astype(int)
    table = {"C": c, "Z": z, "X": x, "Y": x + 2 * abs(c) + hidden + rng.normal(size=rows)}
    return Study(1, table, "C -> Z -> X -> Y; C -> X; C -> Y; X <-> Y", "LATE(X, Y, Z)", {"monotonic": "Z -> X"})


@listed
def nobody_old_is_treated(rng, rows=2000):
    c = rng.normal(size=(2, rows))
    x = toss(rng, 0.3 * c[1]) * (c[0] < 1.4)
    return confounded(1 - 2 * 0.0808, c, x, x * (1 - 2 * (c[0] > 1.4)) + c[0] + rng.normal(size=rows))
