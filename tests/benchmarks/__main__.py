"""Time every feature beside the peers, and write the table of figures in docs/reference/performance.md."""

import argparse
import datetime
import multiprocessing
import os
import pkgutil
import platform
import random
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path

from tests.benchmarks.harness import Options, rows_of

FOLDER = Path(__file__).parent
PAGE = FOLDER.parents[1] / "docs" / "reference" / "performance.md"
HEADING = "## Figures\n"
COLUMNS = ["Work", "Time", "Beside; remarks"]
PEERS = ["y0", "antecedent", "andrey-core", "causal-learn", "networkx"]


def areas():
    names = (module.name for module in pkgutil.iter_modules([str(FOLDER)]))
    return [name for name in names if "\ndef measure(" in (FOLDER / f"{name}.py").read_text(encoding="utf-8")]


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1 or unit == "µs":
            return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def misses(row):
    return bool(row.target and row.peer_seconds and row.peer_seconds / row.seconds < row.target)


def cells(row):
    ratio = row.peer_seconds and f"{float(f'{row.peer_seconds / row.seconds:.3g}'):,g}"
    target = row.target and f"{row.target:.3g}{' **missed**' * misses(row)}"
    memory, theirs = row.megabytes and f"{row.megabytes:.0f}", row.peer_seconds and duration(row.peer_seconds)
    return [row.work, row.interface, duration(row.seconds), memory, row.peer, theirs, ratio, target, row.remark]


def table_row(texts):
    return "| " + " | ".join((text or "").replace("|", "\\|") for text in texts) + " |"


def table_rows(measurements, for_page=False):
    """One line for each piece of work, with its time through each interface and beside each peer.

    The page leaves out a bare time, which compares with nothing and says little about another machine.
    """
    works = {}
    for work, interface, time, memory, peer, theirs, ratio, target, remark in measurements:
        times, peers = works.setdefault((work, remark), ({}, []))
        how = ", ".join(filter(None, [interface != "Python" and interface, memory and f"{memory} MB"]))
        times[f"{time} ({how})" if how else time] = None
        if theirs:
            peers.append(f"{peer} {theirs}: {ratio}\N{MULTIPLICATION SIGN}" + (f" (target {target})" if target else ""))
    return [
        table_row([work, "; ".join(times), "; ".join(filter(None, [*peers, remark]))])
        for (work, remark), (times, peers) in works.items()
        if not for_page or peers or len(times) > 1 or "%" in remark
    ]


def setting():
    described = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    processor = next(iter(re.findall(r"model name\s*: (.*)", described)), platform.machine())
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PEERS)
    return f"Measured on {os.cpu_count()} cores of {processor}, with Python {platform.python_version()}, {versions}."


def record(area, heading, lines):
    """Put the area's rows in the page, in place of its old ones."""
    method, _, figures = PAGE.read_text(encoding="utf-8").partition(HEADING)
    blocks = re.findall(r"(?m)^(\| \*\*(\w+)\*\* .*(?:\n\| (?!\*\*).*)*)", figures)
    tables = {name: block for block, name in blocks} | {area: lines and "\n".join([heading, *lines])}
    header = [table_row(COLUMNS), "|---" * len(COLUMNS) + "|"]
    kept = [tables[name] for name in areas() if tables.get(name)]
    PAGE.write_text("\n".join([method + HEADING, setting(), "", *header, *kept, ""]), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"some of {', '.join(areas())}; all by default")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a fresh one by default")
    parser.add_argument("--data", type=Path, help="a folder of public data sets")
    parser.add_argument("--cases", type=Path, help="a folder of problem files")
    parser.add_argument("--referee", type=Path, help="a program that writes random problems")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    arguments = parser.parse_args()
    options = Options(arguments.seed, arguments.data, arguments.cases, arguments.referee, arguments.quick)
    missed = 0
    for area in arguments.areas or areas():
        # A process for each area, so that one's imports and memory do not weigh on the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows = pool.submit(rows_of, area, options).result()
        heading = table_row([f"**{area}**", "", f"{datetime.date.today()}, seed {options.seed}"])
        print(heading, *table_rows(map(cells, rows)), sep="\n", flush=True)
        if not arguments.quick:
            record(area, heading, table_rows(map(cells, rows), for_page=True))
        missed += sum(map(misses, rows))
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
