"""The result of `curve_fit`."""

import warnings
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore, _statistics
from ._arrays import FloatArray, Names, as_real_array
from ._curve_model import Bounds, Curve, Function, call_widened
from ._results import ConvergenceWarning, Frozen, RankWarning, Text, public, statistic
from ._robust_statistics import is_tied, robust_r2, warn_of_ties
from ._summary import number, printable, probability, response_names, table

# In the order of the native CurveStatus. From the fourth on there is no answer.
_STATUSES = (
    "converged",
    "out of iterations",
    "stuck",
    "too few points",
    "not finite",
    "too few within the cutoff",
)
_ADVICE = {
    "out of iterations": "a parameter may be running off to infinity; pass bounds, another p0 or "
    "a larger max_iter",
    "stuck": "no step lowers the loss; try another p0 or none, keep the model finite with bounds, "
    "and check jac if there is one",
    "not finite": "the model is NaN or infinite at the start; pass another p0",
    "too few within the cutoff": "pass a larger cutoff",
}


@public
class CurveFit(Frozen):
    """A nonlinear fit. With `q` curves, each per-curve attribute gains a last axis.

    Standard errors and intervals are those of the model linearised at the answer. They are NaN for
    inseparable parameters, and when there are no degrees of freedom.

    Attributes
    ----------
    names : tuple of str
        Of the parameters, from the signature of the function.
    derivatives : {"recorded", "jac", "differences"}
        "recorded" if the model ran natively; otherwise it was called, and this gave its slopes.
    """

    names: tuple[str, ...]
    derivatives: Literal["recorded", "jac", "differences"]
    _f: Function
    _jac: Function | None
    _counts: Any  # Rows: status, iterations, observations, rank, and each parameter's flag.
    _reals: FloatArray  # Rows: scale, and each parameter.
    _roots: FloatArray
    _outlier_weight: float
    _fitted: FloatArray
    _residuals: FloatArray
    _robust_weights: FloatArray | None
    _weights: FloatArray | None
    _y_names: Names
    _loss: str
    _cutoff: float | None
    _bounds: Bounds

    @classmethod
    def _of(
        cls,
        curve: Curve,
        outcome: tuple[Any, ...],
        names: tuple[str, ...],
        y_names: Names,
        weights: FloatArray | None,
        loss: str,
        cutoff: float | None,
        bounds: Bounds,
    ) -> Self:
        fit = cls()
        state = fit.__dict__
        state["_counts"], state["_reals"], state["_roots"], state["_outlier_weight"] = outcome[:4]
        state["_fitted"], state["_residuals"], state["_robust_weights"] = outcome[4:7]
        state["names"], state["_y_names"], state["_weights"] = names, y_names, weights
        state["_f"], state["_jac"], state["_loss"], state["_cutoff"] = (
            curve.f,
            curve.jac,
            loss,
            cutoff,
        )
        state["_bounds"] = bounds
        called = "differences" if curve.jac is None else "jac"
        state["derivatives"] = called if curve.record is None else "recorded"
        return fit

    def _each(self, values: Any) -> Any:
        return values[..., 0] if self._fitted.ndim == 1 else values

    @statistic
    def params(self) -> FloatArray:
        """In the order of `names`. NaN for a curve that could not be fitted."""
        return np.asarray(self._each(self._reals[1:]))

    @statistic
    def status(self) -> Any:
        """The word "converged", or a few that say why not."""
        return self._each(np.array(_STATUSES, object)[self._counts[0]])

    @statistic
    def converged(self) -> Any:
        return self._each(self._counts[0] == 0)

    @statistic
    def n_iter(self) -> Any:
        """The steps from the chosen start, not counting those that found it."""
        return self._each(self._counts[1])

    @statistic
    def n_observations(self) -> Any:
        """The rows that have a positive weight and no gap, outliers included."""
        return self._each(self._counts[2])

    @statistic
    def rank(self) -> Any:
        """The number of independent parameters."""
        return self._each(self._counts[3])

    @statistic
    def dof(self) -> Any:
        return self.n_observations - self.rank

    @statistic
    def identifiable(self) -> Any:
        """For each of `params`, false if the others can make up for a change in it."""
        return self._each(self._counts[4:] == 0)

    @statistic
    def sigma(self) -> Any:
        """The noise at weight 1: ``sqrt(rss / dof)``, or the robust scale."""
        return self._each(self._reals[0])

    @statistic
    def _error_roots(self) -> Any:
        """``(p, p, q)``: each covariance is the Gram matrix of the columns."""
        count = len(self.names)
        roots = self._roots.reshape(-1, count, count).transpose(1, 2, 0) * self._reals[0]
        return np.where(self._counts[4:] == 0, roots, np.nan)

    @statistic
    def stderr(self) -> Any:
        return self._each(np.hypot.reduce(self._error_roots, axis=0, initial=0))

    @statistic
    def cov(self) -> Any:
        return self._each(np.einsum("kiq,kjq->ijq", self._error_roots, self._error_roots))

    def conf_int(self, level: float = 0.95) -> FloatArray:
        """Return a row ``[lower, upper]`` for each of `params`."""
        margin = _statistics.critical_t(level, self.dof) * self.stderr
        return np.stack([self.params - margin, self.params + margin], axis=1)

    @statistic
    def fitted(self) -> FloatArray:
        return self._fitted

    @statistic
    def residuals(self) -> FloatArray:
        """``y - fitted``, unweighted. NaN in rows that were left out as gaps."""
        return self._residuals

    @statistic
    def weights(self) -> FloatArray | None:
        return self._weights

    @property
    def _prior(self) -> Any:
        """The weight of each residual, zero where it was left out."""
        given = 1.0 if self._weights is None else self._weights.T
        return np.where(np.isnan(self._residuals.T), 0, given).T

    @statistic
    def robust_weights(self) -> Any:
        """What the loss gives each row, from 0 to 1. Zero in rows that were left out."""
        return 1.0 * (self._prior > 0) if self._robust_weights is None else self._robust_weights

    @statistic
    def outliers(self) -> Any:
        """Rows that the biweight rejects. For another robust loss, rows that lie as far out."""
        return (self.robust_weights <= self._outlier_weight) & (self._prior > 0)

    def _norm(self, values: Any) -> Any:
        weighted = np.where(self._prior > 0, np.sqrt(self._prior) * values, 0)
        unit = np.maximum(abs(weighted).max(0), np.finfo(float).tiny)
        norm = unit * np.linalg.norm(weighted / unit, axis=0)
        return np.where(np.isnan(self.params[0]), np.nan, norm)

    @statistic
    def rss(self) -> Any:
        """The weighted sum of the squared residuals, outliers included."""
        return self._norm(self._residuals) ** 2

    @statistic
    def r2(self) -> Any:
        """1 - RSS/TSS, about the mean. Under a robust loss, as `RobustFit.r2`."""
        prior = self._prior
        if self._robust_weights is not None:
            return robust_r2(self._fitted, self._residuals, prior, self.sigma, 1, True)
        shares = prior / prior.max(0)
        y = np.where(prior > 0, self._fitted + self._residuals, 0)
        total = self._norm(_statistics.centred(y, shares, (0,)))
        unexplained = self._norm(self._residuals)
        return np.where(np.isnan(total), np.nan, _statistics.r_squared(unexplained, total))

    def _values_at(self, x: Any) -> Any:
        answers = self._reals[1:].T
        has_answer = ~np.isnan(answers[:, 0])
        columns = [as_real_array(self._f(x, *p), "the result of f") for p in answers[has_answer]]
        if columns[0].ndim == 0 and np.ndim(x) == 1:  # A model that is one constant.
            columns = [np.full(len(x), column) for column in columns]
        values = np.full((len(answers), *columns[0].shape), np.nan)
        values[has_answer] = columns
        return np.moveaxis(values, 0, -1)

    def predict(self, x: Any) -> Any:
        """Return ``f(x, *params)``."""
        return self._each(call_widened(self._values_at, x))[()]

    __call__ = predict

    def interval(
        self,
        x: Any,
        kind: Literal["confidence", "prediction"] = "confidence",
        level: float = 0.95,
        *,
        weights: ArrayLike = 1.0,
    ) -> tuple[Any, Any]:
        """Return ``(lower, upper)`` for the curve at each point, or for a new observation there.

        `weights` are those of the new observations, for a prediction interval.
        """
        critical = _statistics.critical_t(level, self.dof)
        centre = call_widened(self._values_at, x)
        extra = _statistics.new_variance(kind, weights, centre.shape[:-1])
        answers = self._reals[1:]
        first = answers[:, np.isnan(answers[0]).argmin()]
        with np.errstate(all="ignore"):
            make = partial(Curve, self._f, self._jac, shape=centre.shape[:-1], start=first)
            curve = call_widened(make, x)
            curve.confirms(answers)
            values, flags = answers.T.ravel().tolist(), self._counts[4:].T.ravel().tolist()
            errors = _lsqcore.curve_errors(
                curve.native,
                curve.rows,
                answers.shape[1],
                values,
                flags,
                self._roots,
                *self._bounds,
            )
            spread = np.hypot(errors.reshape(centre.shape), np.sqrt(extra)[..., None])
            margin = critical * self._reals[0] * spread
            return self._each(centre - margin)[()], self._each(centre + margin)[()]

    def _warn_of_trouble(self) -> None:
        statuses, total = self._counts[0], self._counts.shape[1]
        for code in np.unique(statuses).tolist():
            if advice := _ADVICE.get(status := _STATUSES[code]):
                count = np.count_nonzero(statuses == code)
                which = "the fit" if total == 1 else f"{count} of the {total} fits"
                message = f"{which} did not converge ({status}): {advice}"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if self._robust_weights is not None and (self._reals[0] == 0).any():
            tied = is_tied(self, 1, self.sigma)
            if tied.any():
                warn_of_ties(tied)
        flags = self._counts[4:]
        if flags.any():
            names = [name for name, row in zip(self.names, flags, strict=True) if row.any()]
            where = "" if total == 1 else f" in {flags.any(0).sum()} of the {total} fits"
            warnings.warn(
                f"these parameters are not identifiable{where}: {', '.join(map(repr, names))}. "
                "Each has no effect, or one that others can make up for, and gets no standard "
                "error; fix or drop the redundant ones",
                RankWarning,
                stacklevel=3,
            )

    def summary(self) -> Text:
        """Return the table of parameters and the statistics of the fit, for each curve."""
        curves = response_names(self._y_names, self._fitted.shape[1:])
        return Text("\n\n\n".join(self._summarise(j, name) for j, name in enumerate(curves)))

    def _summarise(self, j: int, curve: str) -> str:
        def pick(values: Any) -> Any:
            return values if self._fitted.ndim == 1 else values[..., j][()]

        if np.isnan(self._reals[1, j]):
            return f"Curve {curve}: not fitted ({pick(self.status)})"
        rows = [["", "Estimate", "Std. Error", "t value", "Pr(>|t|)", ""]]
        for name, value, error, is_known in zip(
            self.names, pick(self.params), pick(self.stderr), pick(self.identifiable), strict=True
        ):
            with np.errstate(all="ignore"):
                t = value / error if error > 0 else np.nan
                p = probability(_statistics.t_pvalue(t, pick(self.dof)))
            mark = "" if is_known else "not identifiable"
            rows.append([printable(name), number(value, 6), number(error), number(t), p, mark])
        is_robust, steps = self._robust_weights is not None, pick(self.n_iter)
        fixed = "" if self._cutoff is None else f" at the cutoff {number(self._cutoff)}"
        lines = [
            f"Curve {curve}: {pick(self.n_observations)} observations",
            "",
            *table(rows, left=(0, 5)),
            "",
            f"{self._loss.capitalize()} loss{fixed}: {pick(self.status)} after {steps} "
            f"step{'s' * int(steps != 1)} (derivatives: {self.derivatives})",
            f"{'Robust scale' if is_robust else 'Residual standard error'}: "
            f"{number(pick(self.sigma))} on {pick(self.dof)} degrees of freedom",
            f"{'Robust ' * is_robust}R-squared: {number(pick(self.r2))}",
        ]
        return "\n".join(lines + [f"Outliers: {pick(self.outliers).sum()}"] * is_robust)

    def __repr__(self) -> str:
        if self._fitted.ndim > 1:
            detail = f"curves={self._fitted.shape[1]}, converged={self.converged.sum()}"
        else:
            shown = [
                f"{printable(n)}={v:.6g}" for n, v in zip(self.names[:6], self.params, strict=False)
            ]
            detail = ", ".join(shown + ["..."] * (len(self.names) > 6)) + f", {self.status}"
        return f"CurveFit({detail})"
