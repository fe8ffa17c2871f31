"""Each inference, and each of its side conditions: a refusal beside a twin that is accepted."""

from dataclasses import fields, replace
from types import SimpleNamespace

import pytest

from ctfcalc.calculus.kernel import proof as kernel
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.fractions import cleared
from ctfcalc.calculus.kernel.proof import Inference, Proof
from ctfcalc.calculus.kernel.steps import Certificate
from ctfcalc.terms.formula import ONE, ZERO, Definition, Part, Product, Ratio, Sum
from tests.support.damage import accepts
from tests.support.equations import HARM, STUCK, about, formula, monotone, read, step

Q1, Q2 = Part("Q1", ()), Part("Q2", ())
NO_HARM = step("monotonicity", f"P({HARM})", "0")
DOUBTFUL = step("independence", "P(z)", f"P(z | {STUCK})")
HARMLESS = step("independence", "P(z)", "P(z | w)")


def refuses(reason, infer, *arguments):
    with pytest.raises(InvalidStep, match=reason):
        infer(*arguments)


def by_steps(problem, start, steps, end, *parts):
    return kernel.by_steps(problem, formula(start), steps, formula(end), parts)


def same(text, problem):
    return by_steps(problem, text, (), text)


def claim(proof):
    """Its two sides, whether it uses monotonicity, and whether monotonicity may follow it."""
    return proof.start, proof.estimand, proof.uses_monotonicity, proof.keeps_possible


def says(start, end, uses_monotonicity=False, keeps_possible=True):
    return formula(start), formula(end), uses_monotonicity, keeps_possible


def forged(proof):
    return SimpleNamespace(**{each.name: getattr(proof, each.name) for each in fields(proof)})


def named(problem):
    return by_steps(problem, "P(y)", [step("naming", "P(y)", Q1)], Q1, Definition("Q1", (), read("P(y)")))


def test_only_the_kernel_makes_a_proof():
    proof = same("P(y)", about())
    assert (proof.titled("a title").title, claim(proof.titled("a title"))) == ("a title", claim(proof))
    with pytest.raises(TypeError):
        Proof(object(), proof.problem, ONE, ZERO, Inference.STEPS)
    with pytest.raises((TypeError, ValueError)):
        replace(proof, estimand=ZERO)


def test_one_step():
    problem = monotone("P(y)")
    proof = kernel.by_step(HARMLESS, problem)
    assert (claim(proof), proof.problem, proof.steps) == (says("P(z)", "P(z | w)"), problem, (HARMLESS,))
    assert claim(kernel.by_step(NO_HARM, problem)) == says(*NO_HARM[1:], True)
    assert claim(kernel.by_step(DOUBTFUL, problem)) == says(*DOUBTFUL[1:], False, False)
    refuses("no rule named 'magic'", kernel.by_step, HARMLESS._replace(rule="magic"), problem)
    refuses("does not follow", kernel.by_step, HARMLESS._replace(rule="exclusion"), problem)
    refuses("divides by zero", kernel.by_step, step("algebra", Ratio(ONE, ZERO), "1"), problem)
    for sides in (("P(x)", "sum[y](P(x, y))"), ("sum[y](P(x, y))", "P(x)")):
        assert accepts(kernel.by_step, step("marginalisation", *sides), about())
        refuses("a particular value", kernel.by_step, step("marginalisation", *sides), problem)


def test_steps_that_monotonicity_may_follow():
    for rule, good, bad in [
        ("independence", ("P(z | m)", "P(z | m, y)"), ("P(z | y)", "P(z | m, y)")),
        ("independence", ("P(z | w, w')", "P(z | x)"), ("P(z | m)", "P(z | m, x)")),
        ("conditional", ("P(y | x)", "P(x, y) / P(x)"), ("P(y | m)", "P(m, y) / P(m)")),
        ("conditional", ("P(m, y) / P(m)", "P(y | m)"), ("P(y | m)", "P(m, y) / P(m)")),
        ("conditional", ("P(y)", "P(x, y) / P(x | y)"), ("P(y)", "P(m, y) / P(m | y)")),
        ("algebra", ("1", "P(x) / P(x)"), ("1", "P(m) / P(m)")),
    ]:
        assert kernel.step_keeps_possible(step(rule, *good), monotone()), good
        assert not kernel.step_keeps_possible(step(rule, *bad), monotone()), bad
        assert kernel.step_keeps_possible(step(rule, *bad), about()), bad
    assert not kernel.step_keeps_possible(step("naming", "P(m)", Q1), monotone())
    assert kernel.step_keeps_possible(step("chain rule", "P(m, y)", "P(y | m) * P(m)"), monotone())


