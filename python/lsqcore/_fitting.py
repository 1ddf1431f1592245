"""Runs a native fit, once for each pattern of gaps, and wraps the result."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from . import _lsqcore
from ._arrays import FloatArray, Names, RealArray
from ._linear_fit import LinearFit
from ._observations import Points, blank_unweighted, gap_patterns
from ._regression import Part

Kernel = Callable[..., tuple[_lsqcore.LinearModel, FloatArray, FloatArray]]
Fit = TypeVar("Fit", bound=LinearFit)
_ALL = slice(None)
_MOST_COPIED_BYTES = 1 << 22


def run_fit(
    result: type[Fit],
    kernel: Kernel,
    options: tuple[Any, ...],
    points: Points,
    y: RealArray,
    weights: FloatArray | None,
    omit: bool,
    y_names: Names,
    first: int = 0,
) -> Fit:
    """`first` is the term at which `coef` starts."""
    patterns = gap_patterns(points, y, weights, result._X_NAME) if omit else None
    group, row_weights = (None, weights) if patterns is None else next(patterns)
    if (
        patterns is None
        or group is None
        or len(group) == (y.shape[-1] if y.ndim > points.axes else 1)
    ):
        model, fitted, residuals = kernel(
            points.arrays, y, row_weights, points.axes, None, *options
        )
        parts: list[Part] = [(model, _ALL)]
    else:
        every = itertools.chain([(group, row_weights)], patterns)
        parts, fitted, residuals = _fit_each_pattern(kernel, points, y, every, options)
    if omit:
        blank_unweighted(residuals, weights, points.shape)
    return result._of(parts, fitted, residuals, points, weights, omit, y_names, first)


def _fit_each_pattern(
    kernel: Kernel,
    points: Points,
    y: RealArray,
    patterns: Iterable[tuple[list[int], RealArray | None]],
    options: tuple[Any, ...],
) -> tuple[list[Part], FloatArray, FloatArray]:
    fitted, residuals = (np.empty((y.shape[-1], *points.shape)) for _ in range(2))
    parts: list[Part] = []
    for group, row_weights in patterns:
        for responses in _pieces(group, fitted[0].nbytes):
            out = fitted[responses], residuals[responses]  # Views for a slice, else copies.
            try:
                model = kernel(
                    points.arrays, y[..., responses], row_weights, points.axes, out, *options
                )[0]
                parts.append((model, responses))
            except _lsqcore.TooFewPoints as error:
                failure = error
                out[0][...] = out[1][...] = np.nan
            if isinstance(responses, list):
                fitted[responses], residuals[responses] = out
    if not parts:
        raise failure
    return parts, np.moveaxis(fitted, 0, -1), np.moveaxis(residuals, 0, -1)


def _pieces(group: list[int], column_bytes: int) -> list[list[int] | slice]:
    """Cut a group of responses into runs, which need no copy, unless the copy would be small."""
    runs = np.split(group, np.flatnonzero(np.diff(group) > 1) + 1)
    if len(runs) > 1 and len(group) * column_bytes <= _MOST_COPIED_BYTES:
        return [group]
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs]
