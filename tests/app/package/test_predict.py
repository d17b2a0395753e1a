import copy
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import rltrain
import scripted
from harness import ROOT, SUPPORT, agent_env, tensors_of, train
from replay import GRAPH, check_predict_and_c, flat

SHORT = ["run.steps=400", "algorithm.rollout=8", "eval={every=400, episodes=1}"]
MEMORY = ["network.memory=lstm", "env.frame_stack=3", "env.normalize_observations=true"]


def python_env(name):
    keys = f"kind='gymnasium', id='{name}', path=['{SUPPORT}'], python='{sys.executable}'"
    return f"env={{{keys}}}"


def trained(config, *assignments):
    train("run", config, *SHORT, *assignments)
    return rltrain.load("run")


@pytest.mark.parametrize(
    ("config", "assignments"),
    [
        ("ppo.toml", MEMORY),
        ("ppo-pendulum.toml", ["network.memory=gru", "env.rescale_actions=true"]),
        ("ppo-pixels.toml", ["env.frame_stack=2", "env.bytes_as_floats=true"]),
        ("sac.toml", ["network={memory='gru', layer_norm=true}", "env.frame_stack=2"]),
        ("dqn.toml", [python_env("Taxi-v3"), "algorithm.dueling=true", "env.frame_stack=2"]),
        ("ppo.toml", [python_env("scripted:Masked-v0")]),
        ("ppo.toml", [python_env("Blackjack-v1"), "env.frame_stack=2"]),
        ("ppo.toml", [python_env("CarRacing-v3"), "env={count=1, time_limit=3}", "run.steps=8"]),
        (
            "ppo.toml",
            [
                python_env("scripted:Everything-v0"),
                "env.options.length=4",
                f"network.layers={GRAPH}",
            ],
        ),
    ],
)
def test_python_and_c_act_as_eval_does(config, assignments):
    trained(config, *assignments)
    check_predict_and_c("run")


def test_named_policies_with_a_central_critic_and_stacked_frames():
    agents = "agents={central_critic=true, policies={pick=['picker_*'], fly=['pilot']}}"
    train("run", "ppo.toml", *SHORT, *agent_env("Crew"), agents, *MEMORY)
    for name in ("pick", "fly"):
        check_predict_and_c("run", name)
    with pytest.raises(rltrain.UsageError, match="has the policies fly, pick"):
        rltrain.load("run")
    with pytest.raises(rltrain.UsageError, match="central_critic"):
        rltrain.load("run", "pick").value(1)


def test_actions_have_the_nesting_shapes_and_types_of_the_space():
    policy = trained("ppo.toml", python_env("scripted:Everything-v0"))
    env = scripted.Everything()
    vector = gymnasium.vector.SyncVectorEnv([scripted.Everything] * 3)
    for seed in range(20):
        assert policy.predict(env.reset(seed=seed)[0], deterministic=False)[0] in env.action_space
        assert policy.predict(vector.reset(seed=seed)[0], None, False)[0] in vector.action_space


def test_a_checkpoint_of_the_first_release_loads():
    action, state = rltrain.load(ROOT / "tests/data/format-1/sac").predict(np.float32([1, 0, 0]))
    assert (action.shape, action.dtype, state) == ((1,), np.float32, None)


def test_a_batch_is_its_rows_alone_and_episode_start_resets_one():
    policy = trained("ppo-pendulum.toml", *MEMORY)
    steps = np.random.default_rng(0).normal(size=(6, 4, 3))
    starts = np.zeros((6, 4), bool)
    starts[3, 1] = starts[4, 2] = True
    state, alone = None, [None] * 4
    for observations, start in zip(steps, starts, strict=True):
        values = policy.value(observations, state, episode_start=start)
        before = None if state is None else state.copy()
        actions, after = policy.predict(observations, state, episode_start=start)
        assert np.array_equal(state, before)
        state = after
        for row in range(4):
            own = None if start[row] else alone[row]
            assert policy.value(observations[row], own) == values[row]
            action, alone[row] = policy.predict(observations[row], own)
            assert action == actions[row]
    assert policy.predict(np.zeros((0, 3)))[0].shape == (0, 1)


def test_a_critic_with_its_own_memory_matches_pytorch():
    import torch

    policy = trained("ppo.toml", "network={hidden=[], memory='gru', memory_size=5}")
    saved = {name: torch.tensor(own) for name, own in tensors_of(policy.checkpoint).items()}
    cell, hidden, state = torch.nn.GRUCell(4, 5), None, None
    cell.load_state_dict({name: saved[f"params.value_memory.{name}"] for name in cell.state_dict()})
    for observation in np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32):
        hidden = cell(torch.tensor(observation), hidden)
        wanted = saved["params.value.weight"] @ hidden + saved["params.value.bias"]
        assert policy.value(observation, state) == pytest.approx(wanted.item(), abs=1e-5)
        _, state = policy.predict(observation, state)


def test_a_categorical_critic_acts_on_its_means_and_gives_them_in_the_rewards_units():
    settings = "algorithm.bins=5", "network.hidden=[]", "env.normalize_observations=false"
    policy = trained("dqn.toml", *settings)
    saved = tensors_of(policy.checkpoint)
    for x in np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32):
        weights = np.exp(saved["params.q.weight"] @ x + saved["params.q.bias"]).reshape(2, 5)
        means = weights @ np.linspace(-5, 5, 5) / weights.sum(axis=1)
        assert policy.predict(x)[0] == means.argmax()
        unit = saved["normalizer.return_bound"].item() / 4
        assert policy.value(x) == pytest.approx(means.max() * unit, rel=1e-4, abs=1e-4)


