"""Resampling a picture through a mapping."""

import math
import operator
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import RealArray, as_number, as_real_array, is_masked_array
from ._float_copies import from_floats, held, suits_kernel, to_floats
from ._images import as_image, channels_last, checked_channel_axis
from ._mapping import Degree, Mapping, PixelOrigin, fit_mapping, warn_of_fold
from ._observations import NanPolicy
from ._options import Loss, Seed
from ._progress import Progress, reported
from ._results import public

Interpolation = Literal["nearest", "linear", "cubic", "lanczos"]
Border = Literal["constant", "edge", "reflect"]
Geotransform = tuple[float, ...]

_TAPS = {"nearest": 1, "linear": 2, "cubic": 4, "lanczos": 6}
_BORDERS = ("constant", "edge", "reflect")
_MOST_NEW_PIXELS = 1 << 36


@public
class Rectified(NamedTuple):
    """A picture on a grid of the target frame."""

    image: Any
    mapping: Mapping
    geotransform: Geotransform
    """In GDAL's order: (x, pixel width, 0, y, 0, pixel height) at the first pixel's corner."""

    @property
    def transform(self) -> Geotransform:
        """The same numbers in the order of rasterio's ``transform=``."""
        return tuple(self.geotransform[k] for k in (1, 2, 0, 4, 5, 3))

    def __repr__(self) -> str:
        return f"Rectified(shape={self.image.shape}, mapping={self.mapping!r})"


def _numbers(values: Any, name: str, count: int) -> list[float] | None:
    if values is None:
        return None
    array = as_real_array(values, name)
    if array.shape != (count,):
        raise ValueError(f"{name} must be {count} numbers, got {values!r}")
    return list(map(float, array))


def _output(image: RealArray, axis: int, shape: Any, out: Any) -> RealArray:
    """Return the array to write, with the axes of `image`."""
    if out is not None and (not isinstance(out, np.ndarray) or out.ndim != image.ndim):
        raise TypeError(f"out must be a NumPy array of {image.ndim} axes, as image is")
    if shape is None:
        shape = channels_last(image if out is None else out, axis).shape[:2]
    try:
        height, width = sizes = list(map(operator.index, shape))
    except (TypeError, ValueError):
        raise ValueError(f"shape must be (rows, columns), got {shape!r}") from None
    if min(sizes) < 1 or (out is None and height * width > _MOST_NEW_PIXELS):
        raise ValueError(f"shape must hold from 1 to 2**36 pixels, got {height:,} x {width:,}")
    if image.ndim == 3:
        sizes.insert(axis, image.shape[axis])
    if out is None:
        return np.empty(sizes, image.dtype)
    if (list(out.shape), out.dtype.str[1:]) != (sizes, image.dtype.str[1:]):
        raise ValueError(
            f"out must have shape {tuple(sizes)} and dtype {image.dtype}, "
            f"got {out.shape} and {out.dtype}"
        )
    if not out.flags.writeable or any(
        s == 0 and n > 1 for s, n in zip(out.strides, sizes, strict=True)
    ):
        raise ValueError("out must be writable, with memory of its own for each pixel")
    result: RealArray = out
    return result


def _resample(
    image: Any,
    mapping: Mapping,
    shape: Any,
    geotransform: Any,
    interpolation: Interpolation,
    border: Border,
    fill: Any,
    nodata: Any,
    antialias: bool,
    channel_axis: int,
    out: Any,
    progress: Progress,
) -> tuple[Any, bool]:
    """Return the picture, and whether the mapping folds over in it."""
    if interpolation not in tuple(_TAPS):
        raise ValueError(f"interpolation must be one of {list(_TAPS)}, got {interpolation!r}")
    if border not in _BORDERS:
        raise ValueError(f"border must be one of {list(_BORDERS)}, got {border!r}")
    if hasattr(geotransform, "to_gdal"):
        geotransform = geotransform.to_gdal()
    grid = _numbers(geotransform, "geotransform", 6)
    fill, nodata = as_number(fill, "fill"), as_number(nodata, "nodata")
    values, is_masked = as_image(image), is_masked_array(image)
    if out is not None and (is_masked or is_masked_array(out)):
        raise TypeError("out cannot be used with masked arrays; pass image.filled(v) and nodata=v")
    axis = checked_channel_axis(channel_axis, values.ndim)
    result = _output(values, axis, shape, out)

    def run(source: RealArray, to: RealArray, gap: Any, outside: Any) -> bool:
        options = _TAPS[interpolation], _BORDERS.index(border), gap, outside, bool(antialias), grid
        images = channels_last(source, axis), channels_last(to, axis)
        return reported(progress, len(images[1]), "row", mapping._native.warp, *images, *options)

    if suits_kernel(values.dtype) and not is_masked:
        overlaps = out is not None and np.may_share_memory(values, out)
        return result, run(values.copy() if overlaps else values, result, nodata, fill)

    fill, nodata = held(fill, "fill", values.dtype), held(nodata, "nodata", values.dtype)
    floats = to_floats(values, np.ma.getmask(image) if is_masked else False, nodata)
    written = np.empty(result.shape, floats.dtype)
    fills_gaps = (is_masked or nodata is not None) and (fill is None or fill == nodata)
    folds = run(floats, written, None, math.nan if fills_gaps else float(fill or 0))
    gaps = from_floats(written, result, nodata)
    return np.ma.MaskedArray(
        result, gaps, fill_value=image._fill_value
    ) if is_masked else result, folds


