"""What every benchmark shares. A benchmark is a module with `measure(options)`, which yields rows."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("ctfcalc"))


@dataclass(frozen=True)
class Options:
    seed: int = 0
    data: Path | None = None  # a folder of public data sets; rows that need it are skipped without it
    cases: Path | None = None  # a folder of problem files, likewise
    referee: Path | None = None  # a program that writes random problems, likewise
    quick: bool = False  # small inputs only


@dataclass(frozen=True)
class Row:
    work: str
    interface: str  # "Python", "command" or "batch"
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None  # the least ratio of the peer's time to ours
    megabytes: float | None = None  # peak memory
    remark: str = ""


def best_time(action, repeats=3):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def run_process(*arguments, stdin=b""):
    """The seconds, peak megabytes and standard output of a process, which must succeed."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as sink:
        source.write(stdin)
        source.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdin=source, stdout=sink, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        sink.seek(0)
        return seconds, usage.ru_maxrss / 1024, sink.read().decode()
