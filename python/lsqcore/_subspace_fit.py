"""The results of `pca`, `als` and `ppca`."""

import operator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import (
    FloatArray,
    Names,
    RealArray,
    as_array_with_nodata,
    require_columns,
)
from ._options import Seed, generator_of
from ._results import Frozen, Text, public, statistic
from ._summary import number, table


def variables_last(
    values: ArrayLike, name: str, channel_axis: int, nodata: float | None = None
) -> RealArray:
    array = as_array_with_nodata(values, name, nodata)
    if array.ndim == 0:
        raise ValueError(f"{name} must have an axis of variables, got a single number")
    if channel_axis == -1 or array.ndim == 1:
        return array
    if channel_axis not in range(-array.ndim, array.ndim):
        raise ValueError(f"channel_axis must be an axis of {name}, got {channel_axis!r}")
    return np.moveaxis(array, channel_axis, -1)


@public
class SubspaceFit(Frozen):
    """Orthonormal axes through the mean. Variances divide by ``n - 1``.

    If the fit was standardised, all but `mean`, `scale` and `inverse_transform` are in those units.
    """

    _native: _lsqcore.Subspace
    _names: Names
    _channel_axis: int
    _nodata: float | None
    _allows_nan: bool

    @classmethod
    def _of(
        cls,
        native: _lsqcore.Subspace,
        names: Names,
        channel_axis: int,
        nodata: float | None,
        nan: bool,
    ) -> Self:
        fit = cls()
        fit.__dict__.update(
            _native=native,
            _names=names,
            _channel_axis=channel_axis,
            _nodata=nodata,
            _allows_nan=nan,
        )
        return fit

    @statistic
    def n_samples(self) -> int:
        """The rows or pixels that were fitted."""
        return self._native.samples

    @statistic
    def n_components(self) -> int:
        return len(self._native.axis_deviations)

    @statistic
    def names(self) -> tuple[str, ...]:
        return self._names or tuple(f"x{v}" for v in range(len(self.mean)))

    @statistic
    def mean(self) -> FloatArray:
        return self._native.mean

    @statistic
    def scale(self) -> FloatArray:
        """What each variable was divided by."""
        return self._native.scale

    @statistic
    def components(self) -> FloatArray:
        """One axis in each row. Its largest entry is positive."""
        return self._native.components.reshape(self.n_components, -1)

    @statistic
    def explained_variance(self) -> Any:
        return self._native.axis_deviations**2

    @statistic
    def singular_values(self) -> Any:
        return self._native.axis_deviations * np.sqrt(self.n_samples - 1)

    @statistic
    def explained_variance_ratio(self) -> Any:
        """Each axis's share of the inertia. Zero if the data are constant."""
        deviations = self._native.axis_deviations
        total = np.hypot.reduce(deviations, initial=self._native.residual_deviation)
        return (deviations / (total or 1)) ** 2

    @statistic
    def reconstruction_errors(self) -> Any:
        """The sum of squared errors of the fitted samples, with 1, 2, ..., k axes."""
        lost = np.append(self.explained_variance[1:], np.square(self._native.residual_deviation))
        return np.cumsum(lost[::-1])[::-1] * (self.n_samples - 1)

    @statistic
    def projector(self) -> Any:
        return self.components.T @ self.components

    @statistic
    def correlation(self) -> Any:
        """Of each variable with the scores on each axis: (p, k). Zero for a constant variable."""
        deviations = self._native.deviations[:, None]
        loadings = self.components.T * self._native.axis_deviations
        return np.where(deviations > 0, loadings / deviations, 0).clip(-1, 1)

    @statistic
    def variable_cos2(self) -> Any:
        """The squared correlations. The first r of a row sum to how well r axes represent it."""
        return self.correlation**2

    @statistic
    def variable_contributions(self) -> Any:
        """The squared entries of the axes: (p, k). Each column sums to 1."""
        return self.components.T**2

    def _project(self, X: ArrayLike, k: int | None, with_distances: bool) -> tuple[Any, Any]:
        """Return the scores with their axis last, and each sample's distance from the subspace."""
        require_columns(X, self._names)
        x = variables_last(X, "X", self._channel_axis, self._nodata)
        axes = self.n_components if k is None else operator.index(k)
        scores, distances = self._native.transform(
            x if x.ndim > 1 else x[None], axes, self._nodata, self._allows_nan, with_distances
        )
        return (scores, distances) if x.ndim > 1 else (scores[0], distances[:1].sum())

    def _as_given(self, values: FloatArray) -> FloatArray:
        if self._channel_axis == -1 or values.ndim == 1:
            return values
        return np.moveaxis(values, -1, self._channel_axis)

    def transform(self, X: ArrayLike, k: int | None = None) -> FloatArray:
        """Return the scores on the first `k` axes, in place of the variables or bands."""
        return self._as_given(self._project(X, k, False)[0])

    def inverse_transform(self, scores: ArrayLike) -> FloatArray:
        """Rebuild samples from their scores on the first few axes. NaN carries through."""
        values = variables_last(scores, "scores", self._channel_axis)
        if values.ndim == 1:
            return self._native.inverse_transform(values[None]).reshape(-1)
        return self._as_given(self._native.inverse_transform(values))

    def sample_cos2(self, X: ArrayLike) -> FloatArray:
        """Return the share of each sample's squared distance from the mean that is on each axis."""
        scores, distances = self._project(X, None, True)
        lengths = np.hypot(np.hypot.reduce(scores, -1), distances)[..., None]
        return self._as_given((scores / np.where(lengths == 0, 1, lengths)) ** 2)

    def loss(self, X: ArrayLike) -> float:
        """Return the sum of the squared errors of reconstructing `X`, over what is not missing."""
        return float(np.nansum(np.square(self._project(X, None, True)[1])))

    def summary(self) -> Text:
        """Return a table of the inertia on each axis."""
        ratios = self.explained_variance_ratio
        columns = zip(self.explained_variance, ratios, np.cumsum(ratios), strict=True)
        rows = [
            [str(j), number(v), f"{r:.2%}", f"{c:.2%}"] for j, (v, r, c) in enumerate(columns, 1)
        ]
        return Text("\n".join(table([["Axis", "Variance", "Share", "Cumulative"], *rows])))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(samples={self.n_samples}, variables={len(self.mean)}, "
            f"components={self.n_components}, inertia={self.explained_variance_ratio.sum():.4g})"
        )


