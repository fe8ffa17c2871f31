"""What `estimate` returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ctfcalc.display import Displayable
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.identification.answer import Answer
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import Formula

if TYPE_CHECKING:
    from ctfcalc.estimation.counting.empty_strata import Stratum

Range = tuple[float, float]


class Usage(NamedTuple):
    """How many cases of a table were used, and how many were dropped for a gap in one of `gaps`."""

    source: Distribution
    used: int
    dropped: int
    gaps: tuple[str, ...]
    weighted: bool


class Interval(NamedTuple):
    """A confidence interval. `method` ends the sentence "The interval comes from ..."."""

    ends: Range
    method: str


class Balance(NamedTuple):
    """How far an arm's mean of a covariate is from that of the cases it stands for, in standard deviations."""

    variable: str
    before: float
    after: float  # with the arm's weights


class Overlap(NamedTuple):
    """How well the cases of an arm, such as X=1, can stand for all those that the estimand asks about."""

    arm: str
    cases: int
    effective: float  # so many cases of equal weight would be as precise
    beyond: float  # the share of those asked about who are less like the arm than any case in it
    lacking: bool  # whether that is too many for an estimate, so that their mean was left open
    propensities: tuple[tuple[int, ...], tuple[int, ...]]  # the arm's cases and the others, in equal bins from 0 to 1
    balance: tuple[Balance, ...]


class Confounding(NamedTuple):
    """Where an effect may lie, if a hidden confounder has at most these shares in the outcome and the treatment."""

    outcome: float
    treatment: float
    bounds: Range
    interval: Range | None


class Sensitivity(NamedTuple):
    """How strong a hidden confounder must be: the least share, in outcome and treatment alike, that allows 0."""

    robustness: float
    robustness_of_interval: float | None
    scale: float  # the bias is at most this times sqrt(outcome * treatment / (1 - treatment))
    confounders: tuple[Confounding, ...]


class Origin(StrEnum):
    """What fixes a number that would be the same however the cases were weighted."""

    QUERY = "query"
    DRAWN = "drawn graph"
    LEARNED = "learned graph"
    CONSTANT = "constant column"
    SAMPLE = "sample"  # whose outcome does not vary within strata
    MODEL = "model"


def hull(ranges: Iterable[Range | None]) -> Range | None:
    """The least range that holds them all, or None if one is unknown."""
    listed = list(ranges)
    known = [each for each in listed if each]
    if not known or len(known) < len(listed):
        return None
    return min(low for low, _ in known), max(high for _, high in known)


@dataclass(frozen=True, repr=False, kw_only=True)
class Finding:
    """What an estimator reads from the data as they are: an `estimate`, `bounds`, or that it is `contradicted`."""

    method: str = ""  # "frequencies", "doubly robust", "regression" or "linear program"
    estimate: float | None = None
    bounds: Range | None = None
    sharp: bool = False  # no narrower bounds hold in every model that fits the graph and the data
    contradicted: bool = False  # the data miss the graph's constraints by more than sampling error
    empty_strata: tuple[Stratum, ...] = ()  # the heaviest of those that the result depends on
    empty_count: int = 0
    model: str = ""
    regressions: tuple[str, ...] = ()
    overlap: tuple[Overlap, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ends(self) -> Range | None:
        """The bounds, or the estimate twice."""
        return self.bounds if self.estimate is None else (self.estimate, self.estimate)


@dataclass(frozen=True, repr=False)
class Estimate(Finding, Displayable):
    """A query's `estimate` or, where the data do not settle it, its `bounds`. `interval` is for whichever it has.

    A query with symbolic values has one of these in `rows` for each choice of values. On a class of graphs
    whose members disagree, `cases` has one for each distinct answer, and `bounds` span them all.
    """

    query: Formula
    answer: Answer
    interval: Range | None = None  # never of zero width: there is an `origin` instead
    interval_method: str = ""
    origin: Origin | None = None
    origin_detail: str = ""  # the origin in words, which end the sentence "The number comes from ..."
    assuming: tuple[str, ...] = ()  # what the numbers rest on, beyond what the user stated
    rejected: tuple[Statement, ...] = ()  # independences that they rest on, and that the data reject
    caveat: str = ""  # why there is no estimate or no interval, in words that end the headline
    usage: tuple[Usage, ...] = ()
    values: tuple[tuple[Event, str], ...] = ()  # in a row: each symbolic value of the query, and what it stands for
    rows: tuple[Estimate, ...] = ()
    orientations: tuple[tuple[Edge, ...], ...] = ()  # in a case: any one of these lists of edges gives it
    cases: tuple[Estimate, ...] = ()
    level: float = 0.95
    draws: int = 0
    seed: int = 0
    sensitivity: Sensitivity | None = None
    is_dose: bool = False  # in a row: whether one of its `values` is of a continuous treatment
    band: Range | None = None  # in a row of a dose-response curve: an interval that holds for all the rows at once

    @property
    def verdict(self) -> str:
        return self.answer.verdict

    @property
    def graph(self) -> Graph:
        return self.answer.graph
