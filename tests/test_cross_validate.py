"""Cross-validation equals refitting each fold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import lsqcore as lq
from oracles import assert_close


def sample(rng, n, p, q=2):
    x = rng.standard_normal((n, p)) / np.arange(1, p + 1)
    return x, x[:, :3] @ rng.standard_normal((3, q)) + 0.1 * rng.standard_normal((n, q))


def refit(x, y, k, train, test, model="pls", **options):
    fit = getattr(lq, model)(x[train], y[train], k, **options)
    return np.stack([fit.predict(x[test], j) for j in range(k + 1)], axis=1)


@pytest.mark.parametrize("model", ["pls", "pcr"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize(
    ("n", "p", "folds"), [(24, 200, 24), (40, 30, 5), (130, 6, 130), (600, 8, 17), (9000, 5, 2)]
)
def test_equals_refitting(rng, restore_threads, model, scale, offset, n, p, folds):
    x, y = sample(rng, n, p)
    x[:, 4] = np.arange(n) == 7  # Constant, when that row is held out.
    x[3, :3] *= 1e4
    x, labels = x + offset, rng.permutation(n) % folds
    result = lq.cross_validate(x, y, 4, model=model, cv=labels, scale=scale)
    for fold in {*labels[:8], folds - 1}:
        held = labels == fold
        expected = refit(x - offset, y, 4, ~held, held, model, scale=scale)
        assert_close(result.predictions[held], expected, 1e-9)
    assert_allclose(result.msep, np.mean((result.predictions - y[:, None]) ** 2, axis=0))
    assert result.best == result.msep.sum(axis=1).argmin() == result.fit.n_components
    assert_close(
        result.fit.coef, getattr(lq, model)(x, y, 4, scale=scale).coefficients(result.best)[0], 1e-9
    )
    lq.set_num_threads(1 if lq.get_num_threads() > 1 else 3)
    again = lq.cross_validate(np.asfortranarray(x), y, 4, model=model, cv=labels, scale=scale)
    assert_array_equal(again.predictions, result.predictions)


@pytest.mark.parametrize(("n", "folds"), [(2600, 21), (6500, 43)])
@pytest.mark.parametrize("is_rare", [False, True])
def test_many_folds_share_the_factors_of_their_branches(rng, n, folds, is_rare):
    x, y = sample(rng, n, 60)
    if is_rare:  # Most branches then have no Gram matrix of full rank.
        x[:, 4] = np.arange(n) < n // 5
    labels = np.arange(n) * folds // n
    result = lq.cross_validate(x, y, 6, cv=labels)
    for held in labels == np.arange(folds)[:, None]:
        assert_close(result.predictions[held], refit(x, y, 6, ~held, held), 1e-9)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(3, random_state=0),
        TimeSeriesSplit(3),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splitters(rng, cv):
    x, y = sample(rng, 50, 9)
    errors = [
        refit(x, y, 3, train, test, scale_y=True) - y[test, None] for train, test in cv.split(x)
    ]
    result = lq.cross_validate(x, y, 3, cv=cv, scale_y=True)
    assert_allclose(result.msep, np.mean(np.concatenate(errors) ** 2, axis=0), rtol=1e-10)


def test_noise_gives_no_positive_q2(rng):
    results = [
        lq.cross_validate(rng.standard_normal((60, 200)), rng.standard_normal(60), 5)
        for _ in range(30)
    ]
    assert np.mean([result.q2[1:] for result in results], axis=0).max() < 0


def test_the_one_standard_error_rule(rng):
    x, y = sample(rng, 80, 30, 1)
    labels = np.arange(80) % 8
    result = lq.cross_validate(x, y[:, 0], 12, cv=labels, rule="one_se")
    squares = ((result.predictions - y) ** 2)[:, result.msep.argmin()]
    error = np.std([squares[labels == fold].mean() for fold in range(8)], ddof=1) / np.sqrt(8)
    assert result.best == np.argmax(result.msep <= result.msep.min() + error)


def test_plsregress_cross_validates_both_rows(rng):
    x, y = sample(rng, 20, 60)
    errors = np.zeros((2, 4))
    for train, test in KFold(4).split(x):
        fit = lq.plsregress(x[train], y[train], 3)
        x0, y0 = x[test] - x[train].mean(0), y[test] - y[train].mean(0)
        for k in range(4):
            scores = x0 @ fit.stats.W[:, :k]
            errors[:, k] += [
                np.sum((v - scores @ load[:, :k].T) ** 2)
                for v, load in ((x0, fit.XL), (y0, fit.YL))
            ]
    assert_allclose(lq.plsregress(x, y, 3, cv=KFold(4)).MSE, errors / 20, rtol=1e-10)


def test_text_labels_gaps_and_bad_arguments(rng):
    x, y = sample(rng, 12, 5)
    labels = np.array(list("abc") * 4)
    expected = lq.cross_validate(x[1:], y[1:], 2, cv=labels[1:])
    for options, message in (
        ({"cv": 1}, "at least 2"),
        ({"cv": "all"}, "'loo'"),
        ({"cv": labels[1:]}, "one label for each row"),
        ({"cv": np.zeros(12)}, "leave some rows"),
        ({"cv": [np.nan, *range(11)]}, "missing labels"),
        ({"cv": list(np.r_[np.nan, :11])}, "missing labels"),
        ({"cv": np.ma.masked_equal(np.arange(12) % 4, 0)}, "missing labels"),
        ({"model": "ols"}, "'pls' or 'pcr'"),
        ({"cv": 3, "rng": "a"}, "rng must be a seed"),
    ):
        with pytest.raises(ValueError, match=message):
            lq.cross_validate(x, y, 2, **options)
    x[0, 0] = np.nan
    result = lq.cross_validate(x, y, 2, cv=labels, nan_policy="omit")
    assert_array_equal(result.msep, expected.msep)
    assert np.isnan(result.predictions[0]).all()
    splits = [(np.flatnonzero(labels != name), np.flatnonzero(labels == name)) for name in "abc"]
    assert_allclose(lq.cross_validate(x, y, 2, cv=splits, nan_policy="omit").msep, expected.msep)
