"""An estimate's charts: the dose-response curve, overlap, and balance."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ctfcalc.estimation.result import Estimate, Overlap
from ctfcalc.render.document import Axis, Chart, Mark
from ctfcalc.terms.explicit import explicit

MOST_COVARIATES = 20
BALANCED = 0.1  # standard deviations, the customary limit
TONES = ("blue", "gold")


def _axis(title: str, numbers: Iterable[float]) -> Axis:
    finite = [each for each in numbers if math.isfinite(each)]
    low, high = min(finite), max(finite)
    margin = (high - low or abs(low) or 1) / 25
    return Axis(title, low - margin, high + margin)


def dose_response(result: Estimate) -> list[Chart]:
    """The curve, if the rows differ in a dose alone. It breaks off where there is no estimate."""
    known = [row for row in result.rows if row.estimate is not None]
    if len(known) < 2 or len(known[0].values) != 1 or not all(row.is_dose for row in known):
        return []
    marks, heights = [], []
    for has_estimates, run in groupby(result.rows, lambda row: row.estimate is not None):
        rows = {float(row.values[0][1]): row for row in run if has_estimates}
        band = [(dose, row.band) for dose, row in rows.items() if row.band]
        intervals = [(dose, row.interval) for dose, row in rows.items() if row.interval]
        outline = [*((dose, low) for dose, (low, _) in band), *((dose, high) for dose, (_, high) in reversed(band))]
        curve = [(dose, row.estimate or 0.0) for dose, row in rows.items()]
        marks += [Mark("area", outline, "blue")] * bool(outline)
        marks += [Mark("line", [(dose, low), (dose, high)], "latent") for dose, (low, high) in intervals]
        marks += [Mark("line", curve, "blue"), Mark("dots", curve, "blue")] * bool(curve)
        heights += [height for _, height in outline + curve]
    across = _axis(known[0].values[0][0].variable, (float(row.values[0][1]) for row in result.rows))
    caption = "Dose-response curve."
    if any(row.band for row in known):
        caption += (
            f" Bars: each dose's {100 * result.level:g}% interval. Shaded: the band, for all these doses at once."
        )
    caption += " Doses that have no estimate are left blank." * (len(known) < len(result.rows))
    return [Chart(across, _axis(explicit(result.query), heights), tuple(marks), caption)]


def overlap_charts(arms: Sequence[Overlap]) -> Iterator[Chart]:
    """For the first of these arms its propensities, and for the first two their balance."""
    arms = [each for each in arms if each.balance][: len(TONES)]
    if arms and all(map(sum, arms[0].propensities)):
        yield _propensities(arms[0])
    if arms:
        yield _balance(arms)


def _propensities(arm: Overlap) -> Chart:
    marks, heights = [], [0.0]
    for counts, sign, tone in zip(arm.propensities, (1, -1), (TONES[0], "given"), strict=True):
        for place, count in enumerate(counts):
            left, right, height = place / len(counts), (place + 1) / len(counts), sign * 100 * count / sum(counts)
            marks += [Mark("bar", [(left, 0), (left, height), (right, height), (right, 0)], tone)] * bool(count)
            heights.append(height)
    caption = (
        f"Overlap. Above, in blue: the cases with {arm.arm}. Below, in grey: the others that they stand for. "
        "A grey bar with little above it marks cases that few in the arm are like."
    )
    up = _axis("% of each group", heights)._replace(is_mirrored=True)
    return Chart(Axis(f"fitted chance of {arm.arm}", 0, 1), up, tuple(marks), caption)


def _balance(arms: Sequence[Overlap]) -> Chart:
    worst: dict[str, float] = {}
    for name, before, after in (each for arm in arms for each in arm.balance):
        worst[name] = max(worst.get(name, 0), abs(before), abs(after))
    names = sorted(worst, key=lambda name: -worst[name])[:MOST_COVARIATES]
    up = Axis("covariate", 0.5 - len(names), 0.5, tuple(names))
    marks = [Mark("dashes", [(each, up.low), (each, up.high)], "latent") for each in (-BALANCED, BALANCED)]
    for place, (arm, tone) in enumerate(zip(arms, TONES, strict=False)):
        shift = 0.18 * (len(arms) - 1 - 2 * place)
        shown = [(each, shift - names.index(each.variable)) for each in arm.balance if each.variable in names]
        marks.append(Mark("rings", [(each.before, row) for each, row in shown], tone))
        marks.append(Mark("dots", [(each.after, row) for each, row in shown], tone))
    key = " ".join(f"{tone.capitalize()}: {arm.arm}." for arm, tone in zip(arms, TONES, strict=False))
    caption = f"Balance, before weighting (rings) and after (dots). {key} Dashes: a gap of {BALANCED}."
    caption += f" These are the {len(names)} least balanced of {len(worst):,} covariates." * (len(names) < len(worst))
    gaps = (gap for mark in marks for gap, _ in mark.points)
    return Chart(_axis("gap in the mean, in standard deviations", gaps), up, tuple(marks), caption)
