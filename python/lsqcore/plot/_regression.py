"""Pictures of linear, polynomial, robust and nonlinear fits."""

from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.widgets import Slider
from numpy.typing import ArrayLike

from .._arrays import as_real_array, names_of, require_columns
from .._latent_fit import LatentFit
from .._nonlinear_fit import CurveFit
from .._observations import grid_points, is_grid
from .._polyfit import polyfit
from .._regression import Regression
from .._select_degree import DegreeSelection
from ._axes import (
    GUIDE,
    OUTLIER,
    axes_or_new,
    count_along_x,
    log_if_positive,
    plain,
    require,
    require_index,
)

_FITS = "ols, polyfit, robust_fit or curve_fit"
_POINTS: dict[str, Any] = {"color": "0.25", "marker": ".", "linestyle": "none"}


class _Response:
    """One response of a fit, flat."""

    def __init__(self, result: Any, response: int) -> None:
        self._number, self._has_axis = response, np.ndim(result.r2) > 0
        require_index(response, np.size(result.r2), "response")
        self.fitted, self.residuals = (
            self.pick(v).ravel() for v in (result.fitted, result.residuals)
        )
        self.observed = self.fitted + self.residuals
        outliers = getattr(result, "outliers", None)
        self.outliers = (
            np.zeros(len(self.fitted), bool) if outliers is None else self.pick(outliers).ravel()
        )
        names = getattr(result, "_y_names", None)
        self.name = plain(names[response]) if names else "y"

    def pick(self, values: Any) -> Any:
        return values[..., self._number] if self._has_axis else values

    def scatter(self, ax: Any, *coordinates: Any) -> None:
        size = np.clip(200 / np.sqrt(len(self.fitted)), 1, 6)
        ax.plot(*(c[~self.outliers] for c in coordinates), markersize=size, **_POINTS)
        if self.outliers.any():
            ax.plot(*(c[self.outliers] for c in coordinates), **OUTLIER)

    def along(self, x: ArrayLike) -> Any:
        values = as_real_array(x, "x").astype(np.float64)
        if values.size != len(self.fitted):
            raise ValueError(
                f"x must hold one number for each of the {len(self.fitted)} fitted rows, "
                f"got shape {values.shape}"
            )
        return values.ravel()


def _x_label(x: Any) -> str:
    return plain((names_of(x) or ("x",))[0])


def _span(values: Any, count: int) -> Any:
    finite = values[np.isfinite(values)]
    return np.linspace(finite.min(), finite.max(), count)


def fit(
    result: Regression | CurveFit,
    x: ArrayLike,
    *,
    band: Any = "confidence",
    level: float = 0.95,
    response: int = 0,
    label: str = "fit",
    ax: Axes | None = None,
) -> Axes:
    """Draw a fit in one variable over its data, with its band and outliers.

    `x` is that of the fit. `band` is "confidence", None,
    or "prediction" for a row of median weight.
    """
    require(result, (Regression, CurveFit), _FITS)
    one = _Response(result, response)
    along = one.along(x)
    grid = _span(along[~np.isnan(one.observed)], 600)
    points = grid.reshape([-1 if length == len(along) else 1 for length in np.shape(x)])
    curve = one.pick(result.predict(points)).ravel()
    weight = 1.0 if result.weights is None else np.median(result.weights[result.weights > 0])
    limits = None if band is None else result.interval(points, band, level, weights=weight)
    ax = axes_or_new(ax)
    one.scatter(ax, along, one.observed)
    (line,) = ax.plot(grid, curve, label=plain(label))
    if limits is not None:
        name = f"{100 * level:g}% {band}"
        lower, upper = (one.pick(limit).ravel() for limit in limits)
        ax.fill_between(grid, lower, upper, color=line.get_color(), alpha=0.25, lw=0, label=name)
    ax.set(xlabel=_x_label(x), ylabel=one.name)
    ax.legend()
    return ax


