"""Sets and graphs: `network.items`, padded spaces, and what `init` makes of them."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import rltrain as package
import set_envs
from gymnasium import spaces
from harness import SUPPORT, fingerprint, rltrain, rltrain_json, sets, tensors_of, train
from replay import CompiledPolicy
from rltrain_bridge.padding import follow
from rltrain_bridge.spaces import name_of, observed_leaves

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
NAMED = "network={items=['jobs'], item_masks.jobs='present'}"


def settings(name, *assignments):
    return [
        f"env={{kind='gymnasium', id='set_envs:{name}', path=['{SUPPORT}'], count=8}}",
        "env.normalize_observations=true",
        "run.steps=512",
        "algorithm={rollout=32, gamma=0}",
        "optimizer.lr=3e-3",
        "network.item_size=32",
        "eval={every=1e6, episodes=50}",
        *assignments,
    ]


def run(name, *assignments, out=RUN):
    Path("task.toml").write_text("algorithm = { kind = 'ppo', minibatch = 64, epochs = 4 }")
    return train(out, Path("task.toml").absolute(), *settings(name, *assignments))


def refusal(name, *assignments, status=2):
    words = sets(*settings(name, *assignments))
    return rltrain("run", "ppo", "--out", RUN, *words, status=status).stderr


def padded_parts(env, observation):
    leaves = observed_leaves(env.observation_space, {"max_items": set_envs.MOST})
    return {name_of(path): follow(path[1:], observation) for path, _ in leaves}


@pytest.mark.parametrize(
    "assignments",
    [
        [],
        ["network.item_layers=0"],
        ["network={item_layers=2, memory='gru'}", "run.threads=2"],
        ["network.backend=torch"],
        ["algorithm={kind='dqn', dueling=true, bins=5, warmup=64, rollout=4}"],
    ],
)
def test_order_and_padding_change_nothing(assignments):
    run("Pick", NAMED, "env.options.others=1", "network.first_item_action=1", *assignments)
    policy, random = package.load(RUN), np.random.default_rng(0)
    scores = policy.probabilities if policy.config["algorithm"]["kind"] == "ppo" else None
    for seed in range(10):
        seen, _ = set_envs.Pick(most=5).reset(seed=seed)
        order = random.permutation(set_envs.MOST)
        junk = np.where(seen["present"][:, None], seen["jobs"], random.normal(0, 50, (6, 3)))
        shuffled = {**seen, "jobs": seen["jobs"][order], "present": seen["present"][order]}
        assert policy.value({**seen, "jobs": junk}) == policy.value(seen)
        assert policy.value(shuffled) == pytest.approx(policy.value(seen), abs=1e-5)
        assert policy.value({**seen, "jobs": seen["jobs"] * 2}) != policy.value(seen)
        if scores:
            np.testing.assert_array_equal(scores({**seen, "jobs": junk}), scores(seen))
            np.testing.assert_allclose(scores(shuffled), scores(seen)[[0, *order + 1]], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "assignments"), [("Pick", [NAMED]), ("Listed", []), ("Stacked", []), ("Linked", [])]
)
def test_it_learns_and_both_exports_act_as_predict_does(name, assignments):
    results = run(name, "env.max_items=6", "run.steps=4096", *assignments)
    assert results["final"]["holdout"]["return"] > 3.3  # Of 4; chance gives 0.7.
    policy, compiled, env = package.load(RUN), CompiledPolicy(RUN, ""), getattr(set_envs, name)()
    rltrain("export", "--checkpoint", RUN, "--out", "policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    for seed in range(30):
        observation, _ = env.reset(seed=seed)
        action, parts = policy.predict(observation)[0], padded_parts(env, observation)
        assert compiled.act(parts, None) == action
        feeds = {port.name: np.float32([parts[port.name]]) for port in session.get_inputs()}
        assert session.run(["action"], feeds)[0] == action


def test_predict_takes_a_batch_of_sets():
    run("Stacked", "env.max_items=6")
    policy, items = package.load(RUN), np.ones((3, 3), np.float32)
    batch = (items, items[:0], 2 * items)
    np.testing.assert_array_equal(policy.value(batch), [policy.value(each) for each in batch])
    with pytest.raises(ValueError, match=r"it has 7 items, but env\.max_items is 6"):
        policy.predict(np.ones((7, 3)))


def test_a_graph_is_padded_as_the_manual_says():
    env = set_envs.Linked()
    links = np.array([[0, 1], [2, 0], [0, 1]])
    graph = spaces.GraphInstance(np.float32([[1], [0], [1]]), np.float32([[2], [1], [1]]), links)
    parts = padded_parts(env, graph)
    assert parts["observation.mask"].tolist() == [1, 1, 1, 0, 0, 0]
    assert np.argwhere(parts["observation.neighbors"]).tolist() == [[0, 1], [0, 2], [1, 0], [2, 0]]
    assert parts["observation.edges"][0, 1:3].tolist() == [[2, 3, 0, 0], [0, 0, 1, 1]]
    assert parts["observation.edges"][1, 0].tolist() == [0, 0, 2, 3]
    with pytest.raises(ValueError, match="not among its 2"):
        padded_parts(env, graph._replace(nodes=graph.nodes[:2]))


def test_a_normaliser_is_shared_by_the_items_and_leaves_a_mask_alone():
    run("Pick", NAMED)
    saved = tensors_of(RUN / "checkpoints/last.safetensors")
    mean, variance = (saved[f"normalizer.observation.{name}"] for name in ("mean", "variance"))
    assert (mean[:18].reshape(6, 3) == mean[:3]).all()
    assert mean[0] == pytest.approx(1.5, abs=0.1)  # Three items in four are there, with mean 2.
    assert variance[0] == pytest.approx(1, abs=0.1)
    assert (mean[18:24].tolist(), variance[18:24].tolist()) == ([0] * 6, [1] * 6)


def test_threads_change_no_bit():
    run("Linked", "env.max_items=6", out=Path("one"))
    run("Linked", "env.max_items=6", "run.threads=2", out=Path("two"))
    assert fingerprint(Path("one")) == fingerprint(Path("two"))


@pytest.mark.parametrize(
    ("name", "assignments", "status", "message"),
    [
        ("Listed", ["env.max_items=2"], 1, "items, but env.max_items is 2"),
        ("Listed", ["env.frame_stack=2"], 2, "use network.memory"),
        ("Pick", [NAMED, "env.frame_stack=2"], 2, "network.items cannot be used with"),
        ("Pick", ["network.items=['job']"], 2, "did you mean 'jobs'?"),
        ("Pick", [NAMED, "network.item_masks.jobs='time'"], 2, "a mask of 6 items is [6]"),
        ("Pick", ["network.item_masks.jobs='present'"], 2, "'jobs' is not in network.items"),
        ("Pick", [NAMED, "network.first_item_action=1"], 2, "each item from choice 1 on"),
        ("Steer", [NAMED, "network.item_masks.jobs=['present', 'edges']"], 2, "a mask over pairs"),
        ("Pick", ["network.score_items=true"], 2, "name the set in network.items"),
    ],
)
def test_a_mistake_is_named(name, assignments, status, message):
    assert message in refusal(name, *assignments, status=status)


def initialised(name, *assignments):
    words = sets(f"env.path=['{SUPPORT}']", *assignments)
    return rltrain_json("init", f"set_envs:{name}", *words)


def test_init_finds_a_set_its_mask_and_its_choices():
    network = initialised("Pick", "env.options.others=2")["config"]["network"]
    assert network["items"] == ["jobs"]
    assert network["item_masks"] == {"jobs": "present"}
    assert (network["score_items"], network["first_item_action"]) == (True, 2)


def test_positions_tell_equal_items_apart_and_init_finds_where_they_help():
    assert "item_positions" not in initialised("Pick")["config"]["network"]
    assert initialised("Chores")["config"]["network"]["item_positions"]
    keys = ["network.items=['observation']", "run.steps=4096"]
    seen = set_envs.Chores().reset()[0]
    run("Chores", *keys, out=Path("blind"))
    assert package.load("blind").probabilities(seen) == pytest.approx([1 / set_envs.MOST] * 6)
    run("Chores", *keys, "network.item_positions=true")
    assert package.load(RUN).probabilities(seen)[3] > 0.5


@pytest.mark.parametrize("others", [0, 1])
def test_init_sizes_a_sequence(others):
    config = initialised("Listed", f"env.options.others={others}")["config"]
    assert (config["env"]["max_items"], config["network"]["score_items"]) == (6, True)
    assert config["network"].get("first_item_action", 0) == others


def test_init_takes_no_board_for_a_set():
    written = initialised("Board")
    assert "items" not in written["config"].get("network", {})
    assert 'try network.items = ["observation"]' in written["text"]
