"""The file of a batch's answers. It grows under another name, and takes its own only when it is complete."""

import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from ctfcalc.cli.batch.problems import Line, Request, checksum
from ctfcalc.cli.files import cannot_write
from ctfcalc.errors import InputError

SUFFIX = ".partial"


def _checksum_in(answer: bytes) -> object:
    try:
        return json.loads(answer)["checksum"]
    except (ValueError, TypeError, KeyError):
        return None


def _skip_answered(path: str, problems: Iterator[Line], request: Request) -> tuple[int, int]:
    """Take from `problems` those that the file answers. Gives their number, and the length of their answers."""
    count = length = 0
    with open(path, "rb") as answers:
        for answer in answers:
            if not answer.endswith(b"\n") and (answer.startswith(b'{"id": ') or b'{"id": '.startswith(answer)):
                break  # cut short by the interruption
            problem = next(problems, None)
            if problem is None or _checksum_in(answer) != checksum(problem[1], request):
                raise InputError(
                    f"line {count + 1} of {path} answers another problem, or was written with other options",
                    "Resume with the same problems and options, or leave out --resume to start again.",
                )
            count, length = count + 1, length + len(answer)
    return count, length


@contextmanager
def answer_file(path: str, problems: Iterator[Line], request: Request, resume: bool) -> Iterator[tuple[BinaryIO, int]]:
    """A stream for the answers that are still due, and the number that the file has already."""
    target = os.path.realpath(path)
    draft = target + SUFFIX
    earlier = next((name for name in (draft, target) if os.path.exists(name)), None)
    count, length = _skip_answered(earlier, problems, request) if resume and earlier else (0, 0)
    if earlier == draft and not resume:
        warnings.warn(f"starting again; --resume would have continued {draft}", stacklevel=1)
    try:
        if count and earlier == target:
            shutil.copyfile(target, draft)
        stream = open(draft, "ab")  # noqa: SIM115
    except OSError as error:
        raise cannot_write(path, error) from None
    with stream:
        if os.path.exists(target):
            shutil.copymode(target, draft)
        stream.truncate(length)
        try:
            yield stream, count
        except BaseException:
            if os.path.getsize(draft):
                warnings.warn(f"the answers so far are in {draft}; add --resume to continue", stacklevel=1)
            else:
                stream.close()
                os.remove(draft)
            raise
        os.fsync(stream.fileno())
    os.replace(draft, target)