def test_a_dueling_value_is_that_of_the_best_allowed_action():
    policy = trained(
        "dqn.toml",
        "algorithm.dueling=true",
        "network.hidden=[]",
        "env.normalize_observations=false",
    )
    saved, x = tensors_of(policy.checkpoint), np.float32([1, -2, 3, 0.5])
    a, v = (
        saved[f"params.{n}.weight"] @ x + saved[f"params.{n}.bias"] for n in ("advantage", "value")
    )
    for choice in (0, 1):
        wanted = v[0] + a[choice] - a.mean()
        assert policy.value(x, mask=np.eye(2)[choice]) == pytest.approx(wanted, abs=1e-5)
    with pytest.raises(rltrain.UsageError, match="dqn learns the actions' values"):
        policy.probabilities(x)


def test_draws_follow_the_probabilities_and_the_seed(finished):
    policy, x = rltrain.load(finished, seed=3), np.float32([0, 0.1, 0.01, 0])
    draws = policy.predict(np.tile(x, (20_000, 1)), deterministic=False)[0]
    assert 0.05 < policy.probabilities(x)[1] < 0.95
    assert draws.mean() == pytest.approx(policy.probabilities(x)[1], abs=0.015)
    policy.seed(3)
    assert policy.predict(np.tile(x, (20_000, 1)), deterministic=False)[0].tolist() == list(draws)
    assert policy.probabilities(x, mask=[0, 1]).tolist() == [0, 1]


def test_masks_are_taken_flat_or_nested_and_a_missing_one_is_refused():
    policy = trained("ppo.toml", python_env("scripted:Masked-v0"))
    nested = (np.eye(3)[2], np.eye(4)[1])
    for mask in (nested, flat(nested), flat(nested).tolist()):
        assert policy.predict(0, mask=mask)[0].tolist() == [2, 1]
    for method in (policy.predict, policy.probabilities):
        with pytest.raises(ValueError, match="trained with action masks"):
            method(0)
    assert policy.value(0) == policy.value(0, mask=nested)
    with pytest.raises(ValueError, match="holds 1, but its choices go from 0 to 0"):
        policy.predict(1, mask=nested)


@pytest.mark.parametrize(
    ("observation", "options", "error", "cause"),
    [
        (
            np.zeros(3),
            {},
            ValueError,
            r"shape \(3,\), but the policy takes \(4,\), or \(batch, 4\)",
        ),
        (np.zeros((2, 2, 4)), {}, ValueError, "shape"),
        ([0, np.nan, 0, 0], {}, ValueError, "element 1 is NaN"),
        ([[0] * 4, [0, 0, np.inf, 0]], {}, ValueError, "in row 1, .* element 2 is infinite"),
        (np.zeros(4, complex), {}, TypeError, "dtype complex128"),
        (list("abcd"), {}, TypeError, "dtype <U1"),
        (None, {}, TypeError, "NoneType"),
        ((np.zeros(4), {}), {}, ValueError, r"reset\(\)'s pair"),
        (np.zeros(4), {"deterministic": None}, TypeError, "True or False"),
        (np.zeros(4), {"mask": [0, 0]}, ValueError, "forbids every choice"),
        (np.zeros(4), {"mask": [1, 1, 1]}, ValueError, r"mask has shape \(3,\)"),
        (np.zeros(4), {"state": np.zeros(3)}, ValueError, "predict returns None"),
    ],
)
def test_bad_input_names_its_cause(finished, observation, options, error, cause):
    with pytest.raises(error, match=cause):
        rltrain.load(finished).predict(observation, **options)


def test_pixels_from_0_to_1_and_missing_parts_are_refused():
    policy = trained("ppo.toml", python_env("scripted:Everything-v0"))
    observation, _ = scripted.Everything().reset(seed=0)
    with pytest.raises(TypeError, match="observation.image must be uint8"):
        policy.predict(observation | {"image": np.full((3, 3), 0.5)})
    with pytest.raises(ValueError, match=r"reset\(\)'s pair"):
        policy.predict((observation, {}))
    del observation["inner"]
    with pytest.raises(ValueError, match="no part 'inner.0'"):
        policy.predict(observation)


def test_a_copy_never_gets_later_weights():
    run = rltrain.train("a2c", overrides={"run.steps": 40})
    policy = rltrain.load(run.directory / "checkpoints/last.safetensors")
    assert copy.deepcopy(policy).step == 40
    run.resume({"run.steps": 80})
    with pytest.raises(rltrain.Failure, match="now holds another, of step 80"):
        copy.deepcopy(policy)
    other = rltrain.train("a2c", overrides={"run": {"steps": 40, "seed": 5}})
    (other.directory / "checkpoints/last.safetensors").replace(policy.checkpoint)
    with pytest.raises(rltrain.Failure, match="now holds another, of step 40"):
        copy.deepcopy(policy)


def test_threads_share_a_policy_and_run_python_meanwhile(finished):
    policy = copy.deepcopy(rltrain.load(finished))
    batches = [np.random.default_rng(n).normal(size=(n, 4)) for n in range(1, 200)]
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(policy.value, batches))
    assert all(map(np.array_equal, values, map(policy.value, batches)))

    # With this interval, the other thread runs only if this one gives up the GIL.
    arrays = [np.zeros((1000, 4), np.float32)], None, np.zeros((1000, 0), np.float32)
    actions, go, ran = np.zeros((1000, 1), np.float32), threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval, deadline = sys.getswitchinterval(), time.monotonic() + 30
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        while not ran and time.monotonic() < deadline:
            policy._core.act(*arrays, actions, True)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
