"""The file of a batch's answers. It grows under another name, and takes its own only when it is complete."""

import itertools
import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ctfcalc.cli.batch.problems import Line, Request, checksum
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


def draft_of(path: str) -> str:
    return os.path.realpath(path) + SUFFIX


@contextmanager
def _only_writer(path: str) -> Iterator[None]:
    """Keep other runs from the file. The system frees the lock when its process ends, however it ends."""
    from filelock import FileLock, Timeout

    folder, name = os.path.split(os.path.realpath(path).removesuffix(SUFFIX))
    lock = FileLock(os.path.join(folder, f".{name}.lock"), blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        fix = "Wait for it to end, or choose another file for -o."
        raise InputError(f"another run of batch is writing {path}", fix) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # while it is held, since filelock does not accept a lock on a removed file
                os.remove(lock.lock_file)


def _set_aside(draft: str) -> None:
    kept = next(name for number in itertools.count(1) if not os.path.lexists(name := f"{draft}.{number}"))
    os.rename(draft, kept)
    warnings.warn(f"starting again without --resume; the interrupted run's answers are now in {kept}", stacklevel=1)


@contextmanager
def answer_file(path: str, problems: Iterator[Line], request: Request, resume: bool) -> Iterator[tuple[BinaryIO, int]]:
    """A stream for the answers that are still due, and the number that the file has already."""
    target, draft = os.path.realpath(path), draft_of(path)
    with _only_writer(path):
        earlier = next((name for name in (draft, target) if os.path.exists(name) and os.path.getsize(name)), None)
        count, length = _skip_answered(earlier, problems, request) if resume and earlier else (0, 0)
        if earlier == draft and not resume:
            _set_aside(draft)
        if count and earlier == target:
            shutil.copyfile(target, draft)
        with open(draft, "ab") as stream:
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
