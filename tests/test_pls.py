"""PLS, PCR and SIMPLS against R, Octave, scikit-learn and their definitions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression

import lsqcore as lq
from oracles import REFERENCE, ROOT, assert_close, exact_lstsq, reference, with_singular_values

each_model = pytest.mark.parametrize("model", ["pls", "pcr"])
each_shape = pytest.mark.parametrize(("n", "p"), [(300, 12), (40, 30), (25, 700)])


def table(name):
    data = reference(f"expected/{name}.json")
    frame = pd.read_csv(REFERENCE / data["table"])
    x = frame[data["x_names"]] if isinstance(data["x_names"], list) else frame.filter(like="NIR")
    return x, frame[data["y_names"]], data


def sample(rng, n, p, q):
    x = rng.standard_normal((n, p)) / np.arange(1, p + 1) ** 0.5 + 10
    return x, x[:, :8] @ rng.standard_normal((8, q)) + 0.3 * rng.standard_normal((n, q))


@each_model
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", ["gasoline", "oliveoil"])
def test_agrees_with_r(name, scale, model):
    x, y, data = table(f"pls_{name}")
    program = "oscorespls" if model == "pls" else "pcr"
    expected, k = data["fits"][f"{program}_{'scaled' if scale else 'unscaled'}"], data["ncomp"]
    fit = getattr(lq, model)(x, y, k, scale=scale)
    for j in range(1, k + 1):
        coef, intercept = fit.coefficients(j)
        assert_close(np.vstack([intercept, coef]).T, expected["coef"][j - 1], 1e-9)
    assert_allclose(100 * fit.x_variance_ratio, expected["x_explained_percent"], rtol=1e-8)
    assert_allclose(100 * fit.r2, expected["y_explained_percent_cumulative"][-1], rtol=1e-9)
    labels = np.repeat(range(10), list(map(len, data["segments_10"])))
    for cv, key, first in (("loo", "rmsep_loo", 0), (labels, "rmsep_10_segments", 1)):
        result = lq.cross_validate(x, y, k, model=model, cv=cv, scale=scale)
        assert_allclose(result.rmsep[first:], expected[key][first:], rtol=1e-9)


def test_two_components_of_gasoline():
    x, y, _ = table("pls_gasoline")
    assert [round(fit(x, y.iloc[:, 0], 2).r2, 6) for fit in (lq.pls, lq.pcr)] == [
        0.946624,
        0.196222,
    ]


@pytest.mark.parametrize("name", ["gasoline", "oliveoil"])
def test_plsregress_agrees_with_octave(name):
    x, y, data = table(f"plsregress_{name}")
    result, expected = lq.plsregress(x, y, data["ncomp"]), data | data["derived"]
    signs = np.sign(np.sum(result.XS * expected["XS"], axis=0))
    assert_close(result.XS.T @ result.XS, np.eye(data["ncomp"]), 1e-12)
    for key in ("XL", "YL", "XS", "YS"):  # Octave's own scores are orthogonal only to about 1e-8.
        assert_close(getattr(result, key) * signs, expected[key], 1e-8)
    for key in ("PCTVAR", "MSE"):
        assert_close(getattr(result, key), expected[key], 1e-9)
    assert_close(result.stats.W * signs, expected["W"], 1e-6)
    assert_close(y.to_numpy() - result.stats.Yresiduals, expected["fitted"], 1e-7)
    assert_close(result.BETA, expected["BETA"], 1e-6)
    if data["ncomp"] == x.shape[1]:  # Least squares then shows that the difference is Octave's.
        a = np.column_stack([np.ones(len(x)), x])
        assert_close(result.BETA.T, [exact_lstsq(a, one)[0] for one in y.to_numpy().T], 1e-11)


@each_shape
@pytest.mark.parametrize("q", [1, 3, 40])
@pytest.mark.parametrize("scale", [False, True])
def test_pls_is_nipals(rng, n, p, q, scale):
    x, y = sample(rng, n, p, q)
    fit = lq.pls(x, y, 4, scale=scale, scale_y=scale)
    theirs = PLSRegression(4, scale=scale, tol=1e-26, max_iter=50_000).fit(x, y)
    signs = np.sign(np.sum(fit.x_weights * theirs.x_weights_, axis=0))
    for name in ("x_weights", "x_loadings", "y_loadings", "x_scores", "y_scores", "x_rotations"):
        assert_close(getattr(fit, name) * signs, getattr(theirs, f"{name}_"), 1e-9)
    assert_close(fit.coef, theirs.coef_.T, 1e-9)
    for predicted in (fit.predict(x), fit.fitted, x @ fit.coef + fit.intercept):
        assert_close(predicted, theirs.predict(x), 1e-9)


@each_model
@each_shape
def test_diagnostics_equal_their_definitions(rng, model, n, p):
    x, y = sample(rng, n + 3, p, 2)
    new, x, y = x[:3], x[3:], y[3:]
    fit = getattr(lq, model)(x, y, 5, scale=True)
    gram = fit.x_scores.T @ fit.x_scores
    assert_close(gram, np.diag(np.diag(gram)), 1e-13)
    scores, scaled = fit.transform(new), (new - x.mean(0)) / x.std(0, ddof=1)
    assert_allclose(fit.hotelling_t2(new), (scores**2 / fit.x_scores.var(0, ddof=1)).sum(1))
    assert_allclose(fit.q_residuals(new), ((scaled - scores @ fit.x_loadings.T) ** 2).sum(1))
    explained = np.diag(gram) * (fit.y_loadings**2).sum(0)
    assert_allclose(fit.y_variance_ratio, explained / y.var(0).sum() / n)
    assert_allclose(fit.vip**2, p * fit.x_weights**2 @ explained / explained.sum())
    assert_allclose(fit.r2, 1 - fit.residuals.var(0) / y.var(0))
    assert_allclose(fit.standardized_coef, fit.coef * x.std(0)[:, None] / y.std(0), atol=1e-14)
    assert_allclose(fit.predict(new[0], 2), getattr(lq, model)(x, y, 2, scale=True).predict(new)[0])
    by_share = getattr(lq, model)(x, y, fit.x_variance_ratio[:3].sum() - 1e-6, scale=True)
    assert by_share.n_components == 3


@each_model
@pytest.mark.parametrize("n", [12, 60])
def test_all_components_give_least_squares(rng, model, n):
    x, y = with_singular_values(rng, n, 8, np.logspace(0, -7, 8)), rng.standard_normal(n)
    expected = exact_lstsq(np.column_stack([np.ones(n), x]), y)[0][1:]
    assert_close(getattr(lq, model)(x, y, 8).coef, expected, 1e-7)


@each_model
@each_shape
@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("scale", [False, True])
def test_it_stops_at_the_rank(rng, model, n, p, offset, scale):
    x, y = (
        rng.standard_normal((n, 2)) @ rng.standard_normal((2, p)) + offset,
        rng.standard_normal(n),
    )
    x[:, 3] = 0.1
    fit = getattr(lq, model)(x, y, 5, scale=scale)
    assert fit.n_components == 2
    assert abs(fit.coef).max() < 1
    assert fit.coef[3] == 0
    assert_array_equal(fit.predict(x, 5), fit.predict(x))
    msep = lq.cross_validate(x, y, 5, model=model, scale=scale, cv=5).msep
    assert_array_equal(msep[3:], msep[2])


@each_model
@each_shape
def test_units_layout_threads_and_gaps(rng, restore_threads, model, n, p):
    run, (x, y) = getattr(lq, model), sample(rng, n, p, 2)
    fit = run(x, y, 4)
    lq.set_num_threads(1 if lq.get_num_threads() > 1 else 3)
    assert_array_equal(run(np.asfortranarray(x), np.asfortranarray(y), 4).coef, fit.coef)
    for unit in (1e-160, 1e160):
        assert_close(run(x * unit, y * unit, 4).coef, fit.coef, 1e-9)
    units = 10.0 ** rng.uniform(-100, 100, p)
    assert_close(run(x * units, y, 4, scale=True).fitted, run(x, y, 4, scale=True).fitted, 1e-9)
    x, y = np.vstack([x, x[:2]]), np.vstack([y, y[:2]])
    x[-1, 3] = y[-2, 1] = np.nan
    omitted = run(x, y, 4, nan_policy="omit")
    assert_array_equal(omitted.coef, fit.coef)
    assert np.isnan(omitted.residuals[-2:]).all()
    with pytest.raises(ValueError, match=f"X must be finite, but row {n + 1}"):
        run(x, y, 4)


@pytest.mark.parametrize("least", [1e-1, 1e-6])
def test_tall_data_are_squared_only_where_that_is_harmless(rng, least):
    x = with_singular_values(rng, 3000, 50, np.geomspace(1, least, 50))
    y = x.sum(axis=1) + rng.standard_normal(3000) / 50
    assert_close(lq.pcr(x, y, 50).coef, lq.ols(x, y).coef, 1e-9)
    labels = np.arange(3000) % 3
    expected = lq.pls(x[labels > 0], y[labels > 0], 9).predict(x[::3])
    assert_close(lq.cross_validate(x, y, 9, cv=labels).predictions[::3, 9], expected, 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_indicators_and_repeated_columns_end_at_least_squares(seed):
    rng = np.random.default_rng(seed)
    y, t = rng.standard_normal((2, 100))
    for x in (
        np.eye(40)[rng.integers(0, 40, 100)],
        np.eye(10)[np.arange(100) % 10],
        np.c_[t, t, 0 * t + 1],
    ):
        expected = np.linalg.lstsq(x - x.mean(0), y, rcond=1e-10)[0]
        assert_close(lq.pls(x, y, 40).coef, expected, 1e-8)
        assert_close(lq.plsregress(x, y).BETA[1:, 0], expected, 1e-8)
    assert lq.pls(x, y, 3).n_components == 1


def test_an_orthogonal_design_needs_one_component(rng):
    x = np.indices([2] * 4).reshape(4, -1).T
    for noise in (0, 1e-3, 1):
        assert lq.pls(x, x @ [1, 2, 3, 4] + noise * rng.standard_normal(16), 4).n_components == 1


@each_model
def test_a_column_that_is_constant_but_for_rounding(rng, model):
    (x, y), run = sample(rng, 30, 9, 1), getattr(lq, model)
    fit = run(np.c_[x, rng.dirichlet(np.ones(4), 30).sum(1)], y, 3, scale=True)
    assert_close(fit.coef, np.append(run(x, y, 3, scale=True).coef, [[0]], 0), 1e-12)


def test_a_constant_response_needs_no_component(rng):
    fit = lq.pls(x := rng.random((9, 4)), np.full(9, 0.1), 3)
    assert (fit.n_components, fit.intercept, fit.r2) == (0, 0.1, 1)
    assert not np.any([fit.coef, fit.vip])
    assert_array_equal(fit.predict(x), 0.1)
    assert_allclose(fit.q_residuals(x), ((x - x.mean(0)) ** 2).sum(1))


def pickled_result():
    x = np.cos(np.arange(40.0) ** 2).reshape(10, 4)
    return x, lq.cross_validate(x, x @ [1, 2, 3, 4] + x[:, 0] ** 2, 3, cv="loo", scale=True)


def test_pickles_of_format_1_still_open():
    """The fixture holds `pickled_result()`, and must never be written again."""
    x, old = pickle.loads((ROOT / "tests" / "fixtures" / "format_1_latent.pickle").read_bytes())
    new = pickled_result()[1]
    assert_allclose(old.fit.predict(x), new.fit.predict(x))
    assert (old.summary(), old.fit.summary()) == (new.summary(), new.fit.summary())


def test_pcr_with_columns_of_wildly_different_sizes():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 30))
    y = x.sum(1) + rng.standard_normal(200)
    fit = lq.pcr(x * np.logspace(0, 30, 30)[rng.permutation(30)], y, 30)
    scores = fit.x_scores / np.linalg.norm(fit.x_scores, axis=0)
    assert_allclose(scores.T @ scores, np.eye(fit.n_components), atol=1e-12)
