"""The cases of sweep.py. Each takes a Draw, and returns our call and those of the peers.

A peer gets the same input, and whatever conversion or masking it needs is part of its time. Answers
are checked by run.py and the tests, not here.
"""

from functools import partial

import numpy as np
import pandas as pd
import skimage.transform
import statsmodels.api as sm
from ikpls.numpy import PLS
from numpy.polynomial import polynomial
from scipy import optimize
from sklearn import cross_decomposition, decomposition, linear_model

import lsqcore as lq
import lsqcore.sklearn
from families import (
    curves,
    pca as pca_peers,
    pls as pls_peers,
    robust as robust_peers,
    warp as warp_peers,
)
from peers import gels, geqrt, normal_equations

SOLVERS = {"numpy": lambda a, b: np.linalg.lstsq(a, b)[0], "gels": gels, "geqrt": geqrt}
LAYOUTS = {
    "float64": np.asarray,
    "Fortran": np.asfortranarray,
    "float32": lambda x: x.astype("f4"),
    "int16": lambda x: (x * (3000 / abs(x).max())).astype("i2"),
    "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "frame": pd.DataFrame,
}


class Draw:
    """Random choices, which it notes down as the name of the case."""

    def __init__(self, seed):
        self.rng, self.notes = np.random.default_rng(seed), []

    def size(self, least, most):
        return int(np.exp(self.rng.uniform(np.log(least), np.log(max(most, least) + 1))))

    def option(self, name, least, most, chance=1.0):
        value = self.size(least, most) if self.rng.random() < chance else 1
        self.notes += [f"{name} = {value:,}"] * (value > 1 or chance == 1)
        return value

    def has(self, name, chance):
        holds = self.rng.random() < chance
        self.notes += [name] * holds
        return holds

    def pick(self, *options):
        self.notes.append(str(choice := options[self.rng.integers(len(options))]))
        return choice

    def shape(self, most_columns, work=2e10, cells=4e7, wide=False):
        p = self.size(2, most_columns)
        n = self.size(
            20 if wide else 3 * p + 20,
            min(cells / p, 1e7, work / p**2 if not wide else max(work / p**2, (work / p) ** 0.5)),
        )
        self.notes.append(f"{n:,} x {p:,}")
        return n, p

    def table(self, n, p):
        """A few dozen strong directions, over noise."""
        rank = min(n, p, 30)
        strong = self.rng.standard_normal((n, rank)) / np.arange(1, rank + 1)
        x = strong @ self.rng.standard_normal((rank, p)) + 0.05 * self.rng.standard_normal((n, p))
        return LAYOUTS[self.pick(*LAYOUTS)](x + 1)

    def responses(self, x, most=300):
        (n, p), dense = x.shape, np.asarray(x, float)
        q = self.option("q", 2, min(most, 2e7 / n), 0.3 * (most > 1))
        y = dense @ self.rng.standard_normal((p, q)) / dense.std() + self.rng.standard_normal(
            (n, q)
        )
        return y if q > 1 else y[:, 0]

    def weights(self, n):
        return self.rng.uniform(0.5, 2, n) if self.has("weights", 0.25) else None


def weighted(solve, a, b, w):
    a = np.asarray(a, float)
    return solve(a, b) if w is None else solve(a * np.sqrt(w)[:, None], (b.T * np.sqrt(w)).T)


def lapack(make_a, b, w, tall=True):
    solvers = {name: solve for name, solve in SOLVERS.items() if tall or solve is not geqrt}
    return {name: lambda s=solve: weighted(s, make_a(), b, w) for name, solve in solvers.items()}


def lstsq(d):
    n, p = d.shape(2500, wide=d.rng.random() < 0.5)
    b, w = d.responses(a := d.table(n, p)), d.weights(n)
    return partial(lq.lstsq, a, b, weights=w), lapack(lambda: a, b, w, n > p)


def stack(d):
    p = d.size(2, 40)
    n = d.size(p + 2, 20 * p)
    count = d.size(10, 1e7 / (n * p))
    d.notes.append(f"{count:,} x {n} x {p}")
    a = d.rng.standard_normal((count, n, p)).astype(d.pick("float64", "float32"))
    b = d.rng.standard_normal((count, n, 1))
    return partial(lq.lstsq, a, b), {
        "normal equations": lambda: normal_equations(np.asarray(a, float), b)
    }


def ols(d):
    n, p = d.shape(600, 5e9, 2e7)
    y, w = d.responses(x := d.table(n, p)), d.weights(n)
    has_gaps = d.has("gaps", 0.25)
    if has_gaps:
        y[d.rng.random(n) < 0.05] = np.nan

    def peer(solve):
        a = np.column_stack([np.ones(n), x])
        kept = ~np.isnan(a.sum(1) + y.reshape(n, -1).sum(1)) if has_gaps else slice(None)
        a, b = a[kept], y[kept]
        return b - a @ weighted(solve, a, b, w if w is None else w[kept]).reshape(
            p + 1, *b.shape[1:]
        )

    ours = partial(lq.ols, x, y, weights=w, nan_policy="omit" if has_gaps else "raise")
    return ours, {name: partial(peer, solve) for name, solve in SOLVERS.items()}


