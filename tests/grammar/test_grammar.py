"""What graph text, expressions, assumptions and problem files mean."""

import numpy as np
import pytest

from ctfcalc.errors import InputError
from ctfcalc.grammar.assumptions import parse_available, parse_domain, parse_monotonic
from ctfcalc.grammar.expressions import is_statement, parse_events, parse_query, parse_statement, parse_variables
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.grammar.problem_file import parse_problem_file
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Part, Product, Sum, Term, Value, terms_in
from ctfcalc.terms.values import normal_value

GRAPH = parse_graph("Z -> X -> W -> Y; Z -> Y; X -> Y")


def read(text, graph=GRAPH):
    return str(parse_query(text, parse_graph(graph) if isinstance(graph, str) else graph).formula)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("Z -> X -> Y; Y <- Z", [("Z", "->", "X"), ("X", "->", "Y"), ("Z", "->", "Y")]),
        ("\ufeffB<->A # a; b\r\n\r\nC--B;;\r", [("A", "<->", "B"), ("B", "--", "C")]),
        ("A o-> C o-o D <-o E", [("A", "o->", "C"), ("C", "o-o", "D"), ("E", "o->", "D")]),
        ("o->A; B -> o->C; D<-o", [("o", "->", "A"), ("B", "->", "o"), ("o", "->", "C"), ("o", "->", "D")]),
        ("o o-> foo->x<-old", [("o", "o->", "foo"), ("foo", "->", "x"), ("old", "->", "x")]),
        ("A <-o <- B", [("o", "->", "A"), ("B", "->", "o")]),
        ("latent -> learned -> unsure", [("latent", "->", "learned"), ("learned", "->", "unsure")]),
        ("शिक्षा → 年齢 ↔ größe", [("शिक्षा", "->", "年齢"), ("größe", "<->", "年齢")]),
        ("1 --> p44.42 -> X'", [("1", "->", "p44.42"), ("p44.42", "->", "X'")]),
        (r'"a; #\"b\\" -> "\nu"', [('a; #"b\\', "->", r"\nu")]),
    ],
)
def test_edges(text, edges):
    assert list(parse_graph(text).edges) == edges


def test_declarations():
    graph = parse_graph("learned cpdag\nC -- B -- A; V; unsure C, B, A\nLatent U, T\nU -> V")
    edges = (Edge("B", "--", "C"), Edge("A", "--", "B"), Edge("U", "->", "V"))
    assert graph == Graph(("T",), edges, frozenset("UT"), "cpdag", frozenset({("A", "B", "C")}))


def test_a_long_chain_and_a_long_cycle():
    chain = " -> ".join(f"V{index}" for index in range(5000))
    assert len(parse_graph(chain).edges) == 4999
    with pytest.raises(InputError, match="cycle") as caught:
        parse_graph(chain + " -> V0")
    assert caught.value.offset == len(chain) + 1


