"""Reads the options that several families share."""

import operator
from typing import Any, Literal, TypeAlias

import numpy as np

Loss = Literal["biweight", "huber", "cauchy"]
Seed: TypeAlias = "int | np.random.Generator | None"
LOSSES = ("biweight", "huber", "cauchy")  # In the order of the native Loss.


def loss_number(loss: Any) -> int:
    if loss not in LOSSES:
        raise ValueError(
            f"a robust loss must be 'biweight', 'huber' or 'cauchy', got {loss!r}; "
            "for least squares use ols, or leave the loss at 'squared' where that is the default"
        )
    return LOSSES.index(loss)


def step_limit(max_iter: Any) -> int:
    try:
        steps = operator.index(max_iter)
    except TypeError:
        raise TypeError(f"max_iter must be a whole number, got {max_iter!r}") from None
    if steps < 1:
        raise ValueError(f"max_iter must be at least 1, got {steps}")
    return steps if steps < 1 << 30 else 1 << 30


def seed_of(rng: Seed) -> int:
    if (type(rng) is int or isinstance(rng, np.integer)) and 0 <= rng < 1 << 63:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(1 << 63))
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a seed of at least 0 or a Generator, got {rng!r}") from None
