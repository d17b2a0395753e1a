"""What configs/costly-steps.toml reaches, beside other algorithms and without each of its parts.

See costly_steps.md. Runs are kept in runs/costly-steps, and a second call goes on from there:
delete it after a change.
"""

import subprocess
from pathlib import Path

from driver import BINARY, ROOT, Results, output_of, print_header, print_row, run_command, run_parts

RUNS = ROOT / "runs" / "costly-steps"
TASKS = ("Humanoid", "Walker2d", "Ant")
SEEDS = (1, 2)
EVALUATION = "eval={every=10000, episodes=10}"

# Each name's config, and what is set in it.
PEERS = {
    "PPO": ("ppo-hopper", "run.steps=1000000", "eval.every=50000"),
    "SAC": ("sac-halfcheetah-large", "run.steps=100000"),
    "TD7": ("td7-halfcheetah-small", "run.steps=60000"),
}
PEER_TASK = "Walker2d"

SHORT_TASK, SHORT_STEPS = "HalfCheetah", 40_000
ABLATIONS = {
    "The recipe": (),
    "Scalar critics": ("unset=['algorithm.bins']", "algorithm.temperature=0.01"),
    "Layer norm in the critics": ("network.block_norm=layer",),
    "Two plain layers of 256": (
        "network={blocks=0, hidden=[256, 256]}",
        "optimizer.unit_rows=false",
    ),
    "Free weight rows": ("optimizer.unit_rows=false",),
    "Held exploration noise": ("algorithm.hold_noise=16",),
    "The usual entropy target": ("unset=['algorithm.target_std']",),
    "Muon": ("optimizer={kind='muon', unit_rows=true, lr={from=0.01, to=0.001}}",),
}


def train(out: Path, config: str, task: str, seed: int, *assignments: str) -> Results:
    settings = [f"env.id={task}-v5", f"run.seed={seed}", EVALUATION, *assignments]
    command = run_command(f"configs/{config}.toml", str(out / f"seed-{seed}"), settings)
    return output_of([*command, "--resume"])


def recipe(task: str, seed: int) -> Results:
    return train(RUNS / task / "costly-steps", "costly-steps", task, seed)


def final_return(run: Results) -> str:
    return f"{run['final']['holdout']['return']:,.0f}"


def minutes(run: Results) -> str:
    return f"{run['cpu_seconds'] / 60:.1f}"


def returns() -> None:
    print_header("Task", "Seed", "Final policy", "Best checkpoint", "CPU minutes")
    for seed in SEEDS:
        for task in TASKS:
            run = recipe(task, seed)
            best = f"{run['best']['holdout']['return']:,.0f}"
            print_row(task, seed, final_return(run), best, minutes(run))


def peers() -> None:
    runs = {"costly-steps": recipe(PEER_TASK, 1)}
    for name, (config, *assignments) in PEERS.items():
        runs[name] = train(RUNS / PEER_TASK / name, config, PEER_TASK, 1, *assignments)
    print_header("Algorithm", "Steps", "Final policy", "CPU minutes")
    for name, run in runs.items():
        print_row(name, f"{run['steps']:,}", final_return(run), minutes(run))
    lines = [RUNS / PEER_TASK / name for name in runs]
    for axis in ("steps", "seconds"):
        out = ROOT / "experiments" / f"costly_{axis}.svg"
        subprocess.run([BINARY, "plot", *lines, "--x", axis, "--out", out], check=True)


def short_run(name: str, seed: int, *assignments: str) -> Results:
    out, steps = RUNS / "ablation" / name / SHORT_TASK, f"run.steps={SHORT_STEPS}"
    return train(out, "costly-steps", SHORT_TASK, seed, steps, *assignments)


def ablation() -> None:
    print_header("Variant", "Final policy", "CPU minutes")
    for name, assignments in ABLATIONS.items():
        run = short_run(name, 1, *assignments)
        print_row(name, final_return(run), minutes(run))


def reward_scales() -> None:
    """Only training's rewards are scaled, so all evaluations are in the task's own units."""
    steps = range(10_000, SHORT_STEPS + 1, 10_000)
    print_header("Rewards times", "Seed", *(f"{step:,} steps" for step in steps))
    for scale, seed in ((1, 1), (1000, 1), (0.001, 1), (1, 2)):
        name = "The recipe" if scale == 1 else f"Rewards times {scale}"
        run = short_run(name, seed, *([] if scale == 1 else [f"env.reward_scale={scale}"]))
        curve = {point["step"]: point["metrics"]["return"] for point in run["evaluations"]}
        print_row(scale, seed, *(f"{curve[step]:,.0f}" for step in steps))


if __name__ == "__main__":
    run_parts(
        __doc__,
        {"returns": returns, "peers": peers, "ablation": ablation, "scales": reward_scales},
    )
