"""The prompt's commands, without a terminal."""

import json
import random
from contextlib import suppress

import pytest

import ctfcalc
from ctfcalc.api import run
from ctfcalc.cli.main import main
from ctfcalc.cli.prompt import session as prompt_session
from ctfcalc.cli.prompt.commands import COMMANDS, OVERVIEW
from ctfcalc.cli.prompt.session import Session
from ctfcalc.errors import InputError
from ctfcalc.identification.problem_files import read_problem
from ctfcalc.models.random import random_model
from ctfcalc.proofs.checking.report import check

BACK_DOOR, FRONT_DOOR = "Z -> X -> Y; Z -> Y", "X -> W -> Y; X <-> Y"
COMPLETE = "the proof is complete"
WRITTEN = """\
# Lecture 4
graph {
  Z -> X -> Y  # the treatment
  Z -> Y
}
binary Y, Z   # coded 0 and 1

# The first exercise
P(y_x | x')
  = sum[z](P(y_x | z, x')
           * P(z | x'))   # condition

Y_x _||_ X | Z
# The end
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def after(*lines):
    session = Session()
    for line in lines:
        session.execute(line)
    return session


def refusal(session, line):
    """The error, which must leave everything as it was."""
    before = (list(session.changes), session.place)
    with pytest.raises(InputError) as caught:
        session.execute(line)
    assert (session.changes, session.place) == before
    return str(caught.value)


@pytest.mark.parametrize(
    "lines, graph",
    [
        (["X -> Y", "add Z -> X; V", "X <-> Y"], "Z -> X -> Y; X <-> Y; V"),
        (["A -- B -- C", "settle B -> A"], "B -> A; B -- C"),
        ([BACK_DOOR, "remove Y <- Z"], "Z -> X -> Y"),
        ([BACK_DOOR, "latent Z", "remove Z"], "X -> Y"),
        ([BACK_DOOR, "latent Z, X", "measured X"], BACK_DOOR + "; latent Z"),
        (["A -> B", "graph { X -> Y }"], "X -> Y"),
        (["graph learned cpdag; A -> B", "B -> A"], "learned cpdag; B -> A"),
        (["save -> quit", "help <-> undo", '"a (b) #1" -> save'], 'save -> quit; help <-> undo; "a (b) #1" -> save'),
    ],
)
def test_editing(lines, graph):
    assert after(*lines).state.graph == ctfcalc.parse_graph(graph)


def test_assumptions_reach_the_answer():
    session = after("X -> Y; X <-> Y", "available obs, do(X)", "binary")
    assert session.execute("PNS(X, Y)").startswith("Not identifiable")
    assert "Counter-models" in session.execute("models")
    session.execute("monotonic X -> Y")
    assert session.execute("PNS(X, Y)").startswith("Identified")
    session.execute("forget monotonic X -> Y")
    assert session.execute("PNS(X, Y)").startswith("Not identifiable")
    assert len(session.state.sheet.questions) == 1


def test_an_edit_drops_only_the_assumptions_that_it_breaks():
    session = after(BACK_DOOR, "available do(X), do(Z)", "binary Y, Z", "domain Y = a, b")
    assert 'Dropped "available do(Z)"' in session.execute("latent Z")
    settings = session.state.sheet.settings.premises
    assert (settings.available.labels(), settings.domains) == (["do(X)"], {"Y": ("a", "b")})
    assert "now the default" in session.execute("remove X")


@pytest.mark.parametrize(
    "line, said",
    [
        ("Y -> Z", "cycle"),
        ("A -> B; Y -> Z", "cycle"),
        ("remove X <-> Y", "no edge"),
        ("latent Q", "no variable Q"),
        ("domain X = 1", "two or more"),
        ("available", "Write available obs"),
        ("undo twice", "Write undo."),
        ("shwo", "Did you mean show?"),
        ("derve P(y_x)", "Did you mean derive?"),
        ("P(y_x", "not closed"),
        ("= P(y | x)", "Y_x ← Z → X is open"),
        ("P(y_x) = P(y_x | z) = P(y)", "wrong"),
        ("apply 2 add x", "is open"),
        ("apply 3 drop X", "X is an ancestor of Y"),
        ("apply 1 term 4", "no term 4"),
        ("apply consistncy", "Did you mean consistency?"),
        ("apply do", "needs its result"),
        ("derive Y_x _||_ X", "no derivation"),
        ("derive 9", "no question 9"),
        ("back", "only its first line"),
        ("redo", "nothing to redo"),
        ("models", "no counter-models"),
        ("notation fancy", "no notation"),
        ("export proof.docx", "cannot tell the format"),
        ("save missing/work.ctf", "cannot write"),
        ("load! missing.ctf", "cannot be read"),
        ("graph -", "its own input"),
    ],
)
def test_an_error_changes_nothing(line, said):
    assert said in refusal(after(BACK_DOOR, "derive P(y_x)"), line)


def test_an_interruption_changes_nothing(monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    session = after(BACK_DOOR)
    monkeypatch.setattr(prompt_session, "render", interrupted)
    with pytest.raises(KeyboardInterrupt):
        session.execute("P(y_x)")
    assert session.place == 1 and not session.state.sheet.questions


def test_a_derivation_by_rules_and_by_typing():
    session = after(BACK_DOOR, "derive P(y_x | x')")
    assert "Conditioning on Z" in session.execute("apply conditioning on Z")
    assert session.execute("Y_x _||_ X | Z").startswith("Separated")
    assert "still deriving P(y_x | x')" in session.execute("P(z | x)")
    assert session.execute(";") == ""
    assert "Rule 2: Y_x ⊥ X | Z" in session.execute("apply rule 2 add x drop x' term 1")
    said = session.execute("= sum[z](P(y | x, z) P(z | x'))")
    assert "Rule 1" in said and COMPLETE in said
    assert json.loads(session.execute("export json"))["derivations"][0]["is_data"]


def test_pearls_front_door_proof():
    session = after(FRONT_DOOR)
    assert "1  P(y | do(x))" in session.execute("derive P(y|do(x))")
    for rule, line in [
        ("conditioning on W", "Σ_w P(y | do(x), w) P(w | do(x))   Conditioning on W under do(x)"),
        ("do 2", "Σ_w P(y | do(x), w) P(w | x)   Do-calculus rule 2: W ⊥ X once"),
        ("do-calculus rule 2 add W", "Σ_w P(y | do(w, x)) P(w | x)"),
        ("do 3", "Σ_w P(y | do(w)) P(w | x)"),
        ("conditioning on X", "P(y | do(w), x') P(x' | do(w))"),
        ("do 2", "P(y | w, x') P(x' | do(w))"),
        ("do 3 drop W", COMPLETE),
    ]:
        assert line in session.execute(f"apply {rule}")
    (checked,) = check(session.state.sheet.text()).derivations
    assert checked.verdict == "correct" and len(checked.lines) == 7 and not checked.pending


def test_hints_follow_pearl_for_a_query_with_do():
    said = after(FRONT_DOOR, "derive P(y | do(x))").execute("finish")
    assert (said.count("Conditioning on"), said.count("Do-calculus rule"), said.count("=")) == (2, 5, 7)


def test_a_chosen_notation_is_kept():
    assert "1  P(y_x)" in after(FRONT_DOOR, "notation Y_x").execute("derive P(y | do(x))")
    assert "1  P(y_x)" in after(FRONT_DOOR, "derive P(y | do(x))").execute("derive P(y_x)  # not do(x)")


def test_a_hint_says_when_it_undoes_a_step():
    session = after(FRONT_DOOR, "derive P(y | do(x))", "apply conditioning on W[]")
    assert session.execute("hint").startswith("Try: Undoing the conditioning on W\n")


def test_a_clause_word_can_be_a_variable():
    session = after("to -> X -> Y; to -> Y", "derive P(y_x)")
    assert "Conditioning on to" in session.execute("apply conditioning on to")


@pytest.mark.parametrize(
    "setup, query",
    [
        ([FRONT_DOOR], "P(y | do(x))"),
        ([FRONT_DOOR], "P(y_x)"),
        ([FRONT_DOOR], "E(Y | do(X=1)) - E(Y | do(X=0))"),
        (["W -> Z -> X -> Y; W <-> X; W <-> Y"], "P(y | do(x))"),
        (["X -> W -> Y; X -> Y; X <-> W", "available obs, do(X)"], "NDE(X, Y, W)"),
        (["W -> Z -> X -> Y; W <-> X; W <-> Y"], "P(Y[X=1]=1)"),
        (["X -> Y; X <-> Y", "available obs, do(X)", "binary"], "P(Y[X=1]=1 | X=0)"),
    ],
)
def test_hints_lead_to_a_right_proof_that_check_accepts(setup, query):
    session = after(*setup, f"derive {query}")
    for _ in range(30):
        reason = session.execute("hint").split("\n")[0].removeprefix("Try: ")
        said = session.execute("step")
        assert reason in said
        if COMPLETE in said:
            break
    session.execute("save work")
    (checked,) = check("work.ctf").derivations
    assert checked.verdict == "correct" and not checked.pending
    if "Z" not in setup[0]:  # the napkin's estimand has a free name
        model, values = random_model(setup[0], seed=1), {("X", "x"): 1, ("Y", "y"): 1}
        assert model.evaluate(checked.lines[-1].formula, values) == model.evaluate(query, values)


def test_finish_carries_on_from_the_users_own_line():
    session = after(FRONT_DOOR, "derive P(y_x) + 0 * P(x')", "= P(y_x)", "apply conditioning on W_x")
    assert COMPLETE in session.execute("finish")
    assert check(session.state.sheet.text())
    assert COMPLETE in after("X -> Y", "derive P(y_x)", "= sum[a](P(y_x, Y[X=0]=a))").execute("finish")


def test_finish_says_when_there_is_no_way_on():
    assert "not identifiable" in refusal(after("X -> Y; X <-> Y", "derive P(y_x)"), "finish")
    session = after("X -> Y; X <-> Y; Z", "derive E(Y[X=1] - Y[X=0])", "apply do 3 add z")
    assert "not identifiable" in refusal(session, "finish")
    assert "Settle" in refusal(after("X -- Y"), "derive P(y_x)")


def test_undo_and_redo_walk_through_every_state():
    session, states = Session(), []
    lines = [BACK_DOOR, "# why", "binary X", "symbol X=A", "P(Y[X=1]=1)", "step", "back", "finish", "latent Z"]
    for line in lines:
        states.append(session.state)
        session.execute(line)
        session.execute("show")
    last = session.state
    for line, state in reversed(list(zip(lines, states, strict=True))):
        assert session.execute("undo") == f"Undone: {line}" and session.state == state
    assert not session.has_unsaved_work and "nothing to undo" in refusal(session, "undo")
    for _ in lines:
        session.execute("redo")
    assert session.state == last


def test_a_loaded_file_is_saved_as_it_was_written(folder):
    (folder / "a.ctf").write_bytes(b"\xef\xbb\xbf" + WRITTEN.replace("\n", "\r\n").encode())
    session = after("load a.ctf", "save b.ctf")
    assert (folder / "b.ctf").read_text() == WRITTEN
    for line in ["finish", "W -> Y  # from a trial", "domain Y = 0, 1, 2", "save"]:
        session.execute(line)
    saved = (folder / "b.ctf").read_text()
    for comment in ["Lecture 4", "the treatment", "coded 0 and 1", "first exercise", "condition", "end", "a trial"]:
        assert comment in saved
    assert read_problem("b.ctf").premises.domains == {"Z": ("0", "1"), "Y": ("0", "1", "2")}
    assert main(["check", "b.ctf"]) == main(["run", "b.ctf"]) == 0


def test_a_loaded_mistake_is_kept_and_is_never_built_on(folder):
    (folder / "a.ctf").write_text(text := f"graph {{ {BACK_DOOR} }}\nP(y_x)\n  = P(y | x)\n")
    session = after("load a", "save")
    assert (folder / "a.ctf").read_text() == text
    assert "Line 2 is wrong" in refusal(session, "= P(y, x) / P(x)")
    assert COMPLETE not in session.execute("derive 1")
    session.execute("back")
    assert COMPLETE in session.execute("finish")


def test_what_an_edit_breaks_is_saved_as_comments(folder):
    session = after("V; " + BACK_DOOR, "P(v)", "derive P(y_x)", "finish", "remove V")
    assert "does not hold now" in session.execute("X <-> Y")
    assert session.execute("save a").count("kept as a comment") == 2
    assert "# P(v)" in (folder / "a.ctf").read_text() and "#   = sum[z]" in (folder / "a.ctf").read_text()
    assert check("a.ctf") and [answer.verdict for answer in run("a.ctf")] == ["not_identifiable"]
    session.execute("remove X <-> Y")
    session.execute("save")
    assert not check("a.ctf").derivations[0].pending


def test_a_graphs_file_is_found_from_wherever_the_problem_is_saved(folder):
    (folder / "old").mkdir()
    (folder / "old/g.txt").write_text(BACK_DOOR)
    (folder / "old/a.ctf").write_text('graph "g.txt"\nP(y_x)\n')
    after("load old/a.ctf", "save old/b.ctf", "save c.ctf")
    assert 'graph "g.txt"' in (folder / "old/b.ctf").read_text()
    assert read_problem("c.ctf").graph == ctfcalc.parse_graph(BACK_DOOR)


def test_no_other_file_is_replaced_unasked(folder):
    (folder / "a.ctf").write_text(WRITTEN)
    (folder / "b.tex").write_text("mine")
    session = after(BACK_DOOR, "P(y_x)")
    assert "exists" in refusal(session, "save a") and "exists" in refusal(session, "export b.tex")
    assert "unsaved" in refusal(session, "load a.ctf")
    for line in ["save c#1.ctf  # mine", "load a.ctf", "undo"]:
        session.execute(line)
    assert "exists" in refusal(session, "save a.ctf")  # it is the other document's
    (folder / "c#1.ctf").write_text("edited elsewhere")
    assert "changed by something else" in refusal(session, "save")
    assert (folder / "a.ctf").read_text() == WRITTEN and (folder / "b.tex").read_text() == "mine"
    session.execute("save!")
    session.execute("export! b.tex")
    assert run("c#1.ctf") and "\\documentclass" in (folder / "b.tex").read_text()


def test_questions_stay_apart_in_the_file():
    after(BACK_DOOR, "+P(y)", "-P(y)", "+P(x)", "save a")
    assert len(run("a.ctf")) == 3


def test_export(folder):
    session = after("X -> Y; X <-> Y", "symbol X=A", "notation Y(x)", "P(y_x)", "export my report.html")
    assert "Counter-models" in (folder / "my report.html").read_text()
    assert "y(a)" in session.execute("export latex")
    session.execute("export json answer")
    assert json.loads((folder / "answer").read_text())["verdict"] == "not_identifiable"


def test_help_names_every_command():
    assert [name for name in COMMANDS if name not in OVERVIEW] == []
    assert "drop" in Session().execute("help apply")


def test_any_session_saves_a_file_that_run_and_check_accept():
    pool = ["X <-> Y", "remove Z", "latent Z", "measured Z", "Z -> Y", "Z -> W -> Y", "X -- W", "remove W", "binary"]
    pool += ["domain X = a, b", "available do(X), do(Z)", "monotonic X -> Y", "forget binary", "undo", "redo", "back"]
    pool += ["derive P(y_x)", "derive P(Y[X=1]=1 | z)", "Y_x _||_ X | Z", "apply conditioning Z", "apply 2", "# note"]
    pool += ["step", "finish", "hint", "derive 1", "apply conditional", "apply algebra"] * 2
    for seed in range(12):
        session = Session(after(BACK_DOOR, "P(y | x)").state)
        for line in random.Random(seed).choices(pool, k=20):
            with suppress(InputError):
                session.execute(line)
        session.execute(f"save {seed}.ctf")
        assert check(f"{seed}.ctf") and run(f"{seed}.ctf", derive=False)
        assert read_problem(f"{seed}.ctf").graph == session.state.graph
