"""warp, against OpenCV's remap with its maps built the fastest way."""

from functools import partial
from typing import Any

import cv2
import numpy as np
import rasterio.warp
import skimage.transform
from rasterio.control import GroundControlPoint

import lsqcore as lq
from case import Case
from peers import Array

# OpenCV's, GDAL's and scikit-image's names, and the taps along an axis.
KERNELS = {
    "nearest": (cv2.INTER_NEAREST, "nearest", 0, 1),
    "linear": (cv2.INTER_LINEAR, "bilinear", 1, 2),
    "cubic": (cv2.INTER_CUBIC, "cubic", 3, 4),
    "lanczos": (cv2.INTER_LANCZOS4, "lanczos", 5, 6),
}


def coefficients(size: int, degree: int, angle: float) -> Array:
    """c[axis, j, i] goes with y^j x^i, both from -1 to 1. It gives source pixels."""
    c, turn = np.zeros((2, degree + 1, degree + 1)), np.radians(angle)
    c[:, 0, 0] = 1
    c[:, 0, 1], c[:, 1, 0] = (np.cos(turn), np.sin(turn)), (-np.sin(turn), np.cos(turn))
    for j in range(degree + 1):
        for i in range(max(2 - j, 0), degree + 1 - j):
            c[:, j, i] = 0.02 * np.cos([i + 2 * j, 3 * i + j])
    return c * size / 2


def picture(
    dtype: str,
    channels: int,
    interpolation: str,
    target: float | None = None,
    size: int = 4096,
    degree: int = 2,
    angle: float = 3,
    nodata: float | None = None,
    others: bool = False,
) -> Case:
    axis, c = np.linspace(-1, 1, size), coefficients(size, degree, angle)
    waves = 120 + 100 * np.sin(np.arange(size) / 40)[:, None] * np.cos(np.arange(size) / 50)
    image = np.dstack([waves.astype(dtype)] * channels).squeeze()
    if nodata is not None:
        image[np.random.default_rng(0).random((size, size)) < 0.01] = nodata
    powers = np.vander(axis, degree + 1, increasing=True)
    picks = np.linspace(0, size - 1, 6).astype(int)
    source = (powers[picks] @ c @ powers[picks].T).reshape(2, -1).T
    points = np.stack(np.meshgrid(picks, picks), -1).reshape(-1, 2)
    mapping = lq.fit_mapping(source, points, degree)
    flag, resampling, order, taps = KERNELS[interpolation]
    rows, columns = (powers @ c).astype("f4"), powers.T.astype("f4")

    def checked(warped: Array) -> Array:
        """A patch that every method can agree on. OpenCV ignores nodata."""
        patch = warped[size // 2 : size // 2 + 32, size // 2 : size // 2 + 32]
        return patch.astype(float) if nodata is None else np.median(patch).astype(float)

    def opencv() -> Array:
        return checked(cv2.remap(image, rows[0] @ columns, rows[1] @ columns, flag))

    def gdal() -> Array:
        out, pairs = np.zeros_like(image), zip(source + 0.5, points + 0.5, strict=True)
        gcps = [GroundControlPoint(s[1], s[0], t[0] + 1, -t[1]) for s, t in pairs]
        grid: dict[str, Any] = {"src_crs": "EPSG:3857", "dst_crs": "EPSG:3857", "gcps": gcps}
        grid["dst_transform"] = rasterio.Affine(1, 0, 1, 0, -1, 0)
        grid["resampling"] = rasterio.warp.Resampling[resampling]
        rasterio.warp.reproject(image, out, num_threads=lq.get_num_threads(), **grid)
        return checked(out)

    def scikit_image() -> Array:
        maps = rows[::-1] @ columns
        return checked(skimage.transform.warp(image, maps, order=order, preserve_range=True))

    return Case(
        ours=lambda: checked(lq.warp(image, mapping, interpolation=interpolation, nodata=nodata)),
        peers={"OpenCV": opencv},
        asides={"GDAL": gdal, "scikit-image": scikit_image} if others else {},
        flops=size * size * (2 * degree + channels * (taps * taps - 1) * 1.5),
        bytes_moved=2 * image.nbytes,
        target=target,
        tolerance=0.05,  # The peers' kernels differ, and a tie moves the nearest pixel.
    )


CASES = {
    f"{interpolation}, {dtype} x {channels}": partial(
        picture, dtype, channels, interpolation, target, others=(dtype, channels) == ("uint8", 1)
    )
    for interpolation, target in (("nearest", 3), ("linear", 3), ("cubic", 2))
    for dtype in ("uint8", "uint16", "float32")
    for channels in (1, 3)
} | {
    "linear, uint8 x 1, 256 x 256": partial(picture, "uint8", 1, "linear", 1, size=256),
    "cubic, uint8 x 3, 256 x 256": partial(picture, "uint8", 3, "cubic", 1, size=256),
    "linear, uint8 x 6": partial(picture, "uint8", 6, "linear", 1),
    "linear, uint8 x 1, degree 3": partial(picture, "uint8", 1, "linear", 1, degree=3),
    "linear, uint8 x 3, 45 degrees": partial(picture, "uint8", 3, "linear", 1, angle=45),
    "linear, uint8 x 1, 90 degrees": partial(picture, "uint8", 1, "linear", 1, angle=90),
    "linear, float32 x 3, 90 degrees": partial(picture, "float32", 3, "linear", 1, angle=90),
    "linear, uint16 x 1, 1% nodata": partial(picture, "uint16", 1, "linear", 1, nodata=0),
    "linear, float32 x 3, 1% nodata": partial(picture, "float32", 3, "linear", 1, nodata=-9999),
    "cubic, uint8 x 3, 1% nodata": partial(picture, "uint8", 3, "cubic", 1, nodata=0),
    "linear, uint8 x 4, 1,500 x 1,500": partial(picture, "uint8", 4, "linear", size=1500),
    "linear, float64 x 1, 3,000 x 3,000": partial(picture, "float64", 1, "linear", size=3000),
    "cubic, float64 x 4, 250 x 250": partial(picture, "float64", 4, "cubic", size=250),
    "lanczos, int16 x 1, 3,000 x 3,000": partial(picture, "int16", 1, "lanczos", size=3000),
}
