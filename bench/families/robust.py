"""robust_fit, polyfit with a robust loss, and biweight."""

from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.polynomial import polynomial

import lsqcore as lq
from case import Case
from peers import Array, normal_equations

TOL = 1e-8
PASSES = 10  # About what the textbook iteration needs at that tolerance, for the limits.


def numpy_irls(a: Array, y: Array) -> Array:
    """Biweight IRLS on the normal equations. Its stopping rule is the cheapest, and laxer."""
    columns = np.ascontiguousarray(a.T, float)
    weighted = np.empty_like(columns)
    x, middle = normal_equations(columns.T, y), [(len(y) - 1) // 2, len(y) // 2]
    for _ in range(500):
        sizes = np.abs(y - x @ columns)
        sizes_in_order = np.partition(sizes, middle[1])
        lower = sizes_in_order[: middle[0] + 1].max()
        scale = (lower + sizes_in_order[middle[1]]) / (2 * 0.6745)
        root = np.maximum(1 - np.square(sizes / (4.685 * scale)), 0)
        np.multiply(columns, root, out=weighted)
        before, x = x, np.linalg.solve(weighted @ weighted.T, weighted @ (root * y))
        if np.abs(x - before).max() <= TOL * scale:
            break
    return x


def statsmodels_rlm(a: Array, y: Array) -> Array:
    return sm.RLM(y, a, sm.robust.norms.TukeyBiweight()).fit(tol=TOL, conv="coefs").params


def spoiled(signal: Array, rng: np.random.Generator) -> Array:
    """Add unit noise, and shift a tenth of the values by 20."""
    return signal + rng.standard_normal(signal.shape) + 20 * (rng.random(signal.shape) < 0.1)


def table(
    n: int,
    terms: int,
    method: str,
    target: float | None = None,
    peer: Any = numpy_irls,
    **layout: Any,
) -> Case:
    rng = np.random.default_rng(0)
    x = np.asarray(rng.standard_normal((n, terms - 1)), **layout)
    a = np.column_stack([np.ones(n), x])
    y = spoiled(a @ rng.uniform(1, 2, terms), rng)
    return Case(
        ours=lambda: lq.robust_fit(x, y, method=method).coef,
        peers={peer.__name__: lambda: peer(a, y)[1:]},
        flops=2.0 * n * (terms + 1) ** 2 + PASSES * 4.0 * n * terms,
        bytes_moved=x.nbytes + 4 * y.nbytes,
        target=target,
        # The peer's M-estimate has another scale than the MM-estimate.
        tolerance=1e-6 if method == "m" else 0.05,
    )


def series(count: int, n: int, method: str, target: float | None = None, gaps: float = 0) -> Case:
    """A line through each series. The loop is timed on every hundredth, and counted 100 times."""
    rng = np.random.default_rng(0)
    t = np.linspace(-1, 1, n)
    a = np.column_stack([np.ones(n), t])
    y = spoiled(a @ rng.uniform(10, 20, (2, count)), rng)
    y[rng.random(y.shape) < gaps] = np.nan
    policy = "omit" if gaps else "raise"

    def loop() -> Array:
        if not gaps:
            return np.array([numpy_irls(a, one)[1] for one in y.T[::100]])
        return np.array([numpy_irls(a[(k := ~np.isnan(one))], one[k])[1] for one in y.T[::100]])

    return Case(
        ours=lambda: lq.robust_fit(t, y, method=method, nan_policy=policy).coef[0, ::100],
        peers={"numpy_irls": loop},
        peer_repeats=100,
        flops=count * PASSES * 18.0 * n,
        bytes_moved=4 * y.nbytes,
        target=target,
        tolerance=1e-5 if method == "m" else 0.05,
    )


def curve(n: int, degree: int, method: str) -> Case:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, n)
    y = spoiled(polynomial.polyval(x, rng.uniform(50, 100, degree + 1)), rng)
    return Case(
        ours=lambda: lq.polyfit(x, y, degree, loss="biweight", method=method).coef,
        peers={"numpy_irls": lambda: numpy_irls(polynomial.polyvander(x, degree), y)},
        flops=2.0 * n * (degree + 2) ** 2 + PASSES * 4.0 * n * (degree + 1),
        bytes_moved=5 * x.nbytes,
        tolerance=1e-6 if method == "m" else 0.05,
    )


def weights(n: int) -> Case:
    r = np.random.default_rng(0).standard_normal(n)
    return Case(
        ours=lambda: lq.biweight(r, 2.0),
        peers={"NumPy": lambda: np.square(np.maximum(1 - np.square(r / 2.0), 0))},
        flops=4.0 * n,
        bytes_moved=2 * r.nbytes,
    )


CASES = {
    "m, 100,000 x 10": partial(table, 100_000, 10, "m", 4),
    "m, 1,000,000 x 20": partial(table, 1_000_000, 20, "m", 4),
    "m, 100,000 x 10, against RLM": partial(table, 100_000, 10, "m", 30, statsmodels_rlm),
    "m, 1,000,000 x 20, against RLM": partial(table, 1_000_000, 20, "m", 30, statsmodels_rlm),
    "m, 50 x 3": partial(table, 50, 3, "m", 5),
    "m, 100,000 series of 50": partial(series, 100_000, 50, "m", 30),
    "mm, 100,000 x 10": partial(table, 100_000, 10, "mm", 1),
    "m, 2,000 x 6": partial(table, 2000, 6, "m"),
    "m, 20,000 x 100": partial(table, 20_000, 100, "m"),
    "m, 3,000,000 x 2": partial(table, 3_000_000, 2, "m"),
    "m, 300,000 x 30, float32, Fortran": partial(table, 300_000, 30, "m", dtype="f4", order="F"),
    "m, 20,000 series of 300, with gaps": partial(series, 20_000, 300, "m", gaps=0.2),
    "m, polyfit, 500,000 points, degree 4": partial(curve, 500_000, 4, "m"),
    "mm, 50 x 3": partial(table, 50, 3, "mm"),
    "mm, 2,000 x 6": partial(table, 2000, 6, "mm"),
    "mm, 20,000 x 100": partial(table, 20_000, 100, "mm"),
    "mm, 1,000,000 x 20": partial(table, 1_000_000, 20, "mm"),
    "mm, 100,000 series of 50": partial(series, 100_000, 50, "mm"),
    "mm, polyfit, 500,000 points, degree 4": partial(curve, 500_000, 4, "mm"),
    "biweight, 100 residuals": partial(weights, 100),
    "biweight, 2,000,000 residuals": partial(weights, 2_000_000),
}