@pytest.mark.parametrize(
    ("text", "explicit"),
    [
        ("P(y_x | x')", "P(Y[X=x]=y | X=x')"),
        ("P(y′_{x″} ∣ x’) − 1", "P(Y[X=x'']=y' | X=x') - 1"),
        ("P(y_{x', W_x})", "P(Y[W=W[X=x], X=x']=y)"),
        ("P(y_{x_1, W_{x_0}})", "P(Y[W=W[X=x_0], X=x_1]=y)"),
        ("P(y_0_x0, y*_x*, Y_x=1)", "P(Y[X=x]=1, Y[X=x*]=y*, Y[X=x0]=y_0)"),
        ("P(Y | do(X), Z)", "P(Y[X=x]=y | Z[X=x]=z)"),
        ("P(Y[W=W[]]=1 | do(x), do(Z=0))", "P(Y[W=W[], X=x, Z=0]=1)"),
        ("P(Y[W[X=0]]=1.0, Z=01, X=-0.50)", "P(X=-0.5, Y[W=W[X=0]]=1, Z=1)"),
        ('P(Y=y_x, X="a b", Z="2.0")', 'P(X="a b", Y=y_x, Z=2)'),
        ("E[Y[X=1] | X=0] - E(Y | do(x))", "E(Y[X=1] | X=0) - E(Y[X=x])"),
        ("E(Y[X=1] - Y[X=0])", "E(Y[X=1]) - E(Y[X=0])"),
        ("E[Y_x - Y_{x'} | X=1]", "E(Y[X=x] | X=1) - E(Y[X=x'] | X=1)"),
        ("E(-Y + 2 W - 3*Z | do(x))", "-E(Y[X=x]) + 2 * E(W[X=x]) - 3 * E(Z[X=x])"),
        ("E(1 - (Y_x - Y)) * E[Z]", "(1 - (E(Y[X=x]) - E(Y))) * E(Z)"),
        ("1 / E(Y_x-Y)**2", "1 / (E(Y[X=x]) - E(Y))**2"),
        ("E((Y_x + Y) / 2)", "(E(Y[X=x]) + E(Y)) / 2"),
        ("sum[z](E(Y_x - Y | z) P(z))", "sum[z]((E(Y[X=x] | Z=z) - E(Y | Z=z)) * P(Z=z))"),
        ("sum[Z](P(Y | X, Z) P(Z))", "sum[z](P(Y=y | X=x, Z=z) * P(Z=z))"),
        ("sum[y](y*P(y)*y**2)", "sum[y](y * P(Y=y) * y**2)"),
        ("sum[x*](P(y | x*)*P(x*))", "sum[x*](P(Y=y | X=x*) * P(X=x*))"),
        ("sum[v](P(Z=v) * sum[v](P(W=v)))", "sum[v](P(Z=v) * sum[v](P(W=v)))"),
        ("∑[z](P(z))", "sum[z](P(Z=z))"),
        ("sum[Z=z](1)", "sum[Z=z](1)"),
        ("0.1 + 0.25 * P(y)^2", "1/10 + (1/4) * P(Y=y)**2"),
        ("-P(y)**2 * -2", "-P(Y=y)**2 * (-2)"),
        ("P(y) / P(x) / P(z) * P(w)**-2", "(P(Y=y) / (P(X=x) * P(Z=z))) * (1 / P(W=w)**2)"),
        ("P(y) - P(y) + 0 * P(x) + P(z) / P(z)", "P(Y=y) - P(Y=y) + 0 * P(X=x) + P(Z=z) / P(Z=z)"),
    ],
)
def test_expressions(text, explicit):
    assert read(text) == explicit


@pytest.mark.parametrize(
    ("graph", "text", "explicit"),
    [
        ("qsmk -> wt82_71", "P(wt82_71 | do(qsmk))", "P(wt82_71[qsmk=qsmk_]=wt82_71_)"),
        ("qsmk -> wt82_71", "P(wt82_71_qsmk')", "P(wt82_71[qsmk=qsmk']=wt82_71_)"),
        ("V1; V12; V", "P(v12, v1', v_1, v3)", "P(V=v3, V=v_1, V1=v1', V12=v12)"),
        ("Smoking -> Cancer", "P(CANCER | do(smoking))", "P(Cancer[Smoking=smoking]=cancer)"),
        ("P; E; do; sum", "E[E[do=1] | P, sum[P=P[]]=1]", "E(E[do=1] | P=p, sum[P=P[]]=1)"),
        ("P; E; do; sum", "P(P | do(do))", "P(P[do=do_]=p)"),
        (
            '"blood pressure"; a.b; 7',
            "P(blood_pressure' | a.b, 7=1)",
            'P("blood pressure"=blood_pressure\' | "7"=1, "a.b"=a_b)',
        ),
        ("café; 年齢", "P(cafe\u0301=1, 年齢0)", "P(café=1, 年齢=年齢0)"),
        ("X; x", "P(X, x)", "P(X=x, x=x_)"),
    ],
)
def test_shorthand_follows_the_graph(graph, text, explicit):
    assert read(text, graph) == explicit


@pytest.mark.parametrize(
    ("graph", "text", "words"),
    [
        ("A; A_B; B_C; C", "P(a_b_c)", "two ways"),
        ("Y; V1", "P(Y_1)", "no variable Y_1"),
        ("x1; x2", "P(x12)", "no variable x12"),
    ],
)
def test_doubtful_shorthand_is_refused(graph, text, words):
    with pytest.raises(InputError, match=words):
        read(text, graph)


def test_a_factor_knows_its_variable():
    y = Term((Event("Y", (), "v"),))
    assert parse_query("sum[v](v * P(Y=v))", None).formula == Sum((("Y", "v"),), Product((Value("Y", "v"), y)))
    assert parse_query("v * P(Y=v)", None).formula == Product((Value("Y", "v"), y))


def test_named_parts():
    formula = parse_query("sum[z](Q1(X=x, Z=z) * Q2())", None, parts={"Q1", "Q2"}).formula
    assert formula == Sum((("Z", "z"),), Product((Part("Q1", (("X", "x"), ("Z", "z"))), Part("Q2", ()))))


