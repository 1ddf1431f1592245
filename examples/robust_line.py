"""Spoil a line with two outliers and recover it: python examples/robust_line.py [picture.png]."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import lsqcore as lq
from lsqcore import plot

x = np.arange(1, 10.5, 0.5)
y = np.array([1406, 1982, 2698, 3037, 7380, 3796, 4394, 5078, 5176, 5952])
y = np.append(y, [6249, 6693, 7304, 7641, 8322, 8598, 9242, 4038, 10005]) / 1000
good = ~np.isin(x, [3, 9.5])

fits = {
    "clean points, least squares": lq.ols(x[good], y[good]),
    "spoiled, least squares": lq.ols(x, y),
    "one step at cutoff 3": lq.robust_fit(x, y, cutoff=3, max_iter=1),
    "converged at cutoff 3": lq.robust_fit(x, y, cutoff=3),
    "default (MM)": lq.robust_fit(x, y),
}
for name, fit in fits.items():
    print(f"{name:>28}: y = {fit.intercept:.3f} + {fit.coef[0]:.3f} x")
print(f"\n{fits['default (MM)'].summary()}")

figure, (lines, slider, sweep) = plt.subplots(1, 3, figsize=(16, 4.5), layout="constrained")
plot.fit(fits["default (MM)"], x, band="prediction", label="default (MM)", ax=lines)
plot.cutoff_slider(x, y, cutoff=3, ax=slider)

cutoffs = np.geomspace(0.7, 50, 80)
for name, steps in (("one step", 1), ("converged", 500)):
    slopes = [lq.robust_fit(x, y, cutoff=c, max_iter=steps).coef[0] for c in cutoffs]
    sweep.semilogx(cutoffs, slopes, label=name)
for name in list(fits)[:2]:
    sweep.axhline(fits[name].coef[0], color="grey", linestyle=":")
    sweep.text(9, fits[name].coef[0] + 0.002, name, color="grey")
sweep.set(xlabel="cutoff", ylabel="slope", title="A large cutoff lets them back in")
sweep.legend(loc="center left")
figure.savefig(sys.argv[1]) if sys.argv[1:] else plt.show()
