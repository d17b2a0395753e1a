"""Writes, as JSON, what the real Gymnasium does from given states: the oracle for native tasks."""

import json
import sys

import gymnasium
import mujoco
import numpy as np
from gymnasium.envs.mujoco.humanoid_v5 import mass_center

# Constants to change, under rltrain's name and Gymnasium's attribute, so that options are tested.
CLASSIC = {
    "CartPole-v1": {"gravity": ("gravity", 5.0), "force_mag": ("force_mag", 7.0)},
    "Acrobot-v1": {"link_mass_2": ("LINK_MASS_2", 0.6), "link_length_1": ("LINK_LENGTH_1", 1.3)},
    "MountainCar-v0": {"force": ("force", 0.002), "goal_velocity": ("goal_velocity", 0.01)},
    "MountainCarContinuous-v0": {"power": ("power", 0.003)},
    "Pendulum-v1": {"g": ("g", 4.0), "m": ("m", 2.0), "l": ("l", 0.7)},
}
# Keyword arguments to change.
MUJOCO = {
    "HalfCheetah-v5": {"frame_skip": 3, "forward_reward_weight": 2.0},
    "Hopper-v5": {"healthy_reward": 3.0, "ctrl_cost_weight": 0.2},
    "Walker2d-v5": {"healthy_z_range": [1.1, 2.0]},
    "Ant-v5": {"healthy_z_range": [0.4, 0.9]},
    "Humanoid-v5": {"reset_noise_scale": 0.02},
    "Swimmer-v5": {"ctrl_cost_weight": 0.1},
    "InvertedPendulum-v5": {"reset_noise_scale": 0.1},
}
STARTS = 1000


def pump_energy(env):
    """Mostly pushes with the motion, which reaches walls, speed limits and goals."""
    env.unwrapped.state = np.array(env.unwrapped.state, np.float64)
    state, space = env.unwrapped.state.tolist(), env.action_space
    if space.np_random.random() < 0.2:
        return state, space.sample()
    if isinstance(space, gymnasium.spaces.Discrete):
        return state, int(space.n - 1) if state[-1] > 0 else 0
    return state, space.high if state[-1] > 0 else space.low


def flail(env):
    """MuJoCo's state, then the place from which Gymnasium measures this step's speed."""
    model, data = env.unwrapped.model, env.unwrapped.data
    kind = mujoco.mjtState.mjSTATE_INTEGRATION
    state = np.zeros(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, data, state, kind)
    places = {"Ant-v5": data.xpos[1, 0], "Humanoid-v5": mass_center(model, data)[0]}
    return [*state, places.get(env.spec.id, data.qpos[0])], env.action_space.sample()


def trace(env, options, choose, count):
    env.action_space.seed(0)
    starts = np.array([env.reset(seed=seed)[0] for seed in range(STARTS)], np.float64)
    steps = []
    for _ in range(count):
        state, action = choose(env)
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append(
            {
                "state": state,
                "action": np.ravel(action).tolist(),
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
        "id": env.spec.id,
        "options": options,
        "limit": env.spec.max_episode_steps,
        "action": {"choices": int(space.n), "start": 0}
        if discrete
        else {"low": space.low.tolist(), "high": space.high.tolist()},
        "starts": STARTS,
        "start_mean": starts.mean(axis=0).tolist(),
        "start_std": starts.std(axis=0).tolist(),
        "steps": steps,
    }


def traces():
    for name, changes in CLASSIC.items():
        for changed in ({}, changes):
            env = gymnasium.make(name)
            for attribute, value in changed.values():
                setattr(env.unwrapped, attribute, value)
            yield trace(env, {key: value for key, (_, value) in changed.items()}, pump_energy, 1500)
    for name, changes in MUJOCO.items():
        for changed in ({}, changes):
            yield trace(gymnasium.make(name, **changed), changed, flail, 400)


with open(sys.argv[1], "w") as out:
    json.dump(list(traces()), out)
