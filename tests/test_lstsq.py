"""lstsq against NumPy on awkward shapes, and its rank decisions."""

import pickle

import numpy as np
import pytest

import lsqcore as lq
from oracles import assert_close, exact_lstsq, with_singular_values

# Either side of the register, panel, tile, group, block and chunk sizes.
TALL = [(n, p) for n in (9, 16, 17, 33, 383, 385, 800) for p in (1, 2, 3, 4, 5, 7, 8, 9)]
LARGER = [(1, 1), (34, 33), (47, 47), (60, 48), (100, 49), (97, 96), (259, 257), (500, 450)]
LONG = [(3000, 101), (5000, 150), (40_001, 21), (200_003, 2)]
WIDE = [(1, 2), (1, 50), (3, 4), (10, 11), (7, 3000), (60, 200), (130, 131)]


@pytest.mark.parametrize(("n", "p"), TALL + LARGER + LONG + WIDE)
@pytest.mark.parametrize("q", [None, 1, 6])
def test_agrees_with_numpy(rng, n, p, q):
    a, b = rng.standard_normal((n, p)), rng.standard_normal(n if q is None else (n, q))
    x, rss, rank, cond = lq.lstsq(a, b)
    expected = np.linalg.lstsq(a, b)[0]
    assert_close(x, expected, 1e-11)
    assert np.shape(rss) == b.shape[1:]
    np.testing.assert_allclose(rss, ((b - a @ expected) ** 2).sum(0), rtol=1e-11, atol=1e-20)
    assert rank == min(n, p)
    assert 0.1 < cond / np.linalg.cond(a / np.linalg.norm(a, axis=0)) < 10


@pytest.mark.parametrize(
    ("n", "p", "q"), [(50, 3, 45), (500, 48, 49), (900, 50, 333), (20, 70, 99)]
)
def test_many_right_hand_sides(rng, n, p, q):
    a, b = rng.standard_normal((n, p)) + 3, rng.standard_normal((n, q))
    assert_close(lq.lstsq(a, b).x, np.linalg.lstsq(a, b)[0], 1e-12)


@pytest.mark.parametrize(
    ("n", "p", "rank"),
    [
        (5, 3, 1),
        (40, 9, 5),
        (30, 30, 29),
        (2000, 120, 60),
        (300, 300, 3),
        (6, 40, 2),
        (90, 400, 89),
    ],
)
def test_rank_deficient_is_minimum_norm(rng, n, p, rank):
    a = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p)) * rng.uniform(0.1, 10, p)
    b = rng.standard_normal((n, 2))
    result, expected = lq.lstsq(a, b), np.linalg.lstsq(a, b)[0]
    assert (result.rank, result.cond) == (rank, np.inf)
    assert_close(result.x, expected, 1e-10)
    assert_close(result.rss, ((b - a @ expected) ** 2).sum(0), 1e-10)


@pytest.mark.parametrize("shape", [(6, 3), (3, 6)])
def test_zero_matrix(rng, shape):
    b = rng.standard_normal(shape[0])
    x, rss, rank, _ = lq.lstsq(np.zeros(shape), b)
    assert (x.tolist(), rank) == ([0] * shape[1], 0)
    assert rss == pytest.approx(b @ b, rel=1e-14)


def test_many_copies_of_one_column(rng):
    # Each copy leaves noise eps times smaller than the last, down to underflow.
    column, b = rng.standard_normal((2, 500))
    x, _, rank, _ = lq.lstsq(np.tile(column[:, None], 60), b)
    assert rank == 1
    assert_close(x, np.full(60, column @ b / (column @ column) / 60), 1e-13)


def test_repeated_timestamp_shares_its_slope(rng):
    t = 1.7e9 + 60 * np.arange(50)
    a, b = np.column_stack([t, np.ones(50), t]), 0.5 * (t - t[0]) + rng.standard_normal(50)
    np.testing.assert_allclose(lq.lstsq(a, b).x, exact_lstsq(a, b)[0], rtol=1e-12)


def test_kahan_matrix_hides_its_rank_from_pivoting_alone(rng):
    p, angle = 120, 1.2
    a = np.sin(angle) ** np.arange(p)[:, None] * (
        np.eye(p) - np.cos(angle) * np.triu(np.ones(p), 1)
    )
    b = rng.standard_normal(p)
    expected, _, rank, _ = np.linalg.lstsq(a, b)
    assert lq.lstsq(a, b).rank == rank == p - 1
    assert_close(lq.lstsq(a, b).x, expected, 1e-8)


@pytest.mark.parametrize(("n", "p"), [(80, 6), (6, 80)])
def test_rcond_drops_weak_directions(rng, n, p):
    a, b = with_singular_values(rng, n, p, [1, 1, 0.5, 0.5, 1e-7, 1e-8]), rng.standard_normal(n)
    assert lq.lstsq(a, b).rank == 6
    x, rss, rank, _ = lq.lstsq(a, b, rcond=1e-4)
    assert rank == 4
    assert_close(x, np.linalg.lstsq(a, b, rcond=1e-4)[0], 1e-5)
    assert rss == pytest.approx(((b - a @ x) ** 2).sum(), rel=1e-11)


@pytest.mark.parametrize(("n", "p"), [(0, 0), (0, 3), (4, 0), (4, 3), (2, 3)])
@pytest.mark.parametrize("columns", [(), (0,), (2,)])
def test_empty_inputs(rng, n, p, columns):
    a, b = rng.standard_normal((n, p)), rng.standard_normal((n, *columns))
    expected, _, rank, _ = np.linalg.lstsq(a, b)
    result = lq.lstsq(a, b)
    assert_close(result.x, expected, 1e-13)
    np.testing.assert_allclose(result.rss, ((b - a @ expected) ** 2).sum(0), atol=1e-13)
    assert result.rank == rank


def test_result_is_a_picklable_named_tuple():
    result = pickle.loads(pickle.dumps(lq.lstsq([[2.0], [0.0]], [4, 3])))
    assert result._fields == ("x", "rss", "rank", "cond")
    assert (result.x.tolist(), *result[1:]) == ([2.0], 9.0, 1, 1.0)


def test_rcond_on_a_slowly_falling_spectrum():
    t = np.linspace(0, 1, 300)
    a = np.exp(-abs(t[:, None] - t))
    x, rss, rank, _ = lq.lstsq(a, t, rcond=1e-4)
    assert 0.4 < rank / np.linalg.lstsq(a / np.linalg.norm(a, axis=0), t, rcond=1e-4)[2] < 2.5
    assert rss == pytest.approx(((t - a @ x) ** 2).sum(), rel=1e-8)
