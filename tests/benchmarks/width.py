"""Each feature with its default options, through every interface that has it, on one random graph."""

import json
import random
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import ctfcalc
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process
from tests.benchmarks.partial import layered
from tests.support.browser import post, serving

VIEWS = {"identify": "answer", "adjust": "adjustment"}  # the page's, where it is not the command's name
IN_BATCH = ("identify", "bounds", "constraints")
ROWS = 2000


class Task(NamedTuple):
    work: str
    command: str
    query: str = ""
    statements: str = ""  # that the graph gains
    available: str = ""
    is_binary: bool = False
    monotonic: str = ""


def tasks(graph, chance):
    diagram, y = graph.diagram, graph.variables[-1]
    inner = [name for name in graph.variables[:-1] if diagram.parents[name] and set(diagram.children[name]) - {y}]
    x = chance.choice(inner)
    z, m = diagram.parents[x][0], min(set(diagram.children[x]) - {y})
    others = [name for name in graph.variables if name not in (x, y, z)]
    effect, ate, pns = f"P({y}=1 | do({x}=1))", f"ATE({x}, {y})", f"PNS({x}, {y})"

    def some(share):
        return chance.sample(others, round(share * len(others)))

    gaps = "; ".join(f"{z} -> R{name}; missing {name}: R{name}" for name in [y, *some(0.1)])
    studies = ", ".join(f"P({', '.join([name, *some(0.7)])})" for name in (x, y))
    yield Task("transport", "identify", effect, f"differs far: {', '.join(some(0.1))}", f"obs@far, do({x})@far")
    yield Task("selection", "identify", effect, f"{z} -> S; {m} -> S; selected S")
    yield Task("gaps", "identify", effect, gaps)
    yield Task("one arm of a trial", "identify", f"ETT({x}, {y})", available=f"obs, do({x}=0)", is_binary=True)
    yield Task("partial data", "identify", effect, available=studies)
    yield Task("PNS under monotonicity", "identify", pns, is_binary=True, monotonic=f"{x} -> {y}")
    yield Task("a policy", "identify", f"E({y}[{x}=g({z})])")
    yield Task("a comparison", "identify", f"P({y}[{x}=1] > {y}[{x}=0])")
    yield Task("an odds ratio", "identify", f"OR({x}, {y})")
    yield Task("bounds on PNS", "bounds", pns, is_binary=True)
    yield Task("constraints", "constraints", is_binary=True)
    yield Task("adjustment sets", "adjust", ate)
    yield Task("fit, with gaps", "fit", statements=gaps)
    yield Task("an estimate of a subgroup's effect", "estimate", f"ATE({x}, {y} | {z} > 0)")


def _times(task, graph, folder, address):
    """The seconds through each interface. The command and the page add remedies to a "no"."""
    graph = f"{graph}\n{task.statements}"
    (graph_file := folder / "graph.txt").write_text(graph)
    query, table = [task.query] * bool(task.query), folder / "table.csv"
    declared = {"available": task.available, "domains": "binary" * task.is_binary, "monotonic": task.monotonic}
    declared = {name: text for name, text in declared.items() if text}
    lines = [text if name == "domains" else f"{name} {text}" for name, text in declared.items()]
    options = [word for line in lines for word in f"--{line}".split(" ", 1)]
    asked = {"text": "\n".join([f"graph {{ {graph} }}", *lines, *query]), "question": 0}
    asked["view"], tables, upload = VIEWS.get(task.command, task.command), [], None
    if task.command in ("fit", "estimate"):
        run_process(COMMAND, "simulate", "-g", graph_file, "--rows", ROWS, "-o", table)
        tables, upload, options = [table], (table.name, table.read_text()), ["--data", table]
        asked |= {"options": ""} | ({"labels": ["obs"]} if query else {})

    def on_page():
        _, reply = post(address, "show", asked, upload)
        assert "result" in reply, reply

    yield "Python", best_time(partial(getattr(ctfcalc, task.command), *query, graph, *tables, **declared), 2)
    yield "command", run_process(COMMAND, task.command, *query, "-g", graph_file, *options)[0]
    if task.command in IN_BATCH:
        line = {"graph": graph, **declared, **({"query": task.query} if query else {})}
        line |= {} if task.command == "identify" else {"command": task.command}
        seconds, _, answer = run_process(COMMAND, "batch", "-", stdin=json.dumps(line).encode())
        assert "error" not in json.loads(answer), answer
        yield "batch", seconds
    yield "page", best_time(on_page, 1)


def measure(options):
    chance, size = random.Random(options.seed), 20 if options.quick else 100
    _, graph = layered(size, chance)
    with tempfile.TemporaryDirectory() as folder, serving(folder, "--port", "0") as printed:
        post(address := urlsplit(printed), "examples", {})  # waits for the server's workers
        for task in tasks(graph, chance):
            for interface, seconds in _times(task, graph, Path(folder), address):
                yield Row(f"{task.work}, {size} variables", interface, seconds)
