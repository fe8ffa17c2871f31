"""What steps make of a formula. The replay does not ask whether they are valid."""

from ctfcalc.calculus.kernel.replay import Unfolding, replay
from ctfcalc.terms.formula import Definition, Part, Product
from ctfcalc.terms.keys import key
from tests.support.equations import about, read, step


def steps_of(text):
    return [step("algebra", *each.split(" = ")) for each in text.split("; ")]


def test_steps_apply_in_their_order_to_every_instance():
    for start, text, end, used in [
        ("P(x) + P(X=1)", "P(x) = P(y)", "P(y) + P(X=1)", [0]),
        ("sum[z](P(z)) + P(Z=1)", "P(z') = P(y | z')", "sum[z](P(y | z)) + P(y | Z=1)", [0]),
        ("P(x)", "P(x) = 2 * P(y); P(y) = P(z)", "2 * P(z)", [0, 1]),
        ("P(x)", "P(y) = P(z); P(x) = P(y)", "P(y)", [1]),
        ("P(x)", "P(y) = P(z); P(x) = 2 * P(y)", "2 * P(y)", [1]),
        ("P(x)", "P(x) = P(x) * P(y)", "P(x) * P(y)", [0]),
        ("P(Z=1)", "P(z) = P(x); P(Z=1) = P(y)", "P(y)", [1]),
        ("P(x)", "P(x) = P(Z=1); P(Z=1) = P(y); P(z) = P(w)", "P(y)", [0, 1]),
        ("P(Z=1)", "P(z) = sum[z'](P(z, z'))", "sum[z](P(Z=1, z))", [0]),
        ("sum[z'](P(z'))", "P(z) = sum[z'](P(z, z'_x))", "sum[z](sum[z'](P(z, z'_x)))", [0]),
        ("P(x)", "P(x) = P(y) * P(z); P(z) * P(y) = P(w); P(w) = 1", "1", [0, 1, 2]),
        ("P(x) * P(y)", "P(x) * P(z) = 1; P(x) * P(y) = 2", "2", [1]),
    ]:
        steps = steps_of(text)
        state, applied = replay(steps, about(start))
        assert (key(state.formula), applied) == (key(read(end)), [steps[index] for index in used]), text


def test_a_sum_never_takes_the_name_of_a_particular_value():
    state, _ = replay(steps_of("P(x) * P(y) = 1"), about("P(z)"), read("P(x) * P(y) * sum[z'](P(z'))"))
    assert state.formula == read("sum[z'](P(z'))")
    state, _ = replay(steps_of("P(z'') = sum[z'](P(z'', z'_x))"), about("P(z)"), read("P(z')"))
    assert ("Z", "z") not in state.formula.names


def test_a_named_part_is_what_the_later_steps_make_of_its_term():
    part = Part("Q1", (("Z", "z"),))
    steps = [step("naming", "P(z)", part), *steps_of("P(z) = P(w) * P(z_w); P(z_w) * P(w) = P(z, w)")]
    state, _ = replay(steps, about("2 * P(Z=1)"))
    assert state.formula == Product((read("2"), Part("Q1", (("Z", "1"),))))
    assert state.parts == (Definition("Q1", part.arguments, read("P(z, w)")),)
    assert replay(steps[:1], about("P(y)"))[0].parts == ()


def test_a_term_waits_at_a_step_that_is_not_chosen():
    unfolding = Unfolding(steps_of("P(x) = 2 * P(y); P(y) = P(z)"), about())
    assert unfolding.unfold(read("P(x)"), only=[0]) == read("2 * P(y)")
    assert unfolding.used == {0: {read("P(x)"): read("2 * P(y)")}}
