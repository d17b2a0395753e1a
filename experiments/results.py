"""Trains the shipped configs over seeds 1 and up, and rewrites their rows in docs/results.md.

Runs are kept in runs/results, and a second call goes on from there: delete it after a change.
"""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from driver import (
    ROOT,
    Results,
    compare,
    format_header,
    format_row,
    output_of,
    print_header,
    print_machine,
    print_row,
    run_command,
)

PAGE = ROOT / "docs" / "results.md"
TITLES = (
    "Config",
    "Steps",
    "Seeds",
    "Held-out return",
    "Median",
    "Seconds",
    "Published (its task version and seeds)",
)


@dataclass
class Case:
    config: str
    seeds: int
    published: str = ""
    overrides: tuple[str, ...] = ()
    ranks: int = 1
    needs_all_cores: bool = False

    @property
    def name(self) -> str:
        return " ".join([self.config, *self.overrides])

    @property
    def label(self) -> str:
        return f"`{self.name}`" + (f" on {self.ranks} ranks" if self.ranks > 1 else "")

    def directory(self, seed: int) -> Path:
        return ROOT / "runs" / "results" / self.name.replace(" ", "-") / f"seed-{seed}"


CASES = [
    Case("a2c", 10, "500 (Zoo: same version, 1 seed)"),
    Case("a3c", 10, needs_all_cores=True),
    Case("a3c", 10, overrides=("sync.kind=locked",), needs_all_cores=True),
    Case("a3c", 10, overrides=("sync.kind=barrier",), needs_all_cores=True),
    Case("a3c", 5, overrides=("network.backend=torch",), needs_all_cores=True),
    Case(
        "a3c-pendulum",
        5,
        "-163.0 (Zoo's A2C: same version, 1 seed, gSDE, 1M)",
        needs_all_cores=True,
    ),
    Case("impala", 10, needs_all_cores=True),
    Case("ppo", 5, "500 (Zoo: same version, 1 seed)"),
    Case("ddppo", 5, ranks=2, needs_all_cores=True),
    Case("ppo-acrobot", 5, "-73.5 (Zoo: same version, 1 seed)"),
    Case("ppo-mountaincar", 5, "-110.4 (Zoo: same version, 1 seed)"),
    Case("ppo-pendulum", 5, "-172.2 (Zoo: same version, 1 seed, gSDE, 100k)"),
    Case("ppo-memory", 5),
    Case("ppo-memory", 5, overrides=("network.memory=none",)),
    Case("ppo-pixels", 5, needs_all_cores=True),
    Case("ppo-lunarlander", 3, "242.1 (Zoo: v2, 1 seed)"),
    Case("ppo-halfcheetah", 3, "1,443 (CleanRL: v4, 3 seeds), 5,784 (Tianshou: v3, 10 seeds)"),
    Case("ppo-hopper", 3, "2,383 (CleanRL: v4, 3 seeds), 2,609 (Tianshou: v3, 10 seeds)"),
    Case("ppo-walker2d", 3, "2,288 (CleanRL: v4, 3 seeds), 3,589 (Tianshou: v3, 10 seeds)"),
    Case("ppo-humanoid", 3, "716 (CleanRL: v4, 3 seeds), 787 (Tianshou: v3, 10 seeds)"),
    Case("dqn", 5, "500 (Zoo: same version, 1 seed, 50k)"),
    Case("dqn-acrobot", 5, "-76.6 (Zoo: same version, 1 seed)"),
    Case("dqn-mountaincar", 5, "-100.8 (Zoo: same version, 1 seed, 120k)"),
    Case("sac", 5, "-157.0 (Zoo: same version, 1 seed, gSDE)"),
    Case("sac-halfcheetah", 1, "9,635 (CleanRL: v4, 3 seeds), 12,139 (Tianshou: v3, 10 seeds)"),
    Case("td3", 5, "-151.9 (Zoo: same version, 1 seed)"),
    Case("td3-mountaincar", 5, "93.5 (Zoo: same version, 1 seed, 300k)"),
    Case("navigation", 3, needs_all_cores=True),
]


def train(case: Case, seed: int) -> Results:
    assignments = [*case.overrides, f"run.seed={seed}"]
    out = str(case.directory(seed))
    command = run_command(f"configs/{case.config}.toml", out, assignments, case.ranks)
    return output_of([*command, "--resume"])


def train_seeds(cases: list[Case], jobs: int) -> list[Results]:
    runs = [(case, seed + 1) for case in cases for seed in range(case.seeds)]
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(lambda run: train(*run), runs))


def row(case: Case) -> list[str]:
    runs = train_seeds([case], 1)
    document = compare([run["directory"] for run in runs])
    (group,) = document["groups"]

    def spell(number: float) -> str:
        return f"{number:,.{0 if abs(number) >= 1000 else 1 if abs(number) >= 1 else 3}f}"

    score = spell(group["score"]["value"])
    if case.seeds > 1:
        score += f" [{spell(group['score']['low'])}, {spell(group['score']['high'])}]"
    if not document["held_out"]:
        score += f", {document['metric']} on {document['split']}"
    return [
        case.label,
        f"{runs[0]['config']['run']['steps']:,}",
        str(case.seeds),
        score,
        spell(median(group["scores"])),
        f"{median(run['seconds'] for run in runs):.1f}",
        case.published,
    ]


def publish(cells: list[str]) -> None:
    """Replaces one row of the page's first table, and keeps the other cases' rows."""
    page = PAGE.read_text()
    table = re.findall(r"(?m)(?:^\|.*\n)+", page)[0]
    lines = [*table.splitlines(keepends=True), format_row(cells)]
    by_label = {line.split("|")[1].strip(): line for line in lines}
    rows = "".join(by_label.get(case.label, "") for case in CASES)
    PAGE.write_text(page.replace(table, format_header(TITLES) + rows, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="config names; by default, all")
    parser.add_argument("--jobs", type=int, default=1, help="one-worker runs at once")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - {case.config for case in CASES}:
        parser.error(f"no case trains {', '.join(sorted(unknown))}")
    cases = [case for case in CASES if not arguments.only or case.config in arguments.only]

    print_machine()
    train_seeds([case for case in cases if not case.needs_all_cores], arguments.jobs)
    print_header(*TITLES)
    for cells in map(row, cases):
        print_row(*cells)
        publish(cells)


if __name__ == "__main__":
    main()
