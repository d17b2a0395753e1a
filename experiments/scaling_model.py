"""A model, not a measurement, of allreduce on 8 to 128 ranks.

One rank's compute and the message sizes are measured. The network is assumed: a reduce-scatter and
an all-gather by recursive halving and doubling cost 2 log2(N) latencies and 2 (N - 1) / N times the
message over the link. Stragglers are left out.
"""

import math
import subprocess
from json import loads

from driver import BINARY, ROOT, print_header, print_machine, print_row, train

CONFIG = "configs/ppo-pendulum.toml"
RANKS = (8, 16, 32, 64, 128)
# Latency in seconds, and bytes a second.
LINKS = {"2 us, 100 Gbit/s": (2e-6, 12.5e9), "30 us, 10 Gbit/s": (30e-6, 1.25e9)}
WORKLOADS = {
    "64-64, minibatch 64": ["network.hidden=[64, 64]", "algorithm.minibatch=64"],
    "64-64, minibatch 2048": ["network.hidden=[64, 64]", "algorithm.minibatch=2048"],
    "256-256, minibatch 2048": ["network.hidden=[256, 256]", "algorithm.minibatch=2048"],
}


def message_bytes(assignments: list[str]) -> int:
    sets = [word for assignment in assignments for word in ("--set", assignment)]
    inspected = subprocess.check_output([BINARY, "inspect", ROOT / CONFIG, "--json", *sets])
    return 4 * int(loads(inspected)["parameters"])


def main() -> None:
    print_machine()
    print_header("Workload", "Compute an update", "Message", "Link", *(f"{n} ranks" for n in RANKS))
    for name, assignments in WORKLOADS.items():
        results = train(CONFIG, *assignments, "run={steps=1e9, seconds=3}", "eval.episodes=0")
        compute = results["seconds"] / results["updates"]
        size = message_bytes(assignments)
        for link, (latency, bandwidth) in LINKS.items():
            costs = [2 * math.log2(n) * latency + 2 * (n - 1) / n * size / bandwidth for n in RANKS]
            efficiencies = [f"{compute / (compute + cost):.0%}" for cost in costs]
            print_row(
                name, f"{compute * 1e6:,.0f} us", f"{size / 1000:,.0f} kB", link, *efficiencies
            )


if __name__ == "__main__":
    main()
