"""What one actor beside the learner gains in speed, and costs in learning: see actor_learner.md.

The runs of `learning` are kept in runs/actor_learner: delete it after a change.
"""

from statistics import median

from driver import ROOT, output_of, print_header, print_row, run_command, run_parts, train

RUNS = ROOT / "runs" / "actor_learner"
ANT = ("configs/ppo-hopper.toml", "env.id=Ant-v5", "algorithm.initial_std=0.3")
HALF_CHEETAH = ("configs/ppo-halfcheetah.toml",)
ACTORS = "sync.kind=actor_learner"
VARIANTS = {"serial": (), "lag": (ACTORS,), "vtrace": (ACTORS, "algorithm.vtrace=true")}


def overlap() -> None:
    """Perfect overlap would take as long as the longer of acting and learning."""
    workload = (*ANT, "network.hidden=[256, 256]", "algorithm.rollout=128", "run.steps=30000")
    print_header("Turn", "Serial, s", "Perfect speed-up", "Speed-up", "Share of perfect")
    shares = []
    for turn in range(1, 6):
        serial = train(*workload, "eval.episodes=0")
        seconds = serial["seconds"]
        acting = serial["time"]["env"] + serial["time"]["predict"]
        perfect = seconds / max(acting, seconds - acting)
        speed_up = seconds / train(*workload, "eval.episodes=0", ACTORS)["seconds"]
        shares.append(speed_up / perfect)
        print_row(turn, f"{seconds:.1f}", f"{perfect:.2f}", f"{speed_up:.2f}", f"{shares[-1]:.2f}")
    print_row("Median", "", "", "", f"{median(shares):.2f}")


def learning() -> None:
    print_header("Task", "Variant", "Mean", "By seed")
    for task, (config, *own), variants, seeds in (
        ("Ant", ANT, ("serial", "lag"), 3),
        ("HalfCheetah", HALF_CHEETAH, VARIANTS, 5),
    ):
        for variant in variants:
            scores = []
            for seed in range(1, seeds + 1):
                out = str(RUNS / task / variant / f"seed-{seed}")
                length = ("run.steps=300000", "eval.every=300000", f"run.seed={seed}")
                command = run_command(config, out, [*own, *VARIANTS[variant], *length])
                scores.append(output_of([*command, "--resume"])["final"]["holdout"]["return"])
            each = ", ".join(f"{score:,.0f}" for score in scores)
            print_row(task, variant, f"{sum(scores) / seeds:,.0f}", each)


if __name__ == "__main__":
    run_parts(__doc__, {"overlap": overlap, "learning": learning})
