"""curve_fit from a start: answers, statistics, bounds, and honest failure."""

import math
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, stats

import lsqcore as lq
from curve_models import decay, decay_slopes, noisy_decay, opaque, peak, wave

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, opaque], ids=["recorded", "called"])
TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}


@both_ways
@pytest.mark.parametrize("n", [3, 4, 17, 60, 1000, 20_001])
def test_matches_scipy_with_weights(wrap, n):
    t, y = noisy_decay(n, noise=0.02)
    w = np.random.default_rng(1).uniform(0.2, 5, n)
    fit = lq.curve_fit(wrap(decay), t, y, [1, 1, 0], weights=w)
    root = np.sqrt(w)
    want = optimize.least_squares(
        lambda p: root * (decay(t, *p) - y),
        [3, 1.2, 0.5],
        lambda p: root[:, None] * decay_slopes(t, *p),
        **TIGHT,
    )
    assert fit.converged
    assert fit.names == ("a", "k", "c")
    assert_allclose(fit.params, want.x, rtol=1e-6)
    assert_allclose(fit.residuals, y - decay(t, *fit.params), atol=1e-14)
    if n == 3:
        assert np.isnan(fit.stderr).all()
        return
    cov = np.linalg.inv(want.jac.T @ want.jac) * 2 * want.cost / (n - 3)
    assert_allclose(fit.cov, cov, rtol=1e-4)
    assert_allclose(fit.stderr, np.sqrt(np.diag(cov)), rtol=1e-4)
    assert_allclose(fit.rss, 2 * want.cost, rtol=1e-9)
    assert_allclose(fit.r2, 1 - fit.rss / np.sum(w * (y - np.average(y, weights=w)) ** 2))


@both_ways
def test_a_linear_model_gives_the_intervals_of_ols(wrap):
    t, y = noisy_decay()
    fit = lq.curve_fit(wrap(lambda t, c, a, b: c + a * t + b * t**2), t, y, [0, 0, 0])
    linear, new = lq.polyfit(t, y, 2), np.array([-1, 0.3, 7])
    assert_allclose(fit.conf_int(0.9), linear.conf_int(0.9), rtol=1e-6)
    for kind in ("confidence", "prediction"):
        got, want = (one.interval(new, kind, 0.9, weights=2) for one in (fit, linear))
        assert_allclose(got, want, rtol=1e-6)
    assert_allclose(fit.interval(0.3), linear.interval(0.3), rtol=1e-6)
    assert fit.predict(0.3) == pytest.approx(linear(0.3))


def test_interval_follows_the_delta_method():
    t, y = noisy_decay()
    fit, new = lq.curve_fit(decay, t, y, [1, 1, 0]), np.linspace(0, 9, 700)
    slopes = decay_slopes(new, *fit.params)
    margin = stats.t.ppf(0.975, 57) * np.sqrt(np.einsum("ij,jk,ik->i", slopes, fit.cov, slopes))
    assert_allclose(fit.interval(new), [fit(new) - margin, fit(new) + margin], rtol=1e-12)


@both_ways
@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1, 1e-9), (1e9, 1), (1e-12, 1e12), (1e100, 1e-170), (1e-100, 1e170)]
)
def test_units_do_not_matter(wrap, x_unit, y_unit):
    t, y = noisy_decay()
    units = np.array([y_unit, 1 / x_unit, y_unit])
    plain = lq.curve_fit(wrap(decay), t, y, [1, 3, 0.1])
    fit = lq.curve_fit(wrap(decay), t * x_unit, y * y_unit, units * [1, 3, 0.1])
    assert fit.n_iter == plain.n_iter
    assert_allclose(fit.params / units, plain.params, rtol=1e-7)
    assert_allclose(fit.stderr / units, plain.stderr, rtol=1e-5)
    assert fit.r2 == pytest.approx(plain.r2)


@both_ways
def test_a_peak_among_timestamps(wrap):
    t = np.arange(200.0)
    y = peak(t, 5, 90, 12, 1) + 0.1 * np.random.default_rng(0).standard_normal(200)
    near = lq.curve_fit(peak, t, y, [3, 80, 20, 0])
    far = lq.curve_fit(wrap(peak), t + 1.7e9, y + 1e6, [3, 80 + 1.7e9, 20, 1e6])
    assert_allclose(far.params - [0, 1.7e9, 0, 1e6], near.params, atol=2e-5)
    assert_allclose(far.stderr, near.stderr, rtol=1e-3)


