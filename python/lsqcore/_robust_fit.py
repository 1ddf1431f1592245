"""The result of a robust fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import FloatArray
from ._lsqcore import RobustModel
from ._options import Loss
from ._regression import Regression
from ._results import cached, public, statistic
from ._robust_statistics import robust_r2
from ._summary import number


@public
class RobustFit(Regression):
    """A fit that resists outliers. With `q` responses, each attribute gains a last axis.

    `stderr`, `tvalues`, `pvalues`, `cov` and `conf_int` go with `coef`, and are asymptotic.
    """

    _model: RobustModel
    _robust_weights: FloatArray
    _loss: Loss
    _method: str
    _cutoff: float | None

    _NOT_FITTED = "too few observations to fit, or too few within the cutoff"

    def _each(self, values: Any) -> Any:
        return values[0] if self._is_single else values

    @cached
    def scale(self) -> Any:
        """The robust standard deviation of the noise, at weight 1. Zero for an exact fit."""
        return self._each(self._model.scales)

    @statistic
    def robust_weights(self) -> FloatArray:
        """What the loss gives each row, from 0 to 1. Zero in rows that were left out."""
        return self._robust_weights

    @statistic
    def outliers(self) -> Any:
        """Rows that the biweight rejects. For another loss, rows that lie as far out."""
        return (self._robust_weights <= self._model.outlier_weight) & self._counted

    @statistic
    def converged(self) -> Any:
        return self._each(self._model.converged.astype(bool))

    @statistic
    def n_iter(self) -> Any:
        """The reweighting steps, not counting those that found the start."""
        return self._each(self._model.iterations.astype(int))

    @statistic
    def n_observations(self) -> Any:
        """The rows that have a positive weight and no gap, outliers included."""
        return self._each(self._model.observations)

    @statistic
    def rank(self) -> Any:
        """The number of independent terms, the intercept included."""
        return self._each(self._model.ranks)

    @statistic
    def full_cov(self) -> Any:
        """The covariance of the intercept, if there is one, and `coef`."""
        model = self._model
        roots = model.covariance_root().reshape(model.responses, model.terms, model.terms)
        roots = roots * model.scales[:, None, None]
        return self._gather(lambda _: np.moveaxis(roots.mT @ roots, 0, -1))

    @property
    def _prior(self) -> Any:
        """The prior weights, shaped to broadcast against the residuals."""
        if self.weights is None:
            return 1.0
        return self.weights if self._is_single else self.weights[..., None]

    @property
    def _counted(self) -> Any:
        return ~np.isnan(self._residuals) & (self._prior > 0)

    @statistic
    def r2(self) -> Any:
        """The share of the variance that is explained, among rows under biweight weights.

        It is that of Renaud and Victoria-Feser (2010), and agrees with the usual one on clean data.
        """
        return robust_r2(
            self._fitted,
            self._residuals,
            self._prior,
            self.scale,
            self._axes,
            self._model.has_constant,
        )

    @cached
    def _noise(self) -> Any:
        return np.where(self.dof > 0, self.scale, np.nan)

    def _variance_at(self, X: Any) -> Any:
        arguments, shape = self._at(X)
        return self._gather(
            lambda model: model.leverage(*arguments).reshape(*shape, model.responses)
        )

    def _aliased_in(self, response: int) -> list[int]:
        return self._model.aliased_in(response)

    def _verdict(self, pick: Callable[[Any], Any]) -> list[str]:
        fixed = "" if self._cutoff is None else f" at the cutoff {number(self._cutoff)}"
        state = "converged" if pick(self.converged) else "not converged"
        steps = pick(self.n_iter)
        return [
            f"{self._method.upper()}-estimate, {self._loss} loss{fixed}: "
            f"{state} after {steps} step{'s' * int(steps != 1)}",
            f"Robust scale: {number(pick(self.scale))} on {pick(self.dof)} degrees of freedom",
            f"Robust R-squared: {number(pick(self.r2))}",
            f"Outliers: {pick(self.outliers).sum()} of {pick(self.n_observations)}",
        ]
