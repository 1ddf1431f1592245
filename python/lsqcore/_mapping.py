"""Mappings between a picture and a corrected frame, fitted to control points."""

import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, RealArray, as_real_array
from ._observations import NanPolicy, Points, omits, own_weights, usable_rows
from ._options import Loss, Seed, checked_degree, loss_number, seed_of
from ._results import ConvergenceWarning, FoldWarning, Frozen, Text, public, statistic
from ._summary import number, table

Degree = int | Literal["similarity"]
PixelOrigin = Literal["center", "corner"]

_FITTED = (
    "_native",
    "_residuals",
    "_loo_errors",
    "_robust_weights",
    "_outliers",
    "converged",
    "folds",
)


@public
class Mapping(Frozen):
    """A polynomial from the target frame to the source picture. Errors are in source pixels."""

    degree: Degree
    pixel_origin: PixelOrigin
    converged: bool
    folds: bool  # Whether it folds over within the bounding box of the control points.

    _native: _lsqcore.Mapping
    _source: FloatArray
    _target: FloatArray
    _weights: FloatArray
    _residuals: FloatArray
    _loo_errors: FloatArray
    _robust_weights: FloatArray
    _outliers: RealArray

    @statistic
    def source(self) -> FloatArray:
        return self._source

    @statistic
    def target(self) -> FloatArray:
        return self._target

    @statistic
    def residuals(self) -> FloatArray:
        """``source - to_source(target)``, of shape (n, 2)."""
        return self._residuals.reshape(-1, 2)

    @statistic
    def loo_errors(self) -> FloatArray:
        """How far a fit to the other points misses each one. Infinite if they cannot fit."""
        return self._loo_errors

    @statistic
    def robust_weights(self) -> FloatArray:
        """What the loss gives each point, from 0 to 1. Zero for points that were left out."""
        return self._robust_weights

    @statistic
    def outliers(self) -> Any:
        return self._outliers.astype(bool)

    @property
    def _kept(self) -> Any:
        return (self._weights > 0) & ~self.outliers

    @statistic
    def _target_distance(self) -> float:
        """From the target's origin to the nearest control point."""
        return float(np.hypot(*self._target[self._kept].T).min())

    @statistic
    def rmse(self) -> float:
        """The root mean square distance, unweighted, without outliers and points of weight 0."""
        return float(np.hypot.reduce(self.residuals[self._kept], None) / np.sqrt(self._kept.sum()))

    @statistic
    def r2(self) -> Any:
        """For x and for y in the source, weighted as the fit is."""
        weights = self._weights[self._kept] * self._robust_weights[self._kept]
        source, roots = self._source[self._kept], np.sqrt(weights)[:, None]
        spread = np.hypot.reduce(roots * (source - np.average(source, 0, weights)))
        misfit = np.hypot.reduce(roots * self.residuals[self._kept])
        return np.where(spread > 0, 1 - (misfit / spread) ** 2, 1.0)

    def to_source(self, points: ArrayLike) -> FloatArray:
        """Return where target points, of shape (..., 2), lie in the picture."""
        array = _points(points)
        return self._native.to_source(array.reshape(-1, 2)).reshape(array.shape)

    def to_target(self, points: ArrayLike) -> FloatArray:
        """Invert `to_source`. A point that only lies beyond a fold is a `ValueError`."""
        array = _points(points)
        return self._native.to_target(array.reshape(-1, 2)).reshape(array.shape)

    def summary(self) -> Text:
        """Return a table of the control points and their errors."""
        rows = [["Point", "Column", "Row", "dx", "dy", "Left out", ""]]
        for i, errors in enumerate(np.column_stack([self.residuals, self.loo_errors])):
            mark = "outlier" if self.outliers[i] else "" if self._kept[i] else "ignored"
            position = (number(value, 6) for value in self._source[i])
            rows.append([str(i), *position, *(number(error, 3) for error in errors), mark])
        model = "Similarity" if self.degree == "similarity" else f"Degree {self.degree}"
        verdict = (
            f"{model}, {self._kept.sum()} of {len(self._source)} points: "
            f"RMSE {number(self.rmse)} pixels, R-squared {self.r2[0]:.6f} and {self.r2[1]:.6f}"
        )
        return Text("\n".join([*table(rows, left=(6,)), "", verdict]))

    def __repr__(self) -> str:
        return f"Mapping(degree={self.degree!r}, points={len(self._source)}, rmse={self.rmse:.4g})"


