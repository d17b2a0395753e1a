"""The ablation of navigation.md, beside this file.

Runs are kept in runs/navigation, and a second call goes on from there: delete it after a change.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

from driver import (
    BINARY,
    ROOT,
    Results,
    output_of,
    print_header,
    print_machine,
    print_row,
    run_command,
)

CONFIG = "configs/navigation.toml"
SEEDS = (1, 2, 3)
PLAIN = ["network.layers.views.rate=0", "network.layers.candidates.rate=0"]
VARIANTS = {
    "teacher only": [*PLAIN, "algorithm={rl_weight=0, teacher_weight=1}"],
    "student only": [*PLAIN, "algorithm={rl_weight=0, teacher_weight=0, student_weight=1}"],
    "RL only": [*PLAIN, "algorithm={rl_weight=1, teacher_weight=0}"],
    "the mix": PLAIN,
    "the mix with environmental dropout": [],
    "that, with pre-exploration": ["env.options.split=train+explore"],
}
SHIPPED = "the mix with environmental dropout"
# Other ways to score the shipped config's checkpoints.
EVALUATIONS = {
    "that, with a beam of 5": ["--beam-width", "5"],
    "that, with shuffled instructions": ["--set", "env.options.shuffle_instructions=true"],
}
SPLITS = ("val_seen", "val_unseen")


def train(name: str, seed: int) -> Results:
    out = ROOT / "runs" / "navigation" / f"{name.replace(',', '').replace(' ', '-')}-{seed}"
    command = run_command(CONFIG, str(out), [*VARIANTS[name], f"run.seed={seed}"])
    return output_of([*command, "--resume"])


def rescore(run: Results, words: list[str]) -> Results:
    command = [str(BINARY), "eval", "--checkpoint", run["directory"], "--json", *words]
    return {split: output_of([*command, "--split", split])["metrics"] for split in SPLITS}


def players(split: str) -> Results:
    command = [str(BINARY), "check", str(ROOT / CONFIG), "--json"]
    found: Results = output_of([*command, "--set", f"env.options.split={split}"])["players"]
    return found


def print_scores(name: str, scores: Sequence[Results]) -> None:
    def values(split: str, metric: str) -> list[float]:
        return [score[split][metric] for score in scores]

    rates = values("val_unseen", "sr")
    print_row(
        name,
        f"{mean(values('val_seen', 'sr')):.3f}",
        f"{mean(rates):.3f}" + (f" ({min(rates):.3f} to {max(rates):.3f})" if rates[1:] else ""),
        *(f"{mean(values('val_unseen', metric)):.3f}" for metric in ("spl", "osr")),
        *(f"{mean(values('val_unseen', metric)):.2f}" for metric in ("ne", "path_length")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; each has two workers")
    jobs = parser.parse_args().jobs

    print_machine()
    print_header("Agent", "val_seen SR", "val_unseen SR", "SPL", "OSR", "NE", "Length")
    baselines = {split: players(split) for split in SPLITS}
    for player in ("random", "teacher"):
        print_scores(player, [{split: baselines[split][player] for split in SPLITS}])
    for name in VARIANTS:
        with ThreadPoolExecutor(jobs) as pool:
            runs = list(pool.map(train, [name] * len(SEEDS), SEEDS))
        print_scores(name, [run["best"]["splits"] for run in runs])
        for way, words in EVALUATIONS.items() if name == SHIPPED else ():
            print_scores(way, [rescore(run, words) for run in runs])


if __name__ == "__main__":
    main()
