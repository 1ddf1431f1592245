"""What ols and polyfit share: inputs as users hold them, frozen results, pickles and text."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import ROOT

FITS = {"ols": lq.ols, "polyfit": lambda x, y, **options: lq.polyfit(x, y, 2, **options)}
each_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


@each_fit
@pytest.mark.parametrize("n", [50, 25_000])
def test_containers_change_no_bit(rng, fit, n):
    x, y = rng.integers(0, 99, (n, 3)), rng.integers(0, 99, n)
    mixed = pd.DataFrame(x).astype({0: "f4", 1: "Int64"})
    expected = fit(x * 1.0, y * 1.0)
    for held in (
        np.asfortranarray(x, ">i2"),
        x[::-1].copy()[::-1],
        x.tolist(),
        pd.DataFrame(x),
        mixed,
        pl.DataFrame(x).cast({"column_1": pl.Float32}),
    ):
        found = fit(held, pd.Series(y))
        assert_array_equal(found.coef, expected.coef)
        assert_array_equal(found.residuals, expected.residuals)
        assert_array_equal(found.predict(held), expected.fitted)


@each_fit
def test_results_are_frozen_and_own_their_data(rng, fit):
    x, y, w = rng.random((3, 20))
    result, twin = fit(x, y, weights=w), fit(x.copy(), y.copy(), weights=w.copy())
    x[:] = y[:] = w[:] = 0
    assert result.summary() == twin.summary()
    for frozen in (result, pickle.loads(pickle.dumps(result))):
        with pytest.raises(AttributeError, match="frozen"):
            frozen.coef = 0
        for name in ("coef", "stderr", "pvalues", "cov", "fitted", "residuals", "weights"):
            assert not getattr(frozen, name).flags.writeable
        assert frozen.summary() == twin.summary()
        assert_array_equal(frozen.interval([0.5]), twin.interval([0.5]))
    assert len(repr(result)) < 60


def test_pickles_of_format_1_still_open():
    """The fixture holds three results for the data below, and must never be written again."""
    line, curve, selection = pickle.loads(
        (ROOT / "tests" / "fixtures" / "format_1.pickle").read_bytes()
    )
    x, y = np.arange(8.0), np.array([1, 3, 2, 5, 9, 12, 20, 24])
    for old, new in ((line, lq.ols(x, y, weights=x)), (curve, lq.polyfit(x, y, 2))):
        assert old.summary() == new.summary()
        assert_allclose(old.interval([2.5, 11]), new.interval([2.5, 11]), rtol=1e-12)
    assert selection.summary() == lq.select_degree(x, y, 3).summary()
    assert selection.fit.degree == selection.best


@each_fit
def test_a_frame_must_have_the_fitted_columns(rng, fit):
    frame = pd.DataFrame(rng.random((20, 2)), columns=["a", "b"])
    result = fit(frame, rng.random(20))
    assert result.predict(frame.iloc[3]) == result.predict(frame.to_numpy())[3] == result.fitted[3]
    for other in (frame[["b", "a"]], frame.rename(columns={"a": "c"}), frame.iloc[3, ::-1]):
        with pytest.raises(ValueError, match=r"columns of the fit, \['a', 'b'\]"):
            result.predict(other)
    with pytest.raises(ValueError, match=r"shape \(m, 2\)"):
        result.predict(np.ones((4, 3)))


@each_fit
def test_gaps_at_new_points(rng, fit):
    x, y = rng.random((2, 20))
    strict, lenient = fit(x, y), fit(x, y, nan_policy="omit")
    for method in ("predict", "leverage"):
        with pytest.raises(ValueError, match="row 1 holds NaN"):
            getattr(strict, method)([0.5, np.nan])
        assert_array_equal(
            getattr(lenient, method)([0.5, np.nan]), [getattr(strict, method)(0.5), np.nan]
        )
        with pytest.raises(ValueError, match="row 1 holds infinity"):
            getattr(lenient, method)([np.nan, np.inf])


@each_fit
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(8)}, r"y must have shape \(9,\) or \(9, q\)"),
        ({"y": np.ones((9, 0))}, "at least one column"),
        ({"x": np.ones((9, 1, 1))}, r"must have shape \(n,\) or \(n, p\)"),
        ({"x": np.r_[:8, np.nan]}, "row 8 holds NaN.*nan_policy"),
        ({"y": np.r_[np.inf, :8], "nan_policy": "omit"}, "y must be finite or NaN, but row 0"),
        ({"weights": np.ones((9, 1))}, r"weights must have shape \(9,\)"),
        ({"weights": np.r_[:8, -1]}, "non-negative, but row 8"),
        ({"weights": np.zeros(9)}, "no (row|point) to fit"),
        ({"nan_policy": "drop"}, "nan_policy must be"),
    ],
)
def test_bad_input(fit, change, message):
    arguments = {"x": np.arange(9), "y": np.ones(9)} | change
    with pytest.raises(ValueError, match=message):
        fit(arguments.pop("x"), arguments.pop("y"), **arguments)


def test_bad_interval_arguments(rng):
    fit = lq.ols(*rng.random((2, 9)))
    for options in ({"kind": "both"}, {"level": 95}, {"kind": "prediction", "weights": 0}):
        with pytest.raises(ValueError, match=f"{list(options)[-1]} must be"):
            fit.interval([1], **options)


def test_names_stay_text(rng):
    frame = pd.DataFrame(rng.random((20, 3)), columns=["{0} %s", "größe\n\x1b[2J", "$y$"])
    fit = lq.ols(frame.iloc[:, :2], frame["$y$"])
    assert fit.names == tuple(frame.columns[:2])
    for text in (fit.summary(), fit.equation()):
        assert all(name in text for name in ("{0} %s", r"größe\n\x1b[2J", "$y$"))


def test_the_equation_has_enough_digits(rng):
    x, y = np.arange(2000.0, 2021), rng.standard_normal(21)
    fit = lq.polyfit(x, y, 3)
    formula = fit.equation().removeprefix("y = ").replace("^", "**")
    assert_allclose(eval(formula, {"x": x}), fit.fitted, atol=1e-4)
    assert lq.polyfit([0, 1, 2], [0, -1, -4], 2).equation() == "y = -1*x^2"


def test_a_gap_in_an_aliased_column_has_no_leverage(rng):
    x = rng.random(20)
    with pytest.warns(lq.RankWarning):
        fit = lq.ols(np.c_[x, 2 * x], rng.random(20), nan_policy="omit")
    leverage = fit.leverage([[np.nan, 1], [0.5, np.nan], [0.5, 1]])
    assert np.isnan(leverage).tolist() == [True, True, False]


@pytest.mark.parametrize("kind", [int, bool])
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_a_missing_category_is_a_gap(kind):
    levels = [None if v is None else kind(v) for v in (1, 0, None, 0, 1, 1)]
    frame = pd.DataFrame({"a": np.array([1, 1, 0, 0, 1, 0], kind), "g": pd.Categorical(levels)})
    assert lq.ols(frame, [1, 2, 30, 4, 5, 7], nan_policy="omit").n_observations == 5
