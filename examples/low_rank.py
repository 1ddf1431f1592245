# %% [markdown]
# # Low-rank data: ALS, the SVD and probabilistic PCA
#
# Run it as `python examples/low_rank.py [picture.png]`, or open it as a notebook with Jupytext or
# in any editor that knows `# %%` cells.

# %%
import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

import lsqcore as lq
from lsqcore import plot

model = lq.LowRankModel(d=20, k=3, sigma=0.2)
truth, _, X = model.rvs(1000)

# %% [markdown]
# Alternating least squares, the SVD and scikit-learn leave the same error.

# %%
als, pca, theirs = lq.als(X, 3), lq.pca(X), PCA(3).fit(X)
print(f"ALS          {als.loss(X):.8f} after {als.n_iter} steps")
print(f"SVD          {pca.reconstruction_errors[2]:.8f}")
print(f"scikit-learn {np.sum((X - theirs.inverse_transform(theirs.transform(X))) ** 2):.8f}")

# %% [markdown]
# Only the subspace is identifiable. For any rotation Q, the scores times Q' and Q times the axes
# give the same data, so the fitted axes are far from the true ones while their span is close.

# %%
print(f"\nFrom the true axes:     {np.linalg.norm(als.components - truth):.3f}")
print(f"From the true subspace: {lq.subspace_distance(als, truth):.3f}")
print(f"From another start:     {lq.subspace_distance(als, lq.als(X, 3, rng=1)):.0e}")

# %% [markdown]
# The elbow finds the rank, and probabilistic PCA finds the noise.

# %%
rng = np.random.default_rng(1)
estimates = [lq.ppca(model.rvs(100, rng)[2], 3).unbiased_noise_variance for _ in range(500)]
print(f"\nElbow at k = {lq.pca(X, 'elbow').n_components}")
print(f"Noise variance {np.mean(estimates):.4f}, and in truth {model.sigma**2:.4f}")

# %%
figure, ((loss, elbow), (cloud, noise)) = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
plot.als_loss(als, ax=loss)
plot.scree(pca, ax=elbow)
plot.scores(als, ax=cloud)
noise.hist(estimates, 30)
noise.axvline(model.sigma**2, color="black")
noise.set(title="Probabilistic PCA on 500 samples of 100 rows", xlabel="noise variance")
figure.savefig(sys.argv[-1]) if sys.argv[-1].endswith(".png") else plt.show()
