"""Counterfactual identification with machine-checked derivations. Each name is imported on first use."""

from ctfcalc.lazy import lazy_exports

_HOMES = {
    "ctfcalc.api": [
        "adjust",
        "bounds",
        "constraints",
        "draw",
        "identify",
        "parse",
        "parse_graph",
        "read_graph",
        "run",
        "separated",
    ],
    "ctfcalc.bounding.constraints": ["ConstraintList"],
    "ctfcalc.bounding.formulas": ["Bounds"],
    "ctfcalc.errors": ["InputError"],
    "ctfcalc.estimation.estimate": ["estimate"],
    "ctfcalc.estimation.fit.testing": ["fit"],
    "ctfcalc.formats.graph_writers": ["to_dagitty", "to_dot", "to_networkx", "write_graph"],
    "ctfcalc.formats.tables": ["read_table"],
    "ctfcalc.graphs.graph": ["Graph"],
    "ctfcalc.identification.adjustment.sets": ["Adjustment"],
    "ctfcalc.identification.answer": ["Answer", "Separation"],
    "ctfcalc.proofs.checking.report": ["check"],
    "ctfcalc.models.discrete": ["Model"],
    "ctfcalc.models.functions": ["structural_model"],
    "ctfcalc.models.random": ["random_model"],
    "ctfcalc.terms.symbolic": ["Expectation", "Probability", "Summation", "ValueSymbol"],
}
__all__, __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
