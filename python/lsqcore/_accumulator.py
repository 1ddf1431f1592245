"""Fits to more rows than memory holds."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore, _statistics
from ._arrays import FloatArray, Names, RealArray, names_of
from ._latent_fit import LatentFit
from ._linear_fit import LinearFit
from ._observations import NanPolicy, Points, line_up, omits, own_weights, table_points, usable_rows
from ._options import first_term
from ._pca import choose_axes
from ._pls import latent_settings
from ._regression import Part
from ._results import public
from ._subspace_fit import SubspaceFit

# The factor of some rows, and the sum of the logarithms of their weights.
_Sum = tuple[_lsqcore.Accumulator, float]
_COMPLETE, _INCOMPLETE = -1, -2


def _sum_of(x: Points, y: RealArray, weights: FloatArray | None) -> _Sum:
    native = _lsqcore.Accumulator.of(x.arrays, y, weights)
    return native, 0.0 if weights is None else float(_statistics.sum_of_logs(weights))


def _added(a: _Sum, b: _Sum | None) -> _Sum:
    return a if b is None else (a[0].merged(b[0]), a[1] + b[1])


@public
class Accumulator:
    """Takes rows in chunks, and fits them as if they had come in one call.

    It keeps a triangle as wide as a row, however many rows there are. Accumulators merge, pickle
    and `save`. Their fits lack what has an entry for each row, such as `residuals`.

    Parameters
    ----------
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", each fit leaves out the rows that the function of its name would.

    Examples
    --------
    >>> total = Accumulator().update([1, 2], [3, 5])
    >>> total.merge(Accumulator().update([3, 4], [7, 9])).ols().equation()
    y = 1 + 2*x
    """

    def __init__(self, *, nan_policy: NanPolicy = "raise") -> None:
        self._omit = omits(nan_policy)
        # The rows with every response. Of the others, X alone, and by its number each response
        # that they do have.
        self._sums: dict[int, _Sum] = {_COMPLETE: (_lsqcore.Accumulator(), 0.0)}
        self._y_shape: tuple[int, ...] | None = None
        self._x_names: Names = None
        self._y_names: Names = None

    @property
    def n_samples(self) -> int:
        """The rows so far that have weight, and no gap in `X`."""
        return sum(self._sums[key][0].samples for key in self._sums if key < 0)

    def update(
        self, X: ArrayLike, y: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Self:
        """Add rows, given as for `ols`, and return this accumulator. An error changes nothing."""
        if y is None:
            points = table_points(X, "X")
            values: RealArray = np.empty((*points.shape, 0))
            prior = None if weights is None else own_weights(weights, points.shape)
        else:
            points, values, prior = line_up(X, y, weights, "X", False)
        chunk = Accumulator()
        chunk._y_shape, chunk._x_names, chunk._y_names = values.shape[1:], points.names, names_of(y)
        if self._omit:
            chunk._sums = _sums_around_gaps(points, values, prior)
        else:
            chunk._sums = {_COMPLETE: _sum_of(points, values, prior)}
        return self.merge(chunk)

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of `other`, which stays as it is, and return this accumulator."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, got {type(other).__name__}")
        for name, ours, theirs in (
            ("X", self._x_names, other._x_names),
            ("y", self._y_names, other._y_names),
        ):
            if ours and theirs and ours != theirs:
                raise ValueError(
                    f"{name} must have the columns of the first chunk, {list(ours)}, in that "
                    f"order, got {list(theirs)}"
                )
        self._sums = self._sums | {
            key: _added(self._sums[key], part) if key in self._sums else part
            for key, part in other._sums.items()
        }
        self._x_names = self._x_names or other._x_names
        self._y_names = self._y_names or other._y_names
        self._y_shape = other._y_shape if self._y_shape is None else self._y_shape
        return self

    def _no_rows(self) -> FloatArray:
        return np.empty((0, *(self._y_shape or ())))

    def ols(self, *, intercept: bool = True) -> LinearFit:
        """Return the fit of `lsqcore.ols`."""
        first, (complete, logs) = first_term(intercept), self._sums[_COMPLETE]
        parts: list[Part] = []
        log_weights = np.full(complete.responses, logs)
        for j in range(complete.responses if max(self._sums) >= 0 else 0):
            own, log_weights[j] = _added((complete.with_response(j), logs), self._sums.get(j))
            if own.samples > 0:
                parts.append((own.ols(first), [j]))
        parts = parts or [(complete.ols(first), slice(None))]
        none, points = self._no_rows(), Points((), 1, self._x_names)
        fit = LinearFit._of(
            parts, none, none, points, None, self._omit or len(self._sums) > 1, self._y_names, first
        )
        fit.__dict__["_summed_log_weights"] = log_weights.reshape(none.shape[1:])
        if fit.aliased:
            fit._warn_of_aliases()
        return fit

    def pca(
        self, k: int | float | Literal["elbow"] | None = None, *, scale: bool = False
    ) -> SubspaceFit:
        """Return the fit of `lsqcore.pca` to `X`. Weights count as if their mean were 1."""
        complete = self._sums[_COMPLETE][0].with_response(None)
        every = _added((complete, 0.0), self._sums.get(_INCOMPLETE))[0]
        native = choose_axes(k, lambda count: every.pca(count, bool(scale)))
        return SubspaceFit._of(native, self._x_names, -1, None, self._omit)

    def _latent(self, model: str, k: Any, scale: bool, scale_y: bool) -> LatentFit:
        complete = self._sums[_COMPLETE][0]
        settings, asked = latent_settings(model, k, max(complete.variables, 1), scale, scale_y)
        native = complete.latent_fit(settings)
        scores = np.empty((0, len(native.score_norms)))
        return LatentFit._of(
            model, native, self._x_names, self._omit, self._no_rows(), scores, asked
        )

    def pls(self, k: int | float, *, scale: bool = False, scale_y: bool = False) -> LatentFit:
        """Return the fit of `lsqcore.pls`. Weights count as if their mean were 1."""
        return self._latent("pls", k, scale, scale_y)

    def pcr(self, k: int | float, *, scale: bool = False) -> LatentFit:
        """Return the fit of `lsqcore.pcr`. Weights count as if their mean were 1."""
        return self._latent("pcr", k, scale, False)

    def __repr__(self) -> str:
        complete = self._sums[_COMPLETE][0]
        return (
            f"Accumulator(samples={self.n_samples}, variables={complete.variables}, "
            f"responses={complete.responses})"
        )


def _sums_around_gaps(x: Points, y: RealArray, weights: FloatArray | None) -> dict[int, _Sum]:
    usable = usable_rows(x, y, weights, "X")
    columns = y if y.ndim > 1 else y[:, None]
    present = ~np.isnan(columns)
    complete = usable & present.all(1)

    def over(rows: Any, responses: RealArray) -> _Sum:
        return _sum_of(x, responses, np.where(rows, 1.0 if weights is None else weights, 0))

    sums = {_COMPLETE: over(complete, columns)}
    if (rest := usable & ~complete).any():
        sums[_INCOMPLETE] = over(rest, columns[:, :0])
        for j in np.flatnonzero(present[rest].any(0)).tolist():
            sums[j] = over(rest & present[:, j], columns[:, j])
    return sums
