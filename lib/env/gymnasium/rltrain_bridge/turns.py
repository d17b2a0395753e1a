"""PettingZoo's two interfaces, as one: after a reset or a step, what has happened to whom."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from rltrain_bridge.batch import checked_reward
from rltrain_bridge.errors import EnvError, Notify


class Event(NamedTuple):
    """An agent has ended, or else it must act. `reward` is all since its previous event."""

    agent: Any
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: Any


class Turns:
    """Each event is yielded while the environment is still as the agent saw it. An episode is over
    once no event asks for an action."""

    # Whether all events of one step see the same state.
    is_simultaneous: bool

    def __init__(self, env: Any, notify: Notify, is_training: bool) -> None:
        self.env, self.notify, self.is_training = env, notify, is_training
        self.known = set(env.possible_agents)

    def reset(self, seed: int | None) -> Iterator[Event]:
        raise NotImplementedError

    def step(self, actions: dict[Any, Any], is_last: bool) -> Iterator[Event]:
        """With `is_last`, every agent that is left is truncated."""
        raise NotImplementedError

    def observations(self) -> dict[Any, Any]:
        """Those of all agents that are present."""
        raise NotImplementedError

    def require_agents(self) -> None:
        if len(self.env.agents) == 0:
            cure = "there, set it to a copy, such as list(self.possible_agents)"
            raise EnvError(f"env.agents is empty after reset; {cure}")

    def vanished(self, agent: Any, reward: float) -> Event:
        cause = "an agent left env.agents with no termination or truncation"
        self.notify(b"w", f"{cause}, so it counts as terminated")
        return Event(agent, None, reward, True, False, {})


def checked_dictionaries(result: Any, method: str, *names: str) -> Any:
    is_whole = isinstance(result, tuple) and len(result) == len(names)
    if not (is_whole and all(hasattr(part, "keys") for part in result)):
        raise EnvError(f"{method} must return ({', '.join(names)}), each a dictionary by agent")
    return result


class ParallelTurns(Turns):
    is_simultaneous = True

    def reset(self, seed: int | None) -> Iterator[Event]:
        result = self.env.reset(seed=seed)
        self.latest, infos = checked_dictionaries(result, "reset", "observations", "infos")
        self.terminations: Any = {}
        self.require_agents()
        for agent in self.env.agents:
            if agent in self.latest:
                yield Event(agent, self.latest[agent], 0, False, False, infos.get(agent) or {})

    def step(self, actions: dict[Any, Any], is_last: bool) -> Iterator[Event]:
        names = ("observations", "rewards", "terminations", "truncations", "infos")
        acted = dict.fromkeys(actions)  # The environment may change `actions`.
        result = checked_dictionaries(self.env.step(actions), "step", *names)
        self.latest, rewards, self.terminations, truncations, infos = result
        for name, by_agent in zip(names[1:4], result[1:4]):
            for key in by_agent.keys() - self.known:
                self.notify(
                    b"w", f"the {name} of {key!r} are ignored: it is not in possible_agents"
                )
        present = dict.fromkeys(self.env.agents)
        for agent in {**acted, **present}:
            reward = checked_reward(rewards.get(agent, 0.0))
            terminated = self.terminations.get(agent, False)
            truncated = truncations.get(agent, False)
            if agent not in acted and (terminated or truncated or agent not in self.latest):
                continue
            if agent not in present and not (terminated or truncated):
                yield self.vanished(agent, reward)
                continue
            if agent not in self.latest and not terminated:
                raise EnvError(f"step gave no observation for {agent}, which has not terminated")
            observation, info = self.latest.get(agent), infos.get(agent) or {}
            yield Event(agent, observation, reward, terminated, truncated or is_last, info)

    def observations(self) -> dict[Any, Any]:
        return {
            agent: seen for agent, seen in self.latest.items() if not self.terminations.get(agent)
        }


class AecTurns(Turns):
    is_simultaneous = False

    def reset(self, seed: int | None) -> Iterator[Event]:
        self.env.reset(seed=seed)
        self.require_agents()
        self.playing: dict[Any, None] = {}  # Those that have acted, and not ended.
        # By agent, the sum of env.rewards since it last acted, which `last` must also report.
        self.earned: dict[Any, float] = defaultdict(float)
        return self.advance(is_last=False)

    def step(self, actions: dict[Any, Any], is_last: bool) -> Iterator[Event]:
        ((agent, action),) = actions.items()
        self.playing[agent] = None
        self.take(action)
        return self.advance(is_last)

    def observations(self) -> dict[Any, Any]:
        return {agent: self.env.observe(agent) for agent in self.env.agents}

    def take(self, action: Any) -> None:
        self.env.step(action)
        for agent, reward in self.env.rewards.items():
            self.earned[agent] += checked_reward(reward)

    def advance(self, is_last: bool) -> Iterator[Event]:
        """Steps the agents that have ended, until it is a live one's turn."""
        env = self.env
        while env.agents:
            event = self.selected()
            if not (event.terminated or event.truncated):
                yield from self.truncate_all(event) if is_last else [event]
                break
            self.playing.pop(event.agent, None)
            if not event.terminated:
                self.warn_of_truncation()
            yield event
            self.take(None)
            if event.agent in env.agents:
                cause = f"{event.agent} has ended, but step(None) left it in env.agents"
                raise EnvError(f"{cause}; call _was_dead_step there")
        present = set(env.agents)
        for agent in [agent for agent in self.playing if agent not in present]:
            del self.playing[agent]
            yield self.vanished(agent, self.earned.pop(agent, 0.0))

    def selected(self) -> Event:
        agent = self.env.agent_selection
        observation, given, terminated, truncated, info = self.env.last()
        reward = checked_reward(given)
        if not math.isclose(reward, self.earned.pop(agent, 0.0), rel_tol=1e-4, abs_tol=1e-4):
            cause = "the reward of last() is not the sum of env.rewards since that agent's turn"
            cure = "in step, zero its _cumulative_rewards and then call _accumulate_rewards"
            self.notify(b"w", f"{cause}; training uses last(). To correct it: {cure}")
        return Event(agent, observation, reward, terminated, truncated, info or {})

    def warn_of_truncation(self) -> None:
        """A parallelizable environment ends between cycles, when it is everyone's turn."""
        if self.is_training and not getattr(self.env, "metadata", {}).get("is_parallelizable"):
            cause = "an agent that is truncated out of turn is valued as if it moved next"
            self.notify(b"w", f"{cause}, which misleads in a game; end it by termination instead")

    def truncate_all(self, selected: Event) -> Iterator[Event]:
        env = self.env
        self.warn_of_truncation()
        yield selected._replace(truncated=True)
        for agent in env.agents:
            if agent != selected.agent:
                reward, terminated = self.earned[agent], env.terminations[agent]
                info = env.infos.get(agent) or {}
                yield Event(agent, env.observe(agent), reward, terminated, True, info)


def turns_of(env: Any, notify: Notify, is_training: bool) -> Turns:
    return (AecTurns if hasattr(env, "last") else ParallelTurns)(env, notify, is_training)
