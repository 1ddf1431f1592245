"""Turns what users hold into arrays that the core reads in place."""

import itertools
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

RealArray = NDArray[Any]
FloatArray = NDArray[np.float64]
Names = tuple[str, ...] | None

_REAL_KINDS = "fiub"
_NOT_REAL = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64)
_WAYS_OUT = {
    "c": "fit the real and imaginary parts as separate real equations",
    "M": "convert dates to numbers, such as days since a start",
    "m": "divide durations by a unit, such as numpy.timedelta64(1, 's')",
    "V": "use numpy.lib.recfunctions.structured_to_unstructured",
}
_SMALL_FRAME = 20_000  # Entries.
_LONG_FRAME = 20_000  # Rows from which reading a frame by columns beats copying it.


def as_real_array(values: Any, name: str) -> RealArray:
    """Return an array of any real dtype and layout, with NaN for masked or missing entries.

    Nothing is copied unless entries must be converted or filled in.
    """
    if type(values) is np.ndarray and values.dtype.kind in _REAL_KINDS:
        return values
    if hasattr(values, "toarray") and hasattr(values, "nnz"):
        raise TypeError(f"{name} must be dense, got a sparse matrix; pass {name}.toarray()")
    # For a small frame, looking at its dtypes costs more than trying. A common integer dtype would
    # not do: pandas casts the gaps of categorical columns to it.
    if _is_a(values, "pandas", "DataFrame") and values.size <= _SMALL_FRAME:
        whole: RealArray = values.to_numpy()
        if whole.dtype.kind == "f":
            return whole
    if _is_mixed_frame(values):
        return np.stack(_frame_columns(values, name), dtype=np.float64).T
    array, mask = _split_mask(values, name)
    if array.dtype.kind == "O":
        return _objects_to_floats(array if mask is None else np.where(mask, np.nan, array), name)
    if array.dtype.kind not in _REAL_KINDS:
        way_out = _WAYS_OUT.get(array.dtype.kind, "convert text to numbers first")
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}; {way_out}")
    return array if mask is None else np.where(mask, np.nan, array)


def as_array_with_nodata(values: Any, name: str, nodata: float | None) -> RealArray:
    """As `as_real_array`. A narrow column of a frame holds `nodata` rounded, which is undone."""
    if nodata is None or not _is_mixed_frame(values):
        return as_real_array(values, name)
    with np.errstate(over="ignore"):
        columns = [
            np.where(c == nodata, np.float64(nodata), c) for c in _frame_columns(values, name)
        ]
    return np.stack(columns, dtype=np.float64).T


def as_real_columns(values: Any, name: str) -> tuple[RealArray, ...]:
    """As `as_real_array`, but a long frame comes as its columns, which need no copy."""
    if type(values) is np.ndarray and values.dtype.kind in _REAL_KINDS:
        return (values,)
    # Columns cut from one array are faster to read together, and dear to take one by one.
    if (
        _is_frame(values)
        and len(values) >= _LONG_FRAME
        and values.shape[1] > 0
        and not _is_one_block(values)
    ):
        return tuple(_frame_columns(values, name))
    return (as_real_array(values, name),)


def as_number(value: Any, name: str) -> float | None:
    """For an option that is one real number, or None."""
    if value is None or type(value) is float:
        return value
    if isinstance(value, np.ndarray):
        value = value[()]
    if not isinstance(value, Real | np.bool_):
        raise TypeError(f"{name} must be one number, got {value!r}")
    return float(value)


def names_of(values: Any) -> Names:
    """Return the column names of a data frame, or the name of a series."""
    if type(values) is np.ndarray:
        return None
    if getattr(values, "ndim", None) != 1 and hasattr(values, "columns"):
        labels = getattr(values, "column_names", None) or values.columns
        return tuple(map(str, labels.tolist() if hasattr(labels, "tolist") else labels))
    name = getattr(values, "name", None)
    return (name,) if isinstance(name, str) and name and np.ndim(values) == 1 else None


def require_columns(X: Any, fitted: Names) -> None:
    """Refuse a frame whose columns are not those of the fit."""
    if not fitted or type(X) is np.ndarray:
        return
    names = names_of(X) if np.ndim(X) > 1 else None
    if len(fitted) > 1 and _is_a(X, "pandas", "Series"):  # One row of a frame.
        names = tuple(map(str, X.index))
    require_names(names, fitted, "X")


