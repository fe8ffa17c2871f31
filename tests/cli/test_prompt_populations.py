"""Graph statements and transport at the prompt."""

from ctfcalc.cli.prompt.session import Session


def test_a_population_is_declared_used_and_forgotten():
    session = Session()
    for line in ("Z -> X -> Y; Z -> Y; X <-> Y", "differs trial: Z", "available do(X)@trial", "derive P(y | do(x), z)"):
        session.execute(line)
    shown = session.execute("apply transport trial")
    assert "P@trial(y | do(x), z)" in shown and "the proof is complete" in shown
    assert "differs trial: X, Z" in session.execute("differs trial: X")
    assert "no population trial" in session.execute("forget differs trial")


def test_selection_and_gaps_are_declared_and_forgotten():
    session = Session()
    for line in ("X -> Y -> S; X -> RY", "selected S", "missing Y: RY", "forget selected S"):
        session.execute(line)
    assert session.state.graph.statements() == ["missing Y: RY"]
