"""A linear fit as text."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._regression import Regression

_STARS = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")]


def printable(name: str) -> str:
    """Keep a name as it is, but for characters that would break the line or drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in name)


def table(rows: list[list[str]], left: tuple[int, ...] = ()) -> list[str]:
    """Align cells to the right, except in the columns `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[k]) if k in left else cell.rjust(widths[k])
            for k, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def number(value: float, digits: int = 4) -> str:
    return "NA" if np.isnan(value) else f"{value:.{digits}g}"


def probability(value: float) -> str:
    return "<2e-16" if value < 2e-16 else number(value, 3)


def response_names(labels: tuple[str, ...] | None, shape: tuple[int, ...]) -> list[str]:
    """`shape` is empty for a single response, and otherwise holds their number."""
    default = [f"y{j}" for j in range(shape[0])] if shape else ["y"]
    return [printable(name) for name in labels or default]


def _response_names(fit: "Regression") -> list[str]:
    return response_names(fit._y_names, fit._fitted.shape[fit._axes :])


def summary(fit: "Regression") -> str:
    return "\n\n\n".join(_summarise(fit, j, name) for j, name in enumerate(_response_names(fit)))


def _residual_quartiles(residuals: Any, weights: Any) -> list[str]:
    if weights is not None:
        residuals = residuals[weights > 0] * np.sqrt(weights[weights > 0])
    values = np.nanquantile(residuals, [0, 0.25, 0.5, 0.75, 1])
    rows = table([["Min", "1Q", "Median", "3Q", "Max"], list(map(number, values))])
    return ["Residuals:" if weights is None else "Weighted residuals:", *rows, ""]


def _summarise(fit: "Regression", j: int, response: str) -> str:
    def pick(values: Any) -> Any:
        return values if fit._is_single or np.ndim(values) == 0 else values[..., j]

    n = pick(fit.n_observations)
    if n == 0:
        return f"Response {response}: {fit._NOT_FITTED}"
    left_out, quartiles = 0, []
    if len(fit._residuals):
        left_out = np.prod(fit._fitted.shape[: fit._axes]) - n
        quartiles = _residual_quartiles(pick(fit.residuals).reshape(-1), fit._weights)

    aliased = set(fit._aliased_in(j))
    rows = [["", "Estimate", "Std. Error", "t value", "Pr(>|t|)", ""]]
    columns = map(pick, (fit._estimates, fit._errors, fit._t, fit._p))
    for term, (name, estimate, error, t, p) in enumerate(
        zip(("(Intercept)",) * fit._first + fit.names, *columns, strict=True)
    ):
        mark = "aliased" if term in aliased else next((s for limit, s in _STARS if p < limit), "")
        rows.append(
            [printable(name), number(estimate, 6), number(error), number(t), probability(p), mark]
        )

    lines = [
        f"Response {response}: {n} observations" + f" ({left_out} left out)" * bool(left_out),
        "",
        *quartiles,
        "Coefficients:",
        *table(rows, left=(0, 5)),
        "---",
        "Significance: " + ", ".join(f"{stars} p < {limit}" for limit, stars in _STARS),
        "",
        *fit._verdict(pick),
    ]
    return "\n".join(lines)


def _digits_needed(fit: "Regression", coefficients: Any, spread: Any) -> int:
    """Six, and as many more as cancel between the terms."""
    with np.errstate(all="ignore"):
        lost = np.log10(np.max(np.abs(coefficients) * fit._term_sizes(), initial=0) / spread)
    return 6 if np.isnan(lost) or spread == 0 else int(np.clip(6 + lost, 6, 17))


def equation(fit: "Regression", digits: int | None) -> str:
    if digits is not None and not 1 <= operator.index(digits) <= 17:
        raise ValueError(f"digits must be from 1 to 17, got {digits}")
    has_constant = fit._model.has_constant
    factors = [f"*{printable(name)}" for name in fit.names[has_constant - fit._first :]]
    lines = []
    for j, response in enumerate(_response_names(fit)):
        values, spread = (v if fit._is_single else v[..., j] for v in (fit._estimates, fit._spread))
        shown = digits or _digits_needed(fit, values, spread)
        terms = [
            f"{'-' if value < 0 else '+'} {number(abs(value), shown)}{factor}"
            for value, factor in zip(values, [""] * has_constant + factors, strict=True)
            if value != 0
        ]
        text = " ".join(terms) or "+ 0"
        lines.append(f"{response} = {'-' * (text[0] == '-')}{text[2:]}")
    return "\n".join(lines)
