"""Chunks give the fits of one call."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from processes import run_code

STATISTICS = "coef intercept stderr intercept_stderr r2 rss sigma dof rank f_statistic aic bic"


def table(n, p, q=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)) * rng.uniform(0.5, 3, p) + np.linspace(0, 4, n)[:, None]
    return x, x @ rng.standard_normal((p, q)) + 3 + rng.standard_normal((n, q))


def in_chunks(x, y=None, weights=None, pieces=7, **options):
    """Uneven chunks, some of them empty, in two accumulators that then merge."""
    cuts = np.sort(np.random.default_rng(1).integers(0, len(x) + 1, pieces))
    halves = lq.Accumulator(**options), lq.Accumulator(**options)
    for k, rows in enumerate(np.split(np.arange(len(x)), cuts)):
        halves[k % 2].update(*(v if v is None else v[rows] for v in (x, y, weights)))
    return halves[0].merge(pickle.loads(pickle.dumps(halves[1])))


def assert_same(got, want, names, rtol=1e-9):
    for name in names.split():
        expected = np.asarray(getattr(want, name), float)
        atol = rtol * np.abs(np.nan_to_num(expected)).max()
        assert_allclose(getattr(got, name), expected, rtol=0, atol=atol, err_msg=name)


@pytest.mark.parametrize(("n", "p"), [(9, 1), (9, 6), (200, 5), (5000, 70)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("pieces", [0, 7, 300])
def test_ols(n, p, intercept, weighted, pieces):
    x, y = table(n, p)
    w = np.r_[0, np.random.default_rng(2).uniform(0.1, 9, n - 1)] if weighted else None
    fit = in_chunks(x, y, w, pieces).ols(intercept=intercept)
    want = lq.ols(x, y, weights=w, intercept=intercept)
    assert_same(fit, want, STATISTICS + " cov")
    assert_allclose(fit.interval(x[:3]), want.interval(x[:3]), rtol=1e-9)


@pytest.mark.parametrize(("n", "p"), [(8, 20), (21, 20), (500, 6), (3000, 90)])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 1e9), (1e-140, 0), (1e140, 0)])
def test_pca_pls_and_pcr(n, p, scale, unit, offset):
    x, y = table(n, p)
    x, y = x * unit + offset, y * unit + offset
    x[:, 2] = x[0, 2]
    total = in_chunks(x, y)
    for k in (3, 0.8, "elbow"):
        names = "components mean scale explained_variance reconstruction_errors correlation"
        assert_same(total.pca(k, scale=scale), lq.pca(x, k, scale=scale), names + " n_samples")
    assert total.pca().n_components == min(n - 1, p)
    for name in ("pls", "pcr"):
        fit, want = getattr(total, name)(3, scale=scale), getattr(lq, name)(x, y, 3, scale=scale)
        assert_same(fit, want, "coef intercept r2 x_weights x_variance_ratio vip n_samples")
        assert_allclose(fit.hotelling_t2(x), want.hotelling_t2(x), rtol=1e-4 if offset else 1e-8)


def test_a_weight_of_two_is_a_repeated_row():
    x, y = table(60, 4)
    counts = np.arange(60) % 3
    total, rows = in_chunks(x, y, counts * 1e-20), np.repeat(np.arange(60), counts)
    assert_same(total.pca(2), lq.pca(x[rows], 2), "components mean explained_variance_ratio")
    assert_same(total.pls(2), lq.pls(x[rows], y[rows], 2), "coef intercept r2")


@pytest.mark.parametrize("n", [5, 400, 30_000])
def test_dependent_columns(n):
    x, y = table(n, 4, 1)
    levels = np.eye(3)[np.sort(np.arange(n) % 3)]  # Each chunk sees few of them.
    x = np.c_[x + 1e4, levels, x[:, 0] - x[:, 1], np.full(n, 0.1)]
    with pytest.warns(lq.RankWarning):
        fit, want = in_chunks(x, y, pieces=40).ols(), lq.ols(x, y)
    assert fit.aliased == want.aliased
    assert_same(fit, want, "coef intercept rank stderr", 1e-7)


def test_timestamps_and_a_wild_first_chunk_of_little_weight():
    t = np.r_[1e15, 1.7e9 + np.arange(5000.0)]
    y, w = 3 + 1e-3 * (t - 1.7e9) + np.sin(t), np.r_[1e-40, np.ones(5000)]
    total = lq.Accumulator().update(t[:1], y[:1], w[:1]).merge(in_chunks(t[1:], y[1:]))
    assert_same(total.ols(), lq.ols(t, y, weights=w), STATISTICS, 1e-11)


@pytest.mark.parametrize("weight", [1e16, 1e28, 1e60])
def test_weights_that_act_as_constraints_are_refused(weight):
    x, y = table(200, 3)
    with pytest.raises(ValueError, match="call ols on all the rows"):
        in_chunks(x, y, np.where(np.arange(200) % 150 == 5, weight, 1)).ols()


def test_gaps_cost_each_fit_the_rows_that_they_cost_one_call():
    x, y = table(300, 4, 3)
    x[::17, 1], y[::5, 0], y[200:, 1] = np.nan, np.nan, np.nan
    w = np.random.default_rng(0).uniform(1, 2, 300)
    fit = in_chunks(x, y, w, nan_policy="omit").ols()
    assert_same(fit, lq.ols(x, y, weights=w, nan_policy="omit"), STATISTICS + " n_observations")
    total = in_chunks(x, y, nan_policy="omit")
    assert_same(total.pca(2), lq.pca(x, 2, nan_policy="omit"), "components mean n_samples")
    assert_same(total.pls(2), lq.pls(x, y, 2, nan_policy="omit"), "coef n_samples")


def test_frames_keep_their_names_and_fits_have_no_rows():
    x, y = table(50, 2, 1)
    frame, response = pd.DataFrame(x, columns=["a", "b"]), pd.Series(y[:, 0], name="c")
    total = lq.Accumulator().update(frame, response)
    fit, want = total.ols(), lq.ols(frame, response)
    assert fit.equation() == want.equation()
    assert fit.summary().split("Coefficients")[1] == want.summary().split("Coefficients")[1]
    assert repr(fit) == repr(want)
    for result, name in ((fit, "residuals"), (fit, "fitted"), (total.pls(1), "x_scores")):
        with pytest.raises(AttributeError, match="keeps nothing for each row"):
            getattr(result, name)
    with pytest.raises(ValueError, match="fit from chunks"):
        lq.f_test(fit, want)
    with pytest.raises(ValueError, match=r"columns of the first chunk, \['a', 'b'\]"):
        total.update(frame[["b", "a"]], response)


def test_a_refused_chunk_changes_nothing():
    x, y = table(50, 3)
    total = lq.Accumulator().update(x, y)
    before = total.ols().coef
    for chunk, message in [
        ((x[:, :2], y), "3 of X and 2 of y, got 2 of X"),
        ((x,), "got 3 of X and 0 of y"),
        ((x, y * np.nan), "y must be finite, but row 0"),
        ((x * np.inf, y), "X must be finite, but row 0"),
        ((x, y, -np.ones(50)), "weights must be finite and non-negative"),
        ((x, y[1:]), "y must have shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            total.update(*chunk)
    assert_array_equal(total.ols().coef, before)
    assert total.merge(total).n_samples == 100


def test_too_little_to_fit():
    for call in (lambda a: a.ols(), lambda a: a.pca(), lambda a: a.pls(1)):
        with pytest.raises(ValueError, match="rows with weight, got 0"):
            call(lq.Accumulator())
    with pytest.raises(ValueError, match="needs responses"):
        lq.Accumulator().update(np.eye(3)).ols()


def test_memory_does_not_grow_with_the_rows():
    code = """
        import pickle
        x, total = rng.standard_normal((20_000, 21)), lq.Accumulator()
        sizes = []
        for chunks in (5, 200):
            for _ in range(chunks):
                total.update(x[:, 1:], x[:, 0])
            sizes.append(len(pickle.dumps(total)))
        print(sizes[1] - sizes[0], total.n_samples)
    """
    assert run_code(code) == "0 4100000"
