"""Data as users hold it, and bad input."""

import decimal
import fractions

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import lsqcore as lq


@pytest.fixture
def data(rng):
    return [rng.integers(1, 100, shape).astype(float) for shape in [(403, 11), (403, 9), 403]]


def assert_same_bits(data, change):
    a, b, w = data
    expected, found = lq.lstsq(a, b, weights=w), lq.lstsq(change(a), change(b), weights=change(w))
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(mine, theirs)
    np.testing.assert_array_equal(lq.lstsq(change(a.T), change(b[:11])).x, lq.lstsq(a.T, b[:11]).x)


@pytest.mark.parametrize("code", [*np.typecodes["AllInteger"], *np.typecodes["Float"]])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_dtype_changes_no_bit(data, code, byte_order, order):
    dtype = np.dtype(code).newbyteorder(byte_order)
    assert_same_bits(data, lambda values: values.astype(dtype, order=order))


def unaligned(values):
    moved = np.empty(values.nbytes + 1, "u1")[1:].view(float).reshape(values.shape)
    moved[...] = values
    return moved


def read_only(values):
    return np.frombuffer(values.tobytes()).reshape(values.shape)


def frame(values):
    return pd.DataFrame(values) if values.ndim == 2 else pd.Series(values)


HOLDERS = {
    "reversed": lambda v: np.flip(np.flip(v).copy()),
    "every other": lambda v: v.repeat(2, -1)[..., ::2],
    "field": lambda v: np.rec.fromarrays([v.astype("i1"), v])["f1"],
    "unaligned": unaligned,
    "read-only": read_only,
    "list": np.ndarray.tolist,
    "objects": lambda v: v.astype(object),
    "fractions": np.frompyfunc(fractions.Fraction, 1, 1),
    "decimals": np.frompyfunc(decimal.Decimal, 1, 1),
    "nothing masked": lambda v: np.ma.masked_less(v, 0),
    "frame": frame,
    "nullable frame": lambda v: frame(v).astype("Int64"),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_container_changes_no_bit(data, holder):
    assert_same_bits(data, HOLDERS[holder])


def test_memory_map_and_inputs_unchanged(data, tmp_path):
    a, b, _ = data
    np.save(tmp_path / "a.npy", a)
    before = b.copy()
    np.testing.assert_array_equal(lq.lstsq(np.load(tmp_path / "a.npy", "r"), b).x, lq.lstsq(a, b).x)
    np.testing.assert_array_equal(b, before)


def test_booleans_and_extreme_integers():
    assert lq.lstsq(np.array([[2], [0]], "u1").view(bool), [3, 1]).x == [3]
    assert lq.lstsq(np.array([[2**64 - 1]], "u8"), np.array([-(2**63)], "i8")).x == [-0.5]


@pytest.mark.parametrize(
    ("a", "b", "w", "message"),
    [
        ((5,), (5,), None, r"A must have shape .* got shape \(5,\); .*A\[:, None\]"),
        ((), (5,), None, "A must have shape"),
        ((5, 2), (4,), None, r"b must have shape \(5,\).* got shape \(4,\)"),
        ((5, 2), (), None, "b must have shape"),
        ((3, 5, 2), (3, 5), None, r"b\[\.\.\., None\]"),
        ((5, 2), (5,), (4,), r"weights must have shape \(5,\)"),
        ((5, 2), (5,), (5, 1), "weights must have shape"),
        ((5, 2), (5,), (), "weights must have shape"),
        ((3, 5, 2), (4, 5, 1), None, r"broadcast together, got \(3,\) for A, \(4,\) for b"),
    ],
)
def test_wrong_shapes(a, b, w, message):
    with pytest.raises(ValueError, match=message):
        lq.lstsq(np.ones(a), np.ones(b), weights=None if w is None else np.ones(w))


@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "-inf")]
)
@pytest.mark.parametrize("shape", [(9, 3), (70_000, 3), (700, 300), (9, 30), (50, 9, 3)])
@pytest.mark.parametrize("name", ["A", "b", "weights"])
def test_non_finite_values_are_located(rng, value, word, shape, name):
    arrays = {
        "A": rng.random(shape),
        "b": rng.random((*shape[:-1], 3)),
        "weights": np.ones(shape[:-1]),
    }
    problem = (43,) if len(shape) == 3 else ()
    row = shape[-2] - 2
    arrays[name][(*problem, row, 2)[: arrays[name].ndim]] = value
    place = f"row {row}" + ", column 2" * (name != "weights") + r" of problem \[43\]" * len(problem)
    with pytest.raises(ValueError, match=f"^{name} must be finite.* {place} holds {word}"):
        lq.lstsq(**arrays)


@pytest.mark.parametrize("shape", [(4, 2), (4, 9), (5, 4, 2)])
def test_negative_weight(rng, shape):
    with pytest.raises(ValueError, match=r"non-negative, but row 2.* holds -0.5"):
        lq.lstsq(rng.random(shape), np.ones(4), weights=[1, 1, -0.5, 1])


@pytest.mark.parametrize(
    "b",
    [
        np.ma.masked_equal([0, 1, -9999, 3], -9999),
        list(np.ma.masked_equal([[0], [1], [-9999], [3]], -9999)),
        [[0], [1], np.ma.masked_equal([-9999], -9999), [3]],
        [0, 1, None, 3],
        pd.Series([0, 1, pd.NA, 3], dtype="Int64"),
        pd.DataFrame({"u": pd.array([0, 1, pd.NA, 3], dtype="Int64"), "v": [0.0, 1, 2, 3]}),
    ],
)
def test_missing_entries_count_as_nan(b):
    a = np.arange(4)[:, None]
    with pytest.raises(ValueError, match=r"b must be finite, but row 2.* missing"):
        lq.lstsq(a, b)
    np.testing.assert_allclose(lq.lstsq(a, b, weights=[1, 1, 0, 1]).x, 1, rtol=1e-15)


@pytest.mark.parametrize(
    "a",
    [
        [[1j], [2]],
        [["1"], ["2"]],
        np.array([["1"], [2]], object),
        np.array([[np.complex64(1j)], [2]], object),
        np.array([[{}], [2]], object),
        np.array([[1], [2]], "M8[D]"),
        pd.DataFrame({"name": ["x", "y"], "size": [1, 2]}),
        pl.DataFrame({"day": np.array([1, 2], "M8[D]"), "size": [1, 2]}),
        scipy.sparse.eye(2),
    ],
)
def test_values_that_are_not_real_numbers(a):
    with pytest.raises(TypeError, match=r"^A.* must (hold real numbers|be dense)"):
        lq.lstsq(a, [1, 2])


def test_ragged_rows():
    with pytest.raises(ValueError, match="A must be a rectangular"):
        lq.lstsq([[1, 2], [3]], [1, 2])


@pytest.mark.parametrize("rcond", [-1, 1, np.nan, np.inf, "0.1"])
def test_bad_rcond(rcond):
    with pytest.raises(TypeError if isinstance(rcond, str) else ValueError, match="rcond must be"):
        lq.lstsq([[1]], [1], rcond=rcond)


def test_solution_out_of_range():
    with pytest.raises(ValueError, match="overflows float64"):
        lq.lstsq([[1e-300]], [1e300])
