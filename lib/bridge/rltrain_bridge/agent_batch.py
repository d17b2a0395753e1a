"""A batch of PettingZoo environments. The shared arrays have a row for each seat, which is one
agent in one copy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from rltrain_bridge.aec_turns import AecTurns, PayoutCheck
from rltrain_bridge.agent_factory import make_multi_agent
from rltrain_bridge.agent_spaces import AgentSpaces, State
from rltrain_bridge.batch import Batch
from rltrain_bridge.constants import find_attributes
from rltrain_bridge.errors import PlainError
from rltrain_bridge.info_columns import InfoColumns
from rltrain_bridge.metrics import CopyMetrics
from rltrain_bridge.parallel_turns import ParallelTurns
from rltrain_bridge.parts import MASK
from rltrain_bridge.rows import ABANDONED, TERMINATED, TRUNCATED, RowWriter, SharedArrays
from rltrain_bridge.spaces import action_reader, describe_observation
from rltrain_bridge.turns import Event
from rltrain_bridge.video import VideoRecorder


class AgentWriter:
    """Puts one agent's observation, its annotations and any state into a seat's row."""

    def __init__(
        self, rows: Any, spaces: AgentSpaces, layout: dict[str, Any], info_columns: InfoColumns
    ) -> None:
        self.spaces = spaces
        self.row = RowWriter(rows, spaces.parts, spaces.action_space, layout, info_columns)
        self.state_spans = layout["state_spans"]

    def write(self, seat: int, event: Event, state: Any) -> None:
        """`state` is a row of cells, or None to leave the state as it is."""
        try:
            self.row.write_targets(seat, event.info, is_final=event.terminated or event.truncated)
            if event.terminated:
                with suppress(PlainError):  # No value is bootstrapped from it, so it may be absent.
                    self.write_observation(seat, event)
            else:
                self.write_observation(seat, event)
        except PlainError as error:
            raise PlainError(f"for {event.agent}, {error.plain_message}") from None
        for start, offset, size in self.state_spans if state is not None else ():
            self.row.rows[seat, offset : offset + size] = state[start : start + size]

    def write_observation(self, seat: int, event: Event) -> None:
        try:
            observation = self.spaces.unnest(event.observation)
            info = self.spaces.mask_info(event.observation, event.info)
        except (LookupError, TypeError):
            raise PlainError("the observation lacks a key of its space") from None
        self.row.write_parts(seat, observation)
        self.row.write_mask(seat, info, is_optional=True)


class AgentBatch(Batch):
    def open(self) -> dict[str, Any]:
        self.make_copies(partial(make_multi_agent, self.recipe))
        kind = AecTurns if hasattr(self.envs[0], "last") else ParallelTurns
        self.turns = [kind(env) for env in self.envs]
        self.payouts = PayoutCheck() if kind is AecTurns and self.recipe["is_training"] else None
        starts = self.first_starts(lambda index: list(self.start(index, 0)))
        events = [event for start in starts for event in start]
        if kind is ParallelTurns:  # For the state, since a copy that is taken over is not reset.
            self.turns[0].latest = {event.agent: event.observation for event in starts[0]}
        infos_mask = any(MASK in event.info for event in events)
        first = self.envs[0]
        self.agents = [
            AgentSpaces(first, a, self.recipe, infos_mask) for a in first.possible_agents
        ]
        self.positions = {spaces.agent: position for position, spaces in enumerate(self.agents)}
        self.state = State(first, self.agents) if self.recipe["needs_state"] else None
        self.attributes = find_attributes(self.envs, self.recipe)
        if self.recipe["record_video"]:
            self.recorder = VideoRecorder(first, self.recipe["record_video"])
        state = describe_observation(self.state.parts if self.state else [])
        has_teacher = self.recipe["needs_teachers"] and any(
            "teacher_action" in event.info for event in events
        )
        annotations = {"teacher": has_teacher, "info": self.info_columns.width}
        agents = [{**agent.describe(), **annotations} for agent in self.agents]
        return {"agents": agents, "state": state}

    def attach(self, shared: SharedArrays, layout: Any) -> None:
        self.shared = shared
        self.writers, self.final_writers = (
            [
                AgentWriter(rows, spaces, row, self.info_columns)
                for spaces, row in zip(self.agents, layout["agents"])
            ]
            for rows in (shared.observations, shared.final_observations)
        )
        if self.state:
            row = layout["state"]
            cells = np.zeros((1, row["width"]), np.float32)
            self.state_writer = RowWriter(cells, self.state.parts, None, row, self.info_columns)
        self.readers = [action_reader(spaces.action_space)[0] for spaces in self.agents]
        self.metrics = self.make_metrics(CopyMetrics)
        self.movers: list[list[int]] = [[] for _ in self.envs]  # The positions of those to act.
        self.has_acted = [False] * len(shared.has_turn)  # By seat, in this episode.

    def seats(self, index: int) -> range:
        return range(index * len(self.agents), (index + 1) * len(self.agents))

    def progress(self, index: int) -> Any:
        seats = slice(self.seats(index).start, self.seats(index).stop)
        metrics = [self.metrics.progress(seat) for seat in self.seats(index) if self.metrics]
        turns, rows = self.turns[index].progress(), self.shared.observations[seats]
        return turns, self.movers[index], self.has_acted[seats], rows, metrics

    def set_progress(self, index: int, progress: Any) -> None:
        seats = slice(self.seats(index).start, self.seats(index).stop)
        turns, self.movers[index], self.has_acted[seats], rows, metrics = progress
        self.turns[index].set_progress(turns)
        self.shared.observations[seats] = rows
        for seat, values in zip(self.seats(index), metrics):
            assert self.metrics
            self.metrics.set_progress(seat, values)

    def start(self, index: int, seed: int | None) -> Iterator[Event]:
        if seed is not None:
            self.generators.seed_episode(seed)
        events = self.turns[index].reset(seed)
        return (event for event in events if not (event.terminated or event.truncated))

    def reset(self, index: int, seed: int | None) -> None:
        if self.metrics:
            self.end_metrics(self.metrics, self.seats(index))
        for seat in self.seats(index):
            self.has_acted[seat] = False
        self.begin_episode(index, seed)
        self.write_events(index, self.start(index, seed), has_stepped=False)
        self.require_constants_kept(index)
        self.capture_frame()

    def end_metrics(self, metrics: CopyMetrics, seats: range) -> None:
        took_part = np.array(metrics.has_stepped[seats.start : seats.stop])
        for seat in seats:
            metrics.end_episode(seat)
        results = self.shared.metrics[seats.start : seats.stop]
        # A sum that some agent has is 0 for the others.
        is_absent = np.isnan(results)
        results[is_absent & metrics.is_sum & ~is_absent.all(axis=0)] = 0
        results[~took_part] = math.nan

    def step(self) -> None:
        shared, count = self.shared, len(self.agents)
        shared.rewards.fill(0)
        for index, turns in enumerate(self.turns):
            if not shared.active[index]:
                continue
            actions = {}
            for position in self.movers[index]:
                seat = index * count + position
                (action,) = self.readers[position](shared.actions[seat : seat + 1])
                actions[self.agents[position].agent] = action
                self.has_acted[seat] = True
            events = turns.step(actions)
            self.write_events(index, map(self.payouts.check, events) if self.payouts else events)
            self.capture_frame()
            shared.endings[index] = not self.movers[index]
            if shared.endings[index]:
                self.reset(index, None)

    def truncate(self, index: int) -> None:
        self.shared.rewards.fill(0)
        self.shared.dones.fill(0)
        self.write_events(index, self.turns[index].truncate_waiting())

    def write_events(self, index: int, events: Iterator[Event], has_stepped: bool = True) -> None:
        shared, turns, seats = self.shared, self.turns[index], self.seats(index)
        shared.has_turn[seats.start : seats.stop] = 0
        movers, state = [], None
        for event in events:
            position = self.positions.get(event.agent)
            if position is None:
                raise PlainError(f"the agent {event.agent!r} is not in possible_agents")
            seat = seats[position]
            if has_stepped:
                shared.rewards[seat] += event.reward
                # An agent's first info is like a reset's, unless it is also its last.
                if self.metrics and (self.has_acted[seat] or event.terminated or event.truncated):
                    self.metrics.add(seat, event.info)
            if event.terminated:
                shared.dones[seat] = TERMINATED
                shared.final_observations[seat] = shared.observations[seat]
                self.final_writers[position].write(seat, event, None)
                continue
            # Once a turn, and before an AEC environment has removed any truncated agent.
            if self.state and state is None:
                self.state_writer.write_parts(0, self.state.read(turns))
                state = self.state_writer.rows[0]
            if event.is_out_of_turn:
                shared.dones[seat] = ABANDONED
            elif event.truncated:
                shared.dones[seat] = TRUNCATED
                self.final_writers[position].write(seat, event, state)
            else:
                shared.has_turn[seat] = 1
                movers.append(position)
                self.writers[position].write(seat, event, state)
        self.movers[index] = movers
