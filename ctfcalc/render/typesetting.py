"""A LaTeX document as PDF, through the pdflatex of the user's machine."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ctfcalc.errors import InputError

INSTALL = (
    "Install LaTeX with TikZ: texlive-latex-base and texlive-pictures on Debian or Ubuntu, MacTeX on macOS, "
    "MiKTeX on Windows. HTML and SVG need none of these."
)
INSTALL_TIKZ = (
    'Install it: texlive-pictures on Debian or Ubuntu, "tlmgr install pgf" in TeX Live, the package pgf in MiKTeX. '
    "HTML and SVG need no TikZ."
)
MOST_SECONDS = 300


def typeset(document: str) -> bytes:
    program = shutil.which("pdflatex")
    if program is None:
        raise InputError("a PDF needs pdflatex, which was not found", INSTALL)
    with tempfile.TemporaryDirectory(prefix="ctfcalc-") as folder:
        Path(folder, "report.tex").write_text(document, "utf-8")
        command = [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
        try:
            run = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=MOST_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"pdflatex did not finish in {MOST_SECONDS} s", "Write HTML instead.") from None
        if run.returncode == 0:
            return Path(folder, "report.pdf").read_bytes()
    log = (run.stdout + run.stderr).decode("utf-8", "replace")
    missing = re.search(r"File `(.+?)' not found", log)
    if missing and missing[1].startswith(("tikz", "pgf")):
        raise InputError(f"the pictures in a PDF need TikZ, which your LaTeX lacks ({missing[1]})", INSTALL_TIKZ)
    if missing:
        raise InputError(f"a PDF needs LaTeX's {missing[1]}, which was not found", INSTALL)
    complaint = re.search(r"^! (.*)", log, re.MULTILINE)
    cause = complaint[1].strip() if complaint else f"status {run.returncode}"
    raise InputError(f"pdflatex failed: {cause}", "Write HTML instead, or write a .tex file and compile it yourself.")
