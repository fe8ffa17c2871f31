"""A stage that fixes a continuous variable, while the stage before it is read at another value of the same.

The front door's `P(m | x)` must average `E(Y | x', m)` for every `x'`. So a twin of the table is made, in which a
column X′ holds the values of X at random. There `P(m | x, x')` is `P(m | x)`, and an ordinary stage. In the table
itself X′ is X. The twin repeats no outcome, so its residuals are uncorrelated with those of the other stages.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.samples import Sample
from ctfcalc.estimation.regression.chains import Chain, Stage, is_summed
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair


def with_twins(
    chains: Mapping[str, Chain], samples: Mapping[Distribution, Sample]
) -> tuple[dict[str, Chain], dict[Distribution, Sample], dict[Distribution, str]]:
    """The chains with no variable twice in a stage, the samples that they read, and words for each sample's rows."""
    labels = {source: f"the table is {source}" * (len(samples) > 1) for source in samples}
    doubled = {name for chain in chains.values() for stage in chain for name in _doubled(stage)}
    if not doubled:
        return dict(chains), dict(samples), labels
    if any(each.mechanism or each.indicators for each in samples.values()):
        raise InputError("this estimand cannot be evaluated at a dose in a table with gaps", "Use --gaps drop.")
    columns = {name for each in samples.values() for name in each.scales}
    primed = {name: name + "′" * (1 + max(each.count("′") for each in columns)) for name in sorted(doubled)}
    found = {source: _with_columns(sample, primed, np.arange(len(sample))) for source, sample in samples.items()}
    labels = {source: label or f"{', '.join(primed.values())} is as observed" for source, label in labels.items()}

    def renamed(pairs: frozenset[Pair]) -> frozenset[Pair]:
        return frozenset((primed.get(pair[0], pair[0]), pair[1]) if is_summed(pair) else pair for pair in pairs)

    def rewritten(stage: Stage) -> Stage:
        source = stage.source
        if _doubled(stage):
            sample, source = samples[source], replace(source, given=source.given.union(primed.values()))
            found[source] = _with_columns(
                sample, primed, np.random.default_rng([sample.seed, 1]).permutation(len(sample))
            )
            labels[source] = f"{', '.join(primed.values())} is {', '.join(primed)} shuffled"
        return stage._replace(source=source, events=renamed(stage.events), conditions=renamed(stage.conditions))

    return {name: tuple(map(rewritten, chain)) for name, chain in chains.items()}, found, labels


def _doubled(stage: Stage) -> set[str]:
    names = [name for name, _ in stage.conditions]
    return {name for name in names if names.count(name) > 1}


def _with_columns(sample: Sample, primed: Mapping[str, str], order: np.ndarray) -> Sample:
    own = {new: name for name, new in primed.items() if name in sample.cells}
    return replace(
        sample,
        cells={**sample.cells, **{new: sample.cells[name][order] for new, name in own.items()}},
        scales={**sample.scales, **{new: sample.scales[name] for new, name in own.items()}},
    )
