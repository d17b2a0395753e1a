"""Every algorithm, killed at random moments, under every strategy that promises to repeat."""

import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import CONFIGS, fingerprint, rltrain, sets, train

RUN = Path("run")
SMALL = ["network.hidden=[8]", "env={count=2, normalize_observations=true}", "log.every=500"]
SMALL += ["eval={every=1500, episodes=2}", "checkpoint.seconds=0.01"]
REPLAY = ["algorithm={warmup=200, batch=16, replay=900, rollout=2, updates=1}", "run.steps=6000"]
EPOCHS = ["algorithm={rollout=19, epochs=2, minibatch=10}", "run.steps=15000"]
ALGORITHMS = {
    "actor_critic": ["a2c.toml", "run.steps=30000"],
    "ppo": ["ppo.toml", *EPOCHS],
    "pqn": ["pqn.toml", *EPOCHS],
    "dqn": ["dqn.toml", *REPLAY, "algorithm.priority=0.5"],
    "sac": ["sac.toml", *REPLAY],
    "td3": ["td3.toml", *REPLAY],
    "td7": ["td7-halfcheetah.toml", *REPLAY, "env.id=Pendulum-v1", "algorithm.embedding=8"],
    "bc": ["a2c.toml", "algorithm.kind=bc", "data.path=data.safetensors", "run.steps=3000"],
}
STRATEGIES = {
    "barrier": "sync={kind='barrier', workers=2}",
    "locked": "sync={kind='locked', workers=1}",
    "actor_learner": "sync={kind='actor_learner', workers=2, max_lag=40}",
}
CASES = [(a, s) for a in ALGORITHMS for s in STRATEGIES if (a, s) != ("bc", "actor_learner")]


@pytest.mark.parametrize("algorithm, strategy", CASES)
def test_a_killed_run_resumes_to_the_same_bits(start, algorithm, strategy):
    """RLTRAIN_KILLS asks for more kills, over all cases, than this quick sample."""
    if algorithm == "bc":
        train("teacher", "a2c.toml", "run.steps=1000")
        rltrain("eval", "--checkpoint", "teacher", "--record", "data.safetensors")
    config, *own = ALGORITHMS[algorithm]
    words = ["run", CONFIGS / config, *sets(*SMALL, *own, STRATEGIES[strategy]), "--resume"]
    started = time.monotonic()
    rltrain(*words, "--out", "unbroken")
    seconds = time.monotonic() - started
    unbroken = fingerprint(Path("unbroken"))

    moments = random.Random(0)
    kills = 0
    while kills < int(os.environ.get("RLTRAIN_KILLS", "40")) / len(CASES):
        shutil.rmtree(RUN, ignore_errors=True)
        while True:
            process = start(*words, "--out", RUN)
            time.sleep(seconds * (moments.uniform(0, 0.4) if moments.random() < 0.8 else 1))
            process.kill()
            said = process.communicate()[1]
            if process.returncode != -signal.SIGKILL:
                break
            kills += 1
        assert process.returncode == 0, said
        assert fingerprint(RUN) == unbroken
