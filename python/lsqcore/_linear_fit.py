"""The result of `ols` and `polyfit`: statistics from the factor, and values at new points."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore, _statistics, _summary
from ._arrays import FloatArray, Names, RealArray, as_real_array
from ._lsqcore import LinearModel
from ._observations import Points, table_points
from ._results import Frozen, Text, cached, read_only, statistic

Part = tuple[LinearModel, list[int] | slice]


class LinearFit(Frozen):
    """A least-squares fit. With `q` responses, each per-response attribute gains a last axis.

    `stderr`, `tvalues`, `pvalues`, `cov` and `conf_int` go with `coef`. They are NaN for aliased
    columns, and when there are no degrees of freedom.
    """

    _parts: list[Part]  # One model for each set of responses that have the same gaps.
    _model: LinearModel  # The first of them.
    _first: int  # The term at which `coef` starts.
    _fitted: FloatArray
    _residuals: FloatArray
    _weights: FloatArray | None
    _axes: int  # How many axes of _fitted number the rows.
    _is_single: bool
    _x_names: Names
    _y_names: Names
    _omit: bool

    _X_NAME = "X"
    _TAKES_GRIDS = False

    def _gather(self, values_of: Callable[[LinearModel], Any], missing: float = np.nan) -> Any:
        """Join the models' values, whose last axis numbers their responses or has length 1."""
        if self._is_single:
            return values_of(self._model)[..., 0]
        joined = None
        for model, responses in self._parts:
            values = values_of(model)
            if values.shape[-1] == self._fitted.shape[-1]:
                return values
            if joined is None:
                joined = np.full(
                    (*values.shape[:-1], self._fitted.shape[-1]), missing, values.dtype
                )
            joined[..., responses] = values
        return joined

    def _by_term(self, values_of: Callable[[LinearModel], FloatArray]) -> Any:
        """As `_gather`, for a read-only array that holds all the terms of each response in turn."""
        if self._is_single:
            return values_of(self._model)
        return read_only(
            self._gather(lambda model: values_of(model).reshape(model.responses, model.terms).T)
        )

    def _of_rows(self, value_of: Callable[[LinearModel], Any], missing: float = np.nan) -> Any:
        """As `_gather`, for what differs between responses only through their gaps."""
        if self._is_single or not self._omit:
            return value_of(self._model)
        return self._gather(lambda model: np.asarray(value_of(model))[..., None], missing)

    def _by_response(self, values: Any) -> Any:
        """Let a result of `_of_rows` broadcast against per-response values."""
        return values if self._is_single or self._omit else np.asarray(values)[..., None]

    # Coefficients. The private forms cover every term, the constant first.

    @cached
    def _estimates(self) -> Any:
        return self._by_term(LinearModel.coefficients)

    @cached
    def _errors(self) -> Any:
        return self._by_term(LinearModel.standard_errors)

    @statistic
    def _t(self) -> Any:
        return np.where(
            (self._estimates == 0) & (self._errors == 0), 0, self._estimates / self._errors
        )

    @statistic
    def _p(self) -> Any:
        return _statistics.t_pvalue(self._t, self.dof)

    def _of_intercept(self, values: Any, otherwise: float) -> Any:
        return values[0] if self._first else np.full(values.shape[1:], otherwise)

    @cached
    def coef(self) -> Any:
        """The coefficients, in the units of the data."""
        return self._by_term(LinearModel.coefficients)[self._first :]

    @cached
    def stderr(self) -> Any:
        return self._errors[self._first :]

    @cached
    def tvalues(self) -> Any:
        return self._t[self._first :]

    @cached
    def pvalues(self) -> Any:
        """Two-sided, from Student's t."""
        return self._p[self._first :]

    @statistic
    def intercept(self) -> Any:
        """Zero if the model has no separate intercept."""
        return self._of_intercept(self._estimates, 0.0)

    @statistic
    def intercept_stderr(self) -> Any:
        return self._of_intercept(self._errors, 0.0)

    @statistic
    def intercept_tvalue(self) -> Any:
        return self._of_intercept(self._t, np.nan)

    @statistic
    def intercept_pvalue(self) -> Any:
        return self._of_intercept(self._p, np.nan)

    @statistic
    def full_cov(self) -> Any:
        """The covariance of the intercept, if there is one, and `coef`."""

        def correlation(model: LinearModel) -> Any:
            root = model.covariance_root().reshape(model.rank, model.terms)
            root = root / np.hypot.reduce(root, axis=0, initial=0)
            return root.T @ root

        return self._by_response(self._of_rows(correlation)) * self._errors * self._errors[:, None]

    @statistic
    def cov(self) -> Any:
        return self.full_cov[self._first :, self._first :]

    def conf_int(self, level: float = 0.95, *, intercept: bool = False) -> FloatArray:
        """Return a row ``[lower, upper]`` for each of `coef`, after the intercept's if asked."""
        margin = self._critical_t(level) * self._errors
        bounds = np.stack([self._estimates - margin, self._estimates + margin], axis=1)
        return bounds if intercept else bounds[self._first :]

    @statistic
    def names(self) -> tuple[str, ...]:
        """A name for each of `coef`."""
        return self._variable_names

    @property
    def _variable_names(self) -> tuple[str, ...]:
        count = self._model.variables
        labels = self._x_names or (("x",) if count == 1 else map(str, range(count)))
        # A label that is a bare position would read as a number in an equation.
        return tuple(f"x{v}" if label == str(v) else label for v, label in enumerate(labels))

    @statistic
    def aliased(self) -> tuple[str, ...]:
        """The names of the columns that are combinations of others, for any response."""
        terms = sorted({term for model, _ in self._parts for term in model.aliased})
        return tuple((("intercept",) * self._first + self.names)[term] for term in terms)

    # The fit as a whole.

    @statistic
    def fitted(self) -> FloatArray:
        return self._fitted

    @statistic
    def residuals(self) -> FloatArray:
        """``y - fitted``, unweighted. NaN in rows that were left out as gaps."""
        return self._residuals

    @statistic
    def weights(self) -> FloatArray | None:
        return (
            None
            if self._weights is None
            else self._weights.reshape(self._fitted.shape[: self._axes])
        )

    @statistic
    def n_observations(self) -> Any:
        """The rows that have a positive weight and no gap."""
        return self._of_rows(lambda model: model.observations, 0)

    @statistic
    def rank(self) -> Any:
        """The number of independent terms, the intercept included."""
        return self._of_rows(lambda model: model.rank, 0)

    @statistic
    def dof(self) -> Any:
        return self.n_observations - self.rank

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

    @statistic
    def log_likelihood(self) -> Any:
        weights = np.ones(1) if self._weights is None else self._weights
        log_weights = _statistics.sum_of_logs(weights)
        if self._omit and self._weights is not None:
            by_response = self._residuals.reshape(len(weights), -1).T
            sums = [_statistics.sum_of_logs(weights[~np.isnan(r)]) for r in by_response]
            log_weights = np.reshape(sums, np.shape(self.rss))
        return _statistics.log_likelihood(self._residual_norm, self.n_observations, log_weights)

    @statistic
    def aic(self) -> Any:
        """As in R, which counts the variance as a parameter."""
        return _statistics.information(self.log_likelihood, self.rank, 2)

    @statistic
    def bic(self) -> Any:
        return _statistics.information(self.log_likelihood, self.rank, np.log(self.n_observations))

    # New points.

    def _new_points(self, x: Any) -> tuple[Points, tuple[int, ...]]:
        """Return the points, and the shape that one value for each should have."""
        count = self._model.variables
        if not hasattr(x, "columns"):
            array = as_real_array(x, self._X_NAME)
            if count == 1 and array.shape[1:] != (1,) and (array.ndim < 2 or self._TAKES_GRIDS):
                return Points((np.atleast_1d(array),), max(array.ndim, 1), None), array.shape
            if array.shape[-1:] != (count,):
                raise ValueError(
                    f"{self._X_NAME} must have shape (m, {count}), as in the fit, "
                    f"got shape {array.shape}"
                )
            # One row of a frame is a series, labelled by the frame's columns.
            labels = tuple(map(str, x.keys())) if array.ndim == 1 and hasattr(x, "keys") else None
            rows = np.atleast_2d(array)
            return Points((rows,), rows.ndim - 1, labels), array.shape[:-1]
        points = table_points(x, self._X_NAME)
        return points, points.shape

    def _at(self, x: Any) -> tuple[tuple[tuple[RealArray, ...], int, bool], tuple[int, ...]]:
        points, shape = self._new_points(x)
        if points.names is not None and self._x_names not in (None, points.names):
            raise ValueError(
                f"{self._X_NAME} must have the columns of the fit, {list(self._x_names or ())}, "
                f"in that order, got {list(points.names)}"
            )
        return (points.arrays, points.axes, self._omit), shape

    def predict(self, X: Any) -> Any:
        """Return the model's value at each point. NaN is an error unless the fit omitted gaps."""
        arguments, shape = self._at(X)
        return self._gather(
            lambda model: model.predict(*arguments).reshape(*shape, model.responses)
        )[()]

    def leverage(self, X: Any) -> Any:
        """Return the variance of each prediction over ``sigma**2``.

        At the fitted rows, this times their weights is the diagonal of the hat matrix. It is
        infinite at a point whose prediction rests on how aliased columns were split.
        """
        arguments, shape = self._at(X)
        return self._of_rows(lambda model: model.leverage(*arguments).reshape(shape))[()]

    def interval(
        self,
        X: Any,
        kind: Literal["confidence", "prediction"] = "confidence",
        level: float = 0.95,
        *,
        weights: ArrayLike = 1.0,
    ) -> tuple[Any, Any]:
        """Return ``(lower, upper)`` for the mean at each point, or for a new observation there.

        `weights` are those of the new observations, for a prediction interval.
        """
        if kind not in ("confidence", "prediction"):
            raise ValueError(f"kind must be 'confidence' or 'prediction', got {kind!r}")
        critical = self._critical_t(level)
        centre, variance = self.predict(X), self._by_response(self.leverage(X))
        if kind == "prediction":
            shape = np.shape(centre) if self._is_single else centre.shape[:-1]
            new = as_real_array(weights, "weights").astype(np.float64)
            if not np.all((new > 0) & np.isfinite(new)) or new.shape not in ((), shape):
                raise ValueError(
                    f"weights must be positive and finite: one number, or of shape {shape}"
                )
            variance = variance + 1 / (new if self._is_single else new[..., None])
        with np.errstate(all="ignore"):
            margin = np.where(np.isinf(variance), np.inf, critical * self.sigma * np.sqrt(variance))
            return centre - margin, centre + margin

    def _critical_t(self, level: float) -> Any:
        _statistics.require_probability(level, "level")
        return _lsqcore.t_critical(level, self.dof)

    # Text.

    def summary(self) -> Text:
        """Return the table of coefficients and the statistics of the fit, laid out as in R."""
        return Text(_summary.summary(self))

    def equation(self, digits: int | None = None) -> Text:
        """Return the model as text. By default its digits give the fitted values to about six."""
        return Text(_summary.equation(self, digits))

    def _term_sizes(self) -> FloatArray:
        """Roughly how large each term is on the fitted rows."""
        return np.concatenate([np.ones(self._first), self._model.variable_sizes])

    def __repr__(self) -> str:
        rows = np.prod(self._fitted.shape[: self._axes])
        detail = f"r2={self.r2:.6g}" if self._is_single else f"responses={self._fitted.shape[-1]}"
        return f"{type(self).__name__}(rows={rows}, terms={self._model.terms}, {detail})"
