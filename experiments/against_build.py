"""Compares this build with an earlier one: the same bits, and the same speed.

For every shipped config, a short run must leave the same checkpoint tensors, metrics and scores in
both, and so must a run that the earlier build begins and this one resumes. If the formats differ,
only the tensors that both name are compared between the builds. --speed instead times the
benchmark workloads side by side.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from driver import BINARY, ROOT, Results, output_of, print_header, print_row

STEPS = 6000
# One worker makes every strategy repeat. Lock-step configs keep their own number of workers.
REPEATABLE = {"hogwild": ["sync.workers=1"], "allreduce": ["sync.preempt=1"]}
WORKLOADS = {
    "experiments/workloads/a2c-cartpole.toml": 2_000_000,
    "experiments/workloads/ppo-pendulum.toml": 300_000,
    "experiments/workloads/sac-pendulum.toml": 10_000,
    "experiments/workloads/ppo-humanoid.toml": 8_000,
    "configs/dqn.toml": 150_000,
    "configs/td3.toml": 10_000,
    "configs/ppo-memory.toml": 30_000,
    "configs/ppo-pixels.toml": 10_000,
    "configs/navigation.toml": 30_000,
    "experiments/workloads/ppo-many.toml": 2_000_000,
    "configs/impala.toml": 500_000,
    "configs/self-play.toml": 200_000,
}


def call(binary: Path, *words: str | Path, settings: list[str]) -> Results:
    sets = [word for setting in settings for word in ("--set", setting)]
    return output_of([str(binary), *map(str, words), "--json", *sets])


def tensors_of(run: Path) -> dict[str, bytes]:
    """Of `last`, without those that hold times."""
    whole = (run / "checkpoints/last.safetensors").read_bytes()
    start = 8 + int.from_bytes(whole[:8], "little")
    return {
        name: whole[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
        for name, entry in json.loads(whole[8:start]).items()
        if name not in ("__metadata__", "best_checkpoint") and not name.endswith(".time")
    }


class Outcome(NamedTuple):
    tensors: dict[str, bytes]
    records: object

    def agrees_with(self, other: "Outcome") -> bool:
        shared = self.tensors.keys() & other.tensors.keys()
        is_whole = all(name in shared or name.startswith("workers.") for name in other.tensors)
        same_tensors = all(self.tensors[name] == other.tensors[name] for name in shared)
        return is_whole and same_tensors and self.records == other.records


def outcome(run: Path, results: Results) -> Outcome:
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    metrics = [
        {key: value for key, value in line.items() if "second" not in key and "time" not in key}
        for line in lines
    ]
    return Outcome(
        tensors_of(run), (metrics, results["best"], results["final"], results["updates"])
    )


def compare_bits(old: Path, config: Path, scratch: Path) -> tuple[int, bool, bool]:
    resolved = call(BINARY, "inspect", config, settings=[])["config"]
    algorithm = resolved["algorithm"]
    a_round = resolved["env"]["count"] * resolved["sync"]["workers"] * algorithm.get("rollout", 1)
    steps = max(STEPS, 3 * a_round)
    settings = [f"run.steps={steps}", f"eval={{every={steps // 3}, episodes=2}}"]
    # The pause falls between two lines of the log, so that metrics are part of the saved state.
    pause = f"run.stop_at={steps // 2}"
    settings += [
        f"log.every={steps // 3}",
        "unset=['eval.target']",
        *REPEATABLE.get(resolved["sync"]["kind"], []),
    ]
    if "warmup" in algorithm:
        settings.append(f"algorithm.warmup={min(algorithm['warmup'], steps // 4)}")

    before, after, resumed = (scratch / config.stem / name for name in ("old", "new", "resumed"))
    expected = outcome(before, call(old, "run", config, "--out", before, settings=settings))
    fresh = outcome(after, call(BINARY, "run", config, "--out", after, settings=settings))
    call(old, "run", config, "--out", resumed, settings=[*settings, pause])
    continued = outcome(resumed, call(BINARY, "resume", resumed, settings=[]))
    if resolved["env"]["kind"] in ("gymnasium", "pettingzoo"):
        # Its episodes restart on a resume, so the run to match is the earlier build's own resume.
        by_old = scratch / config.stem / "resumed-by-old"
        call(old, "run", config, "--out", by_old, settings=[*settings, pause])
        unbroken = outcome(by_old, call(old, "resume", by_old, settings=[]))
        return steps, fresh.agrees_with(expected), continued.agrees_with(unbroken)
    return steps, fresh.agrees_with(expected), continued == fresh


def compare_speed(old: Path, repeats: int) -> None:
    print_header("Workload", "Earlier, steps/s", "This build, steps/s", "Median ratio", "Range")
    for config, steps in WORKLOADS.items():
        rates: dict[Path, list[float]] = {old: [], BINARY: []}
        for repeat in range(repeats):
            for binary in list(rates)[:: 1 if repeat % 2 else -1]:
                with tempfile.TemporaryDirectory() as out:
                    settings = [f"run.steps={steps}", "eval.episodes=0", "unset=['eval.target']"]
                    results = call(binary, "run", ROOT / config, "--out", out, settings=settings)
                rates[binary].append(results["steps_per_second"])
        ratios = [new / earlier for earlier, new in zip(*rates.values(), strict=True)]
        print_row(
            Path(config).stem,
            *(f"{statistics.median(rate):,.0f}" for rate in rates.values()),
            f"{statistics.median(ratios):.3f}",
            f"{min(ratios):.2f} to {max(ratios):.2f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the earlier build's rltrain")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--repeats", type=int, default=5, help="of each timed run")
    arguments = parser.parse_args()
    if arguments.speed:
        return compare_speed(arguments.binary, arguments.repeats)

    print_header("Config", "Steps", "A new run", "A resumed run")
    agree = True
    with tempfile.TemporaryDirectory() as scratch:
        for config in sorted((ROOT / "configs").glob("*.toml")):
            inspect = [arguments.binary, "inspect", config]
            if subprocess.run(inspect, capture_output=True).returncode != 0:
                print_row(config.stem, "", "the earlier build refuses it", "")
                continue
            steps, *same = compare_bits(arguments.binary, config, Path(scratch))
            print_row(config.stem, steps, *("same" if each else "DIFFERS" for each in same))
            agree = agree and all(same)
    if not agree:
        raise SystemExit("the builds differ")


if __name__ == "__main__":
    main()
