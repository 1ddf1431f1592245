"""Hostile calls of the whole public API: python tests/generated_calls.py COUNT [FIRST_SEED].

Each must give a clear error, or an answer that passes a check which needs no lsqcore.
"""

import faulthandler
import io
import re
import sys
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import lsqcore as lq
from hostile_data import Maker

LOSSES = ["biweight", "huber", "cauchy"]


def as_floats(*arrays):
    return [np.array(np.ma.filled(np.ma.asarray(a).astype(float), np.nan)) for a in arrays]


def is_tame(*arrays):
    """Whether NumPy can be trusted with the squares."""
    sizes = np.concatenate([abs(a[a != 0]) for a in arrays] + [[1]])
    return bool(1e-60 < sizes.min() <= sizes.max() < 1e60)


def require_least_squares(a, y, w, fitted, coef):
    """No worse than NumPy on unit columns, unless rounding the terms `a * coef` would show."""
    a, y, w, fitted = as_floats(a, y, np.ones(len(a)) if w is None else w, fitted)
    kept = w > 0
    a, y, w, fitted = a[kept], y[kept], w[kept], fitted[kept]
    assert np.isfinite(fitted).all() or not is_tame(a, y)
    if not (a.size and y.size and is_tame(a, y, w)):
        return
    root = np.sqrt(w)[:, None]
    a, y, fitted = a * root, y.reshape(len(y), -1) * root, fitted.reshape(len(y), -1) * root
    if 1e-15 * (abs(a) @ abs(coef)).max() > 1e-7 * abs(y).max(0).min():
        return
    a /= np.maximum(np.linalg.norm(a, axis=0), 1e-300)
    best = np.linalg.norm(y - a @ np.linalg.lstsq(a, y, 1e-7)[0], axis=0)
    assert (np.linalg.norm(y - fitted, axis=0) <= best + 1e-6 * np.linalg.norm(y, axis=0)).all()


def require_linear(x, y, w, fit, fitted, constant):
    terms = np.c_[np.full(len(x), float(constant)), *as_floats(x)]
    require_least_squares(terms, y, w, fitted, np.concatenate([[fit.intercept], fit.coef]))


def use_everything(m, fit, x):
    """Statistics may be undefined, but asking for them must be safe."""
    for name in m.rng.choice([name for name in dir(fit) if name[0] != "_"], 4):
        getattr(fit, name, None)
    repr(fit)
    if m.chance(0.1):
        fit.summary()
    if m.chance(0.1) and not isinstance(fit, lq.CurveFit):
        lq.save(fit, file := io.BytesIO())
        fit = lq.load(io.BytesIO(file.getvalue()))
    for name in ("predict", "interval", "transform", "leverage", "q_residuals", "sample_cos2"):
        if hasattr(fit, name) and m.chance(0.5):
            getattr(fit, name)(x)


def lstsq(m):
    n, p, stack = m.size(), m.size(), (m.size(9),) * m.chance(0.3)
    a, b, w = m.array(*stack, n, p), m.array(*stack, n, m.size(4)), m.weights(n)
    x = lq.lstsq(a, b, weights=w, rcond=m.rarely(None, 0.0, 0.0, 1.0, -1.0, np.nan)).x
    assert np.isfinite(x).all()
    a, b = as_floats(a, b)
    for k in np.ndindex(stack):
        require_least_squares(a[k], b[k], w, a[k] @ x[k], x[k])


def ols(m):
    n, constant = m.size(), m.chance(0.8)
    x, y, w = m.array(n, m.size()), m.responses(n), m.weights(n)
    fit = lq.ols(x, y, weights=w, intercept=constant, nan_policy=(policy := m.policy()))
    if policy == "raise":
        require_linear(x, y, w, fit, fit.fitted, constant)
    use_everything(m, fit, x)


