"""Choosing the number of components by cross-validation."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _lsqcore
from ._arrays import FloatArray, RealArray, is_masked_array
from ._latent_fit import LatentFit
from ._observations import NanPolicy
from ._options import Seed, generator_of
from ._pls import LatentProblem
from ._progress import Progress, reporting
from ._results import Frozen, Text, public, statistic
from ._summary import number, table

Round = tuple[Any, RealArray]  # Some rows, and the fold of each: -1 if it is only fitted.


def _rounds(cv: Any, problem: LatentProblem, rng: Seed) -> Iterator[Round]:
    """Folds that share out all the rows make one round. Any other split is a round of its own."""
    n, everything = len(problem.x), slice(None)
    if isinstance(cv, str) and cv == "loo":
        yield everything, np.arange(n)
    elif isinstance(cv, Integral):
        if int(cv) < 2:
            raise ValueError(f"cv must be at least 2, got {cv}")
        yield everything, generator_of(rng).permutation(n) % min(int(cv), max(n, 1))
    elif hasattr(cv, "split") and not isinstance(cv, str):
        yield from _rounds_of_splits(cv.split(problem.all_x, problem.all_y), problem)
    elif isinstance(cv, Iterator) or (isinstance(cv, list) and cv and _is_split(cv[0])):
        yield from _rounds_of_splits(cv, problem)
    elif np.ndim(cv) == 0:
        raise ValueError(f"cv must be a count, 'loo', labels or a splitter, got {cv!r}")
    else:
        labels = np.asarray(cv, object if isinstance(cv, list) else None)
        if labels.shape != (len(problem.all_x),):
            raise ValueError(f"cv must hold one label for each row, got shape {labels.shape}")
        named = labels[problem.kept].tolist()
        numbers = {label: k for k, label in enumerate(dict.fromkeys(named))}
        is_masked = is_masked_array(cv) and np.ma.getmaskarray(cv)[problem.kept].any()
        if is_masked or any(v is None or repr(v) == "<NA>" or v != v for v in numbers):
            raise ValueError("cv must not hold missing labels")
        yield everything, np.fromiter(map(numbers.__getitem__, named), np.intp, len(named))


def _is_split(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and np.ndim(item[0]) == 1


def _rounds_of_splits(splits: Any, problem: LatentProblem) -> Iterator[Round]:
    """The splits number all the caller's rows, those with gaps included."""
    n, rows = len(problem.x), np.full(len(problem.all_x), -1)
    rows[problem.kept], folds, count = np.arange(n), np.full(n, -1), 0
    for split in splits:
        train, test = (numbers[numbers >= 0] for numbers in (rows[part] for part in split))
        if not np.all(np.bincount(np.append(train, test), minlength=n) == 1):
            yield np.append(train, test), np.repeat([-1, 0], [len(train), len(test)])
            continue
        if (folds[test] >= 0).any():  # The splitter has started over.
            yield slice(None), folds
            folds, count = np.full(n, -1), 0
        folds[test], count = count, count + (len(test) > 0)
    if count:
        yield slice(None), folds


def _run_rounds(
    problem: LatentProblem, cv: Any, rng: Seed, with_x: bool, progress: Progress
) -> list[tuple[Round, Any]]:
    rounds, results = list(_rounds(cv, problem, rng)), []
    counts = [int(folds.max(initial=-1)) + 1 for _, folds in rounds]
    with reporting(progress, sum(counts), "fold") as stage:
        for (rows, folds), count in zip(rounds, counts, strict=True):
            stage(count)
            x, y = problem.x[rows], problem.y[rows]
            results.append(_lsqcore.cross_validate(x, y, folds, problem.settings, with_x))
    return list(zip(rounds, results, strict=True))


class HeldOut:
    """Every prediction of a held-out row: (predictions, k + 1, q)."""

    def __init__(
        self,
        problem: LatentProblem,
        cv: Any,
        rng: Seed,
        with_x: bool = False,
        progress: Progress = None,
    ) -> None:
        whole, parts, first_fold = None, [], 0
        x, y, models = problem.x, problem.y, problem.k + 1
        for (rows, folds), (model, values, x_errors) in _run_rounds(
            problem, cv, rng, with_x, progress
        ):
            whole = model if isinstance(rows, slice) else whole
            held = folds >= 0 if folds.min() < 0 else slice(None)
            shaped = (
                values.reshape(len(folds), models, -1),
                x_errors.reshape(len(folds), models * with_x),
            )
            parts.append(
                [part[held] for part in (np.arange(len(x))[rows], folds + first_fold, *shaped)]
            )
            first_fold += folds.max() + 1
        if not first_fold:
            raise ValueError("cv must hold out at least one row")
        joined: Any = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        self.rows, self.folds, self.predictions, self.x_errors = joined
        self.model = whole or _lsqcore.latent_fit(x, y, problem.settings)[0]
        self.errors = self.predictions - y.reshape(len(y), 1, -1)[self.rows]


