"""PCA on every route, and probabilistic PCA."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

import lsqcore as lq
from oracles import REFERENCE, ROOT, assert_close, reference, with_singular_values

# Gram, factor, transpose by Gram and by factor, and block iteration on the data and on a Gram
# matrix, tall and wide.
ROUTES = [
    (3000, 7, 3),
    (400, 60, 4),
    (90, 70, 70),
    (30, 500, 3),
    (25, 90, 24),
    (900, 400, 4),
    (400, 700, 4),
    (700, 150, 3),
    (120, 300, 3),
]
each_route = pytest.mark.parametrize(("n", "p", "k"), ROUTES)


def decaying(rng, n, p, last=1e-2):
    rank = min(n, p)
    return with_singular_values(
        rng, n, p, np.sqrt(n) * np.arange(1.0, rank + 1) ** (np.log(last) / np.log(rank))
    )


def by_svd(x, scale=False):
    centred = x - x[0]
    centred -= centred.mean(0)
    _, values, axes = np.linalg.svd(centred / (centred.std(0, ddof=1) if scale else 1), False)
    return values, axes * np.sign(axes[np.arange(len(axes)), abs(axes).argmax(1)])[:, None]


@each_route
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("offset", [0, 1e8])
def test_every_route_gives_the_svd(rng, n, p, k, scale, offset):
    x = decaying(rng, n, p) + offset
    fit, (values, axes) = lq.pca(x, k, scale=scale), by_svd(x, scale)
    assert_allclose(fit.singular_values, values[:k], rtol=1e-10)
    assert_allclose(fit.components, axes[:k], rtol=0, atol=1e-9)
    assert_allclose(fit.explained_variance_ratio, values[:k] ** 2 / (values**2).sum(), rtol=1e-10)
    errors = [np.sum(values[r:] ** 2) for r in range(1, k + 1)]
    assert_allclose(fit.reconstruction_errors, errors, rtol=1e-9, atol=1e-15)
    assert_allclose(fit.mean, x.mean(0), rtol=1e-14, atol=1e-14)
    scores = fit.transform(x)
    assert_close(scores, (x - fit.mean) / fit.scale @ axes[:k].T, 1e-9)
    assert_close(fit.inverse_transform(scores), scores @ axes[:k] * fit.scale + fit.mean, 1e-9)


@each_route
def test_small_axes_are_not_lost_to_squaring(rng, n, p, k):
    x = with_singular_values(rng, n, p, [1, 1e-4, 1e-8, 1e-9, 1e-10])
    fit, (values, axes) = lq.pca(x, k), by_svd(x)
    assert_allclose(fit.singular_values[:3], values[:3], rtol=1e-6)
    assert_allclose(fit.components[:3], axes[:3], atol=1e-6)
    assert_allclose(lq.pca(x, 1).reconstruction_errors, np.sum(values[1:] ** 2), rtol=1e-9)
    assert_allclose(fit.components @ fit.components.T, np.eye(k), atol=1e-13)


@pytest.mark.parametrize(("n", "p"), [(2000, 40), (61, 900), (1500, 601)])
@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("weak", [1e-3, 1e-4, 2e-5])
def test_weak_axes_that_lie_close_together(rng, restore_threads, n, p, offset, weak):
    """A Gram matrix alone misses these by 3e-10 or more. The SVD's error grows as 1 / weak."""
    x = with_singular_values(rng, n, p, [1, 0.5, *weak * np.linspace(1, 0.97, 35)]) + offset
    fit, (values, axes) = lq.pca(x, 12), by_svd(x)
    assert_allclose(fit.singular_values, values[:12], rtol=1e-15 / weak)
    assert_allclose(fit.components, axes[:12], rtol=0, atol=3e-14 / weak)
    assert_allclose(fit.components @ fit.components.T, np.eye(12), atol=1e-14)
    lq.set_num_threads(1 if lq.get_num_threads() > 1 else 3)
    assert_array_equal(lq.pca(np.asfortranarray(x), 12).components, fit.components)


def centred_with(rng, n, p, values):
    """A table with a mean of zero and these singular values, and its axes."""
    left = np.linalg.qr(np.c_[np.ones(n), rng.standard_normal((n, len(values)))])[0][:, 1:]
    right = np.linalg.qr(rng.standard_normal((p, len(values))))[0].T
    return left * values @ right, right


