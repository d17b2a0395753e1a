"""What TD7, PQN, hindsight, off-policy memory and learning from data reach: see algorithms.md.

Runs are kept in runs/algorithms, and a second call goes on from there: delete it after a change.
"""

from collections.abc import Callable
from pathlib import Path

from driver import BINARY, ROOT, Results, output_of, print_header, print_row, run_command, run_parts

RUNS = ROOT / "runs" / "algorithms"


def train(config: str, seed: int, *assignments: str, name: str = "") -> Results:
    """`config` is a shipped one's name, or a path within the repository."""
    path = config if config.endswith(".toml") else f"configs/{config}.toml"
    out = RUNS / (name or "-".join([config, *assignments])) / f"seed-{seed}"
    command = run_command(path, str(out), [*assignments, f"run.seed={seed}"])
    return output_of([*command, "--resume"])


def spell(number: float) -> str:
    return f"{number:,.{0 if abs(number) >= 100 else 1 if abs(number) > 1 else 2}f}"


def score(config: str, seeds: int, *assignments: str) -> None:
    runs = [train(config, seed + 1, *assignments) for seed in range(seeds)]
    metric = runs[0]["config"]["eval"]["metric"]
    print_row(
        f"`{' '.join([config, *assignments])}`",
        ", ".join(dict.fromkeys(f"{run['steps']:,}" for run in runs)),
        metric,
        ", ".join(spell(run["final"]["holdout"][metric]) for run in runs),
    )


def evaluate(checkpoint: Path, *options: str) -> float:
    command = [str(BINARY), "eval", "--checkpoint", str(checkpoint), "--json", *options]
    return float(output_of(command)["metrics"]["return"])


def learn_from(teacher: Path, name: str, config: str, episodes: int) -> None:
    """Records sampled episodes, and scores teacher and pupils greedily on other ones."""
    data = RUNS / f"{name}.safetensors"
    sampled = ("--mode", "sample", "--episodes", str(episodes), "--seed", "1000")
    recorded = evaluate(teacher, *sampled, "--record", str(data))
    fresh = ("--episodes", "50", "--seed", "2000")
    pupils = []
    for seed in (1, 2):
        run = train(f"experiments/offline/{config}.toml", seed, f"data.path={data}", name=name)
        pupils.append(evaluate(Path(run["directory"]) / "checkpoints/last.safetensors", *fresh))
    taught = evaluate(teacher, *fresh)
    print_row(f"`{config}`", name, spell(recorded), spell(taught), ", ".join(map(spell, pupils)))


def offline() -> None:
    sac = train("sac-halfcheetah-large", 1)
    final = sac["evaluations"][-1]
    half = next(
        e for e in sac["evaluations"] if 2 * e["metrics"]["return"] > final["metrics"]["return"]
    )
    print_header("Config", "Data", "Its return", "Teacher", "Pupil, by seed")
    directory = Path(sac["directory"])
    learn_from(directory / final["checkpoint"], f"bc-from-{final['step']}", "bc", 200)
    learn_from(directory / half["checkpoint"], f"td3-bc-from-{half['step']}", "td3-bc", 200)


def table(*rows: tuple[str, int, *tuple[str, ...]]) -> Callable[[], None]:
    def show() -> None:
        print_header("Config", "Steps", "Metric", "By seed")
        for row in rows:
            score(*row)

    return show


SHORT_ANT = ("env.id=Ant-v5", "run.steps=100000")
PARTS = {
    "sac": table(("sac-halfcheetah-large", 1)),
    "td7": table(("td7-halfcheetah-small", 2), ("td7-halfcheetah-small", 1, *SHORT_ANT)),
    "pqn": table(("pqn", 5)),
    "minatar": table(("pqn-minatar", 1)),
    "bits": table(("dqn-bitflip", 3), ("dqn-bitflip", 3, "algorithm.hindsight=0")),
    "fetch": table(("sac-fetchreach", 2)),
    "memory": table(("td3-memory", 5), ("td3-memory", 5, "network.memory=none"), ("td3", 5)),
    "offline": offline,
}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
