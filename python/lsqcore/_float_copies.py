"""Masked images, and dtypes that the warp kernel lacks, go through floats with NaN for gaps."""

from typing import Any

import numpy as np

from ._arrays import RealArray


def suits_kernel(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "fd" or (dtype.kind != "f" and dtype.itemsize <= 4)


def _limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind == "f":
        return np.finfo(dtype).min, np.finfo(dtype).max
    return np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**62)


def held(value: float | None, name: str, dtype: np.dtype[Any]) -> Any:
    """Return the value as that dtype would hold it."""
    if value is None:
        return None
    with np.errstate(all="ignore"):
        stored = np.float64(value).astype(dtype)
    if np.isinf(stored) != np.isinf(value) or (dtype.kind != "f" and stored != value):
        raise ValueError(f"{name} must be a value that {dtype} can hold, got {value:g}")
    return stored


def to_floats(image: RealArray, mask: Any, nodata: Any) -> RealArray:
    is_narrow = image.itemsize <= 2 or image.dtype.char == "f"
    floats: RealArray = image.astype(np.float32 if is_narrow else np.float64)
    np.copyto(floats, np.nan, where=mask if nodata is None else mask | (image == nodata))
    if image.dtype.kind in "iu" and image.itemsize == 8 and (abs(floats) >= 2**53).any():
        raise ValueError("image holds integers of 2**53 or more; convert it to float64 first")
    return floats


def from_floats(floats: RealArray, out: RealArray, nodata: Any) -> Any:
    """Round, saturate and avoid `nodata`, by the kernel's rules. Return where the gaps are."""
    gaps, (least, most) = np.isnan(floats), _limits(out.dtype)
    if out.dtype.kind == "f":
        np.copyto(out, np.where(np.isinf(floats), floats, floats.clip(least, most)), "unsafe")
    else:
        np.copyto(out, np.rint(np.where(gaps, 0, floats).clip(least, most)), "unsafe")
    if nodata is not None:
        hits = (out == nodata) & ~gaps
        if out.dtype.kind == "f":
            out[hits] = np.nextafter(nodata, out.dtype.type(nodata == 0))
        else:
            falls = (nodata == most) | ((floats[hits] < nodata) & (nodata > least))
            out[hits] = int(nodata) + np.where(falls, -1, 1)
        out[gaps] = nodata
    return gaps
