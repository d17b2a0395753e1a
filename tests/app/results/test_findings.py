"""The baseline, the interval and the findings of a finished run."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from harness import SUPPORT, fingerprint, results_of, rltrain, rltrain_json, sets, train
from scipy import stats

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
QUICK = (
    "algorithm={rollout=32, epochs=4, gamma=0.9}",
    "optimizer.lr=3e-3",
    "run.steps=8000",
    "eval.every=1000",
)


def task(name, *assignments):
    env = f"env={{kind='gymnasium', id='flawed_envs:{name}', path=['{SUPPORT}'], count=4}}"
    return ["ppo", *sets(env, "env.normalize_rewards=true", *QUICK, *assignments)]


def topics(results):
    return [finding["topic"] for finding in results["findings"]]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("Cue", []),
        ("Exit", []),
        ("Brake", ["one_action"]),
        ("Trip", ["ends_early"]),
        ("Quit", ["ends_early"]),
        ("Lucky", []),
        ("Fixed", ["same_episodes"]),
    ],
)
def test_each_flaw_has_its_finding_in_the_results_and_the_summary(name, found):
    summary = rltrain("run", *task(name), "--out", RUN).stdout
    assert topics(results_of(RUN)) == found
    lines = [line for line in summary.splitlines() if line.startswith("Finding:")]
    assert lines == [f"Finding:  {each['detail']}" for each in results_of(RUN)["findings"]]


def test_a_policy_at_chance_is_no_better_than_random():
    assert "no_better_than_random" in topics(rltrain_json("run", *task("Blind")))


def test_a_run_that_stops_as_it_learns_is_still_improving():
    keys = "env.id=Pendulum-v1", "eval.every=2000", "optimizer.lr=1e-3"
    assert topics(train("short", "ppo-pendulum.toml", *keys, "run.steps=24000")) == [
        "still_improving"
    ]
    assert topics(train("long", "ppo-pendulum.toml", "run.steps=600_000")) == []


def test_the_summary_gives_the_interval_the_baseline_and_the_endings():
    summary = rltrain("run", "ppo", "--out", RUN, *sets("run.steps=3000")).stdout
    results = results_of(RUN)
    best = results["best"]
    played = rltrain_json("eval", RUN, "--split", "holdout")
    returns, (low, high) = played["returns"], best["interval"]
    student = stats.t.interval(0.95, len(returns) - 1, np.mean(returns), stats.sem(returns))
    assert played["interval"] == best["interval"]
    assert low <= student[0] + 0.01 and student[1] - 0.01 <= high < low + 2 * np.ptp(student)
    assert f"(95% interval {low:.1f} to {high:.1f})" in summary
    assert 15 < results["baseline"]["return"] < 30  # CartPole's random play lasts 22 steps.
    assert f"Random:   return {results['baseline']['return']:.1f} on" in summary
    assert best["terminated"] == np.mean(np.array(returns) < 500)
    assert f"Episodes: 20, of {best['holdout']['length']:.1f} steps on average;" in summary


def test_cheap_episodes_are_held_out_in_numbers_and_training_is_the_same():
    keys = "env.id=MountainCar-v0", "run.steps=1e6"
    many = train(RUN, "cheap-steps.toml", *keys)
    few = train("few", "cheap-steps.toml", *keys, "eval.holdout_episodes=7")
    assert 100 <= many["best"]["episodes"] <= 250 and few["best"]["episodes"] == 7
    for run, results in ((RUN, many), ("few", few)):
        assert rltrain_json("eval", run, "--split=holdout")["metrics"] == results["best"]["holdout"]
    assert fingerprint(RUN)["checkpoints"] == fingerprint(Path("few"))["checkpoints"]
    dotted = rltrain_json("eval", f"{RUN}/checkpoints/./best.safetensors", "--split=holdout")
    assert dotted["episodes"] == many["best"]["episodes"]
    shutil.copy(RUN / "checkpoints/best.safetensors", "alone.safetensors")
    assert rltrain_json("eval", "alone.safetensors", "--split=holdout")["episodes"] == 20


def test_random_play_takes_no_more_steps_than_one_evaluation():
    """Random episodes last about 14 steps, and the policy's 3."""
    keys = "eval={every=8000, holdout_episodes=20, splits.validation.options.diary='diary'}"
    results = rltrain_json("run", *task("Exit", keys))
    (evaluation,) = results["evaluations"]
    assert evaluation["metrics"]["length"] == 3 and results["best"]["step"] == results["steps"]
    assert 1 <= results["baseline_episodes"] < 20
    assert 2 * 60 < len(Path("diary").read_text()) <= 3 * 60


def test_a_run_is_kept_if_random_play_breaks_the_environment():
    keys = "eval={every=8000, splits.validation.options.is_fragile=true}"
    done = rltrain("run", *task("Fragile", keys), "--out", RUN)
    assert "no baseline" in done.stderr and "it broke" in done.stderr
    assert (results_of(RUN)["status"], results_of(RUN)["baseline"]) == ("completed", None)


def test_init_sizes_evaluation_to_a_short_budget():
    def evaluation(*assignments):
        text = rltrain("init", "Pendulum-v1", *sets(*assignments)).stdout
        return tomllib.loads(text).get("eval", {})

    short = evaluation("run.steps=20_000")
    assert short["every"] == 5000 and 5 <= short["episodes"] < 20
    assert evaluation("run.steps=20_000", "eval.episodes=9") == {"every": 5000, "episodes": 9}
    assert evaluation("run.steps=1e8") == {}


def test_eval_and_export_take_the_run_as_a_plain_argument(finished):
    assert rltrain_json("eval", finished) == rltrain_json("eval", "--checkpoint", finished)
    assert rltrain_json("export", finished, "--out", "policy.c")["out"] == "policy.c"
    assert "rltrain eval runs/mine" in rltrain("eval", status=2).stderr
    rltrain("eval", finished, "--checkpoint", finished, status=2)
