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


@listed
def nobody_old_is_treated(rng, rows=2000):
    c = rng.normal(size=(2, rows))
    x = toss(rng, 0.3 * c[1]) * (c[0] < 1.4)
    return confounded(1 - 2 * 0.0808, c, x, x * (1 - 2 * (c[0] > 1.4)) + c[0] + rng.normal(size=rows))
