"""Draws of a maximum, which cover it also where its operands tie.

Near a tie the plain bootstrap fails (Fang & Santos 2019): each maximum is biased upwards, and its draws are biased
again. But the error of a maximum always lies between the errors of the operands that are, or seem to be, the largest.
So a draw is the range of their errors, laid round the observed maximum.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ctfcalc.estimation.spans import Span, aligned

CLEAR_LEAD = 3.5  # standard errors by which an operand must trail, to be surely not the largest


def _errors(seen: np.ndarray, drawn: np.ndarray) -> np.ma.MaskedArray:
    """Each operand's change in each draw, hidden where it surely trails. The first axis runs over the operands."""
    errors = drawn - seen
    leader = np.broadcast_to(seen.argmax(0, keepdims=True), (1, *errors.shape[1:]))
    noise = np.sqrt(np.mean((errors - np.take_along_axis(errors, leader, 0)) ** 2, axis=-1, keepdims=True))
    return np.ma.array(errors, mask=np.broadcast_to(seen.max(0) - seen > CLEAR_LEAD * noise, errors.shape))


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.array(np.broadcast_arrays(*arrays))


def drawn_maximum(seen: Sequence[Span], drawn: Sequence[Span]) -> Span:
    """A range for each draw of the operands' maximum, given their observed values and their draws."""
    spans, ends = aligned(*seen, *drawn), []
    for arrays, choose in ([span.low for span in spans], np.min), ([span.high for span in spans], np.max):
        before, after = _stacked(arrays[: len(seen)]), _stacked(arrays[len(seen) :])
        ends.append(before.max(0) + np.asarray(choose(_errors(before, after), axis=0)))
    return Span(spans[0].axes, np.minimum(*ends), np.maximum(*ends))
