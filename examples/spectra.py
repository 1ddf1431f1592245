"""PLS against PCR on spectra: python examples/spectra.py [table.csv] [picture.png].

The table has a header and a row for each sample: the response first, and then the spectrum.
Without one, spectra are simulated.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import lsqcore as lq
from lsqcore import plot

paths = {"picture" if path.endswith(".png") else "table": path for path in sys.argv[1:]}
if "table" in paths:
    table = np.loadtxt(paths["table"], delimiter=",", skiprows=1)
    y, X = table[:, 0], table[:, 1:]
else:  # The response is the amount of a compound whose peak is weaker than the others.
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 401) - [[0.2], [0.4], [0.55], [0.7], [0.8]]) / 0.05) ** 2))
    amounts = rng.random((60, 5))
    X = amounts * [1, 0.7, 0.35, 0.5, 0.1] @ peaks + rng.normal(0, 0.005, (60, 401))
    y = 85 + 5 * amounts[:, 2] + rng.normal(0, 0.1, 60)

figure, rows = plt.subplots(2, 4, figsize=(18, 8), layout="constrained")
for model, (inertia, spectrum, agreement, _) in zip(("pls", "pcr"), rows, strict=True):
    name, run = model.upper(), getattr(lq, model)
    fit, two = run(X, y, 10), run(X, y, 2)
    validation = lq.cross_validate(X, y, 10, model=model)
    print(
        f"{name}: r2 {two.r2:.6f} with two components; best k {validation.best}, "
        f"RMSEP {validation.rmsep[validation.best]:.3f}"
    )
    plot.scree(fit, ax=inertia).set_title(name)
    plot.loadings(fit, ax=spectrum)
    plot.observed(two, ax=agreement).set_title("With two components")
    plot.msep(validation, ax=rows[1, 3])
plot.scores(lq.pls(X, y, 2), color=y, ax=rows[0, 3]).set_title("y over the PLS scores")
figure.savefig(paths["picture"]) if "picture" in paths else plt.show()
