import numpy as np
import pytest

import lsqcore as lq
from oracles import assert_close, exact_lstsq


@pytest.mark.parametrize(("n", "p"), [(30, 4), (5000, 60), (4, 9)])
def test_a_weight_counts_as_repeated_rows(rng, n, p):
    a, b, w = rng.standard_normal((n, p)), rng.standard_normal(n), rng.integers(0, 4, n)
    weighted, repeated = lq.lstsq(a, b, weights=w), np.linalg.lstsq(a.repeat(w, 0), b.repeat(w))
    assert_close(weighted.x, repeated[0], 1e-12)
    assert weighted.rss == pytest.approx(repeated[1].sum(), rel=1e-12)


@pytest.mark.parametrize("junk", [9.97e36, np.nan, np.inf])
@pytest.mark.parametrize(("n", "p", "share"), [(40, 3, 0.1), (3000, 40, 0.9), (8, 20, 0.5)])
def test_rows_of_weight_zero_are_ignored(rng, junk, n, p, share):
    a, b, keep = rng.standard_normal((n, p)), rng.standard_normal(n), rng.random(n) > share
    expected = np.linalg.lstsq(a[keep], b[keep])[0]
    a[~keep], b[~keep] = junk, junk
    assert_close(lq.lstsq(a, b, weights=keep).x, expected, 1e-12)
    assert_close(lq.lstsq([a, a], b, weights=keep).x[1], expected, 1e-12)


@pytest.mark.parametrize("kept", [0, 2])
def test_too_few_rows_with_weight(rng, kept):
    a, b = rng.standard_normal((20, 4)), rng.standard_normal(20)
    x, rss, rank, _ = lq.lstsq(a, b, weights=np.arange(20) < kept)
    assert (rank, rss) == (kept, 0)
    assert_close(x, np.linalg.lstsq(a[:kept], b[:kept])[0], 1e-13)


@pytest.mark.parametrize("size", [1e-320, 1e-300, 1e300])
def test_a_common_factor_changes_only_rss(rng, size):
    a, b = rng.standard_normal((50, 3)) * 1e200, rng.standard_normal(50)
    assert_close(lq.lstsq(a, b, weights=np.full(50, size)).x, lq.lstsq(a, b).x, 1e-14)


@pytest.mark.parametrize("weight", [1e8, 1e16, 1e32, 1e300])
@pytest.mark.parametrize("row", [0, 17, 49])
@pytest.mark.parametrize("heavy", [[1, 2, 3], [0, 1, 1], [1e-16, 1, 1], [1, 0, 0]])
def test_one_heavy_row_is_a_constraint(rng, weight, row, heavy):
    a, b, w = rng.standard_normal((50, 3)), rng.standard_normal(50), np.ones(50)
    a[row], w[row] = heavy, weight
    expected, expected_rss, _ = exact_lstsq(a, b, w)
    for x, rss, rank, _ in (lq.lstsq(a, b, weights=w), lq.lstsq([a, a], b, weights=w)):
        assert np.all(rank == 3)
        np.testing.assert_allclose(x / expected, 1, rtol=1e-12)
        np.testing.assert_allclose(rss, expected_rss, rtol=1e-12)


def test_heavy_rows_that_repeat_or_conflict(rng):
    a, b, w = rng.standard_normal((900, 4)), rng.standard_normal(900), np.ones(900)
    heavy = [5, 400, 899]
    a[heavy], w[heavy] = a[5], [1e32, 3e32, 1e60]
    assert_close(lq.lstsq(a, b, weights=w).x, exact_lstsq(a, b, w)[0], 1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_weights_over_two_hundred_decades(seed):
    rng = np.random.default_rng(seed)
    n, p, rank = rng.integers(3, 25), rng.integers(1, 7), rng.integers(1, 8)
    a = (
        rng.integers(-3, 4, (n, rank))
        @ rng.integers(-3, 4, (rank, p))
        * 2.0 ** rng.integers(-9, 9, p)
    )
    b, w = rng.standard_normal(n), 10 ** rng.uniform(-100, 100, n)
    expected, expected_rss, expected_rank = exact_lstsq(a, b, w)
    x, rss, found_rank, _ = lq.lstsq(a, b, weights=w)
    assert found_rank == expected_rank
    assert_close(x, expected, 1e-10)
    assert rss == pytest.approx(expected_rss, rel=1e-9, abs=0)


@pytest.mark.parametrize("noise", [0, 1])
def test_weights_that_undo_unequal_rows(rng, noise):
    a, sizes = rng.standard_normal((40, 5)), np.geomspace(1e-40, 1e40, 40)
    b = a @ np.arange(5) + noise * rng.standard_normal(40)
    x = lq.lstsq(a * sizes[:, None], b * sizes, weights=sizes**-2).x
    assert_close(x, np.linalg.lstsq(a, b)[0], 1e-13)


def test_one_light_row_does_not_hide_a_small_residual():
    t, w = np.arange(2000.0), np.ones(2000)
    a, b, w[0] = np.column_stack([np.ones(2000), t]), 1.7e9 + t + 1e-4 * np.sin(t), 1e-7
    assert lq.lstsq(a, b, weights=w).rss == pytest.approx(exact_lstsq(a, b, w)[1], rel=1e-12)


@pytest.mark.parametrize("repeats", [0, 1])
def test_forgetting_factor(rng, repeats):
    a, x = rng.standard_normal((400, 90)), rng.standard_normal(90)
    a, x = np.column_stack([a, a[:, :repeats]]), np.append(x, x[:repeats])
    result = lq.lstsq(a, a @ x, weights=0.3 ** np.arange(400))
    assert result.rank == 90
    assert_close(result.x, x, 1e-10)


def test_rss_with_constraints_and_a_repeated_column(rng):
    t, b, w = 1.7e9 + np.arange(14), rng.standard_normal(14), np.ones(14)
    a, w[[2, 8]] = np.column_stack([t, np.ones(14), t]), 1e80
    assert lq.lstsq(a, b, weights=w).rss == pytest.approx(exact_lstsq(a, b, w)[1], rel=1e-5)
