import io
import json
import threading
import time

import pytest

from ctfcalc import api
from ctfcalc.cli.batch import problems as batch_problems
from ctfcalc.cli.main import main
from ctfcalc.cli.time_limit import TimeIsUp, within

GOOD = {"graph": "Z -> X -> Y; Z -> Y", "query": "P(y_x | x')"}


def lines_of(*problems):
    return b"".join((each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in problems)


def answers_in(text):
    return [{key: value for key, value in json.loads(line).items() if key != "seconds"} for line in text.splitlines()]


@pytest.fixture
def batch(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, status=0):
        (tmp_path / "problems.jsonl").write_bytes(content)
        assert main(["batch", "problems.jsonl", *options]) == status
        out, err = capsys.readouterr()
        return err if status else answers_in(out)

    return run


def numbered(count):
    return lines_of(*({**GOOD, "id": number} for number in range(count)))


def test_each_kind_of_problem_is_answered_in_order(batch):
    binary = {"X": [0, 1], "Y": ["0", "1"]}
    answers = batch(
        lines_of(
            {**GOOD, "id": "ett", "source": "ignored"},
            {**GOOD, "query": "Y[X=x] _||_ X | Z"},
            {"graph": "X -> Y", "query": "PNS(X, Y)"},
            {"graph": "X -> Y", "query": "PNS(X, Y)", "domains": binary, "monotonic": ["X -> Y"]},
            {"Graph": "X -> Y; X <-> Y", "Query": "P(y_x)", "Available": "do(X)"},
        )
    )
    verdicts = ["identified", "separated", "not_identifiable", "identified", "identified"]
    assert [answer["verdict"] for answer in answers] == verdicts
    assert answers[0]["id"] == "ett"
    assert all(set(step) == {"rule", "before", "after", "for_all", "because"} for step in answers[0]["steps"])
    assert not {"remedies", "if_binary", "countermodels"} & answers[2].keys()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b'{"graph": ', "not JSON"),
        (b'{"graph": "\xe9"}', "UTF-8"),
        (b"[1]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"id": 1e999}', '"id"'),
        ({"query": "P(y)"}, '"graph"'),
        ({**GOOD, "query": 3}, '"query"'),
        ({**GOOD, "available": [1]}, '"available"'),
        ({**GOOD, "domains": {"X": 2}}, '"domains"'),
        ({**GOOD, "monotonic": {"X": "Y"}}, '"monotonic"'),
        ({**GOOD, "query": "P(y_x"}, "^"),
        ({**GOOD, "graph": "X -> Y -> X"}, "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_an_error_and_stops_nothing(batch, bad, message):
    first, second = batch(lines_of(bad, GOOD))
    assert message in first["error"]
    assert "verdict" not in first
    assert (second["verdict"], second["line"]) == ("identified", 2)


def test_latent_variables_are_unmeasured(batch):
    lines = [{**GOOD, "latent": ["Z"]}, {**GOOD, "Latent": "Z"}, {**GOOD, "latent": []}, {**GOOD, "latent": ["U"]}]
    *answers, unknown = batch(lines_of(*lines))
    assert [answer["verdict"] for answer in answers] == ["not_identifiable", "not_identifiable", "identified"]
    assert "U" in unknown["error"]


def test_a_key_that_was_meant_to_count_is_an_error(batch):
    advice = dict.fromkeys(["availabel", "avalible", "Avail", "available data"], 'mean "available"')
    advice |= {"domain": 'mean "domains"', "monotonicity": 'mean "monotonic"', "latnet": 'mean "latent"'}
    advice |= {"effort": "Give --effort", "time-limit": "Give --time-limit", "binary": '"domains": "binary"'}
    advice |= dict.fromkeys(["avoid", "derive", "network"], "is an option") | {"QUERY": "twice"}
    answers = batch(lines_of(*({**GOOD, "id": key, key: ["Z"]} for key in advice)))
    assert [answer["id"] for answer in answers if advice[answer["id"]] in answer["error"]] == list(advice)
    assert "twice" in batch(b'{"graph": "X -> Y", "query": "P(y)", "latent": ["X"], "latent": []}')[0]["error"]


def test_keys_of_the_users_own_pass(batch):
    own = dict.fromkeys(["source", "note", "verdict", "uid", "idx", "graph_id", "query_type", "variable", "label"], "a")
    assert batch(lines_of(GOOD | own | {"latency": 0.1, "latent_count": 0}))[0]["verdict"] == "identified"


def test_an_overlong_line_is_skipped_whole(batch, monkeypatch):
    monkeypatch.setattr(batch_problems, "LONGEST_LINE", 100)
    first, second = batch(lines_of(b"x" * 1000, GOOD))
    assert "longer than" in first["error"]
    assert (second["verdict"], second["line"]) == ("identified", 2)


def test_a_file_from_windows_reads_the_same(batch):
    assert batch(b"\xef\xbb\xbf" + numbered(2).replace(b"\n", b"\r\n") + b"\r\n") == batch(numbered(2))


def test_lines_are_read_as_they_are_needed():
    stream = io.BytesIO(numbered(100))
    next(batch_problems.problem_lines(stream))
    assert stream.tell() == len(numbered(1))


def test_two_jobs_give_the_same_answers(batch):
    assert batch(numbered(20), "--jobs", "2", "--time-limit", "60") == batch(numbered(20))


def test_a_slow_problem_is_unknown_and_the_next_is_answered(batch, monkeypatch):
    def never_ends(*_):
        while True:
            time.sleep(0.001)

    monkeypatch.setattr(api, "separated", never_ends)
    slow, quick = batch(lines_of({**GOOD, "query": "X _||_ Y"}, GOOD), "--time-limit", "0.5")
    assert (slow["verdict"], quick["verdict"]) == ("unknown", "identified")
    assert "time limit" in slow["notes"][0]


def test_the_time_limit_works_in_any_thread_and_never_strikes_late():
    outcomes = set()

    def work():
        for step in range(150):
            try:
                outcomes.add(within(0.001, lambda pause=step * 2e-5: time.sleep(pause) or "done"))
            except TimeIsUp:
                outcomes.add("stopped")
        outcomes.add("survived")

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert outcomes == {"done", "stopped", "survived"}


def test_an_interrupted_run_keeps_the_old_file_and_resumes(batch, tmp_path, monkeypatch):
    expected, solved, answer_line = batch(numbered(6)), [], batch_problems.answer_line

    def interrupted_once(line, **options):
        solved.append(line[0])
        if len(solved) == 4:
            raise KeyboardInterrupt
        return answer_line(line, **options)

    (tmp_path / "out.jsonl").write_text("good")
    monkeypatch.setattr(batch_problems, "answer_line", interrupted_once)
    assert "--resume" in batch(numbered(6), "-o", "out.jsonl", status=130)
    assert (tmp_path / "out.jsonl").read_text() == "good"
    batch(numbered(6), "-o", "out.jsonl", "--resume")
    assert answers_in((tmp_path / "out.jsonl").read_text()) == expected
    assert solved == [1, 2, 3, 4, 4, 5, 6]
    assert not (tmp_path / "out.jsonl.partial").exists()


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.partial"])
def test_a_run_resumes_from_any_byte(batch, tmp_path, name):
    batch(numbered(3), "-o", "out.jsonl")
    whole = (tmp_path / "out.jsonl").read_text()
    first = whole.index("\n")
    for cut in (0, 3, first, first + 1, first + 40, len(whole) - 1, len(whole)):
        (tmp_path / name).write_text(whole[:cut])
        batch(numbered(3), "-o", "out.jsonl", "--resume")
        assert answers_in((tmp_path / "out.jsonl").read_text()) == answers_in(whole)


@pytest.mark.parametrize(
    ("problems", "options"), [(lines_of(GOOD, GOOD), []), (numbered(1), []), (numbered(2), ["--no-derivation"])]
)
def test_resuming_another_run_is_refused(batch, tmp_path, problems, options):
    batch(numbered(2), "-o", "out.jsonl")
    before = (tmp_path / "out.jsonl").read_text()
    assert "another problem" in batch(problems, "-o", "out.jsonl", "--resume", *options, status=2)
    assert (tmp_path / "out.jsonl").read_text() == before


def test_the_problems_are_not_overwritten(batch):
    assert "read and written" in batch(numbered(1), "-o", "problems.jsonl", status=2)
