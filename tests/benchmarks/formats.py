"""Reading tables, beside pandas, and reading and writing graph files."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ctfcalc.formats.graph_files import graph_from_text, read_graph
from ctfcalc.formats.graph_writers import write_graph
from ctfcalc.formats.tables import read_table
from ctfcalc.graphs.graph import Edge, Graph
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process


def measure(options):
    rng = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        yield from tables(rng, Path(folder), 20_000 if options.quick else 1_000_000)
        yield from graphs(rng, Path(folder), 100 if options.quick else 10_000)
    if options.data and (munin := options.data / "graphs" / "bif" / "munin.bif").exists():
        yield Row("read munin.bif, 1,041 variables", "Python", best_time(partial(read_graph, munin)))


def tables(rng, folder, rows):
    makers = [
        lambda: rng.normal(size=rows).round(4),
        lambda: rng.integers(3, size=rows),
        lambda: rng.choice(["None", "Light", "Heavy"], rows),
    ]
    frame = pd.DataFrame({f"V{i}": make() for i, make in zip(range(9), itertools.cycle(makers))})
    frame.to_csv(path := folder / "table.csv", index=False)

    def typed(source):
        return [column.codes if column.is_categorical else column.numbers for column in read_table(source).columns]

    seconds, peer = best_time(partial(typed, path)), best_time(partial(pd.read_csv, path))
    yield Row(f"read, check and code a file of {rows:,} rows, 9 columns", "Python", seconds, "pandas read_csv", peer)
    yield Row(f"check and code a DataFrame of {rows:,} rows, 9 columns", "Python", best_time(partial(typed, frame)))
    wide = rng.normal(size=(1000, 1000))
    for name, source in (("an array", wide), ("a DataFrame", pd.DataFrame(wide))):
        seconds = best_time(lambda source=source: read_table(source).matrix())
        yield Row(f"take {name} of 1,000 rows, 1,000 columns", "Python", seconds)


def graphs(rng, folder, size):
    edges = (Edge(f"V{rng.integers(child)}", "->", f"V{child}") for child in range(1, size) for _ in range(2))
    graph = Graph(edges=tuple(edges))
    for name in ("dagitty", "dot"):
        text = write_graph(graph, name)
        yield Row(f"write {name}, {size:,} variables", "Python", best_time(partial(write_graph, graph, name)))
        yield Row(f"read {name}, {size:,} variables", "Python", best_time(partial(graph_from_text, text)))
    (path := folder / "small.dagitty").write_text("dag { Z -> X -> Y <- Z }")
    seconds, megabytes, _ = min(run_process(COMMAND, "convert", path, "--to", "dot") for _ in range(3))
    yield Row("convert a small DAGitty file to DOT", "command", seconds, megabytes=megabytes)
