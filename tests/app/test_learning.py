"""Each off-policy algorithm learns a task. A wrong sign or target would leave it near chance."""

from statistics import median

import pytest
from harness import train

SEEDS = (1, 2, 3)


# Random actions score about 22 on CartPole, and about -1,200 on Pendulum.
@pytest.mark.parametrize(
    ("config", "least"), [("dqn.toml", 300), ("sac.toml", -250), ("td3.toml", -250)]
)
def test_the_final_policy_scores_well_on_held_out_episodes(config, least):
    only_at_the_end = "eval={every=1e9, episodes=30}"
    runs = [train(f"run-{seed}", config, f"run.seed={seed}", only_at_the_end) for seed in SEEDS]
    assert median(run["final"]["holdout"]["return"] for run in runs) > least
