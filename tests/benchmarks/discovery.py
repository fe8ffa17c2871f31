"""PC beside andrey-core and causal-learn, each on one thread. Every peer must find the same skeleton."""

import tempfile
import tracemalloc
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ctfcalc import parse_graph
from ctfcalc.discovery import fci, pc
from ctfcalc.formats.tables import read_table
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process
from tests.support.samples import (
    adjacencies,
    bif_sample,
    discrete_sample,
    hub_sample,
    linear_sample,
    named,
    random_parents,
    standardised_sample,
)

ALPHA = 0.01
PEER_TESTS = {"fisherz": "fisherz", "g2": "gsq"}
LONG = 0.4  # seconds; a run is repeated for about so long


def andrey_marks(cells, test):
    import andrey

    return andrey.pc(cells, alpha=ALPHA, indep_test=PEER_TESTS[test]).structure.to_numpy()


def causal_learn_marks(cells, test):
    from causallearn.search.ConstraintBased.PC import pc as their_pc

    return their_pc(cells, ALPHA, PEER_TESTS[test], show_progress=False).G.graph


PEERS = {"andrey-core": ("andrey", andrey_marks), "causal-learn": ("causallearn", causal_learn_marks)}


def timed(action):
    """The best time and the result."""
    results = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        seconds = best_time(lambda: results.append(action()), 1)
        if seconds < LONG:
            seconds = min(seconds, best_time(action, min(20, int(LONG / seconds))))
    return seconds, results[0]


def compare(work, cells, test, peers=("andrey-core",), target=None):
    seconds, learned = timed(partial(pc, cells, test, ALPHA))
    present = [peer for peer in peers if find_spec(PEERS[peer][0])]
    if not present:
        yield Row(work, "Python", seconds)
    for peer in present:
        marks_of = PEERS[peer][1]
        timed(partial(marks_of, cells[:200, :2], test))  # so that its import is not timed
        peer_seconds, marks = timed(partial(marks_of, cells, test))
        theirs = {frozenset((f"X{a + 1}", f"X{b + 1}")) for a, b in np.argwhere(marks)}
        assert theirs == adjacencies(learned), f"{work}: {peer} finds another skeleton"
        goal = target if peer == "andrey-core" else None
        yield Row(work, "Python", seconds, peer, peer_seconds, goal, remark=f"the same {len(theirs):,} edges")


def beside_g2(work, cells):
    ours, theirs = (timed(partial(pc, cells, test))[0] for test in (None, "g2"))
    return Row(work, "Python", ours, "our G²", theirs, 1 / 1.2)


def beside_peers_g2(work, cells):
    """The tests differ, and so may the skeletons."""
    seconds = timed(partial(pc, cells))[0]
    if not find_spec("andrey"):
        return Row(work, "Python", seconds)
    return Row(work, "Python", seconds, "andrey-core's G²", timed(partial(andrey_marks, cells, "g2"))[0], 4)


def beside_depth(work, method, table, depth, target):
    (seconds, learned), (shallow, _) = (timed(partial(method, table, depth=each)) for each in (None, depth))
    remark = f"{len(learned.edges):,} edges, {len(learned.cut_short):,} cut short"
    return Row(work, "Python", seconds, f"at depth {depth}", shallow, 1 / target, remark=remark)


def peak_megabytes(action):
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore"):
        action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def growth(work, make):
    """At ten times the columns, time and memory may grow a hundredfold."""
    few, many = (partial(pc, make(columns)) for columns in (30, 300))
    memory = peak_megabytes(many) / peak_megabytes(few)
    assert memory <= 100, f"{work}: memory grows {memory:.0f} times"
    remark = f"memory grows {memory:.0f} times"
    return Row(work.format(300), "Python", timed(many)[0], "with 30", timed(few)[0], 1 / 100, remark=remark)


def on_hubs(options):
    def hubs(count, leaves):
        return hub_sample(count, leaves, 5000, np.random.default_rng(options.seed))

    for name, method in (("PC", pc), ("FCI", fci)):
        yield beside_depth(f"{name}, a star of 30 leaves, 5,000 rows", method, hubs(1, 30), 1, 5)
    if options.quick:
        return
    yield growth("PC, a star of {} leaves", partial(hubs, 1))
    yield Row("PC, three hubs with 300 leaves", "Python", timed(partial(pc, hubs(3, 300)))[0])
    yield growth("PC, a hidden cause of {} variables", lambda leaves: hubs(1, leaves)[:, 1:])
    if options.data and (path := options.data / "graphs/bif/munin.bif").exists():
        columns = bif_sample(path.read_text(), 2000, np.random.default_rng(options.seed))
        distinct = {pd.factorize(cells)[0].tobytes(): name for name, cells in columns.items()}  # copies are refused
        table = read_table({name: np.char.add("v", columns[name]) for name in distinct.values()})
        yield beside_depth(f"PC, munin: {len(distinct)} variables, 2,000 rows", pc, table, 2, 3)


