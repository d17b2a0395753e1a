"""The speed tables of own_environment.md, beside this file. Its Python needs gymnasium."""

import argparse
import sys
from functools import partial

from benchmarks.measuring import Contender, measure, probe, rltrain, spread, take_turns, workload
from driver import BINARY, ROOT, print_header, print_machine, print_row

CARTPOLES = workload("ppo-cartpoles")
BRIDGED = ("env.kind=gymnasium", f"env.python={sys.executable}")


def print_ratios(contenders: dict[str, Contender], repeats: int) -> None:
    """Each ratio is to the first contender's rate in the same turn."""
    timings = take_turns(list(contenders.values()), repeats)
    for name, own in zip(contenders, timings, strict=True):
        ratios = [ours.rate / first.rate for ours, first in zip(own, timings[0], strict=True)]
        print_row(
            name, spread([t.rate for t in own]), spread(ratios, ".2f") * (own is not timings[0])
        )


def check_rate(config: str, *assignments: str) -> Contender:
    """`rltrain check` times its random steps, without a policy."""
    sets = [word for assignment in assignments for word in ("--set", assignment)]
    return partial(measure, [str(BINARY), "check", str(ROOT / config), "--json", *sets])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    print_machine()

    flags = "-shared", "-fPIC", f"-I{ROOT / 'include'}", "-Wl,--no-as-needed", "-lm"
    plugin = "env.kind=plugin", f"env.library={probe('cartpole_batch', *flags)}"
    print_header("Training on", "Steps/s", "Ratio")
    training = {
        "The native task": rltrain(CARTPOLES),
        "A batch plug-in": rltrain(CARTPOLES, *plugin),
        "Gymnasium's vector CartPole": rltrain(CARTPOLES, *BRIDGED, "env.vector=true"),
        "Gymnasium's single CartPoles": rltrain(CARTPOLES, *BRIDGED, "run.steps=5e5"),
    }
    print_ratios(training, repeats)

    print()
    print_header("Stepping", "Steps/s", "Ratio")
    for count in (1024, 16, 1):
        bare = [sys.executable, str(ROOT / "experiments/workloads/bare_cartpole.py"), str(count)]
        stepping: dict[str, Contender] = {
            f"A bare Python loop over {count:,} of Gymnasium's CartPoles": partial(measure, bare),
            "The same through rltrain": check_rate(CARTPOLES, *BRIDGED, f"env.count={count}"),
        }
        print_ratios(stepping, repeats)
    hoppers = {
        "Hopper-v5": check_rate("configs/ppo-hopper.toml"),
        "The same as Mujoco-v0": check_rate("examples/mujoco/hopper.toml"),
    }
    print_ratios(hoppers, repeats)


if __name__ == "__main__":
    main()
