"""Nonlinear least squares, plain or robust."""

import math
import operator
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, RealArray, as_number, as_real_array, names_of
from ._curve_model import Curve, Function, call_widened, gaps_of, parameter_names, variable_ranges
from ._nonlinear_fit import CurveFit
from ._observations import NanPolicy, omits, own_weights
from ._options import Loss, Seed, loss_number, seed_of, step_limit
from ._progress import Progress, reported


def _read_start(p0: Any, y: RealArray) -> FloatArray:
    """Return ``(p,)``, or ``(p, q)`` from a table or from a mix of numbers and vectors."""
    if y.ndim > 1 and isinstance(p0, (list, tuple)) and len({np.shape(v) for v in p0} - {()}) == 1:
        p0 = np.broadcast_arrays(*(as_real_array(value, "p0") for value in p0))
    start = np.array(as_real_array(p0, "p0"), np.float64, ndmin=1)
    if start.shape[1:] not in ((), y.shape[1:]):
        each = f", or (p, {y.shape[1]}) for a column for each curve" if y.ndim > 1 else ""
        raise ValueError(f"p0 must have shape (p,){each}, got shape {start.shape}")
    return start


def _read_bounds(bounds: Any, count: int) -> list[list[float]]:
    sides = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    if not hasattr(sides, "__len__") or len(sides) != 2:
        raise ValueError(f"bounds must be a pair (lower, upper), got {bounds!r}")
    arrays = [as_real_array(side, "bounds") for side in sides]
    if any(side.shape not in ((), (1,), (count,)) for side in arrays):
        raise ValueError(
            f"each side of bounds must be one number or {count}, one for each parameter, "
            f"got shapes {arrays[0].shape} and {arrays[1].shape}"
        )
    return [np.full(count, side, np.float64).tolist() for side in arrays]


def _read_starts(starts: Any) -> int | None:
    if isinstance(starts, str) and starts == "auto":
        return None
    try:
        return max(-(1 << 30), min(operator.index(starts), 1 << 30))
    except TypeError:
        raise ValueError(f'starts must be "auto" or a whole number, got {starts!r}') from None


def _probe(start: FloatArray | None, lower: list[float], upper: list[float], count: int) -> Any:
    """Finite parameters, within the bounds, at which to try the function first."""
    if start is not None and start.ndim > 1:
        start = start[:, np.isfinite(start).all(0).argmax()]
    if start is not None and math.isfinite(sum(start.tolist())):
        return start
    probe = np.linspace(0.9, 1.4, count)
    if not lower:
        return probe
    low, high = np.array(lower), np.array(upper)
    inside = np.where(np.isfinite(high - low), low + (high - low) * probe / 2, probe)
    return np.nan_to_num(np.clip(inside, low, high))


