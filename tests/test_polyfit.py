import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import assert_close, exact_lstsq, exact_powers, exact_stderr, rational


def assert_exact(fit, x, y, weights=None, tolerance=2e-13):
    a = exact_powers(x, fit.powers)
    coef, rss, _ = exact_lstsq(a, y, weights)
    assert_allclose(fit.coef, coef, rtol=tolerance)
    assert_allclose(fit.rss, rss, rtol=1e-11)
    if weights is None:
        assert_allclose(fit.stderr, exact_stderr(a, y), rtol=1e-10)


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    d = 1 + seed % 3
    x = rng.standard_normal((35, d)) * 10.0 ** rng.integers(-3, 4, d) + rng.choice([0, 5, 2000], d)
    y, w = rng.standard_normal(35) + rng.choice([0, 1e6]), rng.random(35) if seed % 2 else None
    assert_exact(lq.polyfit(x, y, rng.integers(0, [9, 4, 3][d - 1]), weights=w), x, y, w)


@pytest.mark.parametrize(("degree", "caps"), [(0, None), (3, None), (4, (1, 4, 2)), (9, (2, 0, 1))])
def test_powers_and_values(rng, degree, caps):
    x, y, new = rng.random((900, 3)), rng.random((900, 2)), rng.random((11, 3))
    fit = lq.polyfit(x, y, degree, max_degrees=caps)
    box = itertools.product(*(range(cap, -1, -1) for cap in caps or [degree] * 3))
    assert fit.powers.tolist() == sorted((list(k) for k in box if sum(k) <= degree), key=sum)
    by_ols = lq.ols(np.prod(x[:, None] ** fit.powers[1:], -1), y)
    assert_close(fit.coef[1:], by_ols.coef, 1e-10)
    assert_close(fit.cov, by_ols.full_cov, 1e-10)
    assert_close(fit.residuals, by_ols.residuals, 1e-12)
    assert_close(
        fit(new), np.prod(new[:, None] ** fit.powers, -1) @ fit.coef + fit.intercept, 1e-13
    )
    assert_array_equal(fit(*new.T), fit.predict(new))
    assert fit.leverage(x).sum() == pytest.approx(len(fit.powers))


def test_parabola_is_exact():
    assert lq.polyfit(range(5), np.arange(5) ** 2, 2).coef.tolist() == [0, 0, 1]


def test_cubic_on_years():
    years = np.arange(2000, 2021)
    fit = lq.polyfit(years, (years - 2010) ** 3 + 7, 3)
    assert_allclose(fit.coef, [7 - 2010**3, 3 * 2010**2, -3 * 2010, 1], rtol=1e-15)
    assert abs(fit.residuals).max() < 1e-12


def test_integers_do_not_overflow(rng):
    x, y = np.arange(0, 30_000, 1000, dtype="i2"), rng.standard_normal(30)
    assert_exact(lq.polyfit(x, y, 6), x, y)


def test_degree_13_surface_at_two_scales(rng):
    x, y, u, v = rng.random((4, 6000))
    z = (x + 0.1 * u) ** 1.75 * (y + 0.1 * v) ** -0.9
    fit, scaled = lq.polyfit((x, y), z, 13), lq.polyfit((400 * x, 400 * y), z, 13)
    i, j = fit.powers.T
    a = np.polynomial.legendre.legvander2d(2 * x - 1, 2 * y - 1, [13, 13])[:, 14 * i + j]
    assert fit.rank == scaled.rank == 105
    assert_close(fit.fitted, a @ np.linalg.lstsq(a, z)[0], 1e-12)
    assert_close(scaled.fitted, fit.fitted, 1e-13)
    assert_allclose(scaled.tvalues, fit.tvalues, rtol=1e-8)


@pytest.mark.parametrize(
    "x",
    [np.r_[np.linspace(0, 1, 19), 1e6], np.geomspace(1e-8, 1, 20), np.r_[1:11, 1e9 + np.r_[1:11]]],
)
def test_clustered_points(rng, x):
    y = rng.standard_normal(20)
    fit = lq.polyfit(x, y, 6)
    assert_exact(fit, x, y)
    assert fit.residuals @ fit.residuals == pytest.approx(fit.rss, rel=1e-12)


def test_interpolation_at_high_degree(rng):
    y = rng.standard_normal(101)
    assert_close(lq.polyfit(np.arange(101), y, 100).fitted, y, 1e-12)


def test_points_in_a_thin_strip(rng):
    t = rng.random(60)
    x, y = np.column_stack([t, t + 1e-3 * rng.random(60)]), rng.standard_normal(60)
    fit = lq.polyfit(x, y, 3)
    assert_allclose(fit.coef, exact_lstsq(exact_powers(x, fit.powers), y)[0], rtol=2e-13)
    assert fit.residuals @ fit.residuals == pytest.approx(fit.rss, rel=1e-13)


