"""What is sure to be possible or not 0, each beside a neighbour that is not."""

from dataclasses import replace

from ctfcalc.calculus.kernel.definedness import Definedness, stays_defined, stays_possible
from ctfcalc.terms.formula import Part, Value
from tests.support.equations import MEDIATION, STUCK, about, events, formula, judge, monotone


def test_a_condition_stays_possible():
    diagram = about(graph=MEDIATION).diagram
    for old, good, bad, tied in [
        ("", "x, y", "x, x'", ()),
        ("", "y_x", "X[X=0]=0", ()),
        ("M[X=0]=0, M[X=1]=1", "y", "x", ()),
        ("x", "z", "x'", ()),
        ("", "x, y", "m", "M"),
        ("m", "y", "x", "M"),
    ]:
        old, good, bad = map(events, (old, good, bad))
        assert stays_possible(diagram, old, old + good, tied) and not stays_possible(diagram, old, old + bad, tied)


def test_events_are_possible_if_a_unit_has_them():
    sure = Definedness(about("P(x, x')", MEDIATION))
    at_both = "Y[X=0, M=0]=0, Y[X=0, M=1]=0"
    for good, bad in [
        ("Y[X=0]=0, Y[X=1]=1", "Y[X=0]=0, Y[X=0]=1"),
        ("Y[X=x]=0, Y[X=x']=1", "Y[X=x]=0, Y[X=x'']=1"),
        ("Y[X=0]=0, Y[X=1]=1", "Y[Z=0]=0, Y[Z=1]=1"),
        ("X[X=0]=0", "X[X=0]=1"),
        ("X[X=0]=0, Y[X=0]=0, Y[X=1]=1", "X[X=0]=1, Y[X=0]=0, Y[X=1]=1"),
        ("M[X=0]=0, M[X=1]=1, M=0", "M[X=0]=0, M[X=1]=0, M=1"),  # X may have no third value
        (f"{STUCK}, {at_both}, Y[X=0, M=M[X=2]]=0", f"{STUCK}, {at_both}, Y[X=0, M=M[X=2]]=1"),
        ("X=1, Y[X=0]=0, Y=1", "X=0, Y[X=0]=0, Y=1"),
        ("M[X=0]=0, M=1", "M[X=0]=0, M[X=1]=0, M=1, X=1"),
        ("M[X=0]=0, Y[X=0]=0, Y[X=0, M=1]=1", "M[X=0]=0, Y[X=0]=0, Y[X=0, M=0]=1"),
    ]:
        assert sure.is_possible(events(good)) and not sure.is_possible(events(bad)), (good, bad)
    assert not Definedness(monotone()).is_possible(events("Y[X=0]=1, Y[X=1]=0"))
    assert Definedness(monotone()).is_possible(events("M[X=0]=1, M[X=1]=0"))
    assert Definedness(monotone()).is_possible(events("M[X=0]=1, M[X=1]=0, Y[X=0]=0"))


def test_under_monotonicity_only_free_variables_are_sure():
    sure = Definedness(monotone(), monotone=True)
    assert sure.is_possible(events("x, y, z, M[M=0]=0")) and Definedness(monotone()).is_possible(events(STUCK))
    assert not any(sure.is_possible(events(each)) for each in (STUCK, "m", "x, x'", "M[X=0]=1, M[X=1]=0"))
    upstream = about(graph="Z -> X -> Y", monotonic=["XY"])
    assert Definedness(upstream, monotone=True).is_possible(events("z"))
    twice = Definedness(about(graph="X -> M -> Y; W -> Z", monotonic=["XY", "XZ"]), monotone=True)
    assert twice.is_possible(events("x, y")) and not any(twice.is_possible(events(each)) for each in "mw")


def test_what_follows_from_the_querys_condition_is_possible():
    sure = Definedness(monotone("P(y | x, M[X=x]=0)"), monotone=True)
    assert all(sure.is_possible(events(each)) for each in ("M=0", "M[X=x, Z=1]=0", "M=0, z, y"))
    assert not any(sure.is_possible(events(each)) for each in ("M=1", "M[X=x']=0", "M=0, x'"))


