"""What all batches have in common: single copies, a vector environment, and several agents."""

from __future__ import annotations

from typing import Any, TypeVar

from rltrain_bridge.constants import Attribute
from rltrain_bridge.errors import ConfigError, Notify, PlainError
from rltrain_bridge.goals import Goals, find_goals
from rltrain_bridge.info_columns import InfoColumns
from rltrain_bridge.layers import require_distinct
from rltrain_bridge.metrics import InfoMetrics, as_number
from rltrain_bridge.rows import RowWriter, SharedArrays
from rltrain_bridge.seeding import GlobalGenerators
from rltrain_bridge.spaces import (
    describe_action,
    describe_action_form,
    describe_observation,
    is_padded,
    observed_leaves,
)
from rltrain_bridge.video import VideoRecorder

Metrics = TypeVar("Metrics", bound=InfoMetrics)
STEP_RESULT = "step must return (observation, reward, terminated, truncated, info)"


def checked_start(result: Any) -> tuple[Any, Any]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise PlainError("reset must return (observation, info)")
    return result


def checked_reward(given: Any) -> float:
    reward = as_number(given)
    if reward is None:
        raise PlainError(f"the reward is {given!r}, not a number")
    return reward


def checked_flag(given: Any, name: str) -> bool:
    """Anything can be taken for true or false, the text "False" too."""
    if given is True or given is False:
        return given
    if as_number(given) not in (0, 1):
        raise PlainError(f"{name} is {given!r}, and not True or False")
    return bool(given)


class Batch:
    """`open` makes the environments, and `attach` connects them to the shared arrays. After that,
    `reset` and `step` read and write those."""

    def __init__(self, recipe: dict[str, Any], notify: Notify) -> None:
        self.recipe, self.notify = recipe, notify
        self.envs: list[Any] = []  # What must be closed, even if `open` fails.
        self.spares: list[Any] = []  # Likewise.
        self.has_warned_of_terminal = False
        self.goals: Goals | None = None
        self.info_columns = InfoColumns(recipe.get("info_keys", []))
        self.attributes: dict[int, Attribute] = {}  # By their columns in the shared constants.
        self.recorder: VideoRecorder | None = None
        self.episodes = 0  # Started since opening.
        self.generators = GlobalGenerators(recipe.get("seed_globals", False))

    def open(self) -> Any:
        """Returns the spaces of the `agents`, and the parts of their common `state`."""
        raise NotImplementedError

    def reset(self, index: int, seed: int) -> None:
        raise NotImplementedError

    def step(self) -> None:
        raise NotImplementedError

    def truncate(self, index: int) -> None:
        """Only for several agents: see RemoteEnvironment::truncate."""
        raise NotImplementedError

    def make_spare(self) -> Any:
        """Makes a copy that is no part of the batch."""
        raise NotImplementedError

    def start_spare(self) -> Any:
        self.spares.append(spare := self.make_spare())
        require_distinct([*self.envs, spare], self.recipe["id"])
        spare.reset(seed=0)
        return spare

    def last_info(self, index: int) -> dict[str, Any]:
        """The info of the last step of the copy's previous episode."""
        return {}

    def describe_spaces(self, observation_space: Any, action_space: Any) -> dict[str, Any]:
        self.parts = observed_leaves(observation_space, self.recipe)
        if self.recipe.get("vector") and any(is_padded(path) for path, _ in self.parts):
            message = "a vector environment cannot have a Sequence or Graph space"
            raise ConfigError("env.vector", message, "name a single environment")
        self.action_space = action_space
        if self.recipe.get("needs_goals"):
            self.goals = find_goals(self.envs[0], self.start_spare, self.parts)
        return {
            "observation": describe_observation(self.parts),
            "action": describe_action(action_space),
            **describe_action_form(action_space),
            "info": self.info_columns.width,
        }

    def describe_single_agent(self, spaces: dict[str, Any]) -> dict[str, Any]:
        goals = {"goals": True} if self.goals else {}
        return {"agents": [{"name": "", **spaces}], "state": [], **goals}

    def attach(self, shared: SharedArrays, layout: dict[str, Any]) -> None:
        """`layout` has a row's layout for each of the `agents`, and one for the `state` alone."""
        self.shared = shared
        self.next, self.final = (
            RowWriter(rows, self.parts, self.action_space, layout["agents"][0], self.info_columns)
            for rows in (shared.observations, shared.final_observations)
        )

    def make_metrics(self, kind: type[Metrics]) -> Metrics | None:
        """None without [env.metrics]."""
        declared = self.recipe.get("metrics")
        is_training = self.recipe.get("is_training", False)
        return kind(declared, self.shared.metrics, self.notify, is_training) if declared else None

    def set_constants(self, index: int, env: Any) -> None:
        for column, attribute in self.attributes.items():
            attribute.set(env, self.shared.constants.item(index, column))

    def require_constants_kept(self, index: int) -> None:
        for column, attribute in self.attributes.items():
            attribute.require_kept(self.envs[index], self.shared.constants.item(index, column))

    def capture_frame(self) -> None:
        """A video shows the first episode."""
        if self.recorder and self.episodes == 1:
            self.recorder.capture_frame()

    def seed_construction(self, index: int) -> None:
        if not self.envs:
            self.generators.end_import()
        if not self.episodes:  # A later copy is a spare, and must not restart the others' streams.
            position = self.recipe.get("first_index", 0) + index
            self.generators.seed_libraries(self.recipe.get("seed", 0) + ((position + 1) << 32))

    def write_terminal(self, index: int, observation: Any) -> bool:
        """Writes an observation that came with termination. Returns whether it fitted."""
        try:
            self.final.write_parts(index, observation)
        except PlainError as error:
            if self.goals:
                needed = "hindsight needs the goal that it achieved"
                raise PlainError(
                    f"as an episode terminated, {error.plain_message}; {needed}"
                ) from None
            if observation is not None and not self.has_warned_of_terminal:
                self.has_warned_of_terminal = True
                ignored = "that observation is not needed, so it is ignored"
                self.notify(b"w", f"as an episode terminated, {error.plain_message}; {ignored}")
            return False
        return True
