"""PettingZoo's Parallel interface: all agents act at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rltrain_bridge.batch import checked_flag, checked_reward
from rltrain_bridge.errors import PlainError
from rltrain_bridge.turns import Event, Turns, vanished

STEP_RESULT = ("observations", "rewards", "terminations", "truncations", "infos")


def checked_dictionaries(result: Any, method: str, *names: str) -> Any:
    is_whole = isinstance(result, tuple) and len(result) == len(names)
    if not (is_whole and all(hasattr(part, "keys") for part in result)):
        raise PlainError(f"{method} must return ({', '.join(names)}), each a dictionary by agent")
    return result


class ParallelTurns(Turns):
    terminations: Any = {}

    def reset(self, seed: int | None) -> Iterator[Event]:
        result = self.env.reset(seed=seed)
        self.latest, infos = checked_dictionaries(result, "reset", "observations", "infos")
        self.terminations = {}
        self.begin_episode()
        for agent in self.env.agents:
            if agent in self.latest:
                yield Event(agent, self.latest[agent], 0, False, False, infos.get(agent) or {})

    def step(self, actions: dict[Any, Any]) -> Iterator[Event]:
        # An environment may read the actions by position, and may change the dictionary.
        ordered = {agent: actions[agent] for agent in self.env.agents if agent in actions}
        result = checked_dictionaries(self.env.step(ordered), "step", *STEP_RESULT)
        self.latest, rewards, self.terminations, truncations, infos = result
        for agent in rewards.keys() - actions.keys():
            self.require_receiver(agent, checked_reward(rewards[agent]))
        present = dict.fromkeys(self.env.agents)
        for agent in {**actions, **present}:
            terminated = checked_flag(self.terminations.get(agent, False), "a termination")
            truncated = checked_flag(truncations.get(agent, False), "a truncation")
            if agent in actions:
                self.require_results(agent, rewards, terminated)
                if agent not in present and not (terminated or truncated):
                    raise vanished(agent)
            elif terminated or truncated or agent not in self.latest:
                continue
            self.require_alive(agent)
            if terminated or truncated:
                self.ended.add(agent)
            else:
                self.require_no_common_ending(self.terminations, truncations)
            reward = checked_reward(rewards.get(agent, 0.0))
            observation, info = self.latest.get(agent), infos.get(agent) or {}
            yield Event(agent, observation, reward, terminated, truncated, info)

    def require_results(self, agent: Any, rewards: Any, terminated: bool) -> None:
        if agent not in rewards:
            raise PlainError(
                f"step gave no reward for {agent}, which has acted; give it 0 for none"
            )
        if agent not in self.latest and not terminated:
            raise PlainError(f"step gave no observation for {agent}, which has not terminated")

    def require_no_common_ending(self, terminations: Any, truncations: Any) -> None:
        """RLlib's environments may end an episode by this key alone."""
        if terminations.get("__all__") or truncations.get("__all__"):
            raise PlainError(
                "the flag of '__all__' is set, but not that of every agent; set them too"
            )

    def observations(self) -> dict[Any, Any]:
        return {
            agent: seen for agent, seen in self.latest.items() if not self.terminations.get(agent)
        }
