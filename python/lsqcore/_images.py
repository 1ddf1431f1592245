"""Images as users hold them, seen as rows, columns and channels."""

import operator
from typing import Any

from ._arrays import RealArray, as_real_array, is_masked_array


def as_image(image: Any) -> RealArray:
    """Return the values of an image, without any mask and in their own dtype."""
    array = as_real_array(image.data if is_masked_array(image) else image, "image")
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(
            "image must have rows, columns and perhaps an axis of channels, none of them empty, "
            f"got shape {array.shape}"
        )
    return array


def checked_channel_axis(channel_axis: Any, ndim: int) -> int:
    """Return 0, 1 or 2. An image of two axes has its one channel last."""
    if ndim == 2:
        return 2
    if channel_axis not in range(-3, 3):
        raise ValueError(
            f"channel_axis must be an axis of the image, such as 0 or -1, got {channel_axis!r}"
        )
    return operator.index(channel_axis) % 3


def channels_last(image: RealArray, axis: int) -> RealArray:
    """Return a view of three axes."""
    if image.ndim == 2:
        return image[:, :, None]
    return image.transpose(((1, 2, 0), (0, 2, 1), (0, 1, 2))[axis])