def ols_predict(d):
    y = d.responses(x := d.table(*d.shape(600)))
    fit = lq.ols(x, y)
    theirs = linear_model.LinearRegression().fit(x[: 2 * x.shape[1]], y[: 2 * x.shape[1]])
    return partial(fit.predict, x), {"scikit-learn": partial(theirs.predict, x)}


def ols_interval(d):
    y = d.responses(x := d.table(*d.shape(200, 2e9, 1e7)), 1)
    fit, theirs = lq.ols(x, y), sm.OLS(y, sm.add_constant(np.asarray(x))).fit()
    return partial(fit.interval, x), {
        "statsmodels": lambda: theirs.get_prediction(sm.add_constant(np.asarray(x))).conf_int()
    }


def _curve(d, most):
    n, degree = d.option("n", 30, most), d.option("degree", 1, 14)
    x = d.rng.uniform(*d.pick((-1, 1), (0, 10), (2000, 2030)), n)
    return np.sort(x) if d.has("sorted", 0.5) else x, np.sin(x) + d.rng.standard_normal(n), degree


def polyfit(d):
    x, y, degree = _curve(d, 5e6)
    w = d.weights(len(x))
    unit = lambda: polynomial.polyvander((x - x.mean()) / np.ptp(x), degree)  # noqa: E731
    return partial(lq.polyfit, x, y, degree, weights=w), lapack(unit, y, w)


def polyfit_predict(d):
    x, y, degree = _curve(d, 1e7)
    return partial(lq.polyfit(x, y, degree), x), {
        "Polynomial": partial(polynomial.Polynomial.fit(x[:99], y[:99], degree), x)
    }


def select_degree(d):
    x, y, degree = _curve(d, 3e5)

    def leave_one_out():
        q = np.linalg.qr(polynomial.polyvander((x - x.mean()) / np.ptp(x), degree))[0]
        return np.mean(((y[:, None] - (q * (y @ q)).cumsum(1)) / (1 - (q * q).cumsum(1))) ** 2, 0)

    return partial(lq.select_degree, x, y, degree), {"one QR": leave_one_out}


def _spoilt(d):
    n, p = d.shape(80, 4e8, 4e6)
    x = d.table(n, p)
    return x, robust_peers.spoiled(np.asarray(x, float) @ np.ones(p) / np.std(np.asarray(x)), d.rng)


def robust_m(d):
    x, y = _spoilt(d)
    peer = lambda: robust_peers.numpy_irls(np.column_stack([np.ones(len(y)), x]), y)  # noqa: E731
    return partial(lq.robust_fit, x, y, method="m"), {"NumPy IRLS": peer}


def robust_mm(d):
    x, y = _spoilt(d)
    peers = {"RANSAC": partial(linear_model.RANSACRegressor(random_state=0).fit, x, y)}
    peers["statsmodels RLM"] = lambda: robust_peers.statsmodels_rlm(
        np.column_stack([np.ones(len(y)), x]), y
    )
    return partial(lq.robust_fit, x, y), peers


def _model(d):
    return getattr(curves, d.pick(*(model.__name__ for model in curves.TRUTHS)))


def curve_fit(d):
    model, n = _model(d), d.option("n", 30, 2e6)
    (t, y, start), w = curves.problem(model, n), d.weights(n)
    f = curves.opaque(model) if d.has("called", 0.2) else model
    peer = lambda: optimize.curve_fit(f, t, y, start, None if w is None else w**-0.5)  # noqa: E731
    return partial(lq.curve_fit, f, t, y, start, weights=w), {"SciPy": peer}


def curve_fit_many(d):
    model, n, q = _model(d), d.option("n", 30, 3000), d.option("q", 2, 300)
    t, y, start = curves.problem(model, n, q)
    return partial(lq.curve_fit, model, t, y, start), {
        "SciPy": lambda: [optimize.curve_fit(model, t, one, start) for one in y.T]
    }


def curve_fit_robust(d):
    case = curves.robust(_model(d), d.option("n", 50, 3e5), d.pick("cauchy", "biweight"))
    return case.ours, case.peers


def _solvers(n, p, k):
    """Those that suit the shape. The randomised one is not exact, and is left out."""
    return (
        ["full"] * (n * p * min(n, p) < 3e9 or (2 * k > min(n, p) and n < 2 * p))
        + ["covariance_eigh"] * (p <= 2 * n)
        + ["arpack"] * (2 * k < min(n, p))
    )


def pca(d):
    n, p = d.shape(3000, wide=True)
    x, k = d.table(n, p), d.option("k", 1, min(n, p) - 1)
    peers = {
        s: partial(decomposition.PCA(k, svd_solver=s).fit, x) for s in _solvers(n, p, k) or ["full"]
    }
    return partial(lq.pca, x, k), peers


