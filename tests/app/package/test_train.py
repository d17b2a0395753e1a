import os
import shutil
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import agent_envs
import gymnasium
import harness
import numpy as np
import pytest
import rltrain
import scripted
from harness import ROOT, fingerprint, has_logged, results_of, wait_for
from notebook import VARIABLES

TINY = {"algorithm": {"kind": "ppo", "rollout": 16}, "run.steps": 64, "eval.episodes": 1}
SCRIPT = """
import sys, gymnasium, numpy as np, rltrain

PRIZE = 7
class Guess(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(3)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.integers(3)
        return self.shown, {}
    def step(self, action):
        return 0, PRIZE * (action == self.shown), True, False, {}

config = {"algorithm": {"kind": "ppo", "rollout": 64}, "run.steps": 2000, "optimizer.lr": 3e-3}
"""


def python(code, **options):
    variables = dict(VARIABLES)
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # As for a user, whose run gets a __pycache__.
    words = [sys.executable, "-c", SCRIPT + code]
    return subprocess.Popen(words, env=variables, text=True, stderr=subprocess.PIPE, **options)


def test_a_dict_a_file_and_the_command_give_the_same_run():
    keys = {"run.steps": np.int64(500), "network": {"hidden": (8, 8)}, "optimizer.lr": 1e-3}
    harness.train(
        "command", "a2c.toml", "run.steps=500", "network.hidden=[8,8]", "optimizer.lr=1e-3"
    )
    runs = [
        rltrain.train({"extends": "a2c", **keys}),
        rltrain.train(harness.CONFIGS / "a2c.toml", out="file", overrides=keys),
    ]
    assert runs[0].directory.parent == Path("runs").absolute()
    for run in runs:
        assert fingerprint(run.directory) == fingerprint(Path("command"))
        assert run.results["steps"] == run.metrics[-1]["step"] == 520
        assert run.results["best"]["step"] == rltrain.load(run).step


@pytest.mark.parametrize(
    "env", ["Guess", "lambda: Guess()", "gymnasium.register('Guess-v0', Guess) or 'Guess-v0'"]
)
def test_a_class_of_main_trains_and_its_run_stands_alone(env):
    process = python(f"rltrain.train(config, {env}, 'run')")
    said = process.communicate()[1]
    assert process.returncode == 0, said
    assert "validation return" in said
    assert harness.rltrain_json("eval", "--checkpoint", "run", "--trust")["metrics"]["return"] == 7
    assert rltrain.load("run").predict([0, 1, 2])[0].tolist() == [0, 1, 2]


def test_a_class_of_a_module_is_named_and_an_id_finds_its_kind():
    for env, kind, name in [
        (scripted.Masked, "gymnasium", "scripted:Masked"),
        ("FrozenLake-v1", "gymnasium", "FrozenLake-v1"),
        ("Acrobot-v1", "native", "Acrobot-v1"),
    ]:
        table = rltrain.train(TINY, env, progress=False).results["config"]["env"]
        assert (table["kind"], table["id"]) == (kind, name)


@pytest.mark.parametrize("stop", ["group", "process", "kill"])
def test_ctrl_c_or_a_killed_kernel_leaves_a_run_that_resumes(stop):
    endless = {"run": {"steps": 10**9, "seconds": 120}, "log.every": 64}
    code = f"rltrain.train(config, Guess, 'run', overrides={endless})"
    with python(code, start_new_session=True) as process:
        wait_for(lambda: has_logged(Path("run")))
        kill = os.killpg if stop == "group" else os.kill
        kill(process.pid, signal.SIGKILL if stop == "kill" else signal.SIGINT)
        assert stop == "kill" or "KeyboardInterrupt" in process.communicate()[1]
    wait_for(lambda: Path("run/results.json").exists() and not harness.processes_here())
    results = results_of(Path("run"))
    assert results["status"] == "interrupted"

    run = rltrain.Run("run").resume({"run.steps": results["steps"] + 64})
    assert (run.results["status"], run.results["steps"]) == ("completed", results["steps"] + 64)


def test_the_same_call_in_a_new_interpreter_resumes():
    code = "rltrain.train(config, Guess, 'run', overrides={'run.steps': 20000}, resume=True)"
    with python(code) as first:
        wait_for(lambda: has_logged(Path("run")))
        first.send_signal(signal.SIGINT)
        first.communicate()
    assert results_of(Path("run"))["status"] == "interrupted"
    said = python("Guess.action_space.sample()\n" + code).communicate()[1]
    assert results_of(Path("run"))["status"] == "completed", said


def test_a_resume_does_not_depend_on_the_directory_or_on_sys_path(monkeypatch):
    run = rltrain.train(TINY, scripted.Masked, "run")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    monkeypatch.syspath_prepend(ROOT / "docs")
    assert rltrain.train(TINY, scripted.Masked, run, resume=True).results["status"] == "completed"


@pytest.mark.parametrize(("folder", "line"), [("own", ""), ("own/lib", "env.path = ['lib']")])
def test_a_file_s_wrappers_are_found_for_a_class(folder, line):
    Path(folder).mkdir(parents=True)
    Path(folder, "wrap.py").write_text("from gymnasium import Wrapper as Same")
    Path("own/wrapped.toml").write_text(f"env.wrappers = ['wrap:Same']\n{line}")
    run = rltrain.train("own/wrapped.toml", scripted.Masked, overrides=TINY)
    assert run.results["status"] == "completed"


