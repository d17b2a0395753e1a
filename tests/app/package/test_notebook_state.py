"""A run has the environment as the calling interpreter has it, not as its files have it."""

from pathlib import Path

import gymnasium
import harness
import pytest
import rltrain
from notebook import cells

ENVS = """
import dataclasses, functools, logging, threading
import gymnasium, numpy as np
import settings

print("imported")
rng, lock, log = np.random.default_rng(), threading.Lock(), logging.getLogger(__name__)
NAMES = {"north", "south", "east", "west"}

@dataclasses.dataclass
class Prices:
    tip: float = 0

def counter():
    tips = []
    def tip(more=0):
        tips.append(more) if more else None
        return sum(tips)
    tip.__qualname__ = "tip"
    return tip

tip = counter()

@functools.cache
def square(x):
    return x * x

class Ten(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    PAY, prices, metadata = 1, Prices(), {"render_modes": []}

    def __init__(self, scale=settings.SCALE):
        self.scale = scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def pay(self):
        import late
        extra = settings.WIND + settings.TABLE["bonus"] + late.GIFT + self.prices.tip + tip()
        return square(self.scale) * self.PAY + extra

    def step(self, action):
        self.steps += 1
        return 0, self.pay(), self.steps == 10, False, {}

class Bonus(gymnasium.RewardWrapper):
    SIZE = 0
    def reward(self, reward):
        return reward + self.SIZE

class Drawn(Ten):
    def pay(self):
        return rng.random()

gymnasium.register("Paid-v0", Ten)
"""
IMPORTS = "import envs, late, settings; from envs import Ten\n"


@pytest.fixture(autouse=True)
def files():
    Path("envs.py").write_text(ENVS)
    Path("settings.py").write_text("WIND, SCALE, TABLE = 0, 1, {'bonus': 0}")
    Path("late.py").write_text("GIFT = 0")


def scored(code, start=IMPORTS):
    value, name = cells(start + code).stdout.splitlines()[-1].split()
    return float(value), name


@pytest.mark.parametrize(
    "code",
    [
        "Ten.PAY = 5; score(Ten)",
        "settings.WIND = 4; score(Ten)",
        "settings.TABLE['bonus'] = 4; score(Ten)",
        "late.GIFT = 4; score(Ten)",
        "Ten.prices.tip = 4; score(Ten)",
        "envs.tip(4); score(Ten)",
        "Ten.PAY = 5; score(lambda: gymnasium.Wrapper(Ten()))",
        "Ten.PAY = 5; score(lambda: gymnasium.make('Paid-v0'))",
        "Ten.PAY = 5\nclass Mine(Ten): pass\nscore(Mine)",
        "old = Ten.pay; Ten.pay = lambda self: 5 * old(self); score(Ten)",
        "Ten.PAY = 5; score('envs:Ten')",
        "Ten.PAY = 5; score('envs.py:Ten')",
        "Ten.PAY = 5; score('envs:Paid-v0')",
        "Ten.PAY = 5; score('Paid-v0')",
        "envs.Bonus.SIZE = 4; score(Ten, keys={'env.wrappers': ['envs:Bonus']})",
        "del envs.Drawn.pay; Ten.PAY = 5; score(envs.Drawn)",
    ],
)
def test_the_run_has_the_notebook_s_value(code):
    assert scored(code)[0] == 50


def test_a_setting_that_an_import_copied_is_kept_and_the_run_stands_alone():
    assert (
        scored("import settings; settings.SCALE = 2; import envs; score(envs.Ten, 'run')", "")[0]
        == 40
    )
    assert harness.rltrain_json("eval", "--checkpoint", "run", "--trust")["metrics"]["return"] == 40


def test_an_installed_environment_s_edit_is_kept():
    edit = "from gymnasium.envs.classic_control import CartPoleEnv as C; "
    edit += "C.step = lambda self, action: (self.reset()[0], 7, True, False, {}); "
    assert scored(edit + "score('CartPole-v1')", "")[0] == 7


def test_a_value_that_each_import_draws_anew_is_the_notebook_s():
    Path("late.py").write_text("import random; GIFT = random.random()")
    assert scored("late.GIFT = 4; score(Ten)")[0] == 50


def test_a_class_is_not_taken_for_an_id_of_its_name():
    Path("envs.py").write_text(ENVS + "gymnasium.register('Ten-v0', Ten, max_episode_steps=3)")
    assert scored("score(Ten)")[0] == 10
    assert scored("Ten.PAY = 5; score(Ten)")[0] == 50


