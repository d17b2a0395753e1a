"""Each off-policy algorithm learns a task. A wrong sign or target would leave it near chance."""

from statistics import median

import pytest
from harness import train

SEEDS = (1, 2, 3)


# Random actions score about 22 on CartPole, and about -1,200 on Pendulum.
@pytest.mark.parametrize(
    ("config", "least"),
    [("dqn.toml", 300), ("pqn.toml", 300), ("sac.toml", -250), ("td3.toml", -250)],
)
def test_the_final_policy_scores_well_on_held_out_episodes(config, least):
    only_at_the_end = "eval={every=1e9, episodes=30}"
    runs = [train(f"run-{seed}", config, f"run.seed={seed}", only_at_the_end) for seed in SEEDS]
    assert median(run["final"]["holdout"]["return"] for run in runs) > least


def test_td7_learns():
    td7 = "algorithm={kind='td7', embedding=32, target_every=50, warmup=1000}"
    brief = ["run.steps=7000", "eval={every=1e9, episodes=30}"]
    runs = [train(f"run-{seed}", "sac.toml", td7, f"run.seed={seed}", *brief) for seed in SEEDS]
    assert median(run["final"]["holdout"]["return"] for run in runs) > -250


def test_memory_makes_up_for_hidden_velocities():
    def score(memory):
        settings = [f"network.memory={memory}", "run.steps=15000", "eval.every=1e9"]
        return train(memory, "td3-memory.toml", *settings)["final"]["holdout"]["return"]

    assert score("none") < -600
    assert score("gru") > -400
