"""Environments that show a set or a graph, and reward picking its best item."""

import gymnasium
import numpy as np
from gymnasium import spaces

MOST, WIDTH = 6, 3


class Pick(gymnasium.Env):
    """Each step shows new items. The reward is 1 for the item whose first feature is largest.

    `others` choices that pick nothing come before the items' choices.
    """

    def __init__(self, others=0, fewest=3, most=MOST):
        self.others, self.fewest, self.most = others, fewest, most
        self.action_space = spaces.Discrete(others + MOST)
        self.observation_space = self.space()

    def space(self):
        items = spaces.Box(-9, 9, (MOST, WIDTH))
        parts = {"jobs": items, "present": spaces.MultiBinary(MOST), "time": spaces.Box(0, 9, (1,))}
        return spaces.Dict(parts)

    def draw(self):
        count = self.np_random.integers(self.fewest, self.most + 1)
        self.items = self.np_random.uniform(1, 3, (count, WIDTH)).astype(np.float32)
        self.best = int(self.items[:, 0].argmax())

    def observe(self):
        jobs = np.zeros((MOST, WIDTH), np.float32)
        jobs[: len(self.items)] = self.items
        return {"jobs": jobs, "present": np.int8(jobs[:, 0] > 0), "time": np.float32([self.steps])}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        self.draw()
        return self.observe(), {}

    def step(self, action):
        reward = float(action - self.others == self.best)
        self.steps += 1
        self.draw()
        return self.observe(), reward, self.steps == 4, False, {}


class Listed(Pick):
    def space(self):
        item = spaces.Dict(size=spaces.Box(0, 9, (WIDTH,)), kind=spaces.Discrete(2, start=1))
        return spaces.Dict(cars=spaces.Sequence(item), time=spaces.Box(0, 9, (1,)))

    def observe(self):
        cars = tuple({"size": item, "kind": 1 + int(item[1] > 2)} for item in self.items)
        return {"cars": cars, "time": np.float32([self.steps])}


class Stacked(Pick):
    def space(self):
        return spaces.Sequence(spaces.Box(0, 9, (WIDTH,)), stack=True)

    def observe(self):
        return self.items


class Linked(Pick):
    """The best node is the one that the marked node's heaviest edge leads to."""

    def space(self):
        return spaces.Graph(spaces.Box(0, 1, (1,)), spaces.Box(0, 2, (1,)))

    def draw(self):
        super().draw()
        self.marked, self.best, self.lighter = self.np_random.permutation(len(self.items))[:3]

    def observe(self):
        nodes = np.float32(np.arange(len(self.items)) == self.marked)[:, None]
        links = [[self.marked, self.best], [self.marked, self.lighter], [self.lighter, self.marked]]
        return spaces.GraphInstance(nodes, np.float32([[2], [1], [2]]), np.array(links))


class Chores(gymnasium.Env):
    """Each choice advances one chore. They look alike, but only the fourth pays."""

    observation_space = spaces.Box(0, 9, (MOST, 2))
    action_space = spaces.Discrete(MOST)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.chores = np.ones((MOST, 2), np.float32)
        return self.chores.copy(), {}

    def step(self, action):
        self.chores[action, 0] += 1
        return self.chores.copy(), float(action == 3), self.chores.sum() == 16, False, {}


class Steer(gymnasium.Env):
    """Random items, masks and edges, and a real action. Some masks hide every item."""

    observation_space = spaces.Dict(
        edges=spaces.Box(-9, 9, (MOST, MOST, 2)),
        jobs=spaces.Box(-9, 9, (MOST, WIDTH)),
        links=spaces.Box(0, 1, (MOST, MOST)),
        present=spaces.Box(0, 1, (MOST,)),
    )
    action_space = spaces.Box(-99, 99, (3,))

    def observe(self):
        random, share = self.np_random, self.np_random.random()
        return {
            name: np.float32(
                random.random(box.shape) < share if box.low.min() == 0 else random.random(box.shape)
            )
            for name, box in self.observation_space.items()
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        return self.observe(), float(action[0]), self.np_random.random() < 0.2, False, {}


class Board(gymnasium.Env):
    """Four moves of a token on a board of four rows, which are no set."""

    observation_space = spaces.Box(0, 1, (4, 4))
    action_space = spaces.Discrete(4)

    def observe(self):
        board = np.zeros((4, 4), np.float32)
        board[tuple(self.place)] = 1
        return board

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.integers(3, size=2)
        return self.observe(), {}

    def step(self, action):
        self.place = np.clip(self.place + [(-1, 0), (0, 1), (0, -1), (1, 0)][action], 0, 3)
        has_arrived = bool((self.place == 3).all())
        return self.observe(), float(has_arrived), has_arrived, False, {}
