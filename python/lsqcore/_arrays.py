"""Turns what users hold into arrays that the core reads in place."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RealArray = NDArray[Any]
FloatArray = NDArray[np.float64]

_REAL_KINDS = "fiub"
_NOT_REAL = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64)
_WAYS_OUT = {
    "c": "fit the real and imaginary parts as separate real equations",
    "M": "convert dates to numbers, such as days since a start",
    "m": "divide durations by a unit, such as numpy.timedelta64(1, 's')",
    "V": "use numpy.lib.recfunctions.structured_to_unstructured",
}


def as_real_array(values: ArrayLike, name: str) -> RealArray:
    """Return an array of any real dtype and layout, with NaN for masked or missing entries.

    Nothing is copied unless entries must be converted or filled in.
    """
    if type(values) is np.ndarray and values.dtype.kind in _REAL_KINDS:
        return values
    if hasattr(values, "toarray") and hasattr(values, "nnz"):
        raise TypeError(f"{name} must be dense, got a sparse matrix; pass {name}.toarray()")
    array, mask = _split_mask(values, name)
    if array.dtype.kind == "O":
        array = _objects_to_floats(array if mask is None else np.where(mask, np.nan, array), name)
    elif array.dtype.kind not in _REAL_KINDS:
        way_out = _WAYS_OUT.get(array.dtype.kind, "convert text to numbers first")
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}; {way_out}")
    return array if mask is None else np.where(mask, np.nan, array)


def _split_mask(values: Any, name: str) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    # NumPy imports numpy.ma lazily. If nobody has, there is no masked array to look for.
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(values, list | tuple):
        holds_arrays = len(values) > 0 and isinstance(values[0], np.ndarray)
        if holds_arrays and any(isinstance(row, masked.MaskedArray) for row in values):
            values = [as_real_array(row, name) for row in values]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if masked is not None and array.dtype.kind != "V" and masked.is_masked(values):
        return array, masked.getmaskarray(values)
    return array, None


def _objects_to_floats(array: NDArray[np.object_], name: str) -> FloatArray:
    # Casting would parse text and drop imaginary parts, so the types are checked first.
    types = set(map(type, array.flat))
    for kind in types:
        if issubclass(kind, _NOT_REAL):
            raise TypeError(
                f"{name} must hold real numbers, got {kind.__name__} entries; "
                "convert or leave out those columns"
            )
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    if missing is not None and type(missing) in types:
        array = np.where(np.frompyfunc(lambda entry: entry is missing, 1, 1)(array), np.nan, array)
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for float64; rescale it") from None
    except (TypeError, ValueError):
        found = ", ".join(sorted(kind.__name__ for kind in types))
        raise TypeError(f"{name} must hold real numbers, got entries of type {found}") from None
