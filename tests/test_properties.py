"""What holds in every family: the answer follows the data only as the mathematics says."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import generated_calls
import lsqcore as lq


def ones_and(x):
    return np.c_[np.ones(len(x)), x]


def bump(x, level, height, slope):
    return level + height * np.tanh(slope * (x[:, 0] - x[:, 0].mean()) / np.ptp(x[:, 0]))


def by_mapping(x, y, **options):
    return lq.fit_mapping(np.c_[y, 9 * x[:, 1]], x[:, :2], 1, **options).to_source(x[:, :2])[:, 0]


# Each gives the fitted values. None of these may depend on a variable's units or origin.
WEIGHTED = {
    "lstsq": lambda x, y, **kw: sum(ones_and(x).T * lq.lstsq(ones_and(x), y, **kw).x[:, None]),
    "ols": lambda x, y, **kw: lq.ols(x, y, **kw).fitted,
    "polyfit": lambda x, y, **kw: lq.polyfit(x, y, 2, **kw).fitted,
    "chunks": lambda x, y, weights=None: lq.Accumulator().update(x, y, weights).ols().predict(x),
    "curve_fit": lambda x, y, **kw: lq.curve_fit(bump, np.asarray(x), y, **kw).fitted,
}
REGRESSIONS = WEIGHTED | {
    "select_degree": lambda x, y: lq.select_degree(x, y, 2).fit.fitted,
    "huber": lambda x, y: lq.robust_fit(x, y, loss="huber", method="m").fitted,
    "mm": lambda x, y: lq.robust_fit(x, y).fitted,
    "robust_curve": lambda x, y: lq.curve_fit(bump, np.asarray(x), y, loss="cauchy").fitted,
    "pls": lambda x, y: lq.pls(x, y, 2, scale=True).fitted,
    "pcr": lambda x, y: lq.pcr(x, y, 2, scale=True).fitted,
    "cross_validate": lambda x, y: lq.cross_validate(x, y, 2, cv="loo", scale=True).predictions[
        :, 2
    ],
}
# Each gives one number for each row, which follows a common unit of the variables.
SUBSPACES = {
    "pca": lambda x: abs(lq.pca(x, 2).transform(x)[:, 1]),
    "ppca": lambda x: abs(lq.ppca(x, 1).transform(x)[:, 0]),
    "als": lambda x: abs(lq.als(x, 1).scores[:, 0]),
    "chunks": lambda x: abs(lq.Accumulator().update(x).pca(2).transform(x)[:, 1]),
}
seeds = pytest.mark.parametrize("seed", range(4))


def table(seed):
    """Small whole numbers, which every dtype holds exactly."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(60, 400))
    x = np.round(rng.normal(0, [20, 9, 4], (n, 3)) + rng.normal(0, 5, (n, 1)))
    return rng, x, np.round(60 * np.tanh(x[:, 0] / 20) + x[:, 1] + rng.normal(0, 3, n))


@seeds
@pytest.mark.parametrize("name", REGRESSIONS)
def test_units_origins_and_order(name, seed):
    rng, x, y = table(seed)
    fit, order = REGRESSIONS[name], rng.permutation(len(y))
    units, unit = 10.0 ** rng.uniform(-30, 30, 3), 10.0 ** rng.uniform(-30, 30)
    moved = fit((np.add(x, [1e6, -1e4, 0]) * units)[order], ((y + 1e5) * unit)[order])
    assert_allclose(moved / unit - 1e5, fit(x, y)[order], atol=2e-4 if name == "mm" else 1e-5)


@seeds
@pytest.mark.parametrize("name", SUBSPACES)
def test_subspaces_under_a_unit_an_origin_and_any_order(name, seed):
    rng, x, _ = table(seed)
    fit, order, unit = SUBSPACES[name], rng.permutation(len(x)), 10.0 ** rng.uniform(-30, 30)
    assert_allclose(fit((x[order, ::-1] + 1e6) * unit) / unit, fit(x)[order], atol=1e-5)


@seeds
@pytest.mark.parametrize("name", [*WEIGHTED, "mapping"])
def test_a_weight_of_two_is_a_repeated_row(name, seed):
    rng, x, y = table(seed)
    counts = np.r_[1, rng.integers(0, 3, len(y) - 1)]
    rows = np.repeat(np.arange(len(y)), counts)
    fit = WEIGHTED.get(name, by_mapping)
    if name == "curve_fit":  # The model must not change with the rows.

        def fit(x, y, **options):
            return lq.curve_fit(
                lambda t, a, b, c: a + b * np.tanh(c * t), x[:, 0], y, **options
            ).fitted

    assert_allclose(fit(x, y, weights=counts)[rows], fit(x[rows], y[rows]), atol=1e-7)


HOLDERS = [
    np.asfortranarray,
    lambda v: v.astype("f4"),
    lambda v: v.astype(">i2"),
    lambda v: np.repeat(v[::-1], 2, 0)[::-2],
    lambda v: v.tolist(),
    lambda v: pd.DataFrame(v) if v.ndim > 1 else pd.Series(v),
]


@pytest.mark.parametrize("hold", HOLDERS)
def test_layout_and_dtype_change_no_bit(hold):
    _, x, y = table(0)
    for name, fit in REGRESSIONS.items():
        assert_array_equal(fit(hold(x), hold(y)), fit(x, y), name)
    for name, fit in SUBSPACES.items():
        assert_array_equal(fit(hold(x)), fit(x), name)


@pytest.mark.parametrize("first", range(0, 3000, 500))
def test_generated_calls(first):
    refused = [generated_calls.run(seed)[1] for seed in range(first, first + 500)]
    assert 0.1 < np.mean(refused) < 0.8


@pytest.mark.parametrize("seed", [7379, 8155, 11433, 12937, 24981, 66577, 132943, 171159])
def test_generated_calls_that_are_rare(seed):
    assert generated_calls.run(seed)[0] == generated_calls.CALLS[seed % 9].__name__
