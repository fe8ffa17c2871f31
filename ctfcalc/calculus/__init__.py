"""The rules of the counterfactual calculus, derivations, and the kernel that checks them.

The public functions read text, so they live in a later layer. Each is imported on first use, and never by the kernel.
"""

import importlib
from typing import Any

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
        "by_unnesting",
    ],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
