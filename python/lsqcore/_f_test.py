"""The F test between nested linear fits."""

from typing import Any, NamedTuple

import numpy as np

from . import _lsqcore, _statistics
from ._arrays import FloatArray
from ._linear_fit import LinearFit
from ._results import read_only

_EPSILON = float(np.finfo(np.float64).eps)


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
            raise TypeError(f"{name} must be a result of ols or polyfit, got {type(fit).__name__}")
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


def _compare_rows(smaller: LinearFit, larger: LinearFit, gain_dof: Any) -> Any:
    """Check the data and the nesting. Return whether `smaller` already fits to rounding."""
    count = np.size(smaller.rss)
    rows = smaller._fitted.size // count
    weights, other = (
        np.ones(rows) if fit._weights is None else fit._weights for fit in (smaller, larger)
    )
    if not np.array_equal(weights, other, equal_nan=True):
        raise ValueError("the fits must be of the same data, but their weights differ")
    used = weights > 0
    root = np.sqrt(weights[used] / weights[used].max())[:, None]

    def used_rows(values: FloatArray) -> FloatArray:
        return values.reshape(rows, count)[used]

    # A response that only the smaller model could fit just gets NaN.
    both = np.isfinite(smaller._residual_norm + larger._residual_norm)
    small, large = (np.where(both, used_rows(fit._residuals), np.nan) for fit in (smaller, larger))
    if not np.array_equal(np.isnan(small), np.isnan(large)):
        raise ValueError(
            "the fits must be of the same data, but they left out different rows; "
            "drop the rows that have a gap in either"
        )
    y = used_rows(smaller._fitted) + small
    size = np.fmax.reduce(np.abs(y) + np.abs(small) + np.abs(large), axis=0)
    if (np.abs(used_rows(larger._fitted) + large - y) > 16 * _EPSILON * size).any():
        raise ValueError("the fits must be of the same data, but their values of y differ")
    if np.all((gain_dof <= 0) | ~both):
        raise ValueError(
            f"larger must have more independent terms than smaller, got {larger.rank} and "
            f"{smaller.rank}; pass the simpler fit first"
        )

    # If one model contains the other, its residual is orthogonal to the difference of the two.
    small, large, y = (np.nan_to_num(root * (values / size)) for values in (small, large, y))
    small_norm, large_norm, y_norm = (
        np.linalg.norm(values, axis=0) for values in (small, large, y)
    )
    overlap = np.abs((large * (small - large)).sum(axis=0))
    allowed = 1e-8 * np.linalg.norm(small - large, axis=0) * large_norm
    if (overlap > allowed + 1e3 * _EPSILON * y_norm * (small_norm + large_norm)).any():
        raise ValueError(
            "the fits must be nested, but larger does not contain smaller; fit both on the same "
            "predictors, or compare them by aic"
        )
    is_exact = (np.abs(small) <= 8 * _EPSILON * root).all(axis=0)
    return (is_exact & both).reshape(np.shape(smaller.rss))
