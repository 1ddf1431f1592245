"""Nonlinear models for the tests."""

import numpy as np


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def peak(t, height, centre, width, level):
    return height * np.exp(-0.5 * ((t - centre) / width) ** 2) + level


def wave(t, a, w, phi):
    return a * np.sin(w * t + phi)


def damped_pair(t, p0, p1, p2, p3, p4, p5, p6, p7, p8):
    return p0 * np.exp(p1 * t) * (p2 * np.sin(p3 * t - p4) + p5 * np.cos(p6 * t - p7)) + p8


def decay_slopes(t, a, k, c):
    return np.column_stack([np.exp(-k * t), -a * t * np.exp(-k * t), np.ones_like(t)])


def opaque(f):
    """The same function and signature, but it cannot be recorded."""

    def called(x, *params):
        return f(x, *np.array(params, float))

    called.__wrapped__ = f
    return called


def noisy_decay(n=60, seed=0, noise=0.05, curves=None):
    t = np.linspace(0, 5, n)
    draws = np.random.default_rng(seed).standard_normal((curves or 1, n))
    y = (decay(t, 3, 1.2, 0.5) + noise * draws).T
    return t, y if curves else y[:, 0]
