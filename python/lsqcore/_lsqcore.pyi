from collections.abc import Callable
from typing import Any, Final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._runtime import BuildInfo

__version__: str
MAX_THREADS: int
_Listener = Callable[[float], None] | None

def lstsq(
    a: NDArray[Any], b: NDArray[Any], weights: NDArray[Any] | None, rcond: float | None
) -> tuple[Any, Any, Any, Any]: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def build_info() -> BuildInfo: ...
def swap_listener(listener: _Listener, /) -> _Listener: ...
def measure_peak_flops() -> float: ...

MAX_DEGREE: int

_Floats = NDArray[np.float64]
_Outputs = tuple[_Floats, _Floats] | None
_Arrays = tuple[NDArray[Any], ...]

class TooFewPoints(ValueError): ...

@type_check_only
class Model:
    variables: Final[int]
    has_constant: Final[bool]
    terms: Final[int]
    responses: Final[int]
    aliased: Final[list[int]]
    powers: Final[NDArray[np.intc]]
    variable_sizes: Final[_Floats]
    def covariance_root(self) -> _Floats: ...
    def coefficients(self) -> _Floats: ...
    def standard_errors(self) -> _Floats: ...
    def predict(self, x: _Arrays, axes: int, allow_nan: bool, /) -> _Floats: ...
    def leverage(self, x: _Arrays, axes: int, allow_nan: bool, /) -> _Floats: ...

class LinearModel(Model):
    observations: Final[int]
    rank: Final[int]
    rss: Final[_Floats]
    residual_norms: Final[_Floats]
    explained_norms: Final[_Floats]
    def singular_values(self) -> _Floats: ...

class RobustModel(Model):
    outlier_weight: Final[float]
    scales: Final[_Floats]
    observations: Final[NDArray[np.intp]]
    ranks: Final[NDArray[np.intp]]
    iterations: Final[NDArray[np.intc]]
    converged: Final[NDArray[np.intc]]
    all_converged: Final[bool]
    any_exact: Final[bool]
    def aliased_in(self, response: int, /) -> list[int]: ...

def ols(
    x: _Arrays,
    y: NDArray[Any],
    weights: NDArray[Any] | None,
    axes: int,
    out: _Outputs,
    intercept: int,
    /,
) -> tuple[LinearModel, _Floats, _Floats]: ...
def polyfit(
    x: _Arrays,
    y: NDArray[Any],
    weights: NDArray[Any] | None,
    axes: int,
    out: _Outputs,
    degree: int,
    caps: list[int],
    /,
) -> tuple[LinearModel, _Floats, _Floats]: ...
def robust_fit(
    x: _Arrays,
    y: NDArray[Any],
    weights: NDArray[Any] | None,
    axes: int,
    settings: tuple[Any, ...],
    intercept: int,
    /,
) -> tuple[RobustModel, _Floats, _Floats, _Floats]: ...
def robust_polyfit(
    x: _Arrays,
    y: NDArray[Any],
    weights: NDArray[Any] | None,
    axes: int,
    settings: tuple[Any, ...],
    degree: int,
    caps: list[int],
    /,
) -> tuple[RobustModel, _Floats, _Floats, _Floats]: ...
def biweight(residuals: NDArray[Any], cutoff: float, /) -> _Floats: ...

class Mapping:
    def to_source(self, points: NDArray[Any], /) -> _Floats: ...
    def to_target(self, points: NDArray[Any], /) -> _Floats: ...
    def warp(
        self,
        image: NDArray[Any],
        out: NDArray[Any],
        taps: int,
        border: int,
        nodata: float | None,
        fill: float | None,
        antialias: bool,
        geotransform: list[float] | None,
        /,
    ) -> bool: ...
    def covering_grid(
        self,
        height: int,
        width: int,
        resolution: list[float] | None,
        bounds: list[float] | None,
        max_pixels: float | None,
        /,
    ) -> tuple[tuple[int, int], list[float], bool]: ...

def fit_mapping(
    source: _Floats,
    target: _Floats,
    weights: _Floats,
    degree: int | None,
    y_up: bool | None,
    loss: int | None,
    seed: int,
    first_centre: float,
    /,
) -> tuple[Mapping, _Floats, _Floats, _Floats, NDArray[np.intc], bool, bool]: ...

