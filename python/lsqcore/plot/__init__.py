"""Pictures of fits, by Matplotlib. Each function draws on `ax`, or on a new figure, and returns it.

Components and responses are numbered from 0 in arguments, and components from 1 in the labels.
"""

from ._components import als_loss, correlation_circle, loadings, msep, scores, scree
from ._images import before_after, control_points
from ._regression import cutoff_slider, degree_table, fit, observed, residuals, surface

__all__ = [
    "als_loss",
    "before_after",
    "control_points",
    "correlation_circle",
    "cutoff_slider",
    "degree_table",
    "fit",
    "loadings",
    "msep",
    "observed",
    "residuals",
    "scores",
    "scree",
    "surface",
]
