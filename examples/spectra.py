"""PLS against PCR on spectra: python examples/spectra.py [table.csv] [picture.png].

The table has a header and a row for each sample: the response first, and then the spectrum.
Without one, spectra are simulated.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import lsqcore as lq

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

figure, panels = plt.subplot_mosaic("vfs;mwl", figsize=(14, 8), layout="constrained")
for model, column in (("pls", "w"), ("pcr", "l")):
    name, run = model.upper(), getattr(lq, model)
    fit, two = run(X, y, 10), run(X, y, 2)
    validation = lq.cross_validate(X, y, 10, model=model)
    print(
        f"{name}: r2 {two.r2:.6f} with two components; best k {validation.best}, "
        f"RMSEP {validation.rmsep[validation.best]:.3f}"
    )
    counts = np.arange(1, fit.n_components + 1)
    (line,) = panels["v"].plot(counts, fit.y_variance_ratio.cumsum(), "o-", label=f"{name}, y")
    panels["v"].plot(counts, fit.x_variance_ratio.cumsum(), ":", c=line.get_c(), label=f"{name}, X")
    panels["f"].plot(y, two.fitted, ".", label=name)
    panels["m"].semilogy(validation.msep, "o-", label=name)
    panels[column].plot(fit.x_weights[:, :3], label=["1", "2", "3"])
    if model == "pls":
        dots = panels["s"].scatter(*two.x_scores.T, c=y)
        figure.colorbar(dots, label="y")
panels["v"].set(title="Explained variance", xlabel="components")
panels["f"].set(title="With two components", xlabel="observed", ylabel="fitted")
panels["f"].axline((y.mean(), y.mean()), slope=1, color="grey")
panels["s"].set(title="y against two PLS scores", xlabel="score 1", ylabel="score 2")
panels["m"].set(title="10-fold cross-validation", xlabel="components", ylabel="MSEP")
panels["w"].set(title="PLS weights", xlabel="wavelength number")
panels["l"].set(title="PCA loadings", xlabel="wavelength number")
for key in "vfmwl":
    panels[key].legend()
figure.savefig(paths["picture"]) if "picture" in paths else plt.show()
