"""Small environments with PettingZoo's two interfaces."""

import pickle
from copy import deepcopy
from pathlib import Path

import numpy as np
from gymnasium import spaces


def vector(*values):
    return np.array(values, np.float32)


class Base:
    metadata = {"render_modes": ["rgb_array"]}
    random = None

    def observation_space(self, agent):
        return spaces.Box(-100, 100, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def seed(self, seed):
        if seed is not None:
            self.random = np.random.default_rng(seed)

    def close(self):
        pass


class Relay(Base):
    """Parallel, and the same in every episode of four turns. An agent sees 10 x its number + the
    turn, and earns that. `a` terminates in turn 2; `c` joins then; `d` never comes."""

    possible_agents = ["a", "b", "c", "d"]

    def __init__(self, fault=None, render_mode=None):
        self.fault = fault

    def value(self, agent):
        return 10 * (1 + self.possible_agents.index(agent)) + self.turn

    def reset(self, seed=None, options=None):
        self.agents, self.turn = ["a", "b"], 0
        observations = {agent: vector(self.value(agent)) for agent in self.agents}
        if self.fault == "empty":
            self.agents = []
        return observations if self.fault == "old reset" else (observations, {"a": None})

    def step(self, actions):
        assert list(actions) == self.agents
        self.turn += 1
        told = self.agents + (["c"] if self.turn == 2 else [])
        terminations = {agent: agent == "a" and self.turn == 2 for agent in told}
        truncations = dict.fromkeys(told, self.turn == 4)
        self.agents = [agent for agent in told if not (terminations[agent] or truncations[agent])]
        observations = {agent: vector(self.value(agent)) for agent in told}
        rewards = {agent: self.value(agent) for agent in told}
        if terminations.get("a"):
            observations["a"] = None
        if self.fault == "silent exit":
            terminations = {}
        elif self.fault == "no observation":
            del observations["b"]
        elif self.fault == "wide":
            observations["b"] = vector(1, 2)
        elif self.fault == "nan":
            rewards["b"] = float("nan")
        elif self.fault == "team reward":
            rewards["team"] = 1
        elif self.fault == "no reward":
            del rewards["b"]
        elif self.fault == "late reward" and self.turn == 3:
            rewards["a"] = 10
        elif self.fault == "text flag":
            terminations["b"] = "False"
        elif self.fault == "common flag":
            terminations["__all__"] = True
        elif self.fault == "revival" and self.turn == 3:
            self.agents.insert(0, "a")
            observations["a"] = vector(0)
        elif self.fault == "stranger":
            self.agents.append("z")
            observations["z"] = vector(0)
        infos = {agent: {"turn": self.turn, "return_all": -1} for agent in told}
        return observations, rewards, terminations, truncations, infos

    def render(self):
        return np.full((8, 8, 3), 50 * self.turn, np.uint8)


class Queue(Base):
    """Parallel. It reads the actions by position, in an order that changes with every turn. Each
    agent earns 1 for repeating the bit that it sees."""

    possible_agents = ["a", "b", "c"]

    def observe(self):
        self.agents = self.random.permutation(self.possible_agents).tolist()
        self.bits = self.random.integers(2, size=3)
        seen = zip(self.agents, self.bits, strict=True)
        return dict(sorted((agent, vector(2 * bit - 1)) for agent, bit in seen))

    def reset(self, seed=None, options=None):
        self.seed(seed)
        self.turn = 0
        return self.observe(), {}

    def step(self, actions):
        rewards = dict(zip(self.agents, 1.0 * (self.bits == list(actions.values())), strict=True))
        self.turn += 1
        observations = self.observe()
        if self.turn == 5:
            self.agents = []
        return observations, rewards, dict.fromkeys(actions, self.turn == 5), {}, {}


class turn_based_aec_to_parallel_wrapper(Base):
    """As PettingZoo's of that name: a game in turns, where the agent that waits has no action."""

    possible_agents = ["mover", "waiter"]

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(2), action_mask=spaces.MultiBinary(2))

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        masks = {agent: np.full(2, agent == "mover", np.int8) for agent in self.agents}
        return {agent: {"observation": 0, "action_mask": masks[agent]} for agent in masks}, {}


