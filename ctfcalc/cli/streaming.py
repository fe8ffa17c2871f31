"""Answers as they come: on a terminal or a pipe, the verdict does not wait for the proof or the remedies."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from typing import Any

from ctfcalc.cli.files import discard_output, write_output
from ctfcalc.cli.options import format_from, style_from


def is_streamed(arguments: argparse.Namespace) -> bool:
    """Whether the output is text that is read as it comes. Files and other formats are written whole."""
    is_live = sys.stdout.isatty() or not sys.stdout.seekable()
    return is_live and arguments.output in (None, "-") and format_from(arguments) == "text"


class AnswerStream:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._style = style_from(arguments)
        self._above = ""  # what parts the next answer from the one before
        self._written = ""  # of the answer that is being worked out
        self._has_begun = False

    def _text(self, answer: Any) -> str:
        from ctfcalc.parallel import stage
        from ctfcalc.render.text import write_text

        with stage("writing the answer"):
            return write_text(answer, **self._style) + "\n"

    def _write(self, text: str) -> None:
        try:
            write_output(None, text)
            sys.stdout.flush()
        except BrokenPipeError:
            if not self._has_begun:
                raise
            discard_output()  # a reader such as `grep -q` has what it came for, and must not fail the pipeline
        self._has_begun = True

    def write_verdict(self, answer: Any) -> None:
        """The heading of an answer that is not finished yet."""
        heading, _, _ = self._text(answer).partition("\n\n")
        self._written = f"{self._above}{heading}\n"
        self._write(self._written)

    def write_answers(self, answers: Iterable[Any]) -> None:
        from ctfcalc.render.text import RULE

        for answer in answers:
            self._write((self._above + self._text(answer)).removeprefix(self._written))
            self._above, self._written = f"\n{'-' * RULE}\n\n", ""
