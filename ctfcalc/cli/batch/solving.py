"""From the JSON object of one line to its answer. Only a process that answers lines imports this."""

from functools import cache, lru_cache, partial
from typing import Any

from ctfcalc import api
from ctfcalc.cli.batch.keys import known_keys
from ctfcalc.cli.batch.problems import SHAPE, Request
from ctfcalc.errors import InputError
from ctfcalc.formats.graph_files import graph_from_text, knowing_latent
from ctfcalc.grammar.expressions import is_statement
from ctfcalc.graphs.editing import with_latent
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_variables
from ctfcalc.render.formats import record_of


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


def solved(line: dict[str, Any], request: Request) -> dict[str, Any]:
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
def warm_up(request: Request) -> None:
    """Load the parsers and the solver, so that the first problem's time is its own."""
    for query in ("P(y_x)", "P(y_x, y'_{x'})"):
        solved({"graph": "X -> Y", "query": query}, request)


def solved_in_time(problem: dict[str, Any], request: Request, seconds: float) -> dict[str, Any]:
    from ctfcalc.cli.time_limit import TimeIsUp, within

    try:
        return within(seconds, lambda: solved(problem, request))
    except TimeIsUp:
        return {"verdict": "unknown", "notes": [f"The time limit of {seconds:g} s ran out."], "assumptions": []}
