"""Fair timing, peak memory, and this machine's limits."""

import ctypes
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

import lsqcore as lq
from case import Call
from lsqcore import _lsqcore

PAUSE = (
    0.15  # OpenBLAS workers spin for about 0.1 s after a call, and would slow the next contender.
)
BURST = 0.1  # Seconds of back-to-back calls in one turn.


def burst(call: Call, seconds: float = BURST) -> tuple[float, Any]:
    best, deadline = math.inf, time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        answer = call()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best, answer


def race(ours: Call, others: dict[str, Call], rounds: int) -> dict[str, tuple[float, Any]]:
    """Return each contender's best time and that turn's answer. Ours is under the name "ours".

    Contenders take turns, and each of the others gets its best of one thread and all threads.
    """
    blas = ThreadpoolController().select(user_api="blas")
    counts = sorted({1, lq.get_num_threads()})
    turns = [(name, call, n) for n in counts for name, call in {"ours": ours, **others}.items()]
    results: dict[str, tuple[float, Any]] = {}
    for _ in range(rounds):
        for name, call, threads in turns:
            with blas.limit(limits=threads):
                time.sleep(PAUSE)
                result = burst(call)
            if name not in results or result[0] < results[name][0]:
                results[name] = result
    return results


def _status_bytes(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key))


def peak_memory(call: Call) -> float:
    """Return the bytes by which a call raises the resident set, output included. NaN off Linux."""
    if sys.platform != "linux":
        return math.nan
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # Memory that malloc kept from earlier calls would hide this one's.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _status_bytes("VmRSS")
    call()
    return _status_bytes("VmHWM") - before


def peak_flops() -> float:
    time.sleep(4 * PAUSE)
    return max(_lsqcore.measure_peak_flops() for _ in range(40))


def peak_bandwidth() -> float:
    """Return the bytes per second that all threads read from memory, not from cache."""
    threads = lq.get_num_threads()
    data = np.ones(1 << 26)
    parts = np.array_split(data, threads)
    with ThreadPoolExecutor(threads) as pool:
        seconds = min(burst(lambda: list(pool.map(np.max, parts)))[0] for _ in range(15))
    return data.nbytes / seconds
