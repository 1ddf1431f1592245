"""Degree 13 against the normal equations: python examples/surface.py [picture.png]."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import lsqcore as lq
from lsqcore import plot

x, y, u, v = np.random.default_rng(0).random((4, 6000))
z = (x + 0.1 * u) ** 1.75 * (y + 0.1 * v) ** -0.9

print("Degree 13 has 105 terms. Every row below should show the same r2.\n")
print(f"{'coordinates':>12} {'lsqcore':>10} {'normal equations':>18} {'numpy lstsq':>13}")
for scale in (1, 400):
    fit = lq.polyfit((scale * x, scale * y), z, 13)
    # The usual route forms the matrix of powers. Its condition is 1e10, and A'A squares that.
    A = (scale * x[:, None]) ** fit.powers[:, 0] * (scale * y[:, None]) ** fit.powers[:, 1]
    others = np.linalg.solve(A.T @ A, A.T @ z), np.linalg.lstsq(A, z)[0]
    normal, svd = (1 - np.mean((z - A @ coef) ** 2) / z.var() for coef in others)
    print(f"{f'x {scale}':>12} {fit.r2:10.6f} {normal:18.6f} {svd:13.6f}")

selection = lq.select_degree((x, y), z, 16)
print(f"\n{selection.summary()}\n")
print("The noise is largest near y = 0. The F test assumes even noise, so it keeps adding terms.")
print(f"Leave-one-out picks degree {selection.best}: z(0.5, 0.5) = {selection.fit(0.5, 0.5):.3f}")

figure = plt.figure(figsize=(15, 4.5), layout="constrained")
plot.surface(selection.fit, (x, y), ax=figure.add_subplot(131, projection="3d"))
plot.degree_table(selection, ax=figure.add_subplot(132))
plot.residuals(selection.fit, y, ax=figure.add_subplot(133)).set_xlabel("y")
figure.savefig(sys.argv[1]) if sys.argv[1:] else plt.show()
