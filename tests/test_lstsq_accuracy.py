"""lstsq on ill-conditioned and badly scaled problems, against exact arithmetic."""

import numpy as np
import pytest

import lsqcore as lq
from oracles import assert_close, exact_lstsq, reference, with_singular_values

EPS = np.finfo(float).eps


@pytest.mark.parametrize("condition", [1e2, 1e6, 1e10, 1e12])
@pytest.mark.parametrize(("n", "p"), [(200, 12), (900, 70), (64, 64), (12, 200)])
def test_backward_error(rng, n, p, condition):
    a = with_singular_values(rng, n, p, np.geomspace(1, 1 / condition, min(n, p)))
    b = a @ rng.standard_normal(p) + 1e-3 * rng.standard_normal(n)
    x, _, rank, _ = lq.lstsq(a, b)
    assert rank == min(n, p)
    # Karlson and Walden's estimate of the smallest change to A that makes x exact.
    r = (b - a.astype(np.longdouble) @ x).astype(float)
    u, s, _ = np.linalg.svd(a, full_matrices=False)
    assert np.linalg.norm(s * (u.T @ r) / np.sqrt(s**2 * (x @ x) + r @ r)) < 10 * EPS


@pytest.mark.parametrize("condition", [1, 1e3, 1e7, 1e11])
@pytest.mark.parametrize("noise", [0, 1e-6, 1e3])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_coefficient_is_right_whatever_the_residual(rng, condition, noise, weighted):
    a = with_singular_values(rng, 60, 6, np.geomspace(1, 1 / condition, 6))
    b = a @ np.geomspace(1, 1e-5, 6) + noise * rng.standard_normal(60)
    w = rng.uniform(0.01, 9, 60) if weighted else None
    expected = exact_lstsq(a, b, w)[0]
    np.testing.assert_allclose(lq.lstsq(a, b, weights=w).x, expected, rtol=2e-13)
    np.testing.assert_allclose(lq.lstsq([a, a], b, weights=w).x[1], expected, rtol=2e-13)


def test_refinement_spans_blocks_and_chunks(rng):
    a = np.vander(np.arange(21.0), 6)
    b = a.sum(1) + 1e6 * rng.standard_normal(21)
    x = lq.lstsq(np.tile(a, (9000, 1)), np.tile(b, 9000)).x
    np.testing.assert_allclose(x, exact_lstsq(a, b)[0], rtol=1e-13)


@pytest.mark.parametrize(
    "name", ["Norris", "Pontius", "Longley", "Wampler1", "Wampler3", "Wampler5"]
)
def test_nist(name):
    data = reference(f"nist/linear/{name}.json")
    x = np.array(data["x"], float)
    a = np.insert(x, 0, 1, axis=1) if x.ndim == 2 else x[:, None] ** np.arange(data["degree"] + 1)
    np.testing.assert_allclose(lq.lstsq(a, data["y"]).x, data["certified_parameters"], rtol=1e-13)


def test_line_on_timestamps():
    t = 1.7e9 + 60 * np.arange(50)
    x, _, rank, _ = lq.lstsq(np.column_stack([np.ones(50), t]), 0.5 * t + 3)
    assert rank == 2
    np.testing.assert_allclose(x, [3, 0.5], rtol=1e-13)


@pytest.mark.parametrize("s", [2e6, 1e16, 1e160, 1e-160, 1e307, 1e-307])
def test_units_cost_no_coefficient(s):
    a = np.array([[s, 0], [0, 1], [s, 1], [0, 0]])
    for x, _, rank, _ in (lq.lstsq(a, a @ [1 / s, 1]), lq.lstsq([a, a], a @ [1 / s, 1])):
        assert np.all(rank == 2)
        np.testing.assert_allclose(x / [1 / s, 1], 1, rtol=1e-14)


def test_powers_of_two_change_no_bit(rng):
    a, b = rng.standard_normal((2000, 9)) + 5, rng.standard_normal(2000)
    units = 2.0 ** rng.integers(-700, 700, 9)
    plain, scaled = lq.lstsq(a, b), lq.lstsq(a * units, b * 2.0**-250)
    np.testing.assert_array_equal(scaled.x * units * 2.0**250, plain.x)
    assert (scaled.rss * 2.0**500, scaled.cond) == (plain.rss, plain.cond)


