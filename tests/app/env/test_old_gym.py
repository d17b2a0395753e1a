"""Environments of the package gym, and others whose `reset` takes no seed, need no adapter."""

from pathlib import Path

import pytest
from harness import ROOT, SUPPORT, fingerprint, rltrain, rltrain_json, sets, tensors_of

PYTHON = ROOT / ".deps/trackers/bin/python"
pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="`make test` installs gym")
PLACE = sets(f"env.path=['{SUPPORT}']", f"env.python={PYTHON}")
SHORT = sets("run.steps=128", "env.count=2", "algorithm.rollout=16", "eval.every=64")


def run(name, out, *assignments):
    words = [*PLACE, *SHORT, *sets("env.kind=gymnasium", f"env.id={name}", *assignments)]
    return rltrain_json("run", "ppo", "--out", out, *words)


@pytest.mark.parametrize(
    ("name", "length"),
    [("old_envs:Corridor-v0", 5), ("old_envs:Seedless-v0", 4), ("old_envs:lake", None)],
)
def test_it_trains_repeats_and_resumes(name, length):
    results = run(name, "whole")
    assert length in (None, results["final"]["holdout"]["length"])
    assert not results["same_episodes"]
    run(name, "run", "run.stop_at=32")
    rltrain("resume", "run")
    assert fingerprint(Path("run")) == fingerprint(Path("whole"))


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_time_limit_in_info_is_a_truncation(is_cut):
    run("old_envs:Corridor", "run", f"env.options.is_cut={str(is_cut).lower()}")
    rltrain("eval", "--checkpoint=run", "--trust", "--episodes=1", "--record=seen.safetensors")
    seen = tensors_of("seen.safetensors")
    assert seen["timeouts"].tolist() == [False, False, is_cut]
    assert seen["terminals"].tolist() == [False, False, not is_cut]


def test_init_takes_an_id_of_gym():
    written = rltrain_json("init", "old_envs:Corridor-v0", *PLACE)
    assert "an episode lasted 5" in written["text"]
