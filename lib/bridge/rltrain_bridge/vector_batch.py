"""Steps a vector environment in one call, under any of Gymnasium's autoreset modes."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from rltrain_bridge.autoreset import (
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
    FinalObservationCheck,
    ResetStepCheck,
    require_others_unchanged,
)
from rltrain_bridge.batch import Batch
from rltrain_bridge.errors import PlainError
from rltrain_bridge.factory import make
from rltrain_bridge.layers import require_distinct
from rltrain_bridge.metrics import VectorMetrics, success_in
from rltrain_bridge.rows import RESET_STEP, TERMINATED, TRUNCATED, SharedArrays
from rltrain_bridge.spaces import action_reader
from rltrain_bridge.vector import Vector, unbatch

ALL = slice(None)


class VectorBatch(Batch):
    def open(self) -> dict[str, Any]:
        num_envs = self.recipe["num_envs"]
        env = make(self.recipe, partial(self.seed_construction, 0), num_envs)
        self.envs.append(env)
        require_distinct(self.envs, self.recipe["id"])
        self.vector = Vector(env, num_envs, self.recipe, self.notify)
        spaces = self.describe_spaces(env.single_observation_space, env.single_action_space)
        self.read_actions, _ = action_reader(env.single_action_space, as_batch=True)
        # Under NEXT_STEP: the copies whose next step only resets them.
        self.resetting = np.zeros(num_envs, np.bool_)
        self.reset_steps = ResetStepCheck(env) if self.vector.mode == NEXT_STEP else None
        spaces.update(action_mask=self.vector.has_mask, teacher=self.vector.has_teacher)
        return self.describe_single_agent(spaces)

    def make_spare(self) -> Any:
        return make(self.recipe, partial(self.seed_construction, 0), 1)

    def progress(self, index: int) -> Any:
        sums = (self.metrics.totals, self.metrics.counts) if self.metrics else None
        return self.resetting, self.next.rows, sums

    def set_progress(self, index: int, progress: Any) -> None:
        self.resetting, self.next.rows[:], sums = progress
        if self.metrics:
            self.metrics.totals, self.metrics.counts = sums

    def attach(self, shared: SharedArrays, layout: dict[str, Any]) -> None:
        super().attach(shared, layout)
        self.metrics = self.make_metrics(VectorMetrics)
        self.final_observations = FinalObservationCheck(self.vector.env, self.next.part_starts)

    def reset(self, index: int, seed: int | None) -> None:
        """Resets all copies; `index` is 0."""
        assert seed is not None
        self.generators.seed_episode(seed)
        self.episodes += 1
        self.resetting.fill(False)
        self.write(*self.vector.reset(seed=seed))
        if self.metrics:
            self.metrics.end_episodes(~self.resetting)

    def step(self) -> None:
        shared = self.shared
        actions = self.read_actions(shared.actions)
        observations, shared.rewards[:], terminated, truncated, info = self.vector.step(actions)
        ended = terminated | truncated
        self.final_observations.check_suspect()
        if self.reset_steps and self.resetting.any():
            self.reset_steps.check(self.resetting, ended)
        shared.dones[:] = np.where(
            self.resetting, RESET_STEP, np.where(terminated, TERMINATED, TRUNCATED * truncated)
        )
        if self.metrics:
            self.add_metrics(info, ended)
        if self.goals and not self.resetting[0]:
            self.goals.check_reward(shared.rewards[0])
        if not ended.any():
            self.write(observations, info)
        elif self.vector.mode == SAME_STEP:
            self.write_restarts(observations, info, ended, terminated)
        else:
            self.write_endings(observations, info, ended)
            self.write_successes(info, ended)
        if self.vector.mode == NEXT_STEP:
            self.resetting = ended
        elif self.vector.mode == DISABLED and ended.any():
            self.reset_ended(ended)

    def add_metrics(self, info: dict[str, Any], ended: Any) -> None:
        assert self.metrics
        if self.vector.mode == SAME_STEP and isinstance(info.get("final_info"), dict):
            self.metrics.add(ended, info["final_info"])
            self.metrics.add(~ended, info)
        else:
            self.metrics.add(~self.resetting, info)
        if ended.any():
            self.metrics.end_episodes(ended)
            self.metrics.count_episodes(ended.sum())

    def write(self, observations: Any, info: dict[str, Any]) -> None:
        """A missing mask is written as zeros, and a missing teacher's action as NaN. rltrain
        refuses either, if the copy's episode goes on."""
        rows = self.next
        rows.write_parts(ALL, observations)
        if rows.masks.size > 0:
            self.write_masks(info)
        elif "action_mask" in info:
            raise PlainError("info has an action_mask, but the first reset's had none")
        if rows.teachers.size > 0:
            rows.teachers[:] = np.nan
            if "teacher_action" in info:
                has_one = np.reshape(info.get("_teacher_action", True), (-1, 1))
                actions = rows.read_teacher(info, (self.vector.num_envs,))
                np.copyto(rows.teachers, actions, where=has_one)
        if rows.targets.size > 0:
            self.info_columns.write(rows.targets, info)

    def write_successes(self, info: dict[str, Any], ended: Any) -> None:
        self.shared.successes[ended] = np.nan
        table = {key: info[key] for key in ("is_success", "_is_success") if key in info}
        for index in np.flatnonzero(ended).tolist() if table else []:
            self.shared.successes[index] = success_in(unbatch(table, index))

    def write_masks(self, info: dict[str, Any]) -> None:
        masks, given = self.next.masks, info.get("action_mask")
        if isinstance(given, np.ndarray) and given.shape == masks.shape and given.dtype != object:
            masks[:] = given != 0
            return
        masks[:] = 0
        table = {key: info[key] for key in ("action_mask", "_action_mask") if key in info}
        for index in range(len(masks)):
            if copy_info := unbatch(table, index):
                masks[index] = self.next.read_mask(copy_info)

    def write_restarts(self, observations: Any, info: Any, ended: Any, terminated: Any) -> None:
        """The ended copies have given their next episodes' first observations."""
        check, parts = self.final_observations, slice(self.next.parts_width)
        is_watched = check.truncations_left > 0 and not self.vector.has_safe_final_steps
        cut = np.flatnonzero(ended & ~terminated & is_watched)
        before = self.next.rows[cut, parts]
        self.write(observations, info)
        self.write_final_steps(info, ended, terminated)
        for previous, index in zip(before, cut):
            final, first = self.final.rows[index, parts], self.next.rows[index, parts]
            check.check(previous, final, first, info["final_obs"])

    def write_final_steps(self, info: dict[str, Any], ended: Any, terminated: Any) -> None:
        for index in np.flatnonzero(ended).tolist():
            observation, final_info = self.vector.final_step(info, index)
            self.shared.successes[index] = success_in(final_info)
            if not terminated[index]:
                if observation is None:
                    raise PlainError(
                        "a copy was truncated under SAME_STEP, but info has no final_obs"
                    )
                self.final.write_parts(index, observation)
            elif not self.write_terminal(index, observation):
                self.final.rows[index] = self.next.rows[index]
            self.final.write_info(index, final_info, is_final=True)

    def write_endings(self, observations: Any, info: dict[str, Any], ended: Any) -> None:
        """The ended copies have given their last observations. Until they are reset, their rows
        keep the previous ones, which are known to be valid."""
        rows, indices = self.next.rows, np.flatnonzero(ended)
        previous = rows[indices]
        self.write(observations, info)
        self.info_columns.has_seen_ending = True
        self.final.rows[indices] = rows[indices]
        rows[indices] = previous
        if self.final.masks.size > 0:
            self.final.masks[indices[~self.final.masks[indices].any(axis=1)]] = 1

    def reset_ended(self, ended: Any) -> None:
        rows, going_on = self.next.rows, ~ended
        kept = rows[going_on]
        self.write(*self.vector.reset(options={"reset_mask": ended.copy()}))
        parts = slice(self.next.parts_width)
        require_others_unchanged(kept[:, parts], rows[going_on, parts])
        rows[going_on] = kept