@pytest.mark.parametrize("order", [1, -1])
def test_later_rows_outgrow_the_first(rng, order):
    a, b = rng.standard_normal((100_000, 3)), rng.standard_normal(100_000)
    a[:, 0] *= np.repeat([0, 1e-250, 1, 1e250], 25_000)[::order]
    expected = np.linalg.lstsq(a / [1e250, 1, 1], b)[0] / [1e250, 1, 1]
    np.testing.assert_allclose(lq.lstsq(a, b).x, expected, rtol=1e-11)


def test_subnormal_data():
    tiny = 2.0**-1070
    x = lq.lstsq(np.array([[1, 0], [1, 1], [1, 2]]) * tiny, np.array([1, 3, 5]) * tiny).x
    np.testing.assert_allclose(x, [1, 2], rtol=1e-14)


def test_intercept_and_all_dummies(rng):
    level = rng.integers(0, 3, 300)
    a, b = np.column_stack([np.ones(300), np.eye(3)[level]]), level + rng.standard_normal(300)
    x, _, rank, _ = lq.lstsq(a, b)
    assert rank == 3
    assert_close(x, exact_lstsq(a, b)[0], 1e-14)


@pytest.mark.parametrize("seed", range(60))
def test_minimum_norm_in_unequal_units(seed):
    rng = np.random.default_rng(seed)
    n, p, rank = rng.integers(2, 12), rng.integers(2, 9), rng.integers(1, 5)
    a = (
        rng.integers(-3, 4, (n, rank))
        @ rng.integers(-3, 4, (rank, p))
        * 2.0 ** rng.integers(-20, 20, p)
    )
    b = rng.standard_normal(n)
    expected, _, expected_rank = exact_lstsq(a, b)
    result = lq.lstsq(a, b)
    assert result.rank == expected_rank
    assert_close(result.x, expected, 1e-10)
    assert_close(a @ result.x, a @ expected, 1e-11)


@pytest.mark.parametrize("s", [1e16, 1e160, 1e-160])
def test_wide_rank_ignores_units(s):
    a, b = np.array([[s, 1, 2], [s, 2, 1]]), np.array([1.0, 2.0])
    result = lq.lstsq(a, b)
    assert result.rank == 2
    assert_close(a @ result.x, b, 1e-14)
    assert_close(result.x, exact_lstsq(a, b)[0], 1e-14)


@pytest.mark.parametrize("seed", range(40))
def test_wide_equations_hold_in_any_units(seed):
    rng = np.random.default_rng(seed)
    a = np.eye(5, 11) + rng.standard_normal((5, 11)) * (rng.random((5, 11)) < 0.3)
    a, b = a * 2.0 ** rng.integers(-300, 300, 11), rng.standard_normal(5)
    x = lq.lstsq(a, b).x
    assert_close(a @ x, b, 1e-13 * (abs(a) @ abs(exact_lstsq(a, b)[0])).max() / abs(b).max())


@pytest.mark.parametrize("n", [300, 3000])
def test_orthogonal_columns_in_sorted_rows(n):
    # The condition is 1, but within each block of rows the columns are nearly parallel.
    a = np.cos(2 * np.pi * np.arange(n)[:, None] / n * np.arange(4))
    b = a @ [1, 1e-4, 1, 1e-4]
    np.testing.assert_allclose(lq.lstsq(a, b).x, exact_lstsq(a, b)[0], rtol=1e-13)


@pytest.mark.parametrize(
    ("t", "terms"), [(np.arange(1950.0, 2021), 8), (np.linspace(0, 100, 100), 30)]
)
def test_shortening_keeps_the_fit_of_nearly_dependent_columns(t, terms):
    a, b = np.vander(t, terms), np.sin(np.linspace(0, 7, len(t)))
    x, rss, rank, _ = lq.lstsq(a, b)
    scaled = a / np.linalg.norm(a, axis=0)
    best = np.linalg.norm(b - scaled @ np.linalg.lstsq(scaled, b)[0])
    found = np.linalg.norm((b - a.astype(np.longdouble) @ x).astype(float))
    assert rank < terms
    assert found < 1.1 * best + 1e-10
    assert np.sqrt(rss) == pytest.approx(found, rel=1e-2, abs=1e-10)


@pytest.mark.parametrize("rows", range(2, 19))
def test_equal_rows_of_a_wide_matrix_count_once_whatever_rcond(rng, rows):
    a, b = np.zeros((rows, 19)), rng.standard_normal(rows)
    a[:, 8] = 0.1
    x, _, rank, _ = lq.lstsq(a, b, rcond=0)
    assert rank == 1
    assert a @ x == pytest.approx(np.full(rows, b.mean()), abs=1e-14)
