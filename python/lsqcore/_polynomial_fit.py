"""The results of `polyfit`."""

from typing import Any

import numpy as np

from ._arrays import FloatArray
from ._linear_fit import LinearFit
from ._observations import Points, grid_points, is_grid
from ._regression import Regression
from ._results import public, statistic
from ._robust_fit import RobustFit


class _Polynomial(Regression):
    _X_NAME = "x"
    _TAKES_GRIDS = True

    @statistic
    def powers(self) -> Any:
        """The power of each variable in each term: ``(terms, d)``, by rising total degree."""
        return self._model.powers.astype(int).reshape(-1, self._model.variables)

    @statistic
    def degree(self) -> int:
        """The highest total degree of any term."""
        return int(self.powers[-1].sum())

    @statistic
    def names(self) -> tuple[str, ...]:
        def name(powers: list[int]) -> str:
            pairs = zip(self._variable_names, powers, strict=True)
            return "*".join(f"{v}^{k}" if k > 1 else v for v, k in pairs if k) or "(Intercept)"

        return tuple(map(name, self.powers.tolist()))

    def _term_sizes(self) -> FloatArray:
        sizes: FloatArray = np.prod(self._model.variable_sizes**self.powers, axis=1)
        return sizes

    def _new_points(self, x: Any) -> tuple[Points, tuple[int, ...]]:
        if not is_grid(x):
            return super()._new_points(x)
        points = grid_points(x)
        return points, points.shape if any(np.ndim(item) for item in x) else ()

    def __call__(self, *x: Any) -> Any:
        if len(x) not in (1, self._model.variables):
            raise TypeError(f"the fit has {self._model.variables} variable(s), got {len(x)} arrays")
        return self.predict(x[0] if len(x) == 1 else x)


@public
class PolynomialFit(_Polynomial, LinearFit):
    """A `LinearFit` whose `coef` go with `powers`: the constant is ``coef[0]``, not `intercept`.

    Calling it is `predict`, and also takes one array for each variable: ``fit(u, v)``.
    """


@public
class RobustPolynomialFit(_Polynomial, RobustFit):
    """A `RobustFit` with the `powers` and the calls of a `PolynomialFit`."""
