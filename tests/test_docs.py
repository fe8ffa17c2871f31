"""The examples of the README and the manual, run as they stand. The blocks of one page share a temporary folder.

- A ```pycon block is a doctest.
- A ```console block has `$ command` lines, each followed by its output, in which `...` matches anything.
  Standard error counts only if the output does not match without it. A command may fail only if it shows output.
- A block with title="name.ext" is first written to that file.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import ctfcalc
from ctfcalc import calculus, discovery

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)(`{3,})(\w*)([^\n]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SETS_UP = re.compile(r"\b(pip install|pipx|uvx|venv|pytest|apt(-get)? install|git clone)\b")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def matches(expected, output):
    return doctest.OutputChecker().check_output(expected, output, FLAGS)


def run_console(block, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, expected in COMMAND.findall(block):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env={**os.environ, "PATH": path, "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        report = f"$ {command}\nexpected:\n{expected}\ngot, with status {done.returncode}:\n{done.stderr}{done.stdout}"
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, report
        assert done.returncode == 0 or expected.strip(" .\n"), report
        outputs = (done.stdout, done.stderr + done.stdout, done.stdout + done.stderr)
        assert any(matches(expected, output) for output in outputs), report


def run_doctest(block, names, page, line):
    test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), line)
    report = []
    results = doctest.DocTestRunner(optionflags=FLAGS, verbose=False).run(test, out=report.append, clear_globs=False)
    assert not results.failed, "".join(report)
    names.update(test.globs)


def run_page(page, folder):
    text, names = page.read_text(encoding="utf-8"), {}
    for match in BLOCK.finditer(text):
        language, attributes, block = match[3], match[4], textwrap.dedent(match[5])
        if title := re.search(r'title="([^"]+)"', attributes):
            (folder / title[1]).write_text(block, encoding="utf-8")
        elif language == "pycon":
            run_doctest(block, names, page, text.count("\n", 0, match.start(5)))
        elif language == "console" and not any(SETS_UP.search(command) for command, _ in COMMAND.findall(block)):
            run_console(block, folder)


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are written for bash")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], name


def test_the_readme_lists_every_page():
    readme, *manual = PAGES
    linked = re.findall(r"\]\((docs/[^)#]+)", readme.read_text(encoding="utf-8"))
    assert not {page.relative_to(ROOT).as_posix() for page in manual}.difference(linked)


def test_the_manual_names_all_that_is_public():
    words = {word for page in PAGES for word in re.findall(r"\w+", page.read_text(encoding="utf-8"))}
    assert not {*ctfcalc.__all__, *calculus.__all__, *discovery.__all__} - words


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are written for bash")
@pytest.mark.parametrize(
    "example",
    ["```console\n$ echo one\ntwo\n```", "```console\n$ false\n...\n```", "```pycon\n>>> 1 + 1\n3\n```"],
)
def test_a_wrong_example_fails(example, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(example + "\n")
    with pytest.raises(AssertionError):
        run_page(page, tmp_path)