def test_steps_lead_from_the_start_to_the_end():
    problem = about("P(y)")
    proof = by_steps(problem, "2 * P(z)", [HARMLESS], "P(z | w) + P(z | w)")
    assert (claim(proof), proof.problem, proof.steps) == (says("2 * P(z)", "P(z | w) + P(z | w)"), problem, (HARMLESS,))
    refuses("the steps end in", by_steps, problem, "P(z)", [HARMLESS], "P(z)")
    refuses("the steps end in", by_steps, problem, "P(z)", [], "P(z) * E(X) / E(X)")
    refuses("step 1: ", by_steps, problem, "P(z)", [HARMLESS._replace(rule="exclusion")], "P(z | w)")
    refuses("applies to nothing", by_steps, problem, "P(y)", [HARMLESS], "P(y)")
    refuses("divides by zero", by_steps, problem, Ratio(ONE, ZERO), [], "1")
    for sides in (("sum[y](P(y))", "sum[y'](P(y'))"), ("sum[y'](P(y'))", "sum[y](P(y))")):
        assert accepts(by_steps, about(), sides[0], [], sides[1])
        refuses("a particular value", by_steps, problem, sides[0], [], sides[1])


def test_monotonicity_comes_before_a_doubtful_step():
    problem, start = monotone(), f"P(z) + P({HARM})"
    assert claim(by_steps(problem, start, [HARMLESS, NO_HARM], "P(z | w)")) == says(start, "P(z | w)", True)
    end = DOUBTFUL.after
    assert claim(by_steps(problem, start, [NO_HARM, DOUBTFUL], end)) == says(start, end, True, False)
    refuses("must be used before", by_steps, problem, start, [DOUBTFUL, NO_HARM], end)
    again = step("monotonicity", f"P({HARM}, w)", "0")
    refuses("must be used before", by_steps, problem, f"{start} + P({HARM}, w)", [NO_HARM, DOUBTFUL, again], end)
    assert claim(by_steps(problem, "1", [], "P(m) / P(m)")) == says("1", "P(m) / P(m)", False, False)
    undone = [DOUBTFUL, step("independence", end, "P(z)")]
    assert claim(by_steps(problem, "P(z)", undone, "P(z)")) == says("P(z)", "P(z)")


def test_named_parts_are_those_that_the_steps_define():
    problem, naming, part = about("P(y) * P(z)"), step("naming", "P(y)", Q1), Definition("Q1", (), read("P(y)"))
    assert named(problem).parts == (part,)
    refuses("the steps end in", by_steps, problem, "P(y)", [naming], Q1, part._replace(value=ONE))
    for parts in ([], [part._replace(name="Q2")], [part._replace(for_all=(("X", "x"),))], [part, part]):
        refuses("not those that the steps define", by_steps, problem, "P(y)", [naming], Q1, *parts)
    refuses("ill-formed Part", by_steps, problem, Q1, [naming], Q1, part)
    gathering = step("algebra", Ratio(Product((Q1, Q1)), Q1), Q1)
    assert accepts(kernel.check_step, gathering, problem, {"Q1": []})
    refuses("ill-formed Part", by_steps, problem, "P(y)", [gathering], "P(y)")
    other = step("naming", "P(z)", Q2), Definition("Q2", (), read("P(z)"))
    assert accepts(by_steps, problem, problem.query, [naming, other[0]], Product((Q1, Q2)), part, other[1])
    twice = [naming, other[0]._replace(after=Q1)]
    refuses("one name", by_steps, problem, problem.query, twice, Product((Q1, Q1)), part, other[1]._replace(name="Q1"))


