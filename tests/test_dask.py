"""lsqcore.dask, on threads and on a cluster of worker processes."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
import lsqcore.dask

X = np.random.default_rng(0).standard_normal((3000, 6)) * np.arange(1, 7) + 100
Y = X @ np.arange(6) + np.random.default_rng(1).standard_normal(3000)


@pytest.mark.parametrize("chunks", [(3000, 6), (31, 6), (700, 4)])
def test_arrays_in_any_blocks(chunks):
    x, y, w = da.from_array(X, chunks), da.from_array(Y, 450), 1 + np.arange(3000) % 3
    assert_allclose(lq.dask.ols(x, y, weights=w).coef, lq.ols(X, Y, weights=w).coef, atol=1e-12)
    assert_allclose(lq.dask.pca(x, 2).components, lq.pca(X, 2).components, atol=1e-10)
    assert_allclose(lq.dask.pls(x, y, 3).coef, lq.pls(X, Y, 3).coef, atol=1e-10)
    assert_allclose(lq.dask.pcr(x, y, 3, scale=True).coef, lq.pcr(X, Y, 3, scale=True).coef)


def test_frames_and_blocks_of_unknown_length():
    frame = pd.DataFrame(np.c_[X[:, :2], Y], columns=["a", "b", "y"]).mask(X[:, :3] > 104)
    lazy = dd.from_pandas(frame, 5)
    fit = lq.dask.ols(lazy[["a", "b"]], lazy.y, nan_policy="omit")
    assert fit.equation() == lq.ols(frame[["a", "b"]], frame.y, nan_policy="omit").equation()
    x, y = da.from_array(X, (500, 6)), da.from_array(Y, 500)
    high = np.median(Y) < Y
    fit = lq.dask.ols(x[y > np.median(Y)], y[y > np.median(Y)])
    assert_allclose(fit.coef, lq.ols(X[high], Y[high]).coef, atol=1e-12)


def test_columns_stay_together_through_a_shuffle_or_a_parquet_file(tmp_path):
    left = dd.from_pandas(pd.DataFrame({"key": range(3000), "x": X[:, 0]}), 8)
    both = left.merge(dd.from_pandas(pd.DataFrame({"key": range(3000), "y": 2 * X[:, 0]}), 8))
    for frame in (both, both.shuffle("key")) * 3:
        assert_allclose(lq.dask.ols(frame[["x"]], frame.y, weights=frame.key).coef, [2])
    names = list("abcdef")
    dd.from_pandas(pd.DataFrame(X, columns=names).assign(y=Y), 20).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    assert_allclose(
        lq.dask.ols(frame[names], frame[["y"]]).coef, lq.ols(X, Y[:, None]).coef, atol=1e-12
    )
    assert lq.dask.pca(frame[names]).names == tuple(names)


def test_bad_input_names_its_block():
    x = da.from_array(X, (500, 6))
    with pytest.raises(ValueError, match="in block 2, y must be finite, but row 1 "):
        lq.dask.ols(x, np.where(np.arange(3000) == 1001, np.nan, Y))
    with pytest.raises(ValueError, match="3000 rows of X, got 2999"):
        lq.dask.ols(x, Y[1:])
    frame = dd.from_pandas(pd.DataFrame({"x": X[:, 0], "y": Y}), 4).reset_index(drop=True)
    with pytest.raises(ValueError, match="columns of one frame"):
        lq.dask.ols(frame[["x"]].persist(), frame.y.persist())
    with pytest.raises(ValueError, match="same blocks of rows"):
        lq.dask.ols(x[x[:, 0] > 100], Y)


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_worker_is_killed_mid_run(tmp_path):
    mark, tester = tmp_path / "killed", os.getpid()

    def read(block, block_id=None):
        if block_id == (17, 0) and os.getpid() != tester and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    x, y = da.from_array(X, (100, 6)), da.from_array(Y, 100)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Any free port.
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.run(os.getpid).values())
        fit = lq.dask.ols(x.map_blocks(read, meta=X[:0]), y)
    assert int(mark.read_text()) in workers
    assert_array_equal(fit.coef, lq.dask.ols(x, y).coef)
    assert fit.n_observations == 3000
