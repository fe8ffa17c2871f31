"""A file's bytes and text, with the usual failures as clear errors."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ctfcalc.errors import InputError

MOST_BYTES = 2 << 30
ZIP_SIGNATURE = b"PK\x03\x04"  # how an .xlsx file starts
SAVE_AS_TEXT = "Save it as UTF-8 text. Unpack a compressed file first."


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


def content_of(source: Any) -> bytes:
    """The content of an open file, a path or, for `-`, standard input."""
    try:
        if hasattr(source, "read") or source == "-":
            content = (sys.stdin.buffer if source == "-" else source).read(MOST_BYTES + 1)
        else:
            with open(os.path.expanduser(source), "rb") as stream:
                size = os.fstat(stream.fileno()).st_size  # 0 for a pipe
                refuse_large(size)
                content = stream.read(size or MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror or error}", "Check its name and folder.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"the file is not {error.encoding} text", SAVE_AS_TEXT) from None
    refuse_large(len(content))
    return content.encode() if isinstance(content, str) else content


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
