"""Principal components, directly, by alternating least squares, and as a Gaussian model."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import RealArray, as_number, names_of
from ._observations import NanPolicy, omits
from ._options import Seed, is_share, seed_of, step_limit
from ._results import ConvergenceWarning
from ._subspace_fit import AlsFit, PpcaFit, SubspaceFit, variables_last

Fit = TypeVar("Fit", bound=SubspaceFit)


def _table(X: ArrayLike, channel_axis: int, nodata: float | None) -> RealArray:
    x = variables_last(X, "X", channel_axis, nodata)
    if x.ndim < 2:
        raise ValueError(f"X must have shape (n, p), or be a cube of bands, got shape {x.shape}")
    return x


def _count(k: Any) -> int:
    if not isinstance(k, Integral) or isinstance(k, bool):
        raise TypeError(f"k must be a whole number, got {k!r}")
    return max(min(int(k), 1 << 62), -(1 << 62))


def _wrap(
    result: type[Fit],
    native: _lsqcore.Subspace,
    X: Any,
    channel_axis: int,
    nodata: float | None,
    nan: bool,
) -> Fit:
    names = names_of(X) if channel_axis in (-1, 1) else None
    return result._of(native, names, channel_axis, nodata, nan)


def _decompose(
    result: type[Fit],
    X: ArrayLike,
    k: Any,
    scale: bool,
    channel_axis: int,
    nodata: Any,
    nan_policy: NanPolicy,
) -> Fit:
    nodata = as_number(nodata, "nodata")
    x = _table(X, channel_axis, nodata)
    nan = omits(nan_policy) or nodata is not None
    native = choose_axes(k, lambda count: _lsqcore.pca(x, count, bool(scale), nodata, nan))
    return _wrap(result, native, X, channel_axis, nodata, nan)


def _elbow(deviations: Any) -> int:
    """Count the axes before the point of the scree that lies furthest below its chord."""
    depths = np.linspace(deviations[0], deviations[-1], len(deviations)) - deviations
    # A scree that bulges instead has its elbow at the end.
    return max(int(depths.argmax()) if depths.max() > -depths.min() / 8 else len(depths) - 1, 1)


def choose_axes(k: Any, decompose: Callable[[int | None], _lsqcore.Subspace]) -> _lsqcore.Subspace:
    """`decompose` takes a number of axes, or None for all."""
    if k is None or type(k) is int:
        return decompose(k and _count(k))
    if (is_share(k) and not 0 < float(k) <= 1) or (isinstance(k, str) and k != "elbow"):
        raise ValueError(f"k must be a whole number, a share in (0, 1], or 'elbow', got {k!r}")
    if not is_share(k) and k != "elbow":
        return decompose(_count(k))
    native = decompose(None)
    deviations = native.axis_deviations
    if is_share(k):  # An axis that rounding alone calls for is not needed.
        shares = np.cumsum(np.square(deviations / (deviations[0] or 1)))
        native.keep_axes(int(np.searchsorted(shares, (float(k) - 1e-14) * shares[-1])) + 1)
    else:
        native.keep_axes(_elbow(deviations))
    return native


def pca(
    X: ArrayLike,
    k: int | float | Literal["elbow"] | None = None,
    *,
    scale: bool = False,
    channel_axis: int = -1,
    nodata: float | None = None,
    nan_policy: NanPolicy = "raise",
) -> SubspaceFit:
    """Find the orthogonal axes along which the samples vary most.

    Parameters
    ----------
    X : array_like of shape (n, p), or an image with an axis of bands
        Of any real dtype. It is read in place.
    k : int, float or "elbow", optional
        How many axes: a count, the share of the inertia to reach, or those before the elbow of the
        scree. By default all ``min(n - 1, p)``.
    scale : bool, default False
        Whether to divide each variable by its standard deviation.
    channel_axis : int, default -1
        The axis of the variables; 0 for bands first.
    nodata : float, optional
        A sample that holds this value, or NaN, in any variable is left out.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", samples that hold NaN or are masked are left out.

    Returns
    -------
    SubspaceFit

    Examples
    --------
    >>> fit = pca([[0, 0], [3, 4], [6, 8]], 1)
    >>> fit.components.round(12).tolist(), fit.transform([9, 12]).round(12).tolist()
    ([[0.6, 0.8]], [10.0])
    """
    return _decompose(SubspaceFit, X, k, scale, channel_axis, nodata, nan_policy)


def ppca(
    X: ArrayLike,
    k: int,
    *,
    channel_axis: int = -1,
    nodata: float | None = None,
    nan_policy: NanPolicy = "raise",
) -> PpcaFit:
    """Fit `k` Gaussian factors plus even noise, by maximum likelihood. Options are as in `pca`.

    `k` must be below both the number of variables and ``n - 1``, to leave room for the noise.

    Examples
    --------
    >>> round(float(ppca([[-3, 0], [3, 0], [0, -1], [0, 1]], 1).noise_variance), 12)
    0.5
    """
    x = _table(X, channel_axis, None)
    most = min(x.shape[-1], x.size // max(x.shape[-1], 1))
    fit = _decompose(PpcaFit, X, min(_count(k), most), False, channel_axis, nodata, nan_policy)
    if k >= (limit := min(fit.n_samples - 1, len(fit.mean))):
        raise ValueError(f"k must be below {limit}, to leave room for the noise, got {k}")
    return fit


def als(
    X: ArrayLike,
    k: int,
    *,
    center: bool = True,
    max_iter: int = 1000,
    tol: float = 1e-8,
    channel_axis: int = -1,
    nodata: float | None = None,
    rng: Seed = 0,
) -> AlsFit:
    """Fit a table of rank `k` by alternating least squares, around any missing cells.

    Parameters
    ----------
    X : array_like of shape (n, p), or an image with an axis of bands
        NaN, a mask or `nodata` marks a missing cell.
    k : int
        The number of axes. With gaps, up to 200.
    center : bool, default True
        Whether to fit a mean as well.
    max_iter : int, default 1000
        The most pairs of half steps. Reaching it raises `ConvergenceWarning`.
    tol : float, default 1e-8
        On the estimated distance of the subspace from its limit.
    channel_axis, nodata
        As in `pca`.
    rng : int or numpy.random.Generator, default 0
        For the random start.

    Returns
    -------
    AlsFit

    Examples
    --------
    >>> table = [[1, 2, 3], [2, 4, 6], [3, 6, float("nan")], [4, 8, 12]]
    >>> als(table, 1).reconstruct()[2].round(6).tolist()
    [3.0, 6.0, 9.0]
    """
    nodata = as_number(nodata, "nodata")
    x = _table(X, channel_axis, nodata)
    steps = step_limit(max_iter)
    native, losses, converged = _lsqcore.als(
        x, _count(k), bool(center), steps, float(tol), seed_of(rng), nodata
    )
    fit = _wrap(AlsFit, native, X, channel_axis, nodata, True)
    scores = fit._as_given(native.transform(x, int(k), nodata, True, False)[0])
    fit.__dict__.update(converged=converged, _losses=losses, _scores=scores)
    if not converged:
        warnings.warn(
            f"the subspace did not settle in {steps} steps; axis {k} may be hardly stronger than "
            "the next, so try another k, raise max_iter, or use pca if there are no gaps",
            ConvergenceWarning,
            stacklevel=2,
        )
    return fit
