"""lstsq. Unless a case says otherwise, A is Gaussian and b = A x + noise."""

from collections.abc import Callable
from functools import partial

import numpy as np

import lsqcore as lq
from case import Case
from peers import Array, gels, geqrt, normal_equations


def numpy_lstsq(a: Array, b: Array) -> Array:
    return np.linalg.lstsq(a, b)[0]


def qr_flops(n: int, p: int, q: int) -> float:
    long, short = max(n, p), min(n, p)
    return 2 * short**2 * (long - short / 3) + 4 * n * p * q


def dense(
    n: int,
    p: int,
    q: int = 1,
    *,
    target: float | None = None,
    prepare: Callable[[Array], Array] = np.asarray,
    weigh: Callable[[int], Array] | None = None,
    peers: tuple[Callable[[Array, Array], Array], ...] = (numpy_lstsq, gels, geqrt),
    beside_normal_equations: bool = False,
) -> Case:
    rng = np.random.default_rng(0)
    a = prepare(rng.standard_normal((n, p)))
    b = (a @ rng.standard_normal((p, q)) + rng.standard_normal((n, q))).astype(a.dtype)
    b = b[:, 0] if q == 1 else b
    w = None if weigh is None else weigh(n)

    def run(peer: Callable[[Array, Array], Array]) -> Array:
        if w is None:
            return peer(a, b)
        root = np.sqrt(w)
        return peer(a * root[:, None], (b.T * root).T)

    return Case(
        ours=lambda: lq.lstsq(a, b, weights=w).x,
        peers={peer.__name__: partial(run, peer) for peer in peers},
        asides={"normal equations": partial(run, normal_equations)}
        if beside_normal_equations
        else {},
        flops=qr_flops(n, p, q),
        bytes_moved=a.nbytes + b.nbytes,
        target=target,
        tolerance=1e-4 if a.dtype == np.float32 else 1e-9,  # Peers round their answer to float32.
    )


def stack(count: int, n: int, p: int, target: float | None = None) -> Case:
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((count, n, p)), rng.standard_normal((count, n, 1))
    return Case(
        ours=lambda: lq.lstsq(a, b).x,
        peers={"normal_equations": partial(normal_equations, a, b)},
        flops=count * qr_flops(n, p, 1),
        bytes_moved=a.nbytes + b.nbytes,
        target=target,
    )


def repeat_column(a: Array) -> Array:
    a[:, -1] = a[:, 0]
    return a


tall = partial(dense, 1_000_000, 20, target=10, beside_normal_equations=True)
numpy_alone = partial(dense, peers=(numpy_lstsq,))
wide = partial(dense, peers=(numpy_lstsq, gels))

CASES: dict[str, Callable[[], Case]] = {
    "20 x 3": partial(numpy_alone, 20, 3, target=2),
    "1,000 x 10": partial(dense, 1000, 10, target=2),
    "6,000 x 105": partial(dense, 6000, 105, target=2.5),
    "1,000,000 x 20": tall,
    "1,000,000 x 20, Fortran": partial(tall, prepare=np.asfortranarray),
    "1,000,000 x 20, float32": partial(tall, prepare=lambda a: a.astype("f4")),
    "1,000,000 x 20, float32, Fortran": partial(tall, prepare=lambda a: a.astype("f4", order="F")),
    "200,000 x 100": partial(dense, 200_000, 100, target=5, beside_normal_equations=True),
    "4,000 x 1,000": partial(dense, 4000, 1000, target=1.5),
    "2,000 x 50, 2,000 right-hand sides": partial(dense, 2000, 50, 2000, target=1.5),
    "stack of 100,000 x 30 x 4": partial(stack, 100_000, 30, 4, target=4),
    # Shapes and data between and around the targets.
    "100 x 30": partial(dense, 100, 30),
    "300 x 300": partial(dense, 300, 300),
    "1,500 x 1,500": partial(dense, 1500, 1500),
    "20,000 x 300": partial(dense, 20_000, 300),
    "30,000 x 7, int16": partial(dense, 30_000, 7, prepare=lambda a: (a * 99).astype("i2")),
    "5,000,000 x 2": partial(dense, 5_000_000, 2),
    "300,000 x 30, strided": partial(
        dense, 300_000, 30, prepare=lambda a: a.repeat(2, 1)[::-1, ::2]
    ),
    "1,000,000 x 20, weights": partial(dense, 1_000_000, 20, weigh=lambda n: np.linspace(0, 1, n)),
    "1,000,000 x 20, refined": partial(dense, 1_000_000, 20, prepare=lambda a: a + 300),
    "2,000 x 500, rank 499": partial(numpy_alone, 2000, 500, prepare=repeat_column),
    "wide 100 x 20,000": partial(wide, 100, 20_000),
    "wide 500 x 2,000, 100 right-hand sides": partial(wide, 500, 2000, 100),
    "wide 200 x 5,000, centred": partial(numpy_alone, 200, 5000, prepare=lambda a: a - a.mean(0)),
    "stack of 5,000 x 100 x 12": partial(stack, 5000, 100, 12),
    "stack of 200 x 1,000 x 40": partial(stack, 200, 1000, 40),
}