def test_a_complete_proof_ends_in_available_data():
    problem, end = about("P(y_x)"), read("P(y)")
    assert claim(kernel.check(Certificate(problem, (step("exclusion", "P(y_x)", end),), end))) == says("P(y_x)", end)
    unfinished = Certificate(problem, (), problem.query)
    hidden = Certificate(problem, (step("naming", "P(y_x)", Q1),), Q1, (Definition("Q1", (), problem.query),))
    for certificate in (unfinished, hidden):
        assert accepts(kernel.check, certificate, False)
        refuses("not available", kernel.check, certificate)


def test_chain():
    problem = about("P(y)")
    first, second = kernel.by_step(HARMLESS, problem), by_steps(problem, "P(z | w)", [], "2 * P(z | w) / 2")
    proof = kernel.chain(first, second)
    assert (claim(proof), proof.premises, proof.problem) == (says("P(z)", second.estimand), (first, second), problem)
    refuses("a link starts at", kernel.chain, second, first)
    refuses("a link starts at", kernel.chain, first, second, second)
    refuses("no proof in this problem", kernel.chain, first, same("P(z | w)", about("P(x)")))
    refuses("no proof in this problem", kernel.chain, first, forged(second))
    refuses("named parts", kernel.chain, same("P(y)", problem), named(problem))


def test_a_chain_uses_monotonicity_only_where_its_line_has_a_value():
    problem, start = monotone(), f"P(z) + P({HARM})"
    doubtful = by_steps(problem, start, [DOUBTFUL], f"{DOUBTFUL.after} + P({HARM})")
    undone = by_steps(problem, doubtful.estimand, [step("independence", DOUBTFUL.after, "P(z)")], start)
    late, early = (by_steps(problem, f"{each} + P({HARM})", [NO_HARM], each) for each in (DOUBTFUL.after, "P(z)"))
    assert claim(kernel.chain(doubtful, undone, early)) == says(start, "P(z)", True)
    assert claim(kernel.chain(early, kernel.by_step(DOUBTFUL, problem))) == says(start, DOUBTFUL.after, True, False)
    refuses("must be used before", kernel.chain, doubtful, late)
    refuses("must be used before", kernel.chain, same(start, problem), doubtful, late)
    refuses("must be used before", kernel.chain, doubtful, same(doubtful.estimand, problem), late)


def test_congruence():
    problem = monotone("P(y)")
    harmless, doubtful, no_harm = (kernel.by_step(each, problem) for each in (HARMLESS, DOUBTFUL, NO_HARM))
    quotient, total = Ratio(ONE, ONE), Sum((("Z", "z"),), ONE)
    assert claim(kernel.congruence(total, [harmless])) == says("sum[z](P(z))", "sum[z](P(z | w))")
    expected = says(f"P({HARM}) / P(z)", Ratio(ZERO, DOUBTFUL.after), True, False)
    assert claim(kernel.congruence(quotient, [no_harm, doubtful])) == expected
    refuses("needs one proof", kernel.congruence, quotient, [harmless])
    refuses("needs one proof", kernel.congruence, total, [harmless, harmless])
    refuses("needs one proof", kernel.congruence, ONE, [])
    refuses("a particular value", kernel.congruence, Sum((("Y", "y"),), ONE), [harmless])


def test_within():
    problem = monotone("P(y)")
    harmless, doubtful = (kernel.by_step(each, problem) for each in (HARMLESS, DOUBTFUL))
    assert claim(kernel.within(read("1 + P(z)"), harmless)) == says("1 + P(z)", "1 + P(z | w)")
    assert claim(kernel.within(read("1 + P(z)"), doubtful)) == says("1 + P(z)", f"1 + {DOUBTFUL.after}", False, False)
    refuses("a particular value", kernel.within, read("sum[y](P(y) * P(z))"), harmless)


def test_meeting():
    problem = about()
    forward = kernel.by_step(HARMLESS, problem)
    backward = kernel.by_step(step("independence", "P(z | x)", "P(z | w)"), problem)
    proof = kernel.meeting(forward, backward)
    assert (claim(proof), proof.premises) == (says("P(z)", "P(z | x)"), (forward, backward))
    refuses(" is not ", kernel.meeting, forward, same("P(z | x)", problem))
    undefined = kernel.by_step(step("independence", "P(z | x, x')", "P(z | w)"), problem)
    assert accepts(kernel.meeting, undefined, forward) and accepts(kernel.meeting, undefined, undefined)
    refuses("may have no value", kernel.meeting, forward, undefined)
    refuses("divides by zero", kernel.meeting, same(Ratio(ONE, ZERO), problem), forward)


