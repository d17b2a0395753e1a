"""`rltrain auto`: a race of candidates, from a task's name alone."""

import json
import os
import signal
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
import rltrain as package
from harness import ROOT, SUPPORT, processes_here, results_of, rltrain, rltrain_json, sets

pytestmark = pytest.mark.usefixtures("python_on_path")
RACE = Path("race")
OWN = f"env.path=['{SUPPORT}']"


def auto(env, duration, *assignments):
    return ["auto", env, "--time", duration, "--out", RACE, *sets(*assignments)]


def candidates():
    return tomllib.loads((RACE / "auto.toml").read_text())["sweep"]["variants"]


def wait_for(pattern):
    deadline = time.monotonic() + 60
    while not any(RACE.glob(pattern)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_other_commands_take_the_winner_of_a_race():
    done = rltrain(*auto("CartPole-v1", "5s"))
    assert "warning" not in done.stderr
    summary = json.loads((RACE / "sweep.json").read_text())
    assert len(summary["trials"]) > 2
    assert f"Winner:   {summary['best']['variant']}," in done.stdout
    winner = RACE / "trials" / summary["best"]["trial"] / "seed-1"
    assert results_of(winner)["best"]["holdout"]["return"] > 200
    assert Path(rltrain("best", RACE).stdout.strip()).resolve().is_relative_to(winner.resolve())
    rltrain("eval", RACE)
    rltrain("export", RACE, "--out", "policy.c")
    rltrain("report", RACE, "--out", "race.html")
    assert all(name in Path("race.html").read_text() for name in candidates())
    again = rltrain_json("run", RACE / "best.toml", "--out", "again")
    assert again["best"]["holdout"]["return"] > 200


def test_what_the_user_sets_is_never_searched():
    rltrain(*auto("CartPole-v1", "3s", "algorithm.gamma=0.97", "network.memory=none"))
    for config in candidates().values():
        assert (config["algorithm"]["gamma"], config["network"]["memory"]) == (0.97, "none")
    assert not any("horizon" in name or "memory" in name for name in candidates())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_continues_a_race_and_no_other_does(start, number):
    words = auto("Acrobot-v1", "5s")
    process = start(*words)
    wait_for("trials/*/*.json")
    os.killpg(process.pid, number)
    output, _ = process.communicate()
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert "Leader:" in output
        rltrain("eval", RACE)
    kept = {path: path.read_bytes() for path in [RACE / "auto.toml", *RACE.glob("trials/*/*.json")]}
    assert "another ENV, --time" in rltrain(*auto("Acrobot-v1", "6s"), status=2).stderr
    summary = rltrain_json(*words)
    assert summary["status"] == "completed"
    assert not any(trial["failures"] for trial in summary["trials"])
    assert {path: path.read_bytes() for path in kept} == kept
    assert rltrain_json(*words) == summary


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stop_in_the_first_slice_costs_no_candidate(start, number):
    keys = "run.seed=7", "eval.episodes=5"
    process = start(*auto("Acrobot-v1", "4s", *keys))
    wait_for("trials/0000/seed-7/config.toml")
    os.killpg(process.pid, number)
    process.communicate()
    summary = rltrain_json(*auto("Acrobot-v1", "4s", *reversed(keys)))
    assert not any(trial["failures"] for trial in summary["trials"])
    assert tomllib.loads((RACE / "best.toml").read_text())["run"]["seed"] == 7


def test_an_environment_that_fails_ends_the_race_until_it_is_mended():
    words = auto("flawed_envs:Doomed", "6s", OWN, f"env.options.race='{RACE.absolute()}'")
    assert "RuntimeError: it broke" in rltrain(*words, status=1).stderr
    (RACE / "mended").touch()
    assert not any(trial["failures"] for trial in rltrain_json(*words)["trials"])


def test_the_winner_ends_alone_on_all_cores():
    summary = rltrain_json(*auto("CartPole-v1", "5s", "sync.timeout=600"))
    first, *others = summary["trials"]
    assert all(len(trial["rung_scores"]) <= len(first["rung_scores"]) - 2 for trial in others)
    cores = min(len(os.sched_getaffinity(0)), 8)
    assert (
        results_of(RACE / "trials" / first["trial"] / "seed-1")["config"]["run"]["threads"] == cores
    )
    assert tomllib.loads((RACE / "best.toml").read_text())["run"]["threads"] == cores


@pytest.mark.parametrize("setting", ["run.threads=1", "sync.workers=2", "network.backend=torch"])
def test_the_winner_gets_no_threads_where_the_user_rules_them_out(setting):
    summary = rltrain_json(*auto("CartPole-v1", "2s", setting))
    assert not any(trial["failures"] for trial in summary["trials"])
    assert tomllib.loads((RACE / "best.toml").read_text())["run"].get("threads", 1) == 1


def test_the_runner_up_wins_if_the_leader_fails(start):
    Path("two.toml").write_text(
        'extends = "ppo"\n'
        '[sweep]\nmethod = "race"\nseconds = 8\nseeds = 1\nrungs = 2\nleaders = 1\n'
        "parameters.optimizer.lr = [1e-3, 1e-9]\n"
    )
    process = start("sweep", "two.toml", "--out", RACE)
    while process.poll() is None:  # A run that is killed three times has failed.
        for pid in processes_here():
            with suppress(OSError):  # It has ended.
                if b"\0resume\0" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
    assert process.returncode == 0
    summary = json.loads((RACE / "sweep.json").read_text())
    leader, runner_up = summary["trials"]
    assert (leader["failures"], leader["winner"], runner_up["winner"]) == (1, False, True)
    assert runner_up["trial"] in str(Path(rltrain("best", RACE).stdout.strip()).resolve())


def test_training_returns_break_a_tie():
    Path("two.toml").write_text(
        'extends = "ppo"\neval.max_steps = 5\n'  # Every evaluation returns 5.
        '[sweep]\nmethod = "race"\nseconds = 4\nseeds = 1\nrungs = 2\nleaders = 1\n'
        "parameters.optimizer.lr = [1e-9, 1e-3]\n"
    )
    summary = rltrain_json("sweep", "two.toml", "--out", RACE)
    assert [trial["rung_scores"][0] for trial in summary["trials"]] == [5, 5]
    assert summary["best"]["parameters"] == {"optimizer.lr": 1e-3}


def test_episodes_that_a_good_policy_never_ends_are_cut():
    done = rltrain(*auto("flawed_envs:Tightrope", "6s", OWN))
    cut = next(iter(candidates().values()))["eval"]["max_steps"]
    assert cut < 100_000
    assert "eval.max_steps" in done.stderr
    assert json.loads((RACE / "sweep.json").read_text())["best"]["score"] == cut


def test_slow_steps_leave_one_candidate():
    assert "with no race" in rltrain(*auto("flawed_envs:Slow", "4s", OWN)).stderr
    assert len(candidates()) == 1
    rltrain("eval", RACE, "--trust")


@pytest.mark.parametrize(
    "env", ["TicTacToe-v0", "agent_envs:Relay", ROOT / "examples/mujoco/quadruped.xml"]
)
def test_games_teams_and_robots_get_a_policy(env):
    summary = rltrain_json(*auto(env, "4s", *[OWN] * (env == "agent_envs:Relay")))
    assert summary["status"] == "completed"
    rltrain("eval", RACE, "--trust", "--episodes", 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (auto("CartPole-v1", "soon"), "--time soon"),
        (auto("CartPole-v1", "0"), "--time 0"),
        (auto("CartPole-v1", "5s", "run.steps=10"), "auto sets 'run.steps'"),
        (auto("CartPole-v1", "5s", "algorithm.gama=0.9"), "algorithm.gama"),
        (auto("CartPole-v1", "5s", "algorithm.kind=foo"), "'algorithm.kind' cannot be"),
        (auto("CartPole-v1", "5s", "eval.episodes=0"), "eval.episodes"),
    ],
)
def test_a_wrong_call_makes_nothing(words, cause):
    assert cause in rltrain(*words, status=2).stderr
    assert not RACE.exists()


def test_python_races_a_class_that_no_file_defines(monkeypatch):
    monkeypatch.syspath_prepend(SUPPORT)
    from flawed_envs import Cue

    class Contrary(Cue):
        def outcome(self, action):
            return float(action != self.cue), False

    run = package.auto(Contrary, time=8, out=RACE, progress=False)
    assert run.results["best"]["holdout"]["return"] == 10
    assert package.load(RACE).predict([1.0])[0] == 0
    with pytest.raises(package.UsageError, match="cannot be an instance"):
        package.auto(Cue())
    with pytest.raises(package.UsageError, match="--time 0"):
        package.auto(Contrary, time=0)
    assert not any(Path("runs").iterdir())
