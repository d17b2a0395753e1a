"""Whether bf16 learns as float32 does: the table of precision.md, beside this file."""

import argparse
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

from driver import BINARY, output_of, print_machine, run_command

CONFIGS = ("ppo-pendulum", "sac", "ppo-pixels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=CONFIGS, help="names of shipped configs")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    os.environ["RLTRAIN_EMULATE_BF16"] = "1"  # Ignored where the CPU has the instructions.
    print_machine()
    for name in arguments.configs:
        with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor(arguments.jobs) as pool:
            commands = [
                run_command(
                    f"configs/{name}.toml",
                    f"{out}/{precision}-{seed}",
                    [f"network.precision={precision}", f"run.seed={seed}"],
                )
                for seed in range(1, arguments.seeds + 1)
                for precision in ("float32", "bf16")
            ]
            runs = [results["directory"] for results in pool.map(output_of, commands)]
            print(f"{name}.toml", flush=True)
            subprocess.run([BINARY, "compare", *runs], check=True)


if __name__ == "__main__":
    main()
