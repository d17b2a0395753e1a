"""Replays what `eval` did through the Python package and through the exported C."""

import ctypes
import pickle
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path

import harness
import numpy as np
import rltrain
from harness import rltrain_json, sets, tensors_of

WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wdouble-promotion"]
WARNINGS += ["-Wshadow", "-Werror"]
# With every kind of layer and activation that scripted.Everything's spaces can feed.
GRAPH = """{
  eye={kind='conv2d', input='observation.image', size=2, kernel=2, padding=1, activation='gelu'},
  flat={kind='flatten', input='norm'}, norm={kind='layer_norm', input='eye', activation='silu'},
  word={kind='embedding', input='observation.cue', size=3}, then={kind='previous', input='core'},
  text={kind='encoder', input='observation.inner.0', size=3},
  gist={kind='attention', input=['then', 'text', 'observation.inner.0']},
  look={kind='attention', input=['gist', 'observation.image']},
  fit={kind='scores', input=['look', 'text']},
  all={kind='concat', input=['flat', 'word', 'observation', 'then', 'gist', 'fit']},
  core={input='all', size=8, activation='elu'},
  twin={input='all', weights='core', activation='relu6'},
  sum={kind='add', input=['core', 'twin'], activation='leaky_relu'},
  some={kind='dropout', input='sum'},
  policy={input='some', gain=3}, value.input='some'}""".replace("\n", "")


def flat(value):
    if isinstance(value, dict | tuple):
        items = value.values() if isinstance(value, dict) else value
        return np.concatenate([flat(item) for item in items])
    return np.ravel(value).astype(np.float32)


class CompiledPolicy:
    def __init__(self, run, name):
        stem = f"policy_{name}"
        named = ["--policy", name] if name else []
        self.exported = rltrain_json("export", "--checkpoint", run, "--out", f"{stem}.c", *named)
        options = [*WARNINGS, "-O1", "-shared", "-fPIC", "-o", f"{stem}.so", "-lm"]
        subprocess.run(["cc", f"{stem}.c", *options], check=True)
        library = ctypes.CDLL(Path(f"{stem}.so").absolute())
        # Every byte starts as part of a NaN, and those beyond the state must stay so.
        self.state = np.full(self.exported["ram_bytes"] + 64, 255, np.uint8)
        self.reset = partial(library[f"{stem}_reset"], self.state.ctypes)
        self.function = partial(library[f"{stem}_act"], self.state.ctypes)

    def act(self, observation, mask):
        action = np.empty(len(self.exported["action_columns"]), np.float32)
        observation, mask = flat(observation), None if mask is None else np.uint8(mask)
        self.function(observation.ctypes, None if mask is None else mask.ctypes, action.ctypes)
        assert (self.state[-64:] == 255).all()
        return action


def recorded_episodes(run, policy):
    """Each a list of (observation, mask, action)."""
    words = ["--episodes", 2, "--mode", "greedy", "--trust", "--record", "seen.safetensors"]
    harness.rltrain("eval", "--checkpoint", run, *words)
    data = tensors_of("seen.safetensors")
    newest = (slice(None), -1) if policy.config["env"]["frame_stack"] > 1 else ()
    parts = {
        name.partition(".")[2]: data[name.replace("observation", "observations", 1)][newest]
        for name in (part["name"] for part in policy.spaces["observation"])
    }
    episodes = [[]]
    for row, action in enumerate(data["actions"]):
        observation = parts[""][row] if "" in parts else {k: v[row] for k, v in parts.items()}
        mask = data["action_masks"][row] if "action_masks" in data else None
        episodes[-1].append((observation, mask, action))
        if data["terminals"][row] or data["timeouts"][row]:
            episodes.append([])
    return episodes[:-1]


def agents_episodes(run, policy):
    """The same for each of the policy's agents. In a game it takes both seats."""
    against = ["--opponent", run] if "self_play" in policy.config else []
    keys = sets("env.wrappers=['agent_envs:keep_diary']", "eval.count=1")
    harness.rltrain("eval", "--checkpoint", run, "--episodes", 2, "--trust", *against, *keys)
    episodes = defaultdict(list)
    for number, episode in enumerate(pickle.loads(Path("diary").read_bytes())):
        for agent, observation, action in episode:
            if agent in policy.agents:
                episodes[number, agent].append((observation, None, action))
    return list(episodes.values())


def check_predict_and_c(run, name=None):
    """`predict` must give exactly the actions of `eval`, and the C must agree within 1e-5."""
    policy, compiled = rltrain.load(run, name), CompiledPolicy(run, name or "")
    episodes = (agents_episodes if policy.agents else recorded_episodes)(run, policy)
    assert episodes and all(episodes)
    for episode in episodes[:8]:  # A finite split is played whole.
        state = None
        compiled.reset()
        for observation, mask, taken in episode:
            action, state = policy.predict(observation, state, mask=mask)
            np.testing.assert_array_equal(flat(action), flat(taken))
            if policy.agents and isinstance(observation, dict):
                observation, mask = observation["observation"], observation["action_mask"]
            compiled_action = compiled.act(observation, mask)
            np.testing.assert_allclose(compiled_action, flat(taken), rtol=0, atol=1e-5)