def require_names(names: Names, fitted: Names, name: str) -> None:
    if names and fitted and names != fitted:
        raise ValueError(
            f"{name} must have the columns of the fit, {list(fitted)}, in that order, "
            f"got {list(names)}"
        )


def _is_a(values: Any, module: str, kind: str) -> bool:
    """Imports nothing: a module that is not loaded has no instances."""
    return isinstance(values, getattr(sys.modules.get(module), kind, ()))


def is_masked_array(values: Any) -> bool:
    return _is_a(values, "numpy.ma", "MaskedArray")


def _is_frame(values: Any) -> bool:
    return _is_a(values, "pandas", "DataFrame") or _is_a(values, "polars", "DataFrame")


def _is_mixed_frame(values: Any) -> bool:
    # As a whole, pandas would make Python objects of its entries, and Polars numbers of its dates.
    return _is_frame(values) and values.shape[1] > 0 and _common_dtype(values) is None


def _common_dtype(frame: Any) -> Any:
    """None unless all columns have one dtype of NumPy's."""
    dtypes = frame.dtypes
    first, *others = (dtypes.tolist() if hasattr(dtypes, "tolist") else dtypes) or [None]
    return first if isinstance(first, np.dtype) and others.count(first) == len(others) else None


def is_plain_frame(values: Any) -> bool:
    """Whether it is from pandas, and its columns have one real dtype of NumPy's."""
    dtype = _common_dtype(values) if _is_a(values, "pandas", "DataFrame") else None
    return dtype is not None and dtype.kind in _REAL_KINDS


def _is_one_block(frame: Any) -> bool:
    if not is_plain_frame(frame):
        return False
    first, last = (frame.iloc[:, k].to_numpy().base for k in (0, -1))
    return first is not None and first is last


def _frame_columns(frame: Any, name: str) -> list[RealArray]:
    columns = frame.items() if _is_a(frame, "pandas", "DataFrame") else frame.to_dict().items()
    arrays = [(label, as_real_array(column, f"{name}[{label!r}]")) for label, column in columns]
    for label, array in arrays:
        if array.ndim != 1:
            raise TypeError(f"{name}[{label!r}] must hold one number in each row; unnest it")
    return [array for _, array in arrays]


def frame_like(values: Any, array: FloatArray) -> Any:
    """Return `array`, as a frame with the same labels if `values` is one."""
    if _is_a(values, "pandas", "DataFrame"):
        return type(values)(array, index=values.index, columns=values.columns, copy=False)
    return type(values)(array, schema=values.columns, orient="row") if _is_frame(values) else array


def _split_mask(values: Any, name: str) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    try:
        array = np.asarray(values.to_numpy() if _is_a(values, "pandas", "DataFrame") else values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    # NumPy imports numpy.ma lazily. If nobody has, there is no masked array to look for.
    ma = sys.modules.get("numpy.ma")
    if ma is None or array.dtype.kind == "V":
        return array, None
    if isinstance(values, ma.MaskedArray):
        return array, ma.getmaskarray(values) if ma.is_masked(values) else None
    level = [values]
    for _ in range(array.ndim - 1):  # Converting a sequence drops the masks of its items.
        level = list(itertools.chain.from_iterable(v for v in level if isinstance(v, Sequence)))
        if any(issubclass(kind, ma.MaskedArray) for kind in set(map(type, level))):
            return np.array([as_real_array(item, name) for item in values]), None
    return array, None


def _objects_to_floats(array: NDArray[np.object_], name: str) -> FloatArray:
    # Casting would parse text and drop imaginary parts, so the types are checked first.
    types = set(map(type, array.flat))
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    if missing is not None and type(missing) in types:
        array = np.where(np.frompyfunc(lambda entry: entry is missing, 1, 1)(array), np.nan, array)
    try:
        if not any(issubclass(kind, _NOT_REAL) for kind in types):
            return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for float64; rescale it") from None
    except (TypeError, ValueError):
        pass
    found = ", ".join(sorted(kind.__name__ for kind in types))
    raise TypeError(
        f"{name} must hold real numbers, got entries of type {found}; "
        "convert them to numbers, or categories to indicator columns"
    )
