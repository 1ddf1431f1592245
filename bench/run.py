"""Time lsqcore beside its peers: python bench/run.py [family ...] [-k text] [--rounds n]."""

import argparse
import importlib
import os
import sys
from pathlib import Path

# Some shells set these for old OpenBLAS builds. They slow a current one, and are read on import.
for _variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_variable, None)

import numpy as np  # noqa: E402
from threadpoolctl import threadpool_info  # noqa: E402

import lsqcore as lq  # noqa: E402
import measure  # noqa: E402
from case import Case  # noqa: E402

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "families").glob("*.py"))
HEADINGS = ["Case", "Ours", "Fastest peer", "Ratio", "Target", "Memory", "Of the limit", "Beside"]


def duration(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


def report(name: str, case: Case, rounds: int, flops: float, bandwidth: float) -> list[str]:
    results = measure.race(case.ours, case.peers | case.asides, rounds)
    reference = np.asarray(results[next(iter(case.peers))][1])
    for contender, (_, answer) in results.items():
        error = (
            np.abs(np.reshape(answer, reference.shape) - reference).max() / np.abs(reference).max()
        )
        if not error <= case.tolerance:
            raise SystemExit(f"{name}: the answer of {contender} is off by {error:.1e}")

    seconds = {contender: result[0] for contender, result in results.items()}
    seconds |= {peer: seconds[peer] * case.peer_repeats for peer in case.peers}
    fastest = min(case.peers, key=seconds.__getitem__)
    ratio = seconds[fastest] / seconds["ours"]
    floor, limit = max((case.flops / flops, "arithmetic"), (case.bytes_moved / bandwidth, "memory"))
    return [
        name,
        duration(seconds["ours"]),
        f"{fastest} {duration(seconds[fastest])}",
        f"{ratio:.1f}x",
        "" if case.target is None else f"{case.target:g}x{' MISSED' * (ratio < case.target)}",
        f"{max(measure.peak_memory(case.ours), 0) / 1e6:.1f} MB",
        f"{floor / seconds['ours']:.0%} {limit}",
        ", ".join(f"{aside} {duration(seconds[aside])}" for aside in case.asides),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="family", help=f"any of {FAMILIES}")
    parser.add_argument("-k", default="", help="run only the cases whose name holds this text")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender")
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(FAMILIES):
        parser.error(f"no family {sorted(unknown)}; choose from {FAMILIES}")
    modules = [
        importlib.import_module(f"families.{name}") for name in arguments.families or FAMILIES
    ]

    info, flops, bandwidth = lq.build_info(), measure.peak_flops(), measure.peak_bandwidth()
    print("lsqcore {version}, {isa}, {num_threads} threads, {compiler}".format(**info))
    for blas in threadpool_info():
        if blas["user_api"] == "blas":
            print(f"{blas['internal_api']} {blas['version']}, kernel {blas.get('architecture')}")
    print(f"Limits: {flops / 1e9:.0f} GFLOP/s, {bandwidth / 1e9:.0f} GB/s\n")
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    for module in modules:
        for name, make in module.CASES.items():
            if arguments.k in name:
                print(
                    "|", " | ".join(report(name, make(), arguments.rounds, flops, bandwidth)), "|"
                )
                sys.stdout.flush()


if __name__ == "__main__":
    main()
