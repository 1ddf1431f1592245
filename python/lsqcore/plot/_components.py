"""Pictures of PCA, ALS, PLS and PCR."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from .._cross_validate import CrossValidation
from .._latent_fit import LatentFit
from .._subspace_fit import AlsFit, SubspaceFit
from ._axes import GUIDE, axes_or_new, count_along_x, log_if_positive, plain, require, require_index

Components = SubspaceFit | LatentFit
_MOST_NAMED = 30


def _shares(result: Components) -> Any:
    require(result, (SubspaceFit, LatentFit), "pca, als, ppca, pls or pcr")
    return (
        result.x_variance_ratio
        if isinstance(result, LatentFit)
        else result.explained_variance_ratio
    )


def _labels(result: Components, components: Sequence[int]) -> list[str]:
    shares = _shares(result)
    for k in components:
        require_index(k, len(shares), "each of components")
    return [f"component {k + 1} ({shares[k]:.1%})" for k in components]


def _plane(ax: Axes | None, result: Components, components: tuple[int, int]) -> Axes:
    across, up = _labels(result, components)
    ax = axes_or_new(ax)
    ax.axhline(0, **GUIDE)
    ax.axvline(0, **GUIDE)
    ax.set(xlabel=across, ylabel=up)
    return ax


def scree(result: Components, *, ax: Axes | None = None) -> Axes:
    """Draw each component's share of the inertia, and their running sum; for PLS also that of y."""
    shares = _shares(result)
    numbers = np.arange(1, len(shares) + 1)
    ax = axes_or_new(ax)
    ax.bar(numbers, shares, label="each")
    ax.plot(numbers, shares.cumsum(), ".-", color="C1", label="cumulative")
    if isinstance(result, LatentFit):
        ax.plot(
            numbers, result.y_variance_ratio.cumsum(), ".-", color="C2", label="cumulative, of y"
        )
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    count_along_x(ax, "component")
    ax.set(ylabel="share of the inertia", ylim=(0, 1.05))
    ax.legend()
    return ax


def scores(
    result: Components,
    X: ArrayLike | None = None,
    *,
    components: tuple[int, int] = (0, 1),
    color: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the samples of `X` on two components. For `als`, `pls` and `pcr`, `X` may be left out.

    `color` has an entry for each sample: numbers get a colour bar, and other labels a legend.
    """
    _labels(result, components)
    if X is not None:
        values = result.transform(X)
    elif isinstance(result, AlsFit | LatentFit):
        values = result.scores if isinstance(result, AlsFit) else result.x_scores
    else:
        raise ValueError("X is needed, because this fit keeps no scores")
    if isinstance(result, SubspaceFit):
        values = np.moveaxis(values, result._channel_axis, -1)
    across, up = (values[..., k].ravel() for k in components)
    groups = None if color is None else np.ravel(color)
    if groups is not None and len(groups) != len(across):
        raise ValueError(
            f"color must have {len(across)} entries, one for each sample, got {len(groups)}"
        )
    ax = _plane(ax, result, components)
    size = float(np.clip(4000 / len(across), 1, 24))
    if groups is None:
        ax.scatter(across, up, size)
    elif groups.dtype.kind in "fiu":
        ax.figure.colorbar(ax.scatter(across, up, size, groups), ax=ax)
    else:
        names = groups.astype(str)
        for name in dict.fromkeys(names.tolist()):
            ax.scatter(across[names == name], up[names == name], size, label=plain(name))
        ax.legend()
    return ax


def loadings(
    result: Components,
    x: ArrayLike | None = None,
    *,
    components: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first three components, or those given, across the variables.

    `x` places the variables, as wavelengths do. Without it, a few variables get named bars.
    """
    chosen = list(range(min(3, len(_shares(result)))) if components is None else components)
    labels = _labels(result, chosen or [0])
    values = (result.x_loadings.T if isinstance(result, LatentFit) else result.components)[chosen]
    places = np.arange(values.shape[1]) if x is None else np.asarray(x)
    ax = axes_or_new(ax)
    if x is None and len(places) <= _MOST_NAMED:
        width = 0.8 / len(chosen)
        for k, (row, label) in enumerate(zip(values, labels, strict=True)):
            ax.bar(places - 0.4 + (k + 0.5) * width, row, width, label=label)
        ax.set_xticks(
            places, map(plain, result.names), rotation=45, ha="right", rotation_mode="anchor"
        )
    else:
        for row, label in zip(values, labels, strict=True):
            ax.plot(places, row, label=label)
        ax.set_xlabel("variable")
    ax.axhline(0, **GUIDE)
    ax.set_ylabel("loading")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.1 * len(chosen) * (high - low))  # Room for the legend.
    ax.legend(loc="upper right")
    return ax


def correlation_circle(
    result: SubspaceFit, *, components: tuple[int, int] = (0, 1), ax: Axes | None = None
) -> Axes:
    """Draw each variable's correlations with two components. Up to 30 are named."""
    require(result, (SubspaceFit,), "pca, als or ppca")
    ax = _plane(ax, result, components)
    ax.add_patch(Circle((0, 0), 1, fill=False, **GUIDE))
    tips = result.correlation[:, list(components)]
    ax.quiver(
        *np.zeros_like(tips.T),
        *tips.T,
        angles="xy",
        scale_units="xy",
        scale=1,
        color="C0",
        width=0.004,
    )
    if len(tips) <= _MOST_NAMED:
        for name, (across, up) in zip(result.names, tips, strict=True):
            side = "left" if across >= 0 else "right"
            ax.text(1.03 * across, 1.03 * up, plain(name), ha=side, va="center")
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    return ax


def als_loss(result: AlsFit, *, ax: Axes | None = None) -> Axes:
    """Draw the loss of `als` after each half step."""
    require(result, (AlsFit,), "als")
    ax = axes_or_new(ax)
    ax.plot(np.arange(1, len(result.loss_history) + 1), result.loss_history, ".-")
    log_if_positive(ax, result.loss_history)
    count_along_x(ax, "half step")
    ax.set_ylabel("loss")
    return ax


def msep(*validations: CrossValidation, response: int = 0, ax: Axes | None = None) -> Axes:
    """Draw the error curve of each `cross_validate`, with a ring at its best model."""
    for validation in validations or (None,):
        require(validation, (CrossValidation,), "cross_validate")
    tables = [validation.msep.reshape(len(validation.msep), -1) for validation in validations]
    require_index(response, min(table.shape[1] for table in tables), "response")
    ax = axes_or_new(ax)
    for validation, table in zip(validations, tables, strict=True):
        errors, best = table[:, response], validation.best
        (line,) = ax.plot(errors, ".-", label=f"{validation.fit.model.upper()}, best {best}")
        ax.plot(best, errors[best], "o", markersize=11, fillstyle="none", color=line.get_color())
        log_if_positive(ax, errors)
    count_along_x(ax, "components")
    ax.set_ylabel("MSEP")
    ax.legend()
    return ax
