"""What passes between the page and a job: uploads one way, and messages the other."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

from ctfcalc.cli.workbench.wording import reworded
from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import Graph

Message = dict[str, Any]  # a "result" with its "warnings", "progress", or an "error"


class Upload(NamedTuple):
    name: str  # only ever a label
    content: bytes

    def stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.content)
        stream.name = self.name
        return stream


class Job(NamedTuple):
    name: str
    arguments: dict[str, Any]
    uploads: list[Upload]
    graphs: Mapping[str, Graph]  # those that the named file links to, by the path as it is written


def path_refused(path: str) -> InputError:
    fix = "Choose that graph file with Open, or name this problem file when you start ctfcalc serve."
    return InputError(f"the page does not follow a path such as {path}", fix)


def fault_of(error: InputError) -> Message:
    """`offset` counts the characters of `text`, which lets the page tell whether it is the text in a field."""
    place = {} if error.offset is None else {"text": error.text, "offset": error.offset}
    return {"error": {"cause": reworded(error.cause), "fix": reworded(error.fix), "source": error.source, **place}}