def test_deep_and_long_expressions():
    deep = "P(Y" + "[W=W" * 126 + "[]" + "]" * 126 + "=1)"
    assert read(deep) == deep
    both = "1 + 2 * (" * 49 + "1 + P(Y" + "[W=W" * 70 + "[]" + "]" * 70 + "=1)" + ")" * 49
    assert read(both) == both
    for operator in "+-*/":
        formula = parse_query(operator.join(f"P(Y={index})" for index in range(2000)), GRAPH).formula
        assert len(terms_in(formula)) == str(formula).count("P(") == 2000


def test_statements_and_lists():
    assert str(parse_statement("Y_x,W[X]_||_X|Z,w", GRAPH)) == "Y[X=x], W[X=x] _||_ X | Z, W=w"
    assert str(parse_statement("y ⫫ Z | do(X=1)", GRAPH)) == "Y[X=1] _||_ Z[X=1]"
    assert is_statement("Y ⊥ X") and not is_statement('P("⊥"=1) # _||_')
    assert parse_events("X=1, y_x", GRAPH) == (Event("X", (), "1"), Event("Y", (Event("X", (), "x"),), "y"))
    assert parse_variables("z, W,Z", GRAPH) == ("Z", "W")
    assert parse_variables(" ", GRAPH) == ()


def test_assumptions():
    texts = ["obs, do(Z, X)", "P(Y | do(Z), W), P(Z, X)", "P(W, Y, Z | do(X))", "obs"]
    assert parse_available(texts, GRAPH).labels() == ["obs", "do(X, Z)", "P(Y | do(Z), W)", "P(X, Z)", "do(X)"]
    assert parse_available("obs, all", GRAPH).every_experiment
    assert parse_domain('X = -1, -2.0, x\', "a, b"', GRAPH) == ("X", ("-1", "-2", "x'", "a, b"))
    assert parse_monotonic("x → Y", GRAPH) == ("X", "Y")


def test_values_have_one_spelling():
    ones = [1, 1.0, "01", "+1.", " 1 ", "10e-1", np.int8(1), np.float32(1)]
    assert {normal_value(one) for one in ones} == {"1"}
    others = [-0.0, 1e22, "12345678901234567890123456789012", np.float32(0.1), "1_000", "1e9999", "٣"]
    assert list(map(normal_value, others)) == ["0", "1" + "0" * 22, others[2], "0.1", "1_000", "1e9999", "٣"]


PROBLEM = """\
# The effect on the treated
graph {
  Z -> X -> Y; Z -> Y   # }
}
available obs,
  do(X)
domain X = x, x*
binary; monotonic X -> Y

P(y_x | x*)
  = sum[z](P(y_x | z, x*)   # still open
           * P(z | x*))

  = P(y | z') +
    P(x)
    - P(z)
- P(y) = 1 - P(x)
Y_x _||_ X | Z=z
ATE(X, Y)
"""


@pytest.mark.parametrize("text", [PROBLEM, "\ufeff" + PROBLEM.replace("\n", "\r\n"), PROBLEM.replace("\n", " \n\t")])
def test_problem_file(text):
    problem = parse_problem_file(text)
    assert problem.graph == parse_graph("Z -> X -> Y; Z -> Y")
    assert problem.premises.available.labels() == ["obs", "do(X)"]
    assert problem.premises.domains == {"X": ("x", "x*"), "Y": ("0", "1"), "Z": ("0", "1")}
    assert problem.premises.monotonic == {("X", "Y")}
    derivation, equation, statement, effect = problem.entries
    assert [(line.number, str(line.formula)) for line in derivation.lines + equation.lines] == [
        (10, "P(Y[X=x]=y | X=x*)"),
        (11, "sum[z](P(Y[X=x]=y | X=x*, Z=z) * P(Z=z | X=x*))"),
        (14, "P(Y=y | Z=z') + P(X=x) - P(Z=z)"),
        (17, "-P(Y=y)"),
        (17, "1 - P(X=x)"),
    ]
    assert (statement.number, str(statement.statement)) == (18, "Y[X=x] _||_ X | Z=z")
    assert effect.lines[0].query.label == "ATE(X, Y)"


def test_problem_file_with_its_graph_elsewhere():
    problem = parse_problem_file(
        'graph ⊥ domain\ngraph "my study.txt"', load_graph={"my study.txt": Graph(("graph", "domain"))}.get
    )
    assert str(problem.entries[0].statement) == "graph _||_ domain"
    assert parse_problem_file("P(y)", graph=GRAPH).graph is GRAPH


def test_a_variable_named_e_in_arithmetic_inside_a_mean():
    assert read("E[E[X=1] - E] + P(E[X=0]=1)", "X -> E") == "E(E[X=1]) - E(E) + P(E[X=0]=1)"