class RelayWithState(Relay):
    def state(self):
        return vector(self.turn, -1)


class Aec(Base):
    """The bookkeeping of an AEC environment, around `start` and `play`."""

    def reset(self, seed=None, options=None):
        self.seed(seed)
        self.agents = []
        self.rewards, self._cumulative_rewards, self.infos = {}, {}, {}
        self.terminations, self.truncations = {}, {}
        self.start()
        self.agent_selection = self.next_to_move

    def join(self, *agents):
        for agent in agents:
            self.agents.append(agent)
            self.rewards[agent] = self._cumulative_rewards[agent] = 0
            self.terminations[agent] = self.truncations[agent] = False
            self.infos[agent] = {}

    def last(self):
        agent = self.agent_selection
        ended = self.terminations[agent], self.truncations[agent]
        return self.observe(agent), self._cumulative_rewards[agent], *ended, self.infos[agent]

    def has_ended(self, agent):
        return self.terminations[agent] or self.truncations[agent]

    def step(self, action):
        agent = self.agent_selection
        self.rewards = dict.fromkeys(self.agents, 0)
        if self.has_ended(agent):
            assert action is None
            self.agents.remove(agent)
            del self.rewards[agent]
        else:
            self.clear_cumulative_reward(agent)
            self.play(agent, action)
            for other, reward in self.rewards.items():
                self._cumulative_rewards[other] += reward
        self.agent_selection = next(filter(self.has_ended, self.agents), self.next_to_move)

    def clear_cumulative_reward(self, agent):
        self._cumulative_rewards[agent] = 0


class Rota(Aec):
    """The turns are a, b, a, c, b, b. After turn t, everyone present earns 2^(t - 1). `c` joins
    after turn 2, and `a` terminates after turn 4. After turn 6, `b` terminates and `c` is cut.
    An agent sees 10 x its number + the turns so far."""

    possible_agents = ["a", "b", "c"]

    def start(self):
        self.join("a", "b")
        self.turn, self.next_to_move = 0, "a"

    def observe(self, agent):
        return vector(10 * (1 + self.possible_agents.index(agent)) + self.turn)

    def play(self, agent, action):
        self.turn += 1
        if self.turn == 2:
            self.join("c")
        self.rewards = dict.fromkeys(self.agents, 2 ** (self.turn - 1))
        self.terminations["a"] = self.turn >= 4
        if self.turn == 6:
            self.terminations["b"] = self.truncations["c"] = True
        self.next_to_move = "abacbb."[self.turn]


class ForgetfulRota(Rota):
    def clear_cumulative_reward(self, agent):
        pass


class Rounds(Aec):
    """A Parallel environment in AEC form: the world moves once all three have acted. Everyone sees
    1 + the cycles so far, earns 1 for each, and is truncated after two."""

    metadata = {"is_parallelizable": True}
    possible_agents = ["a", "b", "c"]

    def start(self):
        self.join(*self.possible_agents)
        self.cycles, self.next_to_move = 0, "a"

    def observe(self, agent):
        return vector(1 + self.cycles)

    def play(self, agent, action):
        self.next_to_move = {"a": "b", "b": "c", "c": "a"}[agent]
        if agent == "c":
            self.cycles += 1
            self.rewards = dict.fromkeys(self.agents, 1)
            self.truncations = dict.fromkeys(self.agents, self.cycles == 2)


