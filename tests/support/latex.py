"""Compiling LaTeX and reading a PDF, and the parts of an installation that each takes."""

import re
import subprocess

from tests.support.tools import needs

BASE = ["article.cls", "amsmath.sty", "geometry.sty"]
needs_pdflatex = needs("pdflatex", tex_files=BASE)
needs_tikz = needs("pdflatex", tex_files=[*BASE, "tikz.sty", "xcolor.sty"])
needs_poppler = needs("pdftotext")

AWKWARD = ["é", "Größe", "Łódź", "a_b", "5%", "R&D", "#1", r"\input{x}", "}{", "~^$", "возраст", "年龄", "θ", "😀"]
AWKWARD += ["[1em]", "*", "a\x1b[31m\nb", "W" * 90, "''``--", "e\u0301", "<|>", "x y", "\u200b", "ΑΒ"]


def compiled(source, folder):
    """The log of a run that must succeed with nothing outside the margins and no character lost."""
    (folder / "page.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = (folder / "page.log").read_text(encoding="latin-1")
    assert done.returncode == 0, log[-1500:]
    assert re.findall(r"Overfull.*|Missing character.*", log) == []
    return log


def in_article(fragment):
    return f"\\documentclass{{article}}\\usepackage{{amsmath}}\\begin{{document}}\n{fragment}\n\\end{{document}}"


def pdf_text(pdf):
    return subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
