"""What a user says is read the same way, or refused, by Python, the command, problem files, batch and the prompt."""

import json
from dataclasses import replace

import pytest

import ctfcalc
from ctfcalc.cli.main import main
from ctfcalc.cli.prompt.session import Session
from ctfcalc.errors import InputError
from ctfcalc.identification.problem_files import read_problem
from ctfcalc.render.formats import render

REGIME = "A -> Y; A <-> L <-> Y"


@pytest.fixture(params=["python", "command", "file", "batch", "prompt"])
def ask(request, capsys, tmp_path):
    """A function that gives the text of the answer, or of the error, by one route."""

    def by_route(query, graph, available, domains, monotonic):
        written = [f"{variable}={','.join(values)}" for variable, values in domains.items()]
        settings = {"available": available, "domain": written, "monotonic": monotonic}
        lines = [f"graph {{ {graph} }}", *(f"{word} {text}" for word in settings for text in settings[word]), query]
        if request.param == "python":
            return ctfcalc.identify(query, graph, available, domains, monotonic=monotonic).text()
        if request.param == "file":
            return ctfcalc.run("\n".join(lines))[0].text()
        if request.param == "prompt":
            return list(map(Session().execute, lines))[-1]
        if request.param == "command":
            main(["identify", query, "-g", graph, *(f"--{w}={text}" for w in settings for text in settings[w])])
        else:
            line = {"query": query, "graph": graph, "available": available, "domains": domains, "monotonic": monotonic}
            (path := tmp_path / "problems.jsonl").write_text(json.dumps(line))
            main(["batch", str(path)])
        return "".join(capsys.readouterr())

    def ask(query, graph, available=("obs",), domains=None, monotonic=()):
        try:
            return by_route(query, graph, list(available), domains or {}, list(monotonic)).lower()
        except InputError as error:
            return str(error).lower()

    return ask


@pytest.mark.parametrize("query", ["E(Y[A=L])", "E(Y | do(A=L))", "P(A=L)", "ATE(A: H -> L, Y)", "E(Y[A=L] - Y)"])
def test_a_value_that_is_spelled_like_a_variable_needs_quotes_or_a_domain(ask, query):
    assert "l is spelled like a variable" in ask(query, REGIME)
    assert "l is spelled like a variable" in ask(query, REGIME, domains={"Y": ["0", "1"]})
    assert "positivity" in ask(query.replace("L", '"L"'), REGIME)
    assert "positivity" in ask(query, REGIME, domains={"A": ["L", "H"]})


@pytest.mark.parametrize("word", ["M_x", "M_0", "M_x'"])
def test_so_does_one_that_is_spelled_like_a_response(ask, word):
    assert "m=m[...]" in ask(f"E(Y[X=1, M={word}])", "X -> M -> Y; X -> Y")
    assert "positivity" in ask(f"E(Y[X=1, M={word.lower()}])", "X -> M -> Y; X -> Y")


def test_such_a_value_is_written_so_that_it_reads_back():
    assert ctfcalc.check(render(ctfcalc.identify('E(Y[A="L"])', REGIME), "ctf")).derivations
    assert json.loads(render(ctfcalc.identify('E(Y[A="L"])', REGIME), "json"))["query"] == 'E(Y[A="L"])'
    for lines in (['derive E(Y[A="L"])'], ["domain A = L, H", "derive E(Y[A=L])"]):
        assert "complete" in list(map(Session().execute, [REGIME, *lines, "finish"]))[-1]
    model = ctfcalc.random_model(REGIME, {"A": ["L", "H"]})
    assert model.evaluate("P(A=L)") == model.evaluate('P(A="L")')


def test_monotonicity_refuses_numbers_out_of_order(ask):
    assert "not in numeric order" in ask("PNS(X, Y)", "X -> Y", domains={"Y": ["1", "0"]}, monotonic=["X -> Y"])
    assert "not in numeric order" in ask("PNS(X, Y)", "X -> Y", domains={"X": ["1", "0"]}, monotonic=["X -> Y"])
    assert "positivity" in ask("ATE(X, Y)", "X -> Y; Z", domains={"Z": ["1", "0"]}, monotonic=["X -> Y"])


def test_so_do_the_other_functions_and_a_stored_file_still_opens():
    text = "graph { X -> Y }; domain Y = 1, 0; monotonic X -> Y; P(y_x) = P(y | x)"
    assert read_problem(text).premises.domains == {"Y": ("1", "0")}
    keywords = {"domains": {"Y": [1, 0]}, "monotonic": "X -> Y"}
    for call in (
        lambda: ctfcalc.check(text),
        lambda: ctfcalc.calculus.start("P(y_x)", "X -> Y", **keywords),
        lambda: ctfcalc.estimate("PNS(X, Y)", "X -> Y", {"X": [0, 1], "Y": [0, 1]}, **keywords),
    ):
        with pytest.raises(InputError, match="not in numeric order"):
            call()
    with pytest.raises(InputError, match="needs the order"):
        ctfcalc.identify("P(y_x)", "X -> Y", domains={"Y": {"ill", "well"}}, monotonic="X -> Y")


def test_a_graph_files_numbers_rise_in_their_own_order():
    graph = replace(ctfcalc.parse_graph("X -> Y"), domains={"Y": ("1", "0")})
    assert ctfcalc.random_model(graph, monotonic="X -> Y").evaluate("P(Y[X=0]=1, Y[X=1]=0)") == 0


def test_a_latent_variable_takes_no_domain(ask):
    assert "m is latent" in ask("P(y_x)", "X -> M -> Y; latent M", domains={"M": ["0", "1"]})


def test_but_a_graph_file_may_list_its_values():
    graph = replace(ctfcalc.parse_graph("X -> M -> Y; latent M"), domains={"M": ("a", "b")})
    assert ctfcalc.identify("P(y_x)", graph).verdict == "identified"
    assert ctfcalc.estimate("ATE(X, Y)", graph, {"X": [0, 1], "Y": [0, 1]}, draws=0).estimate == 1


@pytest.mark.parametrize(
    ("query", "keywords"),
    [
        ("P(y_x)", {"available": ["do(x1)"]}),
        ("P(y_x)", {"available": ["P(Y | x')"]}),
        ("P(y_x)", {"monotonic": ["x1 -> Y"]}),
        ("ATE(X, y1)", {}),
    ],
)
def test_one_value_never_stands_for_all(ask, query, keywords):
    assert "is one value of" in ask(query, "X -> Y", **keywords)


def test_data_at_one_value_must_name_it(ask):
    assert "no particular value of r" in ask("P(y_x)", "X -> Y; X -> R", ["P(Y | X, R=r)"])


def test_an_estimand_says_that_any_value_of_its_spare_name_will_do(ask):
    assert "any one value of s" in ask("P(y_x)", "X -> Y; X -> S", ["P(X, Y | S)"])
