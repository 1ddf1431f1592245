"""What every result shares: it is frozen and picklable, and computes its statistics on demand."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar

import numpy as np

from ._arrays import FloatArray

Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Pickles name a class by its module. The package's name stays put when files move."""
    cls.__module__ = "lsqcore"
    return cls


@public
class RankWarning(RuntimeWarning):
    """Some columns of a model are combinations of others, so the data cannot tell them apart."""


@public
class ConvergenceWarning(RuntimeWarning):
    """An iterative fit stopped before it met its tolerance."""


@public
class FoldWarning(RuntimeWarning):
    """A mapping turns part of a picture over, so it is not one to one there."""


class Text(str):
    """A string that shows as itself at the prompt."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Frozen:
    """A result that cannot be assigned to. Its cached statistics are left out of pickles."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is frozen; cannot set {name}")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is frozen; cannot delete {name}")

    def __getstate__(self) -> dict[str, Any]:
        cls = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(cls, name, None), cached)
        }


def read_only(values: Any) -> Any:
    """Return a view that cannot be written, or a NumPy scalar for an array of no axes."""
    if not isinstance(values, np.ndarray):
        return values
    view = values[()]
    if values.ndim > 0:
        view.setflags(write=False)
    return view


def by_row(values: FloatArray) -> FloatArray:
    """Return an array with an entry for each fitted row, which only an accumulator's fit lacks."""
    if len(values) == 0:
        raise AttributeError(
            "this fit, from chunks or in an estimator, keeps nothing for each row; use predict or "
            "transform"
        )
    return values


class cached:
    """An attribute that is computed once. Unlike `functools.cached_property`, it takes no lock."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute, self._name = compute, compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


def statistic(compute: Callable[[Any], Any]) -> cached:
    """A `cached` attribute that is read-only. Where it is undefined it is NaN, with no warning."""

    @wraps(compute)
    def quietly(self: Any) -> Any:
        with np.errstate(all="ignore"):
            return read_only(compute(self))

    return cached(quietly)
