"""Straighten a crooked scan from clicked points: python examples/rectify_map.py [picture.png]."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import lsqcore as lq

# A photograph with a grid stands in for the map. Each of its pixels is 2 m, and y points up.
sheet = load_sample_image("china.jpg").copy()
sheet[::60], sheet[:, ::60] = 255, 255
rng = np.random.default_rng(0)
on_sheet = np.stack(np.meshgrid(np.arange(60, 640, 130), np.arange(30, 427, 120)), -1).reshape(
    -1, 2
)
metres = [500_000, 4_400_000] + on_sheet * [2, -2]

# The scanner turns and bends it.
x, y = on_sheet.T
on_scan = np.column_stack([30 + 0.95 * x + 0.25 * y, 140 + y - 0.4 * x + 4e-4 * x * x])
scan = lq.warp(sheet, lq.fit_mapping(on_sheet, on_scan, 3), (600, 780), interpolation="cubic")

# The user clicks to half a pixel, and once on the wrong spot.
clicked = on_scan + rng.normal(0, 0.5, on_scan.shape)
clicked[7] += [45, -30]
image, mapping, g = lq.rectify(scan, clicked, metres, 3, loss="biweight", interpolation="cubic")
print(f"{mapping.summary()}\n\nGeotransform: {np.round(g, 3).tolist()}")

figure, (before, after) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
before.imshow(scan)
before.scatter(*clicked.T, c=np.where(mapping.outliers, "red", "yellow"), marker="+", s=120)
before.set(title="The scan, with the rejected click in red", xlabel="column", ylabel="row")
after.imshow(image, extent=(g[0], g[0] + g[1] * image.shape[1], g[3] + g[5] * len(image), g[3]))
after.ticklabel_format(style="plain", useOffset=False)
after.set(title="Rectified", xlabel="easting (m)", ylabel="northing (m)")
figure.savefig(sys.argv[1]) if sys.argv[1:] else plt.show()
