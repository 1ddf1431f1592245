"""Images as users hold them, and rectify."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import REFERENCE
from warp_oracles import LATTICE, bend, mapping_of

BEND = mapping_of(bend)


@pytest.mark.parametrize("interpolation", ["nearest", "cubic"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5, 7, 19])
@pytest.mark.parametrize("marks", [{"nodata": 3}, {"fill": 9}], ids=str)
def test_channels_and_layout_change_no_bit(
    rng, restore_threads, interpolation, dtype, channels, marks
):
    image = rng.integers(0, 200, (130, 290, channels)).astype(dtype)
    options = {"interpolation": interpolation, **marks}
    lq.set_num_threads(1)
    expected = np.dstack(
        [lq.warp(band.copy(), BEND, **options) for band in np.moveaxis(image, 2, 0)]
    )
    lq.set_num_threads(3)
    unaligned = np.frombuffer(b"." + image.tobytes(), dtype, offset=1).reshape(image.shape)
    for held in (
        image,
        unaligned,
        np.asfortranarray(image),
        image[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        image[::-1].copy()[::-1],
        np.dstack([image, image])[..., :channels],
        image.astype(image.dtype.newbyteorder()),
    ):
        assert_array_equal(lq.warp(held, BEND, **options), expected.astype(held.dtype), strict=True)
    for axis in (0, 1):
        moved = lq.warp(np.moveaxis(image, 2, axis).copy(), BEND, channel_axis=axis, **options)
        assert_array_equal(np.moveaxis(moved, axis, 2), expected)
    canvas = np.full((130, 600, channels), 77, dtype)
    for out in (canvas[:, 2:292], canvas[:, 1:581:2]):
        assert lq.warp(image, BEND, out=out, **options) is out
        assert_array_equal(out, expected)
        out[...] = 77
        assert (canvas == 77).all()
    assert_array_equal(lq.warp(image, BEND, out=image, **options), expected)


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic", "lanczos"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("channels", [2, 3, 5])
@pytest.mark.parametrize("gap", [0.5, np.nan, np.inf])
def test_a_gap_stays_in_its_own_channel(rng, interpolation, dtype, channels, gap):
    image = rng.standard_normal((130, 290, channels)).astype(dtype)
    image[40, 100, 0] = image[100, 200, -1] = gap
    options = {"interpolation": interpolation, "fill": np.nan}
    apart = [lq.warp(band.copy(), BEND, **options) for band in np.moveaxis(image, 2, 0)]
    assert_array_equal(lq.warp(image, BEND, **options), np.dstack(apart))


@pytest.mark.parametrize("dtype", ["?", "i8", "u8", "f2", "g"])
def test_other_dtypes_are_kept(rng, dtype):
    image = rng.integers(0, 2 if dtype == "?" else 1000, (40, 50)).astype(dtype)
    warped = lq.warp(image, BEND)
    assert warped.dtype == dtype
    assert_allclose(warped.astype(float), lq.warp(image.astype(float), BEND), atol=0.501)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_mask_acts_as_nodata(rng, dtype):
    image = rng.integers(0, 20, (40, 50, 2)).astype(dtype)
    warped, expected = lq.warp(np.ma.masked_equal(image, 0), BEND), lq.warp(image, BEND, nodata=0)
    assert_array_equal(warped.mask, expected == 0)
    assert_array_equal(warped.filled(), expected, strict=True)


@pytest.mark.parametrize("dtype", ["i8", "f2"])
def test_other_dtypes_keep_the_rules_for_nodata(dtype):
    shift = mapping_of(lambda x, y: (x + 0.25, y))
    assert lq.warp(np.array([[-1, 3]], dtype), shift, nodata=0)[0, 0] > 0
    gappy = np.array([[1, -9999, 1, 1]], dtype)
    assert_array_equal(lq.warp(gappy, shift, nodata=-9999), gappy)
    with pytest.raises(ValueError, match="fill must be a value"):
        lq.warp(gappy, shift, fill=1e30)


def test_map_coordinates_without_a_grid_warn():
    with pytest.warns(RuntimeWarning, match="use rectify"):
        lq.warp(np.ones((9, 9)), lq.fit_mapping(LATTICE, LATTICE + 5e5))


def test_more_than_two_billion_pixels(tmp_path):
    image = np.memmap(tmp_path / "sparse", "u1", "w+", shape=(50_000, 50_000))
    image[-3:, -4:] = np.arange(12).reshape(3, 4)
    corner = mapping_of(lambda x, y: (x + 49_900, y + 49_900))
    assert_array_equal(lq.warp(image, corner, (100, 100)), image[-100:, -100:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interpolation": "bicubic"}, "interpolation must be one of"),
        ({"border": "wrap"}, "border must be one of"),
        ({"nodata": -9999}, "nodata must be a whole number from 0 to 255"),
        ({"fill": np.nan}, "fill must be a whole number"),
        ({"shape": (10**6, 10**6)}, "1,000,000 x 1,000,000"),
        ({"shape": (0, 5)}, "shape must hold"),
        ({"shape": (4, 4, 3)}, r"shape must be \(rows, columns\)"),
        ({"out": np.zeros((5, 5, 3))}, "dtype uint8"),
        ({"out": np.broadcast_to(np.uint8(0), (5, 5, 3))}, "writable"),
        ({"channel_axis": 3}, "channel_axis"),
        ({"geotransform": (30, 0, 5e5, 0, -30, 9e6)}, "GDAL's order"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        lq.warp(np.zeros((5, 5, 3), "u1"), BEND, **options)


@pytest.mark.parametrize("pixel_origin", ["center", "corner"])
@pytest.mark.parametrize("step", [(30, -30), (0.5, 0.5), (1, -1000)])
def test_a_picture_on_its_own_grid_comes_back(rng, pixel_origin, step):
    image, corner = rng.random((70, 90)), np.array([500_000, 9_100_000])
    target = corner + (LATTICE + 0.5 * (pixel_origin == "center")) * step
    result = lq.rectify(image, LATTICE, target, pixel_origin=pixel_origin, interpolation="cubic")
    assert_array_equal(result.image, image)
    assert_allclose(result.geotransform, [corner[0], step[0], 0, corner[1], 0, step[1]], rtol=1e-11)


@pytest.mark.parametrize("y_sign", [1, -1])
def test_the_grid_covers_the_picture_unmirrored(y_sign):
    ramps = np.indices((200, 300), float)[::-1]
    source, target = np.column_stack(bend(*LATTICE.T)), LATTICE * [5, 5 * y_sign]
    image, mapping, g = lq.rectify(ramps, source, target, channel_axis=0, fill=np.nan)
    assert g[5] == y_sign * g[1] == pytest.approx(5 * y_sign, rel=0.1)
    rows, columns = np.indices(image.shape[1:]) + 0.5
    seen = mapping.to_source(np.dstack([g[0] + columns * g[1], g[3] + rows * g[5]]))
    inside = ~np.isnan(image[0])
    assert_allclose(np.moveaxis(image, 0, 2)[inside], seen.clip(0, [299, 199])[inside], atol=1e-9)
    corners = mapping.to_target([[-0.5, -0.5], [299.5, -0.5], [-0.5, 199.5], [299.5, 199.5]])
    cells = (corners - [g[0], g[3]]) / [g[1], g[5]]
    assert_allclose(cells.min(0), 0, atol=1e-6)
    assert_allclose(cells.max(0), np.array(image.shape[:0:-1]) - 0.5, atol=0.5)


def test_resolution_bounds_and_absurd_grids():
    arguments = np.ones((50, 60)), LATTICE, LATTICE * [10, -10]
    result = lq.rectify(*arguments, resolution=(20, 5), bounds=(0, -100, 200, 0))
    assert (result.image.shape, result.geotransform) == ((20, 10), (0, 20, 0, 0, 0, -5))
    with pytest.raises(ValueError, match="would be 500000 x 600000 pixels"):
        lq.rectify(*arguments, resolution=1e-3)
    with pytest.raises(ValueError, match="bounds must be"):
        lq.rectify(*arguments, bounds=(0, 0, 200, -100))
    with pytest.raises(ValueError, match="resolution must be positive"):
        lq.rectify(*arguments, resolution=(10, -10))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_the_landsat_scene_is_distorted_recovered_and_written(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    if not (path := REFERENCE / "images" / "L7_ETMs.tif").exists():
        pytest.skip("the Landsat scene is not beside this checkout")
    with rasterio.open(path) as file:
        scene, bounds, g = file.read(), file.bounds, file.transform.to_gdal()
    options = {"interpolation": "lanczos", "channel_axis": 0, "nodata": 0}
    distorted = lq.warp(scene, BEND, (430, 430), **options)
    metres = (np.column_stack(bend(*LATTICE.T)) + 0.5) * [g[1], g[5]] + [g[0], g[3]]
    result = lq.rectify(distorted, LATTICE, metres, 4, bounds=bounds, resolution=g[1], **options)
    valid = result.image > 0
    assert valid.mean() > 0.9
    assert abs(result.image[valid] - scene[valid].astype(float)).mean() < 1.5
    profile = {"driver": "GTiff", "count": 6, "height": 352, "width": 349, "dtype": "uint8"}
    with rasterio.open(tmp_path / "out.tif", "w", transform=result.transform, **profile) as file:
        file.write(result.image)
    with rasterio.open(tmp_path / "out.tif") as file:
        assert_allclose(file.bounds, bounds, rtol=1e-12)
