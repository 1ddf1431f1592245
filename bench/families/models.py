"""ols, polyfit, their predictions, and select_degree."""

from collections.abc import Callable
from functools import partial

import numpy as np
import statsmodels.api as sm
from numpy.polynomial import polynomial

import lsqcore as lq
from case import Case
from peers import Array, geqrt


def qr_flops(n: int, terms: int) -> float:
    return 2.0 * n * (terms + 1) ** 2


def curve(
    n: int, degree: int, low: float = -1, high: float = 1, target: float | None = None
) -> Case:
    rng = np.random.default_rng(0)
    x = rng.uniform(low, high, n)
    y = polynomial.polyval(x / high, rng.standard_normal(degree + 1)) + 0.1 * rng.standard_normal(n)
    return Case(
        ours=lambda: lq.polyfit(x, y, degree).coef,
        peers={
            "numpy.polyfit": lambda: np.polyfit(x, y, degree)[::-1],
            # With the window equal to the domain its coefficients need no conversion.
            "Polynomial.fit": lambda: polynomial.Polynomial.fit(x, y, degree, domain=[]).coef,
            "Vandermonde + geqrt": lambda: geqrt(polynomial.polyvander(x, degree), y),
        },
        flops=qr_flops(n, degree + 1),
        bytes_moved=4 * x.nbytes,
        target=target,
        tolerance=1e-6,
    )


def surface(n: int, degree: int, target: float | None = None) -> Case:
    rng = np.random.default_rng(0)
    x, y, u, v = rng.random((4, n))
    z = (x + 0.1 * u) ** 1.75 * (y + 0.1 * v) ** -0.9
    i, j = np.array([(t - j, j) for t in range(degree + 1) for j in range(t + 1)]).T

    def by_vandermonde() -> Array:
        a = (polynomial.polyvander(x, degree).T[i] * polynomial.polyvander(y, degree).T[j]).T
        return a @ geqrt(a, z)

    return Case(
        ours=lambda: lq.polyfit((x, y), z, degree).fitted,
        peers={"Vandermonde + geqrt": by_vandermonde},
        flops=qr_flops(n, len(i)),
        bytes_moved=5 * x.nbytes,
        target=target,
        tolerance=1e-6,
    )


def on_grid(size: int, degree: int, peer: str, target: float | None = None) -> Case:
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (2000, 2))
    fit = lq.polyfit(points, np.sin(3 * points).prod(axis=1), degree)
    c = np.zeros((degree + 1, degree + 1))
    c[tuple(fit.powers.T)] = fit.coef
    axis = np.linspace(-1, 1, size)
    if peer == "polygrid2d":
        x, evaluate = (axis[:, None], axis), partial(polynomial.polygrid2d, axis, axis, c)
    else:
        x = tuple(np.meshgrid(axis, axis, indexing="ij"))
        evaluate = partial(polynomial.polyval2d, *x, c)
    return Case(
        ours=lambda: fit(*x),
        peers={peer: evaluate},
        flops=2.0 * size**2 * (degree + 1 if peer == "polygrid2d" else len(fit.coef)),
        bytes_moved=8 * size**2 + sum(array.nbytes for array in x),
        target=target,
    )


def curve_values(n: int, degree: int) -> Case:
    x = np.linspace(-1, 1, n)
    fit = lq.polyfit(x, np.exp(x), degree)
    peers = {"polyval": partial(polynomial.polyval, x, fit.coef)}
    return Case(lambda: fit(x), peers, flops=2.0 * n * degree, bytes_moved=2 * x.nbytes)


def regression_data(n: int, p: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, p))
    return x, 1 + x @ rng.standard_normal(p) + rng.standard_normal(n)


def ols(n: int, p: int, target: float | None = None) -> Case:
    x, y = regression_data(n, p)
    with_constant = sm.add_constant(x)

    def ours() -> tuple[Array, Array]:
        fit = lq.ols(x, y)
        return fit.coef, fit.stderr

    def statsmodels(method: str) -> tuple[Array, Array]:
        fit = sm.OLS(y, with_constant).fit(method=method)
        return fit.params[1:], fit.bse[1:]

    peers = {f"statsmodels {method}": partial(statsmodels, method) for method in ("pinv", "qr")}
    return Case(ours, peers, qr_flops(n, p + 1), x.nbytes + 3 * y.nbytes, target)


def ols_values(n: int, p: int) -> Case:
    x, y = regression_data(n, p)
    fit = lq.ols(x, y)
    peers = {"X @ coef + intercept": lambda: x @ fit.coef + fit.intercept}
    return Case(lambda: fit.predict(x), peers, flops=2.0 * n * p, bytes_moved=x.nbytes + y.nbytes)


def degrees(n: int, degree: int) -> Case:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, n)
    y = np.sin(3 * x) + 0.1 * rng.standard_normal(n)

    def by_one_qr() -> Array:
        q = np.linalg.qr(polynomial.polyvander(x, degree))[0]
        residuals = y[:, None] - np.cumsum(q * (y @ q), axis=1)
        return np.mean((residuals / (1 - np.cumsum(q**2, axis=1))) ** 2, axis=0)

    flops = 1.5 * qr_flops(n, degree + 1)
    return Case(
        lambda: lq.select_degree(x, y, degree).loo, {"one NumPy QR": by_one_qr}, flops, 4 * x.nbytes
    )


CASES: dict[str, Callable[[], Case]] = {
    "polyfit, 1,000,000 points, degree 5": partial(curve, 1_000_000, 5, target=15),
    "polyfit, the same on [0, 10]": partial(curve, 1_000_000, 5, 0, 10, target=15),
    "polyfit, 50 points, degree 2": partial(curve, 50, 2, target=2),
    "polyfit, surface of 6,000 points, degree 13": partial(surface, 6000, 13, target=2.5),
    "4,000 x 4,000 grid, degree 3, as meshes": partial(on_grid, 4000, 3, "polyval2d", target=5),
    "4,000 x 4,000 grid, degree 3, as axes": partial(on_grid, 4000, 3, "polygrid2d", target=1),
    "4,000 x 4,000 grid, degree 13, as axes": partial(on_grid, 4000, 13, "polygrid2d", target=1),
    "ols with standard errors, 100 x 5": partial(ols, 100, 5, target=10),
    "ols with standard errors, 1,000,000 x 20": partial(ols, 1_000_000, 20, target=10),
    # Shapes and calls around the targets.
    "polyfit, 3,000 points, degree 9": partial(curve, 3000, 9),
    "polyfit, 200,000 points, degree 1": partial(curve, 200_000, 1),
    "polyfit, surface of 300,000 points, degree 4": partial(surface, 300_000, 4),
    "1,000 x 1,000 grid, degree 13, as meshes": partial(on_grid, 1000, 13, "polyval2d"),
    "curve at 100 points, degree 3": partial(curve_values, 100, 3),
    "curve at 2,000,000 points, degree 7": partial(curve_values, 2_000_000, 7),
    "ols with standard errors, 5,000 x 300": partial(ols, 5000, 300),
    "ols predict, 1,000,000 x 20": partial(ols_values, 1_000_000, 20),
    "select_degree, 100 points, to degree 6": partial(degrees, 100, 6),
    "select_degree, 500,000 points, to degree 12": partial(degrees, 500_000, 12),
}
