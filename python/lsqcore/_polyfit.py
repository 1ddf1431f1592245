"""Polynomial curves and surfaces."""

from collections.abc import Iterable
from typing import Any, Literal, overload

from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import names_of
from ._fitting import run_fit
from ._observations import NanPolicy, line_up, omits
from ._options import Loss, Seed, checked_caps, checked_degree
from ._polynomial_fit import PolynomialFit, RobustPolynomialFit
from ._progress import Progress
from ._robust import MAX_ITER, TOL, Method, robust_settings, run_robust


@overload
def polyfit(
    x: Any,
    y: ArrayLike,
    degree: int,
    *,
    max_degrees: Iterable[int] | None = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    loss: Literal["squared"] = "squared",
) -> PolynomialFit: ...
@overload
def polyfit(
    x: Any,
    y: ArrayLike,
    degree: int,
    *,
    max_degrees: Iterable[int] | None = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    loss: Loss,
    method: Method = "mm",
    cutoff: float | None = None,
    tuning: float | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    rng: Seed = 0,
    progress: Progress = None,
) -> RobustPolynomialFit: ...
def polyfit(
    x: Any,
    y: ArrayLike,
    degree: int,
    *,
    max_degrees: Iterable[int] | None = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    loss: Literal["squared"] | Loss = "squared",
    method: Method = "mm",
    cutoff: float | None = None,
    tuning: float | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    rng: Seed = 0,
    progress: Progress = None,
) -> PolynomialFit | RobustPolynomialFit:
    """Fit a polynomial in one or more variables, by least squares or robustly.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, d), or tuple of d arrays
        The points. The arrays of a tuple broadcast with `y`, so a grid is ``(u, v[:, None])``.
    y : array_like
        One value for each point, or a last axis of responses.
    degree : int
        The highest total degree, up to 1,000. There may be up to 5,000 terms.
    max_degrees : sequence of d ints, optional
        The highest power of each variable.
    weights : array_like, optional
        One for each point. They multiply the squared residuals, unlike those of `numpy.polyfit`.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", each response is fitted on the points where it and `x` have no gap.
    loss : {"squared", "biweight", "huber", "cauchy"}, default "squared"
        Any but the first gives a fit that resists outliers.
    method, cutoff, tuning, max_iter, tol, rng, progress
        For those losses, as in `robust_fit`.

    Returns
    -------
    PolynomialFit, or RobustPolynomialFit for a robust loss

    Raises
    ------
    ValueError
        If the points are too few, or too alike, to determine every term.

    Examples
    --------
    >>> fit = polyfit([0, 1, 2, 3, 4], [0, 1, 4, 9, 16], 2)
    >>> fit.coef.tolist(), float(fit(5))
    ([0.0, 0.0, 1.0], 25.0)
    """
    options = checked_degree(degree, "degree"), checked_caps(max_degrees)
    points, values, w = line_up(x, y, weights, "x", True)
    omit = omits(nan_policy)
    if loss == "squared":
        if cutoff is not None or (tuning, method, max_iter, tol) != (None, "mm", MAX_ITER, TOL):
            raise ValueError(
                'method, cutoff, tuning, max_iter and tol need a robust loss; pass loss="biweight"'
            )
        return run_fit(
            PolynomialFit, _lsqcore.polyfit, options, points, values, w, omit, names_of(y)
        )
    settings = robust_settings(loss, method, tuning, cutoff, max_iter, tol, rng, omit)
    kernel = _lsqcore.robust_polyfit
    return run_robust(
        RobustPolynomialFit, kernel, settings, options, points, values, w, names_of(y), progress
    )
