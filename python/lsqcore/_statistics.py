"""Formulas on residual norms, which are the roots of sums of squares and so do not overflow."""

from typing import Any

import numpy as np

from . import _lsqcore


def r_squared(residual_norm: Any, total_norm: Any) -> Any:
    """1 - RSS/TSS. A response that does not vary is fitted perfectly."""
    return np.where(total_norm == 0, 1.0, 1 - (residual_norm / total_norm) ** 2)


def f_ratio(gain_norm: Any, gain_dof: Any, residual_norm: Any, dof: Any) -> Any:
    """The mean square that some terms explain, over the residual one."""
    ratio = np.where(gain_norm == 0, 0.0, gain_norm / residual_norm) ** 2 * dof / gain_dof
    return np.where((gain_dof > 0) & (dof > 0), ratio, np.nan)


def gain_between(smaller_norm: Any, larger_norm: Any) -> Any:
    """The root of the fall in RSS from a smaller model to a larger."""
    return np.sqrt(np.maximum(smaller_norm - larger_norm, 0)) * np.sqrt(smaller_norm + larger_norm)


def t_pvalue(t: Any, dof: Any) -> Any:
    return np.asarray(_lsqcore.f_tail(np.square(t), 1, dof))


def log_likelihood(residual_norm: Any, n: Any, log_weights: Any) -> Any:
    """At the maximum, for Gaussian errors whose variances go as one over the weights."""
    return (log_weights - n * (np.log(2 * np.pi / n) + 1 + 2 * np.log(residual_norm))) / 2


def information(log_likelihood: Any, rank: Any, penalty: Any) -> Any:
    """AIC for a penalty of 2, and BIC for log n. As in R, the variance counts as a parameter."""
    return penalty * (rank + 1) - 2 * log_likelihood
