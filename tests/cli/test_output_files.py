"""No command loses an input to its output, works for a file that it cannot write, or shares one with another run."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ctfcalc.cli.main import main

PROBLEM = json.dumps({"graph": "X -> Y", "query": "P(y_x)"}) + "\n"
FILES = {
    "g.txt": "X -> Y",
    "p.ctf": 'graph "g.txt"\nP(y | do(x))\n= P(y | x)\n',
    "t.csv": "X,Y\n" + "0,0\n0,1\n1,0\n1,1\n1,1\n" * 9,
    "k.txt": "/knowledge\naddtemporal\n1 X\n2 Y\n",
    "b.jsonl": PROBLEM,
}
READERS = [
    ("identify 'P(y_x)' -g g.txt", "g.txt"),
    ("separated 'X _||_ Y' -g g.txt", "g.txt"),
    ("adjust 'P(y_x)' -g g.txt", "g.txt"),
    ("run p.ctf", "g.txt"),
    ("run p.ctf", "p.ctf"),
    ("check p.ctf", "g.txt"),
    ("batch b.jsonl", "b.jsonl"),
    ("discover t.csv --knowledge k.txt", "k.txt"),
    ("discover t.csv", "t.csv"),
    ("discover g.txt --test oracle", "g.txt"),
    ("estimate 'ATE(X, Y)' -g g.txt --data 'do(X)=t.csv'", "t.csv"),
    ("fit t.csv -g '~/g.txt'", "g.txt"),
    ("simulate -g g.txt", "g.txt"),
    ("draw -g g.txt --format svg", "g.txt"),
    ("convert g.txt --to dot", "g.txt"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, text in FILES.items():
        Path(name).write_text(text)
    yield
    assert {name: Path(name).read_text() for name in FILES} == FILES


@pytest.fixture
def refusal(capsys):
    def run(command):
        assert main(shlex.split(command)) == 2
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(("command", "name"), READERS)
def test_an_input_is_never_the_output(refusal, command, name):
    os.symlink(name, "soft")
    os.link(name, "hard")
    for output in (name, os.path.abspath(name), "soft", "hard"):
        assert "both read and written" in refusal(f"{command} -o {output}")


def test_redirected_streams_count_as_their_files(refusal, monkeypatch):
    with open("g.txt") as graph, open("b.jsonl", "a") as problems, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", graph)
        patch.setattr(sys, "stdout", problems)
        assert "both read and written" in refusal("convert - -o g.txt")
        assert "both read and written" in refusal("batch b.jsonl")


def test_the_problems_are_not_the_draft_of_the_answers(refusal):
    os.link("b.jsonl", "out.partial")
    os.symlink("out", "link")
    assert "both read and written" in refusal("batch b.jsonl -o link")


@pytest.mark.parametrize("output", ["absent/out.txt", ".", "new/", "g.txt/out.txt", "x" * 300, "loop"], ids=len)
def test_an_unwritable_output_is_found_before_anything_is_read(refusal, output):
    os.symlink("loop", "loop")
    for command in ("run absent.ctf", "batch absent.jsonl", "discover absent.csv"):
        assert f"cannot write {output}" in refusal(f"{command} -o {output}")
    assert set(os.listdir()) == {*FILES, "loop"}


def test_a_protected_file_is_not_replaced(refusal, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != "k.txt")  # no mode protects a file from root
    assert "Permission denied" in refusal("convert g.txt -o k.txt")


def test_a_live_batch_keeps_its_file_and_a_killed_one_is_resumed(refusal):
    """The first run says when it has answered one problem, and then waits for the next."""
    program = """if True:
        from ctfcalc.cli.batch import problems
        from ctfcalc.cli.main import main

        def lines(stream):
            yield 1, stream.readline().strip()
            print(flush=True)
            stream.readline()

        problems.problem_lines = lines
        main(["batch", "-", "-o", "out"])"""
    os.symlink("out", "link")
    Path("two.jsonl").write_text(PROBLEM * 2)
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdin.write(PROBLEM.encode())
        first.stdin.flush()
        first.stdout.readline()
        answered = Path("out.partial").read_text()
        for options in ("-o out", "-o ./link --resume", "-o out.partial"):
            assert "another run of batch" in refusal(f"batch two.jsonl {options}")
        first.kill()
    assert main(["batch", "two.jsonl", "-o", "out", "--resume"]) == 0
    kept, second = Path("out").read_text().splitlines(keepends=True)
    assert (kept, json.loads(second)["line"]) == (answered, 2)
    assert set(os.listdir()) == {*FILES, "two.jsonl", "out", "link"}


def test_starting_again_keeps_the_interrupted_answers():
    for text in ("first", "second"):
        Path("out.partial").write_text(text)
        assert main(["batch", "b.jsonl", "-o", "out"]) == 0
    assert [Path(f"out.partial.{number}").read_text() for number in (1, 2)] == ["first", "second"]
    assert json.loads(Path("out").read_text())["verdict"] == "identified"