def test_many_repeats_of_a_few_points(rng):
    x, y = rng.random(12), rng.standard_normal(12)
    expected = exact_lstsq(rational(x)[:, None] ** np.arange(6).astype(object), y)[0]
    for spread in (np.tile, np.repeat):
        assert_allclose(
            lq.polyfit(spread(x, 20_000), spread(y, 20_000), 5).coef, expected, rtol=1e-13
        )


def test_a_pinned_point_and_an_ignored_one(rng):
    x, y, w = rng.random(25), rng.standard_normal(25), np.ones(25)
    x[3], w[3], w[8] = 1e30, 0, 1e32
    assert_exact(lq.polyfit(x, y, 4, weights=w), x, y, w, tolerance=1e-11)


@pytest.mark.parametrize("q", [(), (2,)])
def test_grids(rng, q):
    u, v, w = rng.random(37), rng.random((29, 1)), rng.random((29, 1))
    z = rng.standard_normal((29, 37, *q))
    z[5, 7] = np.nan
    fit = lq.polyfit((u, v), np.asfortranarray(z), 4, weights=w, nan_policy="omit")
    *points, flat_w = (a.ravel() for a in np.broadcast_arrays(u, v, w))
    flat = lq.polyfit(
        np.column_stack(points), z.reshape(-1, *q), 4, weights=flat_w, nan_policy="omit"
    )
    assert_array_equal(fit.coef, flat.coef)
    assert_array_equal(fit.residuals, flat.residuals.reshape(z.shape))
    assert_array_equal(fit(u, v), fit.fitted)
    assert_array_equal(
        fit.interval((u, v))[0], flat.interval(np.column_stack(points))[0].reshape(z.shape)
    )
    assert_array_equal(fit.aic, flat.aic)
    assert fit(0.5, 0.5).shape == q


def test_a_curve_keeps_the_shape_of_its_argument():
    fit = lq.polyfit((0, 1, 2), (1, 3, 5), 1)
    assert fit(3) == 7
    assert_array_equal(fit(np.ones((2, 3))), np.full((2, 3), 3))
    assert fit(np.ones((4, 1))).shape == fit((1, 2, 3, 4)).shape == (4,)
    assert fit([]).shape == (0,)


def test_coefficients_out_of_range_spare_the_rest(rng):
    x, y = rng.random(20), rng.random(20)
    fit = lq.polyfit(x * 1e-200, y, 3)
    assert_close(fit.fitted, lq.polyfit(x, y, 3).fitted, 1e-14)
    with pytest.raises(ValueError, match="beyond float64"):
        fit.coef  # noqa: B018


ANGLES = np.arange(30.0)


@pytest.mark.parametrize(
    ("x", "degree", "message"),
    [
        (np.arange(3), 3, "needs at least 4 distinct points, got 3"),
        (np.arange(30) % 3, 3, "needs at least 4 distinct points, but x has only 3 distinct"),
        (np.ones(30), 1, "only 1 distinct value;"),
        (np.c_[ANGLES, ANGLES % 2], 2, "variable 1 of x has only 2 distinct .* max_degrees"),
        (np.c_[ANGLES, 4e6 + 0.3 * ANGLES], 1, "only 2 of the 3 terms.* line"),
        (np.c_[np.sin(ANGLES), np.cos(ANGLES)], 2, "only 5 of the 6 terms"),
        (np.c_[45 + np.sin(ANGLES) / 99, 120 + np.cos(ANGLES) / 99], 2, "only 5 of the 6 terms"),
        (np.empty(0), 0, "no point to fit"),
        (np.ones((30, 40)), 900, "limit of 5000 terms"),
        (np.ones((30, 0)), 1, "from 1 to 5000 variables"),
        (ANGLES, -1, "degree must be from 0 to 1000"),
        (ANGLES, 10**30, "degree must be from 0 to 1000"),
    ],
)
def test_degrees_that_the_points_cannot_carry(x, degree, message):
    with pytest.raises(ValueError, match=message):
        lq.polyfit(x, np.ones(len(x)), degree)


def test_bad_arguments():
    with pytest.raises(TypeError, match="whole number"):
        lq.polyfit(ANGLES, ANGLES, 2.0)
    with pytest.raises(ValueError, match="max_degrees must hold one degree"):
        lq.polyfit(ANGLES, ANGLES, 2, max_degrees=[1, 1])
    with pytest.raises(ValueError, match="broadcast together"):
        lq.polyfit((ANGLES, ANGLES[:4]), np.ones((4, 30)), 1)
    with pytest.raises(ValueError, match="a value at each point"):
        lq.polyfit((ANGLES, ANGLES[:, None]), ANGLES, 1)
    with pytest.raises(ValueError, match=r"x\[1\] must be finite, but row 4 holds infinity"):
        lq.polyfit((ANGLES, np.where(ANGLES == 4, np.inf, ANGLES**2)), ANGLES, 1)
