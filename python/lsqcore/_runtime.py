"""Threads and facts about the build."""

from typing import TypedDict

from . import _lsqcore
from ._options import whole_number
from ._results import public


@public
class BuildInfo(TypedDict):
    """What `build_info` returns."""

    version: str
    compiler: str
    eigen_version: str
    isa: str
    supported_isas: list[str]
    num_threads: int


def get_num_threads() -> int:
    """Return the most threads that one call uses, the caller's included.

    It starts as ``LSQCORE_NUM_THREADS``, else ``OMP_NUM_THREADS``, else the lesser of the CPU
    affinity and the cgroup quota.
    """
    return _lsqcore.get_num_threads()


def set_num_threads(n: int) -> None:
    """Let later calls, from any thread, use up to `n` threads. Results do not depend on it."""
    count = whole_number(n, "n", " of threads")
    if not 1 <= count <= _lsqcore.MAX_THREADS:
        raise ValueError(f"n must be from 1 to {_lsqcore.MAX_THREADS} threads, got {count}")
    _lsqcore.set_num_threads(count)


def build_info() -> BuildInfo:
    """Describe this build, the instruction set in use (``isa``) and those that the CPU can run."""
    return _lsqcore.build_info()
