"""Mujoco-v0 from the command line. tests/env/own_body_test.cpp checks its steps."""

from pathlib import Path

import imageio.v3 as imageio
import pytest
from harness import ROOT, fingerprint, metrics_of, rltrain, rltrain_json, sets

pytestmark = pytest.mark.usefixtures("python_on_path")
ARM = ROOT / "examples/mujoco/arm.toml"
RUN = Path("run")


def test_the_arm_learns_its_terms_are_metrics_and_it_can_be_filmed():
    results = rltrain_json("run", ARM, "--out", RUN, *sets("run.steps=1e5", "eval.metric=reach"))
    score, logged = results["best"]["holdout"], metrics_of(RUN)[-1]
    assert score["reach"] > rltrain_json("check", ARM)["players"]["random"]["reach"] / 3
    assert score["reach"] + score["effort"] == pytest.approx(score["return"])
    assert logged["episode_reach"] + logged["episode_effort"] == pytest.approx(
        logged["episode_return"]
    )
    rltrain("eval", "--checkpoint", RUN, "--video", "arm.gif")
    frames = imageio.imread("arm.gif")
    assert len(frames) > 5 and (frames[0] != frames[-1]).any()


@pytest.mark.parametrize(
    "words",
    [
        [ARM, *sets("env.curriculum.rewards.effort.weight={from=0, to=-0.1}")],
        [ARM, *sets("env.options.rewards.speed={of='tip_to_target', rate=true, norm='l1'}")],
        [ARM.with_name("hopper.toml")],
    ],
)
def test_it_resumes_exactly(words):
    words = ["run", *words, *sets("run.steps=3000", "eval.every=1500", "algorithm.rollout=37")]
    rltrain(*words, "--out", "whole")
    rltrain(*words, "--out", RUN, *sets("run.stop_at=1000"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("observation.2=tip_to_targte", "no sensor or array 'tip_to_targte'"),
        ("observation.2=zzz", "its sensors: tip_to_target"),
        ("observation.0=qpos[1:5]", "'qpos[1:5]' is out of range: qpos has 2 numbers"),
        ("observation.0=qpos[2]", "out of range"),
        ("observation.0=qpos[-3]", "out of range"),
        ("observation.0=qpos[a]", "is no slice"),
        ("observation.0=qpos[]", "is no slice"),
        ("observation.0=qpos[0:1:1]", "is no slice"),
        ("observation.0.clip=0", "above 0"),
        ("rewards.reach.target=[1, 2]", "the target has 2 numbers, but 'tip_to_target' has 3"),
        ("rewards.reach.norm=l3", "none, l1, l2, squared"),
        ("rewards.alive.norm=l1", "must say what it is `of`"),
        ("reset_noise.xpos=1", "'xpos' cannot be set"),
        ("healthy.up={of='qpos', within=[1, 0]}", "[low, high]"),
        ("keyframe=bnet", "did you mean 'bent'?"),
        ("model=absent.xml", "MuJoCo cannot load"),
    ],
)
def test_an_error_names_its_cause_and_where_it_was_written(assignment, cause):
    said = rltrain("run", ARM, *sets(f"env.options.{assignment}"), status=2).stderr
    assert cause in said and f"--set env.options.{assignment}" in said
