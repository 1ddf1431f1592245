"""Print the correct digits on NIST's linear problems: python bench/nist_digits.py FOLDER.

The folder holds linear/*.json and peer_digits.json.
"""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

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
