"""curve_fit: recorded, robust, by callback, and with no start."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize

import lsqcore as lq
from case import Case
from peers import Array

NOISE = 0.05
PASSES = 7  # About what one fit takes, for the limits.


def peak(t, height, centre, width, slope, level):
    return height * np.exp(-0.5 * ((t - centre) / width) ** 2) + slope * t + level


def ringing(t, height, rate, frequency, phase, level):
    return height * np.exp(-rate * t) * np.sin(frequency * t + phase) + level


def decays(t, a, fast, b, slow, level):
    return a * np.exp(-fast * t) + b * np.exp(-slow * t) + level


def dose(t, low, high, middle, steepness, skew):
    return low + (high - low) / (1 + (t / middle) ** steepness) ** skew


def edge(t, height, centre, width, slope, level):
    return height * np.tanh((t - centre) / width) + slope * t + level


TRUTHS = {
    peak: [3, 4, 0.8, 0.2, 1],
    ringing: [3, 0.3, 2, 0.5, 1],
    decays: [10, 3, 6, 0.4, 1],
    dose: [1, 9, 3, 4, 0.7],
    edge: [3, 4, 0.8, 0.2, 1],
}


def opaque(model: Callable[..., Array]) -> Callable[..., Array]:
    """The same model, in a form that cannot be recorded."""
    return lambda t, a, b, c, d, e: model(t, float(a), b, c, d, e)


def problem(model: Callable[..., Array], n: int, curves: int = 1) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(0)
    t, truth = np.linspace(0.1, 10, n), np.array(TRUTHS[model], float)
    y = model(t, *truth)[:, None] + NOISE * rng.standard_normal((n, curves))
    return t, y if curves > 1 else y[:, 0], truth * [1.2, 0.9, 1.1, 0.8, 1.2]


def case(ours: Any, peers: dict[str, Any], values: int, **rest: Any) -> Case:
    return Case(ours, peers, PASSES * 2.0 * values * 6**2, 32.0 * values, **rest)


def single(model: Any, n: int, target: float, wrap: Any = lambda f: f) -> Case:
    (t, y, start), f = problem(model, n), wrap(model)
    return case(
        lambda: lq.curve_fit(f, t, y, start).params,
        {"curve_fit": lambda: optimize.curve_fit(f, t, y, start)[0]},
        n,
        target=target,
        tolerance=1e-4,
    )


def bounded(model: Any, n: int) -> Case:
    t, y, start = problem(model, n)
    bounds = (0, [100, 100, 100, 100, 2])
    return case(
        lambda: lq.curve_fit(model, t, y, start, bounds=bounds).params,
        {"curve_fit": lambda: optimize.curve_fit(model, t, y, start, bounds=bounds)[0]},
        n,
        target=2,
        tolerance=1e-4,
    )


def many(model: Any, n: int, curves: int) -> Case:
    t, y, start = problem(model, n, curves)
    some = np.ascontiguousarray(y.T[::25])
    return case(
        lambda: lq.curve_fit(model, t, y, start).params.T[::25],
        {"curve_fit": lambda: [optimize.curve_fit(model, t, one, start)[0] for one in some]},
        n * curves,
        target=20,
        peer_repeats=25,
        tolerance=1e-4,
    )


def robust(model: Any, n: int, loss: str) -> Case:
    """The peer is given the cutoff, which lsqcore has to estimate."""
    t, y, start = problem(model, n)
    y = y + 3 * (np.random.default_rng(1).random(n) < 0.1)
    peer = partial(optimize.least_squares, loss="cauchy", f_scale=2.385 * NOISE)
    return case(
        lambda: lq.curve_fit(model, t, y, start, loss=loss).params,
        {"least_squares": lambda: peer(lambda p: model(t, *p) - y, start).x},
        n,
        target=5,
        tolerance=0.02,
    )


def unstarted(model: Any, n: int) -> Case:
    t, y, _ = problem(model, n)
    box = [(0, 12)] * 5

    def evolve() -> Array:
        found = optimize.differential_evolution(
            lambda p: np.sum((model(t, *p) - y) ** 2), box, rng=0
        )
        return model(t, *found.x)

    ours = partial(lq.curve_fit, model, t, y)
    return case(lambda: ours().fitted, {"differential_evolution": evolve}, n, tolerance=1e-3)


CASES = {}
for _model in TRUTHS:
    CASES[f"{_model.__name__}, 100 points"] = partial(single, _model, 100, 2)
    CASES[f"{_model.__name__}, 200,000 points"] = partial(single, _model, 200_000, 4)
    CASES[f"{_model.__name__}, 2,500 curves of 70"] = partial(many, _model, 70, 2500)
for _model in (peak, ringing):
    for _n in (100, 5_000, 200_000):
        CASES[f"{_model.__name__}, Cauchy, {_n:,}"] = partial(robust, _model, _n, "cauchy")
        CASES[f"{_model.__name__}, callback, {_n:,}"] = partial(single, _model, _n, 1, opaque)
CASES |= {
    "peak, biweight, 100": partial(robust, peak, 100, "biweight"),
    "peak, 5,000 points": partial(single, peak, 5_000, 2),
    "peak, bounds, 100": partial(bounded, peak, 100),
    "ringing, no start, 100": partial(unstarted, ringing, 100),
}
