"""progress=, and threadpoolctl."""

import textwrap
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import ShuffleSplit

import lsqcore as lq
from curve_models import decay, noisy_decay
from processes import run

T, Y = noisy_decay(curves=6)
CORNERS = [[0, 0], [5, 0], [0, 59]]
SAME = lq.fit_mapping(CORNERS, CORNERS, 1)
JOBS = {
    "warp": (60, lambda **kw: lq.warp(Y, SAME, **kw)),
    "rectify": (60, lambda **kw: lq.rectify(Y, CORNERS, CORNERS, 1, **kw).image),
    "folds": (10, lambda **kw: lq.cross_validate(Y, T, 2, **kw).msep),
    "splits": (
        4,
        lambda **kw: (
            lq.cross_validate(Y, T, 2, cv=ShuffleSplit(4, train_size=9, random_state=0), **kw).msep
        ),
    ),
    "lstsq": (3, lambda **kw: lq.lstsq(Y.reshape(3, 60, 2), T, **kw).x),
    "robust_fit": (6, lambda **kw: lq.robust_fit(T, Y, **kw).coef),
    "polyfit": (6, lambda **kw: lq.polyfit(T, Y, 2, loss="huber", **kw).coef),
    "curve_fit": (6, lambda **kw: lq.curve_fit(decay, T, Y, **kw).params),
}


@pytest.mark.parametrize("name", JOBS)
def test_progress_rises_from_nothing_to_all(name, capsys):
    (total, job), seen = JOBS[name], []
    assert_array_equal(job(progress=lambda *report: seen.append(report)), job())
    assert (seen[0], seen[-1]) == ((0, total), (total, total))
    assert seen == sorted(set(seen))
    job(progress=True)
    assert f"{total}/{total}" in capsys.readouterr().err
    with pytest.raises(TypeError, match="progress must be"):
        job(progress="yes")


class Enough(Exception):
    pass


def slow_decay(t, a, k, c):
    time.sleep(1e-3)
    return decay(t, float(a), k, c)


def endless(values, shape):
    return np.broadcast_to(values, shape)


LONG = {
    "curve_fit": lambda **kw: lq.curve_fit(
        decay, T, endless(Y[:, :1], (60, 20_000)), starts=500, **kw
    ),
    "callback": lambda **kw: lq.curve_fit(
        slow_decay, T, endless(Y[:, :1], (60, 20_000)), [1, 1, 0], **kw
    ),
    "robust_fit": lambda **kw: lq.polyfit(
        T, endless(Y[:, :1], (60, 100_000)), 9, loss="biweight", **kw
    ),
    "cross_validate": lambda **kw: lq.cross_validate(
        np.random.default_rng(0).random((2000, 300)),
        np.arange(2000),
        60,
        model="pcr",
        cv="loo",
        **kw,
    ),
}


@pytest.mark.parametrize("name", LONG)
def test_a_callback_hears_of_work_under_way_and_may_stop_it(name):
    def listen(done, total):
        assert lq.ols(T, Y[:, 0]).r2 > 0  # It may use the library itself.
        if done > 0:
            raise Enough(done / total)

    with pytest.raises(Enough) as caught:
        LONG[name](progress=listen)
    assert caught.value.args[0] < 1


@pytest.mark.parametrize("first", ["threadpoolctl", "lsqcore"])
def test_threadpoolctl_sees_and_limits_the_pool(first):
    code = f"""
        import {first}, lsqcore, threadpoolctl
        lsqcore.set_num_threads(5)
        pools = threadpoolctl.threadpool_info()
        print([one["num_threads"] for one in pools if one["user_api"] == "lsqcore"])
        for api in (None, "lsqcore", "blas"):
            with threadpoolctl.threadpool_limits(2, api):
                print(lsqcore.get_num_threads())
        print(lsqcore.get_num_threads())
    """
    assert run(["-c", textwrap.dedent(code)]).split() == ["[5]", "2", "2", "5", "5"]
