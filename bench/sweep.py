"""Every public call beside its fastest peer, on seeded random shapes and layouts.

python bench/sweep.py [--seed n] [--cases n] [--threads n] [-k text] [--chart file.svg]
"""

import argparse
import contextlib
import math
import os
import time
import warnings
from collections import defaultdict

for _variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # As in run.py.
    os.environ.pop(_variable, None)

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from threadpoolctl import ThreadpoolController  # noqa: E402

import lsqcore as lq  # noqa: E402
import measure  # noqa: E402
from random_cases import FAMILIES, Draw  # noqa: E402

BLAS = ThreadpoolController().select(user_api="blas")


def race(ours, peers, threads: int) -> tuple[float, float, str]:
    """Return our time, and the fastest peer's time and name. Each peer tries one thread too."""
    times = {}
    for count in sorted({1, threads}):
        for name, call in peers.items():
            with BLAS.limit(limits=count), contextlib.suppress(RuntimeError):  # It gave up.
                times[name] = min(times.get(name, math.inf), measure.burst(call, 0.03)[0])
    time.sleep(measure.PAUSE * (threads > 1))
    fastest = min(times, key=times.__getitem__)
    return min(measure.burst(ours, 0.02)[0] for _ in range(2)), times[fastest], fastest


def draw_chart(ratios: dict[str, list[float]], path: str) -> None:
    from matplotlib.figure import Figure

    ax = Figure((7.5, 3.4), layout="constrained").add_subplot(xscale="log")
    for row, values in enumerate(ratios.values()):
        spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
        ax.scatter(values, row + spread, 9, np.where(np.less(values, 1), "C3", "C0"), linewidths=0)
        ax.vlines(np.exp(np.mean(np.log(values))), row - 0.4, row + 0.4, "black")
    ax.axvline(1, color="grey", linewidth=0.8)
    ax.set_yticks(range(len(ratios)), ratios)
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.set(xlabel="Speed over the fastest peer. Each dot is a case, and each bar a geometric mean")
    ax.invert_yaxis()
    ax.figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=6, help="for each call")
    parser.add_argument("--threads", type=int, default=lq.get_num_threads())
    parser.add_argument("-k", default="", help="run only the calls whose name holds this text")
    parser.add_argument("--chart")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cv2.setNumThreads(arguments.threads)
    rows, gains = defaultdict(list), defaultdict(list)
    for family, makers in FAMILIES.items():
        for make in (make for make in makers if arguments.k in f"{family} {make.__name__}"):
            for number in range(arguments.cases):
                draw = Draw([arguments.seed, number, *make.__name__.encode()])
                ours, peers = make(draw)
                lq.set_num_threads(arguments.threads)
                seconds, theirs, peer = race(ours, peers, arguments.threads)
                note = ""
                if arguments.threads > 1 and seconds > 0.01:
                    lq.set_num_threads(1)
                    gains[family].append(measure.burst(ours, 0.05)[0] / seconds)
                    note = f", {gains[family][-1]:.2f}x one thread"
                name = f"{make.__name__}, {', '.join(draw.notes)}"
                rows[family].append((theirs / seconds, name, peer))
                print(
                    f"{theirs / seconds:7.2f}x {peer}: {name}: {seconds * 1e3:.3g} ms{note}",
                    flush=True,
                )

    print(
        "\n| Family | Cases | Geometric mean | Slower | Worst | Median gain from threads |\n"
        + "|---" * 6
        + "|"
    )
    for family, found in rows.items():
        ratios, (worst, name, peer) = [row[0] for row in found], min(found)
        gain = f"{np.median(gains[family]):.2f}x" if gains[family] else ""
        print(
            f"| {family} | {len(found)} | {np.exp(np.mean(np.log(ratios))):.1f}x "
            f"| {sum(ratio < 1 for ratio in ratios)} | {worst:.2f}x {peer}: {name} | {gain} |"
        )
    if arguments.chart:
        draw_chart(
            {family: [row[0] for row in found] for family, found in rows.items()}, arguments.chart
        )


if __name__ == "__main__":
    main()
