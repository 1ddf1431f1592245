"""Estimators for scikit-learn.

`LinearRegression`, `PCA` and `PLSRegression` are subclasses of scikit-learn's, with its parameters,
defaults and attributes. They pass sparse input, and the few options that lsqcore has no method for,
on to it. Each estimator keeps lsqcore's own result as `result_`; a least-squares one is without its
rows, which would make the estimator as large as the data.
"""

import warnings
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn import cross_decomposition, decomposition, linear_model
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _lsqcore
from ._arrays import as_real_array, is_plain_frame
from ._latent_fit import LatentFit
from ._ols import ols
from ._pca import pca
from ._pls import pcr, pls
from ._polyfit import checked_caps, polyfit
from ._results import RankWarning
from ._robust import MAX_ITER, TOL, robust_fit

__all__ = [
    "PCA",
    "PCR",
    "LinearRegression",
    "PLSRegression",
    "PolynomialRegression",
    "RobustRegression",
]

Result = TypeVar("Result")
_TOL = 1e-6  # scikit-learn's default.


def _checked(estimator: Any, X: Any, reset: bool, least_rows: int = 1) -> Any:
    """As `validate_data`, which also keeps the feature names, less its pass in search of NaN."""
    if (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype.kind == "f"
        and len(X) >= least_rows
        and X.size
    ):
        if reset:
            estimator.n_features_in_ = X.shape[1]
            vars(estimator).pop("feature_names_in_", None)
        if X.shape[1] == estimator.n_features_in_ and "feature_names_in_" not in vars(estimator):
            return X
    if is_plain_frame(X) and len(X) >= least_rows:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return X.to_numpy()
    return validate_data(
        estimator, X, reset=reset, ensure_all_finite=False, ensure_min_samples=least_rows
    )


def _new_rows(estimator: Any, X: Any) -> Any:
    if "result_" not in vars(estimator):
        check_is_fitted(estimator)
    return _checked(estimator, X, False)


def _responses(estimator: Any, y: Any) -> Any:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    if type(y) is np.ndarray and y.dtype.kind == "f":
        return y
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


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


def _keep(estimator: Any, result: Any, coef: Any = None, intercept: Any = None) -> None:
    """Store a fresh result, with the feature names, and coefficients as scikit-learn has them."""
    if (names := vars(estimator).get("feature_names_in_")) is not None:
        result.__dict__["_x_names" if hasattr(result, "_x_names") else "_names"] = tuple(names)
        for stale in ("names", "aliased"):
            result.__dict__.pop(stale, None)
    estimator.result_ = result
    if coef is not None:
        estimator.coef_, estimator.intercept_ = np.array(coef.T), np.array(intercept)[()]


def _are_as_fitted(*pairs: tuple[Any, Any]) -> bool:
    """Users do assign to attributes, to flip a sign or to load coefficients."""
    for now, then in pairs:
        value = np.asarray(now)
        if (value.ndim and value.shape != np.shape(then)) or not (
            value == np.asarray(then, value.dtype)
        ).all():
            return False
    return True


def _like(values: Any, X: Any) -> Any:
    return values.astype(np.float32) if X.dtype == np.float32 else values


class _OnNumPy:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.array_api_support = False
        return tags


