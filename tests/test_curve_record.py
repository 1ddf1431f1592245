"""What curve_fit records, what it calls, and what it makes of its arguments."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import lsqcore as lq
from curve_models import decay, decay_slopes, noisy_decay, opaque

X = np.linspace(0.1, 0.9, 41)
NAMES = """negative positive absolute fabs sqrt cbrt square reciprocal exp exp2 expm1 log log2 log10
log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh deg2rad rad2deg radians
degrees sinc"""
FUNCTIONS = {name: getattr(np, name) for name in NAMES.split()}
FUNCTIONS |= {name: getattr(special, name) for name in ("erf", "erfc", "expit", "ndtr")}
FUNCTIONS |= {f"power {n}": lambda u, n=n: u**n for n in (-3, -1, -0.5, 0.5, 1, 2, 7, 2.5, 19)}
FUNCTIONS |= {
    "negative base": lambda u: (-u) ** 21,
    "exponent": lambda u: 3**u + X**u + u**u,
    "hypot": lambda u: np.hypot(u, X) + np.hypot(2, u),
    "arctan2": lambda u: np.arctan2(u, -X) + np.arctan2(X, u - 1),
    "logaddexp": lambda u: np.logaddexp(u, 0.3),
    "extremes": lambda u: np.maximum(u, 0.5) + np.minimum(0.3, u) + np.clip(u, 0.2, 0.6),
    "where": lambda u: np.where(u > 0.5, np.log(u - 0.4), u),
    "conditions": lambda u: u * ((u > 0.2) & ~(u >= 0.6) | (X > 0.8)) + u * (u != 7) + (u == 7),
    "steps": lambda u: u * np.sign(u - 0.5) + np.heaviside(u - 0.3, 0.5) + np.floor(3 * u),
    "remainder": lambda u: u % 0.3,
    "polyval": lambda u: np.polyval([3, 2, -1], u),
    "large angle": lambda u: np.sin(u + 1e3 * X) + np.cos(u + 2**23),
}


@pytest.mark.filterwarnings("ignore:invalid value encountered in log")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_operation_has_the_right_value_and_slope(name):
    def f(x, a):
        return FUNCTIONS[name](a * x)

    slope = (f(X, 0.987 + 1e-5) - f(X, 0.987 - 1e-5)) / 2e-5
    noise = 1e-6 * np.random.default_rng(0).standard_normal(len(X))
    fit = lq.curve_fit(f, X, f(X, 0.987) + noise, [0.987])
    assert fit.derivatives == "recorded"
    assert_allclose(fit.fitted, f(X, *fit.params), rtol=1e-13, atol=1e-15)
    assert fit.stderr[0] == pytest.approx(fit.sigma / np.linalg.norm(slope), rel=2e-4)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (
            np.sin,
            np.r_[np.linspace(-9, 9, 2001), np.pi * np.arange(99), np.geomspace(1e-9, 1e9, 999)],
        ),
        (
            np.cos,
            np.r_[np.linspace(-9, 9, 2001), np.pi * np.arange(0.5, 99), np.geomspace(1, 1e9, 999)],
        ),
        (np.exp, np.linspace(-700, 700, 5001)),
        (np.log, np.r_[np.geomspace(1e-320, 1e300, 2001), np.linspace(0.9, 1.1, 999)]),
        (np.tanh, np.r_[np.linspace(-30, 30, 2001), np.geomspace(1e-300, 1e300, 999)]),
        (np.expm1, np.r_[np.linspace(-50, 50, 2001), -np.geomspace(1e-300, 1e300, 999), 709]),
    ],
)
def test_elementary_functions_are_right_to_a_few_ulps(function, x):
    fit = lq.curve_fit(
        lambda x, a, b: b * function(a * x), x, function(x), [1, 1], bounds=([1, 0], [1, 2])
    )
    assert fit.derivatives == "recorded"
    assert_allclose(
        fit.fitted / fit.params[1],
        function(x),
        rtol=1e-15,
        atol=1e-30 * (function in (np.sin, np.cos)),
    )


def accumulates(t, a, k, c):
    total = np.zeros_like(t)
    total += a * np.exp(-k * t)
    total += c
    return total


def reuses_an_array(t, a, k, c):
    scratch = -t
    shape = np.exp(k * scratch)
    scratch[:] = 1
    return a * shape + c * scratch


def writes_through_an_alias(t, a, k, c):
    total = alias = np.zeros_like(t)
    alias += c
    return total + a * np.exp(-k * t)


def adds_in_a_helper(t, a, k, c):
    def add_level(values):
        values += c

    values = a * np.exp(-k * t)
    add_level(values)
    return values


def swallows_the_refusal(t, a, k, c):
    try:
        k = float(k)
    except Exception:
        k = 1.0
    return decay(t, a, k, c)


def differs_only_near_the_answer(t, a, k, c):
    return decay(t, a, k, c) if isinstance(c, float) else decay(t, a, k, 2 * c)


@pytest.mark.parametrize(
    ("f", "derivatives"),
    [
        (accumulates, "recorded"),
        (reuses_an_array, "recorded"),
        (lambda t, *p: decay(t, *np.array(p)), "recorded"),
        (lambda t, a, k, c: decay(t.reshape(6, 10), a, k, c).ravel(), "recorded"),
        (writes_through_an_alias, "differences"),
        (adds_in_a_helper, "differences"),
        (swallows_the_refusal, "differences"),
        (differs_only_near_the_answer, "differences"),
        (lambda t, a, k, c: decay(t, a, k if k > 0 else 0, c), "differences"),
        (lambda t, a, k, c: [a * math.exp(-k * one) + c for one in t], "differences"),
        (lambda t, a, k, c: decay(t, a, k, c) * ((t > -k) + (t > -a)), "differences"),
        (lambda t, a, k, c: decay(t, a, k, c) + sum(0 * a for _ in range(4000)), "differences"),
    ],
)
def test_any_way_of_writing_the_model_gives_the_same_fit(f, derivatives):
    t, y = noisy_decay()
    fit = lq.curve_fit(f, t, y, [1, 1, 0])
    assert fit.derivatives == derivatives
    assert_allclose(fit.params, lq.curve_fit(decay, t, y, [1, 1, 0]).params, rtol=1e-6)


def test_jac_serves_a_function_that_cannot_be_recorded():
    t, y = noisy_decay()
    fit = lq.curve_fit(opaque(decay), t, y, [1, 1, 0], jac=decay_slopes)
    exact = lq.curve_fit(decay, t, y, [1, 1, 0], jac=decay_slopes)
    assert (fit.derivatives, exact.derivatives) == ("jac", "recorded")
    assert_allclose(fit.params, exact.params, rtol=1e-9)
    assert_allclose(fit.interval(t), exact.interval(t), rtol=1e-8)


def test_a_function_in_single_precision():
    t, y = noisy_decay()
    fit = lq.curve_fit(lambda t, *p: decay(t.astype("f"), *np.float32(p)), t, y, [1, 1, 0])
    exact = lq.curve_fit(decay, t, y, [1, 1, 0])
    assert (abs(fit.params - exact.params) < 0.02 * exact.stderr).all()
    assert_allclose(fit.stderr, exact.stderr, rtol=0.01)


@pytest.mark.parametrize("calls", [0, 1, 2, 9])
@pytest.mark.parametrize("kind", [ZeroDivisionError, TypeError, KeyboardInterrupt])
def test_the_users_exception_comes_through(calls, kind):
    error, left = kind("mine"), [calls]

    def f(t, a, k, c):
        left[0] -= 1
        if left[0] < 0:
            raise error
        return decay(t, float(a), k, c)

    with pytest.raises(kind) as caught:
        lq.curve_fit(f, *noisy_decay(), [1, 1, 0])
    assert caught.value is error
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (lambda t: t, lambda x: x),
        (lambda t: (t, t), lambda x: x[1]),
        (lambda t: np.array([t, t]), lambda x: x[1]),
        (lambda t: {"t": t, "note": "text", "unused": t * np.nan}, lambda x: x["t"]),
        (lambda t: pd.Series(t, index=-np.arange(60)), lambda x: x),
        (lambda t: pd.DataFrame({"t": t, "who": "me"}), lambda x: x.t),
        (lambda t: pl.DataFrame({"t": t}), lambda x: x["t"].to_numpy()),
        (lambda t: None, lambda x: noisy_decay()[0]),
    ],
)
def test_x_is_passed_through(hold, read):
    t, y = noisy_decay()
    x = hold(t)

    def f(given, a, k, c):
        assert given is x
        return decay(read(given), a, k, c)

    fit = lq.curve_fit(f, x, y)
    assert fit.derivatives == "recorded"
    assert_allclose(fit.params, lq.curve_fit(decay, t, y, [1, 1, 0]).params, rtol=1e-9)


@pytest.mark.parametrize(
    "hold", [list, tuple, np.uint8, np.float16, pd.Series, lambda v: v.astype(">f4")]
)
def test_narrow_numbers_give_the_fit_of_float64(hold):
    x = np.arange(0, 200, 5, dtype=np.uint8)
    y = np.round(100 * np.exp(-(x.astype(float) ** 2) / 5000)).astype(np.uint8)

    def f(x, a, s):
        return a * np.exp(-(x**2) / s)

    fit = lq.curve_fit(f, hold(x), hold(y), [50, 1e4])
    want = lq.curve_fit(f, x.astype(float), y.astype(float), [50, 1e4])
    assert_array_equal(fit.params, want.params)
    assert_array_equal(fit.predict(hold(x)), want.predict(x.astype(float)))


def test_integers_in_x_may_be_indices():
    table, x = np.array([1.0, 4, 9]), np.array([0, 1, 2, 1, 0])
    fit = lq.curve_fit(lambda x, a: a * table[x], x, 2 * table[x])
    assert_allclose(fit.predict(np.array([2])), [18])


@pytest.mark.parametrize("wrap", [lambda f: f, opaque], ids=["recorded", "called"])
@pytest.mark.parametrize("options", [{}, {"p0": [1, 1, 0]}, {"loss": "huber"}])
def test_gaps_and_rows_of_weight_zero_are_left_out(wrap, options):
    t, y = noisy_decay()
    kept = np.ones(60, bool)
    kept[[3, 9, 20]] = False
    want = lq.curve_fit(decay, t[kept], y[kept], **options)
    t[3], y[9] = np.nan, np.nan
    masked = np.ma.masked_where(np.arange(60) == 20, y)
    omitted = lq.curve_fit(wrap(decay), t, masked, nan_policy="omit", **options)
    t[20], y[20] = -np.inf, np.inf
    ignored = lq.curve_fit(wrap(decay), t, y, weights=kept, **options)
    for fit in (omitted, ignored):
        assert_allclose([fit.params, fit.stderr], [want.params, want.stderr], rtol=1e-5)
        assert fit.r2 == pytest.approx(want.r2)
        assert fit.n_observations == 57
        assert_array_equal(fit.robust_weights > 0, kept)


def test_a_gap_in_a_stacked_grid():
    x = np.array(np.mgrid[:5, :6], float)
    y = np.exp(-0.3 * x[0] - 0.1 * x[1]).ravel()
    x[1, 2, 3] = np.nan
    fit = lq.curve_fit(lambda x, a, b: np.exp(a * x[0] + b * x[1]).ravel(), x, y, nan_policy="omit")
    assert_allclose(fit.params, [-0.3, -0.1])


T, Y = noisy_decay(8)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"f": 3}, TypeError, "f must be a function"),
        ({"f": lambda t, *p: t, "p0": None}, ValueError, "f must name its parameters"),
        ({"f": lambda t, a, k, c: t[:3] * a}, ValueError, r"f must return shape \(8,\)"),
        ({"f": lambda t, a, k, c: 1j * t * a}, TypeError, "the result of f must hold real"),
        ({"f": lambda t, a, k, c: np.log(-a * t)}, ValueError, "NaN or infinite at p0"),
        ({"f": lambda t, a: np.nan * a * t, "p0": None}, ValueError, "at every start"),
        ({"f": lambda t, *p: t, "p0": np.ones(1001)}, ValueError, "from 1 to 1000 parameters"),
        ({"f": opaque(decay), "jac": lambda t, *p: t}, ValueError, r"jac must return shape \(8, 3"),
        ({"jac": "2-point"}, TypeError, "jac must be a function"),
        ({"x": np.r_[T[:7], np.nan]}, ValueError, "x must be finite, but row 7 holds NaN"),
        ({"x": np.r_[T[:7], np.inf], "nan_policy": "omit"}, ValueError, "row 7 holds infinity"),
        ({"y": np.r_[np.nan, Y[1:]]}, ValueError, "y must be finite, but row 0 holds NaN"),
        (
            {"y": np.c_[Y, Y * np.inf], "nan_policy": "omit"},
            ValueError,
            "row 0, column 1 holds inf",
        ),
        ({"y": []}, ValueError, "y must have shape"),
        ({"x": T[:2], "y": Y[:2]}, ValueError, "3 parameters needs at least as many rows"),
        ({"p0": [1, 1]}, ValueError, "p0 must have a value for each"),
        ({"p0": np.ones((3, 2))}, ValueError, r"p0 must have shape \(p,\)"),
        ({"p0": [1, np.nan, 0]}, ValueError, "p0 must be finite"),
        ({"bounds": (2, 3)}, ValueError, "within the bounds, but parameter 0 is 1"),
        ({"bounds": (3, 2)}, ValueError, "bounds must be"),
        ({"bounds": [(0, 1)] * 3}, ValueError, "bounds must be a pair"),
        ({"bounds": ([0, 0], 9)}, ValueError, "each side of bounds"),
        ({"bounds": ([1, 1, 0], [1, 1, 0])}, ValueError, "leave some parameter free"),
        ({"weights": -np.ones(8)}, ValueError, "weights must be finite and non-negative"),
        ({"weights": np.ones(7)}, ValueError, "weights must have shape"),
        ({"loss": "l1"}, ValueError, "loss must be"),
        ({"cutoff": 1}, ValueError, "cutoff needs a robust loss"),
        ({"cutoff": -1, "loss": "huber"}, ValueError, "cutoff must be positive"),
        ({"starts": 0}, ValueError, "starts must be"),
        ({"starts": "many"}, ValueError, "starts must be"),
        ({"max_iter": 0}, ValueError, "max_iter must be at least 1"),
    ],
)
def test_bad_input_is_explained(change, error, message):
    with pytest.raises(error, match=message):
        lq.curve_fit(**{"f": decay, "x": T, "y": Y, "p0": [1, 1, 0]} | change)