@both_ways
@pytest.mark.parametrize("start", [None, [1e-9, 1], [1, 1]])
def test_a_tiny_amplitude(wrap, start):
    t = np.linspace(0, 3, 50)
    fit = lq.curve_fit(wrap(lambda t, a, k: a * np.exp(-k * t)), t, 2e-9 * np.exp(-1.5 * t), start)
    assert_allclose(fit.params, [2e-9, 1.5], rtol=1e-12)


@both_ways
def test_a_parameter_whose_best_value_is_zero(wrap):
    x = np.linspace(-1, 1, 21)
    fit = lq.curve_fit(wrap(lambda x, a, b: a + b * x**2), x, 2 + 0.1 * x, [1, 1])
    assert_allclose(fit.params, [2, 0], atol=1e-8)
    assert_allclose(fit.stderr, lq.polyfit(x**2, 2 + 0.1 * x, 1).stderr, rtol=1e-4)


@both_ways
@pytest.mark.parametrize("start", [None, [1, 1, 1, 0]])
def test_a_product_of_parameters_is_named(wrap, start):
    t, y = noisy_decay()
    with pytest.warns(lq.RankWarning, match="not identifiable: 'a', 'b'. "):
        fit = lq.curve_fit(wrap(lambda t, a, k, b, c: decay(t, a * b, k, c)), t, y, start)
    plain = lq.curve_fit(decay, t, y, [1, 1, 0])
    assert fit.converged
    assert fit.identifiable.tolist() == [False, True, False, True]
    assert_allclose(fit.stderr, [np.nan, plain.stderr[1], np.nan, plain.stderr[2]], rtol=1e-4)
    assert_allclose(fit.interval(t), plain.interval(t), rtol=1e-5)
    assert fit.summary().count("not identifiable") == 2


@both_ways
def test_an_unused_parameter_is_named(wrap):
    t, y = noisy_decay()
    with pytest.warns(lq.RankWarning, match="identifiable: 'spare'. "):
        fit = lq.curve_fit(wrap(lambda t, spare, *p: decay(t, *p)), t, y, [7, 1, 1, 0])
    assert fit.names == ("spare", "p[0]", "p[1]", "p[2]")
    assert fit.params[0] == 7


@both_ways
@pytest.mark.parametrize("seed", range(25))
def test_bounds_match_scipy(wrap, seed):
    rng = np.random.default_rng(seed)
    t, y = noisy_decay(seed=seed)
    lower = np.array([3, 1.2, 0.5]) * rng.uniform(0.3, 1.3, 3)
    upper = lower * rng.uniform(1.05, 2.5, 3)
    start = np.where(rng.random(3) < 0.3, lower, rng.uniform(lower, upper))
    seen = []

    def watched(t, a, k, c):
        seen.append((a, k, c))
        return decay(t, a, k, c)

    fit = lq.curve_fit(wrap(watched), t, y, start, bounds=(lower, upper))
    want = optimize.least_squares(lambda p: decay(t, *p) - y, start, bounds=(lower, upper), **TIGHT)
    assert_allclose(fit.params, want.x, rtol=2e-5)
    tried = np.array([p for p in seen if isinstance(p[0], float)])
    assert ((tried >= lower) & (tried <= upper)).all()


@both_ways
def test_equal_bounds_fix_a_parameter(wrap):
    t, y = noisy_decay()
    fit = lq.curve_fit(wrap(decay), t, y, bounds=optimize.Bounds([0, 1, -9], [9, 1, 9]))
    linear = lq.ols(np.exp(-t), y)
    assert_allclose(fit.params, [linear.coef[0], 1, linear.intercept], rtol=1e-7)
    assert_allclose(fit.stderr, [linear.stderr[0], 0, linear.intercept_stderr], rtol=1e-6)


@both_ways
def test_a_step_into_nan_is_shortened(wrap):
    x = np.linspace(1, 9, 40)
    f = wrap(lambda x, a, b: a * np.log(x - b))
    assert_allclose(lq.curve_fit(f, x, 2 * np.log(x - 0.999), [1, -20]).params, [2, 0.999])


