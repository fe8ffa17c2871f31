"""One line of a batch, from its bytes to its answer. Nothing in a line can stop the others."""

import json
import time
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from ctfcalc.cli.collector import collect_seldom
from ctfcalc.errors import InputError

LONGEST_LINE = 64 * 2**20  # bytes
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
SHAPE = 'Write one object on each line, as in {"graph": "X -> Y", "query": "P(y | do(x))"}.'

Line = tuple[int, bytes]  # its number in the file, and its content


class Request(NamedTuple):
    """What to work out for each problem: keywords of `identify`."""

    derive: bool = True
    effort: int = 1
    countermodels: bool = False
    remedies: bool = False


def problem_lines(stream: BinaryIO) -> Iterator[Line]:
    """The lines that are not blank. Of one that is too long, just enough is kept to show that."""
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), b""), 1):
        if len(line) > LONGEST_LINE:
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = stream.readline(2**20)
            yield number, line
        elif content := line.removeprefix(BYTE_ORDER_MARK).strip():
            yield number, content


def checksum(content: bytes, request: Request) -> str:
    """Ties an answer to its problem, so that a run is never resumed on other problems or options."""
    return f"{zlib.crc32(content, zlib.crc32(repr(tuple(request)).encode())):08x}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Python's reader would keep only the last value of a key."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise InputError(f'the line has the key "{key}" twice', "Keep one.")
    return found


def _decoded(content: bytes) -> dict[str, Any]:
    if len(content) > LONGEST_LINE:
        raise InputError(f"the line is longer than {LONGEST_LINE // 2**20} MB", SHAPE)
    try:
        text = content.decode()
        problem = json.loads(text, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start + 1} of the line is not UTF-8", "Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        fix = "Save the file as UTF-8." if "\0" in text else SHAPE
        raise InputError(f"not JSON at column {error.colno}: {error.msg}", fix) from None
    except InputError:
        raise
    except (ValueError, RecursionError):
        raise InputError("the line has a number that is too long, or is nested too deeply", SHAPE) from None
    if not isinstance(problem, dict):
        raise InputError("the line is not a JSON object", SHAPE)
    problem["id"] = problem.get("id", next((value for key, value in problem.items() if key.lower() == "id"), None))
    try:
        json.dumps(problem.get("id"), allow_nan=False)
    except (ValueError, RecursionError):
        raise InputError('"id" cannot be written back as JSON', "Use a string or a whole number.") from None
    return problem


def answer_line(line: Line, request: Request, time_limit: float | None = None) -> tuple[str, bool]:
    """The answer as a line of JSON, and whether it is an error."""
    from ctfcalc.cli.batch import solving

    collect_seldom()  # also in a worker process
    number, content = line
    if time_limit:
        solving.warm_up(request)
    start = time.perf_counter()
    problem: dict[str, Any] = {}
    try:
        problem = _decoded(content)
        answer = (
            solving.solved_in_time(problem, request, time_limit) if time_limit else solving.solved(problem, request)
        )
    except InputError as error:
        answer = {"error": str(error)}
    except Exception as error:
        answer = {"error": f"ctfcalc failed on this problem: {type(error).__name__}: {error!s:.300}"}
    seconds = round(time.perf_counter() - start, 6)
    record = {
        "id": problem.get("id"),
        **answer,
        "seconds": seconds,
        "line": number,
        "checksum": checksum(content, request),
    }
    return json.dumps(record) + "\n", "error" in answer