def residuals(
    result: Regression | CurveFit | LatentFit,
    x: ArrayLike | None = None,
    *,
    response: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the residuals against the fitted values, or against `x`."""
    require(result, (Regression, CurveFit, LatentFit), f"pls, pcr, {_FITS}")
    one = _Response(result, response)
    along = one.fitted if x is None else one.along(x)
    ax = axes_or_new(ax)
    one.scatter(ax, along, one.residuals)
    ax.axhline(0, **GUIDE)
    ax.set(xlabel=f"fitted {one.name}" if x is None else _x_label(x), ylabel="residual")
    return ax


def observed(
    result: Regression | CurveFit | LatentFit, *, response: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the observed values against the fitted ones."""
    require(result, (Regression, CurveFit, LatentFit), f"pls, pcr, {_FITS}")
    one = _Response(result, response)
    ax = axes_or_new(ax)
    one.scatter(ax, one.fitted, one.observed)
    ends = _span(one.fitted, 2)
    ax.plot(ends, ends, **GUIDE)
    ax.set(xlabel=f"fitted {one.name}", ylabel=f"observed {one.name}")
    return ax


def surface(result: Regression, x: Any, *, response: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a fit in two variables over its data: as contours, or on a 3-D `ax` as a surface.

    `x` is that of the fit. A new figure is 3-D.
    """
    require(result, (Regression,), "ols, polyfit or robust_fit")
    one = _Response(result, response)
    shape = result._fitted.shape[: result._axes]
    columns = grid_points(x, shape).arrays if is_grid(x) else as_real_array(x, "x").T
    if result._model.variables != 2 or len(columns) != 2:
        raise ValueError(
            f"a surface needs a fit and an x of 2 variables, got {result._model.variables}"
        )
    require_columns(x, None if is_grid(x) else result._x_names)
    u, v = map(one.along, columns)
    mesh = np.meshgrid(_span(u, 60), _span(v, 60))
    heights = one.pick(result.predict(np.stack(mesh, -1)))
    canvas: Any = axes_or_new(ax, projection="3d")
    if canvas.name == "3d":
        canvas.plot_surface(*mesh, heights, cmap="viridis", alpha=0.7)
        one.scatter(canvas, u, v, one.observed)
        canvas.set_zlabel(one.name)
        canvas.set_box_aspect(None, zoom=0.85)  # Or the last label falls outside.
    else:
        canvas.figure.colorbar(canvas.contourf(*mesh, heights, 20), ax=canvas, label=one.name)
        one.scatter(canvas, u, v)
    names = [plain(name) for name in result._variable_names]
    canvas.set(xlabel=names[0], ylabel=names[1])
    return cast(Axes, canvas)


def degree_table(selection: DegreeSelection, *, response: int = 0, ax: Axes | None = None) -> Axes:
    """Draw the errors of `select_degree` against the degree, and mark the chosen one."""
    require(selection, (DegreeSelection,), "select_degree")
    require_index(response, np.size(selection.best), "response")
    errors = {"fitted": selection.rss / selection._n, "left out": selection.loo}
    columns = [values.reshape(len(values), -1)[:, response] for values in errors.values()]
    ax = axes_or_new(ax)
    for name, values in zip(errors, columns, strict=True):
        ax.plot(selection.degrees, values, "o-", label=name)
    best = np.atleast_1d(selection.best)[response]
    ax.axvline(best, linestyle="--", label=f"degree {best}", **GUIDE)
    log_if_positive(ax, columns)
    count_along_x(ax, "degree")
    ax.set_ylabel("mean squared error")
    ax.legend()
    return ax


def cutoff_slider(
    x: ArrayLike,
    y: ArrayLike,
    degree: int = 1,
    *,
    cutoff: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a biweight polynomial, with a slider that refits it at another cutoff.

    The slider is kept as ``ax.cutoff_slider``. Its value is the base-10 logarithm of the cutoff.
    """
    if np.ndim(y) != 1:
        raise ValueError(f"y must have shape (n,), got shape {np.shape(y)}")
    squares = polyfit(x, y, degree, nan_policy="omit")
    one = _Response(squares, 0)
    along, size = one.along(x), np.nanmax(abs(one.observed)) or 1.0
    widest = max(np.nanmax(abs(one.residuals)), 1e-9 * size)
    if cutoff is None:
        cutoff = (
            4.685 * polyfit(x, y, degree, loss="biweight", nan_policy="omit").scale or widest / 4
        )
    grid = _span(along, 300)
    canvas = axes_or_new(ax)
    canvas.plot(along, one.observed, **_POINTS)
    canvas.plot(grid, squares(grid), "--", label="least squares")
    (curve,), (rejected,) = canvas.plot([], [], label="biweight"), canvas.plot([], [], **OUTLIER)
    start = np.log10(cutoff)
    bar = canvas.inset_axes((0.12, 1.02, 0.76, 0.05))
    slider = Slider(bar, "cutoff", start - 1, max(start, np.log10(widest)) + 1, valinit=start)

    def refit(value: float) -> None:
        slider.valtext.set_text(f"{10**value:.3g}")
        try:
            robust = polyfit(x, y, degree, loss="biweight", cutoff=10**value, nan_policy="omit")
        except ValueError:  # Too few points lie within so small a cutoff.
            curve.set_data([], [])
            rejected.set_data(along, one.observed)
        else:
            curve.set_data(grid, robust(grid))
            rejected.set_data(along[robust.outliers], one.observed[robust.outliers])

    refit(start)
    slider.on_changed(refit)
    vars(canvas)["cutoff_slider"] = slider  # A widget that nothing refers to stops responding.
    canvas.set(xlabel=_x_label(x), ylabel=one.name)
    canvas.legend()
    return canvas
