"""Linear least squares for one problem or a stack of them."""

import contextlib
import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, RealArray, as_real_array
from ._progress import Progress, reporting
from ._results import public

_MOST_COPIED_BYTES = 1 << 23


@public
class LstsqResult(NamedTuple):
    """What `lstsq` returns. For a stack, every field starts with the axes of the stack."""

    x: FloatArray
    """The solution: ``(p,)``, or ``(p, q)`` for `q` right-hand sides."""
    rss: Any
    """The weighted residual sum of squares: a float, or ``(q,)``."""
    rank: Any
    """The rank of `A` with its columns at unit length: an int."""
    cond: Any
    """An estimate of the condition of that matrix: a float, infinite if ``rank < min(n, p)``."""


def lstsq(
    A: ArrayLike,
    b: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    rcond: float | None = None,
    progress: Progress = None,
) -> LstsqResult:
    """Find the shortest `x` that minimises ``sum(weights * (b - A @ x) ** 2)``.

    Parameters
    ----------
    A : array_like of shape (n, p) or (..., n, p)
        One matrix or a stack of them, of any real dtype and layout.
    b : array_like of shape (n,) or (..., n, q)
        As in `numpy.linalg.solve`, `b` is one vector only if it is 1-D. Stack axes broadcast.
    weights : array_like of shape (n,) or (..., n), optional
        Finite and non-negative. A row of weight 0 is ignored, whatever it holds.
    rcond : float in [0, 1), optional
        With every column of `A` at unit length, directions weaker than `rcond` times the
        strongest count as absent. The default drops only rounding noise.
    progress : callable or True, optional
        Called as ``progress(done, total)``, in problems. True shows a tqdm bar.

    Returns
    -------
    LstsqResult
        The named tuple ``(x, rss, rank, cond)``, in float64.

    Raises
    ------
    ValueError
        If shapes disagree, a weight is negative, or a value is NaN, masked or infinite.
    TypeError
        If an argument holds complex numbers, text or dates.

    Examples
    --------
    >>> x, rss, rank, cond = lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    >>> x.round(12).tolist(), rank
    ([1.0, 2.0], 2)
    """
    matrix, rhs = as_real_array(A, "A"), as_real_array(b, "b")
    w = None if weights is None else as_real_array(weights, "weights")
    _check_shapes(matrix.shape, rhs.shape, None if w is None else w.shape)
    if progress is not None:
        count = math.prod(
            _broadcast(matrix, rhs if rhs.ndim > 1 else rhs[:, None], w)[0].shape[:-2]
        )
        with reporting(progress, count, "problem"):
            return lstsq(matrix, rhs, weights=w, rcond=rcond)
    if rcond is not None:
        if not isinstance(rcond, numbers.Real):
            raise TypeError(f"rcond must be a real number or None, got {rcond!r}")
        rcond = float(rcond)
    if matrix.ndim == 2 and rhs.ndim <= 2 and (w is None or w.ndim == 1):
        return LstsqResult(*_lsqcore.lstsq(matrix, rhs, w, rcond))
    a_stack, b_stack, w_stack = _broadcast(matrix, rhs, w)
    stack = a_stack.shape[:-2]
    is_one_matrix = math.prod(matrix.shape[:-2] + (() if w is None else w.shape[:-1])) == 1
    if is_one_matrix and math.prod(stack) > 1:
        first = (0,) * len(stack)
        # On a bad value, the stacked call raises again and names the problem at fault.
        with contextlib.suppress(ValueError):
            return _solve_as_columns(
                a_stack[first], b_stack, None if w_stack is None else w_stack[first], rcond
            )
    return LstsqResult(*_lsqcore.lstsq(a_stack, b_stack, w_stack, rcond))


def _check_shapes(a: tuple[int, ...], b: tuple[int, ...], w: tuple[int, ...] | None) -> None:
    if len(a) < 2:
        way_out = "; for one column pass A[:, None]" if a else ""
        raise ValueError(f"A must have shape (n, p) or (..., n, p), got shape {a}{way_out}")
    n = a[-2]
    if not b or b[0 if len(b) == 1 else -2] != n:
        way_out = "; for a stack of vectors pass b[..., None]" if b[-1:] == (n,) else ""
        raise ValueError(
            f"b must have shape ({n},) or (..., {n}, q) to match the rows of A, of shape {a}, "
            f"got shape {b}{way_out}"
        )
    if w is not None and w[-1:] != (n,):
        raise ValueError(
            f"weights must have shape ({n},) or (..., {n}), one for each row of A, got shape {w}"
        )


def _broadcast(
    a: RealArray, b: RealArray, w: RealArray | None
) -> tuple[RealArray, RealArray, RealArray | None]:
    stacks = {"A": a.shape[:-2], "b": b.shape[:-2], "weights": () if w is None else w.shape[:-1]}
    try:
        stack = np.broadcast_shapes(*stacks.values())
    except ValueError:
        found = ", ".join(f"{shape} for {name}" for name, shape in stacks.items() if shape)
        raise ValueError(f"the stack axes must broadcast together, got {found}") from None

    def spread(array: RealArray, axes: int) -> RealArray:
        shape = stack + array.shape[-axes:]
        return array if array.shape == shape else np.broadcast_to(array, shape)

    return spread(a, 2), spread(b, 2), None if w is None else spread(w, 1)


def _solve_as_columns(
    a: RealArray, b: RealArray, w: RealArray | None, rcond: float | None
) -> LstsqResult:
    """Solve a stack of right-hand sides on one factor, or on a few to spare a large copy."""
    stack, (n, q) = b.shape[:-2], b.shape[-2:]
    is_view = math.prod(stack) == 1 or (q == 1 and (b.ndim == 3 or b.flags.c_contiguous))
    if b.nbytes > _MOST_COPIED_BYTES and not is_view:
        axis = int(np.argmax(stack))
        halves = [_solve_as_columns(a, half, w, rcond) for half in np.array_split(b, 2, axis)]
        return LstsqResult(*(np.concatenate(field, axis) for field in zip(*halves, strict=True)))
    x, rss, rank, cond = _lsqcore.lstsq(
        a, np.moveaxis(b, -2, 0).reshape(n, math.prod(stack) * q), w, rcond
    )
    x = np.ascontiguousarray(np.moveaxis(x.reshape(a.shape[1], *stack, q), 0, -2))
    return LstsqResult(x, rss.reshape(*stack, q), np.full(stack, rank), np.full(stack, cond))
