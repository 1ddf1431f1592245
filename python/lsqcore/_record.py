"""Records a model's arithmetic, by calling it once with stand-ins for its parameters."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from . import _lsqcore
from ._arrays import as_real_array

_CODES = _lsqcore.OPERATIONS
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _POWER, _LESS, _AT_MOST, _SELECT = (
    _CODES[name]
    for name in ("add", "subtract", "multiply", "divide", "power", "less", "less_equal", "where")
)


class Unrecordable(Exception):
    """The model did something to a stand-in that a record cannot hold."""


class _Tape:
    """The steps so far, in the form that the native `Record` takes."""

    __slots__ = ("arrays", "count", "is_spoilt", "overwritten", "rows", "steps", "x")

    def __init__(self, x: Any, rows: int, count: int) -> None:
        self.x, self.rows, self.count = x, rows, count
        self.steps: list[Any] = []
        self.arrays: dict[Any, tuple[int, Any]] = {}
        self.overwritten: list[tuple[Any, Any]] = []
        self.is_spoilt = False

    def refuse(self) -> NoReturn:
        self.is_spoilt = True  # The model may catch the exception, and go on another way.
        raise Unrecordable

    def append(self, step: Any) -> int:
        self.steps.append(step)
        self.count += 1
        if self.count > _lsqcore.MOST_FORMULA_STEPS:
            self.refuse()
        return self.count - 1

    def overwrite(self, array: Any) -> None:
        """`total += term` rebinds the name to a stand-in, but the array may have other names.

        It holds NaN while the recording lasts, so that any use of it fails the record's check.
        """
        if type(array) is not np.ndarray or array.dtype.kind != "f":
            self.refuse()
        self.overwritten.append((array, array.copy()))
        array.fill(np.nan)

    def number_of(self, value: Any) -> int:
        if isinstance(value, _StandIn):
            return value.number if value.tape is self else self.refuse()
        if isinstance(value, (float, int)):
            return self.append(float(value))
        if value is self.x and None in self.arrays:
            return self.arrays[None][0]
        array = as_real_array(value, "an operand")
        if array.size == 1:
            return self.append(float(array.item()))
        if array.size != self.rows:
            self.refuse()
        # The model may go on to overwrite an array of its own, so that is copied.
        flat = array.reshape(-1) if value is self.x else array.flatten()
        key = None if value is self.x else flat[:: 1 + self.rows // 8].tobytes()
        if key not in self.arrays or not np.array_equal(self.arrays[key][1], flat):
            self.arrays[key] = self.append(flat), flat
        return self.arrays[key][0]

    def apply(self, code: int, *operands: Any) -> "_StandIn":
        if code in (_ADD, _SUBTRACT) and all(map(_is_boolean, operands)):
            self.refuse()  # NumPy's sum of two conditions is their "or".
        number = self.append((code, *map(self.number_of, operands)))
        return (_Condition if code in (_LESS, _AT_MOST) else _StandIn)(self, number)


def _is_boolean(value: Any) -> bool:
    return type(value) is _Condition or (
        type(value) is not _StandIn and getattr(value, "dtype", type(value)) == np.dtype(bool)
    )


def _operator(code: int, reflected: bool = False) -> Callable[[Any, Any], Any]:
    if reflected:
        return lambda self, other: self.tape.apply(code, other, self)
    return lambda self, other: self.tape.apply(code, self, other)


def _ufunc(name: str, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: _call(self.tape, name, (other, self))
    return lambda *operands: _call(operands[0].tape, name, operands)


class _StandIn:
    """A parameter, or something computed from one."""

    __slots__ = ("number", "tape")
    __pandas_priority__ = 5000  # A series then leaves the arithmetic to us.

    def __init__(self, tape: _Tape, number: int) -> None:
        self.tape, self.number = tape, number

    __add__, __radd__ = _operator(_ADD), _operator(_ADD, True)
    __sub__, __rsub__ = _operator(_SUBTRACT), _operator(_SUBTRACT, True)
    __mul__, __rmul__ = _operator(_MULTIPLY), _operator(_MULTIPLY, True)
    __truediv__, __rtruediv__ = _operator(_DIVIDE), _operator(_DIVIDE, True)
    __pow__, __rpow__ = _operator(_POWER), _operator(_POWER, True)
    __lt__, __gt__ = _operator(_LESS), _operator(_LESS, True)
    __le__, __ge__ = _operator(_AT_MOST), _operator(_AT_MOST, True)
    __eq__, __ne__ = _ufunc("equal"), _ufunc("not_equal")
    __mod__, __rmod__ = _ufunc("remainder"), _ufunc("remainder", True)
    __neg__, __pos__, __abs__ = _ufunc("negative"), _ufunc("positive"), _ufunc("absolute")
    __and__ = __rand__ = _ufunc("logical_and")
    __or__ = __ror__ = _ufunc("logical_or")
    __invert__ = _ufunc("logical_not")

    def __bool__(self) -> NoReturn:
        self.tape.refuse()

    __float__ = __int__ = __index__ = __complex__ = __hash__ = __bool__

    def ravel(self) -> "_StandIn":
        return self

    flatten = copy = ravel

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or (options and list(options) != ["out"]):
            self.tape.refuse()
        result = _call(self.tape, ufunc.__name__, operands)
        if options:
            self.tape.overwrite(*options["out"])
        return result

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Any:
        if options:
            self.tape.refuse()
        return _call(self.tape, function.__name__, operands)


class _Condition(_StandIn):
    __slots__ = ()


def _condition(value: Any) -> _Condition:
    return _Condition(value.tape, value.number)


def _either(a: Any, b: Any, first: Any, second: Any) -> Any:
    """`a` where `first` holds, else `b` where `second` does, else NaN."""
    return np.where(first, a, np.where(second, b, np.nan))


def _clip(a: Any, low: Any, high: Any) -> Any:
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


def _polyval(coefficients: Any, x: Any) -> Any:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


# By the names of NumPy's and SciPy's functions. An operand may be a plain array or number.
_COMPOSED: dict[str, Callable[..., Any]] = {
    "positive": lambda a: a,
    "ravel": lambda a: a,
    "fabs": abs,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "float_power": np.power,
    "exp2": lambda a: 2.0**a,
    "log2": lambda a: np.log(a) / math.log(2),
    "log10": lambda a: np.log(a) / math.log(10),
    "deg2rad": lambda a: a * (math.pi / 180),
    "radians": np.deg2rad,
    "rad2deg": lambda a: a * (180 / math.pi),
    "degrees": np.rad2deg,
    "hypot": lambda a, b: np.sqrt(a * (1.0 * a) + b * (1.0 * b)),
    "remainder": lambda a, b: a - np.floor(a / b) * b,
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "equal": lambda a, b: _condition(np.less_equal(a, b) * np.less_equal(b, a)),
    "not_equal": lambda a, b: np.logical_not(np.equal(a, b)),
    "logical_not": lambda a: _condition(np.where(a, 0, 1)),
    "logical_and": lambda a, b: _condition(np.where(a, np.where(b, 1, 0), 0)),
    "logical_or": lambda a, b: _condition(np.where(a, 1, np.where(b, 1, 0))),
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "maximum": lambda a, b: _either(a, b, np.less_equal(b, a), np.less(a, b)),
    "minimum": lambda a, b: _either(a, b, np.less_equal(a, b), np.less(b, a)),
    "sign": lambda a: _either(1, np.where(a < 0, -1, 0), a > 0, a <= 0),
    "heaviside": lambda a, at_zero: _either(1, np.where(a < 0, 0, at_zero), a > 0, a <= 0),
    "clip": _clip,
    "polyval": _polyval,
    "sinc": lambda a: np.where(a == 0, 1, np.sin(math.pi * a) / (math.pi * a)),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    "expit": lambda a: 1 / (1 + np.exp(-a)),
    "ndtr": lambda a: 0.5 * _call(a.tape, "erfc", (a * -math.sqrt(0.5),)),
}


def _call(tape: _Tape, name: str, operands: tuple[Any, ...]) -> Any:
    if name in _CODES and (name != "where" or len(operands) == 3):
        return tape.apply(_CODES[name], *operands)
    return _COMPOSED[name](*operands) if name in _COMPOSED else tape.refuse()


def record(f: Callable[..., Any], x: Any, rows: int, count: int) -> _lsqcore.Record | None:
    """Return what `f` does to `count` parameters, or None if that cannot be recorded.

    The caller must check the record against `f`, which may have treated the stand-ins differently.
    """
    tape = _Tape(x, rows, count)
    try:
        result = f(x, *[_StandIn(tape, j) for j in range(count)])
    except Exception:  # A fault of the model's own comes again when it is called with numbers.
        return None
    finally:
        for array, before in reversed(tape.overwritten):
            array[...] = before
    if tape.is_spoilt or not isinstance(result, _StandIn) or result.tape is not tape:
        return None
    found = _lsqcore.Record(rows, count, tape.steps, result.number)
    return found if found.size <= _lsqcore.MOST_FORMULA_STEPS else None
