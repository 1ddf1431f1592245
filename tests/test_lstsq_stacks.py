import numpy as np
import pytest

import lsqcore as lq
from oracles import assert_close


def pseudo_solve(a, b, w=None):
    root = 1 if w is None else np.sqrt(w)[..., None]
    x = np.linalg.pinv(a * root, rtol=1e-12) @ (b * root)
    return x, (((b - a @ x) * root) ** 2).sum(-2)


@pytest.mark.parametrize("stack", [(1,), (2,), (9,), (1003,), (3, 5), (17, 2), (2, 9, 3)])
@pytest.mark.parametrize(
    ("n", "p", "q"), [(30, 4, 1), (5, 1, 1), (7, 7, 2), (41, 13, 5), (3, 6, 2)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_numpy(rng, stack, n, p, q, weighted):
    a, b = rng.standard_normal((*stack, n, p)), rng.standard_normal((*stack, n, q))
    w = rng.uniform(0.1, 2, (*stack, n)) if weighted else None
    x, rss, rank, cond = lq.lstsq(a, b, weights=w)
    expected, expected_rss = pseudo_solve(a, b, w)
    assert_close(x, expected, 1e-10)
    np.testing.assert_allclose(rss, expected_rss, rtol=1e-10, atol=1e-15)
    assert rank.shape == cond.shape == stack
    assert np.all(rank == min(n, p))


@pytest.mark.parametrize("shape", [(5, 600, 20), (3, 9000, 60)])
def test_larger_problems(rng, shape):
    a, b = rng.standard_normal(shape), rng.standard_normal((*shape[:2], 1))
    assert_close(lq.lstsq(a, b).x, pseudo_solve(a, b)[0], 1e-12)


@pytest.mark.parametrize(
    ("a_stack", "b_stack", "w_stack"),
    [((), (6,), ()), ((), (2, 3), ()), ((6,), (), ()), ((), (), (6,)), ((4, 1), (5,), (1, 5))],
)
def test_stack_axes_broadcast(rng, a_stack, b_stack, w_stack):
    a, b = rng.standard_normal((*a_stack, 12, 3)), rng.standard_normal((*b_stack, 12, 2))
    w = rng.uniform(1, 2, (*w_stack, 12))
    result, (x, rss) = lq.lstsq(a, b, weights=w), pseudo_solve(a, b, w)
    assert_close(result.x, x, 1e-13)
    assert_close(result.rss, rss, 1e-13)
    assert result.rank.shape == result.cond.shape == x.shape[:-2]


def test_a_vector_serves_every_problem(rng):
    a, b = rng.standard_normal((12, 12, 3)), rng.standard_normal(12)
    result, (x, rss) = lq.lstsq(a, b), pseudo_solve(a, b[:, None])
    assert_close(result.x, x[..., 0], 1e-13)
    assert_close(result.rss, rss[..., 0], 1e-13)


def test_awkward_problems_leave_their_neighbours_alone(rng):
    a, b = rng.standard_normal((40, 10, 3)), rng.standard_normal((40, 10, 1))
    before = lq.lstsq(a, b)
    a[1, :, 2], a[6], b[18] = a[1, :, 0], 0, 0
    a[11] *= 1e200
    b[23] *= 1e-200
    a[29] += 1e4
    changed = [1, 6, 11, 18, 23, 29]
    after = lq.lstsq(a, b)
    np.testing.assert_array_equal(np.delete(after.x, changed, 0), np.delete(before.x, changed, 0))
    assert after.rank[changed].tolist() == [2, 0, 3, 3, 3, 3]
    for i in changed:
        assert_close(after.x[i], np.linalg.lstsq(a[i], b[i])[0], 1e-10)


def test_layout_changes_no_bit(rng):
    a = rng.integers(-99, 99, (21, 11, 5)).astype(float)
    b = rng.integers(-99, 99, (21, 11, 2)).astype(float)
    expected = lq.lstsq(a, b).x
    layouts = [np.asfortranarray, lambda v: v.mT.copy().mT, lambda v: v[::-1].copy()[::-1]]
    for change in [*layouts, lambda v: v.astype(">i2"), lambda v: v.astype("f4")]:
        np.testing.assert_array_equal(lq.lstsq(change(a), change(b)).x, expected)


@pytest.mark.parametrize(
    ("shape", "q"), [((0, 5, 2), 1), ((3, 0, 2), 1), ((3, 5, 0), 1), ((3, 5, 2), 0)]
)
def test_empty_stacks(shape, q):
    result = lq.lstsq(np.ones(shape), np.ones((*shape[:2], q)))
    assert result.x.shape == (shape[0], shape[2], q)
    assert np.all(result.rss == shape[1])


def test_a_large_stack_of_right_hand_sides(rng):
    a, b = rng.standard_normal((1, 1, 50, 4)), rng.standard_normal((3, 4001, 50, 2))
    assert_close(lq.lstsq(a, b).x, np.linalg.pinv(a) @ b, 1e-13)
