"""Fast and accurate least squares on a tuned Householder kernel."""

from ._lsqcore import __version__
from ._lstsq import LstsqResult, lstsq
from ._runtime import BuildInfo, build_info, get_num_threads, set_num_threads

__all__ = [
    "BuildInfo",
    "LstsqResult",
    "__version__",
    "build_info",
    "get_num_threads",
    "lstsq",
    "set_num_threads",
]
