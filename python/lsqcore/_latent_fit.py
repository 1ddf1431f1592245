"""The result of `pls` and `pcr`."""

import operator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, Names, RealArray, as_real_array, require_columns
from ._results import Frozen, Text, by_row, public, statistic
from ._summary import table


@public
class LatentFit(Frozen):
    """A regression on a few scores of `X`. It also holds the models with fewer components.

    Weights, loadings and scores have a column for each component, and refer to the centred and
    scaled data. With `q` responses, what depends on the response gains a last axis.
    """

    model: str  # "pls" or "pcr"
    _native: _lsqcore.LatentModel
    _names: Names
    _omit: bool
    _asked: int  # The k of the call. Past the rank, the model stays the same.
    _y: FloatArray  # NaN in rows that were left out.
    _scores: FloatArray

    @classmethod
    def _of(
        cls,
        model: str,
        native: _lsqcore.LatentModel,
        names: Names,
        omit: bool,
        y: FloatArray,
        scores: FloatArray,
        asked: int | None,
    ) -> Self:
        """From an accumulator, `y` and `scores` have no rows."""
        fit, count = cls(), len(native.score_norms) if asked is None else asked
        fit.__dict__.update(
            model=model,
            _native=native,
            _names=names,
            _omit=omit,
            _y=y,
            _scores=scores,
            _asked=count,
        )
        return fit

    def _each(self, values: Any) -> Any:
        return values[..., 0][()] if self._y.ndim == 1 else values

    def _columns(self, values: FloatArray, rows: FloatArray) -> FloatArray:
        return values.reshape(self.n_components, len(rows)).T

    @statistic
    def n_components(self) -> int:
        """Fewer than were asked for, if that is the rank."""
        return len(self._native.score_norms)

    @statistic
    def n_samples(self) -> int:
        return self._native.samples

    @statistic
    def names(self) -> tuple[str, ...]:
        return self._names or tuple(f"x{v}" for v in range(len(self.x_mean)))

    @statistic
    def x_mean(self) -> FloatArray:
        return self._native.x_mean

    @statistic
    def x_scale(self) -> FloatArray:
        return self._native.x_scale

    def _count(self, k: int | None) -> int:
        if k is None:
            return len(self._native.score_norms)
        if not 0 <= operator.index(k) <= self._asked:
            raise ValueError(f"k must be from 0 to {self._asked}, as fitted, got {k}")
        return int(min(k, self.n_components))

    def coefficients(self, k: int | None = None) -> tuple[Any, Any]:
        """Return ``(coef, intercept)`` with the first `k` components, in the units of the data."""
        slopes = self._native.slopes(self._count(k)).reshape(-1, len(self.x_mean)).T
        return self._each(slopes), self._each(self._native.y_mean - self.x_mean @ slopes)

    @statistic
    def coef(self) -> Any:
        return self.coefficients()[0]

    @statistic
    def intercept(self) -> Any:
        return self.coefficients()[1]

    @statistic
    def standardized_coef(self) -> Any:
        """In standard deviations of the response, for one of the predictor."""
        native = self._native
        y_sizes = native.y_norms * native.y_scale
        slopes = self.coef.reshape(len(self.x_mean), -1) * (native.x_norms * self.x_scale)[:, None]
        return self._each(slopes / np.where(y_sizes > 0, y_sizes, 1))

    @statistic
    def x_weights(self) -> FloatArray:
        return self._columns(self._native.weights, self.x_mean)

    @statistic
    def x_rotations(self) -> FloatArray:
        """The centred and scaled `X` times these gives the scores."""
        return self._columns(self._native.rotations, self.x_mean)

    @statistic
    def x_loadings(self) -> FloatArray:
        return self._columns(self._native.x_loadings, self.x_mean)

    @statistic
    def y_loadings(self) -> FloatArray:
        """Of shape (q, k), also for one response."""
        return self._columns(self._native.y_loadings, self._native.y_mean)

    @statistic
    def x_scores(self) -> FloatArray:
        return by_row(self._scores)

    @statistic
    def y_scores(self) -> FloatArray:
        """What is left of `Y` before each component, regressed on that component's loadings."""
        left = (
            by_row(self._y).reshape(len(self._y), -1) - self._native.y_mean
        ) / self._native.y_scale
        scores = np.empty_like(self._scores)
        for j, loading in enumerate(self.y_loadings.T):
            size = np.hypot.reduce(loading, initial=0) or 1
            scores[:, j] = left @ (loading / size) / size
            left -= self._scores[:, j, None] * loading
        return scores

    def _shares(self, loadings: FloatArray, norms: FloatArray) -> Any:
        total = np.hypot.reduce(norms) or 1
        return np.square(loadings * self._native.score_norms / total).sum(axis=0)

    @statistic
    def x_variance_ratio(self) -> Any:
        """The share of the variance of `X` that each component explains."""
        return self._shares(self.x_loadings, self._native.x_norms)

    @statistic
    def y_variance_ratio(self) -> Any:
        """The same for all the responses together."""
        return self._shares(self.y_loadings, self._native.y_norms)

    @statistic
    def r2(self) -> Any:
        """Of each response, on the fitted rows. It is 1 for a constant one."""
        totals = self._native.y_norms
        left = self._native.residual_norms[-len(totals) :] if self.n_components else totals
        return self._each(1 - np.square(left / np.where(totals > 0, totals, 1)))

    @statistic
    def vip(self) -> Any:
        """Each predictor's importance in the projection. The mean of the squares is 1."""
        shares = self.y_variance_ratio
        return np.sqrt(len(self.x_mean) * self.x_weights**2 @ shares / (shares.sum() or 1))

    @statistic
    def fitted(self) -> Any:
        native = self._native
        return self._each(native.y_mean + self.x_scores @ self.y_loadings.T * native.y_scale)

    @statistic
    def residuals(self) -> Any:
        return self._y - self.fitted

    def _rows(self, X: ArrayLike) -> tuple[RealArray, Any]:
        """Return a table, and the index that gives a result the shape of `X`."""
        require_columns(X, self._names)
        x = as_real_array(X, "X")
        if x.ndim == 2 or (x.ndim == 1 and len(self.x_mean) == 1):
            return x, slice(None)
        if x.ndim != 1:
            raise ValueError(f"X must have shape (m, {len(self.x_mean)}), got shape {x.shape}")
        return x[None], 0

    def predict(self, X: ArrayLike, k: int | None = None) -> Any:
        """Return the responses by the first `k` components."""
        x, rows = self._rows(X)
        return self._each(self._native.predict(x, self._count(k), self._omit))[rows]

    def transform(self, X: ArrayLike, k: int | None = None) -> Any:
        """Return the first `k` scores."""
        x, rows = self._rows(X)
        return self._native.transform(x, self._count(k), self._omit, False)[0][rows]

    def hotelling_t2(self, X: ArrayLike, k: int | None = None) -> Any:
        """Return each row's sum of squared scores, each over its variance in the fit."""
        scores = self.transform(X, k)
        relative = scores / self._native.score_norms[: scores.shape[-1]]
        return np.square(relative).sum(axis=-1) * (self.n_samples - 1)

    def q_residuals(self, X: ArrayLike, k: int | None = None) -> Any:
        """Return the sum of squares of what the scores leave of each centred and scaled row."""
        x, rows = self._rows(X)
        return np.square(self._native.transform(x, self._count(k), self._omit, True)[1])[rows]

    def summary(self) -> Text:
        """Return the shares of the variance that the components explain."""
        x, y = self.x_variance_ratio, self.y_variance_ratio
        shares = np.column_stack([x, x.cumsum(), y, y.cumsum()])
        rows = [[str(j), *(f"{share:.2%}" for share in row)] for j, row in enumerate(shares, 1)]
        title = f"{self.model.upper()} on {self.n_samples} rows of {len(self.x_mean)} predictors"
        return Text(
            "\n".join([title, "", *table([["Component", "X", "So far", "Y", "So far"], *rows])])
        )

    def __repr__(self) -> str:
        return (
            f"LatentFit(model={self.model!r}, components={self.n_components}, "
            f"y_variance={self.y_variance_ratio.sum():.6g})"
        )
