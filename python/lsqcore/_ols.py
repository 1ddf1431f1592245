"""Linear models in the given columns."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, as_real_array, frame_like, names_of
from ._fitting import run_fit
from ._linear_fit import LinearFit
from ._observations import NanPolicy, grid_points, is_grid, line_up, omits, table_points
from ._options import first_term
from ._results import read_only


def ols(
    X: ArrayLike,
    y: ArrayLike,
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> LinearFit:
    """Fit ``y = X @ coef + intercept`` by least squares.

    Parameters
    ----------
    X : array_like of shape (n, p) or (n,)
        Predictors. The column names of a data frame reach the summary.
    y : array_like of shape (n,) or (n, q)
        One response or several.
    intercept : bool, default True
        Whether the model has a constant term.
    weights : array_like of shape (n,), optional
        They multiply the squared residuals. A row of weight 0 is ignored, whatever it holds.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", each response is fitted on the rows where it and `X` have no gap.

    Returns
    -------
    LinearFit

    Warns
    -----
    RankWarning
        If some columns are combinations of others. They get the slopes of least norm.

    Examples
    --------
    >>> ols([1, 2, 3, 4], [3, 5, 7, 9]).equation()
    y = 1 + 2*x
    """
    points, responses, w = line_up(X, y, weights, "X", False)
    omit, first = omits(nan_policy), first_term(intercept)
    fit = run_fit(LinearFit, _lsqcore.ols, (first,), points, responses, w, omit, names_of(y), first)
    if (omit or fit._model.aliased) and fit.aliased:
        fit._warn_of_aliases()
    return fit


def design_matrix(x: Any, functions: Iterable[Callable[..., ArrayLike]]) -> FloatArray:
    """Make one column from each basis function, for `ols`.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, d), data frame, or tuple of d arrays
        Each function is called as ``f(x)`` in float64, so that integers cannot overflow. A tuple
        is broadcast and flattened, and passed as ``f(*x)``.
    functions : iterable of callables
        Each returns `n` values, or one number for a constant column.

    Returns
    -------
    ndarray of shape (n, len(functions))

    Examples
    --------
    >>> design_matrix([1, 2], [lambda x: 1, lambda x: x**2]).tolist()
    [[1.0, 1.0], [1.0, 4.0]]
    """
    functions = list(functions) if isinstance(functions, Iterable) else [None]
    if not all(map(callable, functions)):
        raise TypeError("functions must be a list of callables, such as [np.sin, np.cos]")
    arrays = (
        [a.reshape(-1) for a in grid_points(x).arrays] if is_grid(x) else [as_real_array(x, "x")]
    )
    arguments = [read_only(table_points(a, "x").arrays[0].astype(np.float64)) for a in arrays]
    n = len(arguments[0])
    gaps = np.isnan(np.column_stack(arguments)).any(axis=1)
    arguments[0] = frame_like(x, arguments[0])

    matrix = np.empty((n, len(functions)), order="F")
    for k, function in enumerate(functions):
        name = f"the result of functions[{k}]"
        values = as_real_array(function(*arguments), name)
        if values.shape not in ((), (n,), (n, 1)):
            raise ValueError(
                f"{name} must be one number or have shape ({n},), got shape {values.shape}"
            )
        matrix[:, k] = values.reshape(-1)
        if (bad := ~np.isfinite(matrix[:, k]) & ~gaps).any():
            row = bad.argmax()
            raise ValueError(
                f"{name} must be finite, but is {matrix[row, k]} at row {row}; "
                "drop the rows outside that function's domain"
            )
    matrix[gaps] = np.nan  # A function such as x > 0 would hide them.
    return matrix
