"""Robust fits with weights, gaps, many responses, lost rank and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import ROOT, assert_close
from robust_oracles import spoiled, terms, textbook_irls, with_ones

each_method = pytest.mark.parametrize("method", ["mm", "m"])
each_size = pytest.mark.parametrize("n", [70, 40_000])


@each_method
@each_size
def test_weights_are_inverse_variances(rng, method, n):
    x, y = spoiled(rng, n, 3)
    w = rng.uniform(0.2, 5, n)
    fit, root = lq.robust_fit(x, y, weights=w * 1e20, method=method), np.sqrt(w)
    whitened = lq.robust_fit(with_ones(x) * root[:, None], y * root, intercept=False, method=method)
    assert_close(terms(fit), whitened.coef, 1e-6)
    assert_allclose(fit.stderr, whitened.stderr[1:], rtol=1e-4)
    assert_allclose(fit.scale, whitened.scale * 1e10, rtol=1e-6)
    assert_allclose(fit.residuals * root, whitened.residuals, atol=1e-5)


@each_method
@each_size
def test_rows_that_are_left_out_count_for_nothing(rng, method, n):
    x, y = spoiled(rng, n, 3)
    kept = np.arange(n) % 6 > 1
    expected = lq.robust_fit(x[kept], y[kept], method=method)
    x[::6, 1], y[1::6] = np.nan, np.nan
    for fit in (
        lq.robust_fit(x, y, method=method, weights=kept),
        lq.robust_fit(x, y, method=method, nan_policy="omit"),
        lq.robust_fit(np.nan_to_num(x, nan=9e36), np.nan_to_num(y), method=method, weights=kept),
    ):
        assert_close(terms(fit), terms(expected), 1e-6)
        assert_allclose([*fit.stderr, fit.r2], [*expected.stderr, expected.r2], rtol=1e-4)
        assert fit.dof == expected.dof
        assert not fit.robust_weights[~kept].any()
        assert not fit.outliers[~kept].any()


@each_method
def test_each_response_is_its_own_fit(rng, method):
    t = np.arange(40.0)
    y = t[:, None] + rng.standard_normal((40, 300)) + 30 * (rng.random((40, 300)) < 0.1)
    y[rng.random(y.shape) < 0.2] = np.nan
    y[:, 5], y[:, 6] = np.nan, 2 * t
    fit = lq.robust_fit(t, y, method=method, nan_policy="omit")
    assert np.isnan([fit.coef[0, 5], fit.scale[5], fit.r2[5], *fit.predict(t)[:, 5]]).all()
    assert (fit.converged[5], fit.n_observations[5], fit.scale[6]) == (False, 0, 0)
    for j in (0, 4, 6, 7, 150, 299):
        kept = ~np.isnan(y[:, j])
        alone = lq.robust_fit(t[kept], y[kept, j], method=method)
        assert_allclose(fit.coef[:, j], alone.coef, rtol=1e-6)
        assert_allclose([*fit.stderr[:, j], fit.r2[j]], [*alone.stderr, alone.r2], rtol=1e-4)
        assert_allclose(np.array(fit.interval([3, 50]))[..., j], alone.interval([3, 50]), rtol=1e-4)
        assert_array_equal(fit.outliers[kept, j], alone.outliers)


def test_shortcuts_end_where_the_textbook_iteration_does(rng):
    t = np.linspace(-1, 1, 25)
    y = t[:, None] + rng.standard_t(2, (25, 200))
    fit = lq.robust_fit(t, y, method="m")
    ends = np.array(
        [[textbook_irls(with_ones(t), one, steps=k)[0][1] for k in (999, 1000)] for one in y.T]
    )
    settles = abs(ends[:, 0] - ends[:, 1]) < 1e-9
    assert_allclose(fit.coef[0, settles], ends[settles, 0], atol=1e-6)
    # Where it cycles for ever, the fit is the fixed point inside the cycle.
    assert fit.converged.all()
    assert not settles.all()
    assert_allclose(fit.scale, np.median(abs(fit.residuals), axis=0) / 0.6745, rtol=1e-6)
    assert_allclose(with_ones(t).T @ (fit.robust_weights * fit.residuals), 0, atol=1e-5)


@each_method
@pytest.mark.parametrize(("n", "q"), [(60, 500), (3000, 1), (70_000, 1), (40_000, 9)])
def test_threads_and_layout_change_no_bit(rng, restore_threads, method, n, q):
    x = rng.standard_normal((n, 4)).astype("f4")
    y = x[:, :1] + rng.standard_t(2, (n, q))
    fits = []
    for threads, order in ((1, "C"), (2, "F"), (5, "C")):
        lq.set_num_threads(threads)
        held = np.asarray(x, order=order), np.asarray(y, order=order)
        fits.append(lq.robust_fit(*held, method=method))
    for name in ("coef", "stderr", "robust_weights", "residuals", "n_iter"):
        for fit in fits[1:]:
            assert_array_equal(getattr(fit, name), getattr(fits[0], name))


@each_method
@each_size
def test_aliased_columns_are_named(rng, method, n):
    level = np.arange(n) % 3
    x = pd.DataFrame({"t": rng.random(n), "a": level == 0, "b": level == 1, "c": level == 2})
    y = x.t + level + 0.1 * rng.standard_normal(n) + 9 * (np.arange(n) % 10 == 0)
    with pytest.warns(lq.RankWarning, match="'a', 'b', 'c'"):
        fit = lq.robust_fit(x, y, method=method)
    reduced = lq.robust_fit(x[["t", "b", "c"]], y, method=method)
    assert (fit.rank, fit.dof) == (4, n - 4)
    assert_close(fit.fitted, reduced.fitted, 1e-6)
    assert_allclose(fit.stderr[0], reduced.stderr[0], rtol=1e-4)


@each_method
def test_no_more_rows_than_terms(method):
    fit = lq.robust_fit([1, 2], [5, 7], method=method)
    assert_allclose(terms(fit), [3, 2])
    assert np.isnan(fit.stderr[0])
    assert not fit.outliers.any()


@each_method
def test_a_location_alone(rng, method):
    y = np.append(rng.standard_normal(99), 1e6)
    fit = lq.polyfit(np.arange(100), y, 0, loss="biweight", method=method)
    assert_allclose(fit.coef[0], np.average(y, weights=fit.robust_weights), atol=1e-7)
    assert fit.outliers.nonzero()[0].tolist() == [99]


@each_size
@pytest.mark.parametrize("options", [{}, {"method": "m"}, {"cutoff": 5}])
def test_values_that_are_not_finite(rng, n, options):
    x, y = spoiled(rng, n, 3)
    for array, name in ((x, "X"), (y, "y")):
        good = array[33].copy()
        for bad, policy in ((np.nan, "raise"), (np.inf, "raise"), (-np.inf, "omit")):
            array[33] = bad
            with pytest.raises(ValueError, match=f"{name} must be finite.*, but row 33"):
                lq.robust_fit(x, y, nan_policy=policy, **options)
        array[33] = good


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 1e-4}, "rejects nearly every point"),
        ({"cutoff": 1e-4, "max_iter": 1}, "rejects nearly every point"),
        ({"cutoff": -1}, "cutoff must be positive"),
        ({"cutoff": 2, "tuning": 3}, "not both"),
        ({"tuning": np.nan}, "tuning must be positive"),
        ({"tol": 0}, "tol must be positive"),
        ({"max_iter": 0}, "max_iter must be at least 1"),
        ({"loss": "squared"}, "use ols"),
        ({"method": "s"}, "'mm' or 'm'"),
        ({"rng": -1}, "rng must be"),
        ({"weights": np.zeros(50)}, "no row to fit"),
        ({"weights": np.append(np.ones(49), 1e32)}, "no weight may exceed"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(ValueError, match=message):
        lq.robust_fit(*spoiled(rng, 50, 2), **options)


def test_a_cutoff_needs_a_robust_loss():
    with pytest.raises(ValueError, match="need a robust loss"):
        lq.polyfit([1, 2, 3], [1, 2, 3], 1, cutoff=2)


def test_too_few_steps_warn(rng):
    x, y = spoiled(rng, 50, 2)
    with pytest.warns(lq.ConvergenceWarning, match="did not converge in 3 steps"):
        fit = lq.robust_fit(x, y, method="m", max_iter=3)
    assert not fit.converged
    assert_close(terms(fit), textbook_irls(with_ones(x), y, steps=3)[0], 1e-13)


def pickled_fits():
    x, y = np.arange(9.0), np.array([1, 3, 2, 5, 90, 12, 20, 24, 31])
    both = np.column_stack([y, 2 * x, np.nan * x])
    return lq.robust_fit(x, both, nan_policy="omit"), lq.polyfit(x, y, 2, loss="biweight")


def test_pickles_of_format_1_still_open():
    """The fixture holds `pickled_fits()`, and must never be written again."""
    saved = pickle.loads((ROOT / "tests" / "fixtures" / "format_1_robust.pickle").read_bytes())
    for old, new in zip(saved, pickled_fits(), strict=True):
        assert_array_equal(old.outliers, new.outliers)
        assert_allclose(old.interval([2.5, 11]), new.interval([2.5, 11]), rtol=1e-4)
        assert pickle.loads(pickle.dumps(new)).summary() == new.summary()
