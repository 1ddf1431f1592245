"""Linear, robust and polynomial regression."""

import warnings
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn import linear_model

from .. import _lsqcore
from .._arrays import as_real_array
from .._ols import ols
from .._options import checked_caps
from .._polyfit import polyfit
from .._results import RankWarning
from .._robust import MAX_ITER, TOL, robust_fit
from ._shared import OnNumPy, Regressor, are_as_fitted, checked, keep, new_rows, responses

Result = TypeVar("Result")
_TOL = 1e-6  # scikit-learn's default.


def _row_weights(sample_weight: Any, rows: int) -> Any:
    if sample_weight is None:
        return None
    weights = as_real_array(sample_weight, "sample_weight")
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight that is not zero")
    return np.full(rows, weights) if weights.ndim == 0 else weights


def _with_aliases(fit: Callable[[], Result]) -> Result:
    """One-hot columns beside an intercept are everyday input in a pipeline."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankWarning)
        return fit()


class LinearRegression(OnNumPy, linear_model.LinearRegression):
    """scikit-learn's `LinearRegression`, by `lsqcore.ols`.

    The default `tol` applies to features at unit length, so that those in very different units keep
    their coefficients.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.positive or issparse(X) or not self._fit_densely(X, y, sample_weight):
            self.__dict__.pop("result_", None)
            super().fit(X, y, sample_weight)
        return self

    def _fit_densely(self, X: Any, y: Any, sample_weight: Any) -> bool:
        """False if the fit rests on a direction so weak that scikit-learn should truncate it."""
        x, values = checked(self, X, True), responses(self, y)
        weights = _row_weights(sample_weight, len(x))
        fit = _with_aliases(lambda: ols(x, values, intercept=self.fit_intercept, weights=weights))
        model, tol = fit._model, getattr(self, "tol", _TOL)
        scaled, norm_ratio = model.conditioning()
        # A column as small as the rounding of the others is noise, as PCA gives past the rank.
        noise = (1.2e-7 if x.dtype == np.float32 else 1e-14) if tol == _TOL else 100 * tol * scaled
        if tol * scaled > 1 or noise * norm_ratio > 1:
            return False
        keep(self, fit._without_rows(), fit.coef, fit.intercept)
        self.rank_, self._most_rank = model.rank - model.has_constant, min(x.shape)
        self.__dict__.pop("singular_", None)
        if not self.fit_intercept:
            self.intercept_ = 0.0
        return True

    def __getattr__(self, name: str) -> Any:
        if name != "singular_" or "result_" not in vars(self):  # It can cost more than the fit.
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return np.pad(self.result_._model.singular_values(), (0, self._most_rank - self.rank_))

    def predict(self, X: Any) -> Any:
        fit = vars(self).get("result_")
        if (
            fit is None
            or issparse(X)
            or not are_as_fitted((self.coef_, fit.coef.T), (self.intercept_, fit.intercept))
        ):
            return super().predict(X)
        return fit.predict(new_rows(self, X))


class RobustRegression(Regressor):
    """`lsqcore.robust_fit`, with its parameters.

    After fitting it has `coef_`, `intercept_`, `scale_`, `outliers_` and `n_iter_`.
    """

    def __init__(
        self,
        *,
        loss: Any = "biweight",
        method: Any = "mm",
        cutoff: float | None = None,
        tuning: float | None = None,
        fit_intercept: bool = True,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Any = 0,
    ) -> None:
        self.loss, self.method, self.cutoff, self.tuning = loss, method, cutoff, tuning
        self.fit_intercept, self.max_iter, self.tol = fit_intercept, max_iter, tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any, weights: Any = None) -> Self:
        """`weights` are inverse variances, and not counts as `sample_weight` would be."""
        x, values, options = checked(self, X, True), responses(self, y), self.get_params()
        options["intercept"], options["rng"] = (
            options.pop("fit_intercept"),
            options.pop("random_state"),
        )
        fit = _with_aliases(lambda: robust_fit(x, values, weights=weights, **options))
        keep(self, fit, fit.coef, fit.intercept)
        self.scale_, self.outliers_ = fit.scale, fit.outliers
        self.n_iter_ = max(int(np.max(fit.n_iter)), 1)
        return self


class PolynomialRegression(Regressor):
    """`lsqcore.polyfit`, in place of `PolynomialFeatures` followed by `LinearRegression`.

    After fitting it has `powers_` and `coef_`, both without the constant, and `intercept_`. Where
    the points do not determine every term, as for 0/1 features, the coefficients have least norm.
    """

    def __init__(self, degree: int = 2, *, max_degrees: Any = None) -> None:
        self.degree, self.max_degrees = degree, max_degrees

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, values = checked(self, X, True), responses(self, y)
        weights = _row_weights(sample_weight, len(x))
        try:
            fit = polyfit(x, values, self.degree, max_degrees=self.max_degrees, weights=weights)
        except _lsqcore.TooFewPoints:
            self.powers_ = _powers(x.shape[1], self.degree, self.max_degrees)
            plain = _with_aliases(lambda: ols(self._terms(x), values, weights=weights))
            self.result_ = plain._without_rows()
            self.coef_, self.intercept_ = np.array(plain.coef.T), np.array(plain.intercept)[()]
        else:
            self.powers_ = fit.powers[1:]
            keep(self, fit._without_rows(), fit.coef[1:], fit.coef[0])
        return self

    def _terms(self, x: Any) -> Any:
        wide = x.astype(np.float64)
        return np.column_stack([np.prod(wide**powers, axis=1) for powers in self.powers_])

    def predict(self, X: Any) -> Any:
        x = new_rows(self, X)
        return self.result_.predict(x if hasattr(self.result_, "powers") else self._terms(x))


def _powers(variables: int, degree: int, caps: Any) -> Any:
    return _lsqcore.polynomial_powers(variables, degree, checked_caps(caps)).reshape(-1, variables)[
        1:
    ]