# By iteration on the data, on their Gram matrix, and on that of the transpose.
MANY_AXES = pytest.mark.parametrize(("n", "p"), [(720, 700), (1500, 420), (400, 1300)])


@MANY_AXES
def test_iteration_keeps_weak_axes_beside_strong_ones(rng, n, p):
    values = np.r_[1, 0.7, 0.5, 4e-4 / np.arange(1, 300) ** 0.5]
    x, axes = centred_with(rng, n, p, values)
    fit = lq.pca(x, 20)
    assert_allclose(fit.singular_values, values[:20], rtol=1e-11)
    signs = np.sign((fit.components * axes[:20]).sum(1))[:, None]
    assert np.linalg.norm(fit.components * signs - axes[:20], axis=1).max() < 1e-10
    assert_allclose(fit.reconstruction_errors[-1], (values[20:] ** 2).sum(), rtol=1e-10)


@MANY_AXES
@pytest.mark.parametrize("copies", [5, 6, 7, 13])
def test_iteration_finds_every_copy_of_a_singular_value(rng, n, p, copies):
    values = np.r_[2, np.ones(copies), 0.9 ** np.arange(1, 100)]
    fit = lq.pca(centred_with(rng, n, p, values)[0], 16)
    assert_allclose(fit.singular_values, values[:16], rtol=1e-12)


@pytest.mark.parametrize(("n", "p", "k"), [(700, 330, 330), (700, 330, 90), (50, 17, 5)])
def test_repeated_singular_values(rng, restore_threads, n, p, k):
    values = np.repeat(np.linspace(2, 1, p), 4)[:p]
    x = with_singular_values(rng, n, p, values)
    x = np.vstack([x, -x]) / np.sqrt(2)
    fit = lq.pca(x, k)
    assert_allclose(fit.singular_values, values[:k], rtol=1e-13)
    assert_allclose(fit.components @ x.T @ x, values[:k, None] ** 2 * fit.components, atol=1e-13)
    assert_allclose(fit.components @ fit.components.T, np.eye(k), atol=1e-13)
    lq.set_num_threads(1 if lq.get_num_threads() > 1 else 3)
    assert_array_equal(lq.pca(x, k).components, fit.components)


@each_route
def test_order_layout_threads_units_and_gaps(rng, restore_threads, n, p, k):
    x = decaying(rng, n, p)
    fit = lq.pca(x, k)
    lq.set_num_threads(1 if lq.get_num_threads() > 1 else 3)
    assert_array_equal(lq.pca(np.asfortranarray(x), k).components, fit.components)
    spoiled = np.insert(x, [0, 0, 9], 1e300, axis=0)
    spoiled[[0, 1, 11], [0, p - 1, 2]] = -9999, np.nan, -9999
    for other in (
        lq.pca(x[::-1], k),
        lq.pca(x * 1e160, k),
        lq.pca(x * 1e-160, k),
        lq.pca(spoiled, k, nodata=-9999),
    ):
        assert_allclose(other.components, fit.components, atol=1e-9)
        assert_allclose(other.explained_variance_ratio, fit.explained_variance_ratio, rtol=1e-9)
    units = 10.0 ** rng.uniform(-170, 170, p)
    assert_allclose(
        lq.pca(x * units, k, scale=True).correlation,
        lq.pca(x, k, scale=True).correlation,
        atol=1e-9,
    )
    x[7, 3] = np.nan
    with pytest.raises(ValueError, match="row 7, column 3 holds NaN"):
        lq.pca(x, k)


@each_route
def test_constant_columns_and_constant_data(rng, n, p, k):
    x = decaying(rng, n, p)
    x[:, 2] = 0.1
    fit = lq.pca(x, k, scale=True)
    assert (fit.mean[2], fit.scale[2], fit.correlation[2].any()) == (0.1, 1, False)
    assert_allclose(fit.singular_values[:3], by_svd(np.delete(x, 2, 1), True)[0][:3], rtol=1e-10)
    flat = lq.pca(np.full((n, p), 0.1), k)
    assert not flat.explained_variance_ratio.any()
    assert_allclose(flat.components @ flat.components.T, np.eye(k), atol=1e-13)