def beside_unweighted(work, cells, random):
    tables = named(cells) | {"w": random.lognormal(0, 0.8, len(cells))}, named(cells)
    weighted, plain = timed(partial(pc, tables[0], weights="w"))[0], timed(partial(pc, tables[1]))[0]
    return Row(work, "Python", weighted, "without weights", plain)


def through_command(work, cells, *flags):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame(named(cells)).to_csv(path, index=False, float_format="%.6f")
        seconds, megabytes, text = run_process(COMMAND, "discover", path, *flags)
    assert parse_graph(text).edges
    return Row(work, "command", seconds, megabytes=megabytes)


def measure(options):
    def sample(make, variables, degree, rows, **more):
        random = np.random.default_rng([options.seed, variables, degree])
        return make(random_parents(variables, degree, random), rows, random, **more)

    small = sample(linear_sample, 100, 4, 2000)
    large = None if options.quick else sample(linear_sample, 1000, 4, 2000)
    work = "PC, Fisher's Z, {:,} variables of mean degree 4, 2,000 rows"
    for cells in (each for each in (small, large) if each is not None):  # first, as a child inherits its peak memory
        yield through_command(work.format(cells.shape[1]), cells)
    yield from compare(work.format(100), small, "fisherz", ["andrey-core"] if options.quick else PEERS, 5)
    standard = sample(standardised_sample, 100, 4, 2000)
    yield from compare(work.format(100) + ", standardised", standard, "fisherz", target=8)
    yield from on_hubs(options)
    forty, random = sample(linear_sample, 40, 3, 2000), np.random.default_rng(options.seed)
    for test, cells in (("Fisher's Z", forty), ("mixed test", np.where(np.arange(40) % 2, forty, np.sign(forty)))):
        yield beside_unweighted(f"PC, {test}, 40 variables, 2,000 weighted rows", cells, random)
    if options.data and (path := options.data / "discovery/bnlearn/alarm.txt").exists():
        alarm = np.loadtxt(path, int, skiprows=1)
        yield from compare("PC, G², alarm: 37 variables, 10,000 rows", alarm, "g2", PEERS, 2)
        yield beside_peers_g2("PC, default test, alarm", alarm)
    if options.quick:
        return
    yield from compare(work.format(1000), large, "fisherz", target=5)
    network = sample(discrete_sample, 200, 3, 10_000)
    yield from compare("PC, G², 200 variables of mean degree 3, 10,000 rows", network, "g2", target=2)
    yield beside_g2("PC, default test, 200 categorical variables, 10,000 rows", network)
    yield beside_g2("PC, default test, 50 categorical variables, 300 rows", sample(discrete_sample, 50, 3, 300))
    few = sample(linear_sample, 7, 3, 2000)
    yield from compare("PC, nonlinear test, 7 variables, 2,000 rows", few, "nonlinear", ())
    dense = sample(linear_sample, 50, 12, 5000, weights=(0.1, 0.4))
    yield from compare("PC, Fisher's Z, dense: 50 variables of mean degree 12, 5,000 rows", dense, "fisherz")
    yield from compare("PC, Fisher's Z, 20 variables, a million rows", sample(linear_sample, 20, 3, 10**6), "fisherz")
    yield from compare("PC, G², 20 variables, 200,000 rows", sample(discrete_sample, 20, 2, 200_000), "g2")
    gappy = np.where(np.random.default_rng(options.seed).random(small.shape) < 0.02, np.nan, small)
    yield from compare("PC, Fisher's Z, 100 variables, 2% of the cells missing", gappy, "fisherz", ())
    mixed = np.where(np.arange(100) % 2, small, np.sign(small))
    yield from compare("PC, mixed test, 100 variables, 2,000 rows", mixed, "mixed", ())
    for rule in ("conservative", "majority"):
        yield Row(f"PC, {rule} colliders, 1,000 variables", "Python", timed(partial(pc, large, colliders=rule))[0])
    yield Row("PC, 100 bootstrap draws, 100 variables", "Python", timed(partial(pc, small, bootstrap=100))[0])
