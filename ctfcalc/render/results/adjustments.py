"""Adjustment sets and the verdict on one, as a document and as JSON."""

from typing import Any

from ctfcalc.identification.adjustment.sets import FOUND, INVALID, NO_SET, VALID, Adjustment, set_phrase
from ctfcalc.identification.answer import UNKNOWN
from ctfcalc.render.document import Block, Equation, Heading, Items, Paragraph, Picture, section
from ctfcalc.render.results import answers, derivations
from ctfcalc.terms.phrase import Phrase, say, variable_list

VERDICTS = {
    VALID: "Valid adjustment set: ",
    INVALID: "Not a valid adjustment set: ",
    UNKNOWN: "Unknown whether valid: ",
}


def _without(result: Adjustment) -> Phrase:
    return say(" without ", variable_list(result.avoided)) if result.avoided else say()


def _count(result: Adjustment) -> Phrase:
    count = len(result.sets or ())
    if not count:
        return say("No adjustment set", _without(result))
    if result.is_unfinished:
        return say(f"At least {count:,} adjustment set{'s' * (count > 1)}", _without(result))
    amount = f"More than {count:,}" if result.is_cut else f"{count:,}"
    return say(f"{amount} minimal adjustment set{'s' * (count > 1)}", _without(result))


def _sets(result: Adjustment) -> list[Block]:
    if not result.sets:
        return []
    cut = f"The list stops at {len(result.sets):,}, and may lack the smallest set. A higher limit shows more."
    unfinished = "The search ran out of budget, so there may be other sets, and smaller ones."
    remarks = [cut] * result.is_cut + [unfinished] * result.is_unfinished
    return [Items(tuple(map(set_phrase, result.sets))), *map(Paragraph, remarks)]


def blocks(result: Adjustment) -> list[Block]:
    shown: list[Block]
    if result.verdict in (FOUND, NO_SET):
        shown = [Heading(_count(result), 1), *_sets(result)]
        shown += [Paragraph(say("Adjusting for ", set_phrase(result.sets[0]), " gives:"))] if result.sets else []
    elif result.covariates is None:
        shown = [Heading("Unknown whether there is an adjustment set", 1)]
    else:
        shown = [Heading(say(VERDICTS[result.verdict], set_phrase(result.covariates)), 1)]
    estimand = [] if result.formula is None else [result.formula]
    shown.append(Equation((*filter(None, [result.label]), result.query, *estimand)))
    shown += map(Paragraph, result.notes) if result.verdict != FOUND else ()  # its note only repeats the list
    shown.append(Picture(result.graph))
    if result.derivation is not None:
        shown += [Heading("Derivation"), *derivations.blocks(result.derivation)]
    if result.covariates is not None and result.sets is not None:
        shown += (
            [Heading(_count(result)), *_sets(result)] if result.sets else [Paragraph(say(_count(result), " exists."))]
        )
    return [*shown, *map(Paragraph, result.unchecked), *section("Assumptions", result.assumptions)]


def record(result: Adjustment) -> dict[str, Any]:
    found = answers.record(result)
    if result.covariates is not None:
        found["covariates"] = list(result.covariates)
    if result.sets is not None:
        found |= {"sets": list(map(list, result.sets)), "cut": result.is_cut}
    optional = {
        "forbidden": list(result.forbidden),
        "path": result.path and str(result.path),
        "unfinished": result.is_unfinished,
        "avoided": list(result.avoided),
    }
    return found | {key: value for key, value in optional.items() if value}
