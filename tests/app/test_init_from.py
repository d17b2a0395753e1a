"""`run.init_from` starts from the checkpoint's policy, whatever the new config leaves unset."""

from pathlib import Path

import pytest
from harness import metrics_of, results_of, rltrain, rltrain_json, sets, train

RUN = Path("run")
STILL = ["run.steps=1", "optimizer.lr=0", "env.freeze_normalizers=true", "eval.episodes=3"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    run = tmp_path_factory.mktemp("source") / "run"
    env = "env={normalize_observations=true, normalized_clip=1, frame_stack=2, action_repeat=2}"
    network = "network={hidden=[7], activation='elu', memory='gru', memory_size=5}"
    train(run, "ppo-pendulum.toml", env, network, "run.steps=4000", "eval={every=1e9, episodes=3}")
    return run


def start_from(source, *assignments, kind="ppo", out=RUN):
    Path("new.toml").write_text(f"env.id = 'Pendulum-v1'\nalgorithm.kind = '{kind}'")
    return ["run", "new.toml", "--out", out, *sets(f"run.init_from={source}", *assignments)]


def test_what_the_weights_depend_on_is_inherited(source):
    words = start_from(source, *STILL)
    assert rltrain_json(*words)["best"]["splits"] == results_of(source)["best"]["splits"]
    assert rltrain_json(*words, "--resume")["status"] == "completed"


def test_a_sweep_inherits_it_too(source):
    grid = "sweep={seeds=[1], confirm_seeds=0, parameters={'algorithm.gamma'=[0.8, 0.9]}}"
    summary = rltrain_json("sweep", *start_from(source, *STILL, grid)[1:])
    assert {trial["score"] for trial in summary["trials"]} == {results_of(source)["best"]["value"]}


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("env.normalize_observations=false", "env.normalize_observations = true"),
        ("env.rescale_actions=true", "env.rescale_actions = false"),
        ("network.activation=relu", "the activation elu"),
        ("algorithm.kind=td3", "actions that do not pass through tanh"),
    ],
)
def test_a_conflict_is_refused(source, assignment, cause):
    said = rltrain(*start_from(source, *STILL, assignment), status=2).stderr
    assert f"run.init_from was trained with {cause}" in said and not RUN.exists()


def test_wrappers_are_never_dropped_unasked(python_on_path):
    wrapped = "env={kind='gymnasium', wrappers=['ClipAction']}"
    train("source", "ppo-pendulum.toml", wrapped, *STILL)
    words = start_from("source", *STILL, "env.kind=gymnasium")
    assert "env.wrappers = " in rltrain(*words, status=2).stderr
    rltrain(*words, *sets("env.wrappers=[]"))


@pytest.mark.parametrize("way", ["init_from", "more workers"])
def test_td7s_value_limits_go_with_its_policy(way):
    """Were its targets clipped to [0, 0] again, each Q would fall to a single step's reward."""
    td7 = "algorithm={kind='td7', warmup=0, batch=32, embedding=8, target_every=20, gamma=0.9}"
    settings = [td7, "env={reward_scale=1e-3, reward_shift=1e3}", "optimizer.lr=3e-3"]
    settings += ["network.hidden=[16]", "eval={every=1e9, episodes=1}", "log.every=20"]
    train("source", "td3.toml", *settings, "run.steps=1500")
    assert metrics_of(Path("source"))[-1]["action_value"] > 9
    if way == "init_from":
        rltrain(*start_from("source", *settings, "run.steps=200"))
    else:
        Path("source").rename(RUN)
        rltrain("resume", RUN, *sets("sync.workers=2", "run.steps=1700"))
    assert min(line["action_value"] for line in metrics_of(RUN)[-10:]) > 9
