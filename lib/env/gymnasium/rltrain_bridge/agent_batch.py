"""A batch of PettingZoo environments. The shared arrays have a row for each seat, which is one
agent in one copy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from rltrain_bridge.agent_factory import make_multi_agent
from rltrain_bridge.agent_spaces import MASK, AgentSpaces, State
from rltrain_bridge.batch import Batch
from rltrain_bridge.copies import blaming_other_copies
from rltrain_bridge.errors import EnvError
from rltrain_bridge.metrics import CopyMetrics
from rltrain_bridge.rows import TERMINATED, TRUNCATED, RowWriter, SharedArrays
from rltrain_bridge.spaces import Leaf, action_reader
from rltrain_bridge.turns import Event, turns_of
from rltrain_bridge.video import VideoRecorder


class AgentWriter:
    """Puts one agent's observation, its mask and any state into a seat's row."""

    def __init__(
        self, rows: Any, own: AgentSpaces, state_parts: list[Leaf], layout: dict[str, Any]
    ) -> None:
        self.own = own
        self.observation = RowWriter(rows, own.parts, own.action_space, layout, [])
        after = {**layout, "parts": layout["parts"][len(own.parts) :]}
        self.state = RowWriter(rows, state_parts, None, after, []) if state_parts else None

    def write(self, seat: int, event: Event, state: Any) -> None:
        try:
            try:
                observation = self.own.unnest(event.observation)
                info = self.own.mask_info(event.observation, event.info)
            except (LookupError, TypeError):
                raise EnvError("the observation lacks a key of its space") from None
            self.observation.write_parts(seat, observation)
            # As for a final observation, an `info` without a mask allows every action.
            self.observation.write_info(seat, info, is_final=True)
            if self.state:
                self.state.write_parts(seat, state)
        except EnvError as error:
            raise EnvError(f"for {event.agent}, {error.env_error}") from None


class AgentBatch(Batch):
    def open(self) -> list[dict[str, Any]]:
        for index in range(self.recipe["num_envs"]):
            with blaming_other_copies(index):
                seed = partial(self.seed_construction, index)
                self.envs.append(make_multi_agent(self.recipe, seed))
        self.turns = [turns_of(env, self.notify, self.recipe["is_training"]) for env in self.envs]
        # Only a reset reveals masks and the state. All are reset, so that they stay alike.
        events = [event for index in range(len(self.envs)) for event in self.start(index, 0)]
        infos_mask = any(MASK in event.info for event in events)
        first = self.envs[0]
        self.agents = [
            AgentSpaces(first, a, self.recipe, infos_mask) for a in first.possible_agents
        ]
        self.positions = {own.agent: position for position, own in enumerate(self.agents)}
        self.state = State(first, self.agents, self.recipe) if self.recipe["needs_state"] else None
        self.state_parts = self.state.parts if self.state else []
        if self.recipe["record_video"]:
            self.recorder = VideoRecorder(first)
        return [own.describe(self.state_parts) for own in self.agents]

    def attach(self, shared: SharedArrays, layout: Any) -> None:
        """`layout` has one for each agent."""
        self.shared = shared
        self.writers, self.final_writers = (
            [AgentWriter(rows, own, self.state_parts, row) for own, row in zip(self.agents, layout)]
            for rows in (shared.observations, shared.final_observations)
        )
        self.readers = [action_reader(own.action_space)[0] for own in self.agents]
        self.metrics = self.make_metrics(CopyMetrics)
        self.lengths = [0] * len(self.envs)
        self.movers: list[list[int]] = [[] for _ in self.envs]  # The positions of those to act.

    def seats(self, index: int) -> range:
        return range(index * len(self.agents), (index + 1) * len(self.agents))

    def start(self, index: int, seed: int | None) -> Iterator[Event]:
        if seed is not None:
            self.seed_globals(seed)
        events = self.turns[index].reset(seed)
        return (event for event in events if not (event.terminated or event.truncated))

    def reset(self, index: int, seed: int | None) -> None:
        for seat in self.seats(index) if self.metrics else ():
            self.end_metrics(seat)
        self.lengths[index] = 0
        self.write_events(index, self.start(index, seed), has_stepped=False)
        self.episodes += 1
        self.capture_frame()

    def end_metrics(self, seat: int) -> None:
        assert self.metrics
        took_part = self.metrics.has_stepped[seat]
        self.metrics.end_episode(seat)
        if not took_part:
            self.shared.metrics[seat] = math.nan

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
                if self.metrics:
                    self.metrics.add(seat, event.info)
            if event.terminated:
                shared.dones[seat] = TERMINATED
                continue
            if self.state and (state is None or not turns.is_simultaneous):
                state = self.state.read(turns)
            if event.truncated:
                shared.dones[seat] = TRUNCATED
                self.final_writers[position].write(seat, event, state)
            else:
                shared.has_turn[seat] = 1
                movers.append(position)
                self.writers[position].write(seat, event, state)
        self.movers[index] = movers