class Subspace:
    samples: Final[int]
    mean: Final[_Floats]
    scale: Final[_Floats]
    deviations: Final[_Floats]
    components: Final[_Floats]
    axis_deviations: Final[_Floats]
    residual_deviation: Final[float]
    def keep_axes(self, axes: int, /) -> None: ...
    def transform(
        self, x: NDArray[Any], axes: int, nodata: float | None, nan: bool, with_distances: bool, /
    ) -> tuple[_Floats, _Floats]: ...
    def inverse_transform(self, scores: NDArray[Any], /) -> _Floats: ...

def pca(
    x: NDArray[Any], axes: int | None, standardise: bool, nodata: float | None, nan: bool, /
) -> Subspace: ...
def als(
    x: NDArray[Any],
    axes: int,
    centre: bool,
    max_iter: int,
    tol: float,
    seed: int,
    nodata: float | None,
    /,
) -> tuple[Subspace, _Floats, bool]: ...

class LatentModel:
    samples: Final[int]
    x_mean: Final[_Floats]
    x_scale: Final[_Floats]
    y_mean: Final[_Floats]
    y_scale: Final[_Floats]
    x_norms: Final[_Floats]
    y_norms: Final[_Floats]
    weights: Final[_Floats]
    rotations: Final[_Floats]
    x_loadings: Final[_Floats]
    y_loadings: Final[_Floats]
    score_norms: Final[_Floats]
    residual_norms: Final[_Floats]
    def keep_components(self, count: int, /) -> None: ...
    def slopes(self, count: int, /) -> _Floats: ...
    def predict(self, x: NDArray[Any], count: int, allows_nan: bool, /) -> _Floats: ...
    def transform(
        self, x: NDArray[Any], count: int, allows_nan: bool, with_distances: bool, /
    ) -> tuple[_Floats, _Floats]: ...

_LatentSettings = tuple[int, int, float, bool, bool]

def latent_fit(
    x: NDArray[Any], y: NDArray[Any], settings: _LatentSettings, /
) -> tuple[LatentModel, _Floats]: ...
def cross_validate(
    x: NDArray[Any],
    y: NDArray[Any],
    folds: NDArray[Any],
    settings: _LatentSettings,
    with_x_errors: bool,
    /,
) -> tuple[LatentModel, _Floats, _Floats]: ...

OPERATIONS: dict[str, int]
MOST_FORMULA_STEPS: int
MOST_CURVE_PARAMETERS: int

class Record:
    def __init__(self, rows: int, parameters: int, steps: list[Any], result: int, /) -> None: ...
    @property
    def size(self) -> int: ...
    def reproduces(self, parameters: _Floats, values: NDArray[Any], /) -> bool: ...

def curve_fit(
    model: Record | tuple[Any, ...],
    y: NDArray[Any],
    start: _Floats | None,
    weights: _Floats | None,
    lower: list[float],
    upper: list[float],
    loss: int | None,
    cutoff: float | None,
    starts: int | None,
    max_iter: int,
    seed: int,
    omit: bool,
    ranges: list[tuple[float, float]],
    /,
) -> tuple[Any, ...]: ...
def curve_errors(
    model: Record | tuple[Any, ...],
    rows: int,
    curves: int,
    values: list[float],
    inseparable: list[int],
    roots: _Floats,
    lower: list[float],
    upper: list[float],
    /,
) -> _Floats: ...
def degree_table(
    x: _Arrays,
    y: NDArray[Any],
    weights: NDArray[Any] | None,
    axes: int,
    degree: int,
    caps: list[int],
    /,
) -> tuple[int, NDArray[np.intp], _Floats, _Floats]: ...
def polynomial_powers(variables: int, degree: int, caps: list[int], /) -> NDArray[np.intc]: ...

class Accumulator:
    variables: Final[int]
    responses: Final[int]
    samples: Final[int]
    def __init__(self) -> None: ...
    @staticmethod
    def of(x: _Arrays, y: NDArray[Any], weights: _Floats | None, /) -> Accumulator: ...
    def merged(self, other: Accumulator, /) -> Accumulator: ...
    def with_response(self, response: int | None, /) -> Accumulator: ...
    def ols(self, intercept: int, /) -> LinearModel: ...
    def pca(self, axes: int | None, standardise: bool, /) -> Subspace: ...
    def latent_fit(self, settings: _LatentSettings, /) -> LatentModel: ...

def f_tail(statistic: Any, numerator_dof: Any, denominator_dof: Any, /) -> Any: ...
def t_critical(level: Any, dof: Any, /) -> Any: ...
