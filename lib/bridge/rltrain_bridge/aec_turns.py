"""PettingZoo's AEC interface: the agents act one after the other."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rltrain_bridge.batch import checked_flag, checked_reward
from rltrain_bridge.errors import PlainError
from rltrain_bridge.turns import Event, Turns, vanished


class PayoutCheck:
    """The step of an agent that is truncated out of turn is not learned from. That costs nothing if
    it is a step like any other, but a game may pay out its score there."""

    enough = 8

    def __init__(self) -> None:
        self.largest: dict[Any, float] = defaultdict(float)  # By agent, of its other steps.
        self.payouts: dict[Any, int] = defaultdict(int)

    def check(self, event: Event) -> Event:
        agent, size = event.agent, abs(event.reward)
        if event.terminated or not event.is_out_of_turn:
            self.largest[agent] = max(self.largest[agent], size)
            return event
        self.payouts[agent] += size > 2 * self.largest[agent]
        if self.payouts[agent] == self.enough:
            raise PlainError(
                f"{agent} gets its largest rewards as it is truncated on another's move, where it "
                "cannot learn from them; end a finished game by termination, or cut an endless one "
                "with env.time_limit"
            )
        return event


class AecTurns(Turns):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        # If so, the world moves only once every agent has acted.
        self.has_cycles = getattr(env, "metadata", {}).get("is_parallelizable", False)

    def reset(self, seed: int | None) -> Iterator[Event]:
        self.env.reset(seed=seed)
        self.begin_episode()
        self.playing: dict[Any, None] = {}  # Those that have acted, and not ended.
        self.cycle: set[Any] = set()  # Those that have acted in a cycle that is not complete.
        self.next_mover = self.env.agent_selection
        # By agent, the sum of env.rewards since it last acted, which `last` must also report.
        self.earned: dict[Any, float] = defaultdict(float)
        return self.advance()

    def progress(self) -> dict[str, Any]:
        return {
            **super().progress(),
            "playing": self.flags_of(self.playing),
            "cycle": self.flags_of(self.cycle),
            "earned": [self.earned.get(agent, 0.0) for agent in self.env.possible_agents],
        }

    def set_progress(self, progress: dict[str, Any]) -> None:
        super().set_progress(progress)
        self.playing = dict.fromkeys(self.flagged(progress["playing"]))
        self.cycle = set(self.flagged(progress["cycle"]))
        self.earned = defaultdict(float, zip(self.env.possible_agents, progress["earned"]))

    def step(self, actions: dict[Any, Any]) -> Iterator[Event]:
        ((agent, action),) = actions.items()
        self.playing[agent] = None
        self.cycle.add(agent)
        if len(self.cycle) >= len(self.env.agents):
            self.cycle.clear()
        self.take(action)
        self.next_mover = self.find_next_mover(agent)
        return self.advance()

    def observations(self) -> dict[Any, Any]:
        env = self.env
        return {agent: env.observe(agent) for agent in env.agents if not env.terminations[agent]}

    def find_next_mover(self, mover: Any) -> Any:
        """Who would move if the game went on. None if the environment ends without saying."""
        env = self.env
        # Where `_deads_step_first` keeps it while the agents that have ended are selected.
        skipped = getattr(getattr(env, "unwrapped", env), "_skip_agent_selection", None)
        selected = env.agent_selection if skipped is None else skipped
        has_stayed = selected == mover and len(env.agents) > 1 and env.truncations.get(mover)
        return None if has_stayed else selected

    def is_out_of_turn(self, agent: Any) -> bool:
        return agent in self.cycle if self.has_cycles else agent != self.next_mover

    def take(self, action: Any) -> None:
        self.env.step(action)
        for agent, given in self.env.rewards.items():
            reward = checked_reward(given)
            self.require_receiver(agent, reward)
            self.earned[agent] += reward

    def advance(self) -> Iterator[Event]:
        """Steps the agents that have ended, until it is a live one's turn."""
        env = self.env
        while env.agents:
            event = self.selected()
            if not (event.terminated or event.truncated):
                yield event
                break
            self.playing.pop(event.agent, None)
            self.ended.add(event.agent)
            yield event._replace(is_out_of_turn=self.is_out_of_turn(event.agent))
            self.cycle.discard(event.agent)
            self.take(None)
            if event.agent in env.agents:
                cause = f"{event.agent} has ended, but step(None) left it in env.agents"
                raise PlainError(f"{cause}; call _was_dead_step there")
        if len(self.cycle) >= len(env.agents):
            self.cycle.clear()
        for agent in self.playing.keys() - env.agents:
            raise vanished(agent)

    def selected(self) -> Event:
        agent = self.env.agent_selection
        self.require_alive(agent)
        observation, given, terminated, truncated, info = self.env.last()
        reward, earned = checked_reward(given), self.earned.pop(agent, 0.0)
        if not math.isclose(reward, earned, rel_tol=1e-4, abs_tol=1e-4):
            raise PlainError(
                f"the reward of last() is {reward:g}, but the sum of env.rewards since {agent}'s "
                f"turn is {earned:g}; in step, zero its _cumulative_rewards and then call "
                "_accumulate_rewards"
            )
        flags = checked_flag(terminated, "a termination"), checked_flag(truncated, "a truncation")
        return Event(agent, observation, reward, *flags, info or {})

    def truncate_waiting(self) -> Iterator[Event]:
        env = self.env
        self.next_mover = env.agent_selection
        for agent in env.agents:
            if agent != self.next_mover:
                reward, terminated = self.earned[agent], env.terminations[agent]
                info, is_out_of_turn = env.infos.get(agent) or {}, self.is_out_of_turn(agent)
                yield Event(
                    agent, env.observe(agent), reward, terminated, True, info, is_out_of_turn
                )
