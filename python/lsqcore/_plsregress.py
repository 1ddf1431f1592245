"""SIMPLS with the outputs of MATLAB's plsregress."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import FloatArray, as_real_array
from ._cross_validate import HeldOut
from ._options import Seed
from ._pls import LatentProblem
from ._results import public


@public
class PlsregressStats(NamedTuple):
    W: FloatArray
    T2: FloatArray
    Xresiduals: FloatArray
    Yresiduals: FloatArray


@public
class PlsregressResult(NamedTuple):
    XL: FloatArray
    YL: FloatArray
    XS: FloatArray
    YS: FloatArray
    BETA: FloatArray
    PCTVAR: FloatArray
    MSE: FloatArray
    stats: PlsregressStats

    def __repr__(self) -> str:
        return f"PlsregressResult(rows={len(self.XS)}, ncomp={self.XS.shape[1]})"


def _training_errors(residuals: FloatArray, loadings: FloatArray) -> Any:
    """For 0 to ncomp components. Summed from the last, so that nothing cancels."""
    parts = np.append(np.square(loadings).sum(axis=0), np.square(residuals).sum())
    return np.cumsum(parts[::-1])[::-1] / len(residuals)


def plsregress(
    X: ArrayLike, Y: ArrayLike, ncomp: int | None = None, *, cv: Any = None, rng: Seed = 0
) -> PlsregressResult:
    """Fit by SIMPLS, and return ``XL, YL, XS, YS, BETA, PCTVAR, MSE, stats`` as MATLAB does.

    Parameters
    ----------
    X, Y : array_like of shapes (n, p) and (n, q)
        They are centred, and not scaled. A vector `Y` is one column.
    ncomp : int, optional
        By default ``min(n - 1, p)``, which is also the most. Components beyond the rank are zero.
    cv, rng
        As in `cross_validate`. With `cv`, `MSE` is cross-validated.

    Examples
    --------
    >>> plsregress([[0], [1], [2]], [1, 3, 5], 1).BETA.round(12).tolist()
    [[1.0], [2.0]]
    """
    x, y = as_real_array(X, "X"), as_real_array(Y, "Y")
    n = len(x) if x.ndim else 0
    most = max(min(n - 1, x.size // max(n, 1)), 1)
    count = most if ncomp is None else ncomp
    if not (isinstance(count, int | np.integer) and 1 <= count <= most):
        raise ValueError(f"ncomp must be a whole number from 1 to {most}, got {ncomp!r}")
    problem = LatentProblem(x, y, count, "simpls", False, False, "raise")
    held = None if cv is None else HeldOut(problem, cv, rng, with_x=True)
    fit = problem.wrap(held.model, count) if held else problem.fit()

    def padded(values: Any) -> Any:
        return np.pad(values, ((0, 0), (0, count - fit.n_components)))

    sizes = fit._native.score_norms
    XS, W = padded(fit.x_scores / sizes), padded(fit.x_rotations / sizes)
    XL, YL = padded(fit.x_loadings * sizes), padded(fit.y_loadings * sizes)
    y = problem.y.reshape(n, -1) - fit._native.y_mean
    YS = y @ YL
    for _ in range(2):  # Each column is made orthogonal to the earlier X scores.
        YS -= XS @ np.triu(XS.T @ YS, 1)
    x_left, y_left = problem.x.reshape(n, -1) - fit.x_mean - XS @ XL.T, y - XS @ YL.T
    if held is None:
        MSE = np.array([_training_errors(x_left, XL), _training_errors(y_left, YL)])
    else:
        MSE = np.array(
            [held.x_errors.mean(axis=0), np.square(held.errors).sum(axis=2).mean(axis=0)]
        )
    BETA = np.vstack([fit.intercept, fit.coef.reshape(len(XL), -1)])
    PCTVAR = padded(np.array([fit.x_variance_ratio, fit.y_variance_ratio]))
    stats = PlsregressStats(W, np.square(XS).sum(axis=1) * (n - 1), x_left, y_left)
    return PlsregressResult(XL, YL, XS, YS, BETA, PCTVAR, MSE, stats)
