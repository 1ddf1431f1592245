"""Past a limit, out of memory, and over many calls."""

import sys

import pytest

from processes import run_code

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

CAP = """
        import resource
        lq.set_num_threads(2)
        lq.lstsq(rng.random((99_999, 9)), rng.random(99_999))  # The pool is up.
        corners = [[0, 0], [1, 0], [0, 1]]
        same, t = lq.fit_mapping(corners, corners, 1), np.arange(9.0)
        def endless(*shape):
            return np.broadcast_to(rng.random(shape[-1]), shape)
        resource.setrlimit(resource.RLIMIT_AS, (int(1e6 * (megabytes("VmSize") + 400)), -1))
"""


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("lq.polyfit(t, t, 1001)", "1000"),
        ("lq.polyfit(endless(9, 50), t, 1000)", "limit of 5000"),
        ("lq.select_degree(endless(9, 50), t, 40)", "limit of 5000"),
        ("lq.fit_mapping(corners, corners, 99)", "from 1 to 98"),
        ("lq.warp([[1]], same, (10**6, 10**6))", "2**36 pixels"),
        ("lq.rectify([[1]], corners, corners, 1, resolution=1e-6)", "max_pixels"),
        ("lq.curve_fit(lambda t, *p: t, t, t, np.ones(10**6))", "1000 parameters"),
        ("lq.curve_fit(lambda t, a: a * t, t, t, starts=10**9)", "1000000"),
        ("lq.als(np.where(np.eye(300), np.nan, rng.random((300, 300))), 201)", "200"),
    ],
)
def test_past_a_limit_is_refused_within_little_memory(call, message):
    code = f"""{CAP}
        try:
            {call}
        except ValueError as error:
            print(error)
    """
    assert message in run_code(code)


def test_a_model_too_long_to_record_is_called_instead():
    code = f"""{CAP}
        def f(t, a):
            for _ in range(30_000):
                a = a + 1e-9
            return a * t
        print(lq.curve_fit(f, t, t, [2]).derivatives)
    """
    assert run_code(code) == "differences"


@pytest.mark.parametrize(
    "call",
    [
        "lq.lstsq(endless(4, 30_000, 30_000), endless(4, 30_000, 1))",  # Within the workers.
        "lq.robust_fit(endless(6000, 4000), rng.random((6000, 8)), method='m')",
        "lq.ols(endless(10**9, 3), endless(10**9, 1))",
        "lq.pca(endless(3000, 10**6))",
        "lq.pls(endless(3000, 10**6), rng.random(3000), 2)",
        "lq.Accumulator().update(endless(10**5, 10**5))",
        "lq.warp([[1.0]], same, (10**5, 10**5))",
    ],
)
def test_out_of_memory_is_a_memory_error_and_the_library_lives_on(call):
    code = f"""{CAP}
        try:
            {call}
        except MemoryError:
            print(lq.lstsq(np.ones((99_999, 1)), np.full(99_999, 2)).x)
    """
    assert run_code(code) == "[2.]"


def test_100_000_calls_leak_nothing():
    code = """
        import contextlib, gc, pickle, sys
        x, y = rng.random((12, 2)), rng.random(12)
        gappy, t = np.where(x > 0.9, np.nan, x), x[:, 0].copy()
        mapping = lq.fit_mapping(x, x, 1)
        calls = [
            lambda: lq.lstsq(x, y, progress=max),
            lambda: lq.lstsq(gappy, y),
            lambda: pickle.loads(pickle.dumps(lq.ols(x, y))).stderr,
            lambda: lq.robust_fit(x, y, method="m", loss="huber").predict(x),
            lambda: lq.curve_fit(lambda t, a: a * t, t, y, [1]),
            lambda: lq.curve_fit(lambda t, a: float(a) * t, t, y, [1]),
            lambda: lq.pca(x).transform(x),
            lambda: lq.pls(x, y, 2).coef,
            lambda: lq.Accumulator().update(x, y).ols(),
            lambda: lq.warp(x, mapping),
        ]
        def state(rounds):
            for call in calls * rounds:
                with contextlib.suppress(ValueError):
                    call()
            gc.collect()
            # The cache of attribute lookups holds on to some hundreds of names, by their address.
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            return np.array([megabytes("VmRSS"), sys.getallocatedblocks(), sys.getrefcount(x)])
        before = state(1000)
        print(*(state(10_000) - before))
    """
    megabytes, blocks, references = map(float, run_code(code).split())
    assert (megabytes < 0.5, blocks < 20, references) == (True, True, 0)
