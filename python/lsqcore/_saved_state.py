"""Turns a result into a tree that JSON can hold and a list of arrays, and back.

A plain value stands for itself. Anything else is a list: a tag, then the contents.
"""

from typing import Any

import numpy as np

from . import _lsqcore
from ._accumulator import Accumulator
from ._arrays import RealArray, is_masked_array
from ._cross_validate import CrossValidation
from ._f_test import FTest
from ._latent_fit import LatentFit
from ._linear_fit import LinearFit
from ._lstsq import LstsqResult
from ._mapping import Mapping
from ._plsregress import PlsregressResult, PlsregressStats
from ._polynomial_fit import PolynomialFit, RobustPolynomialFit
from ._robust_fit import RobustFit
from ._select_degree import DegreeSelection
from ._subspace_fit import AlsFit, PpcaFit, SubspaceFit
from ._warp import Rectified


def _by_name(*classes: type, prefix: str = "") -> dict[str, Any]:
    return {prefix + cls.__name__: cls for cls in classes}


# Loading makes nothing but these.
_FITS = _by_name(LinearFit, PolynomialFit, RobustFit, RobustPolynomialFit, DegreeSelection, Mapping)
_FITS |= _by_name(SubspaceFit, AlsFit, PpcaFit, LatentFit, CrossValidation, Accumulator)
_TUPLES = _by_name(LstsqResult, FTest, Rectified, PlsregressResult, PlsregressStats)
_NATIVE = _by_name(_lsqcore.LinearModel, _lsqcore.RobustModel, _lsqcore.Mapping, prefix="native.")
_NATIVE |= _by_name(_lsqcore.Subspace, _lsqcore.LatentModel, _lsqcore.Accumulator, prefix="native.")
_TAGS = {cls: tag for tag, cls in (_FITS | _TUPLES | _NATIVE | _by_name(list, tuple)).items()}
RESULTS = (*_FITS.values(), *_TUPLES.values())


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[RealArray] = []
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.str_):
            return str(value)
        if is_masked_array(value):
            parts = value.data, np.ma.getmaskarray(value), value._fill_value
            return ["masked", *map(self.encode, parts)]
        if isinstance(value, np.ndarray | np.generic):
            self.arrays.append(np.asarray(value))
            return ["array" if isinstance(value, np.ndarray) else "scalar", len(self.arrays) - 1]
        if value is None or isinstance(value, int | str):
            return value
        if isinstance(value, float):
            return ["float", value.hex()]
        if isinstance(value, slice):
            return ["slice", value.start, value.stop, value.step]
        if isinstance(value, dict):
            return ["dict", *([key, self.encode(item)] for key, item in value.items())]
        if type(value) not in _TAGS:
            raise TypeError(f"fit holds a {type(value).__name__}, which cannot be saved")
        if isinstance(value, list | tuple):
            return [_TAGS[type(value)], *map(self.encode, value)]
        if id(value) in self._seen:
            return ["again", self._seen[id(value)][0]]
        state = self.encode(value.__getstate__())
        self._seen[id(value)] = len(self._seen), value  # Keeping it keeps its id.
        return [_TAGS[type(value)], state]


class Decoder:
    def __init__(self, arrays: list[RealArray]) -> None:
        self._arrays = arrays
        self._made: list[Any] = []

    def decode(self, node: Any) -> Any:
        match node:
            case None | int() | str():
                return node
            case ["array", int(number)]:
                return self._arrays[number]
            case ["scalar", int(number)]:
                return self._arrays[number][()]
            case ["masked", data, mask, fill]:
                return np.ma.MaskedArray(
                    self.decode(data), self.decode(mask), fill_value=self.decode(fill)
                )
            case ["float", str(digits)]:
                return float.fromhex(digits)
            case ["slice", *limits]:
                return slice(*limits)
            case ["dict", *pairs]:
                return {key: self.decode(item) for key, item in pairs}
            case ["list", *items]:
                return list(map(self.decode, items))
            case ["tuple", *items]:
                return tuple(map(self.decode, items))
            case ["again", int(number)]:
                return self._made[number]
            case [str(tag), *items] if tag in _TUPLES:
                return _TUPLES[tag](*map(self.decode, items))
            case [str(tag), state] if cls := _FITS.get(tag) or _NATIVE.get(tag):
                made = cls.__new__(cls)
                (made.__setstate__ if tag in _NATIVE else made.__dict__.update)(self.decode(state))
                self._made.append(made)
                return made
        raise ValueError("it has an entry of an unknown kind")
