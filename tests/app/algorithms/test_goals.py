"""Hindsight, and the metric `is_success`."""

from pathlib import Path

import pytest
from harness import CONFIGS, SUPPORT, metrics_of, results_of, rltrain, rltrain_json, sets, train

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")


@pytest.fixture
def reach():
    Path("reach.toml").write_text(
        f"""run.steps = 400
        env = {{ kind = "gymnasium", id = "goal_envs:Reach", path = ["{SUPPORT}"] }}
        algorithm = {{ kind = "td3", hindsight = 4, gamma = 0.9, batch = 64, warmup = 200 }}
        network.hidden = [64, 64]
        eval = {{ every = 1e6, episodes = 30 }}"""
    )
    return ["run", "reach.toml", "--out", RUN]


def test_hindsight_solves_bit_flipping_where_the_same_learner_without_it_fails():
    settings = ["dqn-bitflip.toml", "env.options.bits=20", "run.steps=80000", "eval.every=1e9"]
    assert train("with", *settings)["final"]["holdout"]["is_success"] > 0.9
    without = train("without", *settings, "algorithm.hindsight=0")
    assert without["final"]["holdout"]["is_success"] < 0.1
    assert metrics_of(Path("with"))[-1]["episode_is_success"] > 0.5


def test_a_python_environment_learns_and_reports_its_successes_unasked(reach):
    done = rltrain(*reach, *sets("run.steps=5000", "log.every=1000"))
    assert "warning" not in done.stderr
    rates = [line["episode_is_success"] for line in metrics_of(RUN)]
    assert rates[0] < 0.5 < 0.9 < rates[-1]
    assert rltrain_json("eval", "--checkpoint", RUN, "--trust")["metrics"]["is_success"] > 0.9


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_vector_environment_reports_its_successes_too(reach, mode):
    vector = f"env={{id='goal_envs:reach_vector', vector=true, count=4, options.mode='{mode}'}}"
    random = "algorithm={hindsight=0, warmup=1e9}"
    rltrain(*reach, *sets(vector, random, "run.steps=8000", "log.every=8000"))
    (line,) = metrics_of(RUN)
    # An episode earns -1 at every step but a successful one.
    successes = line["episode_length"] + line["episode_return"]
    assert line["episode_is_success"] == pytest.approx(successes)
    assert successes > 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_hindsight_learns_in_a_vector_environment(reach, mode):
    vector = f"env={{id='goal_envs:reach_vector', vector=true, count=2, options.mode='{mode}'}}"
    done = rltrain(*reach, *sets(vector, "run.steps=7000"))
    assert "warning" not in done.stderr
    assert results_of(RUN)["final"]["holdout"]["is_success"] > 0.9
    shaped = rltrain("run", "reach.toml", *sets(vector, "env.options.doubled=true"), status=1)
    assert "a wrapper turned a reward of -1 into -2" in shaped.stderr


def test_hindsight_needs_the_observation_at_a_termination(reach):
    done = rltrain(*reach, *sets("env.id=goal_envs:NoLastObservation"), status=1)
    assert "hindsight needs the goal that it achieved" in done.stderr


def test_a_wrapper_whose_rewards_hindsight_cannot_redo_fails_the_run(reach):
    done = rltrain(*reach, *sets("env.train_wrappers=['goal_envs:Doubled']"), status=1)
    assert "a wrapper turned a reward of -1 into -2" in done.stderr


def test_a_reward_for_the_goal_that_compute_reward_lacks_fails_the_run(reach):
    done = rltrain(*reach, *sets("env.id=goal_envs:Prize", "algorithm.kind=dqn"), status=1)
    assert "vary 10 times as much with the goal" in done.stderr


def test_relabelling_touches_no_copy_that_plays(reach):
    rltrain(*reach, *sets("env={id='goal_envs:Courier', metrics.moved='sum'}", "log.every=100"))
    assert [line["episode_moved"] for line in metrics_of(RUN)] == [0] * 4


def test_relabelling_keeps_what_the_goals_do_not_explain(reach):
    dqn = "algorithm={kind='dqn', gamma=0, rollout=1, hindsight=8}", "optimizer.lr=3e-3"
    rltrain(*reach, *sets("env={id='goal_envs:Toll', count=8}", *dqn, "run.steps=8000"))
    assert results_of(RUN)["final"]["holdout"]["return"] == 6


def test_a_compute_reward_that_takes_no_batch_is_named(reach):
    done = rltrain(*reach, *sets("env.id=goal_envs:OneAtATime"), status=1)
    assert "failed at step 1:" in done.stderr
    assert "it must return a reward for each" in done.stderr


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("env.id=goal_envs:NoMethod", "it has no method compute_reward"),
        ("env.id=Pendulum-v1", "the observation has no part 'achieved_goal'"),
        ("env.observe=['observation', 'achieved_goal']", "no part 'desired_goal'"),
        ("env.frame_stack=2", "cannot be used with env.frame_stack"),
        ("env.action_repeat=2", "cannot be used with env.action_repeat"),
        ("network.memory=gru", "cannot be used with a network that has memory"),
    ],
)
def test_what_hindsight_cannot_do_is_refused_before_the_first_step(reach, assignment, cause):
    assert cause in rltrain(*reach, *sets(assignment), status=2).stderr
    assert not RUN.exists()


def test_hindsight_relabels_a_dataset():
    small = ["env.options.bits=8", "eval.every=1e9"]
    train("random", "dqn-bitflip.toml", *small, "run.steps=1")
    record = ["--mode", "sample", "--episodes", 2000, "--record", "random.safetensors"]
    rltrain("eval", "--checkpoint", "random", *record, *sets("algorithm.epsilon=1"))
    offline = sets(*small, "data.path=random.safetensors", "run.steps=3000")
    results = rltrain_json("run", CONFIGS / "dqn-bitflip.toml", "--out", RUN, *offline)
    assert results["final"]["holdout"]["is_success"] > 0.9
