"""PettingZoo's two interfaces, as one: after a reset or a step, what has happened to whom."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import compress
from typing import Any, NamedTuple

from rltrain_bridge.errors import PlainError


class Event(NamedTuple):
    """An agent has ended, or else it must act. `reward` is all since its previous event."""

    agent: Any
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: Any
    # It is truncated before the turn has come back to it, so its last step has no result.
    is_out_of_turn: bool = False


class Turns:
    """Each event is yielded while the environment is still as the agent saw it. An episode is over
    once no event asks for an action."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.known = set(env.possible_agents)
        self.ended: set[Any] = set()  # In this episode.
        self.latest: Any = {}  # Under the Parallel interface, the last observations.

    def progress(self) -> dict[str, Any]:
        """What it knows of the episode, with a flag or a number for each possible agent."""
        return {"ended": self.flags_of(self.ended)}

    def set_progress(self, progress: dict[str, Any]) -> None:
        self.ended = set(self.flagged(progress["ended"]))

    def flags_of(self, agents: Container[Any]) -> list[bool]:
        return [agent in agents for agent in self.env.possible_agents]

    def flagged(self, flags: list[bool]) -> list[Any]:
        return list(compress(self.env.possible_agents, flags))

    def reset(self, seed: int | None) -> Iterator[Event]:
        raise NotImplementedError

    def step(self, actions: dict[Any, Any]) -> Iterator[Event]:
        raise NotImplementedError

    def truncate_waiting(self) -> Iterator[Event]:
        """Truncates the agents that are present, but do not have the turn."""
        yield from ()

    def observations(self) -> dict[Any, Any]:
        """The observations of all agents that are present, and have not terminated."""
        raise NotImplementedError

    def begin_episode(self) -> None:
        self.ended.clear()
        if len(self.env.agents) == 0:
            cure = "there, set it to a copy, such as list(self.possible_agents)"
            raise PlainError(f"env.agents is empty after reset; {cure}")

    def require_alive(self, agent: Any) -> None:
        if agent in self.ended:
            raise PlainError(
                f"{agent} has ended, but came back in the same episode; give each life its own "
                "name in possible_agents, or do not end the agent while it waits"
            )

    def require_receiver(self, agent: Any, reward: float) -> None:
        """A reward that reaches no step would be lost to learning, and to the return."""
        if agent not in self.known:
            raise PlainError(
                f"rewards has {agent!r}, which is not in possible_agents; give a team's reward to "
                "each of its agents"
            )
        if reward != 0 and agent in self.ended:
            raise PlainError(
                f"{agent} got a reward of {reward:g} after it had ended; pay it in its last step, "
                "or do not end it while it can still earn"
            )


def vanished(agent: Any) -> PlainError:
    return PlainError(f"{agent} left env.agents with no termination or truncation; set one for it")
