"""Applies a checkpoint's preset, wrappers and action repeat to an environment."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
from rltrain_bridge import atari, masks, spaces, values, wrappers
from rltrain_bridge.errors import ConfigError
from rltrain_bridge.parts import MASK, column_count, flatten_mask

from rltrain import _core

# Gymnasium's wrappers that call no function from their options, import no other package and write
# no file.
HARMLESS = {
    *("AddRenderObservation", "AddWhiteNoise", "AtariPreprocessing", "Autoreset", "ClipAction"),
    *("ClipReward", "DelayObservation", "DiscretizeAction", "DiscretizeObservation"),
    *("DtypeObservation", "FilterObservation", "FlattenObservation", "FrameStackObservation"),
    *("GrayscaleObservation", "MaxAndSkipObservation", "ObstructView", "OrderEnforcing"),
    *("PassiveEnvChecker", "RecordEpisodeStatistics", "RenderCollection", "RescaleAction"),
    *("RescaleObservation", "ReshapeObservation", "ResizeObservation", "StickyAction"),
    *("TimeAwareObservation", "TimeLimit"),
}
GYMNASIUM_MODULES = ("", "gymnasium.wrappers", "gymnasium.wrappers.vector")
KEY = "env.wrappers"


class MaskInInfo(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives the mask as info["action_mask"], wherever training found it."""

    source: masks.MaskSource | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        if MASK not in info and self.source is None:
            self.source = masks.find_mask_source(self.env, observation, lambda *_: None)
        return observation, self.with_mask(info, observation)

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        info = info if terminated else self.with_mask(info, observation)
        return observation, reward, terminated, truncated, info

    def with_mask(self, info: dict[str, Any], observation: Any) -> dict[str, Any]:
        return self.source.add_to(info, self.env, observation) if self.source else info


class ActionRepeat(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Takes each action `times` times and sums the rewards. It stops early when the episode ends,
    or when the mask forbids the action."""

    def __init__(self, env: Any, times: int, is_masked: bool) -> None:
        super().__init__(env)
        self.times, self.is_masked = times, is_masked
        self.parts = spaces.describe_action(env.action_space)

    def step(self, action: Any) -> Any:
        total = 0.0
        for _ in range(self.times):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated or (self.is_masked and not self.allows(info[MASK], action)):
                break
        return observation, total, terminated, truncated, info

    def allows(self, mask: Any, action: Any) -> bool:
        mask = flatten_mask(mask, self.action_space)
        row, column, offset = spaces.flatten_action(action, self.action_space), 0, 0
        for part in self.parts:
            if "choices" in part and not mask[offset + int(row[column]) - part["start"]]:
                return False
            offset += part.get("choices", 0)
            column += column_count(part)
        return True


def require_harmless(named: list[tuple[str, dict[str, Any]]], has_agents: bool) -> None:
    foreign = []
    for name, options in named:
        module, _, class_name = name.rpartition(":")
        if has_agents or module not in GYMNASIUM_MODULES or class_name not in HARMLESS:
            foreign.append(f"the wrapper {name}")
        texts = values.strings_in(options)
        foreign += [f'"{text}"' for text in texts if text.startswith(values.PREFIX)]
    if foreign:
        raise _core.UsageError(
            f"wrap would run what the checkpoint names: {', '.join(foreign)}; if you trust the "
            "file, load it with trust=True"
        )


@contextmanager
def importing_from(directories: list[str]) -> Iterator[None]:
    added = [entry for entry in directories if entry not in sys.path]
    sys.path[:0] = added
    try:
        yield
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def apply_preset(env: Any) -> Any:
    """Training makes the game with frameskip=1, since the preset skips frames itself."""
    if hasattr(env.unwrapped, "_frameskip"):
        env.unwrapped._frameskip = 1
    return atari.preprocess(env, False)


def wrap_agents(env: Any, named: list[tuple[str, dict[str, Any]]]) -> Any:
    for name, options in named:
        wrapper = wrappers.import_wrapper(name, KEY, "pettingzoo.utils.wrappers")
        env = wrapper(env, **values.build(options, KEY, env=env))
    return env


def wrap_one_agent(
    env: Any,
    named: list[tuple[str, dict[str, Any]]],
    outside: dict[str, Any],
    is_masked: bool,
    finds_masks: bool,
) -> Any:
    """In the order of training: the preset, the wrappers, the action repeat."""
    is_vector = isinstance(env, gymnasium.vector.VectorEnv)
    if is_vector and (alone := outside.keys() & {"preset", "action_repeat"}):
        raise _core.UsageError(
            f"env.{min(alone)} cannot go around a vector environment: wrap each copy, as with "
            "gymnasium.make_vec(..., vectorization_mode='sync', wrappers=[policy.wrap])"
        )
    finds_masks = finds_masks and is_masked and not is_vector
    if finds_masks and named and masks.observes_mask(env):
        env = masks.MaskTap(env)
    if "preset" in outside:
        env = apply_preset(env)
    for name, options in named:
        env = wrappers.wrap(env, name, options, KEY)
    if finds_masks:
        env = MaskInInfo(env)
    if "action_repeat" in outside:
        env = ActionRepeat(env, outside["action_repeat"], is_masked)
    return env


def wrap(
    env: Any, outside: dict[str, Any], table: dict[str, Any], is_masked: bool, is_trusted: bool
) -> Any:
    """`table` is the config's [env]."""
    named = [
        (entry, {}) if isinstance(entry, str) else (entry["name"], entry.get("options", {}))
        for entry in outside.get("wrappers", [])
    ]
    has_agents = table["kind"] == "pettingzoo"
    if has_agents and "action_repeat" in outside:
        raise _core.UsageError(
            "env.action_repeat cannot go around several agents, whose interface shows every turn: "
            f"let each agent take its action on {outside['action_repeat']} of its turns, or until "
            "its mask forbids it"
        )
    if not is_trusted:
        require_harmless(named, has_agents)
    try:
        with importing_from(table.get("path", []) if is_trusted else []):
            if has_agents:
                return wrap_agents(env, named)
            return wrap_one_agent(env, named, outside, is_masked, table.get("find_masks", False))
    except ConfigError as error:
        raise _core.UsageError("{key}: {message}".format(**error.config_error)) from None
