"""One of each kind of result, and what a user can read from it."""

import warnings

import numpy as np
import pandas as pd

import lsqcore as lq

T = np.arange(24.0)
X = pd.DataFrame({"größe $1": np.sin(T), "b": np.cos(T**2), "c": T / 9})
Y = np.c_[X @ [1, 2, 3] + np.sin(7 * T) / 9, np.where(T == 4, 50, T)]
GAPPY = np.where(T[:, None] % 5 == [0, 1], np.nan, Y)
CORNERS = np.array([[0, 0], [5, 0], [0, 4], [5, 4], [2, 1], [3, 3], [1, 3.5]])

MAKERS = {
    "ols": lambda: lq.ols(X, Y[:, 0], weights=1 + T),
    "aliased": lambda: lq.ols(X.assign(c=X.b), GAPPY, nan_policy="omit"),
    "polyfit": lambda: lq.polyfit(X, Y, 2),
    "robust": lambda: lq.robust_fit(X, Y),
    "robust_polyfit": lambda: lq.polyfit(X, GAPPY, 1, loss="huber", nan_policy="omit"),
    "select_degree": lambda: lq.select_degree(T, Y, 3),
    "pca": lambda: lq.pca(X, 2, scale=True, nodata=-9),
    "als": lambda: lq.als(X.mask(X > 2.4), 2),
    "ppca": lambda: lq.ppca(X, 1),
    "pls": lambda: lq.pls(X, Y, 2),
    "cross_validate": lambda: lq.cross_validate(X, Y, 2, model="pcr"),
    "plsregress": lambda: lq.plsregress(X, Y, 2),
    "mapping": lambda: lq.fit_mapping(CORNERS, CORNERS**1.1, 2),
    "rectify": lambda: lq.rectify(
        np.ma.masked_equal(T.astype("u1").reshape(4, 6), 9), CORNERS, 2 * CORNERS, "similarity"
    ),
    "lstsq": lambda: lq.lstsq(X, Y),
    "accumulator": lambda: lq.Accumulator(nan_policy="omit").update(X, GAPPY),
    "from_chunks": lambda: lq.Accumulator().update(X, Y, 1 + T).ols(),
}


def make(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lq.RankWarning)
        return MAKERS[name]()


def readings(value, name=""):
    """Yield (name, array) for every public attribute, and for some calls."""
    if isinstance(value, lq.Accumulator):
        value = value.ols(), value.pca(2), value.pls(2)
    if isinstance(value, tuple) and not all(isinstance(item, str) for item in value):
        for number, item in enumerate(value):
            yield from readings(item, f"{name}[{number}]")
    elif type(value).__module__.startswith("lsqcore") and not isinstance(value, str):
        calls = {"predict": X, "interval": X, "transform": X, "to_source": CORNERS}
        for key in dir(value):
            member = None if key.startswith("_") else getattr(value, key, None)
            if key in calls:
                points = T if getattr(value, "names", ("",))[-1].startswith("x") else calls[key]
                yield from readings(member(points), f"{name}.{key}")
            elif member is not None and not callable(member):
                yield from readings(member, f"{name}.{key}")
    else:
        yield name, np.ma.filled(value) if np.ma.isMaskedArray(value) else np.asarray(value)
