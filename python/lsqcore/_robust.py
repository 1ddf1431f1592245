"""Regression that resists outliers."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, Names, RealArray, as_number, as_real_array, names_of
from ._observations import NanPolicy, Points, blank_unweighted, line_up, omits, usable_rows
from ._options import LOSSES, Loss, Seed, first_term, loss_number, seed_of, step_limit
from ._progress import Progress, reported
from ._results import ConvergenceWarning
from ._robust_fit import RobustFit
from ._robust_statistics import is_tied, warn_of_ties

Method = Literal["mm", "m"]
# In the order of the native options: loss, is_mm, tuning, cutoff, max_iter, tol, seed, omit.
Settings = tuple[int, bool, float | None, float | None, int, float, int, bool]
Fit = TypeVar("Fit", bound=RobustFit)

MAX_ITER = 500
TOL = 1e-8
_ALL = slice(None)


def robust_settings(
    loss: Any, method: Any, tuning: Any, cutoff: Any, max_iter: Any, tol: Any, rng: Seed, omit: bool
) -> Settings:
    if method not in ("mm", "m"):
        raise ValueError(f"method must be 'mm' or 'm', got {method!r}")
    return (
        loss_number(loss),
        method == "mm" and cutoff is None,
        as_number(tuning, "tuning"),
        as_number(cutoff, "cutoff"),
        step_limit(max_iter),
        as_number(tol, "tol") or 0.0,
        seed_of(rng),
        omit,
    )


def run_robust(
    result: type[Fit],
    kernel: Callable[..., tuple[_lsqcore.RobustModel, FloatArray, FloatArray, FloatArray]],
    settings: Settings,
    options: tuple[Any, ...],
    points: Points,
    y: RealArray,
    weights: FloatArray | None,
    y_names: Names,
    progress: Progress,
    first: int = 0,
) -> Fit:
    loss, is_mm, _, cutoff, max_iter, _, _, omit = settings
    row_weights: RealArray | None = weights
    if omit and not (usable := usable_rows(points, y, weights, result._X_NAME)).all():
        row_weights = usable if weights is None else np.where(usable, weights, 0)
    arguments = points.arrays, y, row_weights, points.axes, settings, *options
    count = y.shape[-1] if y.ndim > points.axes else 1
    model, fitted, residuals, robust_weights = reported(progress, count, "fit", kernel, *arguments)
    if omit:
        blank_unweighted(residuals, weights, points.shape)
    fit = result._of([(model, _ALL)], fitted, residuals, points, weights, omit, y_names, first)
    state = fit.__dict__
    state["_robust_weights"], state["_loss"] = robust_weights, LOSSES[loss]
    state["_method"], state["_cutoff"] = "mm" if is_mm else "m", cutoff
    if not model.all_converged and max_iter > 1:
        late = np.count_nonzero(~fit.converged & (fit.n_observations > 0))
        which = "the fit" if fit._is_single else f"{late} of the {model.responses} fits"
        warnings.warn(
            f"{which} did not converge in {max_iter} steps; "
            "see `converged`, and raise max_iter or tol",
            ConvergenceWarning,
            stacklevel=3,
        )
    if model.any_exact and (tied := is_tied(fit, points.axes, fit.scale)).any():
        warn_of_ties(tied)
    return fit


def robust_fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: Loss = "biweight",
    method: Method = "mm",
    cutoff: float | None = None,
    tuning: float | None = None,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    progress: Progress = None,
) -> RobustFit:
    """Fit ``y = X @ coef + intercept``, giving outliers little or no weight.

    Parameters
    ----------
    X : array_like of shape (n, p) or (n,)
        Predictors. The column names of a data frame reach the summary.
    y : array_like of shape (n,) or (n, q)
        One response, or several that are fitted independently.
    loss : {"biweight", "huber", "cauchy"}, default "biweight"
        Only the biweight gives far points no weight at all, and so resists outliers in `X`.
    method : {"mm", "m"}, default "mm"
        "mm" starts from a fit that nearly half the rows cannot spoil, and keeps its scale. "m"
        starts from least squares and renews the scale ``median(abs(r)) / 0.6745`` at each step.
    cutoff : float, optional
        A fixed cutoff in the units of `y`. It implies "m".
    tuning : float, optional
        The cutoff over the scale. The default is 95% efficient on Gaussian noise.
    intercept : bool, default True
        Whether the model has a constant term.
    weights : array_like of shape (n,), optional
        Inverse variances: a row is judged by ``sqrt(weight) * residual``. Weight 0 ignores it.
    max_iter : int, default 500
        The most reweighting steps. With 1 there is no warning.
    tol : float, default 1e-8
        The fit has converged when no residual r moves by more than ``tol * (scale + abs(r))``.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", each response is fitted on the rows where it and `X` have no gap.
    rng : int or numpy.random.Generator, default 0
        For the random subsets of "mm".
    progress : callable or True, optional
        Called as ``progress(done, total)``, in responses. True shows a tqdm bar.

    Returns
    -------
    RobustFit

    Warns
    -----
    ConvergenceWarning
        If `max_iter` steps were not enough.
    RankWarning
        If some columns are combinations of others on the rows that keep a weight.

    Examples
    --------
    >>> fit = robust_fit([1, 2, 3, 4, 5, 6], [3, 5, 7, 90, 11, 13])
    >>> fit.equation(), fit.outliers.nonzero()[0].tolist()
    (y = 1 + 2*x, [3])
    """
    settings = robust_settings(loss, method, tuning, cutoff, max_iter, tol, rng, omits(nan_policy))
    points, values, w = line_up(X, y, weights, "X", False)
    first, kernel = first_term(intercept), _lsqcore.robust_fit
    fit = run_robust(
        RobustFit, kernel, settings, (first,), points, values, w, names_of(y), progress, first
    )
    if fit._model.aliased:
        fit._warn_of_aliases()
    return fit


def biweight(residuals: ArrayLike, cutoff: float) -> FloatArray:
    """Return Tukey's weights: ``(1 - (r / cutoff)**2)**2`` within the cutoff, and 0 beyond.

    Parameters
    ----------
    residuals : array_like
        Finite, of any shape.
    cutoff : float
        In the units of the residuals. 4.685 standard deviations is 95% efficient.

    Examples
    --------
    >>> biweight([0.0, 1.0, 9.0], 2).tolist()
    [1.0, 0.5625, 0.0]
    """
    values = as_real_array(residuals, "residuals")
    order: Literal["C", "F"] = "F" if values.flags.fnc else "C"
    weights = _lsqcore.biweight(values.reshape(-1, order=order), as_number(cutoff, "cutoff") or 0.0)
    return weights.reshape(values.shape, order=order)[()]
