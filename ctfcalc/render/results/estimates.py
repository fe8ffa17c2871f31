"""Estimates and bounds, as documents and as JSON."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ctfcalc.estimation.result import Estimate, Range, Usage
from ctfcalc.render.document import Block, Equation, Heading, Items, Paragraph, Tabular, Text, section
from ctfcalc.render.results import answers, plots
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.phrase import Phrase, and_more, listing, say

MOST_STRATA = MOST_ARMS = 5
WEAK_SHARE, WEAK_EFFECTIVE = 0.05, 0.1  # of the cases beyond an arm's reach, and of its own that count


def _leaves(result: Estimate) -> Iterator[Estimate]:
    """The results that each have one number or one range."""
    for row in result.rows or (result,):
        yield from row.cases or (row,)


def _formatter(result: Estimate) -> str:
    """Four decimals or four digits of the largest number, and more if a range would seem to be a point."""
    leaves = list(_leaves(result))
    ranges = [ends for each in leaves for ends in (each.ends, each.interval) if ends]
    largest = max((abs(end) for ends in ranges for end in ends if end and math.isfinite(end)), default=1)
    kind, digits = "f", 4 if 0.01 <= largest < 10 else max(0, 3 - math.floor(math.log10(largest)))
    if not 1e-6 <= largest < 1e12:
        kind, digits = "e", 3
    while any(low < high and f"{low:z.{digits}{kind}}" == f"{high:z.{digits}{kind}}" for low, high in ranges):
        digits += 1
    return f"z.{digits}{kind}"


def _range(ends: Range | None, style: str) -> str:
    return f"[{ends[0]:{style}}, {ends[1]:{style}}]" if ends else ""


def _number(ends: Range, style: str) -> str:
    """The range or, if its ends meet, the number."""
    return f"{ends[0]:{style}}" if ends[0] == ends[1] else _range(ends, style)


def _value(result: Estimate, style: str) -> str:
    """A cell of the table."""
    if not result.ends:
        return "contradicted" if result.contradicted else "undefined" if result.verdict == "undefined" else "none"
    if result.origin:
        return f"{_number(result.ends, style)}, from the {result.origin}"
    meet = result.bounds and result.bounds[0] == result.bounds[1]
    return _number(result.ends, style) + (", where the bounds meet" if meet else ", sharp" * result.sharp)


def _title(result: Estimate) -> str:
    """What was found, and whatever speaks against it."""
    leaves = list(_leaves(result))
    against = _unique(each.caveat for each in leaves if each.caveat)
    against += ["the data lack overlap" for each in leaves if _lacks_overlap(each) and each is not result][:1]
    if rejected := _unique(str(statement) for each in (*leaves, *result.rows, result) for statement in each.rejected):
        others = f" and {len(rejected) - 1} more" * (len(rejected) > 1)
        against.append(f"but the data reject the independence {rejected[0]}{others}, on which this rests")
    return "; ".join([_found(result), *against])


def _lacks_overlap(result: Estimate) -> bool:
    return bool(result.bounds) and not result.empty_count and any(each.lacking for each in result.overlap)


def _found(result: Estimate) -> str:
    """The number if there is just one, with what it comes from or rests on."""
    leaves, style = list(_leaves(result)), _formatter(result)
    estimated, bounded = any(each.estimate is not None for each in leaves), any(each.bounds for each in leaves)
    if not (estimated or bounded):
        return "The data contradict the graph" if all(each.contradicted for each in leaves) else "No number"
    assumed = _unique(said for each in (*leaves, result) for said in each.assuming)
    proviso = f", if {' and '.join(assumed)}" if assumed else ""
    if result.rows or result.cases or not result.ends:
        if len(reasons := {each.origin_detail for each in leaves}) == 1 and all(reasons):
            return f"No intervals: the numbers come from {reasons.pop()}"
        return ("Estimates and bounds" if estimated and bounded else "Estimates" if estimated else "Bounds") + proviso
    number = _number(result.ends, style)
    if result.origin:
        return f"No interval: {number} comes from {result.origin_detail}"
    kind = "Estimate:" if estimated else "Sharp bounds:" if result.sharp else "Bounds:"
    if bounded and result.ends[0] == result.ends[1]:
        kind = "Bounds that meet in this sample:"
    elif _lacks_overlap(result):
        kind = "No estimate, for lack of overlap. Range:"
    elif bounded and result.method == "frequencies" and result.empty_count:
        kind = "Range left open by empty strata:"
    interval = f", {_interval_name(result)} {_range(result.interval, style)}" if result.interval else ""
    return f"{kind} {number}{interval}{proviso}"


def _interval_name(result: Estimate) -> str:
    return f"{100 * result.level:g}% interval"


def _table(result: Estimate) -> Tabular:
    rows, style = result.rows or (result,), _formatter(result)
    has_cases = any(row.cases for row in rows)
    header: list[Text] = [*(name for name, _ in rows[0].values), *["graph"] * has_cases, "value"]
    header += [_interval_name(result)] if result.draws else []
    header += [f"{100 * result.level:g}% band"] * any(each.band for each in _leaves(result))
    lines = []
    for row in rows:
        labelled = [(_directions(number, case), case) for number, case in enumerate(row.cases, 1)]
        for label, each in labelled + [(say("any"), row)] * bool(row.bounds or not row.cases):
            cells: list[Text] = [*(value for _, value in row.values), *[label] * has_cases, _value(each, style)]
            cells += [_range(ends, style) or "none" for ends in (each.interval, each.band)]
            lines.append(tuple(cells[: len(header)]))
    return Tabular(tuple(header), tuple(lines))


def _directions(number: int, case: Estimate) -> Phrase:
    edges = case.orientations[0] if len(case.orientations) == 1 and len(case.orientations[0]) <= 2 else ()
    return say(f"case {number}", ": " if edges else "", listing(edge.phrase() for edge in edges))


def _usage(usage: Usage, several: bool) -> str:
    said = f"{usage.used:,} case{'s' * (usage.used > 1)}" + (
        f" of {usage.source}" if several or str(usage.source) != "obs" else ""
    )
    said += ", with sampling weights" * usage.weighted
    if usage.dropped:
        return f"{said}. {usage.dropped:,} more were dropped for gaps in {', '.join(usage.gaps)}."
    return said + f", including those with gaps in {', '.join(usage.gaps)}" * bool(usage.gaps) + "."


def _methods(result: Estimate) -> Iterator[str]:
    leaves = list(_leaves(result))
    usages = list(dict.fromkeys(usage for each in leaves for usage in each.usage))
    yield from (_usage(usage, len({each.source for each in usages}) > 1) for usage in usages)
    for each in leaves:
        if each.method == "doubly robust":
            yield "The estimand below is read as nested means. Each is fitted, cross-fitted and made doubly robust."
            shown = (fitted for fitted in each.regressions if not (each.is_dose and fitted.startswith("weights")))
            yield from (f"Model of {fitted}." for fitted in shown)
            yield from ["The cases near each dose have a model of their weights, which JSON lists."] * each.is_dose
        else:
            yield from (f"Model: {each.model} regression of {fitted}." for fitted in each.regressions)
        if each.method == "frequencies" and each.usage:
            yield "Each probability of the estimand is a frequency in the data."
        elif each.method == "regression" and each.usage and not each.regressions:
            yield f"The estimand is made of plain means, so the {each.model} model was not needed."
        elif each.method == "linear program":
            yield "The bounds come from a linear program over response functions, on the values that the tables show."
    yield from (f"The interval comes from {each.interval_method}." for each in leaves if each.interval)
    if any(each.band for each in leaves):
        yield "An interval holds for its own dose. The band holds for all these doses at once, by Šidák's rule."
    if any(each.interval and each.bounds for each in leaves):
        yield "Where there are bounds, the interval covers both of them."


def _empty_strata(result: Estimate) -> list[Block]:
    leaves = [each for each in _leaves(result) if each.empty_count]
    if not leaves:
        return []
    strata = list(dict.fromkeys(stratum for each in leaves for stratum in each.empty_strata))
    total = max(len(strata), *(each.empty_count for each in leaves))
    items: list[Text] = [
        say(listing(values), "" if str(source) == "obs" else f" in {source}") for source, values in strata[:MOST_STRATA]
    ]
    items += and_more(total - MOST_STRATA)
    said = "No case has these values, so the range allows any result there (a mean stays within its observed extremes):"
    shown: list[Block] = [Heading("Empty strata"), Paragraph(said), Items(tuple(items))]
    if any(each.method == "frequencies" for each in leaves):
        shown.append(Paragraph("For one number, fit models with --estimator robust, or merge values with --bins."))
    return shown


def _overlap(result: Estimate) -> list[Block]:
    arms = list(dict.fromkeys(each for leaf in _leaves(result) for each in leaf.overlap))
    if not arms:
        return []
    lines, worst = [], sorted(arms, key=lambda each: (not each.lacking, each.effective))
    for each in worst[:MOST_ARMS]:
        is_weak = each.beyond > WEAK_SHARE or each.effective < WEAK_EFFECTIVE * each.cases
        before, after = (
            [(abs(getattr(own, side)), own.variable) for own in each.balance] for side in ("before", "after")
        )
        gaps = ["{:.2f} in {}".format(*max(side)) if side else "" for side in (before, after)]
        verdict = "lacking" if each.lacking else "weak" if is_weak else "good"
        lines.append((each.arm, verdict, f"{each.cases:,}", f"{each.effective:,.0f}", f"{each.beyond:.1%}", *gaps))
    header = ("arm", "overlap", "cases", "effective", "out of reach", "imbalance", "once weighted")
    said = "Out of reach: the share of those an arm stands for who are unlike all its cases. "
    if any(each.lacking for each in arms):
        said += "Where overlap is lacking, their mean may be anything within the outcome's extremes. "
    said += "Imbalance: the largest gap in a covariate's mean, in standard deviations."
    more = [Paragraph(text) for text in and_more(len(arms) - MOST_ARMS)]
    charts = plots.overlap_charts(worst)
    return [Heading("Overlap and balance"), Tabular(header, tuple(lines)), *more, Paragraph(said), *charts]


def _sensitivity(result: Estimate) -> Iterator[Block]:
    for leaf in _leaves(result):
        if not (found := leaf.sensitivity):
            continue
        style, name = _formatter(leaf), _interval_name(leaf)
        where = ", ".join(f"{event.value} = {value}" for event, value in leaf.values)
        yield Heading("Sensitivity to a hidden confounder" + f", where {where}" * bool(where))
        said = f"To explain the effect away, it would need a share of at least {found.robustness:.1%} in both the "
        said += "outcome and the treatment."
        if found.robustness_of_interval is not None:
            reaches = f"With {found.robustness_of_interval:.1%} the {name} would reach 0."
            said += " " + (reaches if found.robustness_of_interval else f"The {name} holds 0 even without one.")
        yield Paragraph(said)
        lines = (
            (f"{100 * outcome:g}%", f"{100 * treatment:g}%", _range(bounds, style), _range(interval, style) or "none")
            for outcome, treatment, bounds, interval in found.confounders
        )
        yield Tabular(("in outcome", "in treatment", "effect", name), tuple(lines))
        yield Paragraph(
            "In outcome: its share of the variance that the treatment and the covariates leave. In treatment: its "
            "share of the weights' mean square, which grows as the treatment becomes easier to predict."
        )


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def blocks(result: Estimate) -> list[Block]:
    label = result.answer.label
    shown: list[Block] = [Heading(_title(result), 1), Equation((label, result.query) if label else (result.query,))]
    shown += plots.dose_response(result)
    shown += [_table(result)] if result.rows or result.cases else []
    shown += _empty_strata(result)
    shown += _sensitivity(result)
    shown += _overlap(result)
    shown += section("Notes", _unique(note for each in (*_leaves(result), result) for note in each.notes))
    shown += section("Data and method", _unique(_methods(result)))
    for answer in {id(row.answer): row.answer for row in result.rows or (result,)}.values():
        verdict, *rest = answers.blocks(answer)
        shown += [replace(verdict, level=2) if isinstance(verdict, Heading) else verdict, *rest]
    return shown


def _ends(ends: Range | None) -> list[float | None] | None:
    """JSON has no infinity, so an open end is null."""
    return [end if math.isfinite(end) else None for end in ends] if ends else None


def _numbers_record(result: Estimate) -> dict[str, Any]:
    found = {
        "estimate": result.estimate,
        "interval": _ends(result.interval),
        "band": _ends(result.band),
        "origin": result.origin and str(result.origin),
        "origin_detail": result.origin_detail or None,
        "assuming": list(result.assuming) or None,
        "rejected": list(map(str, result.rejected)) or None,
        "caveat": result.caveat or None,
        "overlap": [
            each._asdict()
            | {"propensities": list(map(list, each.propensities)), "balance": [own._asdict() for own in each.balance]}
            for each in result.overlap
        ]
        or None,
        "sensitivity": result.sensitivity
        and result.sensitivity._asdict() | {"confounders": [each._asdict() for each in result.sensitivity.confounders]},
        "bounds": _ends(result.bounds),
        "sharp": result.sharp if result.bounds else None,
        "contradicted": result.contradicted or None,
        "method": result.method or None,
        "model": result.model or None,
        "regressions": list(result.regressions) or None,
        "empty_strata": [
            {"data": str(source), "values": {event.variable: event.value for event in values}}
            for source, values in result.empty_strata
        ]
        or None,
        "empty_count": result.empty_count or None,
        "data": [
            {"data": str(each.source), "used": each.used, "dropped": each.dropped, "gaps": list(each.gaps)}
            for each in result.usage
        ]
        or None,
    }
    return {key: value for key, value in found.items() if value is not None}


def _with_answer(result: Estimate, answer: dict[str, Any]) -> dict[str, Any]:
    found = answer | _numbers_record(result)
    if notes := [*answer.get("notes", ()), *result.notes]:
        found["notes"] = notes
    if result.cases:
        stated = answer.get("cases") or [
            {"edges": [list(map(str, e)) for e in case.orientations]} for case in result.cases
        ]
        found["cases"] = [_with_answer(case, each) for case, each in zip(result.cases, stated, strict=True)]
    return found


def record(result: Estimate) -> dict[str, Any]:
    found = _with_answer(result, answers.record(result.answer)) | {"query": explicit(result.query)}
    if result.rows:
        found["rows"] = [
            _with_answer(row, {} if row.answer is result.answer else answers.record(row.answer))
            | {"query": explicit(row.query), "values": {name.value: value for name, value in row.values}}
            for row in result.rows
        ]
    return found | ({"level": result.level, "draws": result.draws, "seed": result.seed} if result.draws else {})
