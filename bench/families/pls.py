"""pls, pcr and cross_validate, against ikpls and scikit-learn."""

import contextlib
import io
from functools import partial

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS as FastCrossValidation
from ikpls.numpy import PLS
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import lsqcore as lq
from case import Case
from peers import Array


def spectra(n: int, p: int, q: int) -> tuple[Array, Array]:
    """Thirty overlapping peaks and some noise. The responses are mixtures of their heights."""
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((30, 1))) / 0.05) ** 2))
    heights = rng.random((n, 30))
    x = heights @ peaks + 0.02 * rng.standard_normal((n, p))
    return x, heights @ rng.standard_normal((30, q)) + 0.1 * rng.standard_normal((n, q))


def algorithms(n: int, p: int) -> list[int]:
    return [1, 2] if p <= 1000 else [1]  # The second forms a p x p matrix.


def fit(n: int, p: int, q: int, k: int, target: float | None = None, scale: bool = False) -> Case:
    x, y = spectra(n, p, q)

    def ikpls(algorithm: int) -> Array:
        model = PLS(algorithm, scale_X=scale, scale_Y=False)
        model.fit(x, y, k)
        return model.predict(x[:3], k)

    def scikit_learn() -> Array:
        return PLSRegression(k, scale=scale).fit(x, y).predict(x[:3])

    return Case(
        ours=lambda: lq.pls(x, y, k, scale=scale).predict(x[:3]),
        peers={f"ikpls {a}": partial(ikpls, a) for a in algorithms(n, p)},
        asides={"scikit-learn": scikit_learn} if q == 1 else {},
        flops=n * p * min(2.0 * p + 2 * k, 6.0 * k),
        bytes_moved=2 * x.nbytes,
        target=target,
        tolerance=1e-7,
    )


def validate(
    n: int, p: int, k: int, folds: int, target: float | None = None, scale: bool = False
) -> Case:
    (x, y), labels = spectra(n, p, 1), np.arange(n) % folds
    options = {"scale_X": scale, "scale_Y": False}

    def squares(truth: Array, predictions: Array) -> Array:
        return np.square(predictions - truth).sum(axis=(1, 2))

    def fast(algorithm: int) -> Array:
        with contextlib.redirect_stdout(io.StringIO()):
            model = FastCrossValidation(algorithm, **options)
            return (
                sum(model.cross_validate(x, y, k, labels, squares, n_jobs=1, verbose=0).values())
                / n
            )

    def refit(algorithm: int) -> Array:
        total = np.zeros(k)
        for fold in range(folds):
            model, held = PLS(algorithm, **options), labels == fold
            model.fit(x[~held], y[~held], k)
            total += squares(y[held], model.predict(x[held]))
        return total / n

    return Case(
        ours=lambda: lq.cross_validate(x, y, k, cv=labels, scale=scale).msep[1:, 0],
        peers={"ikpls fast": partial(fast, 2), "ikpls refit": partial(refit, 1 if n < p else 2)},
        flops=2.0 * max(n, p) * min(n, p) ** 2 + folds * k * 4.0 * min(n, p) ** 2,
        bytes_moved=2 * x.nbytes,
        target=target,
        tolerance=1e-7,
    )


def validate_pcr(n: int, p: int, k: int, folds: int) -> Case:
    """The pipeline is run for k alone, and ours gives every smaller model too."""
    (x, y), labels = spectra(n, p, 1), np.arange(n) % folds
    pipeline = make_pipeline(PCA(k, random_state=0), LinearRegression())
    return Case(
        ours=lambda: lq.cross_validate(x, y, k, model="pcr", cv=labels).predictions[:, k],
        peers={
            "scikit-learn": lambda: cross_val_predict(pipeline, x, y, cv=PredefinedSplit(labels))
        },
        flops=2.0 * max(n, p) * min(n, p) ** 2 + folds * 10.0 * min(n, p) ** 3,
        bytes_moved=2 * x.nbytes,
        target=10,
        tolerance=1e-3,  # The peer may choose a randomised solver.
    )


CASES = {
    "60 x 401, k = 10": partial(fit, 60, 401, 1, 10, 3),
    "100,000 x 200, k = 20": partial(fit, 100_000, 200, 1, 20, 2),
    "500 x 20,000, k = 15": partial(fit, 500, 20_000, 1, 15, 2),
    "60 x 401, 10 responses": partial(fit, 60, 401, 10, 10, 3),
    "100,000 x 200, 10 responses": partial(fit, 100_000, 200, 10, 20, 2),
    "500 x 20,000, 10 responses": partial(fit, 500, 20_000, 10, 15, 2),
    "2,000 x 1,000, k = 8, scaled": partial(fit, 2000, 1000, 1, 8, scale=True),
    "300 x 20, k = 5": partial(fit, 300, 20, 1, 5),
    "leave-one-out, 60 x 401": partial(validate, 60, 401, 10, 60, 10),
    "leave-one-out, 1,500 x 150": partial(validate, 1500, 150, 10, 1500, 10),
    "10 folds, 20,000 x 300": partial(validate, 20_000, 300, 10, 10, 2),
    "leave-one-out, 60 x 401, scaled": partial(validate, 60, 401, 10, 60, scale=True),
    "PCR, leave-one-out, 60 x 401": partial(validate_pcr, 60, 401, 10, 60),
    "PCR, 10 folds, 1,500 x 150": partial(validate_pcr, 1500, 150, 10, 10),
    "PCR, 10 folds, 20,000 x 300": partial(validate_pcr, 20_000, 300, 10, 10),
}
