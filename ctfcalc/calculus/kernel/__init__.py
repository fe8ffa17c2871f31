"""All that a proof trusts, together with `terms/` and the plain separation walk.

Only `proof.py` makes a `Proof`. Nothing here searches, parses or prints. docs/soundness.md gives the argument.
"""

from ctfcalc.calculus.kernel.proof import Proof, check, check_step

__all__ = ["Proof", "check", "check_step"]
