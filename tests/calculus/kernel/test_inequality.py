"""Each inference about inequalities, and each of its side conditions: a refusal beside a twin that is accepted."""

from dataclasses import fields, replace
from functools import cache
from types import SimpleNamespace

import pytest

from ctfcalc.calculus.kernel import proof as kernel
from ctfcalc.calculus.kernel.domain_laws import never_negative
from ctfcalc.calculus.kernel.inequality import Inequality, by_lines, by_parts, by_slack, gap
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.terms.formula import MINUS_ONE, ONE, ZERO, Definition, Known, Part, Power, Product, Ratio, Sum
from ctfcalc.terms.known import Function, Kind
from tests.support.damage import accepts
from tests.support.equations import BINARY, HARM, MEDIATION, NO_EDGES, STUCK, about, graph_of_text, step

PLAIN, MONOTONE = about("1", MEDIATION), about("1", MEDIATION, BINARY, ["XY"])
SHORT = {
    "A": "P(Y=1)",  # at least B
    "B": "P(X=1, Y=1)",
    "C": "P(Z=1)",  # at least D
    "D": "P(W=1, Z=1)",
    "S": "E(W)",  # of any sign
    "N": "P(X=0, X=1)",  # always 0
    "T": f"P({STUCK})",
    "H": "P(Y[X=1]=1)",  # at least L, by monotonicity
    "L": "P(Y[X=0]=1)",
}


@cache
def read(given):
    is_text = isinstance(given, str)
    return parse_query(given.translate(str.maketrans(SHORT)), graph_of_text(NO_EDGES)).formula if is_text else given


def same(text, problem=PLAIN):
    return kernel.by_steps(problem, read(text), (), read(text))


def slack(larger, smaller, problem=PLAIN, *reversals):
    sides, added = (read(larger), read(smaller)), list(map(read, reversals))
    return by_slack(same(gap(*sides, added), problem), *sides, added)


def rises(problem=MONOTONE):
    return slack("H", "L", problem, f"P({HARM})")


def parts(start, bound, facts=(), problem=PLAIN, is_lower=True, tidied=False):
    return by_parts(same(start, problem), facts, read(bound), is_lower, tidied)


def lines(text, facts=(), problem=PLAIN, is_lower=True):
    return by_lines(problem, list(map(read, text.split("; "))), facts, is_lower)


def claim(fact):
    return fact.larger, fact.smaller, fact.uses_monotonicity


def says(larger, smaller, uses_monotonicity=False):
    return read(larger), read(smaller), uses_monotonicity


def forged(theorem):
    return SimpleNamespace(**{each.name: getattr(theorem, each.name) for each in fields(theorem)})


def rows(table):
    """Each `left >= right`, which is accepted, or `left !> right`, which is not."""
    return [
        (*row.replace("!>", ">=").split(" >= "), ">=" in row) for row in table.strip().replace("\n", "; ").split("; ")
    ]


def named():
    part = Part("Q1", ())
    return kernel.by_steps(
        PLAIN, read("A"), [step("naming", read("A"), part)], part, (Definition("Q1", (), read("A")),)
    )


def test_only_the_kernel_makes_an_inequality():
    with pytest.raises(TypeError):
        Inequality(None, ONE, ZERO, same("1"))


SLACKS = """
A >= B; B !> A; 1 >= A; A !> 1; A !> C; A >= A; 1 !> 2 * A; 2 - A >= C; 1 - A !> C; 1 + B - A >= P(X=1)
P(Y=1 | X=1) !> P(Y=1 | X=0); P(Y=1 | X=1) >= P(Y=1, Z=1 | X=1); P(Y=1 | X=1) !> P(Y=1, Z=1); 0.5 * A !> B
1 - P(y) !> P(y'); S !> 0; 1 !> S; 0 >= 0; 0.5 >= 0; -0.5 !> 0; S**2 >= 0; S**3 !> 0; S**4 >= 0; A**3 >= 0
max(S, A) >= 0; max(S, -A) !> 0; min(S, A) !> 0; min(A, C) >= 0; A / C >= 0; A / S !> 0; S / A !> 0; -A !> 0
sum[y](P(y) * A) >= 0; sum[y](value(Y=y) * P(y)) !> 0
"""


