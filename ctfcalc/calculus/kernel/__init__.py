"""All that a proof trusts, together with `terms/` and the plain separation walk.

Only `proof.py` makes a `Proof`. Nothing here searches, parses or prints. docs/reference/soundness.md says why.
"""

from ctfcalc.calculus.kernel.inequality import Inequality
from ctfcalc.calculus.kernel.proof import Proof, check, check_step

__all__ = ["Inequality", "Proof", "check", "check_step"]
