"""NIST's certified values, and R's figures for the cars data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lsqcore as lq
from oracles import REFERENCE, reference

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]


@pytest.mark.parametrize("name", NIST)
def test_nist(name):
    data = reference(f"nist/linear/{name}.json")
    if data["intercept"] and data["n_predictors"] == 1:
        fit = lq.polyfit(data["x"], data["y"], data["degree"])
        coef, stderr = fit.coef, fit.stderr
    else:
        fit = lq.ols(data["x"], data["y"], intercept=data["intercept"])
        first = 0 if data["intercept"] else 1
        coef, stderr = (
            np.r_[fit.intercept, fit.coef][first:],
            np.r_[fit.intercept_stderr, fit.stderr][first:],
        )
    assert_allclose(coef, data["certified_parameters"], rtol=1e-13)
    assert_allclose(fit.r2, data["r_squared"], rtol=1e-12)
    if data["f_statistic"] is None:  # An exact fit.
        assert stderr.max() < 1e-14
    else:
        assert_allclose(stderr, data["certified_sd"], rtol=1e-12)
        assert_allclose(fit.f_statistic, data["f_statistic"], rtol=1e-12)


NONLINEAR = """Bennett5 BoxBOD Chwirut1 Chwirut2 DanWood ENSO Eckerle4 Gauss1 Gauss2 Gauss3 Hahn1
Kirby2 Lanczos1 Lanczos2 Lanczos3 MGH09 MGH10 MGH17 Misra1a Misra1b Misra1c Misra1d Nelson Rat42
Rat43 Roszman1 Thurber"""


@pytest.mark.parametrize("start", ["start1", "start2", None])
@pytest.mark.parametrize("name", NONLINEAR.split())
def test_nist_nonlinear(name, start):
    data = reference(f"nist/nonlinear/{name}.json")
    names = ", ".join(f"b{j}" for j in range(len(data["start1"])))
    f = eval(f"lambda x, {names}: (lambda b: {data['model']})([{names}])", {"np": np})
    fit = lq.curve_fit(f, data["x"], data["y"], data.get(start))
    assert fit.converged
    assert_allclose(fit.rss, data["residual_sum_of_squares"], rtol=1e-9, atol=1e-22)
    if start is None:  # Like terms may come in any order.
        return
    assert_allclose(fit.params, data["certified_parameters"], rtol=1e-8)
    if name != "Lanczos1":  # Its residuals are as small as the rounding of its data.
        assert_allclose(fit.stderr, data["certified_sd"], rtol=1e-5)


@pytest.fixture
def cars():
    expected = reference("expected/ols_cars.json")
    return pd.read_csv(REFERENCE / expected["table"]), expected


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
@pytest.mark.parametrize("route", ["polyfit", "ols"])
def test_cars(cars, degree, route):
    table, r = cars[0], cars[1]["fits"][f"degree_{degree}"]
    x, new, first = table.speed, np.array(r["predict"]["x"]), int(route == "ols")
    if route == "ols":
        x, new = (np.asarray(values)[:, None] ** np.arange(1, degree + 1) for values in (x, new))
    fit = lq.ols(x, table.dist) if route == "ols" else lq.polyfit(x, table.dist, degree)
    by_term = {
        "coef": (fit.intercept, fit.coef),
        "se": (fit.intercept_stderr, fit.stderr),
        "t": (fit.intercept_tvalue, fit.tvalues),
        "p": (fit.intercept_pvalue, fit.pvalues),
    }
    found = {key: np.r_[pair][1 - first :] for key, pair in by_term.items()} | {
        "confint": fit.conf_int(intercept=True),
        "cov": fit.full_cov,
        "df_residual": fit.dof,
        "r_squared": fit.r2,
        "adj_r_squared": fit.adjusted_r2,
        "f_p": fit.f_pvalue,
        "loglik": fit.log_likelihood,
        "leverage": fit.leverage(x),
    }
    for key in ("sigma", "rss", "f_statistic", "aic", "bic", "fitted", "residuals"):
        found[key] = getattr(fit, key)
    for key, value in found.items():
        assert_allclose(value, r[key], rtol=1e-10, err_msg=key)
    assert_allclose(fit.predict(new), r["predict"]["fit"], rtol=1e-10)
    for kind in ("confidence", "prediction"):
        assert_allclose(np.transpose(fit.interval(new, kind)), r["predict"][kind], rtol=1e-10)


def test_cars_anova(cars):
    table, r = cars
    selection = lq.select_degree(table.speed, table.dist, 4, criterion="f")
    assert selection.best == 1
    assert_allclose(selection.rss, r["anova_sequential"]["rss"], rtol=1e-10)
    for row in r["anova_pairwise"]:
        test = lq.f_test(*(lq.polyfit(table.speed, table.dist, d) for d in row["degrees"]))
        step = row["degrees"][1]
        assert_allclose(test[:2], [row["f"], row["p"]], rtol=1e-10)
        assert_allclose([selection.f_statistic[step], selection.pvalue[step]], test[:2], rtol=1e-10)