def over_one_denominator(forward, backward):
    """Proofs that lead from both cleared sides to what monotonicity leaves of them."""
    onward = []
    for side in cleared(forward.estimand, backward.estimand, forward.problem):
        kept = same(side, forward.problem)
        is_harm = str(NO_HARM.before) in str(side)
        onward.append(kernel.within(side, kernel.by_step(NO_HARM, forward.problem)) if is_harm else kept)
    return tuple(onward)


def test_meeting_over_a_common_denominator():
    problem = about()
    forward, backward = same("1 / P(x) + 1 / P(y)", problem), same("(P(x) + P(y)) / (P(x) * P(y))", problem)
    onward = over_one_denominator(forward, backward)
    proof = kernel.meeting(forward, backward, onward)
    assert (claim(proof), proof.premises) == (says(forward.start, backward.start), (forward, *onward, backward))
    wrong = same("1 / P(x)", problem)
    refuses(" is not ", kernel.meeting, forward, wrong, over_one_denominator(forward, wrong))
    refuses("not the cleared sides", kernel.meeting, forward, wrong, onward)
    refuses("not the cleared sides", kernel.meeting, forward, wrong, (onward[0], onward[0]))


def test_meeting_under_monotonicity():
    problem = monotone()
    for end, is_sure in (("P(z | w)", True), (f"P(z | {STUCK})", False)):
        dropping = step("independence", end, "P(z)")
        forward = by_steps(problem, f"P(z) + P({HARM})", [NO_HARM], "P(z)")
        assert claim(kernel.meeting(forward, kernel.by_step(dropping, problem))) == says(
            forward.start, end, True, is_sure
        )
        backward = by_steps(problem, f"{end} + P({HARM})", [NO_HARM, dropping], "P(z)")
        assert accepts(kernel.meeting, same("P(z)", problem), backward) == is_sure


def test_a_common_denominator_under_monotonicity():
    problem = monotone()
    for weight, is_sure in (("P(x)", True), ("P(m)", False)):
        plain, harmed = "P(z) / P(w)", f"(P(z) + P({HARM})) / P(w)"
        for one, other in ((plain, harmed), (harmed, plain)):
            widened = by_steps(problem, one, [], f"({one}) * ({weight} / {weight})")
            for sides in ((widened, same(other, problem)), (same(other, problem), widened)):
                assert accepts(kernel.meeting, *sides, over_one_denominator(*sides)) == is_sure
        sides = same(harmed, problem), same(f"({plain}) * ({weight} / {weight})", problem)
        assert accepts(kernel.meeting, *sides, over_one_denominator(*sides)) == is_sure


def lemma_of(problem, rule, end):
    return kernel.by_step(step(rule, problem.query, end), problem)


def test_instance():
    problem = about("P(Y[X=1]=y)")
    lemma, values = lemma_of(about("P(y_x)"), "exclusion", "P(y)"), {("X", "x"): "1", ("Y", "y"): "0"}
    proof = kernel.instance(lemma, values, problem)
    assert (claim(proof), proof.problem, proof.premises) == (says("P(Y[X=1]=0)", "P(Y=0)"), problem, (lemma,))
    refuses("no proof", kernel.instance, forged(lemma), values, problem)
    refuses("other assumptions", kernel.instance, lemma, values, about(graph="X -> Y"))
    refuses("other assumptions", kernel.instance, lemma, values, problem.assuming(domains={"X": ("0", "1")}))
    refuses("about its query", kernel.instance, same("P(y)", lemma.problem), values, problem)
    refuses("about its query", kernel.instance, same("2 * P(y)", about("2 * P(y)")), values, problem)
    refuses("named parts", kernel.instance, named(about("P(y)")), values, problem)
    refuses("shortest spelling", kernel.instance, lemma, {("X", "x"): "1.0"}, problem)
    arbitrary = lemma_of(about("P(y)"), "independence", "P(y | x)")
    refuses("shortest spelling", kernel.instance, arbitrary, {("X", "x"): "1.0"}, problem)