def pca_transform(d):
    n, p = d.shape(3000, wide=True)
    x, k = d.table(n, p), d.option("k", 1, min(n, p, 100) - 1)
    ours, theirs = lq.pca(x[:300], k), decomposition.PCA(k).fit(x[:300])
    if d.has("inverse", 0.4):
        scores = np.ascontiguousarray(ours.transform(x))
        return partial(ours.inverse_transform, scores), {
            "scikit-learn": partial(theirs.inverse_transform, scores)
        }
    return partial(ours.transform, x), {"scikit-learn": partial(theirs.transform, x)}


def als(d):
    n, p = d.size(200, 20_000), d.size(12, 300)
    d.notes.append(f"{n:,} x {p}")
    k = d.option("k", 1, min(p // 6, 12))
    x = lq.LowRankModel(p, k, 0.05).rvs(n, d.rng)[2]
    if d.has("gaps", 0.6):
        x[d.rng.random(x.shape) < 0.2] = np.nan
    peer = pca_peers.numpy_als_with_gaps if "gaps" in d.notes else pca_peers.numpy_als
    return partial(lq.als, x, k), {"NumPy ALS": partial(peer, x, k)}


def _latent(d):
    n, p = d.shape(5000, 1e10, 2e7, wide=True)
    x = d.table(n, p)
    return x, d.responses(x, 30), d.option("k", 1, min(n // 2, p, 25))


def pls(d):
    x, y, k = _latent(d)
    peers = {
        f"ikpls {a}": lambda a=a: PLS(a, scale_X=False, scale_Y=False).fit(np.asarray(x), y, k)
        for a in pls_peers.algorithms(*x.shape)
    }
    return partial(lq.pls, x, y, k), peers


def pcr(d):
    x, y, k = _latent(d)

    def peer(solver):
        return np.linalg.lstsq(
            decomposition.PCA(k, svd_solver=solver).fit_transform(x), y - y.mean(0)
        )

    return partial(lq.pcr, x, y, k), {
        s: partial(peer, s) for s in _solvers(*x.shape, k) or ["full"]
    }


def pls_predict(d):
    x, y, k = _latent(d)
    ours, theirs = (
        lq.pls(x[:99], y[:99], k),
        cross_decomposition.PLSRegression(k).fit(x[:99], y[:99]),
    )
    return partial(ours.predict, x), {"scikit-learn": partial(theirs.predict, x)}


def cross_validate(d):
    n, p = d.size(40, 20_000), d.size(10, 1000)
    d.notes.append(f"{n:,} x {p:,}")
    case = pls_peers.validate(
        n, p, d.option("k", 1, min(p, 15)), d.option("folds", 3, 40), scale=d.has("scaled", 0.3)
    )
    return case.ours, case.peers


def warp(d):
    dtype, kernel = (
        d.pick("uint8", "uint16", "int16", "float32", "float64"),
        d.pick(*warp_peers.KERNELS),
    )
    options = {
        "size": d.option("side", 48, 5000),
        "degree": d.option("degree", 1, 3),
        "angle": d.option("angle", 1, 90),
    }
    case = warp_peers.picture(dtype, d.option("channels", 1, 4), kernel, **options)
    return case.ours, case.peers


def fit_mapping(d):
    n, degree = d.option("n", 12, 5000), d.option("degree", 1, 3)
    target = d.rng.uniform(0, 1000, (n, 2))
    source = target + 1e-5 * target**2 + d.rng.standard_normal((n, 2))
    peer = lambda: skimage.transform.PolynomialTransform.from_estimate(target, source, degree)  # noqa: E731
    return partial(lq.fit_mapping, source, target, degree), {"scikit-image": peer}


def estimator(d):
    module, name, k = d.rng.choice(
        [
            (linear_model, "LinearRegression", 0),
            (decomposition, "PCA", 2),
            (cross_decomposition, "PLSRegression", 2),
        ]
    )
    d.notes.append(name)
    y = d.responses(x := d.table(*d.shape(500, 3e9, 1e7)), 10)
    use = "transform" if name == "PCA" else "predict"
    ours, theirs = (getattr(source, name)(*[k] * bool(k)) for source in (lq.sklearn, module))
    return lambda: getattr(ours.fit(x, y), use)(x), {
        "scikit-learn": lambda: getattr(theirs.fit(x, y), use)(x)
    }


def accumulator(d):
    n, p = d.shape(300, 3e9, 1e7)
    x, rows = d.table(n, p), d.option("rows", max(p, n // 300), n)
    peer = decomposition.IncrementalPCA(batch_size=rows)

    def ours():
        total = lq.Accumulator()
        for first in range(0, n, rows):
            total.update(x[first : first + rows])
        return total.pca()

    return ours, {"IncrementalPCA": partial(peer.fit, x)}


FAMILIES = {
    "lstsq": [lstsq, stack],
    "Linear models": [ols, ols_predict, ols_interval, polyfit, polyfit_predict, select_degree],
    "Robust": [robust_m, robust_mm],
    "Nonlinear": [curve_fit, curve_fit_many, curve_fit_robust],
    "PCA and ALS": [pca, pca_transform, als],
    "PLS and PCR": [pls, pcr, pls_predict, cross_validate],
    "Warps": [warp, fit_mapping],
    "Estimators, chunks": [estimator, accumulator],
}
