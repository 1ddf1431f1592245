"""Mappings fitted to control points."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import ROOT, reference

UTM = np.array([500_000, 9_100_000])
CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


def bent(target):
    """Pixels of a 1,000-pixel scene, from map metres."""
    x, y = np.moveaxis((target - UTM) / 30, -1, 0)
    return np.stack([x + 0.1 * y + 4e-5 * x * y, 1000 - y + 0.1 * x + 6e-5 * x * x], -1)


def clicks(rng, n, noise=0.3):
    target = UTM + rng.uniform(0, 30_000, (n, 2))
    return bent(target) + noise * rng.standard_normal((n, 2)), target


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize(
    "name", ["avon_1954", "bloomfield_1958", "west_hartford_1958", "sentinel1_grid"]
)
def test_agrees_with_exact_arithmetic(name, degree):
    data = reference(f"expected/gcp_{name}.json")
    expected = data[f"order_{degree}"]
    mapping = lq.fit_mapping(data["gcp_pixel"], data["gcp_map"], degree)
    assert_allclose(mapping.to_source(data["query_map"]), expected["map_to_pixel_exact"], 0, 1e-9)
    assert_allclose(mapping.rmse, expected["rms_pixel"], rtol=1e-9)
    assert_allclose(
        mapping.to_source(mapping.to_target(data["query_pixel"])), data["query_pixel"], 0, 1e-8
    )


@pytest.mark.parametrize("degree", [1, 3, "similarity"])
def test_statistics_equal_their_definitions(rng, degree):
    (source, target), w = clicks(rng, 30), rng.uniform(0.5, 2, 30)
    mapping = lq.fit_mapping(source, target, degree, weights=w)
    assert_allclose(mapping.residuals, source - mapping.to_source(target), atol=1e-8)
    for i in (0, 17):
        others = lq.fit_mapping(source, target, degree, weights=w * (np.arange(30) != i))
        miss = np.hypot(*(source[i] - others.to_source(target[i])))
        assert_allclose([mapping.loo_errors[i], others.loo_errors[i]], miss, rtol=1e-7)
    if degree != "similarity":
        assert_allclose(mapping.r2, lq.polyfit(target, source, degree, weights=w).r2, rtol=1e-12)
    assert degree != 3 or mapping.rmse < 0.45


@pytest.mark.parametrize("y_up", [False, True])
def test_a_similarity_is_complex_least_squares(rng, y_up):
    z = rng.uniform(0, 900, (12, 2)) @ [1, 1j]
    w = (0.3 - 0.4j) * z + 7j + rng.standard_normal((12, 2)) @ [1, 1j]
    source, target = np.c_[w.real, w.imag], UTM + np.c_[z.real, -z.imag if y_up else z.imag]
    expected = np.polyval(np.polyfit(z, w, 1), z)
    assert_allclose(
        lq.fit_mapping(source, target, "similarity").to_source(target) @ [1, 1j], expected
    )
    with pytest.raises(ValueError, match="pass y_up=True"):
        lq.fit_mapping(source[:2], target[:2], "similarity")
    pair = lq.fit_mapping(source[:2], target[:2], "similarity", y_up=y_up)
    assert_allclose(pair.to_source(target) @ [1, 1j], np.polyval(np.polyfit(z[:2], w[:2], 1), z))
    assert np.isinf(pair.loo_errors).all()


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize(("n", "wrong"), [(14, 1), (30, 6), (3000, 1000)])
def test_wrong_clicks_are_rejected(rng, n, wrong, noise):
    for _ in range(10 if n < 100 else 1):
        source, target = clicks(rng, n, noise)
        source[:wrong, 0] += rng.uniform(60, 200, wrong)
        mapping = lq.fit_mapping(source, target, loss="biweight")
        assert_array_equal(mapping.outliers, np.arange(n) < wrong)
        assert mapping.rmse < 1.7 * noise + 1e-8
    assert mapping.summary().count("outlier") == wrong


def test_good_points_are_seldom_rejected(rng):
    fits = [lq.fit_mapping(*clicks(rng, 14), loss="biweight") for _ in range(100)]
    assert sum(fit.outliers.any() for fit in fits) <= 5


def test_a_robust_similarity_with_a_mistyped_coordinate(rng):
    source = rng.uniform(0, 1000, (10, 2))
    target = UTM + source * [30, -30] + rng.normal(0, 10, (10, 2))
    target[4, 1] *= 10
    mapping = lq.fit_mapping(source, target, "similarity", loss="biweight")
    assert mapping.outliers.nonzero()[0].tolist() == [4]


@pytest.mark.parametrize("degree", [2, 3])
def test_a_target_with_a_dropped_digit(rng, degree):
    for _ in range(10):
        source, target = clicks(rng, 25)
        target[4, 1] /= 10
        assert lq.fit_mapping(source, target, degree, loss="biweight").outliers[4]


def test_clicks_on_whole_pixels_are_not_outliers():
    target = np.indices((4, 4)).reshape(2, -1).T
    assert not lq.fit_mapping(
        np.round(target * [100.2, 100]), target, 1, loss="biweight"
    ).outliers.any()


def test_a_wrong_click_along_a_strip_is_not_blamed_on_the_layout():
    target = np.indices((6, 2)).reshape(2, -1).T * [1600.0, 250]
    source = target + [200, 0] * (np.arange(12) == 4)[:, None]
    assert lq.fit_mapping(source, target, 1).loo_errors.argmax() == 4


def test_the_inverse_of_a_strong_quadratic(rng):
    target = rng.uniform(0, 100, (20, 2))
    x, y = target.T
    mapping = lq.fit_mapping(np.c_[x + x * x / 50 + y * y / 300, y + x * y / 100], target)
    points = rng.uniform(0, 100, (40, 50, 2))
    assert_allclose(mapping.to_target(mapping.to_source(points)), points, rtol=0, atol=1e-11)
    with pytest.raises(ValueError, match=r"row 1 of points: the mapping folds"):
        mapping.to_target([[50, 50], [-500, 0]])


def test_a_fold_is_reported(rng):
    target = rng.uniform(-30, 100, (20, 2))
    with pytest.warns(lq.FoldWarning, match="among the control points"):
        assert lq.fit_mapping(target ** [2, 1], target).folds
    target = rng.uniform(40, 100, (20, 2))
    source = np.c_[(target[:, 0] - 20) ** 2 / 50 + 10, target[:, 1]]
    with pytest.warns(lq.FoldWarning, match="inside the picture"):
        lq.warp(np.ones((100, 100)), lq.fit_mapping(source, target))
    with pytest.warns(lq.FoldWarning, match="inside the picture"):
        lq.rectify(np.ones((100, 100)), source, target)


@pytest.mark.parametrize("loss", ["squared", "biweight"])
def test_degenerate_layouts(rng, loss):
    t, angle = np.linspace(0, 1000, 20), np.linspace(0, 6, 20)
    line, circle = np.c_[t, 0.3 * t], 500 * np.c_[np.cos(angle), np.sin(angle)]
    jitter = rng.normal(0, 0.5, (2, 20, 2))
    for source, target, degree, message in (
        (CORNERS, CORNERS, 2, "needs at least . control points"),
        (line, UTM + line, 2, "along one line"),
        (line + jitter[0], UTM + line + jitter[1], 1, "along one line"),
        (line, circle, 1, "along one line"),
        (circle, circle, 2, "line or curve"),
        (circle + jitter[0], circle + jitter[1], 2, "near one curve"),
        (circle, 0 * circle, "similarity", "coincide"),
        (0 * circle, circle, "similarity", "coincide"),
    ):
        with pytest.raises(ValueError, match=message):
            lq.fit_mapping(source, target, degree, loss=loss)
    with pytest.raises(ValueError, match="near one curve"):
        lq.fit_mapping(*(circle + jitter), loss=loss, weights=[0.005] + [1] * 19)


def test_gaps_and_bad_arguments(rng):
    source, target = clicks(rng, 12)
    expected = lq.fit_mapping(source[1:], target[1:])
    target[0, 1] = np.nan
    omitted = lq.fit_mapping(source, target, nan_policy="omit")
    assert_allclose([omitted.rmse, *omitted.r2], [expected.rmse, *expected.r2], rtol=1e-9)
    for call, message in (
        (lambda: lq.fit_mapping(source, target), "target must be finite"),
        (lambda: lq.fit_mapping(source.T, target.T), r"shape \(n, 2\)"),
        (lambda: lq.fit_mapping(source, source, 0), "degree must be from 1"),
        (lambda: lq.fit_mapping(source, source, "affine"), "or 'similarity'"),
        (lambda: lq.fit_mapping(source, source, weights=-np.ones(12)), "weights"),
        (lambda: expected.to_source(target), "points must be finite"),
        (lambda: expected.to_target(target), "points must be finite"),
        (lambda: expected.to_target([1, 2, 3]), r"shape \(\.\.\., 2\)"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def pickled_result():
    source = np.array([[0, 0], [7, 1], [1, 6], [8, 8], [4, 3]])
    return lq.rectify(np.eye(9), source, source * [2, -2] + source[::-1] / 9, 1)


def test_pickles_of_format_1_still_open():
    """The fixture holds `pickled_result()`, and must never be written again."""
    old = pickle.loads((ROOT / "tests" / "fixtures" / "format_1_mapping.pickle").read_bytes())
    new = pickled_result()
    again = lq.warp(np.eye(9), old.mapping, old.image.shape, geotransform=old.geotransform)
    assert_allclose(again, new.image, atol=1e-12)
    assert_allclose(old.mapping.to_target([3, 4]), new.mapping.to_target([3, 4]))
    assert old.mapping.summary() == pickle.loads(pickle.dumps(new, 0)).mapping.summary()
