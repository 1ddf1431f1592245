"""Robust estimates from their definitions, and data to try them on."""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq

WEIGHTS = {
    "biweight": lambda u: np.maximum(1 - u**2, 0) ** 2,
    "huber": lambda u: 1 / np.maximum(abs(u), 1),
    "cauchy": lambda u: 1 / (1 + u**2),
}
TUNINGS = {"biweight": 4.685, "huber": 1.345, "cauchy": 2.385}


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


def terms(fit):
    return np.concatenate([[fit.intercept], fit.coef])


def weighted_lstsq(a, y, weights):
    return np.linalg.lstsq(a * np.sqrt(weights)[:, None], y * np.sqrt(weights))[0]


def textbook_irls(a, y, loss="biweight", cutoff=None, steps=300):
    """Return the coefficients and the scale."""
    x = np.linalg.lstsq(a, y)[0]
    for _ in range(steps):
        r, before = y - a @ x, x
        scale = np.median(abs(r)) / 0.6745
        x = weighted_lstsq(a, y, WEIGHTS[loss](r / (cutoff or TUNINGS[loss] * scale)))
        if abs(x - before).max() < 1e-12 * scale:
            break
    return x, np.median(abs(y - a @ x)) / 0.6745


def m_scale(r, parameters):
    def excess(scale):
        losses = 1 - np.maximum(1 - (r / (1.54764 * scale)) ** 2, 0) ** 3
        return losses.sum() - (len(r) - parameters) / 2

    return brentq(excess, 1e-9, 1e9, rtol=1e-13)


def least_m_scale(a, y):
    """The scale of the S-estimate, by descent from the best exact fits to all subsets."""
    n, p = a.shape
    starts = [np.linalg.solve(a[list(k)], y[list(k)]) for k in combinations(range(n), p)]
    scales = []
    for x in sorted(starts, key=lambda x: m_scale(y - a @ x, p))[:10]:
        for _ in range(100):
            scale = m_scale(y - a @ x, p)
            x = weighted_lstsq(a, y, WEIGHTS["biweight"]((y - a @ x) / (1.54764 * scale)))
        scales.append(scale)
    return min(scales)


def spoiled(rng, n, p, share=0.1):
    """Return x, and y = 1 + sum(x) + noise with the first `share` of the rows shifted by 20."""
    x = rng.standard_normal((n, p))
    y = 1 + x.sum(axis=1) + rng.standard_normal(n)
    y[: int(share * n)] += 20
    return x, y
