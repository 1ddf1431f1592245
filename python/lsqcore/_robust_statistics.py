"""What linear and nonlinear robust fits both report."""

import warnings
from typing import Any

import numpy as np

from . import _lsqcore
from ._statistics import centred

# The biweight that r2 uses, and its E[w] / E[w u^2] for Gaussian u.
_R2_TUNING = 4.685061
_R2_CONSISTENCY = 1.207617


def robust_r2(fitted: Any, residuals: Any, prior: Any, scale: Any, axes: int, centre: bool) -> Any:
    """Down the first `axes` axes. The `prior` weights broadcast against the residuals."""
    rows = tuple(range(axes))
    sizes = residuals * np.sqrt(prior) / scale
    sizes = np.where((prior > 0) & (abs(sizes) < _R2_TUNING), sizes, _R2_TUNING)
    weights = _lsqcore.biweight(sizes.reshape(-1), _R2_TUNING).reshape(sizes.shape)
    unexplained = _R2_CONSISTENCY * (weights * sizes**2).sum(rows)
    weights = np.where(weights > 0, weights * prior, 0)
    fitted = np.where(weights > 0, fitted, 0)
    if centre:
        fitted = centred(fitted, weights, rows)
    explained = ((np.sqrt(weights) * fitted / scale) ** 2).sum(rows)
    return np.where(scale == 0, 1.0, explained / (explained + unexplained))


def is_tied(fit: Any, axes: int, scale: Any) -> Any:
    """Whether a robust fit is an exact constant that rejects over a quarter of the rows."""
    rows = tuple(range(axes))
    kept = np.where(fit.outliers | (fit.robust_weights == 0), np.nan, fit.fitted)
    most, least = np.fmax.reduce(kept, rows), np.fmin.reduce(kept, rows)
    misses = np.fmax.reduce(abs(fit.residuals), rows)
    is_flat = most - least <= 1e-12 * np.maximum(abs(most), 1e-3 * misses)
    return (scale == 0) & is_flat & (4 * fit.outliers.sum(rows) > fit.n_observations)


def warn_of_ties(tied: Any) -> None:
    where = f" in {np.count_nonzero(tied)} responses" if np.ndim(tied) else ""
    warnings.warn(
        f"most values of y are equal{where}, so the robust fit is that constant and all others "
        "are outliers; for ratings or counts pass a cutoff, or use least squares",
        RuntimeWarning,
        stacklevel=4,
    )
