"""Reads the options that several families share."""

import operator
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _lsqcore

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


def is_share(k: Any) -> bool:
    """Whether `k` stands for a share of the variance, and not for a count."""
    return type(k) is not int and isinstance(k, Real) and not isinstance(k, Integral)


def whole_number(value: Any, name: str, unit: str = "") -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number{unit}, got {value!r}") from None


def step_limit(max_iter: Any) -> int:
    steps = whole_number(max_iter, "max_iter")
    if steps < 1:
        raise ValueError(f"max_iter must be at least 1, got {steps}")
    return steps if steps < 1 << 30 else 1 << 30


def generator_of(rng: Seed) -> "np.random.Generator":
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a seed of at least 0 or a Generator, got {rng!r}") from None


def seed_of(rng: Seed) -> int:
    if (type(rng) is int or isinstance(rng, np.integer)) and 0 <= rng < 1 << 63:
        return int(rng)
    return int(generator_of(rng).integers(1 << 63))


def first_term(intercept: object) -> int:
    """Return the term at which `coef` starts."""
    if not isinstance(intercept, (bool, np.bool_)):
        raise TypeError(f"intercept must be True or False, got {intercept!r}")
    return int(intercept)


def checked_degree(value: Any, name: str) -> int:
    degree = whole_number(value, name)
    if not 0 <= degree <= _lsqcore.MAX_DEGREE:
        raise ValueError(f"{name} must be from 0 to {_lsqcore.MAX_DEGREE}, got {degree}")
    return degree


def checked_caps(max_degrees: Iterable[int] | None) -> list[int]:
    if max_degrees is None:
        return []
    caps = list(max_degrees) if isinstance(max_degrees, Iterable) else []
    if not caps:
        raise ValueError(f"max_degrees must hold one degree for each variable, got {max_degrees!r}")
    return [checked_degree(cap, "each of max_degrees") for cap in caps]
