"""Each picture draws what its result holds."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import lsqcore as lq
from curve_models import decay, noisy_decay
from lsqcore import plot

T, Y = noisy_decay()
SPOILT = np.where(np.arange(60) == 20, 9, Y)
NAMES = [r"$\oops$", "_under", "c"]
TABLE = pd.DataFrame(np.c_[T, np.sin(T), Y], columns=NAMES)
POINTS = np.random.default_rng(0).uniform(0, 19, (12, 2))
IMAGE = np.arange(400.0).reshape(20, 20)


@pytest.fixture
def ax():
    """Rendering it at the end would fail on a name that was taken for a formula."""
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO())


def line(ax, label):
    return next(one.get_xydata() for one in ax.lines if one.get_label().startswith(label))


@pytest.mark.parametrize(
    "make",
    [
        lambda y: lq.polyfit(T, y, 4, loss="biweight"),
        lambda y: lq.curve_fit(decay, T, y, loss="biweight"),
    ],
)
def test_a_fit_with_its_band_and_outliers(make, ax):
    result = make(np.c_[Y, SPOILT])
    assert plot.fit(result, TABLE[NAMES[0]], band="prediction", response=1, ax=ax) is ax
    grid, curve = line(ax, "fit").T
    assert_allclose(curve, result.predict(grid)[:, 1])
    assert_allclose(line(ax, "outliers"), [[T[20], 9]])
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(result.interval(grid, "prediction")[1][:, 1].max())


def test_residuals_and_observed(ax):
    result = lq.pls(TABLE, Y, 1)
    assert_allclose(
        plot.residuals(result, ax=ax).lines[0].get_xydata(), np.c_[result.fitted, result.residuals]
    )
    assert_allclose(plot.observed(result, ax=ax).lines[2].get_xydata(), np.c_[result.fitted, Y])


def test_a_surface_on_a_grid_or_a_table(ax):
    u, v = np.arange(5.0), np.arange(4.0)[:, None]
    assert len(plot.surface(lq.polyfit((u, v), u * v, 2), (u, v), ax=ax).lines[0].get_xdata()) == 20
    solid = plot.surface(lq.ols(TABLE[NAMES[:2]], Y), TABLE[NAMES[:2]])
    assert_allclose(solid.lines[0].get_data_3d()[2], Y)
    solid.figure.savefig(io.BytesIO())
    pyplot.close(solid.figure)


def test_error_curves(ax):
    selection, validation = lq.select_degree(T, Y, 6), lq.cross_validate(TABLE, Y, 2)
    assert_allclose(line(plot.degree_table(selection, ax=ax), "left out")[:, 1], selection.loo)
    assert_allclose(line(plot.msep(validation, ax=ax), "PLS")[:, 1], validation.msep)
    als = lq.als(TABLE, 1)
    assert_allclose(plot.als_loss(als, ax=ax).lines[-1].get_ydata(), als.loss_history)


def test_scree_and_loadings(ax):
    result = lq.pca(TABLE)
    assert_allclose(
        line(plot.scree(result, ax=ax), "cumulative")[:, 1],
        result.explained_variance_ratio.cumsum(),
    )
    bars = plot.loadings(result, components=[1], ax=ax).containers[-1]
    assert_allclose(bars.datavalues, result.components[1])
    assert_allclose(
        plot.loadings(result, [4, 5, 6], ax=ax).lines[-2].get_ydata(), result.components[2]
    )


def test_scores_and_the_correlation_circle(ax):
    result, groups = lq.pca(TABLE), np.array(NAMES * 20)
    plot.scores(result, TABLE, components=(2, 0), color=groups, ax=ax)
    assert_allclose(ax.collections[1].get_offsets(), result.transform(TABLE)[1::3, [2, 0]])
    assert len(ax.get_legend().texts) == 3
    arrows = plot.correlation_circle(result, ax=ax).collections[-1]
    assert_allclose(np.c_[arrows.U, arrows.V], result.correlation[:, :2])


def test_control_points_and_both_pictures(ax):
    result = lq.rectify(IMAGE, POINTS, POINTS**1.05 * [2, -2], 1)
    arrows = plot.control_points(result.mapping, IMAGE, ax=ax).collections[0]
    assert_allclose(np.c_[arrows.U, arrows.V], -result.mapping.residuals)
    before, after = plot.before_after(IMAGE, result, ax=ax).child_axes
    assert before.images[0].get_array().shape[:2] == IMAGE.shape
    assert after.images[0].get_extent()[::3] == pytest.approx(result.geotransform[::3])


def test_the_slider_refits(ax):
    slider = plot.cutoff_slider(T, SPOILT, 6, ax=ax).cutoff_slider
    assert len(line(ax, "outliers")) == 1
    slider.set_val(np.log10(50))
    grid, curve = line(ax, "biweight").T
    assert_allclose(curve, lq.polyfit(T, SPOILT, 6, loss="biweight", cutoff=50)(grid))
    slider.set_val(-9)
    assert len(line(ax, "outliers")) == 60


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.scree(lq.ols(T, Y)), TypeError, "needs a result of pca"),
        (lambda: plot.fit(lq.ols(TABLE, Y), TABLE), ValueError, "one number for each of the 60"),
        (
            lambda: plot.observed(lq.ols(T, Y), response=1),
            ValueError,
            "response must be from 0 to 0",
        ),
        (lambda: plot.scores(lq.pca(TABLE)), ValueError, "X is needed"),
        (lambda: plot.scores(lq.pca(TABLE, 1), TABLE), ValueError, "from 0 to 0, got 1"),
        (lambda: plot.surface(lq.ols(T, Y), T), ValueError, "2 variables"),
    ],
)
def test_a_wrong_argument_opens_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert pyplot.get_fignums() == []
