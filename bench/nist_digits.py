"""Print the correct digits on NIST's problems: python bench/nist_digits.py FOLDER.

The folder holds linear/*.json, nonlinear/*.json and peer_digits.json.
"""

import contextlib
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

import lsqcore as lq


def digits(found: ArrayLike, certified: ArrayLike) -> str:
    if not np.all(certified):
        return "exact fit"
    return f"{-np.log10(max(np.abs(np.divide(found, certified) - 1).max(), 1e-15)):.1f}"


folder = Path(sys.argv[1])
peers = json.loads((folder / "peer_digits.json").read_text())["linear"]
print(
    "| Problem | Coefficients | Exact arithmetic | Best peer | Standard errors |\n"
    + "|---" * 5
    + "|"
)
for name, others in peers.items():
    data = json.loads((folder / "linear" / f"{name}.json").read_text())
    if data["intercept"] and data["n_predictors"] == 1:
        fit: lq.LinearFit = lq.polyfit(data["x"], data["y"], data["degree"])
    else:
        fit = lq.ols(data["x"], data["y"], intercept=data["intercept"])
    terms = slice(-len(data["certified_parameters"]), None)
    coef = digits(np.r_[fit.intercept, fit.coef][terms], data["certified_parameters"])
    stderr = digits(np.r_[fit.intercept_stderr, fit.stderr][terms], data["certified_sd"])
    best = max(value or 0 for method, value in others.items() if not method.startswith("exact"))
    print(f"| {name} | {coef} | {others['exact_from_float64_x']:.1f} | {best:.1f} | {stderr} |")

warnings.simplefilter("ignore")
runs: dict[str, list[float]] = {"recorded": [], "called": [], "SciPy": []}
for path in sorted((folder / "nonlinear").glob("*.json")):
    data = json.loads(path.read_text())
    model = eval(f"lambda x, *b: {data['model']}", {"np": np})
    x, y = np.array(data["x"], float), np.array(data["y"], float)
    for start in (data["start1"], data["start2"]):
        called = lq.curve_fit(lambda x, *b, f=model: f(x, *np.array(b, float)), x, y, start)
        answers = {"recorded": lq.curve_fit(model, x, y, start).params, "called": called.params}
        with contextlib.suppress(RuntimeError):  # It gave up.
            answers["SciPy"] = optimize.curve_fit(model, x, y, start)[0]
        for name, answer in answers.items():
            runs[name].append(float(digits(answer, data["certified_parameters"])))
print("\n| Nonlinear runs with | 4 digits | 6 digits | 8 digits |\n" + "|---" * 4 + "|")
for name, found in runs.items():
    print(f"| {name} |", *(f"{sum(d >= least for d in found)} |" for least in (4, 6, 8)))
