"""A run is continued, or started from, after its environment's spaces have changed."""

from pathlib import Path

import pytest
from harness import CONFIGS, results_of, rltrain, sets, train

pytestmark = pytest.mark.usefixtures("python_on_path")

ENVIRONMENT = """
import gymnasium, numpy as np
from gymnasium.spaces import Box, Dict

class Changing(gymnasium.Env):
    observation_space = Dict({{"{first}": Box(0, {reach}, (1,)), "middle": Box(0, 1, (1,))}})
    action_space = Box(0, {high}, (1,))

    def reset(self, *, seed=None, options=None):
        return {{key: np.zeros(1, np.float32) for key in self.observation_space}}, {{}}

    def step(self, action):
        return self.reset()[0], float(action[0]), False, False, {{}}

gymnasium.register("Changing-v0", Changing, max_episode_steps=5)
"""
SETTINGS = [
    "env={kind='gymnasium', id='changing:Changing-v0'}",
    "run.steps=200",
    "eval={every=100, episodes=1}",
    "algorithm.batch=4",
]


def define(first="first", high=1, reach=1):
    Path("changing.py").write_text(ENVIRONMENT.format(first=first, high=high, reach=reach))


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"high": 10}, "action [1] from 0 to 1 is now action [1] from 0 to 10"),
        ({"first": "zed"}, "are now observation.middle [1], observation.zed [1]"),
    ],
)
def test_a_resume_is_refused_and_init_from_warns(change, told):
    define()
    before = train("run", "sac.toml", *SETTINGS, "run.stop_at=100")
    define(**change)
    assert told in rltrain("resume", "run", status=2).stderr
    assert results_of(Path("run")) == before

    done = rltrain("run", CONFIGS / "sac.toml", *sets(*SETTINGS, "run.init_from='run'"))
    assert "warning: run.init_from was trained on other spaces" in done.stderr
    assert told in done.stderr


def test_other_bounds_of_an_observed_real_change_nothing():
    define()
    train("run", "sac.toml", *SETTINGS, "run.stop_at=100")
    define(reach=100)
    assert "spaces" not in rltrain("resume", "run").stderr
