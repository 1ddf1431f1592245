"""The values that warp computes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import map_coordinates

import lsqcore as lq
from warp_oracles import away_from_ties, bend, is_inside, mapping_of, positions, resample

each_interpolation = pytest.mark.parametrize(
    "interpolation", ["nearest", "linear", "cubic", "lanczos"]
)
DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"]


def noise(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@pytest.mark.parametrize(
    ("border", "mode"), [("constant", "constant"), ("edge", "nearest"), ("reflect", "reflect")]
)
@pytest.mark.parametrize("shape", [(150, 330), (1, 1), (3, 40)])
def test_linear_equals_scipy(rng, border, mode, shape):
    image, (x, y) = rng.random(shape), positions(bend, (200, 400))
    expected = map_coordinates(image, (y, x), order=1, mode=mode, cval=7)
    if border == "constant":  # SciPy's picture ends at the centres of the outer pixels.
        rim = map_coordinates(image, (y, x), order=1, mode="nearest")
        expected = np.where(is_inside(x, y, shape), rim, expected)
    warped = lq.warp(image, mapping_of(bend), (200, 400), border=border, fill=7)
    on_edge = ~away_from_ties(x, y) & (border == "constant")
    assert_allclose(warped[~on_edge], expected[~on_edge], rtol=0, atol=1e-11)


@each_interpolation
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_kernel_and_dtype_rounds_and_saturates(rng, interpolation, dtype):
    image, (x, y) = noise(rng, (70, 300), dtype), positions(bend, (70, 300))
    expected = resample(image, x, y, interpolation)
    allowed = np.ptp(image.astype(float)) * (1e-12 if dtype in ("u4", "i4", "f8") else 2e-4)
    if image.dtype.kind != "f":
        expected, allowed = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), allowed + 0.5
    warped = lq.warp(image, mapping_of(bend), interpolation=interpolation, border="edge")
    assert warped.dtype == dtype
    clear = away_from_ties(x, y)
    assert_allclose(warped[clear], expected[clear], rtol=0, atol=allowed)


@each_interpolation
@pytest.mark.parametrize("dtype", DTYPES)
def test_whole_steps_are_exact(rng, interpolation, dtype):
    image = noise(rng, (90, 310, 3), dtype)
    if image.dtype.kind == "f":
        image[5, 5], image[9, 9], image[20, 20] = np.nan, np.inf, np.finfo(dtype).min
    options = {"interpolation": interpolation}
    for degree in (1, 3, "similarity"):
        assert_array_equal(
            lq.warp(image, mapping_of(lambda x, y: (x, y), degree), **options), image
        )
    turned = lq.warp(image, mapping_of(lambda x, y: (309 - y, x)), (310, 90), **options)
    assert_array_equal(turned, np.rot90(image))


def test_features_land_on_their_target_points():
    image, source = np.zeros((64, 64)), np.array([[20, 30], [40, 5], [5, 5]])
    image[30, 20] = 1
    assert lq.warp(image, lq.fit_mapping(source, source + 10, 1))[40, 30] == 1


def test_ramps_are_not_quantised():
    ramp = np.tile(1000.0 * np.arange(9), (9, 1))
    for interpolation, shift in (("linear", 0.01), ("cubic", 0.25)):
        mapping = mapping_of(lambda x, y, shift=shift: (x + shift, y))
        assert_allclose(
            lq.warp(ramp, mapping, interpolation=interpolation)[4, 3],
            3000 + 1000 * shift,
            rtol=1e-13,
        )


@pytest.mark.parametrize("degree", [3, 5])
def test_positions_in_float32_far_along_a_long_image(degree):
    def far(x, y):
        return 32_500.3 + 1.1 * x + 1e-6 * x**3 / 4, y / 2 + 0.3

    ramp = np.tile(np.arange(33_000, dtype="f4") - 32_700, (2, 1))
    warped = lq.warp(ramp, mapping_of(far, degree), (2, 400))
    assert_allclose(warped, positions(far, (2, 400))[0] - 32_700, rtol=0, atol=2e-4)


@each_interpolation
@pytest.mark.parametrize(
    ("dtype", "nodata"), [("f8", None), ("f4", -9999), ("i2", -9999), ("u1", 0)]
)
def test_gaps_never_bleed(rng, interpolation, dtype, nodata):
    values = rng.integers(80, 170, (70, 300, 2)).astype(float)
    values[rng.random(values.shape) < 0.05] = values[20:40, 100:150] = np.nan
    image = values if nodata is None else np.nan_to_num(values, nan=nodata).astype(dtype)
    warped = lq.warp(
        image, mapping_of(bend), interpolation=interpolation, nodata=nodata, border="edge"
    )
    x, y = positions(bend, (70, 300))
    clear = away_from_ties(x, y)
    for channel in range(2):
        expected = resample(values[..., channel], x, y, interpolation)
        expected = expected if nodata is None else np.nan_to_num(expected, nan=nodata)
        allowed = {"f8": 1e-9, "f4": 0.03}.get(dtype, 0.53)
        assert_allclose(warped[clear, channel], expected[clear], rtol=0, atol=allowed)


@each_interpolation
def test_a_flat_picture_stays_flat_around_nodata(interpolation):
    image = np.full((64, 64), 100, "f4")
    image[30, 30] = -9999
    shift = mapping_of(lambda x, y: (x + 0.3, y - 0.2))
    assert_array_equal(lq.warp(image, shift, interpolation=interpolation, nodata=-9999), image)


def test_a_valid_result_never_reads_as_nodata(rng):
    harsh, shift = (
        rng.choice([1, 255], (40, 40)).astype("u1"),
        mapping_of(lambda x, y: (x + 0.5, y)),
    )
    assert lq.warp(harsh, shift, interpolation="cubic", border="edge", nodata=0).min() == 1
    for dtype in ("i1", "f4"):
        assert lq.warp(np.array([[-1, 1]], dtype), shift, nodata=0)[0, 0] > 0


@pytest.mark.parametrize("shrink", [(2, 2), (4, 4), (6, 1), (300, 3)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_shrinking_takes_the_mean_of_each_block(rng, shrink, dtype):
    a, b = shrink
    image = rng.integers(-99, 99, (90 * b, 1200, 2)).astype(dtype)
    mapping = mapping_of(lambda x, y: (a * x, b * y), pixel_origin="corner")
    means = image.reshape(90, b, -1, a, 2).mean((1, 3), dtype=float)
    assert_allclose(
        lq.warp(image, mapping, (90, 1200 // a)), means, atol=0.5 if dtype == "i2" else 1e-4
    )


def test_stripes_do_not_alias():
    stripes, quarter = np.tile([0.0, 1], (256, 128)), mapping_of(lambda x, y: (4 * x, 4 * y))
    assert_allclose(lq.warp(stripes, quarter, (64, 64))[:, 1:], 0.5)
    assert not lq.warp(stripes, quarter, (64, 64), antialias=False).any()
    assert not lq.warp(stripes, quarter, (64, 64), interpolation="nearest").any()


def test_averaging_skips_nodata_and_starts_where_the_shrink_does(rng):
    def fan(x, y):
        return x + x * x / 200 + 0.013, y + 0.013

    image, (x, y) = rng.random((60, 1300)), positions(fan, (60, 400))
    warped = lq.warp(image, mapping_of(fan), (60, 400))
    assert_allclose(warped[:, :90], resample(image, x, y, "linear")[:, :90], atol=1e-10)
    assert warped[:, 300:].std() < 0.16
    flat = np.where(image < 0.3, -1, 50).astype("i2")
    warped, clear = lq.warp(flat, mapping_of(fan), (60, 400), nodata=-1), away_from_ties(x, y)
    assert_array_equal(warped[clear], resample(flat, x, y, "nearest")[clear])


@pytest.mark.parametrize("border", ["constant", "edge", "reflect"])
@pytest.mark.parametrize("gain", [1e-9, 1e3, 1e15, 1e150])
def test_wild_mappings_stay_in_the_picture(border, gain):
    mapping = mapping_of(lambda x, y: (gain * (x + x * x + y), gain * y), 2)
    warped = lq.warp(
        np.full((50, 60), 9, "u1"), mapping, border=border, fill=9, interpolation="cubic"
    )
    assert (warped == 9).all()