@both_ways
def test_infinite_slopes_at_the_start_or_at_zero(wrap):
    x = np.linspace(0, 4, 30)
    root = lq.curve_fit(wrap(lambda x, a: np.sqrt(a) * x), x, 3 * x, [0])
    power = lq.curve_fit(wrap(lambda x, a, b: a * x**b), x, 2 * x**0.6, [1, 1])
    hill = lq.curve_fit(wrap(lambda x, k, n: 1 / (1 + (k / x) ** n)), x, x**3 / (8 + x**3), [1, 1])
    assert_allclose([*root.params, *power.params, *hill.params], [9, 2, 0.6, 2, 3])


@both_ways
@pytest.mark.parametrize("seed", range(20))
def test_a_broken_line_converges_even_on_a_data_point(wrap, seed):
    x = np.arange(30.0)
    y = 1 + 0.5 * np.maximum(x - 12, 0) + 0.5 * np.random.default_rng(seed).standard_normal(30)
    fit = lq.curve_fit(wrap(lambda x, a, b, k: a + b * np.maximum(x - k, 0)), x, y, [0, 1, 10.5])
    assert fit.converged
    for knot in fit.params[2] + np.array([-1e-3, 0, 1e-3]):
        assert lq.ols(np.maximum(x - knot, 0), y).rss >= fit.rss * (1 - 1e-7)


@both_ways
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("extra", "least"), [(lambda t, c: c**2, -np.inf), (lambda t, c: np.sqrt(c * t), 0)]
)
def test_a_minimum_where_a_slope_vanishes_or_is_infinite(wrap, seed, extra, least):
    t, y = noisy_decay(seed=seed)
    f = wrap(lambda t, a, k, c: decay(t, a, k, extra(t, c)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lq.RankWarning)  # At exactly 0, c has no slope.
        fit = lq.curve_fit(f, t, y - 0.55, [1, 1, 0.5], bounds=(least, np.inf))
    assert fit.converged
    assert fit.rss == pytest.approx(
        lq.curve_fit(lambda t, a, k: decay(t, a, k, 0), t, y - 0.55).rss
    )


def test_a_start_on_a_saddle():
    t, y = noisy_decay()
    fit = lq.curve_fit(lambda t, a, k, c: decay(t, a, k, c**2), t, y, [1, 1, 0])
    assert fit.rss == pytest.approx(lq.curve_fit(decay, t, y).rss)


@both_ways
def test_an_interval_is_infinite_where_the_data_do_not_decide(wrap):
    t, y = noisy_decay()
    f = wrap(lambda x, a, b, c: a * x[0] + b * x[1] + c)
    with pytest.warns(lq.RankWarning):
        fit = lq.curve_fit(f, (t, t), y, [1, 1, 1])
    upper = fit.interval((np.array([1.0, 1]), np.array([1.0, 5])))[1]
    assert_allclose(upper, [lq.ols(t, y).interval(1.0)[1], np.inf], rtol=1e-6)


@pytest.mark.parametrize("origin", [6e4, 2459000])
def test_differences_of_a_sine_at_a_late_date(origin):
    t = origin + np.linspace(0, 100, 300)
    y = wave(t, 1, 0.86, 1) + 0.04 * np.random.default_rng(0).standard_normal(300)
    exact, called = (lq.curve_fit(f, t, y, [1, 0.86, 1]) for f in (wave, opaque(wave)))
    assert (abs(called.params - exact.params) < 0.1 * exact.stderr).all()
    assert_allclose(called.stderr, exact.stderr, rtol=0.02)
    crest = t[np.argmax(exact.fitted)]
    assert_allclose(np.diff(called.interval(crest)), np.diff(exact.interval(crest)), rtol=0.02)


def test_differences_ignore_a_row_of_weight_zero():
    def f(x, a, b, c):
        return a * x / (b + x) + c * x

    t, noise = noisy_decay()
    y, weights = f(t, 3, 1, 0.2) + 0.02 * noise, np.arange(60) != 7
    t[7] = 1e12
    exact, called = (lq.curve_fit(g, t, y, [1, 1, 1], weights=weights) for g in (f, opaque(f)))
    assert_allclose([called.params, called.stderr], [exact.params, exact.stderr], rtol=1e-5)


def test_an_interval_keeps_within_the_bounds():
    t, y = noisy_decay()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lq.RankWarning)
        fit = lq.curve_fit(
            lambda t, a, k, p: decay(t, a, k, math.sqrt(1 - p)),
            t,
            y - 0.7,
            [1, 1, 0],
            bounds=(0, [9, 9, 1]),
        )
    assert np.isfinite(fit.interval(t)).all()


