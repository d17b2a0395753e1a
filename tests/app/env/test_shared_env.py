"""`eval.share_env`, and how many processes and copies a run starts."""

import re
from pathlib import Path

import pytest
from harness import SUPPORT, fingerprint, results_of, rltrain, rltrain_json, sets, train
from resumable_envs import events

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
PATH = f"env.path=['{SUPPORT}']"
SHARED = [
    "env={kind='gymnasium', id='resumable_envs:Machine', count=1, options.length=23}",
    PATH,
    "run.steps=200",
    "algorithm={rollout=10, minibatch=10, epochs=1}",
    "eval={share_env=true, every=50, episodes=2}",
]


def episode_lengths():
    """Of each episode that took a step; negative if it was cut short."""
    letters = "".join({"step": "s", "end": "e"}.get(event, " ") for event in events())
    return [len(run) if run.endswith("e") else -len(run) for run in re.findall("s*e|s+", letters)]


def check_made_once():
    assert [event for event in events() if event in ("open", "close")] == ["open", "close"]
    Path("events").unlink()


def test_evaluations_wait_for_the_end_of_an_episode():
    results = train(RUN, "ppo.toml", *SHARED)
    steps = [evaluation["step"] for evaluation in results["evaluations"]]
    assert len(steps) == 4 and all(step % 23 == 0 for step in steps[:-1])
    assert all(50 * i <= step < 50 * (i + 1) for i, step in enumerate(steps, 1))
    # Only the run's end cuts an episode short.
    assert [length for length in episode_lengths() if length != 23] == [-(steps[-1] % 23)]
    assert results["best"]["holdout"]["length"] == 23
    check_made_once()


def test_episodes_that_always_end_early_in_a_round_are_evaluated_too():
    results = train(RUN, "ppo.toml", *SHARED, "env.options={length=10, first_length=2}")
    assert len(results["evaluations"]) == 4
    assert {length for length in episode_lengths() if length > 0} == {2, 10}


def test_a_run_without_evaluation_may_become_shared_and_a_second_copy_is_refused():
    unshared = [*SHARED[:-1], "eval.count=1"]
    errors = rltrain("run", "ppo", *sets(*unshared), status=1).stderr
    assert "set eval.share_env = true" in errors
    train(RUN, "ppo.toml", *SHARED[:-1], "eval.episodes=0", "run.stop_at=30")
    resumed = rltrain("resume", RUN, *sets("eval={share_env=true, count=1}"))
    assert "eval.share_env forbids repeating" in resumed.stderr
    words = ["eval", "--checkpoint", RUN / "checkpoints/last.safetensors", "--trust"]
    assert "a second copy" in rltrain(*words, "--episodes=1", "--video=a.gif", status=2).stderr


@pytest.mark.parametrize("name", ["Machine", "machine"])
def test_init_and_check_make_one_copy(name):
    words = sets(PATH, "eval.share_env=true")
    rltrain("init", f"resumable_envs:{name}", "--out", "own.toml", *words)
    check_made_once()
    findings = rltrain_json("check", "own.toml")["findings"]
    assert "forbids repeating" in next(x["detail"] for x in findings if x["topic"] == "saving")
    check_made_once()


def test_a_resume_repeats_no_action():
    train(RUN, "ppo.toml", *SHARED, "eval.episodes=0", "run.stop_at=30")
    Path("events").unlink()
    assert "eval.share_env forbids repeating" in rltrain("resume", RUN).stderr
    assert sum(map(abs, episode_lengths())) == results_of(RUN)["steps"] - 30


@pytest.mark.parametrize(
    "env", ["id='resumable_envs:Saved-v0'", "id='resumable_envs:SavedCrowd', kind='pettingzoo'"]
)
def test_with_a_state_dict_it_resumes_exactly(env):
    assignments = [*SHARED[1:], "env={kind='gymnasium', count=1}", f"env={{{env}}}"]
    train("whole", "ppo.toml", *assignments)
    train(RUN, "ppo.toml", *assignments, "run.stop_at=50")
    assert "restart" not in rltrain("resume", RUN).stderr
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_a_sweep_runs_one_at_a_time():
    seeds = "sweep={seeds=3, confirm_seeds=0}"
    summary = rltrain_json("sweep", "ppo", "--out", "sweep", "--jobs=3", *sets(*SHARED, seeds))
    assert [run.get("error") for run in summary["trials"][0]["runs"]] == [None] * 3


@pytest.mark.parametrize(
    ("assignment", "conflict"),
    [
        ("env.count=2", "env.count above 1"),
        ("sync.workers=2", "several workers"),
        ("eval.splits.other.time_limit=5", "eval.splits"),
        ("env.randomize.wind=[0.0, 1.0]", "env.train_wrappers, env.randomize"),
    ],
)
def test_what_needs_a_second_copy_is_refused_before_the_first(assignment, conflict):
    errors = rltrain("run", "ppo", *sets(*SHARED, assignment), status=2).stderr
    assert f"an instance cannot be used with {conflict}" in errors
    assert not Path("events").exists()


def test_a_run_starts_two_interpreters_together_and_makes_no_spare_copy():
    Path("slow.py").write_text(
        """import os, time
from pathlib import Path
from resumable_envs import Walk, note
note("import")
Path(f"{os.getpid()}.importing").touch()
deadline = time.monotonic() + 30
while len(list(Path().glob("*.importing"))) < 2:
    assert time.monotonic() < deadline
    time.sleep(0.01)
time.sleep(2.5)
class Slow(Walk):
    def __init__(self):
        super().__init__()
        note("open")
"""
    )
    env = f"env={{kind='gymnasium', id='slow.py:Slow', count=2, path=['.', '{SUPPORT}']}}"
    errors = rltrain("run", "ppo", *sets(env, "run.steps=1", "eval.count=3")).stderr
    assert events() == ["import"] * 2 + ["open"] * 5
    assert errors.count("waiting for Python to start") == 1
