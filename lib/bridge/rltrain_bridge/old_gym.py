"""Adapts environments of the package gym, and any whose `reset` takes no seed, to Gymnasium."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import gymnasium
from gymnasium import spaces

from rltrain_bridge.errors import PlainError


def is_from_gym(kind: type) -> bool:
    return any(base.__module__ == "gym.core" for base in kind.__mro__)


def takes_seed(kind: Any) -> bool:
    parameters = inspect.signature(kind.reset).parameters.values()
    return any(each.name == "seed" or each.kind == each.VAR_KEYWORD for each in parameters)


def is_old(kind: Any) -> bool:
    """Whether `kind` is a class whose instances need the adapter."""
    if not inspect.isclass(kind):
        return False
    return is_from_gym(kind) or (issubclass(kind, gymnasium.Env) and not takes_seed(kind))


def gym_spec(name: str) -> Any:
    """None unless gym has been imported, and has this id."""
    gym = sys.modules.get("gym")
    if gym is None:
        return None
    registry = gym.envs.registry
    return getattr(registry, "env_specs", registry).get(name)  # It is a dict from 0.26 on.


def convert_space(space: Any) -> Any:
    """A space of another type stays as it is, to be left out or refused by name."""
    kinds = {base.__name__ for base in type(space).__mro__ if base.__module__.startswith("gym.")}
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    if "Discrete" in kinds:
        return spaces.Discrete(int(space.n), start=int(getattr(space, "start", 0)))
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(space.nvec)
    if "MultiBinary" in kinds:
        return spaces.MultiBinary(space.n)
    if "Tuple" in kinds:
        return spaces.Tuple([convert_space(inner) for inner in space.spaces])
    if "Dict" in kinds:
        return spaces.Dict([(key, convert_space(inner)) for key, inner in space.spaces.items()])
    return space


class OldGymAdapter(gymnasium.Env):  # type: ignore[type-arg]
    """`reset` and `step` may each have the old form or the new one."""

    def __init__(self, env: Any) -> None:
        self.env, self.metadata = env, env.metadata
        self.render_mode = getattr(env, "render_mode", None)
        self.observation_space = convert_space(env.observation_space)
        self.action_space = convert_space(env.action_space)
        # Wrappers pass on any keyword, so the innermost environment decides.
        self.takes_seed = takes_seed(env) and takes_seed(env.unwrapped)

    def __getattr__(self, name: str) -> Any:
        """For such methods as `action_masks` and `compute_reward`."""
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    def seed_by_hand(self, seed: int) -> None:
        bare = self.env.unwrapped
        if isinstance(bare, gymnasium.Env):
            gymnasium.Env.reset(bare, seed=seed)
        elif hasattr(bare, "_np_random"):  # As in gym 0.26, which has no `seed`.
            bare.np_random = gymnasium.utils.seeding.np_random(seed)[0]
        if callable(getattr(bare, "seed", None)):
            bare.seed(seed)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None and not self.takes_seed:
            self.seed_by_hand(seed)
        result = self.env.reset(seed=seed) if self.takes_seed else self.env.reset()
        return result if self.has_info(result) else (result, {})

    def has_info(self, result: Any) -> bool:
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            return False
        space = self.observation_space
        ends_in_dict = isinstance(space, spaces.Tuple) and isinstance(space[-1], spaces.Dict)
        return not (ends_in_dict and result[1].keys() == space[-1].keys())  # type: ignore[index]

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if not isinstance(result, tuple) or len(result) != 4:
            return result
        observation, reward, done, info = result
        if not isinstance(info, dict):
            raise PlainError("step must return (observation, reward, done, info)")
        is_truncated = bool(done and info.get("TimeLimit.truncated"))
        return observation, reward, False if is_truncated else done, is_truncated, info

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()


def adapt(env: Any) -> Any:
    return OldGymAdapter(env) if is_old(type(env)) else env


def make_registered(spec: Any, creator: Any, /, **options: Any) -> Any:
    """Does what `make` does, without the checking wrappers, which would refuse an old `reset`."""
    limit = options.pop("max_episode_steps", spec.max_episode_steps)
    arguments = vars(spec).get("kwargs", vars(spec).get("_kwargs"))
    env = adapt(creator(**{**(arguments or {}), **options}))
    return gymnasium.wrappers.TimeLimit(env, limit) if limit and limit > 0 else env
