"""A batch of PettingZoo environments. The shared arrays have a row for each seat, which is one
agent in one copy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rltrain_bridge.aec_turns import AecTurns, PayoutCheck
from rltrain_bridge.agent_factory import make_multi_agent
from rltrain_bridge.agent_spaces import MASK, AgentSpaces, State
from rltrain_bridge.batch import Batch
from rltrain_bridge.copies import blaming_other_copies
from rltrain_bridge.errors import EnvError
from rltrain_bridge.layers import require_distinct
from rltrain_bridge.metrics import CopyMetrics
from rltrain_bridge.parallel_turns import ParallelTurns
from rltrain_bridge.rows import ABANDONED, TERMINATED, TRUNCATED, RowWriter, SharedArrays
from rltrain_bridge.spaces import action_reader, describe_observation
from rltrain_bridge.turns import Event
from rltrain_bridge.video import VideoRecorder


class AgentWriter:
    """Puts one agent's observation, its mask and any state into a seat's row."""

    def __init__(self, rows: Any, own: AgentSpaces, layout: dict[str, Any]) -> None:
        self.own = own
        self.observation = RowWriter(rows, own.parts, own.action_space, layout, [])
        self.state_spans = layout["state_spans"]

    def write(self, seat: int, event: Event, state: Any) -> None:
        """`state` is a row of cells."""
        try:
            try:
                observation = self.own.unnest(event.observation)
                info = self.own.mask_info(event.observation, event.info)
            except (LookupError, TypeError):
                raise EnvError("the observation lacks a key of its space") from None
            self.observation.write_parts(seat, observation)
            # As for a final observation, an `info` without a mask allows every action.
            self.observation.write_info(seat, info, is_final=True)
        except EnvError as error:
            raise EnvError(f"for {event.agent}, {error.env_error}") from None
        for start, offset, size in self.state_spans:
            self.observation.rows[seat, offset : offset + size] = state[start : start + size]


class AgentBatch(Batch):
    def open(self) -> dict[str, Any]:
        for index in range(self.recipe["num_envs"]):
            with blaming_other_copies(index):
                seed = partial(self.seed_construction, index)
                self.envs.append(make_multi_agent(self.recipe, seed))
        require_distinct(self.envs, self.recipe["id"])
        kind = AecTurns if hasattr(self.envs[0], "last") else ParallelTurns
        self.turns = [kind(env) for env in self.envs]
        self.payouts = PayoutCheck() if kind is AecTurns and self.recipe["is_training"] else None
        # Only a reset reveals masks and the state. All are reset, so that they stay alike.
        events = [event for index in range(len(self.envs)) for event in self.start(index, 0)]
        infos_mask = any(MASK in event.info for event in events)
        first = self.envs[0]
        self.agents = [
            AgentSpaces(first, a, self.recipe, infos_mask) for a in first.possible_agents
        ]
        self.positions = {own.agent: position for position, own in enumerate(self.agents)}
        self.state = State(first, self.agents, self.recipe) if self.recipe["needs_state"] else None
        if self.recipe["record_video"]:
            self.recorder = VideoRecorder(first)
        state = describe_observation(self.state.parts if self.state else [])
        return {"agents": [own.describe() for own in self.agents], "state": state}

    def attach(self, shared: SharedArrays, layout: Any) -> None:
        """`layout` has one for each of the `agents`, and one for the `state` alone."""
        self.shared = shared
        self.writers, self.final_writers = (
            [AgentWriter(rows, own, row) for own, row in zip(self.agents, layout["agents"])]
            for rows in (shared.observations, shared.final_observations)
        )
        if self.state:
            cells = np.zeros((1, layout["state"]["width"]), np.float32)
            self.state_writer = RowWriter(cells, self.state.parts, None, layout["state"], [])
        self.readers = [action_reader(own.action_space)[0] for own in self.agents]
        self.metrics = self.make_metrics(CopyMetrics)
        self.lengths = [0] * len(self.envs)
        self.movers: list[list[int]] = [[] for _ in self.envs]  # The positions of those to act.

    def seats(self, index: int) -> range:
        return range(index * len(self.agents), (index + 1) * len(self.agents))

    def start(self, index: int, seed: int | None) -> Iterator[Event]:
        if seed is not None:
            self.generators.seed_episode(seed)
        events = self.turns[index].reset(seed)
        return (event for event in events if not (event.terminated or event.truncated))

    def reset(self, index: int, seed: int | None) -> None:
        if self.metrics:
            self.end_metrics(self.metrics, self.seats(index))
        self.lengths[index] = 0
        self.write_events(index, self.start(index, seed), has_stepped=False)
        self.episodes += 1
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
        shared.dones.fill(0)
        for index, turns in enumerate(self.turns):
            if not shared.active[index]:
                continue
            actions = {}
            for position in self.movers[index]:
                seat = index * count + position
                (action,) = self.readers[position](shared.actions[seat : seat + 1])
                actions[self.agents[position].agent] = action
            self.lengths[index] += 1
            is_last = self.lengths[index] == self.recipe["turn_limit"]
            self.write_events(index, turns.step(actions, is_last), has_stepped=True)
            self.capture_frame()
            shared.is_over[index] = not self.movers[index]
            if shared.is_over[index]:
                self.reset(index, None)

    def write_events(self, index: int, events: Iterator[Event], has_stepped: bool) -> None:
        shared, turns, seats = self.shared, self.turns[index], self.seats(index)
        shared.has_turn[seats.start : seats.stop] = 0
        movers, state = [], None
        for event in events:
            position = self.positions.get(event.agent)
            if position is None:
                raise EnvError(f"the agent {event.agent!r} is not in possible_agents")
            seat = seats[position]
            if has_stepped:
                shared.rewards[seat] += event.reward
                if self.payouts and self.lengths[index] != self.recipe["turn_limit"]:
                    self.payouts.check(event)
                if self.metrics:
                    self.metrics.add(seat, event.info)
            if event.terminated:
                shared.dones[seat] = TERMINATED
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