def _points(points: ArrayLike) -> RealArray:
    array = as_real_array(points, "points")
    if array.shape[-1:] != (2,):
        raise ValueError(f"points must have shape (..., 2), as (x, y), got shape {array.shape}")
    return array


def warn_of_fold(where: str) -> None:
    warnings.warn(
        f"the mapping folds over {where}, so part of the picture is lost or appears mirrored; "
        "lower the degree, add control points there, or look for a wrong one in `loo_errors`",
        FoldWarning,
        stacklevel=3,
    )


def fit_mapping(
    source: ArrayLike,
    target: ArrayLike,
    degree: Degree = 2,
    *,
    weights: ArrayLike | None = None,
    loss: Literal["squared"] | Loss = "squared",
    pixel_origin: PixelOrigin = "center",
    y_up: bool | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Mapping:
    """Fit the polynomial that takes points of a corrected frame to their places in a picture.

    Parameters
    ----------
    source : array_like of shape (n, 2)
        The control points in the picture, as (x, y) = (column, row).
    target : array_like of shape (n, 2)
        The same points in the corrected frame, in any units.
    degree : int or "similarity", default 2
        The total degree; 1 is affine. A similarity is a shift, a rotation and one scale.
    weights : array_like of shape (n,), optional
        They multiply the squared distances. Weight 0 ignores a point.
    loss : {"squared", "biweight", "huber", "cauchy"}, default "squared"
        "biweight" rejects points that were clicked wrongly.
    pixel_origin : {"center", "corner"}, default "center"
        What (0, 0) is: the centre of the first pixel, or as in GDAL its outer corner.
    y_up : bool, optional
        For a similarity, whether the target's y points up. By default, whichever fits better.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", a point with a gap is left out.
    rng : int or numpy.random.Generator, default 0
        For the random subsets of a robust loss.

    Returns
    -------
    Mapping

    Raises
    ------
    ValueError
        If the points are too few, or lie along a line or a curve.

    Warns
    -----
    FoldWarning
        If the mapping folds over among the control points.

    Examples
    --------
    >>> corners = [[0, 0], [100, 0], [0, 50]]
    >>> mapping = fit_mapping(corners, [[1000, 900], [1200, 900], [1000, 800]], 1)
    >>> mapping.to_target([50, 25]).round(9).tolist()
    [1100.0, 850.0]
    """
    src, dst = (
        np.array(as_real_array(values, name), np.float64)
        for values, name in ((source, "source"), (target, "target"))
    )
    if src.shape[1:] != (2,) or dst.shape != src.shape:
        raise ValueError(
            "source and target must both have shape (n, 2), a row (x, y) for each control point, "
            f"got shapes {src.shape} and {dst.shape}"
        )
    if pixel_origin not in ("center", "corner"):
        raise ValueError(f"pixel_origin must be 'center' or 'corner', got {pixel_origin!r}")
    if isinstance(degree, str) and degree != "similarity":
        raise ValueError(f"degree must be a whole number or 'similarity', got {degree!r}")
    if y_up is not None and degree != "similarity":
        raise ValueError("y_up is for a similarity; a polynomial finds the direction of y itself")
    order = None if isinstance(degree, str) else checked_degree(degree, "degree")
    w = np.ones(len(src)) if weights is None else own_weights(weights, (len(src),))
    if omits(nan_policy):
        w = np.where(usable_rows(Points((src, dst), 1, None), None, w, "source and target"), w, 0)

    mapping = Mapping()
    state = mapping.__dict__
    robust = None if loss == "squared" else loss_number(loss)
    first_centre = 0.5 if pixel_origin == "corner" else 0.0
    results = _lsqcore.fit_mapping(src, dst, w, order, y_up, robust, seed_of(rng), first_centre)
    state.update(zip(_FITTED, results, strict=True), _source=src, _target=dst, _weights=w)
    state.update(degree=order or degree, pixel_origin=pixel_origin)
    if not mapping.converged:
        message = "the robust weights of the control points did not settle; check `loo_errors`"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if mapping.folds:
        warn_of_fold("among the control points")
    return mapping
