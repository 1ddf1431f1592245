"""Threads, fork, Ctrl-C and memory."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lsqcore as lq
from processes import run_code

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc or sets the affinity")


def problems(rng):
    """One for each way in which work is shared out."""
    normal = rng.standard_normal
    yield normal((150_000, 9)) + 99, normal(150_000), rng.random(150_000)
    yield normal((6000, 105)), normal(6000), None
    yield normal((900, 400)), normal((900, 130)), None
    yield normal((700, 150)) @ normal((150, 500)), normal(700), None
    yield normal((70, 9000)), normal((70, 3)), None
    yield normal((50_000, 6)), normal(50_000), np.where(np.arange(50_000) % 20_000, 1, 1e40)
    yield normal((4001, 12, 3)), normal((4001, 12, 1)), None
    yield normal((9, 3000, 70)), normal(3000), None


def as_bytes(problem):
    a, b, w = problem
    return b"".join(np.asarray(field).tobytes() for field in lq.lstsq(a, b, weights=w))


@pytest.mark.usefixtures("restore_threads")
def test_identical_bits_at_any_thread_count(rng):
    for problem in problems(rng):
        answers = set()
        for count in (1, 2, 7):
            lq.set_num_threads(count)
            assert lq.get_num_threads() == count
            answers.add(as_bytes(problem))
        assert len(answers) == 1


@pytest.mark.usefixtures("restore_threads")
def test_models_have_identical_bits_at_any_thread_count(rng):
    x, y = rng.random((90_000, 2)) + 9, rng.random(90_000)
    answers = set()
    for count in (1, 2, 7):
        lq.set_num_threads(count)
        table = lq.select_degree(x, y, 5)
        for fit in (lq.ols(x, y, weights=y), lq.polyfit(x, y, 11)):
            parts = [table.loo, fit.coef, fit.stderr, fit.residuals, fit.leverage(x)]
            answers.add(np.concatenate(parts).tobytes())
    assert len(answers) == 2


def test_calls_from_many_python_threads(rng):
    jobs = list(problems(rng))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(as_bytes, jobs * 3)) == list(map(as_bytes, jobs)) * 3


def test_the_gil_is_released(rng):
    # With no forced switches, this thread can run during the call only if the call lets go.
    a, interval, calls = rng.random((2000, 300)), sys.getswitchinterval(), []
    sys.setswitchinterval(1e3)
    try:
        worker = threading.Thread(target=lambda: [calls.append(lq.lstsq(a, a)) for _ in range(9)])
        worker.start()
        finished_meanwhile = len(calls)
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert finished_meanwhile < len(calls) == 9


@pytest.mark.parametrize("count", [0, -1, 10**30, 1.5, None])
def test_bad_thread_count(count):
    with pytest.raises(ValueError if isinstance(count, int) else TypeError, match="n must be"):
        lq.set_num_threads(count)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"LSQCORE_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, "5"),
        ({"OMP_NUM_THREADS": "3,2"}, "3"),
        ({"LSQCORE_NUM_THREADS": "many"}, "LSQCORE_NUM_THREADS must be"),
        ({"LSQCORE_ISA": "sse9"}, "LSQCORE_ISA must be"),
    ],
)
def test_environment(settings, expected):
    code = """
        try:
            print(lq.build_info()["num_threads"])
        except ValueError as error:
            print(error)
    """
    assert run_code(code, **settings).startswith(expected)


@linux_only
def test_pool_follows_the_affinity():
    code = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(lq.get_num_threads())
    """
    assert run_code(code) == "1"


@linux_only
def test_small_calls_start_no_thread():
    code = """
        import os
        count = lambda: len(os.listdir("/proc/self/task"))
        before = count()
        lq.lstsq(np.eye(9), np.ones(9))
        small = count() - before
        lq.lstsq(rng.random((200_000, 9)), np.ones(200_000))
        print(small, count() - before)
    """
    assert run_code(code, LSQCORE_NUM_THREADS="3") == "0 2"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_while_another_thread_is_fitting():
    code = """
        import os, signal, threading
        a, b = rng.random((100_000, 12)), rng.random(100_000)
        expected = lq.lstsq(a, b).x
        def fit_forever():
            while True:
                lq.lstsq(a, b)
        threading.Thread(target=fit_forever, daemon=True).start()
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(0 if np.array_equal(lq.lstsq(a, b).x, expected) else 1)
            print(os.wait()[1], end="", flush=True)
    """
    assert run_code(code, LSQCORE_NUM_THREADS="3") == "0" * 20


# Each would run for hours, on views that take no memory.
ENDLESS = {
    "tall": "np.broadcast_to(1.0, (10**13, 8)), np.broadcast_to(1.0, 10**13)",
    "wavefront": "np.broadcast_to(1.0, (10**9, 1500)), np.broadcast_to(1.0, 10**9)",
    "stack": "np.broadcast_to(rng.random((9000, 99)), (10**6, 9000, 99)), np.ones(9000)",
}


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_stops_a_call_and_the_library_lives_on(job, threads):
    code = f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, b = {ENDLESS[job]}
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            lq.lstsq(a, b)
        except KeyboardInterrupt:
            print(lq.lstsq(rng.random((200_000, 9)), np.ones(200_000)).rank)
    """
    assert run_code(code, LSQCORE_NUM_THREADS=threads) == "9"


@linux_only
@pytest.mark.parametrize("dtype", ["f8", ">f4", "i1"])
def test_tall_problems_copy_nothing(dtype):
    code = f"""
        rows = rng.integers(1, 99, 6_000_020, "i1").astype("{dtype}")
        a = np.lib.stride_tricks.sliding_window_view(rows, 21)
        open("/proc/self/clear_refs", "w").write("5")
        before = megabytes("VmRSS")
        lq.lstsq(a[:, 1:], a[:, 0], weights=a[:, 0])
        print(megabytes("VmHWM") - before)
    """
    assert float(run_code(code, LSQCORE_NUM_THREADS="2")) < 8


@linux_only
def test_a_grid_takes_memory_for_its_outputs_alone():
    code = """
        u = np.linspace(0, 1, 2000)
        z = np.broadcast_to(u, (2000, 2000))
        open("/proc/self/clear_refs", "w").write("5")
        before = megabytes("VmRSS")
        fit = lq.polyfit((u, u[:, None]), z, 4)
        print(megabytes("VmHWM") - before - 2 * fit.fitted.nbytes / 1e6)
    """
    assert float(run_code(code, LSQCORE_NUM_THREADS="2")) < 8


def test_a_factor_too_large_for_memory():
    with pytest.raises(MemoryError):
        lq.lstsq(np.broadcast_to(1.0, (10**7, 10**7)), np.broadcast_to(1.0, 10**7))