class LinearRegression(_OnNumPy, linear_model.LinearRegression):
    """scikit-learn's `LinearRegression`, by `lsqcore.ols`.

    At the default `tol`, only directions that are lost in the rounding of `X` are dropped, so that
    features in very different units keep their coefficients.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.positive or issparse(X) or not self._fit_densely(X, y, sample_weight):
            self.__dict__.pop("result_", None)
            super().fit(X, y, sample_weight)
        return self

    def _fit_densely(self, X: Any, y: Any, sample_weight: Any) -> bool:
        """False if some direction is too weak to keep, although no column depends on others."""
        x, values = _checked(self, X, True), _responses(self, y)
        weights = _row_weights(sample_weight, len(x))
        fit = _with_aliases(lambda: ols(x, values, intercept=self.fit_intercept, weights=weights))
        model, least = fit._model, getattr(self, "tol", _TOL)
        if least == _TOL:
            least = min(
                least, max(x.shape) * np.finfo(x.dtype if x.dtype.kind == "f" else float).eps
            )
        if least * model.condition_bound() > 0.01:
            singular = model.singular_values()
            if len(singular) and singular[-1] < least * singular[0]:
                return False
        _keep(self, fit._without_rows(), fit.coef, fit.intercept)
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
            or not _are_as_fitted((self.coef_, fit.coef.T), (self.intercept_, fit.intercept))
        ):
            return super().predict(X)
        return fit.predict(_new_rows(self, X))


class _Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    result_: Any

    def predict(self, X: Any) -> Any:
        x = _new_rows(self, X)
        return self.result_.predict(x)


class RobustRegression(_Regressor):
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
        x, values, options = _checked(self, X, True), _responses(self, y), self.get_params()
        options["intercept"], options["rng"] = (
            options.pop("fit_intercept"),
            options.pop("random_state"),
        )
        fit = _with_aliases(lambda: robust_fit(x, values, weights=weights, **options))
        _keep(self, fit, fit.coef, fit.intercept)
        self.scale_, self.outliers_ = fit.scale, fit.outliers
        self.n_iter_ = max(int(np.max(fit.n_iter)), 1)
        return self


class PolynomialRegression(_Regressor):
    """`lsqcore.polyfit`, in place of `PolynomialFeatures` followed by `LinearRegression`.

    After fitting it has `powers_` and `coef_`, both without the constant, and `intercept_`. Where
    the points do not determine every term, as for 0/1 features, the coefficients have least norm.
    """

    def __init__(self, degree: int = 2, *, max_degrees: Any = None) -> None:
        self.degree, self.max_degrees = degree, max_degrees

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, values = _checked(self, X, True), _responses(self, y)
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
            _keep(self, fit._without_rows(), fit.coef[1:], fit.coef[0])
        return self

    def _terms(self, x: Any) -> Any:
        wide = x.astype(np.float64)
        return np.column_stack([np.prod(wide**powers, axis=1) for powers in self.powers_])

    def predict(self, X: Any) -> Any:
        x = _new_rows(self, X)
        return self.result_.predict(x if hasattr(self.result_, "powers") else self._terms(x))


def _powers(variables: int, degree: int, caps: Any) -> Any:
    return _lsqcore.polynomial_powers(variables, degree, checked_caps(caps)).reshape(-1, variables)[
        1:
    ]


class PCA(_OnNumPy, decomposition.PCA):
    """scikit-learn's `PCA`, by `lsqcore.pca`. It is exact whichever `svd_solver` is named."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.__dict__.pop("result_", None)
        k = self.n_components
        if issparse(X) or isinstance(k, str) or k == 0:
            super().fit(X)
            return self
        x = _checked(self, X, True, 2)
        if isinstance(k, int | np.integer) and k > min(x.shape):
            raise ValueError(
                f"n_components={k} must be between 0 and min(n_samples, n_features)={min(x.shape)}"
            )
        fit = pca(x, min(x.shape) if k is None else k)
        _keep(self, fit)
        self.n_samples_, self.n_components_ = fit.n_samples, fit.n_components
        for name in (
            "components",
            "mean",
            "explained_variance",
            "explained_variance_ratio",
            "singular_values",
        ):
            setattr(self, name + "_", _like(np.array(getattr(fit, name)), x))
        spare = min(x.shape) - fit.n_components
        self.noise_variance_ = (
            fit.reconstruction_errors[-1] / (len(x) - 1) / spare if spare else 0.0
        )
        return self

    def transform(self, X: Any) -> Any:
        fit = vars(self).get("result_")
        if (
            fit is None
            or issparse(X)
            or not _are_as_fitted((self.components_, fit.components), (self.mean_, fit.mean))
        ):
            return super().transform(X)
        x = _new_rows(self, X)
        scores = self.result_.transform(x)
        if self.whiten:
            deviations = np.sqrt(self.result_.explained_variance)
            scores /= np.maximum(deviations, np.finfo(float).eps * (deviations[0] or 1))
        return _like(scores, x)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).transform(X)


