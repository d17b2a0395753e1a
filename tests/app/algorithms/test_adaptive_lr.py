"""algorithm.adaptive_lr."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from harness import CONFIGS, fingerprint, metrics_of, rltrain, sets, train

RUN = Path("run")
PENDULUM = (
    "env={id='Pendulum-v1', count=4, normalize_rewards=true}",
    "algorithm={rollout=64, epochs=4, minibatch=64}",
)
KEYS = *PENDULUM, "algorithm.adaptive_lr=0.002", "log.every=1", "eval.episodes=1"


def is_near_the_target(rounds):
    return 0.001 < np.median([line["approx_kl"] for line in rounds[20:]]) < 0.004


@pytest.mark.parametrize("lr", [3e-4, 3e-2])
def test_each_rounds_kl_moves_the_rate_until_the_kl_is_near_the_target(lr):
    train(RUN, "ppo.toml", *KEYS, f"optimizer.lr={lr}", "run.steps=15000")
    rounds = metrics_of(RUN)
    for before, after in pairwise(rounds):
        kl = before["approx_kl"]
        factor = 1.5 if kl < 0.001 else 1 / 1.5 if kl > 0.004 else 1
        assert after["lr_scale"] == pytest.approx(np.clip(factor * before["lr_scale"], 0.01, 10))
    train("fixed", "ppo.toml", *PENDULUM, "log.every=1", f"optimizer.lr={lr}", "run.steps=15000")
    assert is_near_the_target(rounds) and not is_near_the_target(metrics_of(Path("fixed")))


@pytest.mark.parametrize("sync", ["sync.workers=2", "sync.kind=actor_learner", "sync.kind=locked"])
def test_it_resumes_exactly(sync):
    keys = *KEYS, "run.steps=4000", "sync.workers=1", sync
    train("whole", "ppo.toml", *keys)
    train(RUN, "ppo.toml", *keys, "run.stop_at=2000")
    rltrain("resume", RUN)
    assert metrics_of(RUN)[-1]["lr_scale"] != 1
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_it_needs_a_second_update_to_measure():
    words = sets(*KEYS, "algorithm={epochs=1, minibatch=256}")
    assert "one update in a round" in rltrain("run", CONFIGS / "ppo.toml", *words, status=2).stderr
