"""The tables of back_translation.md, beside this file.

Runs are kept in runs/back-translation, and a second call goes on from there: delete it after a
change.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median, stdev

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

# The 97.5% point of Student's t, by the number of seeds.
T_QUANTILES = {3: 4.303, 5: 2.776}
PLAIN, SHARED = "Follower", "With back-translation"
SEARCHES = {"a beam of 5": False, "a beam of 5, rescored": True}


@dataclass
class Study:
    name: str
    configs: str  # What follows "speaker" and "navigation" in their names.
    data: list[str]
    seeds: int
    # What each way of back-translating sets, beside the speaker.
    variants: dict[str, list[str]]

    def train(self, task: str, name: str, seed: int, assignments: Sequence[str] = ()) -> Results:
        folder = f"{name.lower().replace(',', '').replace(' ', '-')}-{seed}"
        out = ROOT / "runs" / "back-translation" / self.name / folder
        config = f"configs/{task}{self.configs}.toml"
        settings = [*self.data, *assignments, f"run.seed={seed}"]
        return output_of([*run_command(config, str(out), settings), "--resume"])

    def run_seed(self, seed: int) -> dict[str, Results]:
        """Each row's `splits` and `seconds`. Every seed has a speaker of its own."""
        speaker = self.train("speaker", "speaker", seed)
        runs = {"speaker": speaker, PLAIN: self.train("navigation", PLAIN, seed)}
        for name, assignments in self.variants.items():
            own = [f"back_translation.speaker={speaker['directory']}", *assignments]
            runs[name] = self.train("navigation", name, seed, own)
        rows = {
            name: {"splits": run["best"]["splits"], "seconds": run["seconds"], "run": run}
            for name, run in runs.items()
        }
        for name in (PLAIN, SHARED):
            for search, is_rescored in SEARCHES.items():
                words = ["--rescore", speaker["directory"]] if is_rescored else []
                rows[f"{name}, {search}"] = {"splits": search_splits(runs[name], words)}
        return rows


def search_splits(run: Results, words: list[str]) -> Results:
    command = [str(BINARY), "eval", "--checkpoint", run["directory"], "--json", "--beam-width=5"]
    return {
        split: output_of([*command, *words, "--split", split])["metrics"]
        for split in run["best"]["splits"]
    }


def with_interval(values: Sequence[float], spec: str = ".3f") -> str:
    middle, radius = mean(values), T_QUANTILES[len(values)] * stdev(values) / len(values) ** 0.5
    return f"{middle:{spec}} [{middle - radius:{spec}}, {middle + radius:{spec}}]"


def print_table(seeds: list[dict[str, Results]]) -> None:
    def values(name: str, metric: str, split: str = "val_unseen") -> list[float]:
        return [rows[name]["splits"][split][metric] for rows in seeds]

    def seconds(name: str) -> str:
        return f"{median(rows[name]['seconds'] for rows in seeds):.0f}"

    print_header("Agent", "val_seen SR", "val_unseen SR", "Gain, points", "SPL", "Seconds")
    for name, first in seeds[0].items():
        if name == "speaker":
            continue
        rates = values(name, "sr")
        base = name.removesuffix(", rescored") if name.endswith("rescored") else PLAIN
        gains = [100 * (own - other) for own, other in zip(rates, values(base, "sr"), strict=True)]
        print_row(
            name,
            f"{mean(values(name, 'sr', 'val_seen')):.3f}",
            with_interval(rates),
            with_interval(gains, "+.1f") if name != PLAIN else "",
            f"{mean(values(name, 'spl')):.3f}",
            seconds(name) if "seconds" in first else "",
        )
    last = [rows[PLAIN]["run"]["final"]["splits"]["val_unseen"]["sr"] for rows in seeds]
    print(f"\nThe follower's last checkpoint: val_unseen SR {with_interval(last)}")
    for split in ("val_seen", "val_unseen"):
        print(f"The speaker's BLEU-4 on {split}: {with_interval(values('speaker', 'bleu', split))}")
    print(f"The speaker's seconds: {seconds('speaker')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--r2r", type=Path, help="Room-to-Room's folder; else generated buildings")
    parser.add_argument("--jobs", type=int, default=1, help="seeds at once")
    arguments = parser.parse_args()
    if arguments.r2r:
        data = [f"env.options.data={arguments.r2r.resolve()}"]
        study = Study("r2r", "-r2r", data, 3, {SHARED: []})
    else:
        variants = {
            SHARED: [],
            "The same, without the shared mask": ["back_translation.shared_mask=false"],
            "The same, with the speaker's greedy words": ["back_translation.mode=greedy"],
        }
        study = Study("generated", "", ["env.options.train_fraction=0.1"], 5, variants)

    print_machine()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        print_table(list(pool.map(study.run_seed, range(1, study.seeds + 1))))


if __name__ == "__main__":
    main()