@pytest.mark.parametrize(("larger", "smaller", "holds"), rows(SLACKS))
def test_slack(larger, smaller, holds):
    assert accepts(slack, larger, smaller) == holds
    assert not holds or claim(slack(larger, smaller)) == says(larger, smaller)


def test_of_the_known_functions_only_a_coefficient_may_be_negative():
    for kind in Kind:
        assert accepts(slack, Known(Function(kind, "f"), (("X", "x"),)), "0") == (kind != Kind.COEFFICIENT)


def test_a_truth_table_uses_only_declared_domains():
    assert never_negative(read("P(X=0) + P(X=1) - 1"), MONOTONE)
    assert not never_negative(read("P(X=0) + P(X=1) - 1"), PLAIN)
    assert not never_negative(read("P(X=0) + P(X=1) - 1.5"), MONOTONE)


def test_a_slack_is_that_of_the_difference_by_a_plain_proof():
    assert accepts(by_slack, same("A"), read("A"), ZERO)
    assert not accepts(by_slack, same("A"), read("A"), read("C"))
    assert not accepts(by_slack, forged(same("A")), read("A"), ZERO)
    assert not accepts(by_parts, named(), [], ZERO, True, False)
    harm = read(f"P({HARM})")
    assert not accepts(by_slack, kernel.by_step(step("monotonicity", harm, "0"), MONOTONE), harm, ZERO)


def test_what_is_added_to_a_slack_is_ruled_out_by_monotonicity():
    assert claim(rises()) == says("H", "L", True)
    assert not accepts(rises, MONOTONE.assuming(monotonic=frozenset()))
    for other in ("L", "1", "L * L + 1"):
        assert not accepts(slack, "H", "L", MONOTONE, other)
    harm = read(f"P({HARM} | {STUCK})")
    assert not accepts(slack, "A", "0", MONOTONE, harm)
    assert accepts(slack, read(f"P(Y=1 | {STUCK})"), "0", MONOTONE, harm)


ORDERS = """
A + C >= B + D; A + D !> B + C; A + C !> B + D + 1; A + C + S !> B + D; A + S >= B + S; S - B >= S - A; S - A !> S - B
2 * A >= 2 * B; 2 * B !> 2 * A; -2 * B >= -2 * A; -2 * A !> -2 * B; -2 * B !> -1 * A; 0.5 * B !> 0.5 * A; 1 !> 2
A * C >= B * D; A * D !> B * C; A * S !> B * S; S * A !> S * B; C * (A + S) >= C * (B + S); A * C !> B * D * 2
(A + S) * (C + S) !> (B + S) * (D + S); (A + S) * S !> (B + S) * S; A * C * D !> B * C; C * S !> D * S
A / C >= B / C; B / C !> A / C; A / S !> B / S; A / D >= B / C; A / C !> A / D; S / D !> S / C
(A + S) / C >= (B + S) / C; (A + S) / D !> (B + S) / C; A / (D + S) !> A / (C + S); max(A, S) / D >= S / C
A**2 >= B**2; B**2 !> A**2; A**3 !> B**2; (A + S)**2 !> (B + S)**2; A**2 !> min(B, S)**2
sum[w](P(w) * A) >= sum[w](P(w) * B); sum[w](P(w) * B) !> sum[w](P(w) * A)
sum[w](P(w, z)) !> sum[w, z](P(w, z)); A >= 0; S !> 0; A !> 1
A >= max(B, 0); A !> max(B, C); A >= min(B, C); A !> min(C, D); max(A, S) >= B; max(C, S) !> B
min(A, B) >= B; min(A, C) !> B; max(A, C) >= max(B, D); min(A, C) >= min(B, D); min(A, C) !> max(B, D)
"""


