"""Chooses the degree of a polynomial."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore, _statistics, _summary
from ._arrays import FloatArray, names_of
from ._fitting import run_fit
from ._observations import NanPolicy, Points, gap_patterns, line_up, omits
from ._options import checked_caps, checked_degree
from ._polynomial_fit import PolynomialFit
from ._results import Frozen, Text, public, statistic

Criterion = Literal["loo", "f", "aic", "bic"]
_CRITERIA = ("loo", "f", "aic", "bic")


@public
class DegreeSelection(Frozen):
    """A table with one entry for each degree from 0. With `q` responses it gains a last axis."""

    _terms: Any
    _norms: FloatArray  # Of the residuals.
    _loo_errors: FloatArray
    _n: Any
    _log_weights: Any
    _criterion: Criterion
    _alpha: float
    _fit: Any

    @statistic
    def degrees(self) -> Any:
        return np.arange(len(self._norms))

    @statistic
    def dof(self) -> Any:
        return self._n - self._terms

    @statistic
    def rss(self) -> Any:
        """Zero for a degree that fits to the rounding of y."""
        return self._norms**2

    @statistic
    def r2(self) -> Any:
        return _statistics.r_squared(self._norms, self._norms[0])

    def _test(self, smaller: Any, larger: Any) -> tuple[Any, Any]:
        """Compare one pair of degrees for each entry of the table."""

        def pair(column: Any) -> list[Any]:
            return [
                np.take_along_axis(column, np.broadcast_to(d, column.shape), 0)
                for d in (smaller, larger)
            ]

        (small_norm, norm), (small_dof, dof) = pair(self._norms), pair(self.dof)
        ratio = _statistics.f_ratio(
            _statistics.gain_between(small_norm, norm), small_dof - dof, norm, dof
        )
        return ratio, _lsqcore.f_tail(ratio, small_dof - dof, dof)

    @statistic
    def _steps(self) -> tuple[Any, Any]:
        degree = np.indices(self._norms.shape)[0]
        return self._test(np.maximum(degree - 1, 0), degree)

    @statistic
    def f_statistic(self) -> Any:
        """Of each degree against the one below. NaN for degree 0."""
        return self._steps[0]

    @statistic
    def pvalue(self) -> Any:
        return self._steps[1]

    def _information(self, penalty: Any) -> Any:
        likelihood = _statistics.log_likelihood(self._norms, self._n, self._log_weights)
        return np.where(
            self.dof > 0, _statistics.information(likelihood, self._terms, penalty), np.nan
        )

    @statistic
    def aic(self) -> Any:
        """NaN for a degree that leaves no degrees of freedom, as is `bic`."""
        return self._information(2)

    @statistic
    def bic(self) -> Any:
        return self._information(np.log(self._n))

    @statistic
    def loo(self) -> Any:
        """The mean squared error of predicting each point from the others, weighted as they are."""
        return self._loo_errors**2

    @statistic
    def best(self) -> Any:
        """The chosen degree: an int, or one for each response, with -1 where none can be fitted."""
        if self._criterion == "f":
            # A symmetric curve gains nothing from odd terms, so one idle step does not end it.
            top = np.maximum((self.dof > 0).sum(axis=0) - 1, 0)
            rest_matters = self._test(np.indices(self._norms.shape)[0], top)[1] < self._alpha / 5
            next_matters = np.roll(self.pvalue, -1, axis=0) < self._alpha
            scores = rest_matters | next_matters
        else:
            scores = (
                self._loo_errors if self._criterion == "loo" else getattr(self, self._criterion)
            )
        best = np.where(np.isnan(scores), np.inf, scores).argmin(axis=0)
        return int(best) if best.ndim == 0 else np.where(self._n > 0, best, -1)

    @property
    def fit(self) -> Any:
        """The `polyfit` of the best degree, or a tuple with one (or None) for each response."""
        return self._fit

    def summary(self) -> Text:
        """Return the table as text."""
        columns = (self.r2, self.f_statistic, self.pvalue, self.aic, self.bic, self.loo)
        tables = []
        for j, best in enumerate(np.atleast_1d(self.best)):
            rows = [["degree", "r2", "F", "p", "AIC", "BIC", "LOO", ""]]
            for d in self.degrees:
                r2, f, p, *errors = (np.atleast_1d(column[d])[j] for column in columns)
                cells = [_summary.number(r2, 6), _summary.number(f), _summary.probability(p)]
                cells += [_summary.number(error, 6) for error in errors]
                rows.append([str(d), *cells, f"<- best by {self._criterion}" if d == best else ""])
            tables.append("\n".join(_summary.table(rows, left=(7,))))
        return Text("\n\n".join(tables))

    def __repr__(self) -> str:
        settings = f"criterion={self._criterion!r}, max_degree={self.degrees[-1]}"
        return f"DegreeSelection(best={self.best}, {settings})"


def select_degree(
    x: Any,
    y: ArrayLike,
    max_degree: int,
    *,
    criterion: Criterion = "loo",
    alpha: float = 0.05,
    max_degrees: Iterable[int] | None = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> DegreeSelection:
    """Compare the polynomials of degree 0 to `max_degree`, and fit the best.

    Parameters
    ----------
    x, y, max_degrees, weights, nan_policy
        As for `polyfit`. The points must determine a polynomial of `max_degree`.
    max_degree : int
        The highest total degree to try.
    criterion : {"loo", "f", "aic", "bic"}, default "loo"
        The least leave-one-out error, AIC or BIC. With "f", the lowest degree at which the next is
        not significant at `alpha`, nor all higher ones together at ``alpha / 5``. Only "loo"
        does not assume that the noise is even.
    alpha : float, default 0.05

    Returns
    -------
    DegreeSelection

    Examples
    --------
    >>> select_degree(range(9), [t**3 - t for t in range(9)], 6).best
    3
    """
    if criterion not in _CRITERIA:
        raise ValueError(f"criterion must be one of {_CRITERIA}, got {criterion!r}")
    _statistics.require_probability(alpha, "alpha")
    degree, caps = checked_degree(max_degree, "max_degree"), checked_caps(max_degrees)
    omit = omits(nan_policy)
    points, responses, prior = line_up(x, y, weights, "x", allow_grid=True)
    is_single = responses.ndim == points.axes
    columns = [responses] if is_single else list(np.moveaxis(responses, -1, 0))

    tables = _tabulate(points, columns, prior, omit, degree, caps)
    selection = DegreeSelection()
    fields = ("_n", "_terms", "_norms", "_loo_errors", "_log_weights")
    for name, values in zip(fields, zip(*tables, strict=True), strict=True):
        vars(selection)[name] = values[0] if is_single else np.stack(values, axis=-1)
    vars(selection).update(_criterion=criterion, _alpha=alpha)

    names = names_of(y)
    fits: list[PolynomialFit | None] = [None] * len(columns)
    for j, best in enumerate(np.atleast_1d(selection.best).tolist()):
        if best >= 0:
            data = points, columns[j], prior, omit, names and names[j : j + 1]
            fits[j] = run_fit(PolynomialFit, _lsqcore.polyfit, (best, caps), *data)
    vars(selection)["_fit"] = fits[0] if is_single else tuple(fits)
    return selection


def _tabulate(
    points: Points,
    columns: list[Any],
    prior: FloatArray | None,
    omit: bool,
    degree: int,
    caps: list[int],
) -> list[tuple[Any, ...]]:
    """Return (n, terms, residual norms, leave-one-out errors, sum of log weights) by response."""
    tables: list[tuple[Any, ...] | None] = []
    for column in columns:
        weights = next(gap_patterns(points, column, prior, "x"))[1] if omit else prior
        try:
            table = _lsqcore.degree_table(points.arrays, column, weights, points.axes, degree, caps)
        except _lsqcore.TooFewPoints as error:
            failure = error
            tables.append(None)
            continue
        log_weights = 0.0 if prior is None else _statistics.sum_of_logs(weights)
        tables.append((*table, log_weights))
    fitted = next(filter(None, tables), None)
    if fitted is None:
        raise failure
    blank = np.full(len(fitted[1]), np.nan)
    return [table or (0, fitted[1], blank, blank, 0.0) for table in tables]
