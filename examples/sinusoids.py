"""Find two damped sinusoids among outliers: python examples/sinusoids.py [picture.png]."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import lsqcore as lq
from lsqcore import plot


def pair(t, decay, a, u, lag, b, v, delay, level):
    return np.exp(decay * t) * (a * np.sin(u * t - lag) + b * np.cos(v * t - delay)) + level


truth = [-0.89, 1.09 * 1.3, 5.08 * np.pi, -3.41, 1.09, 1.87 * np.pi, -3.8, 2.33]
rng = np.random.default_rng(0)
t, fine = np.linspace(0, 3, 100), np.linspace(0, 3, 600)
y = pair(t, *truth) + 0.09 * rng.standard_normal(100)
y[rng.choice(100, 10, replace=False)] += rng.choice([-3, 3], 10)

fits = {loss: lq.curve_fit(pair, t, y, loss=loss) for loss in ("squared", "biweight")}
for loss, fit in fits.items():
    print(f"{loss:>8}: {np.sqrt(np.mean((fit.fitted - pair(t, *truth)) ** 2)):.3f} from the truth")
print(f"\n{fits['biweight'].summary()}")

figure, axes = plt.subplots(figsize=(9, 5), layout="constrained")
plot.fit(fits["biweight"], t, label="biweight", ax=axes)
axes.plot(fine, pair(fine, *truth), "k:", label="truth")
axes.plot(fine, fits["squared"](fine), linewidth=0.8, label="least squares")
axes.set(xlabel="t", title="No start is given")
figure.legend(loc="outside right upper")
axes.get_legend().remove()
figure.savefig(sys.argv[1]) if sys.argv[1:] else plt.show()