@pytest.mark.parametrize("method", ["LSODA", "RK45", "float32"])
def test_a_function_with_noise_of_its_own(method):
    def exact(t, height, rate, w):
        return height * np.exp(-rate * t) * np.cos(w * t)

    def solved(t, height, rate, w):
        if method == "float32":
            return exact(np.float32(t), *np.float32([height, rate, w])).astype(float)
        matrix = np.array([[-rate, -w], [w, -rate]], float)
        options = {"t_eval": t, "method": method, "rtol": 1e-5}
        return integrate.solve_ivp(lambda _, u: matrix @ u, (0, 5), [height, 0], **options).y[0]

    t = np.linspace(0, 5, 60)
    y = exact(t, 2, 0.4, 3) + 0.05 * np.random.default_rng(0).standard_normal(60)
    want, fit = (lq.curve_fit(f, t, y, [1.5, 0.5, 2.8]) for f in (exact, solved))
    assert (abs(fit.params - want.params) < 0.1 * want.stderr).all()
    assert_allclose(fit.stderr, want.stderr, rtol=0.02)


def test_failure_is_not_reported_as_success():
    t, y = noisy_decay()
    with pytest.warns(lq.ConvergenceWarning, match="out of iterations"):
        fit = lq.curve_fit(decay, t, y, [50, 9, 0], max_iter=2)
    assert (fit.converged, fit.n_iter) == (False, 2)
    with pytest.warns(lq.ConvergenceWarning, match="check jac"):
        fit = lq.curve_fit(opaque(decay), t, y, [1, 1, 0], jac=lambda *a: -decay_slopes(*a))
    assert fit.status == "stuck"
    with pytest.warns(lq.ConvergenceWarning), pytest.warns(lq.RankWarning):
        fit = lq.curve_fit(lambda t, a, m: peak(t, a, m, 0.1, 0), t, y, [1, 500])
    assert not fit.converged


@both_ways
@pytest.mark.parametrize("loss", ["squared", "biweight"])
def test_each_of_many_curves_is_as_if_alone(wrap, loss):
    t, y = noisy_decay(curves=7)
    weights = np.random.default_rng(0).uniform(0.5, 2, y.shape)
    y[1::3, 3], y[2:, 4] = np.nan, np.nan
    options = {"loss": loss, "nan_policy": "omit"}
    fit = lq.curve_fit(wrap(decay), t, y, [y[0], 1, 0], weights=weights, **options)
    assert fit.converged.tolist() == [True, True, True, True, False, True, True]
    assert fit.status[4] == "too few points"
    assert np.isnan([fit.params[0, 4], fit.rss[4], fit.r2[4], fit.predict(1.0)[4]]).all()
    for j in (0, 3, 6):
        one = lq.curve_fit(
            wrap(decay), t, y[:, j], [y[0, j], 1, 0], weights=weights[:, j], **options
        )
        for name in ("params", "cov", "residuals", "robust_weights", "n_iter"):
            assert_array_equal(getattr(fit, name)[..., j], getattr(one, name))
        assert_allclose(np.array(fit.interval(t))[..., j], one.interval(t))
        assert fit.r2[j] == pytest.approx(one.r2)


@pytest.mark.parametrize(
    ("n", "curves", "options"),
    [
        (50_000, None, {"p0": [1, 1, 0]}),
        (50_000, None, {"loss": "cauchy"}),
        (40, 300, {"p0": [1, 1, 0]}),
        (40, 9, {}),
    ],
)
def test_threads_do_not_change_a_bit(n, curves, options, restore_threads):
    t, y = noisy_decay(n, curves=curves)
    fits = []
    for threads in (1, 2, 5):
        lq.set_num_threads(threads)
        fits.append(lq.curve_fit(decay, t, y, **options))
    for fit in fits[1:]:
        assert_array_equal(fit.params, fits[0].params)
        assert_array_equal(fit.cov, fits[0].cov)


def test_the_result_is_frozen_and_picklable():
    t, y = noisy_decay()
    fit = lq.curve_fit(decay, t, y, [1, 1, 0])
    copy = pickle.loads(pickle.dumps(fit))
    assert_array_equal(copy.interval(t), fit.interval(t))
    assert copy.summary() == fit.summary()
    assert repr(fit).startswith("CurveFit(a=3.0")
    with pytest.raises(AttributeError, match="frozen"):
        fit.params = 0
    with pytest.raises(ValueError, match="read-only"):
        fit.params[0] = 0