def test_an_edited_class_changes_no_earlier_run():
    assert python("rltrain.train(config, Guess, 'run')").communicate()
    said = python("PRIZE = 9; rltrain.train(config, Guess, 'run', resume=True)").communicate()[1]
    assert "UsageError: the environment differs in Guess.step, PRIZE from" in said
    Path("run").rename("moved")
    python("PRIZE = 9; rltrain.train(config, Guess, 'run')").communicate()
    words = ["eval", "--checkpoint", "moved", "--trust"]
    assert "env.path" in harness.rltrain(*words, status=2).stderr
    found = harness.rltrain_json(*words, "--set", "env.path=['moved/pickled_env']")
    assert found["metrics"]["return"] == 7


def test_a_variant_of_a_stock_id_and_a_file_s_kind_are_obeyed():
    gymnasium.register(
        "Short-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=3
    )
    assert rltrain.train(TINY, "Short-v0").results["best"]["value"] == 3
    Path("team.toml").write_text("env.kind = 'pettingzoo'")
    run = rltrain.train(
        "team.toml", lambda: agent_envs.Nim(), overrides={**TINY, "env.path": ["x"]}
    )
    assert str(Path("x").absolute()) in run.results["config"]["env"]["path"]


def test_a_shipped_config_takes_a_python_environment():
    Path("mine.toml").write_text("extends = 'ppo'")
    for config in ("ppo", "mine.toml"):
        results = rltrain.train(config, scripted.Masked, overrides=TINY).results
        assert (results["status"], results["config"]["env"]["id"]) == (
            "completed",
            "scripted:Masked",
        )


@pytest.mark.parametrize("name", ["Catch-v0", "FrozenLake-v1"])
def test_a_registered_id_wins_over_a_built_in_or_a_stock_one(name, monkeypatch):
    cart_pole = "gymnasium.envs.classic_control:CartPoleEnv"
    spec = gymnasium.envs.registration.EnvSpec(name, cart_pole, max_episode_steps=3)
    monkeypatch.setitem(gymnasium.registry, name, spec)
    results = rltrain.train(TINY, name).results
    assert (results["config"]["env"]["kind"], results["best"]["value"]) == ("gymnasium", 3)


def test_a_notebook_gets_the_progress_bar(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setenv("TERM", "xterm")
    rltrain.train("a2c", overrides={"run": {"steps": 10**9, "seconds": 0.5}})
    said = capsys.readouterr().err
    assert "░" in said and "\x1b[J" not in said


def test_a_config_may_be_longer_than_an_argument():
    def make(table):
        return gymnasium.wrappers.TransformReward(scripted.Masked(), lambda _: len(table))

    table = [0.123456789] * 20_000
    run = rltrain.train({**TINY, "env.options.table": table}, make, progress=False)
    assert run.results["best"]["value"] == 20_000
    assert run.resume({"run.steps": 80, "env.options.table": table}).results["steps"] == 80


def test_without_progress_each_warning_is_python_s_once(capsys):
    def make():
        warnings.warn("the belt is worn", stacklevel=1)
        return gymnasium.make("MountainCar-v0")

    config = {**TINY, "eval": {"max_steps": 5, "every": 16}, "env": {"count": 2, "processes": 2}}
    with pytest.warns() as caught:
        run = rltrain.train(config, make, progress=False)
    said = [str(own.message) for own in caught]
    lines = (run.directory / "log.txt").read_text().splitlines()
    logged = {line.partition(" warning: ")[2] for line in lines} - {""}
    assert logged and sorted(said) == sorted({*logged, "UserWarning: the belt is worn"})
    assert {own.filename for own in caught} == {__file__}
    assert capsys.readouterr().err == ""
    with pytest.warns(match="the belt is worn"):
        run.resume({"run.steps": 96}, progress=False)


def test_errors_are_exceptions_and_leave_nothing_behind():
    with pytest.raises(rltrain.UsageError, match="did you mean 'lr'"):
        rltrain.train({**TINY, "optimizer.learning_rate": 1}, lambda: None, "run")
    with pytest.raises(rltrain.UsageError, match="'env.options.size' is None"):
        rltrain.train({**TINY, "env": {"options": {"size": None}}}, "CartPole-v1")
    with pytest.raises(rltrain.UsageError, match="'env' must be a table"):
        rltrain.train({**TINY, "env": "CartPole-v1"}, out="run")
    with pytest.raises(rltrain.UsageError, match="^'env.id' is missing"):
        rltrain.train(TINY, out="run")
    with pytest.raises(TypeError, match="an instance of int"):
        rltrain.train(TINY, 7, "run")
    with pytest.raises(rltrain.Failure, match="ZeroDivisionError"):
        rltrain.train(TINY, lambda: 1 / 0, "run")
    assert os.listdir() == []


def test_an_existing_run_is_left_alone(finished):
    shutil.copytree(finished, "run")
    with pytest.raises(rltrain.UsageError, match="holds a run"):
        rltrain.train(TINY, lambda: scripted.Masked(), "run")
    assert sorted(os.listdir("run")) == sorted(os.listdir(finished))
