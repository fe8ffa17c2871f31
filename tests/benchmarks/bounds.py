"""Bounds as formulas with all their proofs, beside the command's start-up, and the constraints of a graph."""

from contextlib import suppress
from functools import partial

import ctfcalc
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process

INSTRUMENT = "Z -> X -> Y; X <-> Y"
LARGER = {"Z": "an instrument", "X": "a treatment", "Y": "an outcome"}


def _command(*arguments):
    return min(run_process(COMMAND, *arguments) for _ in range(3))[:2]


def _bounds(**sizes):
    return ctfcalc.bounds("ATE(X, Y)", INSTRUMENT, domains={name: range(sizes.get(name, 2)) for name in "XYZ"})


def _refusal():
    with suppress(ctfcalc.InputError):
        raise AssertionError(_bounds(X=3, Y=3, Z=3))


def measure(options):
    start, _ = _command("identify", "P(y_x)", "-g", "X -> Y")
    work = "Balke and Pearl's bounds, with proofs"
    yield Row(work, "Python", best_time(_bounds), "start-up", start, 1)
    seconds, megabytes = _command("bounds", "ATE(X, Y)", "-g", INSTRUMENT, "--binary")
    yield Row(work, "command", seconds, megabytes=megabytes)
    for name, role in LARGER.items():
        seconds = best_time(partial(_bounds, **{name: 3}))
        yield Row(f"the same for {role} with three values", "Python", seconds, "start-up", start, 1 / 20)
    yield Row("refuse three values for all three", "Python", best_time(_refusal, 1))
    yield Row("Verma's constraint", "Python", best_time(partial(ctfcalc.constraints, "A -> B -> C -> D; B <-> D")))
