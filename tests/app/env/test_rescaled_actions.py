"""Real actions whose bounds are far from a new Gaussian, and how they are exported."""

import json

import numpy as np
import onnxruntime
import pytest
from harness import results_of, rltrain, rltrain_json, sets
from project import RUN, run_words, score, with_habits  # noqa: F401

PPO = ("algorithm={kind='ppo', rollout=64}", "optimizer.lr=3e-3", "run.steps=4000")


def export(run=RUN):
    """The exported policy's action, and its metadata."""
    rltrain("export", "--checkpoint", run / "checkpoints/last.safetensors", "--out", "policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    (action,) = session.run(["action"], {"observation": np.zeros((1, 1), np.float32)})[0]
    return action, session.get_modelmeta().custom_metadata_map


@pytest.mark.parametrize(
    ("assignments", "best"),
    [
        (["env.options.best=22"], 22),
        (["env.options={low=-30, high=-15, best=-18}"], -18),
        (["env.options={high=inf, best=17}"], 17),
        (["env.options={low=0, best=25}", "env.rescale_actions=true"], 25),
    ],
)
def test_a_gaussian_learns_within_far_bounds_and_is_exported_so(assignments, best):
    results = rltrain_json(*run_words("Thermostat", *PPO, *assignments))
    assert results["config"]["env"]["rescale_actions"] is True
    (action,), _ = export()
    assert action == pytest.approx(best, abs=1)
    assert score()["return"] == pytest.approx(-abs(action - best), abs=1e-4)


def test_a_teachers_action_is_rescaled_too():
    imitation = "algorithm={kind='ppo', rollout=64, teacher_weight=10, student_weight=10}"
    teacher = "env.options={low=1500, high=3000, best=2700, teaches=true}"
    rltrain(*run_words("Thermostat", *PPO, imitation, teacher, "env.reward_scale=1e-9"))
    assert export()[0] == pytest.approx([2700], abs=50)


@pytest.mark.parametrize(
    ("assignment", "action"),
    [("env.options.low=0", 0), ("env.rescale_actions=false", 15), ("env.options.low=15", 22.5)],
)
def test_only_bounds_that_exclude_zero_are_rescaled_unasked(assignment, action):
    rltrain(*run_words("Thermostat", assignment, "optimizer.lr=1e-9"))
    assert export()[0] == pytest.approx([action], abs=1e-3)


def test_a_policy_keeps_its_scale_in_other_bounds_and_in_a_new_run():
    rltrain(*run_words("Thermostat", "env.options.low=0", "env.rescale_actions=true"))
    before = score()["return"]
    assert score(RUN, *sets("env.options.high=90"))["return"] == before
    refused = ["eval", "--checkpoint", RUN, "--trust", *sets("env.rescale_actions=false")]
    assert "part of the saved policy" in rltrain(*refused, status=2).stderr
    again = ("env.options.low=0", "run.init_from=run", "optimizer.lr=1e-9")
    rltrain(*run_words("Thermostat", *again, out="next"))
    assert score("next")["return"] == pytest.approx(before, abs=1e-3)


def test_a_squashing_policy_is_not_rescaled_twice():
    sac = ("algorithm={kind='sac', warmup=100}", "network.hidden=[4]")
    rltrain(*run_words("Thermostat", *sac, out="unset"))
    rltrain(*run_words("Thermostat", *sac, "env.rescale_actions=true"))
    assert results_of(RUN)["final"]["splits"] == results_of(RUN / "../unset")["final"]["splits"]


def test_the_metadata_names_each_column_of_the_action():
    rltrain(*run_words("Car", "optimizer.lr=1e-9"))
    action, metadata = export()
    columns = dict(zip(json.loads(metadata["action_columns"]), action, strict=True))
    expected = {"action.steer[0]": -1.5, "action.steer[1]": -1.5, "action.gas": 5.5}
    assert columns == pytest.approx(expected, abs=1e-3)
    parts = json.loads(metadata["spaces"])["action"]
    assert [part["name"] for part in parts] == ["action.steer", "action.gas"]