def curve_fit(
    f: Function,
    x: Any,
    y: ArrayLike,
    p0: Any = None,
    *,
    jac: Function | None = None,
    bounds: Any = None,
    weights: ArrayLike | None = None,
    loss: Literal["squared"] | Loss = "squared",
    cutoff: float | None = None,
    starts: Literal["auto"] | int = "auto",
    max_iter: int = 2000,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    progress: Progress = None,
) -> CurveFit:
    """Fit ``y = f(x, *params)``.

    Parameters
    ----------
    f : callable
        A NumPy function that returns one value for each row of `y`. Its arithmetic is recorded
        and run natively if possible; otherwise it is called at every step.
    x : object
        Passed to `f` as it is, except that lists and arrays of numbers arrive as float64 arrays.
    y : array_like of shape (n,) or (n, q)
        One curve, or several that are fitted independently.
    p0 : array_like of shape (p,) or (p, q), optional
        The start. Without it, the fit searches from many.
    jac : callable, optional
        ``jac(x, *params)`` gives the ``(n, p)`` derivatives. It is used only if `f` cannot be
        recorded, and then replaces finite differences.
    bounds : (lower, upper), optional
        Each is one number, or one for each parameter. Equal bounds fix a parameter.
    weights : array_like of shape (n,) or (n, q), optional
        Inverse variances, which multiply the squared residuals. Weight 0 ignores a row.
    loss : {"squared", "biweight", "huber", "cauchy"}, default "squared"
    cutoff : float, optional
        A fixed cutoff for a robust loss, in the units of `y`.
    starts : "auto" or int, default "auto"
        How many starts to try, `p0` among them. "auto" is `p0` alone, or without `p0` goes on
        until better minima stop turning up.
    max_iter : int, default 2000
        The most steps from the chosen start.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", each curve is fitted on the rows where it and `x` have no gap.
    rng : int or numpy.random.Generator, default 0
        For the starts of a search.
    progress : callable or True, optional
        Called as ``progress(done, total)``, in curves. True shows a tqdm bar.

    Returns
    -------
    CurveFit

    Warns
    -----
    ConvergenceWarning
        If a fit stopped short of a minimum.
    RankWarning
        If the data cannot separate some parameters.

    Examples
    --------
    >>> import numpy as np
    >>> t = np.linspace(0, 3, 100)
    >>> fit = curve_fit(lambda t, a, w, phi: a * np.sin(w * t + phi), t, 2 * np.sin(16 * t + 1))
    >>> fit.names, fit.params.round(9).tolist()
    (('a', 'w', 'phi'), [2.0, 16.0, 1.0])
    """
    values, omit = as_real_array(y, "y"), omits(nan_policy)
    if not 1 <= values.ndim <= 2 or values.size == 0:
        raise ValueError(f"y must have shape (n,) or (n, q), not empty, got shape {values.shape}")
    if jac is not None and not callable(jac):
        raise TypeError(f"jac must be a function jac(x, *params) or None, got {jac!r}")
    start = None if p0 is None else _read_start(p0, values)
    names = parameter_names(f, None if start is None else len(start))
    if not 1 <= len(names) <= _lsqcore.MOST_CURVE_PARAMETERS:
        raise ValueError(
            f"f must have from 1 to {_lsqcore.MOST_CURVE_PARAMETERS} parameters, got {len(names)}"
        )
    lower, upper = ([], []) if bounds is None else _read_bounds(bounds, len(names))
    prior = None
    if weights is not None:
        shape = values.shape if np.ndim(weights) == 2 else values.shape[:1]
        prior = own_weights(weights, shape).reshape(shape)
        if omit:
            prior[np.isnan(prior)] = 0
    settings = (
        None if isinstance(loss, str) and loss == "squared" else loss_number(loss),
        as_number(cutoff, "cutoff"),
        _read_starts(starts),
        step_limit(max_iter),
        seed_of(rng),
        omit,
    )

    with np.errstate(all="ignore"):  # Trial steps may well overflow.
        probe = _probe(start, lower, upper, len(names))
        curve = call_widened(partial(Curve, f, jac, shape=values.shape[:1], start=probe), x)
        counted = True if prior is None else (prior != 0).reshape(len(prior), -1).any(1)
        if (gaps := gaps_of(curve.x, curve.first_values, counted, omit)) is not None:
            values = np.where(gaps, np.nan, values.T).T
        while True:
            is_blind = curve.record is None and (start is None or settings[2] is not None)
            ranges = variable_ranges(curve.x, curve.rows) if is_blind else []
            arguments = curve.native, values, start, prior, lower, upper, *settings, ranges
            outcome = reported(
                progress, values.size // len(values), "curve", _lsqcore.curve_fit, *arguments
            )
            if curve.confirms(outcome[1][1:], None if outcome[-1] else (lower, upper)):
                break
    fit = CurveFit._of(curve, outcome, names, names_of(y), prior, loss, settings[1], (lower, upper))
    if not outcome[-1]:
        fit._warn_of_trouble()
    return fit
