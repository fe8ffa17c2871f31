"""`run` and `check` on files, and the stability of the files' format."""

import json
from pathlib import Path

import pytest

import ctfcalc
from ctfcalc.cli.main import main
from ctfcalc.identification.problem_files import read_problem
from ctfcalc.render.formats import render

FILES = Path(__file__).parents[1] / "problem_files"
OLDEST = FILES / "version_0_1.ctf"


def test_a_file_of_the_first_version_keeps_its_meaning():
    problem = read_problem(OLDEST)
    assert problem.graph.diagram.bidirected_edges() == [("Z", "blood pressure")]
    assert problem.premises.available.labels() == ["obs", "do(Z)", "do(X, Z)"]
    assert problem.premises.domains == {"blood pressure": ("low", "high"), "A": ("0", "1"), "B": ("0", "1")}
    assert problem.premises.monotonic == {("A", "B")}
    report = ctfcalc.check(OLDEST)
    assert report and [len(each.lines) for each in report.derivations] == [2, 1, 1, 1]
    verdicts = [answer.verdict for answer in ctfcalc.run(OLDEST, try_binary=False)]
    assert verdicts == [*["identified"] * 5, "separated", "not_separated", "not_identifiable"]


def test_written_answers_keep_the_whole_problem():
    answers = ctfcalc.run(OLDEST, try_binary=False)
    ours, theirs = read_problem(render(answers, "ctf")), read_problem(OLDEST)
    assert len(ours.entries) == len(theirs.entries) and ctfcalc.check(ours)
    assert (ours.graph, ours.premises) == (theirs.graph, theirs.premises)


def test_an_answer_without_a_derivation_keeps_its_domains():
    answer = ctfcalc.identify("P(y_x)", "X -> Y; X <-> Y", domains={"X": [0, 1, 2]})
    assert read_problem(render(answer, "ctf")).premises.domains == {"X": ("0", "1", "2")}


def test_answers_to_different_problems_do_not_share_a_file():
    with pytest.raises(ctfcalc.InputError, match="different graphs"):
        render([ctfcalc.identify("P(y_x)", graph) for graph in ("X -> Y", "Y -> X")], "ctf")


@pytest.mark.parametrize(("line", "status"), [("P(y | x)", 0), ("P(y)", 1), ("P(y", 2)])
def test_exit_status(line, status, tmp_path):
    (tmp_path / "edge.txt").write_text("X -> Y")
    (path := tmp_path / "proof.ctf").write_bytes(f'\ufeffgraph "edge.txt"\r\nP(y_x)\r\n  = {line}\r\n'.encode())
    assert main(["check", str(path)]) == status


@pytest.mark.parametrize(
    ("format", "expected"),
    [("text", "P(y | do(x), z)"), ("latex", "calculus rule 3"), ("html", "Do-calculus"), ("ctf", "# Do-calculus")],
)
def test_the_annotated_derivation_in_each_format(format, expected, capsys):
    assert main(["check", str(FILES / "front_door.ctf"), "--format", format]) == 0
    assert expected in capsys.readouterr().out


def test_run_writes_a_line_of_json_for_each_question(capsys):
    assert main(["run", str(FILES / "mediation.ctf"), "--format", "json", "-g", "X -> W -> Y; X -> Y; W <-> Y"]) == 0
    verdicts = [json.loads(line)["verdict"] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["not_identifiable", "identified", "not_identifiable"]


def test_the_users_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "proof.ctf").write_text(text := "graph { X -> Y }\nP(y_x) = P(y | x)  # mine")
    assert main(["check", str(path), "-o", str(path)]) == 2 and path.read_text() == text


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        (ctfcalc.check, "graph { X -> Y }; binary\nP(Y=1)\n= P(Y=2)", "line 3: 2 is not in the domain"),
        (ctfcalc.run, "graph { X -> Y }; binary\nP(Y=1)\nP(Y=2)", "line 3: 2 is not in the domain"),
        (ctfcalc.check, "graph { X -> Y }\nP(y | x, x') = 1", "line 2: the first line is undefined"),
        (ctfcalc.check, "graph { X -- Y }\nP(y_x) = P(y)", "needs one diagram"),
        (ctfcalc.check, "graph { learned pag; X -> Y }\nP(y_x) = P(y | x)", "needs one diagram"),
        (ctfcalc.run, "graph { X -> Y }", "asks nothing"),
        (ctfcalc.run, "no-such-file.ctf", "no-such-file.ctf: the file cannot be read"),
        (ctfcalc.check, 3, "expected a problem file"),
    ],
)
def test_bad_input(command, text, message):
    with pytest.raises(ctfcalc.InputError, match=message):
        command(text)


@pytest.mark.parametrize("text", ["\x1b[32mgraph\x1b[0m { X -> Y }; P(y_x)", "graph { X -> Y }; \x1b[1mP(y_x)\x1b[0m"])
def test_colour_codes_are_named(text):
    with pytest.raises(ctfcalc.InputError, match="colour codes"):
        read_problem(text)
    assert read_problem("graph { X -> Y }; P(y_x)  # \x1b[1m").entries
