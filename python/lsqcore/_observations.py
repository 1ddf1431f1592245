"""Lines up predictors, responses and weights, and leaves out gaps."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _lsqcore
from ._arrays import FloatArray, Names, RealArray, as_real_array, as_real_columns, names_of

NanPolicy = Literal["raise", "omit"]
Shape = tuple[int, ...]
_NUMBER, _NAN, _INFINITY = 1, 2, 4  # As in gaps.h.


class Points:
    """Predictors. The first `axes` axes of each array number the points; one more has variables."""

    __slots__ = ("arrays", "axes", "names")

    def __init__(self, arrays: tuple[RealArray, ...], axes: int, names: Names) -> None:
        self.arrays, self.axes, self.names = arrays, axes, names

    @property
    def shape(self) -> Shape:
        return self.arrays[0].shape[: self.axes]


def table_points(x: Any, name: str) -> Points:
    """Read ``(n,)`` or ``(n, d)``."""
    arrays = as_real_columns(x, name)
    if not 1 <= arrays[0].ndim <= 2:
        raise ValueError(f"{name} must have shape (n,) or (n, p), got shape {arrays[0].shape}")
    return Points(arrays, 1, names_of(x))


def is_grid(x: Any) -> bool:
    """A tuple holds one array for each variable, unless it is just a sequence of numbers."""
    return isinstance(x, tuple) and not all(np.isscalar(item) for item in x)


def grid_points(x: tuple[Any, ...], shape: Shape = ()) -> Points:
    """Broadcast one array for each variable, together with `shape`. Nothing is copied."""
    arrays = [as_real_array(item, f"x[{v}]") for v, item in enumerate(x)]
    try:
        shape = np.broadcast_shapes(shape, *(array.shape for array in arrays)) or (1,)
    except ValueError:
        found = ", ".join(str(array.shape) for array in arrays)
        raise ValueError(
            f"the arrays in x must broadcast together{f' and with y, {shape}' * bool(shape)}, "
            f"got shapes {found}; for a grid pass (u, v[:, None])"
        ) from None
    names = tuple(name for item in x for name in names_of(item) or ())
    return Points(
        tuple(a if a.shape == shape else np.broadcast_to(a, shape) for a in arrays),
        len(shape),
        names if len(names) == len(x) else None,
    )


def line_up(
    x: Any, y: Any, weights: Any, name: str, allow_grid: bool
) -> tuple[Points, RealArray, FloatArray | None]:
    """Return the points, y with their shape and perhaps an axis of responses, and the weights."""
    responses = as_real_array(y, "y")
    if responses.ndim > 1 and responses.shape[-1] == 0:
        raise ValueError(f"y must have at least one column, got shape {responses.shape}")
    if allow_grid and isinstance(x, tuple) and is_grid(x):
        points, responses = _line_up_grid(x, responses)
    else:
        points = table_points(x, name)
        n = len(points.arrays[0])
        if not 1 <= responses.ndim <= 2 or len(responses) != n:
            raise ValueError(
                f"y must have shape ({n},) or ({n}, q), one row for each row of {name}, "
                f"got shape {responses.shape}"
            )
    return points, responses, None if weights is None else own_weights(weights, points.shape)


def _line_up_grid(x: tuple[Any, ...], y: RealArray) -> tuple[Points, RealArray]:
    points = grid_points(x)
    if points.shape in (y.shape, y.shape[:-1]):
        return points, y
    points = grid_points(x, y.shape)
    if np.prod(points.shape) > y.size:
        raise ValueError(
            f"y must have a value at each point, but x and y broadcast to {points.shape} "
            f"and y has shape {y.shape}"
        )
    return points, y.reshape(points.shape)


def own_weights(weights: Any, shape: Shape) -> FloatArray:
    """Return a flat float64 copy, with one weight for each point."""
    array = as_real_array(weights, "weights")
    fits_grid = len(shape) > 1 and 1 <= array.ndim <= len(shape)
    if array.shape != shape and not (
        fits_grid and all(a in (1, b) for a, b in zip(array.shape[::-1], shape[::-1], strict=False))
    ):
        raise ValueError(
            f"weights must have shape {shape}, one for each row, got shape {array.shape}"
        )
    whole = array if array.shape == shape else np.broadcast_to(array, shape)
    return whole.astype(np.float64, order="C").reshape(-1)


def omits(nan_policy: object) -> bool:
    if nan_policy not in ("raise", "omit"):
        raise ValueError(f"nan_policy must be 'raise' or 'omit', got {nan_policy!r}")
    return nan_policy == "omit"


def _kinds(array: RealArray, axes: int, counted: Any, name: str) -> NDArray[np.uint8]:
    """What each row holds. Infinity in one that is `counted` is an error."""
    kinds = _lsqcore.classify_rows(array, axes)
    if kinds.max(initial=0) >= _INFINITY and (infinite := (kinds >= _INFINITY) & counted).any():
        raise ValueError(
            f"{name} must be finite or NaN, but row {infinite.argmax()} holds infinity; "
            "drop that row or set the entry to NaN"
        )
    return kinds


def _usable(
    points: Points, y: RealArray | None, weights: FloatArray | None, name: str
) -> tuple[Any, Any]:
    counted = usable = True if weights is None else (weights != 0) & ~np.isnan(weights)
    for array in points.arrays:
        if array.dtype.kind == "f":
            usable = usable & (_kinds(array, points.axes, counted, name) < _NAN)
    return usable, None if y is None else _kinds(y, points.axes, counted, "y")


def usable_rows(
    points: Points, y: RealArray | None, weights: FloatArray | None, name: str
) -> NDArray[np.bool_]:
    """Return the rows that have weight, and no gap in the points. `y` is checked for infinity."""
    usable = _usable(points, y, weights, name)[0]
    return np.ones(np.prod(points.shape, dtype=int), bool) if usable is True else np.asarray(usable)


def blank_unweighted(residuals: FloatArray, weights: FloatArray | None, shape: Shape) -> None:
    """A row whose weight is missing is a gap too."""
    if weights is not None:
        residuals[np.isnan(weights).reshape(shape)] = np.nan


def gap_patterns(
    points: Points, y: RealArray, weights: FloatArray | None, name: str
) -> Iterator[tuple[list[int], RealArray]]:
    """Yield the numbers of responses that have the same gaps, and weights that leave those out."""
    usable, of_y = _usable(points, y, weights, name)
    columns = y if y.ndim > points.axes else y[..., None]
    are_alike = columns.shape[-1] == 1 or not ((of_y == _NUMBER + _NAN) & usable).any()

    def kept(j: int) -> NDArray[np.bool_]:
        present = of_y == _NUMBER if are_alike else ~np.isnan(columns[..., j]).reshape(-1)
        return np.asarray(usable & present)

    groups: dict[bytes, list[int]] = {b"": list(range(columns.shape[-1]))} if are_alike else {}
    for j in range(0 if are_alike else columns.shape[-1]):
        groups.setdefault(np.packbits(kept(j)).tobytes(), []).append(j)
    for group in groups.values():
        yield group, kept(group[0]) if weights is None else np.where(kept(group[0]), weights, 0)
