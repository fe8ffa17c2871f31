"""What a problem knows about values."""

from tests.support.equations import about, read

LEVELS = {"Z": ("low", "mid", "high"), "X": ("0", "1")}


def test_fixed_and_different_values():
    problem = about("P(y, y') * sum[w](P(w))", domains=LEVELS)
    assert all(problem.is_fixed(*pair) for pair in [("Y", "y"), ("Z", "low"), ("W", "7")])
    assert not any(problem.is_fixed(*pair) for pair in [("X", "y"), ("Y", "low"), ("W", "w")])
    assert all(problem.differ(*row) for row in [("Y", "y", "y'"), ("Y", "0", "1"), ("Z", "low", "mid")])
    unknown = [("Y", "y", "y"), ("Y", "1", "1"), ("Y", "y", "1"), ("Y", "1", "y"), ("W", "y", "y'"), ("Z", "low", "z")]
    assert not any(problem.differ(*row) for row in unknown)


def test_a_part_keeps_the_querys_values_or_takes_others():
    problem, part = about("P(y)"), read("P(x)")
    assert problem.about(part).query == part
    assert problem.about(part).query_values == {("Y", "y")}
    assert problem.about(part, ()).query_values == set()


def test_members_name_each_value_once():
    for query, members in [("P(y)", ("0", "1")), ("P(X=1)", ("0", "1")), ("P(x, x', y)", ("x", "x'")), ("P(x)", ())]:
        assert about(query, domains=LEVELS).members("X") == members
    assert about("P(y, y')", domains=LEVELS).members("Y") == ()
    assert about("P(X=0, X=1)", domains={"X": ("1", "0")}).members("X") == ("1", "0")


def test_order_is_declared_or_numeric():
    below = about(domains=LEVELS).is_below
    assert below("Z", "low", "mid") and below("Z", "mid", "high") and below("Y", "9", "10")
    others = ["Z mid low", "Z mid mid", "Z z high", "Z low z", "Y 10 9", "Y 1 1", "Y y 1", "Y 1 y", "Y a b"]
    assert not any(below(*row.split()) for row in others)
