"""A file's bytes and text, with the usual failures as clear errors."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

from ctfcalc.errors import InputError

MOST_BYTES = 2 << 30
ZIP_SIGNATURE = b"PK\x03\x04"  # how an .xlsx file starts
GZIP_SIGNATURE = b"\x1f\x8b"
SAVE_AS_TEXT = "Save it as UTF-8 text. Unpack a compressed file first."

_outputs: ContextVar[tuple[tuple[str, os.stat_result], ...]] = ContextVar("outputs", default=())


@contextmanager
def located(origin: str) -> Iterator[None]:
    """Name the file in any error."""
    try:
        yield
    except InputError as error:
        error.source = error.source or origin
        raise


def name_of(source: Any) -> str:
    if hasattr(source, "read"):
        return str(getattr(source, "name", "the open file"))
    return "standard input" if source == "-" else os.fspath(source) or '""'


@contextmanager
def never_reading(output: Any) -> Iterator[None]:
    """Refuse to read a file that is to be written, given by its path or as an open file.

    The check is made as each input is opened, and compares files, not names. So it holds for any spelling or link, for
    redirected standard input, and for a file that another file names.
    """
    status = _regular_file(output)
    token = _outputs.set((*_outputs.get(), (name_of(output), status)) if status else _outputs.get())
    try:
        yield
    finally:
        _outputs.reset(token)


def _regular_file(file: Any) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):  # it does not exist, or is only in memory
        status = os.stat(file if isinstance(file, str) else file.fileno())
        return status if stat.S_ISREG(status.st_mode) else None
    return None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror or error}", "Check its name and folder.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"the file is not {error.encoding} text", SAVE_AS_TEXT) from None


@contextmanager
def opened(source: Any) -> Iterator[Any]:
    """A stream for an open file, a path or, for `-`, standard input. Every file of a user's is opened here."""
    is_path = not hasattr(source, "read") and source != "-"
    with located(name_of(source)), _reading():
        stream = open(os.path.expanduser(source), "rb") if is_path else sys.stdin.buffer if source == "-" else source  # noqa: SIM115
    with stream if is_path else nullcontext():
        for name, output in _outputs.get():
            if (status := _regular_file(stream)) and os.path.samestat(status, output):
                cause = "the file would be both read and written"
                raise InputError(cause, f"Write to another file than {name}.", source=name_of(source))
        yield stream


def content_of(source: Any) -> bytes:
    """The content of an open file, a path or, for `-`, standard input."""
    with opened(source) as stream, _reading():
        status = _regular_file(stream)
        refuse_large(status.st_size if status else 0)
        content = stream.read(-1 if status and status.st_size else MOST_BYTES + 1)
    refuse_large(len(content))
    return content.encode() if isinstance(content, str) else content


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Surrounds a library that reads a binary format. Given a damaged file, it may raise anything."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"this is not a sound {kind} file ({error!s:.200})"
        raise InputError(cause, "Copy or save it again, or save it as .csv.") from None


def unpacked(content: bytes) -> bytes:
    """What a gzipped file holds. Any other content is returned as it is."""
    if not content.startswith(GZIP_SIGNATURE):
        return content
    import gzip

    with parsing("gzip"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1)
    refuse_large(len(content))
    return content


def refuse_large(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"the file holds more than {MOST_BYTES >> 30} GB", "Save only the part that you need.")


def decoded(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text", SAVE_AS_TEXT) from None
    if (offset := text.find("\0")) >= 0:
        line = text.count("\n", 0, offset) + 1
        raise InputError(f"line {line} has a NUL character, so this is not UTF-8 text", SAVE_AS_TEXT)
    return text


def plain_lines(text: str) -> str:
    """The text with one kind of line end, and without a Markdown fence round it. No line's number changes."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text[:80].lstrip().startswith("```"):
        text = "\n".join("" if line.lstrip().startswith("```") else line for line in text.split("\n"))
    return text.removeprefix("\ufeff")
