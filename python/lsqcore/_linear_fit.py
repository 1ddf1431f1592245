"""The result of `ols` and `polyfit`: statistics from the factor."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from . import _lsqcore, _statistics
from ._lsqcore import LinearModel
from ._regression import Regression
from ._results import public, statistic
from ._summary import number, probability


@public
class LinearFit(Regression):
    """A least-squares fit. With `q` responses, each per-response attribute gains a last axis.

    `stderr`, `tvalues`, `pvalues`, `cov` and `conf_int` go with `coef`. They are NaN for aliased
    columns, and when there are no degrees of freedom.
    """

    _model: LinearModel
    _summed_log_weights: Any = 0.0  # For a fit that keeps no weights.

    def _without_rows(self) -> Self:
        """A copy that is as small as the fit of an accumulator."""
        none = np.empty((0, *self._fitted.shape[self._axes :]))
        fit = type(self)()
        fit.__dict__.update(
            self.__getstate__(), _fitted=none, _residuals=none, _weights=None, _axes=1
        )
        fit.__dict__["_summed_log_weights"] = self._log_weights
        return fit

    def _of_rows(self, value_of: Callable[[LinearModel], Any], missing: float = np.nan) -> Any:
        """As `_gather`, for what differs between responses only through their gaps."""
        if self._is_single or not self._omit:
            return value_of(self._model)
        return self._gather(lambda model: np.asarray(value_of(model))[..., None], missing)

    def _by_response(self, values: Any) -> Any:
        """Let a result of `_of_rows` broadcast against per-response values."""
        return values if self._is_single or self._omit else np.asarray(values)[..., None]

    @statistic
    def full_cov(self) -> Any:
        """The covariance of the intercept, if there is one, and `coef`."""

        def correlation(model: LinearModel) -> Any:
            root = model.covariance_root().reshape(model.rank, model.terms)
            root = root / np.hypot.reduce(root, axis=0, initial=0)
            return root.T @ root

        return self._by_response(self._of_rows(correlation)) * self._errors * self._errors[:, None]

    @statistic
    def n_observations(self) -> Any:
        """The rows that have a positive weight and no gap."""
        return self._of_rows(lambda model: model.observations, 0)

    @statistic
    def rank(self) -> Any:
        """The number of independent terms, the intercept included."""
        return self._of_rows(lambda model: model.rank, 0)

    @statistic
    def rss(self) -> Any:
        return self._gather(lambda model: model.rss)

    @statistic
    def _residual_norm(self) -> Any:
        return self._gather(lambda model: model.residual_norms)

    @statistic
    def _explained_norm(self) -> Any:
        return self._gather(lambda model: model.explained_norms)

    @statistic
    def sigma(self) -> Any:
        """The residual standard error, ``sqrt(rss / dof)``."""
        return np.where(self.dof > 0, self._residual_norm / np.sqrt(self.dof), np.nan)

    @statistic
    def r2(self) -> Any:
        """1 - RSS/TSS. Without a constant term, TSS is taken about zero."""
        total = np.hypot(self._residual_norm, self._explained_norm)
        return _statistics.r_squared(self._residual_norm, total)

    @statistic
    def adjusted_r2(self) -> Any:
        total_dof = self.n_observations - self._model.has_constant
        return np.where(self.dof > 0, 1 - (1 - self.r2) * total_dof / self.dof, np.nan)

    @statistic
    def explained_variance(self) -> Any:
        """(TSS - RSS) / (n - 1). With `residual_variance` it sums to the variance of y."""
        return self._explained_norm**2 / (self.n_observations - 1)

    @statistic
    def residual_variance(self) -> Any:
        """RSS / (n - 1). The unbiased estimate of the noise variance is ``sigma**2``."""
        return self.rss / (self.n_observations - 1)

    @statistic
    def _model_dof(self) -> Any:
        return self.rank - self._model.has_constant

    @statistic
    def f_statistic(self) -> Any:
        """Against the model of a constant alone, or of zero if this one has no constant."""
        return _statistics.f_ratio(
            self._explained_norm, self._model_dof, self._residual_norm, self.dof
        )

    @statistic
    def f_pvalue(self) -> Any:
        return np.asarray(_lsqcore.f_tail(self.f_statistic, self._model_dof, self.dof))

    @property
    def _log_weights(self) -> Any:
        if self._weights is None:
            return self._summed_log_weights
        if not self._omit:
            return _statistics.sum_of_logs(self._weights)
        by_response = self._residuals.reshape(len(self._weights), -1).T
        sums = [_statistics.sum_of_logs(self._weights[~np.isnan(r)]) for r in by_response]
        return np.reshape(sums, np.shape(self.rss))

    @statistic
    def log_likelihood(self) -> Any:
        return _statistics.log_likelihood(
            self._residual_norm, self.n_observations, self._log_weights
        )

    @statistic
    def aic(self) -> Any:
        """As in R, which counts the variance as a parameter."""
        return _statistics.information(self.log_likelihood, self.rank, 2)

    @statistic
    def bic(self) -> Any:
        return _statistics.information(self.log_likelihood, self.rank, np.log(self.n_observations))

    def leverage(self, X: Any) -> Any:
        """Return the variance of each prediction over ``sigma**2``.

        At the fitted rows, this times their weights is the diagonal of the hat matrix. It is
        infinite at a point whose prediction rests on how aliased columns were split.
        """
        arguments, shape = self._at(X)
        return self._of_rows(lambda model: model.leverage(*arguments).reshape(shape))[()]

    @statistic
    def _noise(self) -> Any:
        return self.sigma

    def _variance_at(self, X: Any) -> Any:
        return self._by_response(self.leverage(X))

    def _aliased_in(self, response: int) -> list[int]:
        numbers = np.arange(np.size(self.rss))
        return next(model.aliased for model, group in self._parts if response in numbers[group])

    def _verdict(self, pick: Callable[[Any], Any]) -> list[str]:
        dof, uncentred = pick(self.dof), "" if self._model.has_constant else " (uncentred)"
        return [
            f"Residual standard error: {number(pick(self.sigma))} on {dof} degrees of freedom",
            f"R-squared{uncentred}: {number(pick(self.r2))}, "
            f"adjusted: {number(pick(self.adjusted_r2))}",
            f"F-statistic: {number(pick(self.f_statistic))} on {pick(self._model_dof)} and "
            f"{dof} DF, p-value: {probability(pick(self.f_pvalue))}",
            f"AIC: {number(pick(self.aic), 6)}, BIC: {number(pick(self.bic), 6)}",
        ]
