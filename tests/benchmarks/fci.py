"""FCI beside andrey-core's, each on one thread.

The peer's second search tries sets that cannot be a pair's D-SEP, and so drops a few more edges by chance. One row
says by how much the skeletons differ, and another covers the tables on which they do not.
"""

from functools import partial
from importlib.util import find_spec

import numpy as np

from ctfcalc.discovery import fci
from tests.benchmarks.discovery import ALPHA, through_command, timed
from tests.benchmarks.harness import Row
from tests.support.samples import adjacencies, graph_with, linear_sample, random_parents

ROWS = 2000
TABLES = 10


def andrey_pairs(cells):
    import andrey

    marks = andrey.fci(cells, alpha=ALPHA, indep_test="fisherz").structure.to_numpy()
    return {frozenset((f"X{a + 1}", f"X{b + 1}")) for a, b in np.argwhere(marks)}


def sample(seed, variables, number):
    random = np.random.default_rng([seed, variables, number])
    parents = random_parents(variables, 4, random)
    return linear_sample(parents, ROWS, random), adjacencies(graph_with(parents))


def compare(seed, variables):
    work = f"FCI, Fisher's Z, {variables} variables of mean degree 4, {ROWS:,} rows"
    samples = [sample(seed, variables, number) for number in range(TABLES)]
    seconds, learned = zip(*(timed(partial(fci, cells, "fisherz", ALPHA)) for cells, _ in samples), strict=True)
    if not find_spec("andrey"):
        yield Row(work, "Python", np.mean(seconds))
        return
    andrey_pairs(samples[0][0][:200, :3])  # so that its import is not timed
    peer_seconds, theirs = zip(*(timed(partial(andrey_pairs, cells)) for cells, _ in samples), strict=True)
    ours = list(map(adjacencies, learned))
    extra = [own - other for own, other in zip(ours, theirs, strict=True)]
    lacking = sum(len(other - own) for own, other in zip(ours, theirs, strict=True))
    true = sum(len(pairs & truth) for pairs, (_, truth) in zip(extra, samples, strict=True))
    remark = (
        f"mean of {TABLES} tables; of {sum(map(len, ours)):,} edges the peer lacks {sum(map(len, extra))} "
        f"({true} of them true), and it has {lacking} more"
    )
    yield Row(work, "Python", np.mean(seconds), "andrey-core", np.mean(peer_seconds), 3, remark=remark)
    if same := [index for index in range(TABLES) if ours[index] == theirs[index]]:
        mean, peer_mean = (np.take(times, same).mean() for times in (seconds, peer_seconds))
        yield Row(work, "Python", mean, "andrey-core", peer_mean, 3, remark=f"the {len(same)} with the same skeleton")


def measure(options):
    for variables in (50,) if options.quick else (50, 200):
        yield from compare(options.seed, variables)
    cells, _ = sample(options.seed, 200, 0)
    yield through_command("FCI, Fisher's Z, 200 variables of mean degree 4", cells, "--method", "fci")
    if not options.quick:
        cells, _ = sample(options.seed, 220, 0)
        seen = cells[:, np.arange(220) % 11 > 0]
        yield Row("FCI, 200 variables, and 20 more that are hidden", "Python", timed(partial(fci, seen))[0])
        cells, _ = sample(options.seed, 1000, 0)
        yield Row("FCI, 1,000 variables of mean degree 4", "Python", timed(partial(fci, cells))[0])
