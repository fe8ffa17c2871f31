"""The prompt as a command: on a pipe, and with line editing, history and completion."""

import io
import signal
import stat
import sys

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from ctfcalc import api
from ctfcalc.api import run
from ctfcalc.cli.main import main
from ctfcalc.cli.prompt import terminal
from ctfcalc.cli.prompt.session import Session

CONTROL_C, CONTROL_D = "\x03", "\x04"


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_state_path", lambda *_, **__: tmp_path / "state" / "ctfcalc")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return tmp_path / "state" / "ctfcalc"


@pytest.fixture
def piped(monkeypatch):
    def piped(text, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return main(["prompt", *options])

    return piped


@pytest.fixture
def typed(monkeypatch):
    def typed(keys, *options):
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
            keyboard.send_text(keys + CONTROL_D)
            return main(["prompt", *options])

    return typed


def test_a_pipe_carries_on_after_an_error(piped, capsys, state_folder):
    assert piped("\ufeffgraph {\r\n  X -> Y  # why\r\n}\r\n\r\nP(q)\r\nP(y_x)\r\nquit\r\nshow\r\n") == 2
    out, err = capsys.readouterr()
    assert "ctf> P(y_x)\nIdentified" in out and "ctf> show" not in out
    assert "error" in err and "Not everything was saved" in err and not state_folder.exists()


def test_a_file_is_carried_on(piped, capsys, tmp_path):
    (tmp_path / "a.ctf").write_text("graph { X -> Y }\nP(y_x)\n")
    assert piped("= P(y | x)\nsave", "a.ctf") == 0
    assert (tmp_path / "a.ctf").read_text().endswith("P(y_x)\n  = P(y | x)\n") and not capsys.readouterr().err


@pytest.mark.parametrize("options", [["-g", "-"], ["a.ctf"], ["a.ctf", "-g", "X -> Y"], ["--edge", "X -> Y"]])
def test_bad_options(piped, options):
    assert piped("", *options) == 2


@pytest.mark.parametrize("fault, said", [(KeyboardInterrupt, "Stopped."), (RuntimeError, "internal error")])
def test_the_prompt_outlives_an_interruption_or_a_fault(typed, capsys, monkeypatch, fault, said):
    def failing(*_, **__):
        raise fault

    monkeypatch.setattr(api, "identify", failing)
    assert typed(f"remove X{CONTROL_C}P(y_x)\rshow\r", "-g", "X -> Y") == 0
    out, err = capsys.readouterr()
    assert out.endswith("graph { X -> Y }\navailable obs\n") and said in err and "not saved" not in err


def test_history_and_unsaved_work_are_kept_privately(typed, capsys, state_folder):
    assert typed("X -> Y -> V\rP(v)\rremove V\rP(y_x)\r") == 0
    (copy,) = state_folder.glob("unsaved-*.ctf")
    assert str(copy) in capsys.readouterr().err and run(copy)[0].verdict == "identified"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (state_folder, state_folder / "history", copy)]
    assert modes == [0o700, 0o600, 0o600]
    assert list(terminal.history().load_history_strings()) == ["P(y_x)", "remove V", "P(v)", "X -> Y -> V"]


def test_a_home_that_cannot_be_written(typed, capsys, state_folder):
    state_folder.parent.write_text("a file is in the way")
    assert typed("X -> Y\rP(y_x)\r") == 0
    out, err = capsys.readouterr()
    assert "Identified" in out and "History is kept only" in err and "graph { X -> Y }\n\nP(y_x)" in err


@pytest.mark.parametrize(
    "text, completed",
    [
        ("mon", ["monotonic"]),
        ("apply conditioning o", ["apply conditioning on", "apply conditioning over"]),
        ("S", ["Smoking"]),
        ("ND", ["NDE("]),
        ("ATE(smo", ["ATE(Smoking"]),
        ("P(Y[Smoking=1]=1 | blo", ['P(Y[Smoking=1]=1 | "blood pressure"']),
        ('latent "blood p', ['latent "blood pressure"']),
        ("apply cond", ["apply conditioning", "apply conditional"]),
        ("apply 2 dr", ["apply 2 drop"]),
        ("help fin", ["help finish"]),
        ("load wo", ["load work.ctf"]),
        ("load pa", ["load papers/"]),
        ("export l", ["export latex"]),
        ("export latex pa", ["export latex papers/"]),
        ("=", ["= P(Y[Smoking=1]=1)"]),
    ],
)
def test_completion(text, completed, tmp_path):
    (tmp_path / "work.ctf").touch()
    (tmp_path / "papers").mkdir()
    session = Session()
    session.execute('Smoking -> "blood pressure" -> Y')
    session.execute("derive P(Y[Smoking=1]=1)")
    found = terminal.Completions(session).get_completions(Document(text), CompleteEvent())
    assert [text[: len(text) + each.start_position] + each.text for each in found] == completed
