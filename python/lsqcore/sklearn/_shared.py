"""Input checks and base classes for the estimators."""

from typing import Any

import numpy as np
from sklearn.base import (
    BaseEstimator,
    MultiOutputMixin,
    RegressorMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._arrays import is_plain_frame


def checked(estimator: Any, X: Any, reset: bool, least_rows: int = 1) -> Any:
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


def new_rows(estimator: Any, X: Any) -> Any:
    if "result_" not in vars(estimator):
        check_is_fitted(estimator)
    return checked(estimator, X, False)


def responses(estimator: Any, y: Any) -> Any:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    if type(y) is np.ndarray and y.dtype.kind == "f":
        return y
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def keep(estimator: Any, result: Any, coef: Any = None, intercept: Any = None) -> None:
    """Store a fresh result, with the feature names, and coefficients as scikit-learn has them."""
    if (names := vars(estimator).get("feature_names_in_")) is not None:
        result.__dict__["_x_names" if hasattr(result, "_x_names") else "_names"] = tuple(names)
        for stale in ("names", "aliased"):
            result.__dict__.pop(stale, None)
    estimator.result_ = result
    if coef is not None:
        estimator.coef_, estimator.intercept_ = np.array(coef.T), np.array(intercept)[()]


def are_as_fitted(*pairs: tuple[Any, Any]) -> bool:
    """Users do assign to attributes, to flip a sign or to load coefficients."""
    for now, then in pairs:
        value = np.asarray(now)
        if (value.ndim and value.shape != np.shape(then)) or not (
            value == np.asarray(then, value.dtype)
        ).all():
            return False
    return True


class OnNumPy:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.array_api_support = False
        return tags


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    result_: Any

    def predict(self, X: Any) -> Any:
        x = new_rows(self, X)
        return self.result_.predict(x)
