"""ONNX Runtime drives real Gymnasium with exported policies, and must act as rltrain did."""

import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
import scripted  # noqa: F401
from gymnasium import spaces
from harness import SUPPORT, rltrain, rltrain_json, sets, train
from replay import GRAPH

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")


def parts_of(value, name="observation"):
    if not isinstance(value, dict | tuple):
        return {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {n: v for key, inner in items for n, v in parts_of(inner, f"{name}.{key}").items()}


def flatten(space, action):
    if isinstance(space, spaces.Dict):
        return np.concatenate([flatten(space[key], action[key]) for key in space])
    if isinstance(space, spaces.Tuple):
        return np.concatenate(list(map(flatten, space, action)))
    return np.ravel(action)


def replay(session, env, seed, actions):
    """Two copies of the episode at once, to show that any batch will do."""
    types = {"float": np.float32, "int64": np.int64, "uint8": np.uint8, "bool": bool}
    ports = {port.name: port for port in session.get_inputs()}
    feeds = {n: np.zeros((2, p.shape[1])) for n, p in ports.items() if n.startswith("state_in.")}
    observation, info = env.reset(seed=seed)
    for action in actions:
        feeds |= {name: [part, part] for name, part in parts_of(observation).items()}
        if "action_mask" in ports:
            feeds["action_mask"] = [info["action_mask"]] * 2
        typed = {n: np.array(feeds[n], types[p.type[7:-1]]) for n, p in ports.items()}
        outputs = zip(session.get_outputs(), session.run(None, typed), strict=True)
        feeds = {port.name.replace("_out.", "_in."): value for port, value in outputs}
        for row in feeds["action"]:
            np.testing.assert_allclose(np.ravel(row), flatten(env.action_space, action), atol=2e-5)
        observation, _, _, _, info = env.step(action)


@pytest.mark.parametrize(
    ("name", "assignments"),
    [
        ("CartPole-v1", ["env.normalized_clip=1"]),
        (
            "Pendulum-v1",
            ["network.layers={policy={input='observation', gain=4}, value.input='policy'}"],
        ),
        ("CartPole-v1", ["network.memory=lstm"]),
        ("Pendulum-v1", ["network.memory=gru", "network.backend=torch"]),
        ("CartPole-v1", ["network={memory='mingru', memory_layers=2, memory_size=5, shared=true}"]),
        ("Taxi-v3", []),
        ("Taxi-v3", ["algorithm={kind='dqn', dueling=true}"]),
        ("Taxi-v3", ["algorithm={kind='dqn', dueling=true, bins=11}", "network.blocks=1"]),
        ("Pendulum-v1", ["algorithm.kind=sac"]),
        ("MountainCarContinuous-v0", ["algorithm.kind=td3"]),
        ("Pendulum-v1", ["algorithm={kind='td7', warmup=100, embedding=8, target_every=3}"]),
        ("Pendulum-v1", ["algorithm.kind=sac", "network={memory='gru', hidden=[8]}"]),
        ("Taxi-v3", ["algorithm.kind=pqn"]),
        ("Blackjack-v1", []),
        ("scripted:Everything-v0", [f"network.layers={GRAPH}", "env.options.length=4"]),
        ("CarRacing-v3", ["run.steps=16", "env={count=1, time_limit=3}", "eval.episodes=1"]),
    ],
)
def test_the_export_acts_as_rltrain_does(name, assignments):
    Path("base.toml").write_text(
        f"""run.steps = 600
        optimizer.lr = 3e-3
        algorithm = {{ kind = "ppo", rollout = 8, epochs = 2 }}
        eval = {{ every = 600, episodes = 6, count = 1 }}
        [env]
        kind = "gymnasium"
        id = "{name}"
        path = ["{SUPPORT}"]
        count = 4
        time_limit = 40
        normalize_observations = true"""
    )
    config = rltrain_json("run", "base.toml", "--out", RUN, *sets(*assignments))["config"]
    rltrain("export", "--checkpoint", RUN, "--out", "policy.onnx")
    rltrain("eval", "--checkpoint", RUN, "--trust", *sets("env.wrappers=['scripted:Diary']"))

    session = onnxruntime.InferenceSession("policy.onnx")
    env = gymnasium.make(name, **config["env"]["options"])
    episodes = pickle.loads(Path("diary").read_bytes())
    assert len(episodes) == config["eval"]["episodes"]
    for seed, actions in episodes:
        replay(session, env, seed, actions)


def test_wrappers_outside_the_graph_are_printed_and_stored():
    train(RUN, "a2c.toml", "run.steps=100", "env.frame_stack=3", "env.action_repeat=2")
    said = rltrain("export", "--checkpoint", RUN, "--out", "policy.onnx").stdout
    assert "frame_stack = 3" in said and "action_repeat = 2" in said
    session = onnxruntime.InferenceSession("policy.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert [json.loads(metadata[key]) for key in ("frame_stack", "action_repeat")] == [3, 2]
    assert session.get_inputs()[0].shape == ["batch", 3, 4]
    best = RUN / "checkpoints/best.safetensors"
    assert (
        "replace a checkpoint"
        in rltrain("export", "--checkpoint", RUN, "--out", best, status=2).stderr
    )
