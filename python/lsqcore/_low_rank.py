"""Simulating low-rank data, and comparing subspaces."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import FloatArray, as_real_array
from ._options import Seed, generator_of
from ._results import public
from ._subspace_fit import SubspaceFit


def _orthonormal_rows(basis: SubspaceFit | ArrayLike, name: str) -> Any:
    if isinstance(basis, SubspaceFit):
        return basis.components
    rows = np.atleast_2d(as_real_array(basis, name)).astype(np.float64)
    if rows.ndim != 2 or rows.size == 0 or not np.isfinite(rows).all():
        raise ValueError(f"{name} must be a fit, or a finite basis of shape (k, p)")
    sizes = abs(rows).max(axis=1, keepdims=True)
    _, values, axes = np.linalg.svd(rows / np.where(sizes > 0, sizes, 1), full_matrices=False)
    return axes[values > 1e-15 * max(rows.shape) * values[0]]


def subspace_distance(a: SubspaceFit | ArrayLike, b: SubspaceFit | ArrayLike) -> float:
    """Return the Frobenius distance between the projectors of two fits, or of two sets of rows.

    Examples
    --------
    >>> round(subspace_distance([[1, 1, 0], [1, -1, 0]], [[2, 0, 0], [0, 5, 0]]), 12)
    0.0
    """
    u, v = _orthonormal_rows(a, "a"), _orthonormal_rows(b, "b")
    if u.shape[1] != v.shape[1]:
        raise ValueError(f"a and b must have as many variables, got {u.shape[1]} and {v.shape[1]}")
    overlap = (
        u @ v.T
    )  # What each basis leaves of the other needs no p x p matrix, and no cancelling.
    return float(np.hypot(np.linalg.norm(u - overlap @ v), np.linalg.norm(v - overlap.T @ u)))


@public
@dataclass(frozen=True)
class LowRankModel:
    """Rows of `d` variables: unit Gaussian scores on `k` random axes, plus noise of size `sigma`.

    Examples
    --------
    >>> [part.shape for part in LowRankModel(d=8, k=2, sigma=0.1).rvs(50)]
    [(2, 8), (50, 2), (50, 8)]
    """

    d: int
    k: int
    sigma: float = 0.0

    def __post_init__(self) -> None:
        if not (1 <= operator.index(self.k) <= operator.index(self.d) and 0 <= self.sigma < np.inf):
            raise ValueError(f"k must be from 1 to d, and sigma finite and at least 0, got {self}")

    def rvs(self, n: int, rng: Seed = 0) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return ``(components, scores, X)``, where ``X = scores @ components + noise``."""
        generator = generator_of(rng)
        components = np.linalg.qr(generator.standard_normal((self.d, self.k)))[0].T
        scores = generator.standard_normal((n, self.k))
        noise = self.sigma * generator.standard_normal((n, self.d))
        return components, scores, scores @ components + noise
