"""The estimators pass scikit-learn's checks, and agree with the ones that they replace."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import cross_decomposition, datasets, decomposition, linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lsqcore as lq
from lsqcore import sklearn as ours

X, Y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
BOTH = np.c_[Y, np.sqrt(Y) + X.bmi]


@parametrize_with_checks([getattr(ours, name)() for name in ours.__all__])
def test_estimator_checks(estimator, check):
    check(estimator)


def assert_same_attributes(got, want, rtol=1e-7, skip=()):
    assert got.get_params() == want.get_params()
    for name in vars(want):
        if name.endswith("_") and not name.startswith("_") and name not in skip:
            value, expected = np.asarray(getattr(got, name)), np.asarray(getattr(want, name))
            assert (value.shape, value.dtype) == (expected.shape, expected.dtype), name
            if value.dtype.kind == "f":
                assert_allclose(value, expected, atol=rtol * abs(expected).max(), err_msg=name)
            else:
                assert value.tolist() == expected.tolist(), name


@pytest.mark.parametrize("y", [Y, BOTH, BOTH[:, :1]], ids=["one", "two", "column"])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
@pytest.mark.parametrize("weights", [None, 3.0, 1 + np.arange(442) % 4], ids=["no", "one", "each"])
def test_linear_regression(y, options, weights):
    x = X.assign(male=X.sex == 1, female=X.sex == 2)
    got, want = (m.LinearRegression(**options).fit(x, y, weights) for m in (ours, linear_model))
    assert_same_attributes(got, want)
    assert_allclose(got.predict(x), want.predict(x), strict=True)


def test_linear_regression_is_small_and_may_be_edited():
    model = ours.LinearRegression().fit(np.tile(X, (50, 1)), np.tile(Y, 50))
    assert len(pickle.dumps(model)) < 6000
    assert "R-squared: 0.5177" in model.result_.summary()
    model.coef_[:], model.intercept_ = 0, 7.0
    assert set(model.predict(X.to_numpy())) == {7}


def test_directions_that_are_only_rounding_are_dropped_and_small_units_are_not():
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet(np.ones(4), 200), rng.standard_normal(200)
    for x in (shares.astype("f4"), shares.round(9), decomposition.PCA().fit_transform(shares)):
        got, want = (m.LinearRegression().fit(x, y) for m in (ours, linear_model))
        assert_allclose(got.coef_, want.coef_, atol=1e-5)
    x = np.tile(shares[:, :2], (500, 1)) * [1e6, 1e-6]
    assert_allclose(ours.LinearRegression().fit(x, x @ [1e-6, 1e6]).coef_, [1e-6, 1e6])


def test_assigned_attributes_count_and_names_reach_the_result():
    pca, pls = ours.PCA(3).fit(X), ours.PLSRegression().fit(X, Y)
    scores, predicted, latent = pca.transform(X), pls.predict(X), pls.transform(X)
    pca.components_, pls.intercept_ = -pca.components_[:2], pls.intercept_ + 100
    pls.x_rotations_ *= -1
    assert_allclose(pca.transform(X), -scores[:, :2], atol=1e-10)
    assert_allclose(np.c_[pls.predict(X), pls.transform(X)], np.c_[predicted + 100, -latent])
    assert pls.result_.names == ours.RobustRegression().fit(X, Y).result_.names == tuple(X)


def test_sparse_input():
    x = sparse.random(60, 8, 0.4, rng=0, format="csr")
    assert_allclose(
        ours.LinearRegression(tol=1e-12).fit(x, x @ np.arange(8)).coef_, range(8), atol=1e-7
    )
    dense = ours.PCA(2).fit(x.toarray())
    assert_allclose(ours.PCA(2).fit_transform(x), dense.transform(x), atol=1e-9)


@pytest.mark.parametrize("k", [None, 3, 0.9, "mle"])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca(k, whiten):
    got, want = (m.PCA(k, whiten=whiten, svd_solver="full").fit(X) for m in (ours, decomposition))
    assert_same_attributes(got, want)
    for method in ("transform", "score_samples"):
        assert_allclose(getattr(got, method)(X), getattr(want, method)(X), atol=1e-7)
    scores = want.transform(X)
    assert_allclose(got.inverse_transform(scores), want.inverse_transform(scores))
    assert list(got.set_output(transform="pandas").transform(X))[:2] == ["pca0", "pca1"]


@pytest.mark.parametrize("y", [Y, BOTH, BOTH[:, :1]], ids=["one", "two", "column"])
@pytest.mark.parametrize("scale", [False, True])
def test_pls(y, scale):
    got, want = (
        m.PLSRegression(4, scale=scale, tol=1e-28, max_iter=5000).fit(X, y)
        for m in (ours, cross_decomposition)
    )
    assert_same_attributes(got, want, skip=["n_iter_"])
    assert_allclose(got.predict(X), want.predict(X), strict=True)
    scores = want.transform(X, y)
    assert_allclose(got.transform(X, y), scores, atol=1e-6)
    assert_allclose(np.c_[got.inverse_transform(*scores)], np.c_[want.inverse_transform(*scores)])


@pytest.mark.parametrize("columns", [["bmi", "s5"], ["bmi", "sex"]])
def test_polynomial_regression(columns):
    got = ours.PolynomialRegression(2).fit(X[columns], BOTH)
    terms, linear = (
        PolynomialFeatures(2, include_bias=False),
        linear_model.LinearRegression(tol=1e-12),
    )
    want = make_pipeline(terms, linear).fit(X[columns], BOTH)
    assert got.powers_.tolist() == terms.powers_.tolist()
    assert_allclose(got.coef_, linear.coef_, rtol=1e-6)
    assert_allclose(got.predict(X[columns]), want.predict(X[columns]))


def test_pcr_and_robust_regression():
    want = make_pipeline(StandardScaler(), decomposition.PCA(4), linear_model.LinearRegression())
    assert_allclose(ours.PCR(4, scale=True).fit(X, Y).predict(X), want.fit(X, Y).predict(X))
    robust = ours.RobustRegression(loss="huber").fit(X, BOTH)
    assert_allclose(robust.coef_.T, lq.robust_fit(X, BOTH, loss="huber").coef)


def test_a_grid_search_over_a_pipeline():
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), a.PCA(), b.LinearRegression()),
            {"pca__n_components": [2, 4, 7]},
        )
        for a, b in ((ours, ours), (decomposition, linear_model))
    ]
    assert_allclose(*(search.fit(X, Y).cv_results_["mean_test_score"] for search in searches))