@public
class CrossValidation(Frozen):
    """The errors of models with 0 to k components. With `q` responses each gains a last axis."""

    best: int
    fit: LatentFit  # With `best` components, on all the rows.
    _rmsep: FloatArray
    _predictions: FloatArray

    @statistic
    def rmsep(self) -> FloatArray:
        return self._rmsep

    @statistic
    def msep(self) -> Any:
        """The mean squared error of prediction. Entry 0 is for the mean of the training rows."""
        return self._rmsep**2

    @statistic
    def q2(self) -> Any:
        """``1 - msep / msep[0]``."""
        return np.where(self._rmsep[0] > 0, 1 - (self._rmsep / self._rmsep[0]) ** 2, 0)

    @statistic
    def predictions(self) -> FloatArray:
        """Of shape (n, k + 1): the mean if a row was held out often, and NaN if it never was."""
        return self._predictions

    def summary(self) -> Text:
        """Return the RMSEP of each response by the number of components."""
        errors = self._rmsep.reshape(len(self._rmsep), -1)
        rows = [
            [str(k), *map(number, row), "best" * (k == self.best)] for k, row in enumerate(errors)
        ]
        return Text("\n".join(table([["Components", *["RMSEP"] * errors.shape[1], ""], *rows])))

    def __repr__(self) -> str:
        return f"CrossValidation(model={self.fit.model!r}, best={self.best})"


def _choose(squares: FloatArray, folds: RealArray, rule: str) -> int:
    """`squares` is (predictions, k + 1). Rounding alone does not earn another component."""
    means = squares.mean(axis=0)
    limit = means.min() * (1 + 1e-9) + 1e-26 * means[0]
    if rule == "one_se" and folds.max() > 0:
        sizes = np.bincount(folds)
        by_fold = np.bincount(folds, squares[:, means.argmin()]) / sizes
        limit += np.sqrt(np.average((by_fold - means.min()) ** 2, weights=sizes) / (len(sizes) - 1))
    return int(np.argmax(means <= limit))


def cross_validate(
    X: ArrayLike,
    Y: ArrayLike,
    k: int,
    *,
    model: Literal["pls", "pcr"] = "pls",
    cv: Any = 10,
    scale: bool = False,
    scale_y: bool = False,
    rule: Literal["minimum", "one_se"] = "minimum",
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    progress: Progress = None,
) -> CrossValidation:
    """Estimate the prediction error with 0 to `k` components, and fit the best model.

    Each fold is centred and scaled by its training rows alone.

    Parameters
    ----------
    X, Y, scale, scale_y, nan_policy
        As in `pls`.
    k : int
        The most components.
    model : {"pls", "pcr"}, default "pls"
    cv : int, "loo", array_like or splitter, default 10
        A number of random folds, leave-one-out, a fold's label for each row, or an object with
        scikit-learn's ``split(X, Y)``.
    rule : {"minimum", "one_se"}, default "minimum"
        `best` has the least error, or is the fewest components within a standard error of that.
    rng : int or numpy.random.Generator, default 0
        For shuffling the rows when `cv` is a number.
    progress : callable or True, optional
        Called as ``progress(done, total)``, in folds. True shows a tqdm bar.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> X = [[1, 0], [2, 1], [3, 0], [4, 2], [5, 0]]
    >>> cross_validate(X, [1, 5, 3, 10, 5], 2, cv="loo").best
    2
    """
    if model not in ("pls", "pcr"):
        raise ValueError(f"model must be 'pls' or 'pcr', got {model!r}")
    if rule not in ("minimum", "one_se"):
        raise ValueError(f"rule must be 'minimum' or 'one_se', got {rule!r}")
    problem = LatentProblem(X, Y, k, model, scale, scale_y, nan_policy)
    if problem.asked is None:
        raise ValueError(f"k must be a whole number, got {k!r}")
    held = HeldOut(problem, cv, rng, progress=progress)
    # Errors are squared in units of the response's spread, so that no square leaves float64.
    spreads = held.model.y_norms * held.model.y_scale
    units = np.where(spreads > 0, spreads, 1)
    squares = np.square(held.errors / units)
    shares = np.ones(len(units)) if scale_y else np.square(spreads / (spreads.max() or 1))
    best = _choose(squares @ shares, held.folds, rule)
    held.model.keep_components(min(best, len(held.model.score_norms)))

    rows = np.arange(len(problem.all_x))[problem.kept][held.rows]
    predictions = held.predictions
    if not np.array_equal(rows, np.arange(len(problem.all_x))):
        predictions = np.zeros((len(problem.all_x), *predictions.shape[1:]))
        np.add.at(predictions, rows, held.predictions)
        counts = np.bincount(rows, minlength=len(predictions))
        predictions /= np.where(counts > 0, counts, np.nan)[:, None, None]
    result, fit = CrossValidation(), problem.wrap(held.model, best)
    rmsep = np.sqrt(squares.mean(axis=0)) * units
    result.__dict__.update(
        best=best, fit=fit, _rmsep=fit._each(rmsep), _predictions=fit._each(predictions)
    )
    return result
