"""`train` on an instance in this process, and its callback."""

import os
import random
import signal
import sys
import traceback
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import rltrain
from harness import fingerprint, tensors_of
from harness import rltrain as run_command
from resumable_envs import Crowd, Kept, Machine, Saved, Walk, events

SHORT = {
    "extends": "ppo",
    "run.steps": 400,
    "algorithm": {"rollout": 20, "minibatch": 20, "epochs": 1},
    "eval": {"every": 100, "episodes": 2},
}
NATIVE = {**SHORT, "env.count": 1}


def train(env=None, out="run", config=SHORT, **options):
    return rltrain.train(config, env, out, progress=False, **options)


def test_an_instance_is_stepped_here_and_stays_open():
    path, state, machine = list(sys.path), random.getstate(), Machine()
    machine.connection = open("connection", "w")  # noqa: SIM115
    run = train(machine)
    machine.connection.close()
    assert run.results["config"]["env"]["id"] == "<Machine>"
    assert run.results["steps"] <= events().count("step") + events().count("end")
    assert (events().count("open"), events().count("close")) == (1, 0)
    assert (sys.path, random.getstate()) == (path, state)
    assert rltrain.load(run).predict(np.zeros(2))[0] in (0, 1)
    assert "was an instance" in run_command("resume", "run", "--set=run.steps=999", status=2).stderr


def test_it_learns_as_the_same_class_does_in_another_process():
    ours = train(gymnasium.make("CartPole-v1"), "ours")
    shared = {"env": {"kind": "gymnasium", "count": 1}, "eval.share_env": True}
    theirs = train(None, "theirs", overrides=shared)
    assert ours.results["config"]["env"]["id"] == "<CartPole-v1>"
    # This process may have more global generators to save, such as PyTorch's.
    first, second = (fingerprint(run.directory, across_processes=True) for run in (ours, theirs))
    assert first == second


def test_a_callback_has_the_callers_own_random_numbers():
    draws = []
    np.random.seed(5)
    run = train(Walk("global"), callback=lambda _: draws.append(np.random.rand()))
    assert draws == np.random.RandomState(5).rand(len(draws)).tolist()
    assert fingerprint(run.directory) == fingerprint(train(Walk("global"), "plain").directory)


def test_a_wrapper_keeps_its_state_when_another_comes_between():
    first, second = Kept(Saved()), Kept(gymnasium.wrappers.TimeLimit(Saved(), 99))
    run = train(first, overrides={"eval.episodes": 0, "run.stop_at": 100})
    with pytest.warns(UserWarning, match="the state of TimeLimit was not saved"):
        run.resume(env=second, progress=False)
    assert second.multiplier == pytest.approx(0.4)


def test_an_instance_may_have_several_agents():
    assert rltrain.load(train(Crowd())).agents == ["a", "b"]


class Fragile(Walk):
    steps, fails_at = 0, 250

    def step(self, action):
        self.steps += 1
        if self.steps == self.fails_at:
            raise ConnectionResetError("the robot has gone")
        return super().step(action)


def test_an_exception_in_the_instance_is_raised_here_and_the_run_resumes():
    env = Fragile()
    with pytest.raises(ConnectionResetError, match="the robot has gone") as caught:
        train(env)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "step"
    run = rltrain.Run("run")
    assert run.results["status"] == "failed"
    with pytest.raises(rltrain.UsageError, match="no such instance"):
        run.resume(env=Walk())
    with pytest.warns(UserWarning, match="episodes restart"):
        assert run.resume(env=env, progress=False).results["status"] == "completed"


def test_ctrl_c_lets_the_step_end_and_saves_the_run():
    class Interrupted(Saved):
        is_armed = True

        def step(self, action):
            if self.steps == 150 and self.is_armed:
                os.kill(os.getpid(), signal.SIGINT)
            return super().step(action)

    steps = {"run.steps": 2000}
    with pytest.raises(KeyboardInterrupt):
        train(Interrupted(), overrides=steps)
    assert rltrain.Run("run").results["status"] == "interrupted"
    Interrupted.is_armed = False
    resumed = train(Interrupted(), resume=True, overrides=steps)
    whole = train(Interrupted(), "whole", overrides=steps)
    assert fingerprint(resumed.directory) == fingerprint(whole.directory)


def test_a_callback_sees_each_line_and_the_policy_and_changes_nothing():
    seen, policies = [], {}

    def callback(event):
        seen.append(event)
        if "validation/return" in event.metrics:
            policies[event.step] = event.policy

    run = train(config=NATIVE, callback=callback)
    assert [event.metrics.keys() for event in seen] == [line.keys() for line in run.metrics]
    assert [event.step for event in seen] == [line["step"] for line in run.metrics]
    assert list(policies) == [100, 200, 300, 400]
    saved = tensors_of("run/checkpoints/step-000000000200.safetensors")["params.policy.weight"]
    np.testing.assert_array_equal(policies[200].state_dict()["policy.weight"], saved)
    with pytest.raises(rltrain.UsageError, match="within the callback"):
        seen[0].policy.seed()
    assert fingerprint(run.directory) == fingerprint(train(None, "plain", NATIVE).directory)


def test_false_finishes_the_run_with_its_held_out_score():
    results = train(Walk(), callback=lambda event: np.int64(event.step) < 140).results
    assert (results["status"], results["stop_reason"]) == ("completed", "request")
    assert 140 <= results["steps"] < 160
    assert results["best"]["holdout"]["length"] > 0
    assert train(Walk(), resume=True).results["steps"] == results["steps"]


def test_an_exception_in_the_callback_is_raised_here_and_the_run_resumes_exactly():
    with pytest.raises(ZeroDivisionError):
        train(config=NATIVE, callback=lambda event: 1 / (event.step - 160))
    run = rltrain.Run("run")
    assert (run.results["status"], run.results["steps"]) == ("interrupted", 160)
    steps = []
    run.resume(callback=lambda event: steps.append(event.step), progress=False)
    assert steps[0] == 180
    assert fingerprint(run.directory) == fingerprint(train(None, "plain", NATIVE).directory)


@pytest.mark.parametrize(
    ("env", "overrides", "message"),
    [
        (Walk(), {"env.count": 2}, "an instance cannot be used with env.count above 1"),
        (Walk(), {"env.options.noise": "own"}, "it takes no options"),
        (gymnasium.make_vec("CartPole-v1"), {}, "an instance of a vector environment"),
    ],
)
def test_a_mistake_is_refused(env, overrides, message):
    with pytest.raises(rltrain.UsageError, match=message):
        train(env, overrides=overrides)
    assert not Path("run").exists()