def test_a_condition_that_the_query_may_excuse_is_not_taken_to_be_possible():
    def is_assumed(query):
        return Definedness(monotone(query), monotone=True).is_possible(events(STUCK))

    given, own = f"P(y | {STUCK})", f"P({STUCK})"
    for factor in ("1", "P(z)", "P(m)", "P(M[X=0]=0)", f"P(z | {STUCK})"):
        assert is_assumed(f"{given} * {factor}"), factor
    for factor in (
        *(
            "0",
            "E(Z)",
            "P(z, Z[X=0]=1)",
            own,
            f"{own}^2",
            f"({own} / P(z))",
            f"({own} + {own})",
            f"sum[z](P({STUCK}, z))",
        ),
        "P(M[X=0]=0 | M[X=1]=0, z) * P(M[X=1]=0, z)",
    ):
        assert not is_assumed(f"{given} * {factor}"), factor
    assert not is_assumed(f"1 / {own}")
    assert not is_assumed(f"{given} * P(z, Z[X=0]=1) + P(y | z, Z[X=0]=1)")  # one condition does not vouch for another


def test_a_condition_with_ranging_names_is_not_taken_to_be_possible():
    query, condition = formula("P(y | x, X=1)"), events("x, X=1")
    assert Definedness(about(query)).is_possible(condition)
    assert Definedness(about("sum[x](P(y | x, X=1))")).is_possible(condition)
    assert not Definedness(about().about(query, ())).is_possible(condition)


def test_what_is_not_zero():
    full, sure = Definedness(monotone()), Definedness(monotone(), monotone=True)
    for each in ("-2", "P(y | x)", "1 - P(y | x)", "2 * P(x) + sum[y](P(y)^2) / P(z)"):
        assert full.is_nonzero(formula(each)) and sure.is_nonzero(formula(each)), each
    for each in ("P(y | m)", "P(m)", "1 - P(m)", "1 - P(y | m)", Part("Q1", ())):
        assert full.is_nonzero(formula(each)) and not sure.is_nonzero(formula(each)), each
    for each in (
        *("0", "E(Y)", "P(x | x')", "P(x) - P(y)", "P(x) * P(y, y')", Value("X", "x")),
        *("1 - P(x | x)", "1 - P(X[X=x]=x)", "1 - P(x | x, z)", "1 - P(y | x, x')", "1 - E(Y)", "1 - 2 * P(x)"),
        "P(z) - P(x)",
    ):
        assert not full.is_nonzero(formula(each)) and not sure.is_nonzero(formula(each)), each


