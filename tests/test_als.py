"""Alternating least squares, with and without gaps."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import assert_close, with_singular_values

each_shape = pytest.mark.parametrize(("n", "p", "k"), [(500, 12, 3), (300, 250, 4), (40, 900, 2)])


def with_gaps(rng, x, share):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def assert_falls(losses):
    assert np.all(np.diff(losses) <= 1e-12 * losses[0] + 1e-22)


@each_shape
@pytest.mark.parametrize("center", [True, False])
def test_noiseless_data_are_fitted_exactly(n, p, k, center):
    components, _, x = lq.LowRankModel(p, k, 0).rvs(n)
    fit = lq.als(x + 3 * center, k, center=center)
    assert fit.loss_history[-1] < 1e-22
    assert_allclose(fit.projector, components.T @ components, atol=1e-13)
    assert_close(fit.reconstruct(), x + 3 * center, 1e-13)
    assert lq.als(x, k + 2, center=center).loss(x) < 1e-22


@each_shape
def test_random_starts_reach_the_principal_axes(n, p, k):
    x = lq.LowRankModel(p, k, 0.1).rvs(n)[2]
    expected = lq.pca(x, k)
    for seed in range(3):
        fit = lq.als(x, k, rng=seed)
        assert_falls(fit.loss_history)
        assert lq.subspace_distance(fit, expected) < 2e-8
        assert_allclose(fit.components, expected.components, atol=1e-7)
        assert_allclose(fit.reconstruction_errors, expected.reconstruction_errors, rtol=1e-10)


def test_each_half_step_is_exact_least_squares():
    x = lq.LowRankModel(20, 5, 0.5).rvs(100)[2]
    with pytest.warns(lq.ConvergenceWarning):
        early, later = [lq.als(x, 3, center=False, max_iter=steps) for steps in (2, 3)]
    halves = [
        np.linalg.lstsq(early.components.T, x.T)[1].sum(),
        np.linalg.lstsq(early.scores, x)[1].sum(),
    ]
    assert_allclose(later.loss_history[4:], halves, rtol=1e-11)


def test_close_singular_values_are_not_mistaken_for_convergence(rng):
    x = with_singular_values(rng, 200, 30, [3, 2, 1, 0.999, 0.1])
    with pytest.warns(lq.ConvergenceWarning):
        assert not lq.als(x, 3, center=False).converged
    fit = lq.als(x, 3, center=False, max_iter=20_000)
    assert lq.subspace_distance(fit, np.linalg.svd(x)[2][:3]) < 1e-7


@each_shape
@pytest.mark.parametrize("center", [True, False])
def test_noiseless_gaps_are_filled_exactly(rng, n, p, k, center):
    x = lq.LowRankModel(p, k, 0).rvs(n)[2] + center * rng.uniform(-9, 9, p)
    fit = lq.als(with_gaps(rng, x, 0.1), k, center=center)
    assert_falls(fit.loss_history)
    assert_close(fit.reconstruct(), x, 1e-7)
    assert_allclose(fit.components @ fit.components.T, np.eye(k), atol=1e-13)


@each_shape
def test_gaps_under_other_units_markers_and_threads(rng, restore_threads, n, p, k):
    truth = lq.LowRankModel(p, k, 0).rvs(n)[2] * np.sqrt(p)
    x = with_gaps(rng, truth + 0.1 * rng.standard_normal((n, p)), 0.3)
    fit = lq.als(x, k)
    assert_falls(fit.loss_history)
    assert np.std((fit.reconstruct() - truth)[np.isnan(x)]) < 0.12
    assert_allclose(fit.loss(x), np.nansum((x - fit.reconstruct()) ** 2), rtol=1e-11)
    for unit, offset in ((1e-160, 0), (1e160, 0), (1, 1e7)):
        assert lq.subspace_distance(lq.als(x * unit + offset, k), fit) < 1e-6
    lq.set_num_threads(1 if lq.get_num_threads() > 1 else 3)
    assert_array_equal(lq.als(np.nan_to_num(x, nan=-99), k, nodata=-99).scores, fit.scores)
    assert_array_equal(lq.als(np.ma.masked_invalid(np.asfortranarray(x)), k).scores, fit.scores)


@pytest.mark.parametrize("noise", [0, 0.1, 0.3])
def test_most_cells_missing(rng, noise):
    for _ in range(20):
        truth = rng.standard_normal((50, 2)) @ rng.standard_normal((2, 10))
        x = with_gaps(rng, truth + noise * rng.standard_normal(truth.shape), 0.6)
        with warnings.catch_warnings(action="ignore", category=lq.ConvergenceWarning):
            fit = lq.als(x, 2)
        gaps = np.isnan(x)
        assert np.linalg.norm((fit.reconstruct() - truth)[gaps]) < 0.9 * np.linalg.norm(truth[gaps])


@pytest.mark.parametrize("share", [0, 0.1])
def test_empty_rows_do_not_count(rng, share):
    x = with_gaps(rng, lq.LowRankModel(8, 2, 0.1).rvs(200)[2], share)
    fit, expected = lq.als(np.vstack([x, np.full((600, 8), np.nan)]), 2), lq.als(x, 2)
    assert fit.n_samples == 200
    assert_allclose(fit.correlation, expected.correlation, atol=1e-6)
    assert_allclose(fit.reconstruction_errors, expected.reconstruction_errors, rtol=1e-6)


def test_the_ridge_does_not_sustain_itself_in_a_tiny_table():
    assert_allclose(
        lq.als([[0, 0], [3, 4], [6, 8], [9, np.nan]], 1).reconstruct()[3], [9, 12], 1e-6
    )


def test_a_column_of_nanoseconds():
    x = np.column_stack([1e12 * np.arange(500), 5 * lq.LowRankModel(20, 3, 0.2).rvs(500)[2]])
    assert lq.subspace_distance(lq.als(x, 4), lq.pca(x, 4)) < 1e-6


def test_rows_with_fewer_values_than_axes_do_not_prevent_convergence(rng):
    components, _, x = lq.LowRankModel(12, 3, 0).rvs(200)
    assert lq.subspace_distance(lq.als(with_gaps(rng, x, 0.6), 3), components) < 1e-6


def test_new_samples_may_have_gaps(rng):
    x = lq.LowRankModel(15, 2, 0).rvs(60)[2]
    fit = lq.als(x[:50], 2)
    assert_close(fit.inverse_transform(fit.transform(with_gaps(rng, x[50:], 0.3))), x[50:], 1e-9)
    assert not fit.transform(np.full(15, np.nan)).any()


def test_bad_input(rng):
    x = rng.random((9, 4))
    for values, options, message in (
        (x * [1, np.nan, 1, 1], {}, "column 1 of X is missing"),
        (x * [1, np.inf, 1, 1], {}, "infinity"),
        (
            np.where((np.arange(9) < 4)[:, None] ^ (np.arange(4) < 2), x, np.nan),
            {},
            "links column 2",
        ),
        (x[:, :1], {}, "k must be from 1 to 1"),
        (x, {"tol": 0}, "tol must be positive"),
        (x, {"max_iter": 0}, "max_iter must be"),
    ):
        with pytest.raises(ValueError, match=message):
            lq.als(values, 2, **options)


def test_subspace_distance(rng):
    a, b = rng.standard_normal((2, 7)), rng.standard_normal((3, 7))
    expected = np.linalg.norm(np.linalg.pinv(a) @ a - np.linalg.pinv(b) @ b)
    assert_allclose(lq.subspace_distance(a * [[1e-30], [1]], np.vstack([b, b])), expected)
