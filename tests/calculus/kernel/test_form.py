"""Each ill-formed formula, beside a twin that is well formed."""

from fractions import Fraction

from ctfcalc.calculus.kernel.form import InvalidStep, check_form
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.events import Event, Root
from ctfcalc.terms.formula import ONE, Addition, Known, Maximum, Number, Part, Power, Product, Ratio, Sum, Term, Value
from ctfcalc.terms.known import Function, Kind
from ctfcalc.terms.values import normal_value
from tests.support.damage import accepts
from tests.support.equations import about, formula

X, Y, Z = (Event(variable, (), "1") for variable in "XYZ")


def under(*world):
    return Term((Event("Y", world, "1"),))


TWINS = [
    (Term((Y,)), Term(())),
    (Term((Y,)), Term((Event("V", (), "1"),))),
    (Term((Event("Y"),), (X,)), Term((Event("Y"),), (Event("X"),))),
    (Term((X, Y)), Term((X, Event("Y")))),
    (Term((Y,), (X,)), Term((Y,), (Event("X"),))),
    (Term((Y,), (Z,)), Term((Y,), (Z._replace(value="1.0"),))),
    (under(X), under(X._replace(value="2"))),
    (under(X, Z), under(X, X._replace(value="0"))),
    (under(Event("X", (Z,))), under(Event("X", (Z,), "1"))),
    ("P(X=x, Z=2)", "P(X=2)"),
    ("sum[z](P(z))", "sum[y](P(y))"),
    (Sum((("X", "x"),), ONE), Sum((("X", "1"),), ONE)),
    (Sum((("X", "x"),), ONE), Sum((("V", "x"),), ONE)),
    (Sum((("X", "x"),), ONE), Sum((("X", ""),), ONE)),
    (Sum((("X", "x"), ("X", "x'")), ONE), Sum((("X", "x"), ("X", "x")), ONE)),
    (Sum((("X", "x"),), ONE), Sum((), ONE)),
    (Value("X", "x"), Value("V", "x")),
    (Value("X", "1"), Value("X", "2")),
    (Part("Q1", (("X", "1"),)), Part("Q1", (("X", "2"),))),
    (Part("Q1", (("X", "1"),)), Part("Q1", (("Z", "1"),))),
    (Part("Q1", (("X", "1"),)), Part("Q2", (("X", "1"),))),
    (Known(Function(Kind.COEFFICIENT, "g"), ()), Known(Function(Kind.RULE, "g"), ())),
    (Maximum((ONE,)), Maximum(())),
    (Power(ONE, 2), Power(ONE, 1)),
    (Power(ONE, 2), Power(ONE, 2.5)),
    (Number(Fraction(1, 2)), Number(0.5)),
    (Product((ONE,)), Product(())),
    (Addition((ONE,)), Addition(())),
    (Ratio(ONE, ONE), Ratio(ONE, "1")),
]


def test_twins():
    problem = about("P(y)", domains={"X": ("0", "1")})
    for good, bad in TWINS * 2:  # the second time, from what the problem remembers
        assert accepts(check_form, formula(good), problem, {"Q1": ["X"]}), good
        assert not accepts(check_form, formula(bad), problem, {"Q1": ["X"]}), bad
    assert not accepts(check_form, Part("Q1", ()), problem)


def test_a_number_has_one_spelling():
    spellings = {"01": "1", "1.0": "1", "10": "10", "10.0": "10", "0.50": "0.5", "-0": "0", "−2": "-2", "1e2": "100"}
    assert {text: normal_value(text) for text in spellings} == spellings


def test_a_domain_lists_two_or_more_different_values():
    assert accepts(check_form, ONE, about(domains={"X": ("0", "1")}))
    for values in [("0",), ("0", "1", "1"), ("0", "0.0")]:
        assert not accepts(check_form, ONE, about(domains={"X": values}))


def test_a_term_is_about_one_population():
    roots = Root("@a"), Root("@b")
    problem = Problem(ONE, Diagram({roots[0]: (), roots[1]: (), "Y": roots}, dict.fromkeys([*roots, "Y"], ())))

    def place(*values):
        return tuple(Event(root, (), value) for root, value in zip(roots, values, strict=False))

    for values in ("00", "10", "01"):
        assert accepts(check_form, Term((Y,), place(*values)), problem)
    assert not accepts(check_form, Term((Y,), (Y._replace(world=place("1")), *place(*"00"))), problem)
    for values in ("", "0", "11", "02", "0a"):
        assert not accepts(check_form, Term((Y,), place(*values)), problem)
    assert not accepts(check_form, Term((Y._replace(world=place("1")),), place(*"00")), problem)


def test_a_refusal_prints_its_formulas():
    assert str(InvalidStep("not ", formula("P(y)"))) == "not P(Y=y)"