def test_an_instance_changes_no_particular_value():
    problem = about("P(Y=1 | X=low, z)", domains={"X": ("low", "high")})
    lemma = lemma_of(problem, "independence", "P(Y=1)")
    assert accepts(kernel.instance, lemma, {("Z", "z"): "0"}, problem)
    refuses("a particular value", kernel.instance, lemma, {("Y", "1"): "0"}, problem)
    refuses("a particular value", kernel.instance, lemma, {("X", "low"): "high"}, problem)


def test_an_instance_keeps_different_values_apart():
    lemma, x, other = lemma_of(about("P(x, x', y)"), "contradiction", "0"), ("X", "x"), ("X", "x'")
    assert accepts(kernel.instance, lemma, {x: "0", other: "1", ("Y", "y"): "1"}, about())
    assert accepts(kernel.instance, lemma, {}, about("P(x, x')"))
    for values in ({x: "0", other: "0"}, {x: "0"}, {}):
        refuses("to differ", kernel.instance, lemma, values, about())


def test_an_instance_renames_its_sums():
    lemma = lemma_of(about("P(y)"), "marginalisation", "sum[z](P(y, z))")
    assert kernel.instance(lemma, {}, about("P(z)")).estimand == read("sum[z'](P(y, z'))")


def test_an_instance_under_monotonicity():
    problem = monotone()
    doubtful = lemma_of(monotone("P(z)"), "independence", DOUBTFUL.after)
    assert claim(kernel.instance(doubtful, {}, problem)) == says("P(z)", DOUBTFUL.after, False, False)
    for given, is_sure in (("w", True), ("m", False)):
        start = f"P({HARM} | {given})"
        own, steps = monotone(start), [step("monotonicity", start, "0")]
        assert claim(kernel.instance(by_steps(own, start, steps, "0"), {}, problem)) == says(start, "0", True)
        lemma = by_steps(own, start, steps, Ratio(ZERO, read(f"P({given})")))
        assert accepts(kernel.instance, lemma, {}, problem) == is_sure
        assert accepts(kernel.instance, lemma_of(own, "conditional", f"P({HARM}, {given}) / P({given})"), {}, problem)


def test_a_proof_records_its_inference():
    problem = about("P(y)")
    one = same("P(y)", problem)
    assert [one.inference, kernel.by_step(HARMLESS, problem).inference] == [Inference.STEPS] * 2
    for inference, proof in [
        (Inference.CHAIN, kernel.chain(one, one)),
        (Inference.CONGRUENCE, kernel.congruence(Ratio(ONE, ONE), [one, one])),
        (Inference.CONGRUENCE, kernel.within(read("2 * P(y)"), one)),
        (Inference.MEETING, kernel.meeting(one, one)),
        (Inference.INSTANCE, kernel.instance(one, {}, problem)),
    ]:
        assert (proof.inference, proof.steps, proof.parts) == (inference, (), ())


def test_a_condition_that_the_start_has_is_no_new_doubt():
    problem, start = monotone(), "P(z | m)"
    assert kernel.instance(same(start, monotone(start)), {}, problem).keeps_possible
    widened = by_steps(problem, start, [], f"{start} * P(M=0) / P(M=0)")
    undone = by_steps(problem, widened.estimand, [], f"{start} + 0 * P({HARM})")
    assert not widened.keeps_possible and kernel.chain(widened, undone).keeps_possible
    assert accepts(kernel.chain, widened, undone, by_steps(problem, undone.estimand, [NO_HARM], start))


def test_a_lemma_that_assumes_a_divisor_has_no_instance():
    problem = about("P(y_x)")
    assuming = replace(problem, nonzero=(formula("P(y | x) - P(y)"),))
    assert accepts(kernel.instance, lemma_of(problem, "exclusion", "P(y)"), {("X", "x"): "1"}, assuming)
    refuses("assumes a divisor", kernel.instance, lemma_of(assuming, "exclusion", "P(y)"), {("X", "x"): "1"}, assuming)