def polyfit(m):
    n, degree = m.size(), m.count(5)
    x, y, w = m.array(n, m.size(3)), m.responses(n), m.weights(n)
    if m.chance(0.2):
        return lq.select_degree(x, y, degree, weights=w, nan_policy=m.policy()).summary()
    fit = lq.polyfit(x, y, degree, weights=w, max_degrees=m.rarely(None, [0], [1, 9], [-1]))
    require_least_squares(
        np.prod(as_floats(x)[0][:, None] ** fit.powers, 2), y, w, fit.fitted, fit.coef
    )
    use_everything(m, fit, x)


def robust(m):
    n = m.size()
    x, y = m.array(n, m.size(4)), m.responses(n)
    options = {"loss": m.pick(*LOSSES), "method": m.pick("m", "mm"), "weights": m.weights(n)}
    options |= {"cutoff": m.rarely(None, 1.0, 1e-300, 1e300, 0), "nan_policy": m.policy()}
    fit = (
        lq.robust_fit(x, y, **options) if m.chance(0.6) else lq.polyfit(x, y, m.count(3), **options)
    )
    assert ((fit.robust_weights >= 0) & (fit.robust_weights <= 1)).all()
    assert np.isfinite(fit.scale).any()
    use_everything(m, fit, x)


MODELS = [
    lambda x, a, b: a * np.exp(b * x),
    lambda x, a, b, c: a * np.sin(b * x + c),
    lambda x, a, b: a * x**b,
    lambda x, a, b, c: np.where(x > c, a, b) * np.log(abs(x - c)),
    lambda x, a, b: float(a) * x / (b + x),
    lambda x, a: a,
]


def curve_fit(m):
    n, f = m.size(), m.pick(*MODELS)
    x, y, p = m.array(n), m.responses(n), f.__code__.co_argcount - 1
    start = m.array(p) if m.chance(0.8) else None
    options = {
        "loss": m.pick("squared", "squared", *LOSSES),
        "weights": m.weights(n),
        "max_iter": 30,
    }
    options |= {"bounds": m.rarely(None, (-9, 9), (0, np.inf), (m.array(p), m.array(p)))}
    fit = lq.curve_fit(f, x, y, start, starts=m.pick(1, 1, 3), nan_policy=m.policy(), **options)
    assert np.isfinite(fit.params).all(0).any()
    assert not (fit.converged & ~np.isfinite(fit.params).all(0)).any()
    use_everything(m, fit, x)


def require_principal_variances(x, fit):
    assert np.allclose(fit.components @ fit.components.T, np.eye(fit.n_components), atol=1e-9)
    if np.isfinite(x).all() and is_tame(x):
        centred = x - np.median(x, 0)
        values = np.linalg.svd((centred - centred.mean(0)) / fit.scale, compute_uv=False)
        assert np.allclose(fit.singular_values, values[: fit.n_components], 0, 1e-7 * values[0])


def subspace(m):
    x, k = m.array(m.size(), m.size()), m.count(4)
    kind = m.pick("pca", "pca", "als", "ppca")
    if kind == "pca":
        k = m.pick(k, k, None, 0.9, "elbow")
        fit = lq.pca(x, k, scale=m.chance(0.3), nan_policy=m.policy())
    else:
        fit = lq.als(x, k, max_iter=20, center=m.chance(0.8)) if kind == "als" else lq.ppca(x, k)
    if kind != "als":
        require_principal_variances(*as_floats(x), fit)
    assert np.isfinite(fit.components).all()
    fit.inverse_transform(m.array(m.size(), m.size(3)))
    use_everything(m, fit, x)


def latent(m):
    n, k = m.size(), m.count(4)
    x, y = m.array(n, m.size()), m.responses(n)
    options = {"scale": m.chance(0.3), "nan_policy": m.policy()}
    if m.chance(0.1):
        return lq.plsregress(x, y, k, cv=m.pick(None, 3))
    if m.chance(0.3):
        cv = m.pick(m.count(5), "loo" if n < 50 else 2, m.rng.integers(0, 3, n))
        fit = lq.cross_validate(x, y, k, model=m.pick("pls", "pcr"), cv=cv, **options).fit
    else:
        fit = m.pick(lq.pls, lq.pcr)(x, y, k, **options)
    assert ((fit.r2 > -1e-6) & (fit.r2 < 1 + 1e-9)).all()
    assert np.isfinite(fit.coef).all()
    use_everything(m, fit, x)


