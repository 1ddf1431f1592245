"""PCA of a multi-band image: python examples/bands.py [scene.tif] [picture.png].

Reading a scene needs rasterio. Without one, six bands are simulated from a photograph.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import lsqcore as lq
from lsqcore import plot

paths = {"picture" if path.endswith(".png") else "scene": path for path in sys.argv[1:]}
if "scene" in paths:
    import rasterio

    with rasterio.open(paths["scene"]) as file:
        cube, nodata = file.read(), file.nodata
else:
    red, green, blue = np.moveaxis(load_sample_image("flower.jpg"), -1, 0) / 1.0
    bands = [blue, green, red, (255 + green - red) / 2, (red + green) / 3, (green - blue + 99) / 9]
    cube, nodata = np.random.default_rng(0).normal(bands, 3).clip(0, 255).astype(np.uint8), None

centred = lq.pca(cube, channel_axis=0, nodata=nodata)
standardised = lq.pca(cube, scale=True, channel_axis=0, nodata=nodata)
short = lq.pca(cube, 0.8, channel_axis=0, nodata=nodata)
r = short.n_components
rebuilt = short.inverse_transform(short.transform(cube))
print(f"{centred.summary()}\n\nAxes for 80% of the inertia: {r}")

figure, panels = plt.subplot_mosaic("1234c;sqorl", figsize=(19, 7), layout="constrained")
for j, component in enumerate(centred.transform(cube, min(4, len(cube))), 1):
    panels[str(j)].imshow(component, cmap="gray")
    panels[str(j)].set(title=f"Component {j}", xticks=[], yticks=[])
numbers = np.arange(1, len(cube) + 1)
plot.scree(centred, ax=panels["s"])
plot.correlation_circle(standardised, ax=panels["c"])
plot.loadings(centred, ax=panels["l"])
for offset, name, fit in ((-0.2, "centred", centred), (0.2, "standardised", standardised)):
    panels["q"].bar(numbers + offset, fit.variable_cos2[:, :r].sum(axis=1), 0.4, label=name)
panels["q"].set(title=f"How well {r} of the axes represent each band", xlabel="band", ylim=(0, 1.2))
panels["q"].legend(ncols=2)
brightest = np.percentile(cube[:3], 99)
for key, title, values in (("o", "Bands 3, 2 and 1", cube), ("r", "At 80% of inertia", rebuilt)):
    panels[key].imshow(np.dstack(values[2::-1] / brightest).clip(0, 1))
    panels[key].set(title=title, xticks=[], yticks=[])
figure.savefig(paths["picture"]) if "picture" in paths else plt.show()
