"""Independent answers: exact rational arithmetic, and the certified data beside the checkout."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT.parent / "shared" / "reference"


def reference(relative):
    path = REFERENCE / relative
    if not path.exists():
        pytest.skip(f"the reference file {relative} is not beside this checkout")
    return json.loads(path.read_text())


def rational(values):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values).astype(object))


def row_reduce(matrix):
    """Return the non-zero rows of the reduced echelon form, and their pivot columns."""
    matrix, pivots = matrix.copy(), []
    for col in range(matrix.shape[1]):
        top = len(pivots)
        row = next((i for i in range(top, len(matrix)) if matrix[i, col] != 0), None)
        if row is None:
            continue
        matrix[[top, row]] = matrix[[row, top]]
        matrix[top] = matrix[top] / matrix[top, col]
        for i in range(len(matrix)):
            if i != top and matrix[i, col] != 0:
                matrix[i] = matrix[i] - matrix[i, col] * matrix[top]
        pivots.append(col)
    return matrix[: len(pivots)], pivots


def exact_lstsq(a, b, weights=None):
    """Return the minimum-norm x, the rss and the rank, each rounded once."""
    a, b = rational(a), rational(b)
    w = rational(np.ones(len(b)) if weights is None else weights)
    normal = a.T * w @ np.column_stack([a, b])
    rows, pivots = row_reduce(normal)
    basis, targets = rows[:, :-1], rows[:, -1]
    x = rational(np.zeros(a.shape[1]))
    if len(pivots) == a.shape[1]:
        x = targets
    elif pivots:
        x = basis.T @ row_reduce(np.column_stack([basis @ basis.T, targets]))[0][:, -1]
    return x.astype(float), float(w @ (b - a @ x) ** 2), len(pivots)


def with_singular_values(rng, n, p, values):
    left = np.linalg.qr(rng.standard_normal((n, len(values))))[0]
    right = np.linalg.qr(rng.standard_normal((p, len(values))))[0]
    return left * values @ right.T


def assert_close(actual, expected, tolerance):
    """Compare against the largest expected entry. Shapes must match."""
    assert np.shape(actual) == np.shape(expected)
    scale = np.max(np.abs(expected), initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def exact_stderr(a, b):
    """Return the standard errors of a full-rank fit, from the exact inverse of A'A."""
    a, p = rational(a), np.shape(a)[1]
    inverse = row_reduce(np.column_stack([a.T @ a, rational(np.eye(p))]))[0][:, p:]
    return np.sqrt(np.diag(inverse).astype(float) * exact_lstsq(a, b)[1] / (len(a) - p))


def exact_powers(points, powers):
    """Return the matrix of monomials, unrounded."""
    columns = rational(points).reshape(len(points), 1, -1)
    return np.prod(columns ** np.asarray(powers).astype(object), axis=-1)
