"""Partial least squares and principal-component regression."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import as_real_array, names_of
from ._latent_fit import LatentFit
from ._observations import NanPolicy, Points, omits, usable_rows
from ._options import is_share

METHODS = {"pls": 0, "simpls": 1, "pcr": 2}


def latent_settings(
    model: str, k: Any, most: int, scale: bool, scale_y: bool
) -> tuple[tuple[int, int, float, bool, bool], int | None]:
    """Return the native options, and the count that was asked for: None for a share."""
    is_count = type(k) is int or isinstance(k, np.integer)
    if not (0 < k <= 1 if is_share(k) else is_count and k >= 1):
        raise ValueError(f"k must be a whole number from 1, or a share in (0, 1], got {k!r}")
    count, share = (most, float(k)) if is_share(k) else (min(int(k), most), 2.0)
    return (METHODS[model], count, share, bool(scale), bool(scale_y)), int(k) if is_count else None


class LatentProblem:
    """Checked arguments. `x` and `y` hold the rows without gaps, which `kept` marks."""

    def __init__(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        k: Any,
        model: str,
        scale: bool,
        scale_y: bool,
        nan_policy: NanPolicy,
    ) -> None:
        self.all_x, self.all_y = x, y = as_real_array(X, "X"), as_real_array(Y, "Y")
        if x.ndim not in (1, 2) or y.ndim not in (1, 2) or len(x) != len(y):
            raise ValueError(
                "X and Y must have shapes (n, p) and (n,) or (n, q), with a row for each sample, "
                f"got shapes {x.shape} and {y.shape}"
            )
        self.model, self.names, self.omit = model, names_of(X), omits(nan_policy)
        self.kept: Any = slice(None)
        if (
            self.omit
            and not (kept := usable_rows(Points((x, y), 1, None), None, None, "X and Y")).all()
        ):
            self.kept, x, y = kept, x[kept], y[kept]
        self.x, self.y = x, y
        self.settings, self.asked = latent_settings(model, k, max(x.shape), scale, scale_y)
        self.k = self.settings[1]

    def wrap(
        self, native: _lsqcore.LatentModel, asked: int | None, scores: Any = None
    ) -> LatentFit:
        count, y = len(native.score_norms), self.all_y.astype(np.float64)
        if scores is None:
            scores = native.transform(self.x, count, False, False)[0]
        if len(self.x) < len(y):
            scores, some = np.full((len(y), count), np.nan), scores
            scores[self.kept], y[~self.kept] = some, np.nan
        return LatentFit._of(self.model, native, self.names, self.omit, y, scores, asked)

    def fit(self) -> LatentFit:
        native, scores = _lsqcore.latent_fit(self.x, self.y, self.settings)
        return self.wrap(native, self.asked, scores)


def pls(
    X: ArrayLike,
    Y: ArrayLike,
    k: int | float,
    *,
    scale: bool = False,
    scale_y: bool = False,
    nan_policy: NanPolicy = "raise",
) -> LatentFit:
    """Regress `Y` on the `k` scores of `X` that covary most with it, as NIPALS does.

    Parameters
    ----------
    X : array_like of shape (n, p)
        There may be far more columns than rows.
    Y : array_like of shape (n,) or (n, q)
        Several responses share the components.
    k : int or float
        The number of components, or the share of the variance of `X` to reach. The fit stops
        sooner at the rank.
    scale, scale_y : bool, default False
        Whether to divide each column of `X`, or of `Y`, by its standard deviation. The
        coefficients are in the units of the data either way.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", a row with a gap in `X` or in any response is left out.

    Returns
    -------
    LatentFit

    Examples
    --------
    >>> fit = pls([[1, 2], [2, 4], [4, 8]], [5, 10, 20], 2)
    >>> fit.n_components, fit.coef.round(12).tolist()
    (1, [1.0, 2.0])
    """
    return LatentProblem(X, Y, k, "pls", scale, scale_y, nan_policy).fit()


def pcr(
    X: ArrayLike,
    Y: ArrayLike,
    k: int | float,
    *,
    scale: bool = False,
    nan_policy: NanPolicy = "raise",
) -> LatentFit:
    """Regress `Y` on the first `k` principal components of `X`. Arguments are as in `pls`."""
    return LatentProblem(X, Y, k, "pcr", scale, False, nan_policy).fit()
