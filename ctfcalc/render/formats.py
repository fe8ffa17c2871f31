"""Any result in any format. Writers, and the modules that describe each kind of result, load on first use."""

from importlib import import_module
from typing import Any

from ctfcalc.errors import InputError, suggestion
from ctfcalc.render.document import Abridgement, Block, Equation
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import Formula
from ctfcalc.terms.phrase import Phrase

FORMATS = ("text", "latex", "json", "ctf", "html", "pdf")  # render/<format>.py has write_<format>(result, **style)

# For each kind of result, the module of `results` that has its `blocks(result)` and `record(result)`.
DESCRIBERS = {
    "ctfcalc.bounding.constraints.ConstraintList": "constraints",
    "ctfcalc.bounding.formulas.Bounds": "bounds",
    "ctfcalc.calculus.derivation.Derivation": "derivations",
    "ctfcalc.estimation.result.Estimate": "estimates",
    "ctfcalc.estimation.fit.result.Fit": "fits",
    "ctfcalc.identification.adjustment.sets.Adjustment": "adjustments",
    "ctfcalc.identification.answer.Answer": "answers",
    "ctfcalc.identification.answer.Separation": "separations",
    "ctfcalc.proofs.checking.report.Report": "checks",
}


def is_mathematics(result: object) -> bool:
    """Whether the result is one formula, event, statement or phrase."""
    return isinstance(result, Formula | Event | Statement | Phrase)


def _describer(result: object) -> Any:
    for kind in type(result).__mro__:
        if name := DESCRIBERS.get(f"{kind.__module__}.{kind.__name__}"):
            return import_module(f"ctfcalc.render.results.{name}")
    raise TypeError(f"cannot render a {type(result).__name__}")


def blocks_of(result: Any, abridgements: bool = False) -> list[Block]:
    """The document that shows a result, or a list of results."""
    if is_mathematics(result):
        return [Equation((result,))]
    if isinstance(result, list | tuple):
        return [block for each in result for block in blocks_of(each, abridgements)]
    return [block for block in _describer(result).blocks(result) if abridgements or not isinstance(block, Abridgement)]


def record_of(result: Any) -> dict[str, Any]:
    """What JSON says of one result."""
    return {"formula": str(result)} if is_mathematics(result) else _describer(result).record(result)


def render(result: Any, format: str = "text", **style: Any) -> Any:
    """The result as text, or as bytes for `pdf`. `style` holds the fields of `Style`.

    A formula alone gives one line of mathematics, with no delimiters.
    """
    if format not in FORMATS:
        raise InputError(f"there is no format {format!r}", suggestion(format, FORMATS))
    return getattr(import_module(f"ctfcalc.render.{format}"), f"write_{format}")(result, **style)
