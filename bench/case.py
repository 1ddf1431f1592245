"""What a benchmark family is made of. A family is a module in families/ with a dict CASES."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Call = Callable[[], Any]


@dataclass(frozen=True)
class Case:
    """One job. Every call returns the same answer as an array, and each is checked."""

    ours: Call
    peers: dict[str, Call]
    """The ratio is the fastest peer's time over ours. The first peer's answer is the reference."""
    flops: float
    """The arithmetic that the method needs."""
    bytes_moved: float
    """The input and output, which must cross the memory bus once."""
    target: float | None = None
    asides: dict[str, Call] = field(default_factory=dict)
    """Timed and shown, but no peers: they do a lesser job."""
    peer_repeats: int = 1
    """For peers that loop over many like problems, and are timed on one in this many."""
    tolerance: float = 1e-9
    """For the largest error over the largest entry of the reference."""
