import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from lsqcore import _lsqcore
from oracles import assert_close, exact_lstsq, exact_stderr

PER_RESPONSE = [
    *("coef", "intercept", "stderr", "intercept_stderr", "cov", "tvalues", "pvalues", "r2"),
    *("adjusted_r2", "f_statistic", "f_pvalue", "sigma", "rss", "explained_variance"),
    *("residual_variance", "aic", "bic"),
]


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


@pytest.mark.parametrize(("n", "p"), [(6, 1), (40, 5), (3000, 70)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_statistics_agree_with_the_textbook(rng, n, p, intercept, weighted):
    x, y, new = rng.standard_normal((n, p)) + 1, rng.standard_normal(n) + 2, rng.random((4, p))
    w = rng.uniform(0.1, 9, n) if weighted else np.ones(n)
    fit = lq.ols(x, y, intercept=intercept, weights=w if weighted else None)

    a, rows = (with_ones(x), with_ones(new)) if intercept else (x, new)
    inverse, dof = np.linalg.inv(a.T * w @ a), n - a.shape[1]
    beta = inverse @ (a.T * w @ y)
    rss, tss = w @ (y - a @ beta) ** 2, w @ (y - intercept * np.average(y, weights=w)) ** 2
    cov = (inverse * rss / dof)[-p:, -p:]
    f = (tss - rss) / p / (rss / dof)
    likelihood = scipy.stats.norm.logpdf(y, a @ beta, np.sqrt(rss / n / w)).sum()
    expected = {
        "coef": beta[-p:],
        "intercept": beta[0] * intercept,
        "cov": cov,
        "stderr": np.sqrt(np.diag(cov)),
        "pvalues": 2 * scipy.stats.t.sf(abs(beta[-p:]) / np.sqrt(np.diag(cov)), dof),
        "r2": 1 - rss / tss,
        "adjusted_r2": 1 - rss / dof / (tss / (n - intercept)),
        "f_statistic": f,
        "f_pvalue": scipy.stats.f.sf(f, p, dof),
        "explained_variance": (tss - rss) / (n - 1),
        "residual_variance": rss / (n - 1),
        "aic": 2 * (a.shape[1] + 1) - 2 * likelihood,
        "bic": np.log(n) * (a.shape[1] + 1) - 2 * likelihood,
        "fitted": a @ beta,
        "residuals": y - a @ beta,
    }
    for name, value in expected.items():
        assert_close(getattr(fit, name), value, 1e-9)
    assert (fit.dof, fit.rank) == (dof, a.shape[1])
    margin = scipy.stats.t.ppf(0.95, dof) * np.sqrt(
        rss / dof * ((rows @ inverse * rows).sum(1) + 1 / 4)
    )
    bounds = fit.interval(new, "prediction", 0.9, weights=4)
    assert_close(bounds, (rows @ beta - margin, rows @ beta + margin), 1e-9)
    assert_close(fit.predict(new), new @ fit.coef + fit.intercept, 1e-14)


@pytest.mark.parametrize("dof", [1, 2, 7, 300, 10**6])
def test_tails_agree_with_scipy(dof):
    f, levels = np.geomspace(1e-9, 900, 60), np.array([0.01, 0.5, 0.95, 0.999999])
    for top in (1, 3, 200):
        assert_allclose(
            _lsqcore.f_tail(f, top, dof), scipy.stats.f.sf(f, top, dof), rtol=1e-8, atol=1e-290
        )
    assert_allclose(
        _lsqcore.t_critical(levels, dof), scipy.stats.t.isf((1 - levels) / 2, dof), rtol=1e-8
    )


@pytest.mark.parametrize("q", [1, 3])
@pytest.mark.parametrize("gaps", [False, True])
def test_responses_are_independent_fits(rng, q, gaps):
    x, y, w = rng.standard_normal((30, 3)), rng.standard_normal((30, q)), rng.random(30)
    if gaps:
        x[4, 1] = y[7, 0] = y[9, -1] = np.nan
    fit, new = lq.ols(x, y, weights=w, nan_policy="omit" if gaps else "raise"), rng.random((5, 3))
    for j in range(q):
        keep = np.isfinite(x.sum(1) + y[:, j])
        alone = lq.ols(x[keep], y[keep, j], weights=w[keep])
        for name in PER_RESPONSE:
            assert_close(getattr(fit, name)[..., j], getattr(alone, name), 1e-12)
        assert_close(fit.residuals[keep, j], alone.residuals, 1e-13)
        assert np.isnan(fit.residuals[~keep, j]).all()
        assert_close(fit.conf_int()[..., j], alone.conf_int(), 1e-12)
        assert_close(
            np.array(fit.interval(new, "prediction"))[..., j],
            alone.interval(new, "prediction"),
            1e-12,
        )
        assert (fit.dof[j] if gaps else fit.dof) == alone.dof


@pytest.mark.parametrize("n", [40, 200_000])
def test_responses_with_the_same_gaps_need_not_be_neighbours(rng, n):
    x, y = rng.random(n), rng.random((n, 5))
    y[3, 1] = np.nan
    fit, rest = lq.ols(x, y, nan_policy="omit"), [0, 2, 3, 4]
    for name in ("coef", "stderr", "fitted", "residuals"):
        assert_close(getattr(fit, name)[:, rest], getattr(lq.ols(x, y[:, rest]), name), 1e-12)
    assert fit.dof.tolist() == [n - 2, n - 3, n - 2, n - 2, n - 2]


def test_a_response_without_data_gets_nan(rng):
    x, y = rng.random(9), np.column_stack([np.full(9, np.nan), rng.random(9)])
    fit = lq.ols(x, y, nan_policy="omit")
    assert np.isnan([fit.coef[0, 0], fit.r2[0], fit.predict([1])[0, 0]]).all()
    assert_close(fit.coef[:, 1], lq.ols(x, y[:, 1]).coef, 1e-14)
    assert "too few observations" in fit.summary()
    with pytest.raises(ValueError, match="no row to fit"):
        lq.ols(x, y[:, 0], nan_policy="omit")


def test_masked_response():
    y = np.ma.masked_equal([0, 1, -9999, 3], -9999)
    with pytest.raises(ValueError, match=r"y must be finite, but row 2 .*nan_policy"):
        lq.ols(range(4), y)
    fit = lq.ols(range(4), y, nan_policy="omit")
    assert_close(fit.coef, [1], 1e-15)
    assert_close(fit.fitted, range(4), 1e-15)


def test_timestamps(rng):
    t = 1.7e9 + 60 * np.arange(50)
    y = 0.5 * t + rng.standard_normal(50)
    fit = lq.ols(t, y)
    assert_allclose([fit.intercept, *fit.coef], exact_lstsq(with_ones(t), y)[0], rtol=1e-13)
    assert_allclose([fit.intercept_stderr, *fit.stderr], exact_stderr(with_ones(t), y), rtol=1e-12)


@pytest.mark.parametrize("s", [2e6, 1e16, 1e160, 1e-160])
def test_tests_do_not_depend_on_units(rng, s):
    x, y = rng.standard_normal((20, 2)), rng.standard_normal(20)
    plain = lq.ols(x, y)
    for fit in (lq.ols(x * [s, 1], y), lq.ols(x, y * s), lq.ols(x, y, weights=np.full(20, s))):
        for name in ("tvalues", "pvalues", "r2", "f_statistic", "intercept_tvalue"):
            assert_allclose(getattr(fit, name), getattr(plain, name), rtol=1e-12)


@pytest.mark.parametrize("junk", [9.97e36, np.nan])
def test_a_heavy_row_and_an_ignored_one(rng, junk):
    x, y, w = rng.standard_normal((30, 2)), rng.standard_normal(30), np.ones(30)
    w[0], w[11] = 0, 1e32
    beta, rss, _ = exact_lstsq(with_ones(x), y, w)
    through = lq.ols((x - x[11])[w == 1], (y - y[11])[w == 1], intercept=False)
    x[0] = y[0] = junk
    fit = lq.ols(x, y, weights=w)
    assert_allclose([fit.intercept, *fit.coef, fit.rss], [*beta, rss], rtol=1e-12)
    assert_allclose([*fit.stderr, fit.r2], [*through.stderr, through.r2], rtol=1e-12)
    assert np.isfinite(fit.residuals[1:]).all()


def test_an_outlier_is_not_the_shift(rng):
    x, y = rng.standard_normal(40), rng.standard_normal(40)
    x[0] = 1e15
    fit = lq.ols(x, y)
    assert_allclose([fit.intercept, *fit.coef], exact_lstsq(with_ones(x), y)[0], rtol=1e-13)


def test_uncentred_r2():
    assert lq.ols([1, 2, 3], [11, 12, 13], intercept=False).r2 == pytest.approx(74**2 / 14 / 434)


def test_all_dummies_of_a_factor(rng):
    level, z = rng.integers(0, 3, 300), rng.standard_normal(300)
    x = pd.get_dummies(pd.Categorical.from_codes(level, ["a", "b", "c"])).assign(z=z)
    y = level + z + rng.standard_normal(300)
    with pytest.warns(lq.RankWarning, match="'intercept', 'a', 'b', 'c'\\."):
        fit = lq.ols(x, y)
    reduced = lq.ols(x.drop(columns="a"), y)
    assert (fit.rank, fit.dof) == (4, 296)
    assert abs(fit.coef[:3].sum()) < 1e-14
    assert np.isnan([fit.intercept_stderr, *fit.pvalues[:3]]).all()
    assert_close(fit.fitted, reduced.fitted, 1e-14)
    assert_allclose(
        [fit.stderr[3], fit.f_statistic], [reduced.stderr[2], reduced.f_statistic], rtol=1e-12
    )
    assert_close(fit.leverage(x), reduced.leverage(x.drop(columns="a")), 1e-12)
    assert fit.interval([1, 1, 0, 0]) == (-np.inf, np.inf)
    assert fit.summary().count("aliased") == 4


@pytest.mark.parametrize(
    ("second", "aliased"),
    [
        (lambda t: t, ("x0", "x1")),
        (lambda t: t / 3600, ("x0", "x1")),
        (lambda t: 1.8 * t + 32e3, ("intercept", "x0", "x1")),
        (lambda t: 0 * t + 7, ("x1",)),
        (lambda t: np.where(t % 7 < 3, 0.3, 0.1 + 0.2), ("x1",)),
    ],
)
def test_columns_that_differ_only_by_rounding(rng, second, aliased):
    t, y = 1.7e9 + 61 * np.arange(40), rng.standard_normal(40)
    with pytest.warns(lq.RankWarning):
        fit = lq.ols(np.column_stack([t, second(t)]), y)
    assert (fit.aliased, fit.rank) == (aliased, 2)
    assert_close(fit.fitted, lq.ols(t, y).fitted, 1e-8)
    assert np.isfinite(fit.leverage(np.column_stack([t + 5, second(t + 5)]))).all()


def test_more_columns_than_rows(rng):
    x, y = rng.standard_normal((12, 30_000)), rng.standard_normal(12)
    with pytest.warns(lq.RankWarning, match="more"):
        fit = lq.ols(x, y)
    assert_close(fit.coef, np.linalg.pinv(x - x.mean(0), rtol=1e-10) @ y, 1e-12)
    assert_close(fit.fitted, y, 1e-13)
    assert fit.dof == 0
    assert np.isnan([fit.sigma, *fit.stderr]).all()


def test_degenerate_models(rng):
    y = rng.random(8)
    mean = lq.ols(np.empty((8, 0)), y)
    assert_allclose(
        [mean.intercept, mean.intercept_stderr], [y.mean(), scipy.stats.sem(y)], rtol=1e-14
    )
    flat = lq.ols(y, np.full(8, 0.1))
    assert (flat.intercept, flat.coef[0], flat.rss, flat.r2, flat.pvalues[0]) == (0.1, 0, 0, 1, 1)
    nothing = lq.ols(np.empty((8, 0)), y, intercept=False)
    assert_array_equal(nothing.residuals, y)
    assert all("R-squared" in fit.summary() for fit in (mean, flat, nothing))


def test_design_matrix(rng):
    x = np.arange(10**6, 10**6 + 5)
    assert_array_equal(
        lq.design_matrix(x, [lambda x: 1, lambda x: x**4]), np.c_[x**0, (x * 1.0) ** 4]
    )
    u, v = np.arange(3), np.arange(2)[:, None]
    assert_array_equal(lq.design_matrix((u, v), [np.multiply])[:, 0], (u * v).ravel())
    assert_array_equal(lq.design_matrix([1, np.nan], [lambda x: x > 0]), [[1], [np.nan]])
    for frame in (library.DataFrame({"a": [1, 2], "b": [3, 4]}) for library in (pd, pl)):
        assert_array_equal(lq.design_matrix(frame, [lambda d: d["a"] / d["b"]])[:, 0], [1 / 3, 0.5])
    with pytest.raises(ValueError, match=r"functions\[1\] must be one number or have shape \(5,\)"):
        lq.design_matrix(x, [np.sin, np.diff])
    with pytest.raises(ValueError, match=r"functions\[0\] must be finite, but is inf at row 1"):
        lq.design_matrix([0, 1], [lambda x: np.where(x > 0, np.inf, 0)])
    with pytest.raises(TypeError, match="list of callables"):
        lq.design_matrix(x, np.sin)
