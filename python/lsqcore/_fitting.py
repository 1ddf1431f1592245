"""Runs a native fit, once for each pattern of gaps, and wraps the result."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _lsqcore
from ._arrays import FloatArray, Names, RealArray
from ._linear_fit import LinearFit, Part
from ._observations import Points, gap_patterns

Kernel = Callable[..., tuple[_lsqcore.LinearModel, FloatArray, FloatArray]]
Fit = TypeVar("Fit", bound=LinearFit)
_ALL = slice(None)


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
    if omit:
        parts, fitted, residuals = _fit_around_gaps(
            kernel, points, y, weights, result._X_NAME, options
        )
    else:
        model, fitted, residuals = kernel(points.arrays, y, weights, points.axes, *options)
        parts = [(model, _ALL)]
    fit, model = result(), parts[0][0]
    state = fit.__dict__
    state["_parts"], state["_model"], state["_first"] = parts, model, first
    state["_fitted"], state["_residuals"], state["_weights"] = fitted, residuals, weights
    state["_axes"], state["_is_single"], state["_omit"] = points.axes, y.ndim == points.axes, omit
    state["_x_names"], state["_y_names"] = points.names, y_names
    return fit


def _fit_around_gaps(
    kernel: Kernel,
    points: Points,
    y: RealArray,
    weights: FloatArray | None,
    name: str,
    options: tuple[Any, ...],
) -> tuple[list[Part], FloatArray, FloatArray]:
    parts: list[Part] = []
    count = y.shape[-1] if y.ndim > points.axes else 1
    outputs = None
    for group, values, row_weights in gap_patterns(points, y, weights, name):
        try:
            model, fitted, residuals = kernel(
                points.arrays, values, row_weights, points.axes, *options
            )
        except _lsqcore.TooFewPoints as error:
            failure = error  # These responses get NaN.
            continue
        parts.append((model, group))
        if len(group) == count:
            return parts, fitted.reshape(y.shape), residuals.reshape(y.shape)
        if outputs is None:
            outputs = np.moveaxis(np.full((2, count, *points.shape), np.nan), 1, -1)
        outputs[0][..., group], outputs[1][..., group] = fitted, residuals
    if outputs is None:
        raise failure
    return parts, outputs[0], outputs[1]
