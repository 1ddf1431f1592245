"""What least-squares and robust fits share: coefficients, their errors, and new points."""

import warnings
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _statistics, _summary
from ._arrays import FloatArray, Names, RealArray, as_real_array, require_names
from ._observations import Points, table_points
from ._results import Frozen, RankWarning, Text, by_row, cached, read_only, statistic

if TYPE_CHECKING:
    from ._lsqcore import Model

Part = tuple["Model", list[int] | slice]
_MOST_NAMED = 12
_COEFFICIENTS, _STANDARD_ERRORS = methodcaller("coefficients"), methodcaller("standard_errors")


class Regression(Frozen):
    """A linear model. With `q` responses, each per-response attribute gains a last axis.

    `stderr`, `tvalues`, `pvalues`, `cov` and `conf_int` go with `coef`. They are NaN for aliased
    columns, and when there are no degrees of freedom.
    """

    _parts: list[Part]  # One model for each set of responses that have the same gaps.
    _model: "Model"  # The first of them.
    _first: int  # The term at which `coef` starts.
    _fitted: FloatArray
    _residuals: FloatArray
    _weights: FloatArray | None
    _axes: int  # How many axes of _fitted number the rows.
    _is_single: bool
    _x_names: Names
    _y_names: Names
    _omit: bool

    # Each kind of fit supplies these.
    n_observations: Any
    rank: Any
    r2: Any
    full_cov: Any
    _noise: Any  # The standard deviation of an observation of weight 1.

    _X_NAME = "X"
    _TAKES_GRIDS = False
    _NOT_FITTED = "too few observations to fit"

    def _variance_at(self, X: Any) -> Any:
        """The variance of each prediction, over the square of `_noise`."""
        raise NotImplementedError

    def _aliased_in(self, response: int) -> list[int]:
        raise NotImplementedError

    def _verdict(self, pick: Callable[[Any], Any]) -> list[str]:
        """The closing lines of the summary, for the response that `pick` selects."""
        raise NotImplementedError

    @classmethod
    def _of(
        cls,
        parts: list[Part],
        fitted: FloatArray,
        residuals: FloatArray,
        points: Points,
        weights: FloatArray | None,
        omit: bool,
        y_names: Names,
        first: int,
    ) -> Self:
        fit = cls()
        state = fit.__dict__
        state["_parts"], state["_model"], state["_first"] = parts, parts[0][0], first
        state["_fitted"], state["_residuals"], state["_weights"] = fitted, residuals, weights
        state["_axes"], state["_is_single"] = points.axes, fitted.ndim == points.axes
        state["_x_names"], state["_y_names"], state["_omit"] = points.names, y_names, omit
        return fit

    def _gather(self, values_of: Callable[[Any], Any], missing: float = np.nan) -> Any:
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

    def _by_term(self, values_of: Callable[[Any], FloatArray]) -> Any:
        """As `_gather`, for a read-only array that holds all the terms of each response in turn."""
        if self._is_single:
            return values_of(self._model)
        return read_only(
            self._gather(lambda model: values_of(model).reshape(model.responses, model.terms).T)
        )

    # Coefficients. The private forms cover every term, the constant first.

    @cached
    def _estimates(self) -> Any:
        return self._by_term(_COEFFICIENTS)

    @cached
    def _errors(self) -> Any:
        return self._by_term(_STANDARD_ERRORS)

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
        return self._by_term(_COEFFICIENTS)[self._first :]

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
    def cov(self) -> Any:
        return self.full_cov[self._first :, self._first :]

    def conf_int(self, level: float = 0.95, *, intercept: bool = False) -> FloatArray:
        """Return a row ``[lower, upper]`` for each of `coef`, after the intercept's if asked."""
        margin = _statistics.critical_t(level, self.dof) * self._errors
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

    def _warn_of_aliases(self) -> None:
        rest = len(self.aliased) - _MOST_NAMED
        names = ", ".join(map(repr, self.aliased[:_MOST_NAMED])) + f" and {rest} more" * (rest > 0)
        warnings.warn(
            f"the data cannot tell these columns apart, or from a constant or zero: {names}. "
            "They get the slopes of least norm and no p-values; drop the redundant ones",
            RankWarning,
            stacklevel=3,
        )

    # The fit as a whole.

    @statistic
    def fitted(self) -> FloatArray:
        return by_row(self._fitted)

    @statistic
    def residuals(self) -> FloatArray:
        """``y - fitted``, unweighted. NaN in rows that were left out as gaps."""
        return by_row(self._residuals)

    @statistic
    def weights(self) -> FloatArray | None:
        return (
            None
            if self._weights is None
            else self._weights.reshape(self._fitted.shape[: self._axes])
        )

    @statistic
    def dof(self) -> Any:
        return self.n_observations - self.rank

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
        require_names(points.names, self._x_names, self._X_NAME)
        return (points.arrays, points.axes, self._omit), shape

    def predict(self, X: Any) -> Any:
        """Return the model's value at each point. NaN is an error unless the fit omitted gaps."""
        arguments, shape = self._at(X)
        return self._gather(
            lambda model: model.predict(*arguments).reshape(*shape, model.responses)
        )[()]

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
        critical = _statistics.critical_t(level, self.dof)
        centre = self.predict(X)
        shape = np.shape(centre) if self._is_single else centre.shape[:-1]
        extra = _statistics.new_variance(kind, weights, shape)
        variance = self._variance_at(X) + (extra if self._is_single else extra[..., None])
        with np.errstate(all="ignore"):
            margin = np.asarray(critical * self._noise * np.sqrt(variance))
            np.copyto(margin, np.inf, where=np.isinf(variance))
            return centre - margin, centre + margin

    # Text.

    def summary(self) -> Text:
        """Return the table of coefficients and the statistics of the fit, laid out as in R."""
        return Text(_summary.summary(self))

    def equation(self, digits: int | None = None) -> Text:
        """Return the model as text. By default its digits give the fitted values to about six."""
        return Text(_summary.equation(self, digits))

    @statistic
    def _spread(self) -> Any:
        """The range of the fitted values. An accumulator's fit has only their deviation."""
        if len(self._fitted) == 0:
            return 4 * self._gather(lambda model: model.explained_norms / model.observations**0.5)
        fitted = self._fitted.reshape(-1, *self._fitted.shape[self._axes :])
        kept = fitted if self._weights is None else fitted[self._weights > 0]
        return np.fmax.reduce(kept) - np.fmin.reduce(kept)

    def _term_sizes(self) -> FloatArray:
        """Roughly how large each term is on the fitted rows."""
        return np.concatenate([np.ones(self._first), self._model.variable_sizes])

    def __repr__(self) -> str:
        rows = np.prod(self._fitted.shape[: self._axes]) or np.max(self.n_observations)
        detail = f"r2={self.r2:.6g}" if self._is_single else f"responses={self._fitted.shape[-1]}"
        return f"{type(self).__name__}(rows={rows}, terms={self._model.terms}, {detail})"
