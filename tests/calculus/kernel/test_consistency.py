"""What events imply by consistency alone."""

from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.terms.events import Event
from tests.support.equations import events

IMPLICATIONS = [
    ("x, y", "y_x", "y_{x'}"),
    ("x, y_x", "y", "y, z"),
    ("x, z, y", "y_{x,z}", "y_{x,w}"),
    ("z_x, y_x", "y_{x,z}", "y_z"),
    ("x, z_x, y_z", "y, z", "y'"),
    ("x_z, z_x, y_x", "y_z", "y"),
    ("y", "Y[X=X[]]=y", "Y[X=X[Z=z]]=y"),
    ("x_z, y_x", "Y[X=X[Z=z]]=y", "Y[X=X[W=w]]=y"),
    ("x_z, Y[X=X[Z=z]]=y", "y_x", "y_z"),
    ("X[X=X[Z=z]]=x", "x_z", "x"),
    ("X[X=X[Z=z]]=x, Y[X=X[Z=z]]=y, w_z", "y_x", "W[X=X[Z=z]]=w"),
    ("z, x, Y[X=X[Z=z]]=y", "y", "y_w"),
    ("w_z, Y[X=X[Z=z]]=y", "Y[X=X[Z=z, W=w]]=y", "Y[X=X[W=w]]=y"),
    ("Y[X=X[Z=z]]=y", "Y[X=X[Z=z]]=y", "Y[X=X[Z=z], W=W[Z=z]]=y"),
    ("Y[X=X[Z=z], W=W[Z=z]]=y", "Y[X=X[Z=z], W=W[Z=z]]=y", "Y[X=X[Z=z]]=y"),
    ("w, w_z, y", "Y[W=W[Z=z]]=y", "Y[X=X[Z=z]]=y"),
    ("x', x_z, y", "y_{x'}", "Y[X=X[Z=z]]=y"),
]


def test_events_imply_the_one_and_not_the_other():
    for row in IMPLICATIONS:
        known, implied, other = map(events, row)
        consequences = Consequences(known, implied + other)
        assert consequences.implies(implied) and not consequences.implies(other), row


def test_a_world_is_reached_only_once_its_last_setting_is_known_to_hold():
    """Each link makes one more setting hold, so the long world is tested again and again."""
    links = ["V0=1", *(f"V{i + 1}[V{i}=1]=1" for i in range(8))]
    outcome, asked = f"Y[{', '.join(f'V{i}=1' for i in range(9))}]=1", [Event("Y", (), "1")]

    def implied(texts):
        return Consequences(parse_query(f"P({', '.join(texts)})", None).formula.events, asked).implies(asked)

    assert implied([outcome, *links])
    assert not any(implied([outcome, *links[:i], *links[i + 1 :]]) for i in range(len(links)))
