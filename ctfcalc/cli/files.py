"""Output files that are complete or untouched."""

import os
import stat
import sys

from ctfcalc.errors import InputError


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


def _replace(target: str, data: bytes) -> None:
    draft = os.path.join(os.path.dirname(target), f".ctfcalc-{os.urandom(6).hex()}")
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


def refuse_overwriting(output: str | None, source: str | None) -> None:
    """Refuse to put a result in place of the file that it was made from."""
    if output and source and os.path.isfile(output) and os.path.isfile(source) and os.path.samefile(output, source):
        raise InputError(f"{output} is both read and written", "Choose another file for -o.")
