"""Speed and memory. Run by `make bench`, on a quiet machine."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import large, overheads, peers, ratios, scores, small, widths
from driver import print_machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--peer",
        nargs=3,
        action="append",
        default=[],
        metavar=("WORKLOAD", "NAME", "PROGRAM"),
        help='a program that does that workload; its last line may be {"return": X}',
    )
    parser.add_argument(
        "--quick", action="store_true", help="`peers` without torch, JAX and Stable-Baselines3"
    )
    names = list(peers.OPERATIONS)
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, help="for `peers`")
    tables: dict[str, Callable[[], None]] = {
        "scores": scores.compare,
        "small": lambda: small.against_jax(arguments.repeats),
        "hogwild": small.hogwild,
        "peers": lambda: peers.compare(
            arguments.workloads, arguments.repeats, programs, not arguments.quick
        ),
        "scaling": lambda: ratios.scale(arguments.repeats),
        "threads": lambda: large.threads(arguments.repeats),
        "minibatches": lambda: large.minibatches(arguments.repeats),
        "convolutions": large.convolutions,
        "replay": large.replay,
        "parts": lambda: ratios.compare(ratios.PARTS, arguments.repeats),
        "widths": lambda: widths.compare(arguments.repeats),
        "watching": lambda: overheads.watching(arguments.repeats),
        "growth": lambda: overheads.growth(arguments.repeats),
        "endurance": overheads.endurance,
    }
    parser.add_argument("only", nargs="*", choices=list(tables), help="by default every table")
    arguments: argparse.Namespace = parser.parse_args()
    programs: dict[str, dict[str, str]] = {}
    for workload, name, program in arguments.peer:
        if workload not in peers.OPERATIONS:
            parser.error(f"the workloads are {', '.join(peers.OPERATIONS)}")
        programs.setdefault(workload, {})[name] = program
    # Settings that hold OpenBLAS to older kernels would slow only the peers.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    print_machine()
    for name in arguments.only or tables:
        tables[name]()
        print()


if __name__ == "__main__":
    main()