@pytest.mark.parametrize(("larger", "smaller", "holds"), rows(ORDERS))
def test_parts(larger, smaller, holds):
    facts = [slack("A", "B"), slack("C", "D")]
    for start, bound, is_lower in (larger, smaller, True), (smaller, larger, False):
        assert accepts(parts, start, bound, facts, PLAIN, is_lower) == holds
        assert not holds or claim(parts(start, bound, facts, PLAIN, is_lower)) == says(larger, smaller)


def test_only_a_negative_number_turns_the_order_round():
    for number, holds in (MINUS_ONE, True), (ZERO, False):
        assert accepts(parts, Product((number, read("B"))), Product((number, read("A"))), [slack("A", "B")]) == holds


def test_a_fact_gives_a_sign_unless_it_uses_monotonicity():
    for larger, smaller, holds in rows("(A - B) * C >= (A - B) * D; (B - A) * C !> (B - A) * D"):
        facts = [slack("A - B", "0"), slack("B - A", "-1"), slack("C", "D")]
        assert accepts(parts, larger, smaller, facts) == holds
    facts = [slack("H - L", "0", MONOTONE, read(f"P({HARM})")), slack("C", "D", MONOTONE)]
    assert not accepts(parts, "(H - L) * C", "(H - L) * D", facts, MONOTONE)


def test_the_facts_about_parts_are_theorems_of_the_problem_that_have_a_value():
    assert not accepts(parts, "A", "B", [forged(slack("A", "B"))])
    assert not accepts(parts, "H", "L", [rises()])
    assert not accepts(parts, "A", "A", [slack("A / N", "0")])
    assert not accepts(parts, "A", "A", [slack("0", "-A / N")])
    assert claim(parts("H", "L", [rises()], MONOTONE)) == says("H", "L", True)


def test_a_bound_is_well_formed_and_has_a_value_before_it_is_tidied():
    assert claim(parts("A", "min(A, C / C)", tidied=True)) == says("A", "min(A, 1)")
    assert not accepts(parts, "A", Power(read("A"), 1)) and not accepts(
        parts, "A", Ratio(ONE, ZERO), (), PLAIN, True, True
    )
    zero, top = read("N"), Product((MINUS_ONE, read("N")))
    vanishes = by_slack(kernel.by_steps(PLAIN, top, [step("contradiction", zero, ZERO)], ZERO), top, ZERO)
    proof = kernel.by_steps(PLAIN, ZERO, (), Ratio(ZERO, ONE))
    assert not accepts(by_parts, proof, [vanishes, slack("1", "N")], Ratio(top, zero), False, True)  # -1 >= 0


def test_under_monotonicity_the_formula_with_the_parts_has_a_value_too():
    for end, holds in ("H + 0.5 * C / C", True), ("H + 0.5 * T / T", False):
        proof = kernel.by_steps(MONOTONE, read("H + 0.5"), (), read(end))
        assert accepts(by_parts, proof, [rises()], read("min(0, 1)"), True, False) == holds
        assert accepts(by_parts, proof, [], read("min(0, 1)"), True, False)
    assert not accepts(parts, "H", "min(L, T / T)", [rises()], MONOTONE, True, True)


LINES = """
A >= B; B !> A; A >= A; A !> C; C >= D; D !> C; A >= max(B, A); A !> max(B, C); A >= min(B, C); A !> min(C, D)
max(A, S) >= B; min(A, C) !> B; min(A, C) >= min(D, B); A + C !> B + D
"""


