"""The F test between nested linear fits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _lsqcore, _statistics
from ._arrays import FloatArray
from ._linear_fit import LinearFit
from ._results import public, read_only

_EPSILON = float(np.finfo(np.float64).eps)


@public
class FTest(NamedTuple):
    """What `f_test` returns. With several responses, the first two have one entry for each."""

    statistic: Any
    pvalue: Any
    dof: tuple[Any, Any]
    """Of the numerator, then the denominator."""


def f_test(smaller: LinearFit, larger: LinearFit) -> FTest:
    """Test whether the extra terms of `larger` explain more than noise would.

    Both must be fits of the same `y`, with the same weights and gaps, and `larger` must contain
    `smaller`. Anything else is a `ValueError`. Results of `ols` and `polyfit` may be mixed.

    Examples
    --------
    >>> x, y = [0, 1, 2, 3, 4, 5], [0.1, 0.9, 4.2, 8.8, 16.1, 25.0]
    >>> test = f_test(polyfit(x, y, 1), polyfit(x, y, 2))
    >>> test.dof, bool(test.pvalue < 0.001)
    ((1, 3), True)
    """
    for name, fit in (("smaller", smaller), ("larger", larger)):
        if not isinstance(fit, LinearFit):
            raise TypeError(
                f"{name} must be a least-squares result of ols or polyfit, got {type(fit).__name__}"
            )
        if len(fit._fitted) == 0:
            raise ValueError(
                f"{name} must have residuals, which a fit from chunks lacks; compare by aic"
            )
    if smaller._fitted.size != larger._fitted.size or np.shape(smaller.rss) != np.shape(larger.rss):
        raise ValueError(
            f"the fits must be of the same data, but y has shape {smaller._fitted.shape} in one "
            f"and {larger._fitted.shape} in the other"
        )
    gain_dof, dof = smaller.dof - larger.dof, larger.dof
    with np.errstate(all="ignore"):
        is_exact = _compare_rows(smaller, larger, gain_dof)
        gain = _statistics.gain_between(smaller._residual_norm, larger._residual_norm)
        statistic = _statistics.f_ratio(
            np.where(is_exact, 0, gain), gain_dof, larger._residual_norm, dof
        )
    pvalue = np.asarray(_lsqcore.f_tail(statistic, gain_dof, dof))
    return FTest(read_only(statistic), read_only(pvalue), (gain_dof, dof))


def _row_chunks(smaller: LinearFit, larger: LinearFit) -> Iterator[tuple[FloatArray, ...]]:
    """Yield the root weights, then each fit's y, then their residuals, with zero in the gaps."""
    count = np.size(smaller.rss)
    rows = smaller._fitted.size // count
    ones = np.broadcast_to(1.0, rows)
    weights, other = (ones if fit._weights is None else fit._weights for fit in (smaller, larger))
    largest = np.fmax.reduce(weights)
    # A response that only one of the models could fit just gets NaN.
    both = np.isfinite(smaller._residual_norm + larger._residual_norm)
    arrays = [
        v.reshape(rows, count) for fit in (smaller, larger) for v in (fit._fitted, fit._residuals)
    ]
    step = max(1, (1 << 16) // count)
    for chunk in (slice(start, start + step) for start in range(0, rows, step)):
        if not np.array_equal(weights[chunk], other[chunk], equal_nan=True):
            raise ValueError("the fits must be of the same data, but their weights differ")
        used = (weights[chunk, None] > 0) & both
        small_fit, small, large_fit, large = (np.where(used, v[chunk], np.nan) for v in arrays)
        if not np.array_equal(np.isnan(small), np.isnan(large)):
            raise ValueError(
                "the fits must be of the same data, but they left out different rows; "
                "drop the rows that have a gap in either"
            )
        root = np.sqrt(weights[chunk, None] / largest)
        yield tuple(map(np.nan_to_num, (root, small_fit + small, large_fit + large, small, large)))


def _compare_rows(smaller: LinearFit, larger: LinearFit, gain_dof: Any) -> Any:
    """Check the data and the nesting. Return whether `smaller` already fits to rounding."""
    peaks = [
        [np.abs(v).max(axis=0) for v in (abs(y) + abs(small) + abs(large), y - other_y, small)]
        for _, y, other_y, small, large in _row_chunks(smaller, larger)
    ]
    size, mismatch, worst_residual = np.max(peaks, axis=0)
    if (mismatch > 16 * _EPSILON * size).any():
        raise ValueError("the fits must be of the same data, but their values of y differ")
    if np.all((gain_dof <= 0) | np.isnan(smaller._residual_norm + larger._residual_norm)):
        raise ValueError(
            f"larger must have more independent terms than smaller, got {larger.rank} and "
            f"{smaller.rank}; pass the simpler fit first"
        )

    # If one model contains the other, its residual is orthogonal to the difference of the two.
    sums = np.zeros((4, len(size)))
    for root, y, _, small, large in _row_chunks(smaller, larger):
        y, change, large = (root * (v / size) for v in (y, small - large, large))
        sums += [
            (a * b).sum(axis=0)
            for a, b in ((large, change), (y, y), (change, change), (large, large))
        ]
    y_norm, change_norm, large_norm = np.sqrt(sums[1:])
    rounding = 2e3 * _EPSILON * y_norm * (change_norm + large_norm)
    if (np.abs(sums[0]) > 1e-8 * change_norm * large_norm + rounding).any():
        raise ValueError(
            "the fits must be nested, but larger does not contain smaller; fit both on the same "
            "predictors, or compare them by aic"
        )
    return (worst_residual <= 8 * _EPSILON * size).reshape(np.shape(smaller.rss))
