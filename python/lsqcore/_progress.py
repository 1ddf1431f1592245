"""Reports how far a long native call has come."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias, TypeVar

from . import _lsqcore

Progress: TypeAlias = Callable[[int, int], object] | bool | None
Result = TypeVar("Result")
Stage = Callable[[float], None]


def _bar(stack: ExitStack, total: int, unit: str) -> Callable[[int, int], object]:
    try:
        tqdm = importlib.import_module("tqdm.auto").tqdm
    except ImportError:
        raise ImportError("progress=True needs tqdm; install it, or pass a function") from None
    bar = stack.enter_context(tqdm(total=total, unit=unit))
    return lambda done, _: bar.update(done - bar.n)


@contextmanager
def reporting(progress: Progress, total: int, unit: str) -> Iterator[Stage]:
    """Report this thread's native calls, as one job of `total` units.

    If there are several, the caller announces each with the function that this yields: the next
    call is worth so many units.
    """
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise TypeError(f"progress must be True or a function of (done, total), got {progress!r}")
    if progress is None or progress is False:
        yield lambda _: None
        return
    start, span, told, is_staged = 0.0, float(total), -1, False
    with ExitStack() as stack:
        tell = _bar(stack, total, unit) if progress is True else progress

        def advance(done: int) -> None:
            nonlocal told
            if done > told:
                told = done
                tell(done, total)

        def listen(share: float) -> None:
            advance(min(int(start + share * span), total - 1))

        def stage(units: float) -> None:
            nonlocal start, span, is_staged
            start, span, is_staged = start + span * is_staged, units, True
            listen(0)

        advance(0)
        outer = _lsqcore.swap_listener(listen)
        try:
            yield stage
        finally:
            _lsqcore.swap_listener(outer)
        advance(total)


def reported(
    progress: Progress, total: int, unit: str, call: Callable[..., Result], *args: Any
) -> Result:
    """Return ``call(*args)``. Without `progress` this costs next to nothing."""
    if progress is None:
        return call(*args)
    with reporting(progress, total, unit):
        return call(*args)