def test_a_class_that_was_only_used_keeps_its_name():
    Path("late.py").write_text("import time; GIFT, IMPORTED = 0, time.time()")
    use = """
vector = gymnasium.vector.SyncVectorEnv([Ten, envs.Drawn])
vector.reset(), vector.step([0, 0]), Ten.action_space.sample(), envs.log.info("played")
score(Ten, "run")"""
    assert scored(use) == (10, "envs:Ten")
    assert not Path("run/pickled_env").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("settings.WIND = envs.lock; score(Ten)", "settings:WIND cannot be sent"),
        (
            "open('envs.py', 'w').write(open('copy').read().replace('== 10', '== 9')); score(Ten)",
            "envs:Ten.step is not as its file defines it",
        ),
        (
            "Ten.PAY = 5; score(None, keys={'env': {'kind': 'gymnasium', 'id': 'envs:Ten'}})",
            "has changed envs:Ten.PAY",
        ),
    ],
)
def test_an_edit_that_cannot_go_along_is_refused_by_name(code, cause):
    Path("copy").write_text(ENVS)
    assert cause in cells(IMPORTS + code, status=1).stderr.rpartition("UsageError")[2]
    assert not list(Path().glob("runs/*"))


def test_a_resume_needs_the_same_edits():
    Path("late.py").write_text("import time; GIFT, IMPORTED = 0, time.time()")
    Path("envs.py").write_text(ENVS.replace("late.GIFT", "0 * late.IMPORTED"))
    call = "score(Ten, 'run', resume=True)"
    cells(IMPORTS + "Ten.PAY = 5; " + call)
    for edit in ("Ten.PAY = 6; ", ""):
        assert "differs in envs:Ten.PAY from" in cells(IMPORTS + edit + call, status=1).stderr
    assert scored("Ten.action_space.sample(); Ten.PAY = 5; " + call)[0] == 50
    assert len(list(Path("run/pickled_env").glob("*.py"))) == 1


def test_a_class_and_an_id_of_the_notebook_resume_after_the_cells_are_run_again():
    cell = "class Mine(Ten): PAY = 5\ngymnasium.register('Mine-v0', Mine)\n"
    call = "score('Mine-v0', 'run', resume=True)"
    assert scored(cell + call) == scored("\n\n" + cell + "Mine().reset(); " + call)
    edited = IMPORTS + cell.replace("5", "6") + call
    assert "differs in Mine.PAY from" in cells(edited, status=1).stderr


def test_a_resume_of_a_file_s_class_refuses_a_new_edit():
    call = "score(Ten, 'run', resume=True)"
    cells(IMPORTS + call)
    assert "differs in envs:Ten.PAY" in cells(IMPORTS + "Ten.PAY = 5; " + call, status=1).stderr


@pytest.mark.parametrize("env", ["envs.Drawn", "Mine"])
def test_each_process_draws_its_own_numbers_from_a_global_generator(env):
    Path("envs.py").write_text(
        ENVS.replace("default_rng()", "default_rng(0)").replace("rng.random()", "note(rng)")
        + """
def note(rng):
    import os
    with open(f"draws-{os.getpid()}", "a") as file:
        print(rng.random(), file=file)
    return 0
"""
    )
    mine = """
import numpy as np
rng = np.random.default_rng()
class Mine(Ten):
    def pay(self):
        return envs.note(rng)
"""
    cells(IMPORTS + mine + f"score({env}, keys={{'env': {{'count': 2, 'processes': 2}}}})")
    draws = [line for file in Path().glob("draws-*") for line in file.read_text().split()]
    assert len(list(Path().glob("draws-*"))) > 2
    assert len(set(draws)) == len(draws) - 10  # Random play replays the one held-out episode.


def test_copies_that_are_one_object_are_refused():
    env = gymnasium.make("CartPole-v1")
    config = {"algorithm.kind": "ppo", "run.steps": 1, "env": {"count": 2, "processes": 1}}
    with pytest.raises((rltrain.UsageError, rltrain.Failure), match="same|one object"):
        rltrain.train(config, lambda: env, progress=False)


@pytest.mark.parametrize("env", ["'FrozenLake-v1'", "lambda **_: gymnasium.make('Taxi-v3')"])
def test_no_module_is_loaded_from_the_working_directory(env):
    for name in ("gymnasium", "json", "runpy", "dis", "pygame", "cloudpickle", "csv"):
        Path(f"{name}.py").write_text(f"open('loaded-{name}', 'w').close()")
    keys = "{'env.options.is_slippery': 'py:bool(csv.QUOTE_ALL)'}"
    cells(f"score({env}, keys={keys})", file="scripts/train.py")
    assert not list(Path().glob("loaded-*"))


def test_an_id_may_name_a_file_in_the_working_directory():
    for name in ("envs.py:Ten", "envs:Ten"):
        assert cells(f"score('{name}')", file="scripts/train.py").stdout == f"10.0 {name}\n"