@public
class AlsFit(SubspaceFit):
    """A `SubspaceFit` that also takes samples with gaps, and fits them on their other entries."""

    converged: bool
    _scores: FloatArray
    _losses: FloatArray

    @statistic
    def scores(self) -> FloatArray:
        return self._scores

    @statistic
    def loss_history(self) -> FloatArray:
        """The sum of squared residuals after each half step. With gaps it includes the penalty."""
        return self._losses

    @statistic
    def n_iter(self) -> int:
        return len(self._losses) // 2

    def reconstruct(self) -> FloatArray:
        """Return the fitted table, which has a prediction in every gap."""
        return self.inverse_transform(self._scores)


@public
class PpcaFit(SubspaceFit):
    """A `SubspaceFit` with the Gaussian model ``x = mean + loadings @ z + noise``."""

    @statistic
    def _deviations(self) -> Any:
        """By maximum likelihood: along each axis, and last along any other direction."""
        n, spare = self.n_samples, len(self.mean) - self.n_components
        noise = self._native.residual_deviation / np.sqrt(spare)
        return np.append(self._native.axis_deviations, noise) * np.sqrt((n - 1) / n)

    @statistic
    def noise_variance(self) -> Any:
        """The mean of all p - k discarded eigenvalues, with the divisor n."""
        return self._deviations[-1] ** 2

    @statistic
    def unbiased_noise_variance(self) -> Any:
        """The residual sum of squares over (n - 1 - k)(p - k)."""
        return self.noise_variance * self.n_samples / (self.n_samples - 1 - self.n_components)

    @statistic
    def loadings(self) -> Any:
        """Of shape (p, k)."""
        along, noise = self._deviations[:-1], self._deviations[-1]
        return self.components.T * (np.sqrt(np.maximum(along - noise, 0)) * np.sqrt(along + noise))

    def log_likelihood(self, X: ArrayLike) -> float:
        """Return the sum of the samples' log densities."""
        return float(np.nansum(self.score_samples(X)))

    def score_samples(self, X: ArrayLike) -> Any:
        """Return the log density of each sample."""
        along, noise, p = self._deviations[:-1], self._deviations[-1], len(self.mean)
        if not noise > 2e-15 * along[0]:
            raise ValueError("the noise is lost in rounding, so there is no density; lower k")
        scores, distances = self._project(X, None, True)
        squares = np.square(scores / along).sum(-1) + np.square(distances / noise)
        log_volume = np.log(along).sum() + (p - len(along)) * np.log(noise)
        return -squares / 2 - log_volume - p * np.log(2 * np.pi) / 2

    def sample(self, n: int, rng: Seed = 0) -> Any:
        """Return `n` rows drawn from the model, or columns if the bands came first."""
        generator = generator_of(rng)
        signal = generator.standard_normal((n, self.n_components)) @ self.loadings.T
        rows = self.mean + signal + self._deviations[-1] * generator.standard_normal(signal.shape)
        return rows.T if self._channel_axis == 0 else rows
