"""select_degree and f_test."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import exact_lstsq


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("weights", ["none", "mild", "gaps", "graded"])
def test_table_equals_refitting(rng, d, weights):
    x = rng.random((40, d)) + 100
    y = np.sin(4 * x.sum(1)) + (1e-11 if weights == "graded" else 0.1) * rng.standard_normal(40)
    w = {"none": np.ones(40), "mild": rng.random(40), "gaps": np.arange(40.0) % 5}.get(weights)
    if w is None:
        y, w = (x - 100).sum(1) ** 4 + 1e-11 * y, np.geomspace(1, 1e-9, 40)
    y[w == 0] = np.nan
    table = lq.select_degree(x, y, 4, weights=None if weights == "none" else w)
    fits = [lq.polyfit(x, y, degree, weights=w) for degree in range(4)]
    for degree, fit in enumerate(fits):
        for name in ("r2", "aic", "bic", "rss"):
            assert getattr(table, name)[degree] == pytest.approx(getattr(fit, name), 1e-9, 1e-14)
        errors = [
            y[i] - lq.polyfit(x, y, degree, weights=w * (np.arange(40) != i))(x[i : i + 1])[0]
            for i in np.flatnonzero(w)
        ]
        assert table.loo[degree] == pytest.approx(
            np.average(np.square(errors), weights=w[w > 0]), 1e-8
        )
        if degree > 0:
            test = lq.f_test(fits[degree - 1], fit)
            assert_allclose([table.f_statistic[degree], table.pvalue[degree]], test[:2], rtol=1e-8)
    assert table.best == table.loo.argmin() == table.fit.degree


@pytest.mark.parametrize("criterion", ["loo", "f", "aic", "bic"])
@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("degree", [0, 2, 4])
def test_noiseless_even_polynomials(criterion, offset, degree):
    x = np.linspace(-1, 1, 41)
    assert lq.select_degree(x, offset + 0.3 * x**degree, 8, criterion=criterion).best == degree


def test_leave_one_out_resists_uneven_noise(rng):
    x, y, u, v = rng.random((4, 6000))
    z = (x + 0.1 * u) ** 1.75 * (y + 0.1 * v) ** -0.9
    by_f, by_loo = (lq.select_degree((x, y), z, 16, criterion=c).best for c in ("f", "loo"))
    assert 4 <= by_loo < 13 < by_f


@pytest.mark.parametrize("criterion", ["loo", "f", "aic", "bic"])
def test_interpolation_is_never_best(rng, criterion):
    table = lq.select_degree(np.arange(5), rng.random(5), 4, criterion=criterion)
    assert table.loo[4] == np.inf
    assert table.best < 4


@pytest.mark.parametrize("criterion", ["loo", "f", "bic"])
def test_each_response_gets_its_own_degree(rng, criterion):
    x = np.linspace(0, 1, 50)
    y = np.column_stack([x, x**3, x * np.nan])
    y[3, 0] = np.nan
    table = lq.select_degree(x, y, 5, nan_policy="omit", criterion=criterion)
    assert table.best.tolist() == [1, 3, -1]
    assert_array_equal(table.loo[:, 1], lq.select_degree(x, y[:, 1], 5).loo)
    assert [fit and fit.degree for fit in table.fit] == [1, 3, None]
    assert table.summary().count("best") == 2


@pytest.mark.parametrize("weight", [1e8, 1e15, 1e32])
@pytest.mark.parametrize("pinned", [[0], [0, 19]])
def test_pinned_points(weight, pinned):
    x, w = np.arange(20.0), np.ones(20)
    y, w[pinned] = 1000 + x + 0.1 * x**2 + 0.01 * np.sin(7 * x), weight
    table = lq.select_degree(x, y, 3, weights=w)
    for degree in range(4):
        a = np.vander(x, degree + 1)
        errors = [y[i] - a[i] @ exact_lstsq(a, y, w * (x != i))[0] for i in range(20)]
        assert table.loo[degree] == pytest.approx(np.average(np.square(errors), weights=w), 1e-7)
        assert table.rss[degree] == pytest.approx(exact_lstsq(a, y, w)[1], 1e-9)


@pytest.mark.parametrize("criterion", ["loo", "f", "aic", "bic"])
def test_exact_data_under_unequal_weights(criterion):
    x, w = np.linspace(0, 1, 50), np.geomspace(1, 1e9, 50)
    assert lq.select_degree(x, 0.3 + 0.7 * x, 6, weights=w, criterion=criterion).best == 1


def test_an_empty_response_does_not_sway_the_f_test():
    x = np.linspace(-1, 1, 60)
    y = np.column_stack([x**2 + 0.05 * np.sin(70 * x), x * np.nan])
    assert lq.select_degree(x, y, 5, criterion="f", nan_policy="omit").best.tolist() == [2, -1]


def test_degree_0_leaves_out_gaps_too(rng):
    x, y, w = rng.random((3, 30))
    x[2] = w[5] = np.nan
    keep = np.isfinite(x + w)
    gappy = [lq.polyfit(x, y, d, weights=w, nan_policy="omit") for d in (0, 1)]
    clean = [lq.polyfit(x[keep], y[keep], d, weights=w[keep]) for d in (0, 1)]
    assert_array_equal(np.isnan(gappy[0].residuals), ~keep)
    assert_allclose(
        [gappy[0].aic, lq.f_test(*gappy).pvalue], [clean[0].aic, lq.f_test(*clean).pvalue]
    )


def test_bad_selection_arguments():
    with pytest.raises(ValueError, match="criterion must be"):
        lq.select_degree(range(9), range(9), 2, criterion="r2")
    with pytest.raises(ValueError, match="only 3 distinct"):
        lq.select_degree(np.arange(9) % 3, range(9), 3)


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_f_test_agrees_with_one_way_anova(rng, unit):
    level, y = np.arange(60) % 4, rng.standard_normal((60, 2)) + 1e3
    test = lq.f_test(lq.polyfit(level, y * unit, 0), lq.ols(np.eye(4)[level, 1:], y * unit))
    assert_allclose(
        test[:2], scipy.stats.f_oneway(*(y[level == k] - 1e3 for k in range(4))), rtol=1e-9
    )
    assert test.dof == (3, 56)


def test_f_test_of_two_exact_fits():
    x = np.linspace(0, 1, 20)
    assert lq.f_test(lq.polyfit(x, 0.3 * x, 1), lq.polyfit(x, 0.3 * x, 3))[:2] == (0, 1)


def test_f_test_refusals(rng):
    x, y = rng.standard_normal((30, 3)), rng.standard_normal(30)
    gappy = np.where(np.arange(30)[:, None] == 5, [0, 0, np.nan], x)
    smaller = lq.ols(x[:, 0], y)
    refused = {
        "y has shape": lq.ols(x[1:], y[1:]),
        "values of y differ": lq.ols(x, y + 1e-9 * (np.arange(30) == 7)),
        "weights differ": lq.ols(x, y, weights=np.arange(30)),
        "left out different rows": lq.ols(gappy, y, nan_policy="omit"),
        "must be nested": lq.ols(x[:, 1:], y),
        "simpler fit first": lq.ols(x[:, :0], y),
    }
    for message, larger in refused.items():
        with pytest.raises(ValueError, match=message):
            lq.f_test(smaller, larger)
    with pytest.raises(TypeError, match="larger must be a least-squares result"):
        lq.f_test(smaller, lq.lstsq(x, y))
