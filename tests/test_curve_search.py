"""curve_fit with no start, and with outliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import lsqcore as lq
from curve_models import damped_pair, decay, noisy_decay, opaque, peak, wave

T = np.linspace(0, 3, 100)
PAIR = [1.09, -0.89, 1.3, 5.08 * np.pi, -3.41, 1.0, 1.87 * np.pi, -3.8, 2.33]


@pytest.mark.parametrize("wrap", [lambda f: f, opaque], ids=["recorded", "called"])
@pytest.mark.parametrize("rng", range(3))
def test_a_sine_is_found_in_its_plainest_form(wrap, rng):
    fit = lq.curve_fit(wrap(wave), T, wave(T, 2, 16, 1), rng=rng)
    assert_allclose(fit.params, [2, 16, 1], rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e7])
@pytest.mark.parametrize(("n", "radians"), [(100, 290), (1000, 2000), (30_000, 900)])
def test_a_high_frequency_is_found_in_any_units(unit, n, radians):
    t = np.linspace(0, unit, n)
    y = wave(t, 2, radians / unit, 1) + 0.5 * np.random.default_rng(0).standard_normal(n)
    assert lq.curve_fit(wave, t, y * unit).params[1] * unit == pytest.approx(radians, abs=0.5)


@pytest.mark.parametrize("loss", ["squared", "biweight"])
@pytest.mark.parametrize("seed", range(10))
def test_the_damped_pair_is_found(loss, seed):
    rng = np.random.default_rng(seed)
    truth = damped_pair(T, *PAIR)
    y = truth + 0.09 * rng.standard_normal(100)
    if loss == "biweight":
        y[rng.choice(100, 10, replace=False)] += rng.choice([-3, 3], 10)
    with pytest.warns(lq.RankWarning, match="'p0', 'p2', 'p5'. "):
        fit = lq.curve_fit(damped_pair, T, y, loss=loss)
    assert fit.converged
    assert np.sqrt(np.mean((fit.fitted - truth) ** 2)) < 0.06


@pytest.mark.parametrize("seed", range(5))
def test_three_peaks_far_from_the_origin(seed):
    def peaks(x, a, m, s, b, n, t, c, o, u, level):
        return peak(x, a, m, s, level) + peak(x, b, n, t, 0) + peak(x, c, o, u, 0)

    x = np.linspace(6500, 6600, 400)
    truth = [5, 6520, 2, -3, 6548, 4, 1.5, 6583, 1, 10]
    y = peaks(x, *truth) + 0.1 * np.random.default_rng(seed).standard_normal(400)
    fit = lq.curve_fit(peaks, x, y)
    assert fit.rss == pytest.approx(
        optimize.curve_fit(peaks, x, y, truth, full_output=True)[2]["fvec"].var() * 400
    )
    assert (fit.params[2::3] > 0).all()


def test_a_start_is_refined_unless_more_are_asked_for():
    y = wave(T, 2, 16, 1)
    assert lq.curve_fit(wave, T, y, [1, 3, 0]).r2 < 0.1
    assert_allclose(lq.curve_fit(wave, T, y, [1, 3, 0], starts=60).params, [2, 16, 1])


def test_the_search_keeps_within_bounds():
    y = wave(T, 2, 16, 1) + wave(T, 1, 40, 0)
    fit = lq.curve_fit(wave, T, y, bounds=([0, 25, -4], [9, 60, 4]))
    assert fit.params[1] == pytest.approx(40, abs=0.3)


def spoiled_decay(size=3, n=200, share=0.2):
    t, y = noisy_decay(n)
    bad = np.random.default_rng(1).random(n) < share
    return t, y + size * bad, bad


@pytest.mark.parametrize("wrap", [lambda f: f, opaque], ids=["recorded", "called"])
@pytest.mark.parametrize("start", [None, [1, 1, 0]])
@pytest.mark.parametrize("size", [3, 1e6, 1e300])
def test_the_biweight_rejects_outliers_of_any_size(wrap, start, size):
    t, y, bad = spoiled_decay(size)
    fit = lq.curve_fit(wrap(decay), t, y, start, loss="biweight")
    clean = lq.curve_fit(decay, t[~bad], y[~bad], [1, 1, 0])
    assert fit.converged
    assert (fit.outliers == bad).all()
    assert (abs(fit.params - clean.params) < 0.5 * clean.stderr).all()
    assert_allclose(fit.stderr, clean.stderr, rtol=0.15)
    assert_allclose(
        fit.robust_weights, lq.biweight(fit.residuals, 4.685061 * fit.sigma), atol=1e-12
    )
    assert fit.r2 > 0.99


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
@pytest.mark.parametrize("cutoff", [None, 0.2])
def test_robust_losses_match_scipy(loss, cutoff):
    t, y, _ = spoiled_decay(share=0.1)
    w = np.random.default_rng(2).uniform(0.5, 2, len(t))
    fit = lq.curve_fit(decay, t, y, [1, 1, 0], loss=loss, cutoff=cutoff, weights=w)
    want = optimize.least_squares(
        lambda p: np.sqrt(w) * (decay(t, *p) - y),
        [3, 1, 0],
        loss=loss,
        f_scale=cutoff or {"huber": 1.345, "cauchy": 2.385}[loss] * fit.sigma,
        **dict.fromkeys(["xtol", "ftol", "gtol"], 1e-15),
    )
    assert_allclose(fit.params, want.x, rtol=1e-6)


def test_a_fixed_cutoff_matches_the_linear_fit():
    t, y, _ = spoiled_decay(share=0.1)
    fit = lq.curve_fit(lambda t, c, a: c + a * np.exp(-t), t, y, loss="biweight", cutoff=1)
    linear = lq.robust_fit(np.exp(-t), y, cutoff=1)
    assert_allclose(fit.params, [linear.intercept, *linear.coef], rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_a_robust_fit_follows_the_units(unit):
    t, y, _ = spoiled_decay()
    plain, scaled = (lq.curve_fit(decay, t, y * u, [u, 1, 0], loss="biweight") for u in (1, unit))
    assert_allclose(scaled.params / [unit, 1, unit], plain.params, rtol=1e-7)


@pytest.mark.parametrize("start", [None, [1, 2, 0.5, 0]])
@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("level", [0, 1])
def test_a_narrow_peak_is_not_taken_for_outliers(start, noise, level):
    y = peak(T, 5, 1.7, 0.05, level) + noise * np.random.default_rng(0).standard_normal(100)
    fit = lq.curve_fit(peak, T, y, start, loss="biweight")
    assert_allclose(abs(fit.params), [5, 1.7, 0.05, level], atol=3 * noise + 1e-12)
    assert not fit.outliers.any()


@pytest.mark.parametrize("wrap", [lambda f: f, opaque], ids=["recorded", "called"])
@pytest.mark.parametrize("start", [None, [3, 1.2, 0.5]])
def test_huber_is_pulled_no_harder_by_a_fill_value(wrap, start):
    t, y = noisy_decay()
    near, far = (np.where(np.arange(60) == 5, value, y) for value in (50, 9.97e36))
    fit = lq.curve_fit(wrap(decay), t, far, start, loss="huber")
    assert_allclose(fit.params, lq.curve_fit(decay, t, near, loss="huber").params, rtol=1e-5)


def test_counts_that_are_mostly_zero_need_a_cutoff():
    y = np.random.default_rng(0).poisson(peak(T, 500, 1.2, 0.15, 0))
    options = {"p0": [500, 1.2, 0.15, 0], "weights": 1 / np.maximum(y, 1), "loss": "biweight"}
    with pytest.warns(RuntimeWarning) as caught:
        lq.curve_fit(peak, T, y, **options)
    assert any("pass a cutoff" in str(warning.message) for warning in caught)
    assert lq.curve_fit(peak, T, y, cutoff=5, **options).params[0] == pytest.approx(500, rel=0.05)


def test_exact_data_with_outliers():
    y = decay(T, 3, 1.2, 0.5)
    y[[3, 40, 41]] += 5
    fit = lq.curve_fit(decay, T, y, [1, 1, 0], loss="biweight")
    assert_allclose(fit.params, [3, 1.2, 0.5], rtol=1e-12)
    assert fit.outliers.nonzero()[0].tolist() == [3, 40, 41]
