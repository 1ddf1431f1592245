"""Fits to Dask arrays and frames, whose rows need not fit in memory.

Each block of rows becomes an `Accumulator`, and those merge in a tree. The calls compute at once,
on the current scheduler or client.
"""

import copy
import math
from typing import Any, Literal

import dask
import dask.array as da

from ._accumulator import Accumulator
from ._arrays import as_real_array
from ._latent_fit import LatentFit
from ._linear_fit import LinearFit
from ._observations import NanPolicy, omits
from ._subspace_fit import SubspaceFit

__all__ = ["accumulate", "ols", "pca", "pcr", "pls"]

_FAN_IN = 8


def _is_lazy_frame(values: Any) -> bool:
    return hasattr(values, "map_partitions")


def _as_array(values: Any, name: str) -> Any:
    """Return a Dask array whose blocks hold whole rows."""
    if _is_lazy_frame(values):
        raise ValueError(
            f"{name} is a Dask frame or series, so X must be too; take both from one frame"
        )
    if not hasattr(values, "to_delayed"):
        values = da.asarray(as_real_array(values, name))
    if not 1 <= values.ndim <= 2:
        raise ValueError(f"{name} must have one or two axes, got {values.ndim}")
    return values.rechunk({1: -1}) if values.ndim == 2 and values.numblocks[1] > 1 else values


def _aligned(values: Any, name: str, x: Any) -> Any:
    """Cut `values` into the blocks of rows that `x` has."""
    values = _as_array(values, name)
    own, wanted = values.shape[0], x.shape[0]
    if own == wanted:
        return values.rechunk({0: x.chunks[0]})
    if not math.isnan(own + wanted):
        raise ValueError(f"{name} must have the {wanted} rows of X, got {own}")
    if not (math.isnan(own) and math.isnan(wanted) and values.numblocks[0] == x.numblocks[0]):
        raise ValueError(
            f"X and {name} must be cut into the same blocks of rows; make their lengths known "
            "with compute_chunk_sizes()"
        )
    return values


def _array_blocks(X: Any, others: dict[str, Any]) -> list[Any]:
    x = _as_array(X, "X")
    blocks = x.to_delayed().ravel()
    columns = [
        [None] * len(blocks) if values is None else _aligned(values, name, x).to_delayed().ravel()
        for name, values in others.items()
    ]
    return list(zip(blocks, *columns, strict=True))


def _split_frame(frame: Any, labels: list[Any]) -> list[Any]:
    """`labels` has None for an absent part, a series' name in a tuple, or a frame's in a list."""
    parts, start = [], 0
    for names in labels:
        part = frame.iloc[:, start : (start := start + len(names or ()))]
        if isinstance(names, tuple):
            parts.append(part.iloc[:, 0].rename(names[0]))
        else:
            parts.append(None if names is None else part.set_axis(names, axis=1))
    return parts


def _require_alignment(X: Any, values: Any, name: str) -> None:
    """Dask would join by an index that may restart in each partition, and pair the wrong rows."""
    from dask.dataframe.dask_expr._expr import are_co_aligned  # It needs pandas.

    if not (are_co_aligned(X.expr, values.expr) or (X.known_divisions and values.known_divisions)):
        raise ValueError(
            f"X and {name} must be columns of one frame, or both have known divisions; merge or "
            "persist the whole frame first, and then select them"
        )


def _frame_blocks(X: Any, others: dict[str, Any]) -> list[Any]:
    """They become one frame first. Apart, Dask may order or partition their rows differently."""
    labels: list[Any] = []
    added: dict[str, Any] = {}
    for name, values in ({"X": X} | others).items():
        if values is not None and not _is_lazy_frame(values):
            raise ValueError(
                f"X is a Dask frame or series, so {name} must be too; take both from one frame"
            )
        labels.append(
            None if values is None else (values.name,) if values.ndim == 1 else list(values.columns)
        )
        if name != "X" and values is not None:
            _require_alignment(X, values, name)
            columns = [values] if values.ndim == 1 else [values[label] for label in values.columns]
            added |= {f"lsqcore {name} {j}": column for j, column in enumerate(columns)}
    joined = X.to_frame() if X.ndim == 1 else X
    blocks = (joined.assign(**added) if added else joined).to_delayed()
    return [dask.delayed(_split_frame)(block, labels) for block in blocks]


def _accumulate_block(number: int, nan_policy: NanPolicy, arrays: Any) -> Accumulator:
    try:
        return Accumulator(nan_policy=nan_policy).update(*arrays)
    except ValueError as error:
        raise ValueError(f"in block {number}, {error}") from None


def _merge(first: Accumulator, *others: Accumulator) -> Accumulator:
    total = copy.copy(first)  # A task may be run again, so it must leave its inputs alone.
    for other in others:
        total.merge(other)
    return total


def accumulate(
    X: Any, y: Any = None, weights: Any = None, *, nan_policy: NanPolicy = "raise"
) -> Accumulator:
    """Return the `Accumulator` of all the rows, from which any number of fits can be made.

    Parameters
    ----------
    X : Dask array or frame of shape (n, p)
    y : Dask array, frame or series of shape (n,) or (n, q), optional
    weights : Dask array or series of shape (n,), optional
        Beside a frame these two are frames or series. Beside an array
        they are Dask or NumPy arrays.
    nan_policy : {"raise", "omit"}, default "raise"
    """
    omits(nan_policy)
    blocks = (_frame_blocks if _is_lazy_frame(X) else _array_blocks)(
        X, {"y": y, "weights": weights}
    )
    level = [
        dask.delayed(_accumulate_block)(k, nan_policy, block) for k, block in enumerate(blocks)
    ]
    while len(level) > 1:
        level = [
            dask.delayed(_merge)(*level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)
        ]
    total: Accumulator = level[0].compute()
    return total


def ols(
    X: Any, y: Any, *, intercept: bool = True, weights: Any = None, nan_policy: NanPolicy = "raise"
) -> LinearFit:
    """As `lsqcore.ols`, without `fitted` and `residuals`."""
    return accumulate(X, y, weights, nan_policy=nan_policy).ols(intercept=intercept)


def pca(
    X: Any,
    k: int | float | Literal["elbow"] | None = None,
    *,
    scale: bool = False,
    nan_policy: NanPolicy = "raise",
) -> SubspaceFit:
    """As `lsqcore.pca`, for a table."""
    return accumulate(X, nan_policy=nan_policy).pca(k, scale=scale)


def pls(
    X: Any,
    Y: Any,
    k: int | float,
    *,
    scale: bool = False,
    scale_y: bool = False,
    nan_policy: NanPolicy = "raise",
) -> LatentFit:
    """As `lsqcore.pls`, without the scores of the fitted rows."""
    return accumulate(X, Y, nan_policy=nan_policy).pls(k, scale=scale, scale_y=scale_y)


def pcr(
    X: Any, Y: Any, k: int | float, *, scale: bool = False, nan_policy: NanPolicy = "raise"
) -> LatentFit:
    """As `lsqcore.pcr`, without the scores of the fitted rows."""
    return accumulate(X, Y, nan_policy=nan_policy).pcr(k, scale=scale)
