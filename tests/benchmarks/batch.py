"""The batch command: its speed on one and two processes, its memory on a long stream, and the cost of resuming."""

import json
import random
import tempfile
from pathlib import Path

from tests.benchmarks.harness import COMMAND, Row, run_process

SHORT_JOB = 5  # seconds


def random_problem(rng, size):
    names = [f"V{index}" for index in range(size)]
    directed = [f"{names[rng.randrange(index)]} -> {names[index]}" for index in range(1, size) for _ in range(2)]
    bidirected = [" <-> ".join(rng.sample(names, 2)) for _ in range(size // 4)]
    cause = rng.choice(names[:-1])
    query = f"P({names[-1]}[{cause}=1]=1{rng.choice(['', f' | {cause}=0'])})"
    return {"graph": "; ".join(directed + bidirected), "query": query}


def write_problems(path, problems):
    with path.open("w") as stream:
        for number, problem in enumerate(problems):
            print(json.dumps({"id": number, **problem}), file=stream)


def answers_in(path):
    with path.open() as stream:
        return [{**json.loads(line), "seconds": 0} for line in stream]


def measure(options):
    rng = random.Random(options.seed)
    count, length = (300, 20_000) if options.quick else (8_000, 1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        problems, one, two = (Path(folder) / name for name in ("problems", "one", "two"))

        def batch(output, *words):
            return run_process(COMMAND, "batch", problems, "-o", output, *words)[:2]

        # Memory comes first: a child's peak counts what this process held when it was started.
        peaks = []
        for lines in (length // 100, length):
            write_problems(problems, ({"graph": "X -> Y", "query": "Y _||_ X"} for _ in range(lines)))
            seconds, megabytes = batch(one)
            peaks.append(megabytes)
        remark = f"{peaks[0]:.0f} MB on a hundredth of them"
        yield Row(f"{length:,} separation statements", "batch", seconds, megabytes=megabytes, remark=remark)
        seconds, megabytes = batch(one, "--resume")
        yield Row(f"resume after {length:,} answers", "batch", seconds, megabytes=megabytes)

        write_problems(problems, (random_problem(rng, 10) for _ in range(count)))
        work = f"{count:,} problems of 10 variables"
        seconds, megabytes = batch(one, "--no-derivation")
        yield Row(f"{work}, no derivation", "batch", seconds, megabytes=megabytes)
        alone, megabytes = batch(one)
        yield Row(f"{work}, with derivations", "batch", alone, megabytes=megabytes)
        seconds, _ = batch(two, "--jobs", 2)
        if answers_in(one) != answers_in(two):
            raise AssertionError("two processes gave other answers than one")
        yield Row(f"{work}, --jobs 2", "batch", seconds, "--jobs 1", alone, None if options.quick else 1.7)
        if not options.quick:  # here the workers' start-up counts
            write_problems(problems, (random_problem(rng, 10) for _ in range(round(count * SHORT_JOB / alone))))
            (alone, _), (seconds, _) = batch(one), batch(two, "--jobs", 2)
            yield Row("a five-second job, --jobs 2", "batch", seconds, "--jobs 1", alone, 1.6)
