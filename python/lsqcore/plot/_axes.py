"""What the pictures share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._summary import printable

OUTLIER: dict[str, Any] = {"color": "C3", "marker": "x", "linestyle": "none", "label": "outliers"}
GUIDE: dict[str, Any] = {"color": "grey", "linewidth": 0.8, "zorder": 0}


def axes_or_new(ax: Axes | None, **options: Any) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # Programs that bring their own figures never load it.

    new: Axes = plt.figure(layout="constrained").add_subplot(**options)
    return new


def plain(name: str) -> str:
    """A user's name, in a form that Matplotlib shows as it is, even in a legend."""
    return " " * name.startswith("_") + printable(name).replace("$", r"\$")


def require(value: Any, kinds: tuple[type, ...], what: str) -> None:
    if not isinstance(value, kinds):
        raise TypeError(f"this picture needs a result of {what}, got {type(value).__name__}")


def count_along_x(ax: Axes, label: str) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel(label)


def log_if_positive(ax: Axes, values: Any) -> None:
    shown = np.asarray(values)[np.isfinite(values)]
    if shown.size and shown.max() > 20 * shown.min() > 0:
        ax.set_yscale("log")


def require_index(index: int, count: int, name: str) -> None:
    if index not in range(count):
        raise ValueError(f"{name} must be from 0 to {count - 1}, got {index!r}")