@pytest.mark.parametrize(("larger", "smaller", "holds"), rows(LINES))
def test_one_line(larger, smaller, holds):
    facts = [slack("A", "B"), slack("C - D", "0")]
    for text, is_lower in (f"{larger}; {smaller}", True), (f"{smaller}; {larger}", False):
        assert accepts(lines, text, facts, PLAIN, is_lower) == holds
        assert not holds or claim(lines(text, facts, PLAIN, is_lower)) == says(larger, smaller)


def test_a_chain_of_lines():
    equation = kernel.by_steps(PLAIN, read("B"), (), read("2 * B - B"))
    facts = [slack("A", "B"), equation, slack("2 * B - B", "0")]
    assert claim(lines("A; B; 2 * B - B; 0", facts)) == says("A", "0")
    for index, fact in enumerate(facts):
        others = facts[:index] + facts[index + 1 :]
        assert not accepts(lines, "A; B; 2 * B - B; 0", others)
        assert not accepts(lines, "A; B; 2 * B - B; 0", [*others, forged(fact)])
    assert not accepts(lines, "A; B; 2 * B - B; 0", facts, PLAIN, False)
    assert not accepts(lines, "B; 2 * B - B", [equation], MONOTONE) and not accepts(lines, "A; A", [named()])


def test_each_line_is_well_formed_and_has_a_value():
    assert accepts(lines, "A; min(A, 1 / C)") and not accepts(lines, "A; min(A, 1 / N)")
    assert accepts(lines, "min(A, 1 / N); min(1 / N, A)")
    assert not accepts(lines, "A; min(A, P(X=2)); min(A, P(X=2))", (), MONOTONE)
    assert not accepts(lines, "max(A, 1); max(A, P(X=2), 1); A", [], MONOTONE)
    assert not accepts(by_lines, PLAIN, [Sum((), ONE)], (), True)


def test_under_monotonicity_each_line_has_a_value_wherever_the_ends_have():
    harm = read(f"P({HARM})")
    vanishes = kernel.by_step(step("monotonicity", harm, "0"), MONOTONE)
    assert by_lines(MONOTONE, [harm, ZERO], [vanishes], True).uses_monotonicity
    for middle, holds in ("L * C / C", True), ("L * T / T", False):
        there, back = (kernel.by_steps(MONOTONE, read(a), (), read(b)) for a, b in (("L", middle), (middle, "L")))
        assert accepts(lines, f"H; L; {middle}; L", [rises(), there, back], MONOTONE) == holds
        assert accepts(lines, f"L; {middle}; L", [there, back], MONOTONE)
        assert claim(lines(f"H; L; {middle}", [rises(), there], MONOTONE)) == says("H", middle, True)


def test_a_fact_may_name_spare_values_and_ask_about_its_own_side():
    problem = about("P(y)", MEDIATION, BINARY)

    def carries_over(own, larger="P(y)", smaller="0"):
        return accepts(lines, f"{larger}; {smaller}", [slack(larger, smaller, own)], problem)

    def naming(*names):
        return problem.about(problem.query, [("Y", name) for name in names])

    assert carries_over(naming("y", "y'")) and not carries_over(naming("y", "y'", "y''"))
    assert not carries_over(naming("y", "0")) and not carries_over(naming())
    assert not carries_over(naming("y", "y'"), "1 - P(y)", "P(y')")
    assert not carries_over(naming("y", "y'"), "P(y) + P(y')", "1")
    assert carries_over(problem.about(read("A")), "A", "B") and carries_over(problem.about(read("B")), "A", "B")
    assert not carries_over(problem.about(read("C")), "A", "B")
    assert not carries_over(problem.assuming(domains={})) and not carries_over(replace(problem, nonzero=(read("S"),)))
    assert not carries_over(replace(problem, diagram=about().diagram))
    assert not carries_over(problem.assuming(monotonic=MONOTONE.monotonic))
    assert accepts(lines, "A; B", [slack("A", "B", MONOTONE.assuming(monotonic=frozenset()))], MONOTONE)
    problem = about("P(y)", MEDIATION)
    assert not carries_over(naming("y", "y'"))
