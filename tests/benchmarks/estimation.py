"""Estimates, bounds and tests of fit, beside DoWhy and pgmpy, and how often the intervals cover the truth."""

import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ctfcalc.estimation.estimate import estimate
from ctfcalc.estimation.fit import fit
from ctfcalc.models.random import random_model
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process
from tests.support.tables import INSTRUMENT, from_exact

BACK_DOOR = "X -> Y; " + "; ".join(f"{name} -> X; {name} -> Y" for name in "ABC")
PEER_DRAWS = 10
COVERED = [
    ("Z -> X -> Y; Z -> Y", "ATE(X, Y)", {"Z": 3}),
    ("Z -> X -> Y; Z -> Y", "ETT(X, Y)", {"Z": 8}),
    ("X -> M -> Y; X <-> Y", "P(Y[X=1]=1)", 2),
    ("W -> Z -> X -> Y; W <-> X; W <-> Y", "P(Y[X=1]=1)", 2),
    ("Z -> X -> M -> Y; X -> Y; Z -> M; Z -> Y", "NDE(X, Y, M)", 2),
]


def measure(options):
    rows = 20_000 if options.quick else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        yield from counting(path, rows, options.seed)
        yield from regression(path, rows, options.seed)
        yield from thirty_variables(path, rows, options.seed)
    yield from bounds(rows, options.seed)
    for size in (2000, 200, 60):
        yield coverage(size, 4 if options.quick else 300, options.seed)
    yield coverage_of_bounds(5 if options.quick else 300, options.seed)


def beside_peers(work, path, ours, peers, targets=(None, None), model=None):
    """Rows for the point estimate and for 1,000 draws, each beside the peer that is faster at it."""
    table = pd.read_csv(path)
    python = os.environ.get("CTFCALC_PEERS_PYTHON", sys.executable)
    script = Path(__file__).with_name("estimation_peers.py")
    theirs = json.loads(run_process(python, "-P", script, path, PEER_DRAWS, *peers)[2].splitlines()[-1])
    for draws, key, target in zip((0, 1000), ("point", "draw"), targets, strict=True):
        run = partial(estimate, ours, BACK_DOOR, table, draws=draws, model=model)
        title = f"{work}, {f'{draws:,} draws' if draws else 'point estimate'}"
        if not theirs:
            yield Row(title, "Python", best_time(run), remark="no peer is installed")
            continue
        peer = min(theirs, key=lambda name: theirs[name][key])
        remark = f"the estimates differ by {abs(run().estimate - theirs[peer]['estimate']):.0e}"
        remark += f"; the peer's time is scaled from {PEER_DRAWS} draws" * bool(draws)
        yield Row(title, "Python", best_time(run), peer, theirs[peer][key] * (draws or 1), target, remark=remark)


def command(work, query, graph, path, *options):
    seconds, megabytes, output = run_process(
        COMMAND, "estimate", query, "-g", graph, "--data", path, "--format", "json", *options
    )
    return Row(work, "command", seconds, megabytes=megabytes), json.loads(output)


def counting(path, rows, seed):
    random_model(BACK_DOOR, 2, seed).sample(rows, seed=seed).to_csv(path, index=False)
    work = f"back-door, {rows:,} rows, 3 binary confounders"
    yield from beside_peers(work, path, "ATE(X, Y)", ["pgmpy", "DoWhy"], (2, 10))
    yield command(f"{work}, 1,000 draws", "ATE(X, Y)", BACK_DOOR, path)[0]


def regression(path, rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=list("ABC"))
    score = table.sum(axis=1)
    table["X"] = (score + rng.logistic(size=rows) > 0).astype(int)
    table["Y"] = (table["X"] + score + rng.normal(size=rows)).round(4)
    table.to_csv(path, index=False)
    work = f"back-door by linear regression, {rows:,} rows, 3 continuous confounders"
    yield from beside_peers(work, path, "ATE(X, Y)", ["DoWhy"], model="linear")
    small = table.head(2000).assign(Y=lambda each: (each["Y"] > 0).astype(int))
    seconds = best_time(partial(estimate, "ATE(X, Y)", BACK_DOOR, small, model="logistic"), 1)
    yield Row("back-door by logistic regression, 2,000 rows, 1,000 draws", "Python", seconds)


def thirty_variables(path, rows, seed):
    """A treatment and a covariate at each of 15 times."""
    graph = "; ".join(f"X{i} -> L{i}" + (f"; L{i - 1} -> L{i}; L{i - 1} -> X{i}" if i else "") for i in range(15))
    query = f"P(L14=1 | do({', '.join(f'X{i}=1' for i in range(15))}))"
    table = random_model(graph, 2, seed).sample(rows, seed=seed)
    table.to_csv(path, index=False)
    row, answer = command(f"an estimand over 30 binary variables, {rows:,} rows, 1,000 draws", query, graph, path)
    assert all(f"{name}=" in answer["estimand"] for name in table.columns)
    yield row
    yield Row(f"test the fit of 30 variables, {rows:,} rows", "Python", best_time(partial(fit, graph, table), 1))


def bounds(rows, seed):
    for work, query, graph, sizes in [
        ("a binary instrument", "ATE(X, Y)", INSTRUMENT, 2),
        ("an instrument, 3 values each", "ATE(X, Y)", INSTRUMENT, 3),
        ("PN in 64 strata", "PN(X, Y)", BACK_DOOR, dict.fromkeys("ABC", 4)),
    ]:
        table = random_model(graph, sizes, seed).sample(rows, seed=seed)
        seconds = best_time(partial(estimate, query, graph, table), 1)
        yield Row(f"bounds: {work}, {rows:,} rows, 1,000 draws", "Python", seconds)


def coverage(size, models, seed):
    """Each table comes from a random model of its own. The smaller ones have empty strata."""
    covered = ranges = 0
    seeds = iter(np.random.default_rng([seed, size]).integers(2**31, size=(len(COVERED) * models, 3)).tolist())
    start = time.perf_counter()
    for graph, query, sizes in COVERED * models:
        first, second, third = next(seeds)
        model = random_model(graph, sizes, first)
        table = model.sample(size, seed=second)
        result = estimate(query, graph, table, domains=model.domains, seed=third, derive=False, counts=False)
        covered += result.interval[0] <= model.evaluate(query) <= result.interval[1]
        ranges += result.estimate is None
    total = len(COVERED) * models
    remark = f"{covered / total:.1%} of {total:,} 95% intervals cover the truth; {ranges / total:.0%} are round a range"
    return Row(f"simulate and estimate, {size:,} rows", "Python", (time.perf_counter() - start) / total, remark=remark)


def coverage_of_bounds(models, seed):
    covered, start = 0, time.perf_counter()
    for first, second, third in np.random.default_rng(seed).integers(2**31, size=(models, 3)).tolist():
        model = random_model(INSTRUMENT, 2, first)
        low, high = from_exact("ATE(X, Y)", INSTRUMENT, model).bounds
        interval = estimate("ATE(X, Y)", INSTRUMENT, model.sample(500, seed=second), draws=200, seed=third).interval
        covered += bool(interval) and interval[0] <= low and high <= interval[1]
    remark = f"{covered / models:.1%} of {models} 95% intervals cover both true bounds"
    seconds = (time.perf_counter() - start) / models
    return Row("simulate and bound with an instrument, 500 rows, 200 draws", "Python", seconds, remark=remark)
