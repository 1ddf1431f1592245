"""Polynomial curves and surfaces."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, names_of
from ._fitting import run_fit
from ._linear_fit import LinearFit
from ._observations import NanPolicy, Points, grid_points, is_grid, line_up, omits
from ._results import statistic


class PolynomialFit(LinearFit):
    """A `LinearFit` whose `coef` go with `powers`: the constant is ``coef[0]``, not `intercept`.

    Calling it is `predict`, and also takes one array for each variable: ``fit(u, v)``.
    """

    _X_NAME = "x"
    _TAKES_GRIDS = True

    @statistic
    def powers(self) -> Any:
        """The power of each variable in each term: ``(terms, d)``, by rising total degree."""
        return self._model.powers.astype(int).reshape(-1, self._model.variables)

    @statistic
    def degree(self) -> int:
        """The highest total degree of any term."""
        return int(self.powers[-1].sum())

    @statistic
    def names(self) -> tuple[str, ...]:
        def name(powers: list[int]) -> str:
            pairs = zip(self._variable_names, powers, strict=True)
            return "*".join(f"{v}^{k}" if k > 1 else v for v, k in pairs if k) or "(Intercept)"

        return tuple(map(name, self.powers.tolist()))

    def _term_sizes(self) -> FloatArray:
        sizes: FloatArray = np.prod(self._model.variable_sizes**self.powers, axis=1)
        return sizes

    def _new_points(self, x: Any) -> tuple[Points, tuple[int, ...]]:
        if not is_grid(x):
            return super()._new_points(x)
        points = grid_points(x)
        return points, points.shape if any(np.ndim(item) for item in x) else ()

    def __call__(self, *x: Any) -> Any:
        if len(x) not in (1, self._model.variables):
            raise TypeError(f"the fit has {self._model.variables} variable(s), got {len(x)} arrays")
        return self.predict(x[0] if len(x) == 1 else x)


def checked_degree(value: Any, name: str) -> int:
    try:
        degree = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, got {value!r}") from None
    if not 0 <= degree <= _lsqcore.MAX_DEGREE:
        raise ValueError(f"{name} must be from 0 to {_lsqcore.MAX_DEGREE}, got {degree}")
    return degree


def checked_caps(max_degrees: Iterable[int] | None) -> list[int]:
    if max_degrees is None:
        return []
    caps = list(max_degrees) if isinstance(max_degrees, Iterable) else []
    if not caps:
        raise ValueError(f"max_degrees must hold one degree for each variable, got {max_degrees!r}")
    return [checked_degree(cap, "each of max_degrees") for cap in caps]


def polyfit(
    x: Any,
    y: ArrayLike,
    degree: int,
    *,
    max_degrees: Iterable[int] | None = None,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> PolynomialFit:
    """Fit a polynomial in one or more variables by least squares.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, d), or tuple of d arrays
        The points. The arrays of a tuple broadcast with `y`, so a grid is ``(u, v[:, None])``.
    y : array_like
        One value for each point, or a last axis of responses.
    degree : int
        The highest total degree, up to 1,000. There may be up to 5,000 terms.
    max_degrees : sequence of d ints, optional
        The highest power of each variable.
    weights : array_like, optional
        One for each point. They multiply the squared residuals, unlike those of `numpy.polyfit`.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", each response is fitted on the points where it and `x` have no gap.

    Returns
    -------
    PolynomialFit

    Raises
    ------
    ValueError
        If the points are too few, or too alike, to determine every term.

    Examples
    --------
    >>> fit = polyfit([0, 1, 2, 3, 4], [0, 1, 4, 9, 16], 2)
    >>> fit.coef.tolist(), float(fit(5))
    ([0.0, 0.0, 1.0], 25.0)
    """
    options = checked_degree(degree, "degree"), checked_caps(max_degrees)
    points, values, w = line_up(x, y, weights, "x", True)
    return run_fit(
        PolynomialFit, _lsqcore.polyfit, options, points, values, w, omits(nan_policy), names_of(y)
    )
