"""Formulas on residual norms, which are the roots of sums of squares and so do not overflow."""

import numbers
from typing import Any

import numpy as np

from . import _lsqcore
from ._arrays import as_real_array


def require_probability(value: Any, name: str) -> None:
    if not (isinstance(value, numbers.Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must be one number between 0 and 1, got {value!r}")


def critical_t(level: float, dof: Any) -> Any:
    require_probability(level, "level")
    return _lsqcore.t_critical(level, dof)


def new_variance(kind: str, weights: Any, shape: tuple[int, ...]) -> Any:
    """What an interval of this kind adds to the variance of the fit, in units of the noise's."""
    if kind not in ("confidence", "prediction"):
        raise ValueError(f"kind must be 'confidence' or 'prediction', got {kind!r}")
    if kind == "confidence":
        return np.zeros(())
    new = as_real_array(weights, "weights").astype(np.float64)
    if not np.all((new > 0) & np.isfinite(new)) or new.shape not in ((), shape):
        raise ValueError(f"weights must be positive and finite: one number, or of shape {shape}")
    return 1 / new


def centred(values: Any, weights: Any, rows: tuple[int, ...]) -> Any:
    for _ in range(2):  # The second pass removes the rounding of a large mean.
        values = values - (weights / weights.sum(rows) * values).sum(rows)
    return values


def r_squared(residual_norm: Any, total_norm: Any) -> Any:
    """1 - RSS/TSS. A response that does not vary is fitted perfectly."""
    return np.where(total_norm == 0, 1.0, 1 - (residual_norm / total_norm) ** 2)


def f_ratio(gain_norm: Any, gain_dof: Any, residual_norm: Any, dof: Any) -> Any:
    """The mean square that some terms explain, over the residual one."""
    ratio = np.where(gain_norm == 0, 0.0, gain_norm / residual_norm) ** 2 * dof / gain_dof
    return np.where((gain_dof > 0) & (dof > 0) & ~np.isnan(residual_norm), ratio, np.nan)


def gain_between(smaller_norm: Any, larger_norm: Any) -> Any:
    """The root of the fall in RSS from a smaller model to a larger."""
    return np.sqrt(np.maximum(smaller_norm - larger_norm, 0)) * np.sqrt(smaller_norm + larger_norm)


def t_pvalue(t: Any, dof: Any) -> Any:
    return np.asarray(_lsqcore.f_tail(np.square(t), 1, dof))


def sum_of_logs(weights: Any) -> Any:
    """Of the positive weights, down the first axis."""
    return np.log(np.where(weights > 0, weights, 1)).sum(axis=0)


def log_likelihood(residual_norm: Any, n: Any, log_weights: Any) -> Any:
    """At the maximum, for Gaussian errors whose variances go as one over the weights."""
    return (log_weights - n * (np.log(2 * np.pi / n) + 1 + 2 * np.log(residual_norm))) / 2


def information(log_likelihood: Any, rank: Any, penalty: Any) -> Any:
    """AIC for a penalty of 2, and BIC for log n. As in R, the variance counts as a parameter."""
    return penalty * (rank + 1) - 2 * log_likelihood
