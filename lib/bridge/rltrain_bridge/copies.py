"""A batch of single environments, which are stepped one after the other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import compress, count
from typing import Any

from rltrain_bridge.batch import STEP_RESULT, Batch, checked_flag, checked_reward, checked_start
from rltrain_bridge.constants import find_attributes
from rltrain_bridge.errors import PlainError
from rltrain_bridge.factory import make
from rltrain_bridge.masks import MaskSource, find_mask_source
from rltrain_bridge.metrics import CopyMetrics, success_in
from rltrain_bridge.rows import TERMINATED, TRUNCATED, SharedArrays
from rltrain_bridge.seeding import seed_spaces
from rltrain_bridge.spaces import action_reader
from rltrain_bridge.vector import SingleCopy, Vector
from rltrain_bridge.video import VideoRecorder


class Copies(Batch):
    mask_source: MaskSource | None = None

    def open(self) -> dict[str, Any]:
        self.make_copies(self.make_copy)
        first = self.envs[0]
        spaces = self.describe_spaces(first.observation_space, first.action_space)
        self.read_actions, _ = action_reader(first.action_space)
        if self.recipe.get("record_video"):
            self.recorder = VideoRecorder(first, self.recipe["record_video"])
        starts = self.first_starts(lambda index: self.start(self.envs[index], 0))
        self.infos = [info for _, info in starts]
        self.last_infos = list(self.infos)
        self.attributes = find_attributes(self.envs, self.recipe)
        if self.recipe.get("find_masks") and "action_mask" not in self.infos[0]:
            self.mask_source = find_mask_source(first, starts[0][0], self.notify)
        spaces["action_mask"] = "action_mask" in self.infos[0] or self.mask_source is not None
        spaces["teacher"] = "teacher_action" in self.infos[0]
        return self.describe_single_agent(spaces)

    def make_copy(self, seed: Callable[[], None]) -> Any:
        if self.recipe.get("vector"):
            return SingleCopy(Vector(make(self.recipe, seed, 1), 1, self.recipe, self.notify))
        return make(self.recipe, seed)

    def make_spare(self) -> Any:
        return self.make_copy(partial(self.seed_construction, 0))

    def progress(self, index: int) -> Any:
        return self.metrics.progress(index) if self.metrics else None

    def set_progress(self, index: int, progress: Any) -> None:
        if self.metrics:
            self.metrics.set_progress(index, progress)

    def attach(self, shared: SharedArrays, layout: dict[str, Any]) -> None:
        super().attach(shared, layout)
        self.write = self.write_with_mask if self.mask_source else self.next.fastest_write()
        self.rewards: Any = memoryview(shared.rewards)  # It sets an element faster than NumPy.
        self.active = memoryview(shared.active)
        self.metrics = self.make_metrics(CopyMetrics)

    def with_mask(self, index: int, observation: Any, info: Any) -> Any:
        source = self.mask_source
        return source.add_to(info, self.envs[index], observation) if source else info

    def write_with_mask(self, index: int, observation: Any, info: Any) -> None:
        self.next.write_parts(index, observation)
        self.next.write_info(index, self.with_mask(index, observation, info))

    def start(self, env: Any, seed: int | None) -> tuple[Any, Any]:
        if self.recipe.get("seed_globals") and seed is not None:
            self.generators.seed_episode(seed)
            seed_spaces(env, seed)
        return checked_start(env.reset(seed=seed))

    def close_episode(self, index: int) -> None:
        self.last_infos[index] = dict(self.infos[index])  # A reset may reuse the dictionary.
        self.shared.successes[index] = success_in(self.infos[index])
        if self.metrics:
            self.metrics.end_episode(index)

    def reset(self, index: int, seed: int | None) -> None:
        self.close_episode(index)
        self.begin_episode(index, seed)
        self.write(index, *self.start(self.envs[index], seed))
        self.require_constants_kept(index)
        self.capture_frame()

    def last_info(self, index: int) -> dict[str, Any]:
        info: dict[str, Any] = self.last_infos[index]
        return info

    def step(self) -> None:
        # This loop is all that the bridge adds to a step, so it looks nothing up twice.
        rewards, infos, write = self.rewards, self.infos, self.write
        is_watched = self.metrics or self.recorder or self.goals
        copies = zip(count(), self.envs, self.read_actions(self.shared.actions))
        for index, env, action in compress(copies, self.active):
            result = env.step(action)
            try:
                observation, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise PlainError(STEP_RESULT) from None
            rewards[index] = reward if type(reward) is float else checked_reward(reward)
            infos[index] = info
            if is_watched:
                self.watch_step(index, info)
            if terminated or truncated:
                checked_flag(terminated or False, "terminated")
                checked_flag(truncated or False, "truncated")
                self.end_episode(index, observation, info, terminated)
            else:
                write(index, observation, info)

    def watch_step(self, index: int, info: Any) -> None:
        if self.goals and index == 0:
            self.goals.check_reward(self.rewards[0])
        if self.metrics:
            self.metrics.add(index, info)
        self.capture_frame()

    def end_episode(self, index: int, observation: Any, info: Any, terminated: bool) -> None:
        self.shared.dones[index] = TERMINATED if terminated else TRUNCATED
        fits = True
        if terminated:
            fits = self.write_terminal(index, observation)
        else:
            self.final.write_parts(index, observation)
            info = self.with_mask(index, observation, info)
        self.final.write_info(index, info, is_final=True)
        if self.recipe["is_training"] or not self.recipe.get("is_shared"):
            self.reset(index, None)
        else:  # An evaluation seeds each episode itself, and a real machine's reset is costly.
            self.close_episode(index)
        if not fits:
            parts = slice(self.next.parts_width)
            self.final.rows[index, parts] = self.next.rows[index, parts]
