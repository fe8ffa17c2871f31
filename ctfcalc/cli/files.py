"""Output files: checked before the work, never one of the inputs, and complete or untouched."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ctfcalc.errors import InputError
from ctfcalc.formats.files import never_reading


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a device or a pipe, which is written to and never replaced."""
    return os.path.exists(path) and (not os.path.isfile(path) or os.fspath(path).startswith(("/dev/std", "/dev/fd/")))


def _encoded(content: str | bytes) -> bytes:
    return content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write the file under another name, then move it into place. A link is followed, and permissions are kept."""
    data = _encoded(content)
    try:
        if is_stream(path):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror}", "Choose a file in a folder that you can write to.")


def _draft_beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".ctfcalc-{os.urandom(6).hex()}")


def _replace(target: str, data: bytes) -> None:
    draft = _draft_beside(target)
    try:
        with open(draft, "xb") as stream:
            if os.path.exists(target):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def write_output(path: str | None, content: str | bytes) -> None:
    """Write to the file or, without one, to standard output. Text is ended with a new line."""
    if isinstance(content, str) and not content.endswith("\n"):
        content += "\n"
    if path and path != "-":
        write_atomically(path, content)
    elif not sys.stdout.isatty():
        sys.stdout.flush()
        sys.stdout.buffer.write(_encoded(content))  # UTF-8 in any locale, since that is what commands read
    elif isinstance(content, str):
        sys.stdout.write(content)
    else:
        raise InputError("this format cannot be shown in a terminal", "Add -o FILE.")


def discard_output() -> None:
    """Once standard output is broken, send the rest nowhere, or the flush at exit fails too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def reserved(path: str | None) -> Iterator[None]:
    """Surrounds a command's work: the file, or else standard output, can be written, and is none of its inputs."""
    if path and path != "-":
        try:
            _try_writing(path)
        except OSError as error:
            raise cannot_write(path, error) from None
    with never_reading(path if path and path != "-" else sys.stdout):
        yield


def _try_writing(path: str) -> None:
    """Raise what writing would, and change nothing."""
    if os.path.isdir(path) or not os.path.basename(path):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    with suppress(FileNotFoundError):
        os.stat(path)  # fails for an overlong name, or a loop of links
        if not os.access(path, os.W_OK):  # moving a draft into place would ignore that the file is protected
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    if not is_stream(path):
        open(draft := _draft_beside(os.path.realpath(path)), "xb").close()
        os.remove(draft)
