"""All that the page can ask of a worker. A job takes the problem's text, and gives one result or ever fuller ones."""

import warnings
from collections.abc import Callable, Iterator
from inspect import isgenerator, signature
from typing import Any

from ctfcalc.cli.workbench import deriving, documents, edits, networks, outline, results, tables
from ctfcalc.cli.workbench.protocol import Job, Message, fault_of
from ctfcalc.cli.workbench.sheets import linked_graphs
from ctfcalc.cli.workbench.wording import reworded
from ctfcalc.errors import InputError

JOBS: dict[str, Callable[..., Any]] = {
    "outline": outline.outline,
    "arrange": outline.arrange,
    "edit": edits.edit,
    "examples": documents.examples,
    "open": documents.opened,
    "load": documents.loaded,
    "written": documents.written,
    "show": results.show,
    "network": networks.network,
    "export": results.export,
    "derive": deriving.derive,
    "back": deriving.back,
    "plan": deriving.plan,
    "describe": tables.describe,
    "learn": tables.learn,
}


def messages(job: Job) -> Iterator[Message]:
    """No error gets past here."""
    name, arguments, uploads, graphs = job
    linked_graphs.set(graphs)
    try:
        if name not in JOBS:
            raise InputError(f"there is no job {name}")
        given = {"uploads": uploads} if "uploads" in signature(JOBS[name]).parameters else {}
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            outcome = JOBS[name](**arguments | given)
            for result in outcome if isgenerator(outcome) else [outcome]:
                said = (reworded(str(each.message)) for each in caught if each.category is UserWarning)
                yield {"result": result, "warnings": list(dict.fromkeys(said))}
    except InputError as error:
        yield fault_of(error)
    except (MemoryError, RecursionError):
        yield fault_of(InputError("the input is too large or too deeply nested for this machine"))
    except Exception as error:
        cause = f"internal error: {type(error).__name__}: {error!s:.300}"
        yield fault_of(InputError(cause, "Nothing was changed. Please report it."))


# One small problem builds the parsers and loads the solver, so that no worker's first answer waits for them.
list(results.show("graph { Z -> X -> Y; Z -> Y }\nP(y_x)", 0, "answer"))
