"""Fit the progression of diabetes in 442 patients from ten baseline measurements.

The data are from Efron, Hastie, Johnstone and Tibshirani (2004), as bundled with scikit-learn.
"""

import numpy as np
from sklearn.datasets import load_diabetes

import lsqcore as lq

data = load_diabetes(scaled=False)
A = np.column_stack([np.ones(len(data.target)), data.data])
x, rss, rank, cond = lq.lstsq(A, data.target)

for name, coefficient in zip(["intercept", *data.feature_names], x, strict=True):
    print(f"{name:>10} {coefficient:10.4f}")
print(f"rank {rank}, condition about {cond:.0f}, r2 {1 - rss / (len(A) * data.target.var()):.4f}")

# A stack of weights solves 2,000 bootstrap resamples in one call, without copying A.
counts = np.random.default_rng(0).multinomial(len(A), np.full(len(A), 1 / len(A)), size=2000)
resampled = lq.lstsq(A, data.target, weights=counts).x
low, high = np.quantile(resampled[:, 1 + data.feature_names.index("bmi")], [0.025, 0.975])
print(f"95% bootstrap interval for bmi: {low:.2f} to {high:.2f}")
