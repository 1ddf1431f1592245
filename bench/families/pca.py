"""pca and its transforms against scikit-learn, and als against NumPy."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

import lsqcore as lq
from case import Case
from peers import Array

TOL = 1e-8


def decaying(n: int, p: int) -> Array:
    """Axis j has the deviation 1 / j."""
    rng, rank = np.random.default_rng(0), min(n, p)
    axes = np.linalg.qr(rng.standard_normal((p, rank)))[0]
    return rng.standard_normal((n, rank)) / np.arange(1, rank + 1) @ axes.T + 3


def as_cube(x: Array) -> Array:
    return (40 * x).clip(0, 255).astype("u1").reshape(2000, -1, x.shape[1])


def fit(
    n: int, p: int, k: int, solvers: str, target: float | None = None, hold: Any = np.asarray
) -> Case:
    x = hold(decaying(n, p))

    def theirs(solver: str) -> Array:
        model = PCA(k, svd_solver=solver, random_state=0)
        return model.fit(x.reshape(-1, p)).explained_variance_

    return Case(
        ours=lambda: lq.pca(x, k).explained_variance,
        peers={solver: partial(theirs, solver) for solver in solvers.split()},
        flops=float(n * p * min(n, p, 4 * k * 6)),  # A Gram matrix, or six passes of k vectors.
        bytes_moved=x.nbytes,
        target=target,
        tolerance=1e-3 if x.dtype == "f4" else 1e-6,
    )


def transform(n: int, p: int, k: int, inverse: bool, hold: Any = np.asarray) -> Case:
    x = hold(decaying(n, p))
    ours, theirs = lq.pca(x, k), PCA(k).fit(x.reshape(-1, p))
    name = "inverse_transform" if inverse else "transform"
    given = np.ascontiguousarray(ours.transform(x)) if inverse else x
    first = (0,) * (x.ndim - 1)
    return Case(
        ours=lambda: getattr(ours, name)(given)[first],
        peers={"scikit-learn": lambda: getattr(theirs, name)(given.reshape(n, -1))[0]},
        flops=2.0 * n * p * k,
        bytes_moved=given.nbytes + 8 * n * (p if inverse else k),
        tolerance=1e-5,
    )


def has_settled(before: Array, after: Array) -> bool:
    return bool(np.linalg.norm(after - before @ (before.T @ after)) < TOL)


def numpy_als(x: Array, k: int) -> Array:
    """Returns the diagonal of the projector."""
    x = x - x.mean(axis=0)
    v = np.linalg.qr(np.random.default_rng(0).standard_normal((x.shape[1], k)))[0]
    while True:
        before, v = v, np.linalg.qr(((x @ v).T @ x).T)[0]
        if has_settled(before, v):
            return (v * v).sum(axis=1)


def numpy_als_with_gaps(x: Array, k: int) -> Array:
    """The normal equations of all rows are one product and one stacked solve."""

    def solve(present: Array, values: Array, basis: Array) -> Array:
        size = basis.shape[1]
        pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        normal = (present @ pairs).reshape(-1, size, size) + 1e-9 * np.eye(size)
        return np.linalg.solve(normal, (values @ basis)[..., None])[..., 0]

    present, values = 1.0 - np.isnan(x), np.nan_to_num(x)
    mean = values.sum(axis=0) / present.sum(axis=0)
    centred = values - present * mean
    v = np.random.default_rng(0).standard_normal((x.shape[1], k))
    for _ in range(3):
        v = np.linalg.qr(centred.T @ (centred @ v))[0]
    while True:
        u = solve(present, values - present * mean, v)
        both = solve(present.T, values.T, np.column_stack([u, np.ones(len(u))]))
        before, v, mean = v, np.linalg.qr(both[:, :k])[0], both[:, k]
        if has_settled(before, v):
            return (v * v).sum(axis=1)


def als(n: int, p: int, k: int, missing: float, target: float | None = None) -> Case:
    x = lq.LowRankModel(p, k, 0.3 / np.sqrt(p)).rvs(n)[2] if missing else decaying(n, p)
    x[np.random.default_rng(1).random(x.shape) < missing] = np.nan
    return Case(
        ours=lambda: (lq.als(x, k, tol=TOL).components ** 2).sum(axis=0),
        peers={"NumPy": partial(numpy_als_with_gaps if missing else numpy_als, x, k)},
        flops=n * p * (10.0 * (2 * k * k + 8 * k) if missing else min(2.0 * p, 40.0 * k)),
        bytes_moved=x.nbytes + 8 * n * k,
        target=target,
        tolerance=1e-2 if missing else 1e-6,  # The peer does not shrink.
    )


ALL = "full covariance_eigh arpack randomized"
CASES = {
    "4,000,000 x 6": partial(fit, 4_000_000, 6, 6, "covariance_eigh", 6),
    "2,000 x 2,000 x 6, uint8": partial(fit, 4_000_000, 6, 6, "covariance_eigh", 10, as_cube),
    "100,000 x 100, k = 10": partial(fit, 100_000, 100, 10, "covariance_eigh arpack", 2),
    "100,000 x 100, all": partial(fit, 100_000, 100, 100, "covariance_eigh", 2),
    "5,000 x 2,000, k = 10": partial(fit, 5000, 2000, 10, "arpack randomized", 2),
    "5,000 x 2,000, k = 50": partial(fit, 5000, 2000, 50, "arpack randomized"),
    "60 x 401, k = 10": partial(fit, 60, 401, 10, "full arpack randomized", 2),
    "60 x 401, all": partial(fit, 60, 401, 59, "full", 2),
    "3,000 x 1,000, all": partial(fit, 3000, 1000, 1000, "full", 1),
    "150 x 4": partial(fit, 150, 4, 2, ALL),
    "20,000 x 400, k = 20": partial(fit, 20_000, 400, 20, "covariance_eigh arpack"),
    "300 x 20,000, k = 5": partial(fit, 300, 20_000, 5, "arpack randomized"),
    "500,000 x 30, float32, Fortran": partial(
        fit, 500_000, 30, 5, "covariance_eigh", hold=partial(np.asfortranarray, dtype="f4")
    ),
    "transform, 2,000 x 2,000 x 6, uint8": partial(transform, 4_000_000, 6, 3, False, as_cube),
    "inverse_transform, the same": partial(transform, 4_000_000, 6, 3, True, as_cube),
    "transform, 100,000 x 100, k = 10": partial(transform, 100_000, 100, 10, False),
    "als, 20,000 x 200, k = 10": partial(als, 20_000, 200, 10, 0, 3),
    "als, 20,000 x 200, k = 10, 30% missing": partial(als, 20_000, 200, 10, 0.3, 10),
    "als, 2,000 x 1,500, k = 5": partial(als, 2000, 1500, 5, 0),
    "als, 2,000 x 40, k = 3, 30% missing": partial(als, 2000, 40, 3, 0.3),
}