class Nim(Aec):
    """Take 1 to 3 sticks; whoever takes the last wins. An illegal move fails an assertion."""

    possible_agents = ["left", "right"]

    def __init__(self, mask_in="observation"):
        self.mask_in = mask_in

    def observation_space(self, agent):
        sticks = spaces.Discrete(12)
        if self.mask_in == "info":
            return sticks
        return spaces.Dict(observation=sticks, action_mask=spaces.MultiBinary(3))

    def action_space(self, agent):
        return spaces.Discrete(3, start=1)

    def start(self):
        self.join(*self.possible_agents)
        self.sticks, self.next_to_move = int(self.random.integers(5, 12)), "left"
        self.write_infos()

    def mask(self):
        return np.arange(1, 4) <= self.sticks

    def write_infos(self):
        if self.mask_in == "info":
            self.infos = {agent: {"action_mask": self.mask()} for agent in self.agents}

    def observe(self, agent):
        if self.mask_in == "info":
            return self.sticks
        return {"observation": self.sticks, "action_mask": self.mask()}

    def play(self, agent, action):
        assert 1 <= action <= min(3, self.sticks)
        self.sticks -= action
        self.next_to_move = "right" if agent == "left" else "left"
        self.write_infos()
        if self.sticks == 0:
            self.rewards = {agent: 1, self.next_to_move: -1}
            self.terminations = dict.fromkeys(self.agents, True)


class Crew(Base):
    """Parallel. Each picker earns 1 for naming the colour that it sees. The pilot earns 1 less its
    squared error in steering to the number that it sees, which lies between 2 and 4."""

    def __init__(self, pickers=2):
        self.possible_agents = [*(f"picker_{i}" for i in range(pickers)), "pilot"]

    def observation_space(self, agent):
        return spaces.Box(2, 4, (1,)) if agent == "pilot" else spaces.Discrete(3)

    def action_space(self, agent):
        return self.observation_space(agent)

    def observe(self):
        self.seen = {agent: self.random.integers(3) for agent in self.possible_agents}
        self.seen["pilot"] = vector(self.random.uniform(2, 4))
        return dict(self.seen)

    def reset(self, seed=None, options=None):
        self.seed(seed)
        self.agents, self.turn = list(self.possible_agents), 0
        return self.observe(), {}

    def step(self, actions):
        assert self.action_space("pilot").contains(actions["pilot"])
        rewards = {agent: float(np.all(actions[agent] == self.seen[agent])) for agent in actions}
        rewards["pilot"] = 1 - float(actions["pilot"][0] - self.seen["pilot"][0]) ** 2
        self.turn += 1
        if self.turn == 5:
            self.agents = []
        return self.observe(), rewards, dict.fromkeys(actions, self.turn == 5), {}, {}


class Visitors(Base):
    """Parallel. A host is there for 1 to 9 turns. A guest comes in one episode of `rarity`."""

    possible_agents = ["host", "guest"]

    def __init__(self, rarity=8):
        self.rarity = rarity

    def reset(self, seed=None, options=None):
        self.seed(seed)
        self.agents = self.possible_agents[: 2 if self.random.integers(self.rarity) == 0 else 1]
        self.left = {agent: self.random.integers(1, 10) for agent in self.agents}
        return {agent: vector(self.left[agent]) for agent in self.agents}, {}

    def step(self, actions):
        self.left = {agent: self.left[agent] - 1 for agent in actions}
        self.agents = [agent for agent in actions if self.left[agent] > 0]
        observations = {agent: vector(self.left[agent]) for agent in actions}
        return observations, actions, {a: a not in self.agents for a in actions}, {}, {}


def double_rewards(env, factor=2):
    """A wrapper in the manner of SuperSuit's functions."""
    step = env.step

    def scaled(actions):
        observations, rewards, *rest = step(actions)
        return observations, {agent: factor * r for agent, r in rewards.items()}, *rest

    env.step = scaled
    return env