@pytest.mark.parametrize("seed", range(20))
def test_small_tables_of_whole_numbers(seed):
    """These have exact zeros, ties and lost rank."""
    rng = np.random.default_rng(seed)
    for n, p in rng.integers([2, 1], 9, (25, 2)):
        x = rng.integers(0, 2, (n, p)) * rng.integers(0, 2, p) * 1.0
        fit = lq.pca(x, min(n, p))
        assert_allclose(fit.singular_values, by_svd(x)[0], atol=1e-14)
        assert_allclose(fit.inverse_transform(fit.transform(x)), x, atol=1e-13)


@pytest.mark.parametrize("scale", [False, True])
def test_agrees_with_factominer(scale):
    data = reference("expected/pca_USArrests.json")
    x = pd.read_csv(REFERENCE / data["table"])[data["x_names"]]
    fit, expected = lq.pca(x, scale=scale), data["scaled" if scale else "unscaled"]
    signs = np.sign(np.sum(fit.components.T * expected["axes"], axis=0))
    assert fit.names == tuple(data["x_names"])
    for ours, theirs in (
        (fit.explained_variance, expected["eigenvalues_n_minus_1"]),
        (100 * fit.explained_variance_ratio, expected["percent_inertia"]),
        (fit.components.T * signs, expected["axes"]),
        (fit.correlation * signs, expected["var"]["cor"]),
        (fit.variable_cos2, expected["var"]["cos2"]),
        (100 * fit.variable_contributions, expected["var"]["contrib"]),
        (fit.sample_cos2(x), expected["ind"]["cos2"]),
        (fit.transform(x) * signs * (50 / 49) ** (scale / 2), expected["ind"]["coord"]),
    ):
        assert_close(ours, theirs, 1e-11)


def test_float32_under_an_offset(rng):
    x = (rng.standard_normal((5000, 3)) * np.sqrt([8.8, 3.7, 1]) + 1e4).astype("f4")
    assert_allclose(lq.pca(x).singular_values, by_svd(x.astype(float))[0], rtol=1e-12)


@pytest.mark.parametrize("shape", [(600, 100), (700, 500)])
def test_noise_gives_the_exact_subspace(rng, shape):
    x = rng.standard_normal(shape)
    assert lq.subspace_distance(lq.pca(x, 5), by_svd(x)[1][:5]) < 1e-9


@pytest.mark.parametrize("shape", [(20, 30), (200, 30)])
def test_a_column_too_small_to_scale_is_named_as_the_cause(rng, shape):
    x = rng.standard_normal(shape)
    x[:, 17] *= 1e-310
    with pytest.raises(ValueError, match="too small for float64"):
        lq.pca(x, 3, scale=True)


def test_an_isotropic_cloud(rng):
    assert_allclose(
        lq.pca(rng.standard_normal((50_000, 8))).explained_variance_ratio, 1 / 8, rtol=0.04
    )


def test_choosing_k():
    x = lq.LowRankModel(20, 4, 0.1).rvs(500)[2]
    assert lq.pca(x, "elbow").n_components == 4
    shares, fit = np.cumsum(lq.pca(x).explained_variance_ratio), lq.pca(x, 0.6)
    assert shares[fit.n_components - 2] < 0.6 <= shares[fit.n_components - 1]
    assert_allclose(fit.reconstruction_errors[-1], fit.loss(x), rtol=1e-12)
    assert lq.pca(lq.LowRankModel(6, 5, 0.01).rvs(500)[2], "elbow").n_components == 5
    assert lq.pca(x, 1.0).n_components == 20
    for k in (0, 21, 1.5, "knee"):
        with pytest.raises(ValueError, match="k must be"):
            lq.pca(x, k)


@pytest.mark.parametrize("channel_axis", [-1, 0])
def test_image_cubes(rng, channel_axis):
    cube = rng.integers(1, 256, (60, 140, 5)).astype("u1")[:, 3:-7]
    cube[:40, :, 1] = cube[50, 50] = 0
    valid = cube.all(-1)
    expected, held = lq.pca(cube[valid], 3), np.moveaxis(cube, -1, channel_axis)
    fit = lq.pca(held, 3, channel_axis=channel_axis, nodata=0)
    assert fit.n_samples == valid.sum()
    scores = fit.transform(held, 2)
    rebuilt = np.moveaxis(fit.inverse_transform(scores), channel_axis, -1)
    assert np.isnan(rebuilt[~valid]).all()
    assert_close(
        rebuilt[valid], expected.inverse_transform(expected.transform(cube[valid], 2)), 1e-11
    )


