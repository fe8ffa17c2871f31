"""The answer to a separation statement, as a document and as JSON."""

from typing import Any

from ctfcalc.identification.answer import Separation
from ctfcalc.render.document import Block, Equation, Heading, Paragraph, Picture, section
from ctfcalc.terms.phrase import Latent, listing, say

VERDICTS = {"separated": "Separated", "not_separated": "Not separated", "unknown": "Unknown"}


def blocks(result: Separation) -> list[Block]:
    shown: list[Block] = [Heading(VERDICTS[result.verdict], 1), Equation((result.statement,))]
    if result:
        shown.append(Paragraph("This independence holds in every model of the graph."))
    elif result.path and not result.path.arrows:
        shown.append(Paragraph(say(result.path.phrase(), " stands on both sides.")))
    elif result.path:
        shown += [Paragraph("This path is open:"), Equation((result.path.phrase(),))]
        if hidden := dict.fromkeys(node for node in result.path.nodes if isinstance(node, Latent)):
            verb = " is a hidden cause" if len(hidden) == 1 else " are hidden causes"
            shown.append(Paragraph(say(listing(hidden), verb, ", the same in every world.")))
    shown += map(Paragraph, result.notes)
    picture = Picture(result.graph, result.statement, network=result.network)
    return [*shown, picture, *section("Assumptions", result.assumptions)]


def record(result: Separation) -> dict[str, Any]:
    return {
        "verdict": result.verdict,
        "statement": str(result.statement),
        **({"path": str(result.path)} if result.path else {}),
        "assumptions": list(map(str, result.assumptions)),
        **({"notes": list(map(str, result.notes))} if result.notes else {}),
    }
