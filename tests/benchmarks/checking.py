"""`check` and `run`, on the paper's proof, on the product's own derivations, and on hard shapes."""

import random
import tempfile
from functools import partial
from pathlib import Path

import ctfcalc
from ctfcalc.identification.solve import Options, solve
from ctfcalc.render.formats import render
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process
from tests.support import generators, shapes
from tests.support.damage import file_with_slip

PAPER = Path(__file__).parent.parent / "problem_files" / "paper.ctf"
SHAPES = [(shapes.confounded_chain, 10_000), (shapes.district, 500), (shapes.napkins, 10), (shapes.worlds, 50)]


def _check_all(texts):
    return [ctfcalc.check(text) for text in texts]


def _random(options):
    rng, texts = random.Random(options.seed), []
    while len(texts) < (30 if options.quick else 300):
        problem, graph = generators.problem(rng, 4, 8)
        if derivation := solve(problem, graph, Options(effort=len(texts) % 2, try_binary=False)).derivation:
            texts.append(render(derivation, "ctf"))
    reports = _check_all(texts)
    remark = f"mean of {len(texts)}; {sum(map(bool, reports))} accepted"
    yield Row("check a found derivation", "Python", best_time(partial(_check_all, texts)) / len(texts), remark=remark)
    slips = [slip[0] for slip in map(partial(file_with_slip, rng=rng), texts, reports) if slip]
    verdicts = [report.verdict for report in _check_all(slips)]
    remark = f"mean of {len(slips)}; {verdicts.count('wrong')} wrong, {verdicts.count('not_justified')} not justified"
    seconds = best_time(partial(_check_all, slips), 1) / len(slips)
    yield Row("check one with a changed line", "Python", seconds, remark=remark)


def _command(work, *arguments):
    seconds, megabytes, _ = min(run_process(COMMAND, *arguments) for _ in range(3))
    return Row(work, "command", seconds, megabytes=megabytes)


def measure(options):
    yield Row("check the paper's Example 1", "Python", best_time(partial(ctfcalc.check, PAPER), 5))
    yield _command("check the paper's Example 1", "check", PAPER)
    yield _command("run the paper's Example 1", "run", PAPER)
    yield from _random(options)
    with tempfile.TemporaryDirectory() as folder:
        for shape, size in [] if options.quick else SHAPES:
            graph, query, available = shape(size)
            path = Path(folder, "proof.ctf")
            path.write_text(render(ctfcalc.identify(query, graph, available), "ctf"), encoding="utf-8")
            work = f"check the derivation of {shape.__name__.replace('_', ' ')}, size {size:,}"
            yield Row(work, "Python", best_time(partial(ctfcalc.check, path)))
            yield _command(work, "check", path)
