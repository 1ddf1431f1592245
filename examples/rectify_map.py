"""Straighten a crooked scan from clicked points: python examples/rectify_map.py [picture.png]."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import lsqcore as lq
from lsqcore import plot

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
result = lq.rectify(scan, clicked, metres, 3, loss="biweight", interpolation="cubic")
print(f"{result.mapping.summary()}\n\nGeotransform: {np.round(result.geotransform, 3).tolist()}")

figure, (pictures, errors) = plt.subplots(
    1, 2, figsize=(16, 4.5), width_ratios=[2.3, 1], layout="constrained"
)
plot.before_after(scan, result, ax=pictures)
plot.control_points(result.mapping, ax=errors)
figure.savefig(sys.argv[1]) if sys.argv[1:] else plt.show()
