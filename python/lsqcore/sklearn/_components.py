"""PCA, PLS and PCR."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import cross_decomposition, decomposition
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted

from .._latent_fit import LatentFit
from .._pca import pca
from .._pls import pcr, pls
from ._shared import OnNumPy, Regressor, are_as_fitted, checked, keep, new_rows, responses


def _like(values: Any, X: Any) -> Any:
    return values.astype(np.float32) if X.dtype == np.float32 else values


class PCA(OnNumPy, decomposition.PCA):
    """scikit-learn's `PCA`, by `lsqcore.pca`. It is exact whichever `svd_solver` is named."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.__dict__.pop("result_", None)
        k = self.n_components
        if issparse(X) or isinstance(k, str) or k == 0:
            super().fit(X)
            return self
        x = checked(self, X, True, 2)
        if isinstance(k, int | np.integer) and k > min(x.shape):
            raise ValueError(
                f"n_components={k} must be between 0 and min(n_samples, n_features)={min(x.shape)}"
            )
        fit = pca(x, min(x.shape) if k is None else k)
        keep(self, fit)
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
            or not are_as_fitted((self.components_, fit.components), (self.mean_, fit.mean))
        ):
            return super().transform(X)
        x = new_rows(self, X)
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
        x, values, k = checked(self, X, True, 2), responses(self, y), self.n_components
        if not np.issubdtype(type(k), np.integer) or k > min(x.shape):
            raise ValueError(
                f"`n_components` must be a whole number up to {min(x.shape)}, got {k!r}"
            )
        fit = pls(x, values, k, scale=self.scale, scale_y=self.scale)
        weights, loadings = fit.x_weights, fit.y_loadings
        signs = np.sign(weights[abs(weights).argmax(0), range(fit.n_components)])
        self._signs, self._n_features_out = signs, k
        self.x_weights_, self.x_loadings_, self.x_rotations_, self.y_loadings_ = (
            _widened(part * signs, k)
            for part in (weights, fit.x_loadings, fit.x_rotations, loadings)
        )
        self.__dict__.pop("x_scores_", None)
        self.y_weights_, self.n_iter_ = self.y_loadings_, [1] * k
        keep(self, fit, fit.coef.reshape(x.shape[1], -1), fit._native.y_mean)
        return self

    @cached_property
    def x_scores_(self) -> Any:
        return _widened(self.result_.x_scores * self._signs, self._n_features_out)

    @property
    def y_scores_(self) -> Any:
        return _widened(self.result_.y_scores * self._signs, self._n_features_out)

    @property
    def y_rotations_(self) -> Any:
        return self.y_weights_ @ np.linalg.pinv(self.y_loadings_.T @ self.y_weights_, 1e-13)

    def predict(self, X: Any, copy: bool = True) -> Any:
        x, fit = new_rows(self, X), self.result_
        predicted = fit.predict(x)
        slopes = fit.coef.reshape(x.shape[1], -1).T
        if are_as_fitted((self.coef_, slopes), (self.intercept_, fit._native.y_mean)):
            return predicted
        return ((x - fit.x_mean) @ self.coef_.T + self.intercept_).reshape(predicted.shape)

    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        x = new_rows(self, X)
        fit, count = self.result_, self._n_features_out
        scores = _widened(fit.transform(x) * self._signs, count)
        if not are_as_fitted((self.x_rotations_, _widened(fit.x_rotations * self._signs, count))):
            scores = (x - fit.x_mean) / fit.x_scale @ self.x_rotations_
        if y is None:
            return scores
        values = responses(self, y).reshape(len(x), -1)
        return scores, (values - self.intercept_) / self.result_._native.y_scale @ self.y_rotations_

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        check_is_fitted(self)
        fit = self.result_
        x = check_array(X, input_name="X") @ self.x_loadings_.T * fit.x_scale + fit.x_mean
        if y is None:
            return x
        values = check_array(y, input_name="y") @ self.y_loadings_.T
        return x, values * fit._native.y_scale + self.intercept_


class PCR(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Regressor):
    """`lsqcore.pcr`, in place of `PCA` followed by `LinearRegression`.

    `n_components` is a count, a share of the variance, or None for all. After fitting it has
    `coef_`, `intercept_`, `components_` and `n_components_`.
    """

    def __init__(self, n_components: int | float | None = None, *, scale: bool = False) -> None:
        self.n_components, self.scale = n_components, scale

    def fit(self, X: Any, y: Any) -> Self:
        x, k = checked(self, X, True, 2), self.n_components
        fit = pcr(x, responses(self, y), x.shape[1] if k is None else k, scale=self.scale)
        keep(self, fit, fit.coef, fit.intercept)
        self.components_ = np.array(fit.x_weights.T)
        self.n_components_ = self._n_features_out = fit.n_components
        return self

    def transform(self, X: Any) -> Any:
        x = new_rows(self, X)
        return self.result_.transform(x)