def test_new_samples_are_checked(rng):
    frame = pd.DataFrame(rng.random((9, 3)), columns=list("abc"))
    fit = lq.pca(frame, 2)
    for call, message in (
        (lambda: fit.transform(frame[list("bac")]), "columns of the fit"),
        (lambda: fit.transform(frame.iloc[0, ::-1]), "columns of the fit"),
        (lambda: fit.transform(np.ones((2, 4))), "must have 3 variables"),
        (lambda: fit.transform([[1, np.nan, 1]]), "must be finite"),
        (lambda: fit.transform(frame, 3), "from 1 to 2"),
        (lambda: fit.inverse_transform(frame), "from 1 to 2"),
        (lambda: lq.pca(frame * np.nan, nan_policy="omit"), "at least 2 samples"),
        (lambda: lq.ppca(frame, 3), "room for the noise"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("shape", [(200, 8), (12, 30)])
def test_ppca_is_the_gaussian_of_greatest_likelihood(shape):
    n, p = shape
    x = lq.LowRankModel(p, 2, 0.3).rvs(n)[2] + 5
    fit, eigenvalues = lq.ppca(x, 2), np.linalg.eigvalsh(np.cov(x.T, bias=True))
    assert_allclose(fit.noise_variance, eigenvalues[:-2].mean(), rtol=1e-11)
    covariance = fit.loadings @ fit.loadings.T + fit.noise_variance * np.eye(p)
    assert_allclose(np.linalg.eigvalsh(covariance)[-2:], eigenvalues[-2:], rtol=1e-11)
    density = multivariate_normal(fit.mean, covariance)
    assert_allclose(fit.log_likelihood(x), density.logpdf(x).sum(), rtol=1e-11)
    assert_allclose(np.cov(fit.sample(50_000).T), covariance, atol=0.02)


def test_a_known_noise_variance_is_recovered(rng):
    fits = [lq.ppca(lq.LowRankModel(12, 3, 0.1).rvs(30, rng)[2], 3) for _ in range(400)]
    assert np.mean([fit.unbiased_noise_variance for fit in fits]) == pytest.approx(0.01, rel=0.02)
    assert np.mean([fit.noise_variance for fit in fits]) == pytest.approx(0.01 * 26 / 30, rel=0.02)


def test_pca_als_and_scikit_learn_reconstruct_alike():
    x = lq.LowRankModel(30, 4, 0.2).rvs(300)[2]
    theirs = PCA(4).fit(x)
    expected = np.sum((x - theirs.inverse_transform(theirs.transform(x))) ** 2)
    als = lq.als(x, 4)
    ours = [lq.pca(x, 4).reconstruction_errors[-1], als.loss(x), als.loss_history[-1]]
    assert_allclose(ours, expected, rtol=1e-11)


def pickled_fits():
    x = np.cos(np.arange(32.0) ** 2).reshape(8, 4) * [4, 3, 1, 0.1]
    return x, lq.pca(x, 2, scale=True), lq.ppca(x, 2), lq.als(x, 2)


def test_pickles_of_format_1_still_open():
    """The fixture holds `pickled_fits()`, and must never be written again."""
    x, *saved = pickle.loads(
        (ROOT / "tests" / "fixtures" / "format_1_subspace.pickle").read_bytes()
    )
    for old, new in zip(saved, pickled_fits()[1:], strict=True):
        assert_allclose(old.transform(x), new.transform(x), atol=1e-7)
        assert old.summary() == new.summary()


@pytest.mark.parametrize("rows", [50, 12_000])
@pytest.mark.parametrize("other", ["i2", "f8"])
def test_nodata_in_a_narrow_column_of_a_frame(rng, rows, other):
    frame = pd.DataFrame({"a": rng.random(rows, "f4"), "b": rng.integers(0, 9, rows).astype(other)})
    frame.loc[0, "a"] = np.float32(-9999.9)
    fit = lq.pca(frame, nodata=-9999.9)
    assert_allclose(fit.singular_values, by_svd(frame.to_numpy(float)[1:])[0], rtol=1e-10)
    assert np.isnan(fit.transform(frame)[0]).all()
