"""LAPACK's least-squares routes, called as cheaply as SciPy allows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Array = NDArray[Any]


def gels(a: Array, b: Array) -> Array:
    (n, p), q = a.shape, 1 if b.ndim == 1 else b.shape[1]
    if n < p:
        b = np.concatenate([b, np.zeros((p - n, *b.shape[1:]))])
    return lapack.dgels(a, b, lwork=int(lapack.dgels_lwork(n, p, q)[0]))[1][:p]


def geqrt(a: Array, b: Array) -> Array:
    """Factor [A b] with the recursive panel QR, then solve the triangle."""
    n, p = a.shape
    joined = np.empty((n, p + b.size // n), order="F")
    joined[:, :p], joined[:, p:] = a, b.reshape(n, -1)
    r = lapack.dgeqrt(min(64 if p > 500 else 32, *joined.shape), joined, overwrite_a=True)[0]
    return lapack.dtrtrs(r[:p, :p], r[:p, p:])[0]


def normal_equations(a: Array, b: Array) -> Array:
    return np.linalg.solve(a.mT @ a, a.mT @ b)
