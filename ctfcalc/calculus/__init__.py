"""The rules of the counterfactual calculus, derivations, and the kernel that checks them.

The public functions read text, so they live in a later layer. Each is imported on first use, and never by the kernel.
"""

from ctfcalc.lazy import lazy_exports

_HOMES = {
    "ctfcalc.identification.stepwise": ["NotApplicable", "Working", "start"],
    "ctfcalc.proofs.stepwise.do_calculus": ["by_do_calculus"],
    "ctfcalc.proofs.stepwise.graphs": ["amwn", "ancestors", "exclude"],
    "ctfcalc.proofs.stepwise.rules": [
        "by_algebra",
        "by_chain_rule",
        "by_conditional",
        "by_conditioning",
        "by_consistency",
        "by_contradiction",
        "by_effectiveness",
        "by_exclusion",
        "by_expectation",
        "by_independence",
        "by_marginalisation",
        "by_merging",
        "by_repetition",
        "by_rule",
        "by_transport",
        "by_unnesting",
    ],
}
__all__, __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