class Columns(Aec):
    """Connect Four's board and moves, with points for height in place of lines."""

    possible_agents = ["red", "yellow"]

    def observation_space(self, agent):
        board = spaces.Box(0, 1, (6, 7, 2), np.int8)
        return spaces.Dict(observation=board, action_mask=spaces.MultiBinary(7))

    def action_space(self, agent):
        return spaces.Discrete(7)

    def start(self):
        self.join(*self.possible_agents)
        self.board, self.next_to_move = np.zeros((6, 7, 2), np.int8), "red"

    def observe(self, agent):
        board = self.board[:, :, :: 1 if agent == "red" else -1].copy()
        return {"observation": board, "action_mask": ~self.board[-1].any(axis=1)}

    def play(self, agent, action):
        height, seat = self.board[:, action].sum(), self.possible_agents.index(agent)
        self.board[height, action, seat] = 1
        self.rewards[agent], self.next_to_move = height / 6, self.possible_agents[1 - seat]
        if self.board.sum() == 42:
            self.terminations = dict.fromkeys(self.agents, True)


def keep_diary(env):
    """A wrapper that writes down, for each episode, every (agent, observation, action)."""
    reset, step, episodes, seen = env.reset, env.step, [], {}

    def start(*arguments, **options):
        episodes.append([])
        result = reset(*arguments, **options)
        seen.update(result[0] if result else {})
        return result

    def advance(action):
        if isinstance(action, dict):
            episodes[-1] += deepcopy([(agent, seen[agent], action[agent]) for agent in action])
        elif action is not None:
            episodes[-1].append((env.agent_selection, env.observe(env.agent_selection), action))
        result = step(action)
        seen.update(result[0] if result else {})
        return result

    def close():
        if any(episodes):
            Path("diary").write_bytes(pickle.dumps([e for e in episodes if e]))

    env.reset, env.step, env.close = start, advance, close
    return env


class Pupils(Base):
    """Parallel, four turns. Each agent sees 0, 1 or 2, and earns `pay` for repeating it. Its info
    has that as `answer`, and its last info has the last one that it saw as `last_answer`."""

    possible_agents = ["left", "right"]

    def __init__(self):
        self.pay, self.level = 1.0, 0.0

    def observation_space(self, agent):
        return spaces.Discrete(3)

    action_space = observation_space

    def ask(self):
        self.seen = {agent: int(self.random.integers(3)) for agent in self.possible_agents}
        constants = {"pay": self.pay, "level": self.level}
        return {
            agent: {"teacher_action": seen, "answer": seen, **constants}
            for agent, seen in self.seen.items()
        }

    def reset(self, seed=None, options=None):
        self.seed(seed)
        self.agents, self.turn = list(self.possible_agents), 0
        infos = self.ask()
        return self.seen, infos

    def step(self, actions):
        self.turn += 1
        asked, infos = self.seen, self.ask()
        rewards = {agent: self.pay * (actions[agent] == asked[agent]) for agent in asked}
        if self.turn == 4:
            self.agents = []
            for agent, info in infos.items():
                info["last_answer"] = asked[agent]
        ended = dict.fromkeys(asked, self.turn == 4)
        return self.seen, rewards, ended, dict.fromkeys(asked, False), infos


class OnePupil(Pupils):
    def ask(self):
        return {**super().ask(), "right": {}}


class Forwarding:
    """Like PettingZoo's wrappers, it reads attributes from its environment, but sets its own."""

    def __init__(self, env):
        self.env = env

    def __getattr__(self, name):
        return getattr(self.env, name)


class PupilsInTurns(Aec):
    """The same questions, asked of one agent after the other."""

    possible_agents = Pupils.possible_agents
    observation_space = action_space = Pupils.observation_space

    def start(self):
        self.join(*self.possible_agents)
        self.turn = 0
        self.ask("left")

    def ask(self, agent):
        self.next_to_move, self.seen = agent, int(self.random.integers(3))
        self.infos[agent] = {"teacher_action": self.seen, "one": 1}

    def observe(self, agent):
        return self.seen

    def play(self, agent, action):
        self.turn += 1
        self.rewards[agent] = float(action == self.seen)
        self.terminations = dict.fromkeys(self.agents, self.turn == 8)
        self.ask("right" if agent == "left" else "left")
