"""How often the default tests reject at level 5%: a true independence (the level), and a false one (the power)."""

import time
from functools import partial
from itertools import product

import numpy as np

from ctfcalc import fit
from tests.benchmarks.harness import Row, best_time
from tests.support.independences import CATEGORY_KINDS, EFFECTS, MECHANISMS, categories, numbers, rejected
from tests.support.samples import graph_with, linear_sample, named, random_parents

VALUES, ROWS = (2, 5, 10, 20), (40, 200, 1000, 5000)
HIGHEST_LEVEL = 0.08  # in 1,000 tables
COPIED = 0.15  # for the power, Y copies X in this share of the rows


def percents(shares):
    return ", ".join(f"{share:.0%}" for share in shares)


def on_categories(kind, tables, random):
    start = time.process_time()
    levels = [rejected(partial(categories, kind, *cell, random), tables) for cell in product(VALUES, ROWS)]
    seconds = (time.process_time() - start) / tables / len(levels)
    powers = [rejected(partial(categories, kind, values, 1000, random, COPIED), tables // 10) for values in VALUES]
    verdict = " **missed**" * (tables >= 1000 and max(levels) > HIGHEST_LEVEL)
    remark = f"level {min(levels):.1%} to {max(levels):.1%}{verdict}; power {percents(powers)}"
    return Row(f"haldane: {kind}", "Python", seconds, remark=remark)


def on_numbers(kind, tables, random):
    start = time.process_time()
    levels = [rejected(partial(numbers, kind, rows, random), tables, "nonlinear") for rows in (100, 1000)]
    seconds = (time.process_time() - start) / tables / len(levels)
    powers = [rejected(partial(numbers, kind, 1000, random, effect), tables // 10, "nonlinear") for effect in EFFECTS]
    remark = f"level {percents(levels)}; power {percents(powers)}"
    return Row(f"nonlinear: {kind}", "Python", seconds, remark=remark)


def measure(options):
    random, tables = np.random.default_rng(options.seed), 100 if options.quick else 1000
    yield from (on_categories(kind, tables, random) for kind in CATEGORY_KINDS)
    yield from (on_numbers(kind, tables // 4, random) for kind in MECHANISMS)
    for variables, rows in [(30, 2000), (30, 100_000), (10, 1_000_000)][: 1 if options.quick else 3]:
        parents = random_parents(variables, 3, random)
        run = partial(fit, graph_with(parents), named(linear_sample(parents, rows, random)))
        yield Row(f"test the fit of {variables} numeric variables, {rows:,} rows", "Python", best_time(run, 1))
