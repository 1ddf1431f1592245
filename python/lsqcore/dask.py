"""Fits to Dask arrays and frames, whose rows need not fit in memory.

Each block of rows becomes an `Accumulator`, and those merge in a tree. The calls compute at once,
on the current scheduler or client.
"""

import copy
from typing import Any, Literal

import dask
import dask.array as da

from ._accumulator import Accumulator
from ._latent_fit import LatentFit
from ._linear_fit import LinearFit
from ._observations import NanPolicy, omits
from ._subspace_fit import SubspaceFit

__all__ = ["accumulate", "ols", "pca", "pcr", "pls"]

_FAN_IN = 8


def _lengths(values: Any) -> tuple[Any, ...] | None:
    """Of the blocks of rows. None if only computing them would tell."""
    if hasattr(values, "npartitions") and not hasattr(values, "chunks"):
        return None
    lengths = tuple(values.chunks[0])
    return lengths if all(length == length for length in lengths) else None


def _as_dask(values: Any, name: str) -> Any:
    if not hasattr(values, "to_delayed"):
        values = da.asarray(values)
    if not 1 <= values.ndim <= 2:
        raise ValueError(f"{name} must have one or two axes, got {values.ndim}")
    is_split = hasattr(values, "chunks") and values.ndim == 2 and values.numblocks[1] > 1
    return values.rechunk({1: -1}) if is_split else values


def _aligned(values: Any, name: str, x: Any) -> Any:
    """Cut `values` into the blocks of rows that `x` has."""
    values, wanted = _as_dask(values, name), _lengths(x)
    own = _lengths(values)
    if wanted is not None and own is not None:
        if sum(own) != sum(wanted):
            raise ValueError(f"{name} must have the {sum(wanted)} rows of X, got {sum(own)}")
        return values.rechunk({0: wanted})
    if wanted is not None or own is not None or values.npartitions != x.npartitions:
        raise ValueError(
            f"X and {name} must be cut into the same blocks of rows; take both from one frame, or "
            "make their lengths known with to_dask_array(lengths=True) or compute_chunk_sizes()"
        )
    return values


def _blocks(values: Any) -> list[Any]:
    blocks = values.to_delayed()
    return list(blocks.ravel() if hasattr(blocks, "ravel") else blocks)


def _accumulate_block(number: int, nan_policy: NanPolicy, *arrays: Any) -> Accumulator:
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
        These two may also be NumPy arrays, if the lengths of the blocks of `X` are known.
    nan_policy : {"raise", "omit"}, default "raise"
    """
    omits(nan_policy)
    x = _as_dask(X, "X")
    columns = [_blocks(x)]
    for values, name in ((y, "y"), (weights, "weights")):
        columns.append(
            [None] * len(columns[0]) if values is None else _blocks(_aligned(values, name, x))
        )
    level = [
        dask.delayed(_accumulate_block)(number, nan_policy, *arrays)
        for number, arrays in enumerate(zip(*columns, strict=True))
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
