"""Resampling from its definition, and mappings to try it with."""

import numpy as np

import lsqcore as lq

LATTICE = np.stack(np.meshgrid(*[np.linspace(0, 400, 6)] * 2), -1).reshape(-1, 2)
KERNELS = {
    "linear": (1, lambda d: 1 - d),
    "cubic": (
        2,
        lambda d: np.where(
            d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2
        ),
    ),
    "lanczos": (3, lambda d: np.sinc(d) * np.sinc(d / 3)),
}


def mapping_of(function, degree=2, **options):
    """`function` takes the target's x and y to the source's."""
    return lq.fit_mapping(np.column_stack(function(*LATTICE.T)), LATTICE, degree, **options)


def bend(x, y):
    return 0.9 * x + 0.21 * y - 20.13 + 2e-4 * x * y, y - 0.17 * x + 9.71 + 3e-4 * x * x


def positions(function, shape):
    return function(*np.indices(shape, float)[::-1])


def is_inside(x, y, shape):
    return (x >= -0.5) & (x < shape[1] - 0.5) & (y >= -0.5) & (y < shape[0] - 0.5)


def taps(image, x, y, interpolation):
    """Yield each tap's weight and value. The edge repeats."""
    reach, kernel = KERNELS[interpolation]
    for i in range(1 - reach, reach + 1):
        for j in range(1 - reach, reach + 1):
            row, column = np.floor(y) + i, np.floor(x) + j
            yield kernel(abs(row - y)) * kernel(abs(column - x)), nearest(image, column, row)


def nearest(image, x, y):
    row, column = (
        np.clip(np.floor(v + 0.5), 0, n - 1).astype(int)
        for v, n in zip((y, x), image.shape, strict=False)
    )
    return image[row, column].astype(float)


def resample(image, x, y, interpolation):
    """For one channel, with NaN as nodata."""
    if interpolation == "nearest":
        return nearest(image, x, y)
    weights, values = np.array(list(taps(image, x, y, interpolation))).swapaxes(0, 1)
    full = (weights * values).sum(0) / weights.sum(0)
    weights, values = np.array(list(taps(image, x, y, "linear"))).swapaxes(0, 1)
    mended = np.nansum(weights * values, 0) / np.maximum((weights * ~np.isnan(values)).sum(0), 1e-9)
    return np.where(np.isnan(nearest(image, x, y)), np.nan, np.where(np.isnan(full), mended, full))


def away_from_ties(x, y):
    """Where a position error of 1e-3 cannot change which pixels are taps, or the nearest."""
    return np.all([abs(2 * v - np.rint(2 * v)) > 2e-3 for v in (x, y)], axis=0)
