"""`algorithm.bins`. Its gradients are in tests/algo, and its resumes in test_off_policy.py."""

from pathlib import Path
from statistics import median

import pytest
from harness import metrics_of, rltrain, sets, tensors_of, train

BINS = "algorithm.bins=51"
SHORT = [BINS, "run.steps=1200", "algorithm={warmup=100, batch=16}", "eval.episodes=0"]


def last_tensors(run):
    return tensors_of(f"{run}/checkpoints/last.safetensors")


@pytest.mark.parametrize(
    ("config", "steps", "least"),
    [("dqn.toml", 50_000, 200), ("sac.toml", 8000, -250), ("td3.toml", 8000, -250)],
)
def test_it_learns(config, steps, least):
    settings = [config, BINS, f"run.steps={steps}", "eval={every=1e9, episodes=30}"]
    runs = [train(f"run-{seed}", *settings, f"run.seed={seed}") for seed in (1, 2, 3)]
    assert median(run["final"]["holdout"]["return"] for run in runs) > least


@pytest.mark.parametrize("config", ["dqn.toml", "sac.toml", "td3.toml", "dqn-bitflip.toml"])
def test_the_rewards_units_do_not_matter(config):
    """A power of two scales exactly, so the weights keep their bits."""
    for name, scale in (("plain", 1), ("large", 2**10), ("small", 2**-10)):
        train(name, config, *SHORT, "algorithm.priority=0.6", f"env.reward_scale={scale}")
        plain, scaled = last_tensors("plain"), last_tensors(name)
        assert all((scaled[k] == plain[k]).all() for k in plain if k.startswith("params."))
        values = [metrics_of(Path(run))[-1]["action_value"] for run in ("plain", name)]
        assert values[1] == pytest.approx(scale * values[0])


def test_the_bound_follows_the_returns_while_the_normalisers_are_frozen():
    train("run", "sac.toml", *SHORT, "env={normalize_observations=true, freeze_normalizers=true}")
    saved = last_tensors("run")
    assert saved["normalizer.observation.count"] == 0
    assert 300 < saved["normalizer.return_bound"] < 16.3 / (1 - 0.99)  # Pendulum's worst reward.


def test_a_run_that_starts_from_it_keeps_its_bins_and_bound():
    train("source", "sac.toml", *SHORT, "network.blocks=1")
    source = "run.init_from=source/checkpoints/last.safetensors"
    started = train("run", "sac.toml", source, "run.steps=1", "eval.episodes=0")
    assert started["config"]["algorithm"]["bins"] == 51
    bounds = [last_tensors(run)["normalizer.return_bound"] for run in ("source", "run")]
    assert bounds[0] == bounds[1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["env.normalize_rewards=true"], "cannot be used with algorithm.bins"),
        (["algorithm.bins=1"], "at least 2"),
        (["algorithm.kind=td7", BINS], "unknown key 'algorithm.bins'"),
        (["algorithm={target_std=0.1, target_entropy=-1}"], "cannot both be set"),
    ],
)
def test_what_does_not_fit_is_refused(settings, cause):
    assert cause in rltrain("run", "sac", *sets(BINS, *settings), status=2).stderr
