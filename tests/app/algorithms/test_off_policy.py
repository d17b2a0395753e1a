import shutil
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    fingerprint,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
    wait_for,
)

RUN = Path("run")
SHORT = [
    "run.steps=1200",
    "algorithm={warmup=100, batch=16, replay=300}",
    "eval={every=300, episodes=2}",
]
RULES = {
    "dqn.toml": ["algorithm={dueling=true, target_every=7, tau=0.5}"],
    "sac.toml": ["env={count=3, normalize_observations=true, normalize_rewards=true}"],
    "td3.toml": ["algorithm={noise_correlation=0.9, delay=3}", "optimizer.groups.actor.lr=1e-4"],
}
TD7 = "algorithm={kind='td7', embedding=8, target_every=30, warmup=100, batch=16, replay=300}"
PREDICTING = "algorithm.auxiliary={a.target='reward', b.target='next_observation'}"
# Each has state of its own, or changes what is drawn from the replay.
OPTIONS = {
    "td7": ["td3.toml", TD7],
    "priority": ["dqn.toml", "algorithm.priority=0.6", "env.count=3"],
    "hindsight": ["dqn-bitflip.toml", "env.options.bits=5", "algorithm={priority=0.5, n_steps=2}"],
    "memory": ["td3-memory.toml", "algorithm={sequence=4, priority=0.6}", "network.chunk=2"],
    "bins": ["sac.toml", "algorithm={bins=21, delay=2, n_steps=3}", "network={blocks=1, chunk=5}"],
    "batch-norm": ["costly-steps.toml", "env.id=Pendulum-v1", "network={block_size=8, chunk=5}"],
    "held-noise": ["sac.toml", "algorithm.hold_noise=16", "env.count=3"],
    "bins-hindsight": ["dqn-bitflip.toml", "algorithm={bins=11, dueling=true, priority=0.5}"],
    "bins-memory": ["td3-memory.toml", "algorithm={bins=11, sequence=4}", "network.chunk=2"],
    "auxiliary": ["sac.toml", PREDICTING, "network.memory=lstm", "algorithm.sequence=4"],
}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("config", RULES)
def test_a_resumed_run_equals_an_uninterrupted_one(config, workers):
    settings = [config, *SHORT, *RULES[config], f"sync.workers={workers}"]
    train("whole", *settings)
    train(RUN, *settings, "run.stop_at=50")
    rltrain("resume", RUN, *sets("run.stop_at=777"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))
    for path in (RUN / "checkpoints").iterdir():
        is_for_resuming = path.stem in ("last", "previous")
        for part in (".replay.", "targets."):
            assert any(part in name for name in tensors_of(path)) == is_for_resuming


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("option", OPTIONS)
def test_each_option_resumes_exactly_on_any_number_of_threads(option, workers):
    config, *own = OPTIONS[option]
    settings = [config, *SHORT, "network.hidden=[16]", *own, f"sync.workers={workers}"]
    train("whole", *settings)
    train(RUN, *settings, "run.stop_at=50")
    rltrain("resume", RUN, *sets("run.stop_at=777", "run.threads=2"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize("memory", ["none", "gru"])
def test_pqn_resumes_exactly(memory):
    settings = ["pqn.toml", "run.steps=4000", "env.count=3", "sync.workers=2", PREDICTING]
    settings += [f"network={{hidden=[8], memory='{memory}'}}", "eval={every=1000, episodes=2}"]
    train("whole", *settings)
    train(RUN, *settings, "run.stop_at=1500")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize("sync", ["barrier", "locked", "hogwild"])
def test_td7_acts_on_encoders_that_catch_up_with_their_online_copies(sync):
    settings = ["td3.toml", *SHORT, TD7, "network.hidden=[8]", f"sync.kind={sync}"]
    for steps, has_caught_up in ((160, True), (161, False)):  # 60 updates, and one more.
        train(f"run-{steps}", *settings, f"run.steps={steps}")
        saved = tensors_of(f"run-{steps}/checkpoints/last.safetensors")
        read, online = saved["params.zs_1.weight"], saved["params.zs_1.online.weight"]
        assert (read == online).all() == has_caught_up
        assert (read != saved["targets.zs_1.weight"]).any()


@pytest.mark.parametrize("critic", [[], ["algorithm.bins=21"]])
def test_a_run_killed_long_after_its_replay_was_saved_resumes_exactly(start, critic):
    settings = [*SHORT, "run.steps=6000", "algorithm.replay=2000", *critic]
    train("whole", "sac.toml", *settings)
    process = start(
        "run", CONFIGS / "sac.toml", "--out", RUN, *sets(*settings, "env.delay.seconds=1e-4")
    )
    wait_for(lambda: len(list(RUN.glob("checkpoints/step-*.safetensors"))) > 3)
    process.kill()
    process.wait()
    assert "resuming from step 300" in rltrain("resume", RUN, *sets("env.delay.seconds=0")).stderr
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_a_best_policy_that_a_resume_rolls_back_is_kept():
    settings = [*SHORT, "optimizer.lr=0", "run.steps=900"]  # All tie, so the last is the best.
    train(RUN, "sac.toml", *settings)
    best = rltrain_json("eval", "--checkpoint", RUN)
    (RUN / "checkpoints/last.safetensors").unlink()
    assert "it is kept as" in rltrain("resume", RUN, *sets("run.steps=301")).stderr
    assert rltrain_json("eval", "--checkpoint", RUN / "best-before-resume.safetensors") == best


@pytest.mark.parametrize(("goal", "better"), [("max", max), ("min", min)])
def test_of_two_best_policies_that_resumes_roll_back_the_better_is_kept(goal, better):
    def roll_back(lr):
        """Trains from the pause to a new best, and then resumes from the pause again."""
        rltrain("resume", RUN, *sets(f"optimizer.lr={lr}"))
        best = results_of(RUN)["best"]
        (RUN / "checkpoints/last.safetensors").write_bytes(paused)
        rltrain("resume", RUN, *sets("run.stop_at=100"))
        return best["value"]

    for order in ([0, 1e-2], [1e-2, 0]):
        shutil.rmtree(RUN, ignore_errors=True)
        train(RUN, "sac.toml", *SHORT, f"eval={{every=1e9, goal='{goal}'}}", "run.stop_at=100")
        paused = (RUN / "checkpoints/last.safetensors").read_bytes()
        scores = [roll_back(lr) for lr in order]
        kept = rltrain_json("eval", "--checkpoint", RUN / "best-before-resume.safetensors")
        assert kept["metrics"]["return"] == better(scores) and scores[0] != scores[1]


@pytest.mark.parametrize("config", RULES)
def test_ranks_equal_threads_and_a_resume_can_add_workers(config):
    settings = [config, *SHORT, *RULES[config], "sync.kind=allreduce", "optimizer.kind=sgd"]
    train("ranks", *settings, "run.steps=200", ranks=2)
    train(RUN, *settings, "run.steps=200", "sync.workers=2")
    ranks, threads = (tensors_of(f"{run}/checkpoints/last.safetensors") for run in ("ranks", RUN))
    for name in (name for name in ranks if name.startswith(("params.", "targets."))):
        assert abs(ranks[name] - threads[name]).max() < 1e-5
    rltrain("resume", RUN, *sets("run.steps=600", "sync.workers=3"))
    assert results_of(RUN)["status"] == "completed"


def test_the_epsilon_schedule_continues_after_a_resume():
    schedule = "algorithm={warmup=0, epsilon={from=1, to=0.05, share=0.5}}"
    train(RUN, "dqn.toml", schedule, "run={steps=1000, stop_at=400}", "log.every=4")
    rltrain("resume", RUN)
    assert {line["step"]: line["epsilon"] for line in metrics_of(RUN)}[404] == pytest.approx(0.24)


def test_a_replay_too_large_for_memory_is_refused():
    huge = sets("env={id='Catch-v0', options.size=100}", "algorithm.replay=1e8")
    done = rltrain("run", CONFIGS / "dqn.toml", "--out", RUN, *huge, status=2)
    assert "'algorithm.replay' is too large" in done.stderr


def test_a_run_that_ends_within_the_warm_up_says_so():
    for steps, warns in ((900, True), (1100, False)):
        done = rltrain("run", CONFIGS / "dqn.toml", *sets(f"run.steps={steps}"))
        assert ("ends within algorithm.warmup" in done.stderr) == warns
