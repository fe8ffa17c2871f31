"""For which problems each way of saying "no" is sound. A failure anywhere else gives `unknown`.

Each lists the `Premises.kinds` that it takes into account, so a new kind of premise is outside all of them until its
solver is extended and says so here.
"""

from ctfcalc.calculus.kernel.problem import Problem

# Whole tables from any populations, and nothing declared (Correa & Bareinboim 2025, Theorem 3.2; Correa et al. 2022).
DECISION = frozenset({"populations", "stands_for_all"})
# What the exact check of a pair and the rank test both read, through countermodels/views.py and bases.py:
COUNTER_MODELS = DECISION | {"domains", "monotonic", "variables", "given", "fixed", "gaps"}


def decision_is_complete(problem: Problem) -> bool:
    """Whether a term that the decision procedure fails on is not identifiable."""
    return problem.premises.kinds <= DECISION


def countermodels_apply(problem: Problem) -> bool:
    """Whether the models of the exact check and of the rank test meet all the premises, and so refute the query."""
    return problem.premises.kinds <= COUNTER_MODELS
