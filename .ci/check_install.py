"""Run where only lsqcore and NumPy are installed: every family works, and the import is light."""

import importlib.resources
import io
import subprocess
import sys

import numpy as np

import lsqcore as lq

assert "site-packages" in lq.__file__, lq.__file__
package = importlib.resources.files("lsqcore")
assert (package / "py.typed").is_file()
assert (package / "_lsqcore.pyi").is_file()

x = np.random.default_rng(0).random((5000, 3))
y = x @ [1, 2, 3]
corners = [[0, 0], [1, 0], [0, 1]]
lq.save(lq.Accumulator().update(x, y).ols(), file := io.BytesIO())
for found in (
    lq.lstsq(x, y).x,
    lq.robust_fit(x, y).coef,
    lq.pls(x, y, 3).coef,
    lq.load(io.BytesIO(file.getvalue())).coef,
    lq.curve_fit(
        lambda x, a, b, c: np.log(a * x[:, 0] + b * x[:, 1] + c * x[:, 2]), x, np.log(y)
    ).params,
    lq.warp([[1.0, 2, 3]], lq.fit_mapping(corners, corners, 1))[0],
):
    np.testing.assert_allclose(found, [1, 2, 3], rtol=1e-9)

PROBE = """
import os, sys, numpy
threads = lambda: len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 0
before = threads()
import lsqcore
assert threads() == before, "the import started a thread"
"""
subprocess.run([sys.executable, "-c", PROBE], check=True)
print("lsqcore {version} works: {compiler}, Eigen {eigen_version}, {isa}".format(**lq.build_info()))
