"""Pictures of mappings and rectified images."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._images import as_image, channels_last, checked_channel_axis
from .._mapping import Mapping
from .._warp import Rectified
from ._axes import OUTLIER, axes_or_new, require

_MOST_PIXELS = 2000  # Along a side. A screen shows no more.


def _for_display(image: Any, channel_axis: int) -> tuple[Any, tuple[int, int]]:
    """Return the first band or the first three, thinned, and the full height and width."""
    values = image if isinstance(image, np.ma.MaskedArray) else as_image(image)
    values = channels_last(values, checked_channel_axis(channel_axis, values.ndim))
    step = 1 + max(values.shape[:2]) // _MOST_PIXELS
    return values[::step, ::step, : 3 if values.shape[2] >= 3 else 1], values.shape[:2]


def _limits(pixels: Any) -> Any:
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return 0, 255
    finite = np.ma.masked_invalid(pixels.astype(float)).compressed()
    if finite.size == 0:
        return 0, 1
    low, high = np.percentile(finite, [1, 99])
    return (low, high) if high > low else (finite.min(), finite.max())


def _show(ax: Axes, pixels: Any, limits: Any, extent: Any) -> None:
    low, high = limits
    shades = np.ma.filled((pixels.astype(float) - low) / ((high - low) or 1), np.nan)
    shown = np.broadcast_to(np.nan_to_num(shades).clip(0, 1), (*shades.shape[:2], 3))
    ax.imshow(np.dstack([shown, ~np.isnan(shades).any(-1)]), extent=extent)


def _pixel_extent(size: tuple[int, int], mapping: Mapping | None) -> tuple[float, ...]:
    edge = 0 if mapping is not None and mapping.pixel_origin == "corner" else -0.5
    return edge, size[1] + edge, size[0] + edge, edge


def _mark_points(ax: Axes, mapping: Mapping) -> None:
    ax.plot(*mapping.source[mapping._kept].T, "+", color="C1", markersize=9)
    if mapping.outliers.any():
        ax.plot(*mapping.source[mapping.outliers].T, markersize=9, **OUTLIER)


def control_points(
    mapping: Mapping,
    image: ArrayLike | None = None,
    *,
    magnify: float | None = None,
    channel_axis: int = -1,
    ax: Axes | None = None,
) -> Axes:
    """Draw each control point with an arrow towards where the mapping puts it, over `image`.

    Arrows are `magnify` times too long; by default the longest spans a tenth of the points.
    """
    require(mapping, (Mapping,), "fit_mapping")
    ax = axes_or_new(ax)
    if image is not None:
        pixels, size = _for_display(image, channel_axis)
        _show(ax, pixels, _limits(pixels), _pixel_extent(size, mapping))
    points, errors = mapping.source[mapping._kept], -mapping.residuals[mapping._kept]
    if magnify is None:
        reach = np.ptp(points, axis=0).max() / 10
        magnify = float(f"{reach / max(np.hypot(*errors.T).max(), 1e-6 * reach):.1g}")
    _mark_points(ax, mapping)
    ax.quiver(
        *points.T,
        *errors.T,
        angles="xy",
        scale_units="xy",
        scale=1 / magnify,
        color="C0",
        width=0.005,
    )
    for number, place in enumerate(mapping.source if len(mapping.source) <= 60 else ()):
        ax.annotate(
            str(number), place, (4, 4), textcoords="offset points", fontsize="small", color="C1"
        )
    if image is None:
        ax.margins(0.12)
        ax.yaxis.set_inverted(True)
    title = f"RMSE {mapping.rmse:.3g} pixels; arrows × {magnify:g}"
    ax.set(xlabel="column", ylabel="row", aspect="equal", title=title)
    return ax


def before_after(
    image: ArrayLike,
    result: Rectified | ArrayLike,
    *,
    channel_axis: int = -1,
    ax: Axes | None = None,
) -> Axes:
    """Draw `image` beside its `rectify` or `warp`, on one scale of brightness.

    The two panels are ``ax.child_axes``.
    """
    mapping = result.mapping if isinstance(result, Rectified) else None
    first, first_size = _for_display(image, channel_axis)
    second, size = _for_display(
        result.image if isinstance(result, Rectified) else result, channel_axis
    )
    ax = axes_or_new(ax)
    ax.set_axis_off()
    before, after = (ax.inset_axes((left, 0, 0.43, 1)) for left in (0, 0.57))
    limits = _limits(first)
    _show(before, first, limits, _pixel_extent(first_size, mapping))
    before.set(title="Before", xlabel="column", ylabel="row")
    if isinstance(result, Rectified):
        x, width, _, y, _, height = result.geotransform
        _show(after, second, limits, (x, x + width * size[1], y + height * size[0], y))
        _mark_points(before, result.mapping)
        after.ticklabel_format(style="plain", useOffset=False)
        after.locator_params(nbins=4)
    else:
        _show(after, second, limits, _pixel_extent(size, None))
    after.set(title="After")
    return ax
