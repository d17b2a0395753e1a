"""`sweep.score = "time"`, and the CPU seconds that it ranks by."""

import time
from pathlib import Path

import pytest
from harness import results_of, rltrain, rltrain_json, sets, train

SWEEP = """
extends = "cheap-steps"
env.id = "CartPole-v1"
run.steps = 300_000
eval = { every = 4000, episodes = 10, target = 200 }
[sweep]
score = "time"
seeds = 2
leaders = 1
confirm_seeds = 1
[sweep.variants]
wide = { network.hidden = [256] }
narrow = {}
frozen = { optimizer.lr = 0, run.steps = 8000 }
"""


@pytest.fixture
def sweep():
    Path("s.toml").write_text(SWEEP)
    return ["sweep", "s.toml", "--out", "out"]


@pytest.mark.parametrize("method", [[], ["sweep={method='halving', rungs=2, reduction=1.1}"]])
def test_the_soonest_trial_wins_and_one_that_never_arrives_is_last(sweep, method):
    summary = rltrain_json(*sweep, *sets(*method))
    assert [trial["variant"] for trial in summary["trials"]] == ["narrow", "wide", "frozen"]
    assert summary["best"]["variant"] == "narrow"
    narrow, wide, frozen = summary["trials"]
    assert 0 < narrow["score"] < wide["score"]
    assert (frozen["score"], frozen["failures"]) == (None, 0)
    for run in narrow["runs"]:
        results = results_of(Path(f"out/trials/{narrow['trial']}/seed-{run['seed']}"))
        first = next(e for e in results["evaluations"] if e["metrics"]["return"] >= 200)
        assert run["score"] == first["cpu_seconds"]
    again = rltrain(*sweep, *sets(*method)).stdout
    assert "CPU seconds" in again and again.count("never") == 1
    assert "Too few runs" not in again
    assert rltrain_json(*sweep, *sets(*method))["trials"] == summary["trials"]


def test_a_sweep_in_which_no_run_arrives_says_so(sweep):
    shown = rltrain(*sweep, *sets("eval.target=600", "run.steps=5000")).stdout
    assert "Too few runs reached eval.target" in shown


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("unset=['eval.target']", "until 'eval.target'"),
        ("sweep.method=pbt", "cannot be used with pbt"),
        ("sweep.parameters={'eval.target'=[100, 200]}", "different targets"),
    ],
)
def test_times_that_cannot_be_ranked_are_refused(sweep, setting, cause):
    assert cause in rltrain(*sweep, *sets(setting), status=2).stderr


BUSY = """
import time
from gymnasium.envs.classic_control import CartPoleEnv

class Busy(CartPoleEnv):
    def step(self, action):
        until = time.process_time() + 0.001
        while time.process_time() < until:
            pass
        time.sleep(0.004)
        return super().step(action)
"""


def test_cpu_seconds_count_the_environment_s_process_but_not_sleep_and_survive_a_resume():
    Path("busy.py").write_text(BUSY)
    busy = [f"env={{kind='gymnasium', id='{Path('busy.py').absolute()}:Busy', count=1}}"]
    start = time.monotonic()
    paused = train("run", "a2c.toml", *busy, "run={steps=200, stop_at=100}", "eval.episodes=0")
    assert 0.1 <= paused["cpu_seconds"] < time.monotonic() - start - 0.3
    assert rltrain_json("resume", "run")["cpu_seconds"] >= paused["cpu_seconds"] + 0.1
