"""One line of a batch, from its bytes to its answer. Nothing in a line can stop the others."""

import json
import time
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, BinaryIO, NamedTuple

from ctfcalc import api
from ctfcalc.cli.batch.keys import known_keys
from ctfcalc.errors import InputError
from ctfcalc.formats.graph_files import graph_from_text, knowing_latent
from ctfcalc.grammar.expressions import is_statement
from ctfcalc.graphs.editing import with_latent
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_variables
from ctfcalc.render.formats import record_of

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


def _texts(problem: dict[str, Any], key: str, default: list[str], example: str) -> list[str]:
    value = default if problem.get(key) is None else problem[key]
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError(f'"{key}" is not a list of strings', f'Write it as in "{key}": {example}.')
    return texts


def _domains(problem: dict[str, Any]) -> Any:
    domains = problem.get("domains")
    if domains not in (None, "binary") and not (
        isinstance(domains, dict)
        and all(
            isinstance(values, list) and all(isinstance(value, str | int | float) for value in values)
            for values in domains.values()
        )
    ):
        raise InputError(
            '"domains" does not give a list of values for each variable', 'Write {"X": [0, 1]}, or "binary".'
        )
    return domains


@lru_cache(maxsize=4)
def _graph(text: str, latent: tuple[str, ...]) -> Graph:
    with knowing_latent(latent):
        graph = graph_from_text(text)
    hidden = [name for name in latent if name not in graph.latent]
    return with_latent(graph, *as_variables(hidden, graph)) if hidden else graph


def _command(line: dict[str, Any]) -> str:
    """The command that the key "command" names, if it is one of two. Otherwise the key is the user's own."""
    given = {str(value).lower().removesuffix("s") + "s" for key, value in line.items() if key.lower() == "command"}
    return min(given & {"bounds", "constraints"}, default="")


def _solved(line: dict[str, Any], request: Request) -> dict[str, Any]:
    problem = known_keys(line)
    text, query = problem.get("graph"), problem.get("query")
    if not isinstance(text, str):
        raise InputError('"graph" is missing, or is not a string', SHAPE)
    graph = _graph(text, tuple(_texts(problem, "latent", [], '["U"]')))
    command = _command(line)
    if command != "constraints" and not isinstance(query, str) and not (query is None and graph.outcomes):
        raise InputError('"query" is missing, or is not a string', SHAPE)
    if not command and query and is_statement(query):
        return record_of(api.separated(query, graph))
    available = _texts(problem, "available", ["obs"], '["obs", "do(X)"]')
    monotonic = _texts(problem, "monotonic", [], '["X -> Y"]')
    if command:
        answer = partial(api.bounds, query) if command == "bounds" else api.constraints
        return record_of(answer(graph, available, _domains(problem), monotonic=monotonic, derive=request.derive))
    options: dict[str, Any] = request._asdict() | {"try_binary": request.remedies}
    options["define"] = _texts(problem, "define", [], '["g(L) = L > 200"]')
    return record_of(api.identify(query, graph, available, _domains(problem), monotonic=monotonic, **options))


@cache
def _warm_up(request: Request) -> None:
    """Load the parsers and the solver, so that the first problem's time is its own."""
    for query in ("P(y_x)", "P(y_x, y'_{x'})"):
        _solved({"graph": "X -> Y", "query": query}, request)


def _solved_in_time(problem: dict[str, Any], request: Request, seconds: float) -> dict[str, Any]:
    from ctfcalc.cli.time_limit import TimeIsUp, within

    try:
        return within(seconds, lambda: _solved(problem, request))
    except TimeIsUp:
        return {"verdict": "unknown", "notes": [f"The time limit of {seconds:g} s ran out."], "assumptions": []}


def answer_line(line: Line, request: Request, time_limit: float | None = None) -> tuple[str, bool]:
    """The answer as a line of JSON, and whether it is an error."""
    number, content = line
    if time_limit:
        _warm_up(request)
    start = time.perf_counter()
    problem: dict[str, Any] = {}
    try:
        problem = _decoded(content)
        answer = _solved_in_time(problem, request, time_limit) if time_limit else _solved(problem, request)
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
