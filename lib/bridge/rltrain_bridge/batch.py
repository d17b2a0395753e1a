"""What all batches have in common: single copies, a vector environment, and several agents."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar

from rltrain_bridge.constants import Attribute
from rltrain_bridge.errors import ConfigError, Notify, PlainError
from rltrain_bridge.goals import Goals, find_goals
from rltrain_bridge.info_columns import InfoColumns
from rltrain_bridge.layers import require_distinct
from rltrain_bridge.metrics import InfoMetrics, as_number
from rltrain_bridge.rows import RowWriter, SharedArrays
from rltrain_bridge.saving import Saver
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


@contextmanager
def blaming_other_copies(index: int) -> Iterator[None]:
    """A later copy that fails where the first did not may be one that cannot share a process."""
    try:
        yield
    except Exception as error:
        if index > 0:
            error.rltrain_hint = (  # type: ignore[attr-defined]
                f"this was copy {index + 1} in its process, and the first one worked. If each "
                "needs its own process, set env.processes to the larger of env.count and eval.count"
            )
        raise


class Batch:
    """`open` makes the environments, and `attach` connects them to the shared arrays. After that,
    `reset` and `step` read and write those."""

    def __init__(
        self,
        recipe: dict[str, Any],
        notify: Notify,
        generators: GlobalGenerators,
        previous: Batch | None = None,
    ) -> None:
        """It takes over the first copy of any `previous` batch, without another reset."""
        self.recipe, self.notify, self.generators = recipe, notify, generators
        # What must be closed, even if `open` fails.
        self.envs: list[Any] = previous.envs[:1] if previous else []
        self.spares: list[Any] = []
        self.first_start: Any = previous.first_start if previous else None
        self.saver: Saver | None = None  # None in an evaluation.
        self.loaded: dict[int, tuple[Any, Any]] = {}  # This batch's part, and the constants.
        self.latest_reset = 0  # The index of that copy.
        self.has_warned_of_terminal = False
        self.goals: Goals | None = None
        self.info_columns = InfoColumns(recipe.get("info_keys", []))
        self.attributes: dict[int, Attribute] = {}  # By their columns in the shared constants.
        self.recorder: VideoRecorder | None = None
        self.episodes = 0  # Started since opening.

    def open(self) -> Any:
        """Returns the spaces of the `agents`, and the parts of their common `state`."""
        raise NotImplementedError

    def reset(self, index: int, seed: int | None) -> None:
        raise NotImplementedError

    def step(self) -> None:
        raise NotImplementedError

    def truncate(self, index: int) -> None:
        """Only for several agents: see RemoteEnvironment::truncate."""
        raise NotImplementedError

    def make_spare(self) -> Any:
        """Makes a copy that is no part of the batch."""
        raise NotImplementedError

    def progress(self, index: int) -> Any:
        """What this batch itself knows of the copy's episode, which repeating it would rebuild."""
        raise NotImplementedError

    def set_progress(self, index: int, progress: Any) -> None:
        raise NotImplementedError

    def make_copies(self, make: Callable[[Callable[[], None]], Any]) -> None:
        """`make` takes a function to call just before the constructor."""
        for index in range(len(self.envs), self.recipe["num_envs"]):
            with blaming_other_copies(index):
                self.envs.append(make(partial(self.seed_construction, index)))
        require_distinct(self.envs, self.recipe["id"])

    def first_starts(self, start: Callable[[int], Any]) -> list[Any]:
        """Only a reset reveals masks and teachers. All copies are reset, to stay alike."""
        starts = [] if self.first_start is None else [self.first_start]
        for index in range(len(starts), len(self.envs)):
            with blaming_other_copies(index):
                starts.append(start(index))
        self.first_start = starts[0]
        return starts

    def start_saving(self) -> bool:
        """Returns whether its episodes may be repeated. An evaluation saves nothing."""
        if not self.recipe.get("is_training"):
            return False
        may_repeat = not (self.recipe.get("is_shared") or self.recipe.get("vector"))
        self.saver = Saver(self.envs, self.generators, may_repeat, self.notify)
        return may_repeat

    def save(self, index: int) -> bytes:
        assert self.saver
        progress = self.progress(index) if self.saver.may_be_whole else None
        return self.saver.save(index, (self.latest_reset, progress))

    def load(self, index: int, payload: bytes) -> None:
        """The shared constants are the saved episode's only until this returns."""
        assert self.saver
        self.loaded[index] = self.saver.load(index, payload), self.shared.constants[index].copy()

    @contextmanager
    def loaded_constants(self, index: int) -> Iterator[None]:
        upcoming = self.shared.constants[index].copy()
        self.shared.constants[index] = self.loaded[index][1]
        try:
            yield
        finally:
            self.shared.constants[index] = upcoming

    def restore(self) -> str:
        assert self.saver
        for index, ((latest_reset, progress), _) in self.loaded.items():
            self.latest_reset = latest_reset % len(self.envs)  # It may now have fewer.
            with self.loaded_constants(index):
                self.set_constants(index, self.envs[index])
            if progress is not None:
                self.set_progress(index, deepcopy(progress))
        return self.saver.restore()

    def rewind(self) -> None:
        """Starts each copy's saved episode again."""
        assert self.saver
        for index in self.loaded:
            with self.loaded_constants(index):
                self.reset(index, self.saver.rewind(index))

    def begin_episode(self, index: int, seed: int | None) -> None:
        """Call it just before the copy's reset."""
        if self.saver:
            self.saver.note_reset(index, seed)
        self.set_constants(index, self.envs[index])
        self.latest_reset = index
        self.episodes += 1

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
        if self.goals:
            self.goals.set_constants = self.set_latest_constants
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

    def set_latest_constants(self, env: Any) -> None:
        if self.episodes:
            self.set_constants(self.latest_reset, env)

    def require_constants_kept(self, index: int) -> None:
        for column, attribute in self.attributes.items():
            attribute.require_kept(self.envs[index], self.shared.constants.item(index, column))

    def capture_frame(self) -> None:
        """A video shows the first episode."""
        if self.recorder and self.episodes == 1:
            self.recorder.capture_frame()

    def seed_construction(self, index: int) -> None:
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
