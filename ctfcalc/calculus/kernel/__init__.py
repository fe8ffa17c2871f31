"""All that a proof trusts, together with `terms/` and the plain separation walk.

Only `proof.py` makes a `Proof`. Nothing here searches, parses or prints. docs/reference/soundness.md says why.
"""

from ctfcalc.calculus.kernel.proof import Proof, check, check_step

__all__ = ["Proof", "check", "check_step"]
