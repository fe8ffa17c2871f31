"""The names over which a step ranges."""

from tests.support.equations import about, step


def test_a_step_holds_for_all_values_of_the_names_that_are_not_fixed():
    assert step("independence", "P(y | x, W=1)", "P(y | z)").for_all(about("P(y)")) == [("X", "x"), ("Z", "z")]
