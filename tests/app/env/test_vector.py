"""`env.vector`: one Gymnasium vector environment, under each of its autoreset modes."""

import numpy as np
import pytest
from harness import metrics_of, rltrain_json, tensors_of
from own_project import RUN, refusal, run, with_own_envs  # noqa: F401

MODES = ["NextStep", "SameStep", "Disabled"]
COUNTERS = ("env.id=own_envs:counters", "env.vector=true")
BANDITS = ("env.id=own_envs:Bandits", "env.vector=true")


def replays(out, *assignments):
    """Each copy's transitions in order: observations with masks, actions, rewards and endings."""
    run(
        "algorithm={kind='dqn', warmup=100}",
        "env.count=4",
        "eval.episodes=0",
        *assignments,
        out=out,
    )
    tensors = tensors_of(f"{out}/checkpoints/last.safetensors")
    return [tensors[f"workers.0.learner.replay.{copy}.cells"] for copy in range(4)]


@pytest.mark.parametrize(
    "assignments", [["algorithm.rollout=1"], ["algorithm.rollout=7", "env.frame_stack=2"]]
)
def test_every_autoreset_mode_gives_the_transitions_of_single_copies(assignments):
    single = replays("single", "env.id=own_envs:Counter", "run.steps=800", *assignments)
    for mode in MODES:
        vector = replays(mode, *COUNTERS, f"env.options.mode={mode}", *assignments)
        for ours, theirs in zip(vector, single, strict=True):
            whole = len(ours) - 3  # The last observation may still wait for its action.
            assert whole > 800
            np.testing.assert_array_equal(ours[:whole], theirs[:whole], mode)


@pytest.mark.parametrize(
    "options",
    [f"mode='{mode}'" for mode in MODES] + ["masks='method'", "masks='method', is_async=true"],
)
def test_masks_metrics_and_scores_are_those_of_single_copies(options):
    """Counter raises at a forbidden action. Its return is its length plus the sum of `late`."""
    metrics = "env.metrics.cost.late=sum", "log.every=400", "network.memory=gru"
    results = run(*COUNTERS, f"env.options={{{options}}}", *metrics, "algorithm.rollout=1")
    logged = metrics_of(RUN)[-1]
    late = logged["episode_return"] - logged["episode_length"]
    assert (
        logged["episode_cost.late"] == pytest.approx(late) and 2.7 < logged["episode_length"] < 3.3
    )
    first_episode = {"return": 2, "length": 1, "cost.late": 1}
    assert first_episode.items() <= results["best"]["holdout"].items()


def test_gymnasiums_vector_cartpole_learns():
    learn = (
        "run.steps=1e5",
        "algorithm={kind='ppo', rollout=32, minibatch=256}",
        "optimizer.lr=1e-3",
    )
    results = run("env={id='CartPole-v1', vector=true, count=32, processes=2}", *learn)
    assert results["best"]["holdout"]["return"] > 300
    assert rltrain_json("check", RUN / "config.toml")["passed"]


def test_a_numpy_simulator_with_a_teacher_and_vector_wrappers_learns():
    wrapper = "env.train_wrappers=[{name='ClipReward', options={max_reward=0}}]"
    learn = "run.steps=2e4", "algorithm={rl_weight=0, student_weight=1}", "optimizer.lr=3e-3"
    results = run(*BANDITS, "env.count=16", "env.metrics.error=last", wrapper, *learn)
    assert results["best"]["holdout"]["return"] > 0.8 and results["best"]["holdout"]["error"] < 0.2
    assert metrics_of(RUN)[-1]["episode_return"] == 0 < metrics_of(RUN)[-1]["episode_error"]


@pytest.mark.parametrize(
    ("assignment", "status", "cause"),
    [
        ("env.time_limit=5", 2, "env.time_limit cannot be used with a vector environment"),
        ("env.action_repeat=2", 2, "env.action_repeat cannot be used"),
        ("env.randomize.size=[1, 2]", 2, "env.randomize cannot be used"),
        ("algorithm.rollout_episodes=1", 2, "algorithm.rollout_episodes cannot be used"),
        ("env.id=Pendulum-v1", 2, "has no vector entry point"),
        ("env.id=own_envs:Shop", 2, "is a single environment"),
        ("env.id=own_envs:make_shop", 2, "takes no num_envs"),
        ("env.wrappers=['own_envs:Bonus']", 2, "not a wrapper for a vector environment"),
        ("env.options.mode=NextStep", 1, "info has final_obs, but"),
        ("env.options.fault='no final'", 1, "info has no final_obs"),
        ("env.options.fault='one reward'", 1, "rewards are not one number for each copy"),
    ],
)
def test_what_a_vector_environment_cannot_do_is_named(assignment, status, cause):
    assert cause in refusal(*BANDITS, assignment, status=status)
