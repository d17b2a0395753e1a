"""What one agent has, several agents have too."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CONFIGS,
    ROOT,
    SUPPORT,
    agent_env,
    fingerprint,
    metrics_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
)

pytestmark = pytest.mark.usefixtures("python_on_path")
NIM = ROOT / "examples/c/nim.toml"
QUICK = ["algorithm={rollout=16, gamma=0}", "env.count=4", "eval={every=100_000, episodes=10}"]
PUPILS = [*agent_env("Pupils"), *QUICK]


def plugin(source, old="", new=""):
    """Compiles the source, and returns the assignment that names the library."""
    assert old in source.read_text()
    Path("mine.c").write_text(source.read_text().replace(old, new))
    flags = ["-shared", "-fPIC", "-I", ROOT / "include", "mine.c", "-o", "mine.so"]
    subprocess.run(["cc", *flags], check=True)
    return "env.library=mine.so"


def held_out(results):
    return results["final"]["holdout"]


@pytest.mark.parametrize("name", ["Pupils", "PupilsInTurns"])
@pytest.mark.parametrize("weight", ["teacher_weight", "student_weight"])
def test_agents_learn_from_their_teachers_alone(name, weight):
    imitation = f"algorithm={{rl_weight=0, {weight}=1}}"
    results = train("run", "ppo.toml", *agent_env(name), *QUICK, imitation, "run.steps=3000")
    assert held_out(results)["return"] == 4


def test_check_plays_the_teachers():
    imitating = [*PUPILS, "algorithm.student_weight=1"]
    checked = rltrain_json("check", CONFIGS / "ppo.toml", *sets(*imitating))
    assert checked["players"]["teacher"]["return"] == 4 > checked["players"]["random"]["return"]


def test_teachers_are_read_only_for_imitation():
    one_pupil = [*agent_env("OnePupil"), *QUICK, "run.steps=100"]
    assert train("run", "ppo.toml", *one_pupil)["status"] == "completed"
    imitating = sets(*one_pupil, "algorithm.student_weight=1")
    error = rltrain("run", CONFIGS / "ppo.toml", *imitating, status=1).stderr
    assert "for right, info has no teacher_action" in error


def test_metrics_count_no_info_from_before_an_agent_s_first_action():
    settings = [*agent_env("PupilsInTurns"), *QUICK, "env.metrics.one='sum'", "run.steps=100"]
    assert held_out(train("run", "ppo.toml", *settings))["one"] == 4


def test_a_curriculum_and_a_draw_reach_the_environment_through_its_wrapper():
    settings = ["env.wrappers=['agent_envs:Forwarding']", "env.metrics={pay='last', level='last'}"]
    settings += ["env.curriculum.pay={from=1.0, to=3.0}", "env.randomize.level=[10.0, 20.0]"]
    results = train("run", "ppo.toml", *PUPILS, *settings, "run.steps=2000", "log.every=200")
    lines = metrics_of(Path("run"))
    pay = [line["episode_pay"] for line in lines]
    assert pay == sorted(pay) and pay[0] < 1.3 and pay[-1] > 2.5
    levels = {line["episode_level"] for line in lines}
    assert len(levels) == len(lines) and all(10 < level < 20 for level in levels)
    assert (held_out(results)["pay"], held_out(results)["level"]) == (3, 0)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.parametrize("key", ["answer", "last_answer"])
def test_agents_predict_info_even_if_only_their_last_step_has_it(algorithm, key):
    task = f"algorithm.auxiliary.guess={{target='info.{key}', weight=10}}"
    settings = [task, "run.steps=4000", "log.every=500", "optimizer.lr=3e-3", "eval.episodes=0"]
    if algorithm == "dqn":
        settings.append("algorithm={rollout=1, warmup=100, updates=2}")
    train("run", f"{algorithm}.toml", *PUPILS, *settings)
    # Ignoring the observation would leave 2/3.
    assert metrics_of(Path("run"))[-1]["auxiliary_guess"] < 0.02


def test_a_policy_whose_agents_never_give_an_auxiliary_target_is_named():
    policies = "agents.policies={told=['left'], untold=['right']}"
    task = "algorithm.auxiliary.guess.target='info.answer'"
    settings = sets(*agent_env("OnePupil"), *QUICK, policies, task, "run.steps=4000")
    said = rltrain("run", "ppo.toml", *settings).stderr
    assert said.count("has given info.answer") == 1 and "the policy 'untold' has given" in said


def test_delay_slows_a_game_and_threads_change_nothing():
    game = ["run.steps=2000", "env.count=8", "algorithm.rollout=10", "eval.episodes=4"]
    train("plain", "self-play.toml", *game)
    start = time.monotonic()
    train("slow", "self-play.toml", *game, "env.delay.seconds=2e-4", "run.threads=2")
    assert time.monotonic() - start > 2000 * 2e-4
    assert fingerprint(Path("slow")) == fingerprint(Path("plain"))


def test_a_recording_has_each_agent_s_own_episodes_and_can_be_cloned():
    train("expert", "ppo.toml", *PUPILS, "algorithm.student_weight=1", "run.steps=3000")
    rltrain(
        "eval", "--checkpoint", "expert", "--trust", "--episodes", 30, "--record", "a.safetensors"
    )
    data = tensors_of("a.safetensors")
    assert np.flatnonzero(data["terminals"]).tolist() == list(range(3, 2 * 30 * 4, 4))
    assert (data["actions"] == data["observations"]).all()

    clone = ["algorithm.kind=bc", "data.path=a.safetensors", "run.steps=300", "eval.episodes=10"]
    Path("empty.toml").write_text("run.seed = 1")
    results = rltrain_json("run", "empty.toml", *sets(*agent_env("Pupils"), *clone))
    assert held_out(results)["return"] == 4


def test_each_policy_is_recorded_and_learns_from_its_own_file():
    crew = [*agent_env("Crew"), "agents.policies={picker=['picker_*'], pilot=['pilot']}"]
    train("crew", "ppo.toml", *crew, *QUICK, "run.steps=100")
    record = ["eval", "--checkpoint", "crew", "--trust", "--record"]
    assert "choose one with --policy" in rltrain(*record, "a.safetensors", status=2).stderr
    for name in ("picker", "pilot"):
        rltrain(*record, f"{name}.safetensors", "--policy", name)
    picker, pilot = (tensors_of(f"{name}.safetensors")["rewards"] for name in ("picker", "pilot"))
    assert len(picker) == 2 * len(pilot)

    Path("clone.toml").write_text("algorithm.kind = 'bc'\nrun.steps = 20\neval.episodes = 0")
    clone = ["run", "clone.toml", *sets(*crew), "--set"]
    error = rltrain(*clone, "data.path=pilot.safetensors", status=2).stderr
    assert "no file has steps for the policy 'picker'" in error
    rltrain(*clone, "data.path=['pilot.safetensors', 'picker.safetensors']", "--out", "clone")
    assert {"cloning_loss_picker", "cloning_loss_pilot"} <= metrics_of(Path("clone"))[-1].keys()


def test_a_game_s_replay_starts_from_a_recording_against_an_opponent():
    train("game", "self-play.toml", "run.steps=100", "eval.episodes=20")
    rltrain("eval", "--checkpoint", "game", "--record", "games.safetensors")
    assert tensors_of("games.safetensors")["terminals"].sum() == 20  # Not the opponent's moves.
    settings = ["env={id='TicTacToe-v0', count=1}", "run.steps=1", "eval.episodes=0"]
    train("dqn", "dqn.toml", *settings, "data={path='games.safetensors', use='prefill'}")
    state = tensors_of("dqn/checkpoints/last.safetensors")
    held = sum(state[f"workers.0.learner.replay.{seat}.size"] for seat in (0, 1))
    assert held >= len(tensors_of("games.safetensors")["rewards"])


def test_a_plug_in_s_game_is_checked_and_learned():
    library = plugin(ROOT / "examples/c/nim.c")
    findings = rltrain_json("check", NIM, *sets(library))["findings"]
    assert {"topic": "agents", "verdict": "ok", "detail": "2 that act in turn"} in findings
    results = rltrain_json("run", NIM, *sets(library, "run.steps=40_000"))
    assert held_out(results)["win"] > 0.9


@pytest.mark.parametrize("wrappers", ["action_repeat=2, frame_stack=2", "time_limit=3"])
def test_a_plug_in_s_game_resumes_bit_for_bit_inside_wrappers(wrappers):
    settings = [plugin(ROOT / "examples/c/nim.c"), f"env={{{wrappers}}}", "run.steps=3000"]
    settings += ["algorithm.rollout=5", "eval={every=1000, episodes=4}", "self_play.every=500"]
    rltrain("run", NIM, "--out", "whole", *sets(*settings))
    rltrain("run", NIM, "--out", "parts", *sets(*settings, "run.stop_at=1700"))
    rltrain("resume", "parts")
    assert fingerprint(Path("parts")) == fingerprint(Path("whole"))


def test_a_time_limit_in_mid_repeat_gives_every_agent_the_next_episode_s_first_turn():
    # Agent a must say its bit, so it chooses anew whenever that changes. b and c go on repeating.
    library = plugin(SUPPORT / "team_batch.c", "#include", "#define MASKED\n#include")
    settings = ["env.kind=plugin", library, "env={id='team', action_repeat=2, time_limit=1}"]
    settings += ["agents.policies={a=['a'], bc=['b', 'c']}", "run.steps=3000", "log.every=500"]
    train("run", "ppo.toml", *settings, *QUICK)
    assert all("policy_loss_bc" in line for line in metrics_of(Path("run")))


def test_a_batch_plug_in_s_team_learns_on_threads():
    library = plugin(SUPPORT / "team_batch.c")
    settings = ["env.kind=plugin", library, "env.id=team", "run={steps=5000, threads=2}"]
    assert held_out(train("run", "ppo.toml", *settings, *QUICK))["return"] == 4


@pytest.mark.parametrize(
    ("source", "old", "new", "cause"),
    [
        ("nim.c", '"second"}', '"first"}', "agent 1 has no name of its own"),
        ("nim.c", "player != nim->mover;", "1;", "no agent that can act"),
        ("nim.c", "terminated = 1;", "terminated = player != nim->mover;", "no termination"),
        ("team_batch.c", "= ends ?", "= ends && agent ?", "must end together"),
    ],
)
def test_a_plug_in_that_breaks_the_contract_is_named(source, old, new, cause):
    folder = ROOT / "examples/c" if source == "nim.c" else SUPPORT
    settings = ["env.kind=plugin", plugin(folder / source, old, new), "env.id=mine"]
    assert cause in rltrain("run", CONFIGS / "ppo.toml", *sets(*settings), status=1).stderr