def _widened(values: Any, count: int) -> Any:
    """Components past the rank are columns of zeros."""
    spare = count - values.shape[1]
    return np.hstack([values, np.zeros((len(values), spare))]) if spare else values


class PLSRegression(cross_decomposition.PLSRegression):
    """scikit-learn's `PLSRegression`, by `lsqcore.pls`. It needs no `max_iter` or `tol`.

    As there, the prediction is ``(X - X.mean(0)) @ coef_.T + intercept_``.
    """

    result_: LatentFit

    def fit(self, X: Any, y: Any) -> Self:
        x, values, k = _checked(self, X, True, 2), _responses(self, y), self.n_components
        if not np.issubdtype(type(k), np.integer) or k > min(x.shape):
            raise ValueError(
                f"`n_components` must be a whole number up to {min(x.shape)}, got {k!r}"
            )
        fit = pls(x, values, k, scale=self.scale, scale_y=self.scale)
        weights, loadings = fit.x_weights, fit.y_loadings
        signs = np.sign(weights[abs(weights).argmax(0), range(fit.n_components)])
        self._signs, self._n_features_out = signs, k
        self.x_weights_, self.x_loadings_, self.x_rotations_, self.y_loadings_, self.x_scores_ = (
            _widened(part * signs, k)
            for part in (weights, fit.x_loadings, fit.x_rotations, loadings, fit.x_scores)
        )
        self.y_weights_, self.n_iter_ = self.y_loadings_, [1] * k
        _keep(self, fit, fit.coef.reshape(x.shape[1], -1), fit._native.y_mean)
        return self

    @property
    def y_scores_(self) -> Any:
        return _widened(self.result_.y_scores * self._signs, self._n_features_out)

    @property
    def y_rotations_(self) -> Any:
        return self.y_weights_ @ np.linalg.pinv(self.y_loadings_.T @ self.y_weights_, 1e-13)

    def predict(self, X: Any, copy: bool = True) -> Any:
        x, fit = _new_rows(self, X), self.result_
        predicted = fit.predict(x)
        slopes = fit.coef.reshape(x.shape[1], -1).T
        if _are_as_fitted((self.coef_, slopes), (self.intercept_, fit._native.y_mean)):
            return predicted
        return ((x - fit.x_mean) @ self.coef_.T + self.intercept_).reshape(predicted.shape)

    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        x = _new_rows(self, X)
        fit, count = self.result_, self._n_features_out
        scores = _widened(fit.transform(x) * self._signs, count)
        if not _are_as_fitted((self.x_rotations_, _widened(fit.x_rotations * self._signs, count))):
            scores = (x - fit.x_mean) / fit.x_scale @ self.x_rotations_
        if y is None:
            return scores
        values = _responses(self, y).reshape(len(x), -1)
        return scores, (values - self.intercept_) / self.result_._native.y_scale @ self.y_rotations_

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        check_is_fitted(self)
        fit = self.result_
        x = check_array(X, input_name="X") @ self.x_loadings_.T * fit.x_scale + fit.x_mean
        if y is None:
            return x
        values = check_array(y, input_name="y") @ self.y_loadings_.T
        return x, values * fit._native.y_scale + self.intercept_


class PCR(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Regressor):
    """`lsqcore.pcr`, in place of `PCA` followed by `LinearRegression`.

    `n_components` is a count, a share of the variance, or None for all. After fitting it has
    `coef_`, `intercept_`, `components_` and `n_components_`.
    """

    def __init__(self, n_components: int | float | None = None, *, scale: bool = False) -> None:
        self.n_components, self.scale = n_components, scale

    def fit(self, X: Any, y: Any) -> Self:
        x, k = _checked(self, X, True, 2), self.n_components
        fit = pcr(x, _responses(self, y), x.shape[1] if k is None else k, scale=self.scale)
        _keep(self, fit, fit.coef, fit.intercept)
        self.components_ = np.array(fit.x_weights.T)
        self.n_components_ = self._n_features_out = fit.n_components
        return self

    def transform(self, X: Any) -> Any:
        x = _new_rows(self, X)
        return self.result_.transform(x)
