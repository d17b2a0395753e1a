"""What each agent of a PettingZoo environment observes, and what a central critic does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from rltrain_bridge.errors import ConfigError
from rltrain_bridge.padding import ABSENT
from rltrain_bridge.parts import MASK
from rltrain_bridge.spaces import (
    Leaf,
    describe_action,
    describe_action_form,
    describe_observation,
    is_padded,
    leaves,
    limits,
    observed_leaves,
    type_of,
)
from rltrain_bridge.turns import Turns


class AgentSpaces:
    """A mask in the observation is obeyed, and is no input of the network. If all that is beside
    it is one part named "observation", as in PettingZoo's games, that is the observation."""

    def __init__(self, env: Any, agent: Any, recipe: dict[str, Any], infos_mask: bool) -> None:
        """`infos_mask` says that some agent's first `info` had a mask."""
        self.agent, self.action_space = agent, env.action_space(agent)
        space = env.observation_space(agent)
        keys = set(space.spaces) if isinstance(space, spaces.Dict) else set()
        try:
            self.action = describe_action(self.action_space)
            has_choices = any("choices" in part for part in self.action)
            self.observes_mask = has_choices and MASK in keys
            self.has_mask = self.observes_mask or (has_choices and infos_mask)
            self.is_nested = self.observes_mask and keys == {"observation", MASK}
            self.parts = observed_leaves(self.unnest(space), recipe)
        except ConfigError as error:
            error.config_error["message"] = f"for {agent}, {error.config_error['message']}"
            raise
        if self.observes_mask and not self.is_nested:
            # A network needs some input, so a mask that is all there is stays one.
            others = [(path, leaf) for path, leaf in self.parts if path[1] != MASK]
            self.parts = others or self.parts

    def unnest(self, observation: Any) -> Any:
        return observation["observation"] if self.is_nested else observation

    def mask_info(self, observation: Any, info: Any) -> Any:
        """An `info` with the mask, wherever that came from."""
        return {MASK: observation[MASK]} if self.observes_mask else info

    def blank_observation(self) -> Any:
        """What stands for this agent's observation while it is absent."""
        root: dict[Any, Any] = {}
        for path, leaf in self.parts:
            table, keys = root, path[:-1] if is_padded(path) else path
            for key in keys[:-1]:
                table = table.setdefault(key, {})
            is_choice = type_of(leaf) == "choice"
            cells = limits(leaf)[0] if is_choice else np.zeros(leaf.shape, leaf.dtype)
            table[keys[-1]] = ABSENT if is_padded(path) else cells.reshape(leaf.shape)
        return root["observation"]

    def describe(self) -> dict[str, Any]:
        return {
            "name": str(self.agent),
            "observation": describe_observation(self.parts),
            "action": self.action,
            **describe_action_form(self.action_space),
            MASK: self.has_mask,
        }


class State:
    """The environment's `state()`, or else all agents' observations, by their positions."""

    def __init__(self, env: Any, agents: list[AgentSpaces]) -> None:
        """`env` has been reset."""
        self.read: Callable[[Turns], Any]
        try:
            value = env.state() if hasattr(env, "state") else None
        except NotImplementedError:
            value = None
        if value is None:
            self.agents = [(agent, agent.blank_observation()) for agent in agents]
            self.read = self.all_observations
            self.parts: list[Leaf] = [
                (("state", position, *path[1:]), leaf)
                for position, agent in enumerate(agents)
                for path, leaf in agent.parts
            ]
            return
        space = getattr(env, "state_space", None)
        if space is None:
            space = spaces.Box(-np.inf, np.inf, np.shape(value))
        self.read = lambda turns: turns.env.state()
        self.parts = list(leaves(space, "state"))

    def all_observations(self, turns: Turns) -> list[Any]:
        seen = turns.observations()
        return [
            blank if seen.get(agent.agent) is None else agent.unnest(seen[agent.agent])
            for agent, blank in self.agents
        ]
