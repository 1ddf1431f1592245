"""Robust fits against R, the textbook iteration, and the hard cases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import REFERENCE, assert_close, reference
from robust_oracles import (
    WEIGHTS,
    least_m_scale,
    spoiled,
    terms,
    textbook_irls,
    with_ones,
)

each_method = pytest.mark.parametrize("method", ["mm", "m"])
R_FITS = {
    "rlm_bisquare": {"method": "m"},
    "rlm_huber": {"method": "m", "loss": "huber"},
    "lmrob_mm": {},
}


def r_table(name):
    expected = reference(f"expected/robust_{name}.json")
    table = pd.read_csv(REFERENCE / expected["table"])
    return table[expected["x_names"]], table[expected["y_name"]], expected


@pytest.mark.parametrize("program", R_FITS)
@pytest.mark.parametrize("name", ["stackloss", "phones", "starsCYG", "hbk"])
def test_agrees_with_r(name, program):
    x, y, expected = r_table(name)
    fit, expected = lq.robust_fit(x, y, **R_FITS[program]), expected[program]
    assert_allclose(terms(fit), expected["coef"], rtol=1e-5)
    assert_allclose(fit.scale, expected["scale"], rtol=1e-6)
    assert_allclose([fit.intercept_stderr, *fit.stderr], expected["se"], rtol=1e-4)
    assert_allclose(fit.robust_weights, expected["weights"], atol=1e-5)
    assert_close(fit.residuals, expected["residuals"], 1e-6)


def test_the_seed_does_not_decide_between_the_close_minima_of_hbk():
    x, y, expected = r_table("hbk")
    scales = [lq.robust_fit(x, y, rng=seed).scale for seed in range(30)]
    assert_allclose(scales, expected["lmrob_mm"]["scale"], rtol=1e-6)


@pytest.mark.parametrize("loss", WEIGHTS)
@pytest.mark.parametrize("shape", [(31, 1), (200, 4), (3000, 50), (40_000, 4)])
def test_m_is_the_textbook_iteration(rng, loss, shape):
    x, y = spoiled(rng, *shape)
    fit = lq.robust_fit(x, y, method="m", loss=loss)
    coefficients, scale = textbook_irls(with_ones(x), y, loss)
    assert fit.converged
    assert_close(terms(fit), coefficients, 1e-7)
    assert_allclose(fit.scale, scale, rtol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_mm_has_the_least_scale_and_solves_its_equation(seed):
    x, y = spoiled(np.random.default_rng(seed), 18, 1, share=0.3)
    fit, a = lq.robust_fit(x, y), with_ones(x)
    assert_allclose(fit.scale, least_m_scale(a, y), rtol=1e-6)
    weights = WEIGHTS["biweight"](fit.residuals / (4.685061 * fit.scale))
    assert_allclose(fit.robust_weights, weights, atol=1e-12)
    assert_allclose(a.T @ (weights * fit.residuals), 0, atol=1e-6)


def test_the_worked_line():
    x = np.arange(1, 10.5, 0.5)
    y = np.array([1406, 1982, 2698, 3037, 7380, 3796, 4394, 5078, 5176, 5952])
    y = np.append(y, [6249, 6693, 7304, 7641, 8322, 8598, 9242, 4038, 10005]) / 1000
    assert terms(lq.ols(x, y)).round(3).tolist() == [1.758, 0.723]
    step = lq.robust_fit(x, y, cutoff=3, max_iter=1)
    assert terms(step).round(3).tolist() == [0.614, 0.947]
    assert_allclose(step.robust_weights, lq.biweight(lq.ols(x, y).residuals, 3), atol=1e-14)
    assert (step.n_iter, step.converged) == (1, False)
    settled = lq.robust_fit(x, y, cutoff=3)
    assert_close(terms(settled), textbook_irls(with_ones(x), y, cutoff=3)[0], 1e-8)
    assert lq.robust_fit(x, y).outliers.nonzero()[0].tolist() == [4, 17]


def test_an_outlier_in_x(rng):
    x = np.append(np.arange(1.0, 10), 50)
    fit = lq.robust_fit(x, np.append(x[:9] + 0.05 * rng.standard_normal(9), 0))
    assert fit.coef[0] == pytest.approx(1, abs=0.03)
    assert fit.outliers.nonzero()[0].tolist() == [9]


def test_two_fifths_of_the_points_shifted(rng):
    for _ in range(20):
        x, y = spoiled(rng, 50, 1, share=0.4)
        fit = lq.robust_fit(x, y)
        assert_array_equal(fit.outliers, np.arange(50) < 20)
        assert_allclose(terms(fit), 1, atol=0.7)


@pytest.mark.parametrize("shape", [(100, 3), (600, 30), (30_000, 5)])
def test_a_cluster_of_leverage_points(rng, shape):
    x, y = spoiled(rng, *shape, share=0)
    bad = np.arange(len(y)) % 5 == 0
    y += 4 * x[:, 0]
    x[bad, 0] += 30
    assert_allclose(lq.robust_fit(x, y).coef, [5] + [1] * (shape[1] - 1), atol=0.4)


@pytest.mark.parametrize("n", [300, 30_000])
def test_indicators_of_rare_levels(rng, n):
    level = np.concatenate([np.repeat(np.arange(1, 9), 7), np.zeros(n - 56, int)])
    x = np.column_stack([rng.standard_normal(n), level[:, None] == np.arange(1, 9)])
    y = x[:, 0] + 10 * level + 0.1 * rng.standard_normal(n)
    y[::7] += 50
    fit = lq.robust_fit(x, y)
    assert_allclose(fit.coef, [1, *range(10, 90, 10)], atol=0.2)
    assert fit.outliers[::7].all()


@pytest.mark.parametrize("fill", [-9999, 9.97e36, 1e300])
@pytest.mark.parametrize("n", [60, 40_000])
def test_fill_values_are_outliers_like_any_other(rng, fill, n):
    x, y = spoiled(rng, n, 3, share=0)
    x[0, 1], y[1] = 1e3, 1e3
    expected = lq.robust_fit(x, y)
    x[0, 1], y[1] = fill, fill
    fit = lq.robust_fit(x, y)
    assert_close(terms(fit), terms(expected), 1e-5)
    assert_allclose([*fit.stderr, fit.r2], [*expected.stderr, expected.r2], rtol=1e-4)


@each_method
@pytest.mark.parametrize("loss", WEIGHTS)
def test_exact_fits(method, loss):
    x = np.arange(1.0, 17)
    fit = lq.robust_fit(x, np.append(x[:-1], 1000), method=method, loss=loss)
    assert_allclose(terms(fit), [0, 1], atol=1e-13)
    assert fit.robust_weights.tolist() == [1] * 15 + [0]
    assert (fit.scale, fit.r2, fit.stderr[0], fit.converged) == (0, 1, 0, True)
    zero = lq.robust_fit(x, 0 * x, method=method, loss=loss)
    assert terms(zero).tolist() == [0, 0]
    assert zero.robust_weights.tolist() == [1] * 16
    assert "nan" not in (fit.summary() + zero.summary()).lower()


@each_method
@pytest.mark.parametrize("n", [80, 40_000])
@pytest.mark.parametrize("unit", [1e-3, 1e6, 1e-160, 1e160])
def test_units_and_offsets(rng, method, n, unit):
    x, y = spoiled(rng, n, 3)
    x, y = np.round(x * 1024) / 1024, np.round(y * 1024) / 1024
    plain = lq.robust_fit(x, y, method=method)
    for moved, coef_unit, y_unit in (
        (lq.robust_fit(x, y * unit, method=method), unit, unit),
        (lq.robust_fit(x * [unit, 1, 1], y, method=method), np.array([1 / unit, 1, 1]), 1),
        (lq.robust_fit(x + 1.7e9, y - 1e9, method=method), 1, 1),
    ):
        assert_allclose(moved.coef / coef_unit, plain.coef, rtol=1e-6)
        assert_allclose(moved.stderr / coef_unit, plain.stderr, rtol=1e-5)
        assert_allclose([moved.scale / y_unit, moved.r2], [plain.scale, plain.r2], rtol=1e-6)
        assert_array_equal(moved.outliers, plain.outliers)


@each_method
def test_intervals_cover_as_often_as_they_say(rng, method):
    x = rng.uniform(-1, 1, 200)
    y = (1 + 2 * x)[:, None] + rng.standard_normal((200, 1500))
    fit = lq.robust_fit(x, y, method=method)
    lower, upper = fit.conf_int()[0]
    assert np.mean((lower < 2) & (upper > 2)) == pytest.approx(0.95, abs=0.02)
    for kind, truth in (("confidence", 2.6), ("prediction", 2.6 + rng.standard_normal(1500))):
        lower, upper = fit.interval([0.8], kind)
        assert np.mean((lower < truth) & (upper > truth)) == pytest.approx(0.95, abs=0.02)
    assert_allclose(fit.r2.mean(), lq.ols(x, y).r2.mean(), atol=0.005)
    assert_allclose(fit.cov[0, 0], fit.stderr[0] ** 2, rtol=1e-12)


@each_method
def test_a_polynomial_is_the_fit_to_its_powers(rng, method):
    u, v = rng.uniform(-1, 1, (2, 400))
    z = u * v - v**2 + 0.05 * rng.standard_normal(400) + 5 * (rng.random(400) < 0.1)
    surface = lq.polyfit((u, v), z, 2, loss="biweight", method=method)
    powers = np.prod(np.column_stack([u, v])[:, None] ** surface.powers[1:], axis=-1)
    linear = lq.robust_fit(powers, z, method=method)
    assert_close(surface.coef, terms(linear), 1e-6)
    assert_allclose(surface.stderr[1:], linear.stderr, rtol=1e-4)
    assert_allclose(surface.interval((u, v)), linear.interval(powers), atol=1e-6)


def test_a_polynomial_on_years_with_a_wild_date(rng):
    year = np.arange(2000.0, 2040)
    truth = (year - 2020) ** 3 / 100
    y = truth + 0.01 * rng.standard_normal(40)
    year[3], y[20] = 99999, 500
    fit = lq.polyfit(year, y, 3, loss="biweight")
    assert fit.outliers.nonzero()[0].tolist() == [3, 20]
    assert_allclose(fit(np.arange(2000, 2040)), truth, atol=0.02)


def test_a_background_on_a_grid(rng):
    u, v = np.arange(300), np.arange(200)[:, None]
    background, spots = 50 + 0.1 * u - 1e-3 * u * v, rng.random((200, 300)) < 0.2
    image = background + rng.standard_normal(spots.shape) + 80 * spots
    fit = lq.polyfit((u, v), image, 2, loss="biweight")
    assert_allclose(fit.fitted, background, atol=0.1)
    assert_array_equal(fit.outliers, spots)


def test_biweight(rng):
    r = rng.standard_normal((700, 130)) * 3
    for held in (r, r.T, r[::2, ::-3], r.astype("f4"), r.astype(int), r[:0], 1.5):
        expected = WEIGHTS["biweight"](np.asarray(held, float) / 2)
        assert_allclose(lq.biweight(held, 2), expected, atol=1e-15, strict=True)
    assert lq.biweight([-2, 2, 1e308], 2).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="residuals"):
        lq.biweight([1, np.nan], 2)
    with pytest.raises(ValueError, match="cutoff must be positive"):
        lq.biweight([1], 0)


@pytest.mark.parametrize("seed", [*range(5), 19, 27, 51, 53])  # Some need a third basis.
def test_wild_candidates_do_not_pass_for_exact_fits(seed):
    rng = np.random.default_rng(seed)
    skewed, even, noise = rng.lognormal(0, 1.5, 500), np.arange(500.0), rng.normal(0, 0.05, 500)
    start = np.where(even < 50, np.sin(even / 30), np.nan)
    for x, truth, degree in (
        (skewed, np.log1p(skewed), 10),
        (even, np.sin(even / 80), 35),
        (even, start, 10),
    ):
        fit = lq.polyfit(x, truth + noise, degree, loss="biweight", nan_policy="omit")
        assert fit.converged
        assert fit.scale == pytest.approx(0.05, rel=0.4)


@pytest.mark.parametrize("filled", [0, 3])
def test_a_level_that_holds_only_fill_values(rng, filled):
    level, t = np.arange(300) % 6, rng.standard_normal(300)
    y = np.where(level == filled, 9.97e36, t + level + rng.standard_normal(300))
    with pytest.warns(lq.RankWarning):
        fit = lq.robust_fit(np.column_stack([t, np.eye(6)[level, 1:]]), y)
    assert fit.coef[0] == pytest.approx(1, abs=0.2)
    assert_array_equal(fit.outliers, level == filled)


def test_two_rows_of_a_level_outvote_the_third(rng):
    t, level = rng.standard_normal(200), np.arange(200) < 3
    y = (t + 5 * level)[:, None] + rng.standard_normal((200, 100))
    y[0] = -9999
    residuals = lq.robust_fit(np.column_stack([t, level]), y).residuals[1:3]
    assert np.all((residuals.min(0) < 1e-6) & (residuals.max(0) > -1e-6))


def test_an_exact_line_over_twelve_decades():
    x = np.logspace(-6, 6, 50)
    assert not lq.robust_fit(x, 1.8 * x + 32).outliers.any()


def test_mostly_equal_values_warn(rng):
    with pytest.warns(RuntimeWarning, match="most values of y are equal"):
        fit = lq.robust_fit(rng.random(100), np.repeat([2, 3, 4], [20, 60, 20]))
    assert_allclose(terms(fit), [3, 0], atol=1e-14)
