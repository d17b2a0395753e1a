"""Small environments with goals, or with numbers in `info` to predict."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Reach(gymnasium.Env):
    """A point in a square, with Gymnasium-Robotics' goal interface. Success terminates."""

    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Dict(
        {
            key: spaces.Box(-9, 9, (2,), np.float64)
            for key in ("observation", "achieved_goal", "desired_goal")
        }
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-1, 1, (2, 2))
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        return {"observation": self.place, "achieved_goal": self.place, "desired_goal": self.goal}

    def step(self, action):
        self.place = np.clip(self.place + 0.2 * action, -1, 1)
        self.steps += 1
        reward = -float(np.linalg.norm(self.place - self.goal) > 0.1)
        info = {"is_success": np.bool_(reward == 0)}
        return self.observe(), reward, reward == 0, self.steps == 20, info

    def compute_reward(self, achieved_goal, desired_goal, info):
        assert achieved_goal.dtype == np.float64 and len(info) == len(achieved_goal)
        return -(np.linalg.norm(achieved_goal - desired_goal, axis=-1) > 0.1).astype(np.float32)

    def compute_terminated(self, achieved_goal, desired_goal, info):
        assert achieved_goal.shape == (2,)
        return np.linalg.norm(achieved_goal - desired_goal) <= 0.1


class OneAtATime(Reach):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return -float(np.linalg.norm(achieved_goal - desired_goal) > 0.1)


class NoMethod(Reach):
    compute_reward = None


class NoLastObservation(Reach):
    def step(self, action):
        return (None, -1.0, True, False, {}) if self.steps == 3 else super().step(action)


class Courier(Reach):
    """Never ends by itself: `compute_terminated` draws the next goal once one is reached."""

    def compute_terminated(self, achieved_goal, desired_goal, info):
        if super().compute_terminated(achieved_goal, desired_goal, info):
            self.goal = self.np_random.uniform(-1, 1, 2)
        return False

    def observe(self):
        self.shown = self.goal
        return super().observe()

    def step(self, action):
        moved = float(self.goal is not self.shown)
        observation, reward, _, is_cut, _ = super().step(action)
        return observation, reward, False, is_cut, {"moved": moved}


class Toll(gymnasium.Env):
    """Action 1 reaches the goal, for 1. On the last 4 of 10 steps it also costs a toll of 3, which
    `compute_reward` finds in `info`. The best return is 6; always taking it gives -2."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        {key: spaces.Box(0, 1, (1,)) for key in ("observation", "achieved_goal", "desired_goal")}
    )

    def observe(self, place):
        values = {"observation": self.steps >= 6, "achieved_goal": place, "desired_goal": 1}
        return {key: np.float32([value]) for key, value in values.items()}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.observe(0), {}

    def step(self, action):
        info = {"toll": 3 * action * (self.steps >= 6)}
        self.steps += 1
        (reward,) = self.compute_reward(np.array([[action]]), np.array([[1]]), [info])
        return self.observe(action), reward, False, self.steps == 10, info

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (achieved_goal == desired_goal)[:, 0] - np.array([i.get("toll", 0) for i in info])


class Prize(Toll):
    """Pays a bonus for success that `compute_reward` does not know of."""

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 10.0 * action, *rest


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def reach_vector(num_envs, mode, doubled=False):
    return gymnasium.vector.SyncVectorEnv(
        [lambda: Doubled(Reach()) if doubled else Reach()] * num_envs, autoreset_mode=mode
    )


class Dial(gymnasium.Env):
    """Shows a number and a colour. A step's info, but no reset's, has functions of the number."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict({"x": spaces.Box(-1, 1, (1,)), "colour": spaces.Discrete(3)})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.draw(), {}

    def draw(self):
        self.x = self.np_random.uniform(-1, 1)
        return {"x": np.float32([self.x]), "colour": self.steps % 3}

    def step(self, action):
        self.steps += 1
        observation = self.draw()
        info = {"of": {"x": [2 * self.x, -self.x]}, "sign": int(self.x > 0)}
        return observation, float(action), self.steps == 6, False, info


def dial_vector(num_envs):
    return gymnasium.vector.SyncVectorEnv([Dial] * num_envs)
