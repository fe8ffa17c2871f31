"""A "no" by the rank test, with its evidence, beside the command's start-up."""

import json
import random
import statistics

import ctfcalc
from tests.benchmarks.countermodels import sparse_graph
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process

OBSTACLES = {
    "selection on an effect of the outcome": "Y -> M -> S; selected S",
    "an outcome that hides itself": "Y -> R; missing Y: R",
}
GRAPHS = 5  # for each obstacle


def timed(*problem):
    answers = []
    return best_time(lambda: answers.append(ctfcalc.identify(*problem, countermodels=True))), answers[0]


def median_row(work, problems, start_up, target):
    times, answers = zip(*(timed(*problem) for problem in problems), strict=True)
    ranked = [answer for answer in answers if answer.witness and answer.witness.kind == "rank"]
    exact = sum(bool(answer.countermodels) for answer in ranked)
    remark = (
        f"{len(ranked)} of {len(times)} by rank, {exact} also with exact models; the slowest took {max(times):.2g} s"
    )
    return Row(work, "Python", statistics.median(times), "start-up", start_up, target, None, remark)


def measure(options):
    start_up = min(run_process(COMMAND, "identify", "P(y)", "-g", "X -> Y")[0] for _ in range(3))
    if options.cases:
        cases = map(json.loads, (options.cases / "fusion.jsonl").read_text().splitlines())
        failing = [(c["query"], c["graph"], c["available"]) for c in cases if c["verdict"] == "not_identifiable"]
        yield median_row('the median published "no" on imperfect data, with evidence', failing, start_up, 5)
    size, rng = 20 if options.quick else 100, random.Random(options.seed)

    for name, obstacle in OBSTACLES.items():
        graphs = [
            "; ".join(
                [sparse_graph(rng, size), *(f"V{rng.randrange(size)} -> {end}" for end in "XXYY"), "X -> Y", obstacle]
            )
            for _ in range(1 if options.quick else GRAPHS)
        ]
        problems = [("ATE(X, Y)", graph) for graph in graphs]
        yield median_row(f"{name}, with evidence, {size} variables", problems, start_up, 0.2)