def warp(
    image: ArrayLike,
    mapping: Mapping,
    shape: Sequence[int] | None = None,
    *,
    interpolation: Interpolation = "linear",
    border: Border = "constant",
    fill: float | None = None,
    nodata: float | None = None,
    antialias: bool = True,
    channel_axis: int = -1,
    geotransform: Sequence[float] | None = None,
    out: RealArray | None = None,
    progress: Progress = None,
) -> Any:
    """Return the image in target coordinates, with its dtype and the order of its axes.

    Parameters
    ----------
    image : array_like of shape (rows, columns), or with an axis of channels
        Of any real dtype and layout. A masked array gives a masked array.
    mapping : Mapping
        From `fit_mapping`.
    shape : (rows, columns), optional
        Of the output. By default that of `out`, or else of the image.
    interpolation : {"nearest", "linear", "cubic", "lanczos"}, default "linear"
        Use "nearest" for class labels.
    border : {"constant", "edge", "reflect"}, default "constant"
        What lies beyond the picture.
    fill : float, optional
        For the constant border. By default `nodata`, or else 0.
    nodata : float, optional
        Marks invalid values, as NaN always does. They never bleed into their neighbours.
    antialias : bool, default True
        Average over each pixel's footprint where the mapping shrinks by 2 or more. It does not
        apply to "nearest".
    channel_axis : int, default -1
        0 for bands first.
    geotransform : six numbers in GDAL's order, or an ``Affine``, optional
        Places the output in the target. By default pixel [row, column] is target (column, row).
    out : ndarray, optional
        Takes the result. It may be memory-mapped.
    progress : callable or True, optional
        Called as ``progress(done, total)``, in rows of the output. True shows a tqdm bar.

    Warns
    -----
    FoldWarning
        If the mapping folds over in the part of the picture that the output shows.

    Examples
    --------
    >>> right = fit_mapping([[0, 0], [9, 0], [0, 9]], [[1, 0], [10, 0], [1, 9]], 1)
    >>> warp([[5, 6, 7]], right).tolist()
    [[0, 5, 6]]
    """
    if not isinstance(mapping, Mapping):
        raise TypeError(f"mapping must be a result of fit_mapping, got {type(mapping).__name__}")
    options = interpolation, border, fill, nodata, antialias, channel_axis
    result, folds = _resample(image, mapping, shape, geotransform, *options, out, progress)
    if folds:
        warn_of_fold("inside the picture")
    if geotransform is None and mapping._target_distance > 10 * sum(result.shape) + 10_000:
        warnings.warn(
            "the targets of the control points lie far from the output, whose pixel [row, column] "
            "is the target (column, row); for map coordinates use rectify, or pass geotransform",
            RuntimeWarning,
            stacklevel=2,
        )
    return result


def rectify(
    image: ArrayLike,
    source: ArrayLike,
    target: ArrayLike,
    degree: Degree = 2,
    *,
    resolution: float | Sequence[float] | None = None,
    bounds: Sequence[float] | None = None,
    max_pixels: float | None = None,
    weights: ArrayLike | None = None,
    loss: Literal["squared"] | Loss = "squared",
    pixel_origin: PixelOrigin = "center",
    y_up: bool | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    interpolation: Interpolation = "linear",
    border: Border = "constant",
    fill: float | None = None,
    nodata: float | None = None,
    antialias: bool = True,
    channel_axis: int = -1,
    progress: Progress = None,
) -> Rectified:
    """Fit a mapping to control points, and warp the picture onto a grid that covers it.

    Parameters
    ----------
    image, interpolation, border, fill, nodata, antialias, channel_axis, progress
        As in `warp`.
    source, target, degree, weights, loss, pixel_origin, y_up, nan_policy, rng
        As in `fit_mapping`.
    resolution : float or (width, height), optional
        Of an output pixel, in target units. By default about the picture's own.
    bounds : (least x, least y, greatest x, greatest y), optional
        What the grid covers. By default the whole picture.
    max_pixels : float, optional
        A larger grid is an error. By default 2**28, or 100 times the picture if that is more.

    Returns
    -------
    Rectified
        The named tuple ``(image, mapping, geotransform)``.

    Examples
    --------
    >>> pixels, metres = [[0, 0], [2, 0], [0, 1]], [[105, 95], [125, 95], [105, 85]]
    >>> result = rectify([[1, 2, 3], [4, 5, 6]], pixels, metres, 1)
    >>> result.image.tolist(), [round(g) for g in result.geotransform]
    ([[1, 2, 3], [4, 5, 6]], [100, 10, 0, 100, 0, -10])
    """
    values = as_image(image)
    height, width, _ = channels_last(values, checked_channel_axis(channel_axis, values.ndim)).shape
    sizes = [resolution] * 2 if isinstance(resolution, Real) else resolution
    extent = _numbers(sizes, "resolution", 2), _numbers(bounds, "bounds", 4)
    mapping = fit_mapping(
        source,
        target,
        degree,
        weights=weights,
        loss=loss,
        pixel_origin=pixel_origin,
        y_up=y_up,
        nan_policy=nan_policy,
        rng=rng,
    )
    shape, geotransform, is_cut = mapping._native.covering_grid(
        height, width, *extent, as_number(max_pixels, "max_pixels")
    )
    options = interpolation, border, fill, nodata, antialias, channel_axis
    given = image if is_masked_array(image) else values
    result, folds = _resample(given, mapping, shape, geotransform, *options, None, progress)
    if (folds or is_cut) and not mapping.folds:
        warn_of_fold("inside the picture")
    return Rectified(result, mapping, tuple(geotransform))