def chunks(m):
    n, total = m.size(), lq.Accumulator()
    x, y, w = m.array(n, m.size()), m.responses(n), m.weights(n)
    for rows in np.array_split(np.arange(n), m.size(6) + 1):
        total.update(x[rows], y[rows], None if w is None else w[rows])
    if m.chance(0.5):
        fit = total.ols()
        if w is None:
            require_linear(x, y, w, fit, fit.predict(x), True)
    elif m.chance(0.5):
        fit = total.pca(m.count(3), scale=m.chance(0.3))
        if w is None:
            require_principal_variances(*as_floats(x), fit)
    else:
        fit = m.pick(total.pls, total.pcr)(m.count(3))
    use_everything(m, fit, x)


def warp(m):
    n = m.pick(3, 12, 30, m.size())
    target = m.rng.uniform(0, 30, (n, 2)) if m.chance(0.8) else m.array(n, 2)
    bent = as_floats(target)[0] @ m.rng.normal(size=(2, 2)) * m.rarely(1, 1e-9, 40, 1e9, 1e200)
    source = bent + m.rng.normal(0, m.pick(0, 1, 30), (n, 2)) if m.chance(0.9) else m.array(n, 2)
    degree, loss = m.pick(1, 1, 2, "similarity", m.count(4)), m.pick("squared", "squared", *LOSSES)
    image = m.array(m.size(), m.size(), *(m.size(6),) * m.chance(0.5))
    options = {"interpolation": m.pick("nearest", "linear", "cubic", "lanczos")}
    options |= {"border": m.pick("constant", "edge", "reflect"), "nodata": m.rarely(None, 0, 1e99)}
    if m.chance(0.2):
        return lq.rectify(image, source, target, degree, loss=loss, max_pixels=1e5, **options)
    mapping = lq.fit_mapping(source, target, degree, loss=loss, weights=m.weights(n))
    before = image.copy()
    result = lq.warp(image, mapping, **options)
    if m.chance(0.3):  # The output overlaps the input, or has strides of its own.
        out = m.pick(image, image[::-1], m.laid_out(np.zeros(image.shape, image.dtype)))
        again = lq.warp(image, mapping, out=out, **options)
        assert np.array_equal(again, result, equal_nan=True)
    if (
        options["interpolation"] == "nearest"
        and options["nodata"] is None
        and not np.ma.isMA(image)
    ):
        assert np.isin(result[result == result], np.append(before, before.dtype.type(0))).all()
    mapping.to_target(m.array(m.size(5), 2))


CALLS = [lstsq, ols, polyfit, robust, curve_fit, subspace, latent, chunks, warp]


def run(seed):
    """Return the name of the call, and whether it was refused."""
    call = CALLS[seed % len(CALLS)]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            call(Maker(seed))
        except (ValueError, TypeError) as error:
            if not is_explained(error):
                raise
            return call.__name__, True
    return call.__name__, False


def is_explained(error):
    """Whether lsqcore raised it on purpose, rather than NumPy by accident."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    accidents = "broadcast|reshape|zero-size|out of bounds|incompatible|ufunc|unpack|Unable to"
    is_ours = "lsqcore" in Path(last.filename).parts
    return is_ours and (last.line.startswith("raise") or not re.search(accidents, str(error)))


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    outcomes, failures = Counter(), 0
    for seed in range(first, first + count):
        faulthandler.dump_traceback_later(30, exit=True)
        print(seed, end="\r", file=sys.stderr)  # After a crash, the last one is the cause.
        try:
            outcomes[run(seed)] += 1
        except Exception as error:
            failures += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {seed}: {place.name}, line {place.lineno}: {error!r:.150}")
    for call in CALLS:
        print(
            call.__name__,
            outcomes[call.__name__, False],
            "answered,",
            outcomes[call.__name__, True],
            "refused",
        )
    sys.exit(failures > 0)
