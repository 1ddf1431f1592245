"""Lets threadpoolctl, if it is installed, see and limit the pool."""

import contextlib

from . import _lsqcore

# It has no way to find libraries that register later, so this runs on import.
with contextlib.suppress(ImportError, AttributeError):  # Releases before 3.2 cannot register.
    import threadpoolctl

    class _Controller(threadpoolctl.LibController):
        user_api = internal_api = "lsqcore"
        filename_prefixes = ("_lsqcore",)
        check_symbols = ("lsqcore_thread_pool",)

        def get_num_threads(self) -> int:
            return _lsqcore.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _lsqcore.set_num_threads(min(max(num_threads, 1), _lsqcore.MAX_THREADS))

        def get_version(self) -> str:
            return _lsqcore.__version__

    threadpoolctl.register(_Controller)
