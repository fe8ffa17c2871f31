"""The file that the command line names: the only one of the user's that the server reads or writes."""

import hashlib
import os

from ctfcalc.cli.files import is_stream, reserved, write_atomically
from ctfcalc.errors import InputError
from ctfcalc.formats.files import content_of, located


def version_of(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


class NamedFile:
    def __init__(self, name: str) -> None:
        self.path = os.path.realpath(os.path.expanduser(name))
        self.name = os.path.basename(name)
        if name == "-" or is_stream(self.path):
            raise InputError(f"{name} is not an ordinary file", "Give a problem file, as in ctfcalc serve work.ctf.")
        if self.content() is None:
            with reserved(self.path):  # a new file must be one that can be written
                pass

    def content(self) -> bytes | None:
        """None, if the file is yet to be made."""
        with located(self.name):
            return content_of(self.path) if os.path.lexists(self.path) else None

    def save(self, text: str, version: str) -> str:
        """Replace the file, if it is still the `version` that the page opened. Returns the new version."""
        if version_of(self.content()) not in (version, version_of(None)):
            fix = "Download your work under another name, or load the file as it is now."
            raise InputError(f"{self.name} has been changed by something else, so it was not replaced", fix)
        with reserved(self.path):
            write_atomically(self.path, content := text.encode("utf-8", "backslashreplace"))
        return version_of(content)
