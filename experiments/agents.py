"""What MAPPO and self-play reach: see agents.md.

Runs are kept in runs/agents, and a second call goes on from there: delete it after a change.
"""

from driver import BINARY, ROOT, Results, output_of, print_header, print_row, run_command, run_parts

RUNS = ROOT / "runs" / "agents"
PETTINGZOO_GAME = ("env.kind=pettingzoo", "env.id=pettingzoo.classic.tictactoe_v3:env")
OUTCOMES = ("win", "draw", "loss")


def train(name: str, config: str, seed: int, *assignments: str) -> Results:
    out = str(RUNS / name / f"seed-{seed}")
    command = run_command(f"configs/{config}.toml", out, [*assignments, f"run.seed={seed}"])
    return output_of([*command, "--resume"])


def percentages(metrics: Results) -> str:
    return " / ".join(f"{100 * metrics[outcome]:.1f}" for outcome in OUTCOMES)


def spread() -> None:
    print_header("Seed", "Steps", "Seconds", "Held-out return")
    for seed in (1, 2):
        run = train("spread", "mappo", seed)
        score = run["best"]["holdout"]["return"]
        print_row(seed, f"{run['steps']:,}", f"{run['seconds']:.0f}", f"{score:.2f}")


def tic_tac_toe() -> None:
    print_header("Game", "Seed", "Seconds", "Win / draw / loss, %")
    for name, assignments, seeds in (("native", (), 5), ("pettingzoo", PETTINGZOO_GAME, 1)):
        for seed in range(1, seeds + 1):
            run = train(f"tic-tac-toe-{name}", "self-play", seed, *assignments)
            print_row(name, seed, f"{run['seconds']:.0f}", percentages(run["best"]["holdout"]))


def connect_four() -> None:
    opponents = ("random", "minimax-2", "minimax-4")
    print_header("Seed", "Seconds", "Rating at each fifth", *opponents)
    for seed in (1, 2):
        run = train("connect-four", "self-play-connect-four", seed)
        ratings = [evaluation["metrics"]["rating"] for evaluation in run["evaluations"]]
        fifths = [ratings[len(ratings) * fifth // 5 - 1] for fifth in range(1, 6)]
        final = f"{run['directory']}/checkpoints/last.safetensors"
        command = [str(BINARY), "eval", "--checkpoint", final, "--split", "holdout", "--json"]
        scores = [output_of([*command, "--opponent", name])["metrics"] for name in opponents]
        rise = ", ".join(f"{rating:.0f}" for rating in fifths)
        print_row(seed, f"{run['seconds']:.0f}", rise, *map(percentages, scores))


if __name__ == "__main__":
    run_parts(__doc__, {"spread": spread, "tic-tac-toe": tic_tac_toe, "connect-four": connect_four})
