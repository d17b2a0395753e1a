"""Writes, as JSON, what the real Gymnasium does from given states: the oracle for native tasks."""

import json
import sys

import gymnasium
import numpy as np

# Constants to change, under rltrain's name and Gymnasium's attribute, so that options are tested.
CHANGED = {
    "CartPole-v1": {"gravity": ("gravity", 5.0), "force_mag": ("force_mag", 7.0)},
    "Acrobot-v1": {"link_mass_2": ("LINK_MASS_2", 0.6), "link_length_1": ("LINK_LENGTH_1", 1.3)},
    "MountainCar-v0": {"force": ("force", 0.002), "goal_velocity": ("goal_velocity", 0.01)},
    "MountainCarContinuous-v0": {"power": ("power", 0.003)},
    "Pendulum-v1": {"g": ("g", 4.0), "m": ("m", 2.0), "l": ("l", 0.7)},
}


def pump_energy(env, state, rng):
    """Mostly pushes with the motion, which reaches walls, speed limits and goals."""
    if rng.random() < 0.2:
        return env.action_space.sample()
    forward = state[-1] > 0
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        return int(env.action_space.n - 1) if forward else 0
    return env.action_space.high if forward else env.action_space.low


def trace(name, changed):
    env = gymnasium.make(name)
    for attribute, value in changed.values():
        setattr(env.unwrapped, attribute, value)
    rng = np.random.default_rng(0)
    env.action_space.seed(0)
    starts = np.array([env.reset(seed=seed)[0] for seed in range(2000)])
    steps = []
    for _ in range(1500):
        state = [float(x) for x in env.unwrapped.state]
        env.unwrapped.state = np.array(state)
        action = pump_energy(env, state, rng)
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append(
            {
                "state": state,
                "action": float(np.ravel(action)[0]),
                "observation": observation.tolist(),
                "reward": float(reward),
                "terminated": bool(terminated),
            }
        )
        if terminated or truncated:
            env.reset()
    space = env.action_space
    discrete = isinstance(space, gymnasium.spaces.Discrete)
    return {
        "id": name,
        "options": {key: value for key, (_, value) in changed.items()},
        "limit": env.spec.max_episode_steps,
        "action": {"choices": int(space.n), "start": 0}
        if discrete
        else {"low": space.low.tolist(), "high": space.high.tolist()},
        "start_low": starts.min(axis=0).tolist(),
        "start_high": starts.max(axis=0).tolist(),
        "steps": steps,
    }


with open(sys.argv[1], "w") as out:
    json.dump([trace(name, c) for name, changed in CHANGED.items() for c in ({}, changed)], out)