def test_a_formula_has_a_value_wherever_another_has():
    table = """
    1 = P(y | x) / P(z)
    1 != P(y | x, x')
    1 != 1 / E(Y)
    1 != P(z) + sum[w](P(w) / E(Y))^2
    1 / E(Y) = P(x) / (P(z) * E(Y)^2)
    1 / E(Y) != 1 / E(X)
    1 / E(Y) != 1 / E(Y) + 1 / E(X)
    1 / (E(Y) * (E(X) + 1)) = 1 / (1 + E(X))
    P(z | x, x') = P(y | x, x') / P(x, x')
    1 = P(y | x, x') * P(x, x', z)
    1 = P(x | x') * P(y | x, x') * P(x')
    1 = 0 * P(y | x, x')
    1 != P(y | x, x') * P(x)
    1 != P(y | x, x') * P(z | x, x')
    1 != P(y | x, x') * P(x, x')^2
    1 != P(y | x, x') + P(x, x')
    1 != (P(y | x, x') + P(y | z, z')) * P(x, x')
    1 != P(y | x, x') / P(z)
    1 / (2 * E(Y) + E(X) * E(Z) / E(Z)) = 1 / (2 * E(Y) + E(X))
    (E(X) / E(X)) * (1 / E(Y)) = 1 / E(Y)
    1 != P(x, x') * (1 / P(x, x'))
    1 != P(y | x, x', z) * E(Z | x, x')
    1 = sum[x](P(y | x, X=1) * P(x, X=1))
    1 != sum[x](P(y | x, X=1)) * P(x, X=1)
    1 / E(Y) = E(X) * (1 / E(Y))
    E(X) * (1 / E(Y)) = P(z) * (2 / E(Y)) * E(X)
    E(X) * (1 / E(Y)) != 1 / E(Y)
    (1 / E(Y)) * E(X) != 1 / E(Y)
    E(X) * (1 / E(Y)) != E(Z) * (1 / E(Y))
    E(Z) * (1 + E(X) * (1 / E(Y))) != E(Z) * (1 / E(Y))
    E(Z) * (1 + E(X) * (1 / E(Y))) != E(X) * (1 / E(Y))
    sum[x](1 / E(Y | x)) = sum[x', z](P(z) / E(Y | x'))
    1 / E(Y | x) != sum[x](1 / E(Y | x))
    1 / E(Y | x) + sum[z](P(z)) != sum[z](sum[x](P(z) / E(Y | x)))
    1 / E(Y | x, z) + sum[x](1 / E(Y | x, z)) != sum[z](sum[x](1 / E(Y | x, z)))
    sum[x](E(Z | x) * (1 / E(Y | x))) != E(Z | x) * sum[x](1 / E(Y | x))
    E(Z | x) * sum[x](1 / E(Y | x)) != sum[x](E(Z | x) * (1 / E(Y | x)))
    """
    judge(stays_defined, table, about())
    table = """
    1 = P(z | Y[X=x]=0, Y[X=x']=1)
    1 != sum[x''](P(z | Y[X=x'']=0, Y[X=x']=1))
    """
    judge(stays_defined, table, about("P(x, x')", MEDIATION))


def test_under_monotonicity_a_zero_factor_excuses_only_a_condition():
    table = """
    1 = P(y | m) * P(m)
    1 = 0 * P(y | m)
    1 != P(y | m)
    1 != 0 * (1 / P(m))
    P(z | m) = P(y | m)
    P(z | m) != 1 / P(m)
    E(Z) * (1 / P(m)) = 1 / P(m)
    E(Z) * P(y | m) != P(y | m)
    """
    judge(lambda one, other, problem: Definedness(problem, monotone=True).stays_defined(one, other), table, monotone())


def test_a_divisor_is_not_zero_if_that_is_assumed_of_one_number():
    def is_sure(divisor, assumed, monotone=False):
        problem = replace(about("P(x, y)"), nonzero=(formula(assumed),))
        return Definedness(problem, monotone).is_nonzero(formula(divisor))

    assert is_sure("P(y | x) - P(y)", "P(y | x) - P(y)") and is_sure("P(y | x) - P(y)", "-P(y) + P(y | x)", True)
    assert not is_sure("P(y | x) - P(x)", "P(y | x) - P(y)")
    assert not is_sure("P(y | x) - P(y) + P(x)", "P(y | x) - P(y)")
    assert not is_sure("P(y | z) - P(y)", "P(y | z) - P(y)")  # z ranges


def test_a_divisor_leaves_a_sum_unless_every_weight_may_be_zero():
    def may_leave(weight):
        inside, outside = f"sum[y]({weight} * (P(y) / E(X)))", f"sum[y]({weight} * P(y)) / E(X)"
        return stays_defined(formula(inside), formula(outside), about())

    assert may_leave("y") and may_leave("y * y")
    assert not may_leave("y * (1 - y)") and not may_leave("y * E(Z)") and not may_leave("y * E(Z | y)")
    guarded, bare = "sum[y](y * (P(y) / E(X | y)))", "sum[y](P(y) / E(X | y))"
    assert not stays_defined(formula(guarded), formula(bare), about())
    assert not stays_defined(formula("sum[z](value(Y=y) * (P(z) / E(X)))"), formula("1 / E(X)"), about())
