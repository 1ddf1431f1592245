"""Dask, the Accumulator, and the scikit-learn estimators."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from sklearn import cross_decomposition, decomposition, linear_model

import lsqcore as lq
import lsqcore.dask
import lsqcore.sklearn
from case import Case
from peers import Array


def table(n: int, p: int, **layout: Any) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    x = np.asarray(rng.standard_normal((n, p)) * np.geomspace(3, 0.3, p), **layout)
    return x, x @ rng.standard_normal(p) + rng.standard_normal(n)


def case(n: int, p: int, ours: Any, peers: dict[str, Any], **rest: Any) -> Case:
    return Case(ours, peers, 2.0 * n * (p + 1) ** 2, 8.0 * n * (p + 1), **rest)


def with_dask(n: int, p: int, rows: int) -> Case:
    """The blocks are in memory, so that neither side waits for a disk."""
    x, y = (da.from_array(v, (rows, p)[: v.ndim], name=False).persist() for v in table(n, p))
    return case(
        n,
        p,
        lambda: lq.dask.ols(x, y, intercept=False).coef,
        {"dask lstsq": lambda: da.linalg.lstsq(x, y)[0].compute()},
        target=3,
    )


def in_chunks(n: int, p: int, rows: int) -> Case:
    x = table(n, p)[0]

    def ours() -> Array:
        total = lq.Accumulator()
        for first in range(0, n, rows):
            total.update(x[first : first + rows])
        return total.pca().explained_variance

    peer = decomposition.IncrementalPCA(batch_size=rows)
    return case(n, p, ours, {"IncrementalPCA": lambda: peer.fit(x).explained_variance_}, target=2)


def estimator(module: Any, name: str, arguments: tuple[int, ...], n: int, p: int, use: str) -> Case:
    x, y = table(n, p)
    models = [getattr(source, name)(*arguments).fit(x, y) for source in (lq.sklearn, module)]
    attribute = "explained_variance_" if name == "PCA" else "coef_"

    def call(model: Any) -> Array:
        return getattr(model.fit(x, y), attribute) if use == "fit" else getattr(model, use)(x)

    ours, peer = (partial(call, model) for model in models)
    return case(n, p if use == "fit" else 0, ours, {"scikit-learn": peer}, target=2, tolerance=1e-6)


CASES = {
    "Dask, 20,000,000 x 20": partial(with_dask, 20_000_000, 20, 500_000),
    "Dask, 1,000,000 x 200": partial(with_dask, 1_000_000, 200, 50_000),
    "Accumulator, 1,000,000 x 20 by 10,000": partial(in_chunks, 1_000_000, 20, 10_000),
    "Accumulator, 20,000 x 50 by 100": partial(in_chunks, 20_000, 50, 100),
}
for _module, _name, _arguments, _use in (
    (linear_model, "LinearRegression", (), "predict"),
    (decomposition, "PCA", (5,), "transform"),
    (cross_decomposition, "PLSRegression", (5,), "predict"),
):
    for _n, _p in ((200, 10), (200_000, 50)):
        for _call in ("fit", _use):
            CASES[f"{_name}.{_call}, {_n:,} x {_p}"] = partial(
                estimator, _module, _name, _arguments, _n, _p, _call
            )
