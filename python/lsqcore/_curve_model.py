"""A user's nonlinear model: its parameter names, its `x`, and calls of it."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _lsqcore
from ._arrays import FloatArray, RealArray, as_real_array
from ._record import record

Function = Callable[..., Any]
Bounds = tuple[list[float], list[float]]  # Both are empty if there are none.
_FLOAT = np.dtype(np.float64)


def parameter_names(f: Function, count: int | None) -> tuple[str, ...]:
    """Those in the signature, and numbered ones for a ``*params``. `count` comes from `p0`."""
    if type(f) is FunctionType and not f.__dict__ and count == f.__code__.co_argcount - 1:
        return f.__code__.co_varnames[1 : f.__code__.co_argcount]
    if not callable(f):
        raise TypeError(f"f must be a function f(x, *params), got {type(f).__name__}")
    try:
        arguments = list(inspect.signature(f).parameters.values())
    except ValueError:
        arguments = [inspect.Parameter("p", inspect.Parameter.VAR_POSITIONAL)]
    named = [a for a in arguments if a.kind <= a.POSITIONAL_OR_KEYWORD][1:]
    rest = next((a.name for a in arguments if a.kind == a.VAR_POSITIONAL), None)
    names = tuple(a.name for a in named)
    if count is None:
        if rest or not names:
            raise ValueError(
                "f must name its parameters after x, as in f(x, a, b), for them to be counted; "
                "for f(x, *params) pass p0, and starts=200 to search as well"
            )
        return names
    if count < sum(a.default is a.empty for a in named) or (count > len(names) and not rest):
        raise ValueError(f"p0 must have a value for each of f's parameters {names}, got {count}")
    return names[:count] + tuple(f"{rest}[{j}]" for j in range(count - len(names)))


def widened(x: Any) -> Any:
    """Return `x` itself, unless it holds numbers on which arithmetic would not be float64's.

    Small integers would overflow, and lists would be repeated rather than multiplied.
    """
    if type(x) is np.ndarray and x.dtype == _FLOAT:
        return x
    if type(x) is tuple and not all(np.isscalar(item) for item in x):
        items = tuple(map(widened, x))
        return x if all(a is b for a, b in zip(items, x, strict=True)) else items
    if isinstance(x, (np.ndarray, list, tuple, range, int, np.number)):
        try:
            array = as_real_array(x, "x")
        except (TypeError, ValueError):
            return x
        return x if array.dtype.kind == "b" else np.asarray(array, np.float64)[()]
    if getattr(x, "ndim", None) == 1 and hasattr(x, "iloc") and x.dtype.kind in "fiu":
        return x if x.dtype == _FLOAT else x.astype(np.float64)
    return x


def _variables(x: Any, rows: int) -> Iterator[RealArray]:
    """Yield what `x` holds in the way of a number for each row."""
    if isinstance(x, (tuple, Mapping)):
        for item in x.values() if isinstance(x, Mapping) else x:
            yield from _variables(item, rows)
    elif hasattr(x, "shape") and not hasattr(x, "columns"):
        try:
            array = as_real_array(x, "x")
        except TypeError:
            return
        if array.size == rows:
            yield array.reshape(-1)
        elif array.ndim > 1 and array.size == rows * array.shape[-1]:
            yield from array.reshape(rows, -1).T
        elif array.ndim > 1 and array.size == rows * len(array):
            yield from array.reshape(-1, rows)
    elif hasattr(x, "columns"):
        yield from _variables(tuple(x[name] for name in x.columns), rows)


def variable_ranges(x: Any, rows: int) -> list[tuple[float, float]]:
    finite = (values[np.isfinite(values)] for values in _variables(x, rows))
    return [(float(values.min()), float(values.max())) for values in finite if values.size]


def gaps_of(x: Any, values: RealArray, counted: Any, omit: bool) -> NDArray[np.bool_] | None:
    """Return the counted rows in which `x` is missing, given the model's `values` at some start.

    A model may use just a part of a frame or a dictionary, so there it must pass the gap on.
    """
    if type(x) is np.ndarray and x.dtype == _FLOAT and np.isfinite(x).all():
        return None
    gaps = np.zeros(len(values), bool)
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        counted = counted & ~np.isfinite(values)
    for variable in _variables(x, len(values)):
        bad = ~np.isfinite(variable) & counted
        refused = np.isinf(variable) & counted if omit else bad
        if refused.any():
            row = refused.argmax()
            raise ValueError(
                f"x must be finite, but row {row} holds "
                + (
                    "infinity; drop that row"
                    if np.isinf(variable[row])
                    else 'NaN (or a missing value); pass nan_policy="omit" to leave such rows out'
                )
            )
        gaps |= bad
    return gaps if gaps.any() else None


class Curve:
    """A function at fixed points. Use it with floating-point warnings off.

    `native` is its record if that gives the same values at `start`, and otherwise a way to call it.
    """

    def __init__(
        self, f: Function, jac: Function | None, x: Any, shape: tuple[int, ...], start: FloatArray
    ) -> None:
        self.f, self.jac, self.x, self.shape = f, jac, x, shape
        self.rows, self.count = shape[0] if len(shape) == 1 else int(np.prod(shape)), len(start)
        self.record = record(f, x, self.rows, self.count)
        self.first_values = self.values(start)
        self._start: bytes | None = start.tobytes()
        if self.record is not None and not self.record.reproduces(start, self.first_values):
            self.record = None

    @property
    def native(self) -> _lsqcore.Record | tuple[Any, ...]:
        if self.record is not None:
            return self.record
        dtype = self.first_values.dtype
        precision = 2.0 ** {2: -10, 4: -23}.get(dtype.itemsize if dtype.kind == "f" else 8, -52)
        return self.rows, self.count, self._values_after_first, self.jac and self.slopes, precision

    def values(self, parameters: FloatArray) -> RealArray:
        values = as_real_array(self.f(self.x, *parameters), "the result of f")
        if values.shape != self.shape:
            if values.ndim > 0:
                raise ValueError(
                    f"f must return shape {self.shape}, one value for each row of y, "
                    f"got shape {values.shape}"
                )
            values = np.full(self.shape, values)
        return values if values.ndim == 1 else values.reshape(-1)

    def _values_after_first(self, parameters: FloatArray) -> RealArray:
        """The solver begins where `f` has just been called."""
        if self._start is not None:
            start, self._start = self._start, None
            if parameters.tobytes() == start:
                return self.first_values
        return self.values(parameters)

    def slopes(self, parameters: FloatArray) -> RealArray:
        assert self.jac is not None
        slopes = as_real_array(self.jac(self.x, *parameters), "the result of jac")
        if slopes.shape[-1:] != (self.count,) or slopes.size != self.rows * self.count:
            raise ValueError(
                f"jac must return shape {(self.rows, self.count)}, a column for each parameter, "
                f"got shape {slopes.shape}"
            )
        return slopes.reshape(self.rows, self.count)

    def confirms(self, answers: FloatArray, nearby: Bounds | None = None) -> bool:
        """Check the record at the answers, a column each, and drop it if it fails.

        Among many, the most extreme are the likeliest to meet a difference. A record that has lost
        a parameter agrees wherever that one stayed, so `nearby` asks for checks to either side too.
        """
        if self.record is None:
            return True
        self._start = None  # `f` may overwrite the array that it returned.
        if answers.shape[1] > 1:
            answers = answers[:, ~np.isnan(answers[0])]
            answers = answers[:, np.union1d(answers.argmin(1), answers.argmax(1))]
        if nearby is not None:
            first = answers[:, :1]
            steps = np.where(first == 0, 0.01, 0.01 * first) * [1, -1]
            lower, upper = (np.array(side)[:, None] if side else None for side in nearby)
            answers = np.hstack([answers, np.clip(first + steps, lower, upper)])
        for answer in answers.T:
            if not self.record.reproduces(answer, self.values(answer)):
                self.record = None
                return False
        return True


def call_widened(use: Callable[[Any], Any], x: Any) -> Any:
    """Return ``use(widened(x))``, or ``use(x)`` if the model needs its integers, as indices."""
    wide = widened(x)
    if wide is not x:
        try:
            return use(wide)
        except (IndexError, TypeError):
            pass
    return use(x)
