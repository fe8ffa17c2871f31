"""Counterfactual identification with machine-checked derivations. Each name is imported on first use."""

import importlib
from typing import Any

_HOMES = {
    "ctfcalc.api": ["adjust", "draw", "identify", "parse", "parse_graph", "read_graph", "separated"],
    "ctfcalc.errors": ["InputError"],
    "ctfcalc.estimation.estimate": ["estimate"],
    "ctfcalc.estimation.fit": ["fit"],
    "ctfcalc.formats.graph_writers": ["to_dagitty", "to_dot", "to_networkx", "write_graph"],
    "ctfcalc.formats.tables": ["read_table"],
    "ctfcalc.graphs.graph": ["Graph"],
    "ctfcalc.identification.adjustment.sets": ["Adjustment"],
    "ctfcalc.identification.answer": ["Answer", "Separation"],
    "ctfcalc.proofs.checking.report": ["check"],
    "ctfcalc.identification.problem_files": ["run"],
    "ctfcalc.models.discrete": ["Model"],
    "ctfcalc.models.functions": ["structural_model"],
    "ctfcalc.models.random": ["random_model"],
    "ctfcalc.terms.symbolic": ["Expectation", "Probability", "Summation", "ValueSymbol"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ctfcalc' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_MODULE_OF[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
