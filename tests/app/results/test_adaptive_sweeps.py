"""The methods whose trials follow from results: tpe and pbt."""

import json
import math
import os
import random
import shutil
import signal
import sys
import time
import tomllib
from pathlib import Path
from statistics import median

import pytest
from harness import (
    CONFIGS,
    fingerprint,
    processes_here,
    rltrain,
    rltrain_json,
    sets,
    train,
    wait_for,
)
from test_sweep import summary_of, timeless, write

SEARCH = """
seeds = 2
leaders = 2
confirm_seeds = 2
by = ["variant"]
variants = { adam = { optimizer.kind = "adam" }, rmsprop = {} }
[sweep.parameters]
"optimizer.lr" = { log = [1e-4, 3e-2] }
"algorithm.entropy" = [0, 0.01, 0.1]
"""
TPE = f"[sweep]\nmethod = 'tpe'\npython = '{sys.executable}'\n"
SWEEPS = {
    "tpe": TPE + "trials = 9\nstartup = 3\nbatch = 2" + SEARCH + "algorithm.rollout.int = [3, 9]",
    "pbt": "[sweep]\nmethod = 'pbt'\npopulation = 8\nevery = 2000" + SEARCH,
}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    homes = {method: tmp_path_factory.mktemp(method) for method in SWEEPS}
    for method, home in homes.items():
        rltrain("sweep", write(SWEEPS[method], home), "--out", home / "out")
    return {method: home / "out" for method, home in homes.items()}


def records():
    return {path: path.stat().st_mtime_ns for path in Path().glob("runs/s/trials/*/*.rung-*.json")}


@pytest.mark.parametrize("method", SWEEPS)
def test_killed_at_random_moments_it_loses_no_result_and_ends_the_same(unbroken, start, method):
    chance, seen = random.Random(0), {}
    file = write(SWEEPS[method])
    for _ in range(8):
        process, goal = start("sweep", file), len(seen) + chance.randint(1, 9)
        wait_for(lambda: len(records()) >= goal or process.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.03))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        wait_for(lambda: not processes_here())
        assert records().items() >= seen.items()
        seen = records()
    rltrain("sweep", file)
    assert records().items() >= seen.items()
    assert timeless(summary_of()) == timeless(summary_of(unbroken[method]))


@pytest.mark.parametrize("method", SWEEPS)
def test_two_processes_share_one(unbroken, start, method):
    file = write(SWEEPS[method])
    for process in [start("sweep", file, "--jobs", 1, "--json") for _ in range(2)]:
        said, errors = process.communicate()
        assert "warning" not in errors
        assert timeless(json.loads(said)) == timeless(summary_of(unbroken[method]))


@pytest.mark.parametrize("method", SWEEPS)
@pytest.mark.parametrize("has_summary", [True, False])
def test_a_lost_proposal_or_trial_comes_back(unbroken, method, has_summary):
    shutil.copytree(unbroken[method], "runs/s")
    if not has_summary:
        Path("runs/s/sweep.json").unlink()
    first, *_, last = sorted(Path("runs/s/trials").glob("*/proposal.json"))
    first.write_text('{"parameters": {}}')
    shutil.rmtree(last.parent)
    assert f"{first} is missing or damaged" in rltrain("sweep", write(SWEEPS[method])).stderr
    assert timeless(summary_of()) == timeless(summary_of(unbroken[method]))


def test_an_edited_config_of_a_proposed_trial_is_refused(unbroken):
    shutil.copytree(unbroken["pbt"], "runs/s")
    config = next(Path("runs/s/trials").glob("*/proposal.json")).with_name("config.toml")
    config.write_text(config.read_text().replace("gamma = 0.99", "gamma = 0.5"))
    assert "algorithm.gamma" in rltrain("sweep", write(SWEEPS["pbt"]), status=2).stderr


def test_tpe_gains_trials_as_if_it_had_always_had_them(unbroken):
    file = write(SWEEPS["tpe"])
    assert len(rltrain_json("sweep", file, *sets("sweep.trials=4"))["trials"]) == 8
    assert timeless(rltrain_json("sweep", file)) == timeless(summary_of(unbroken["tpe"]))
    winners = [trial for trial in summary_of()["trials"] if trial["winner"]]
    assert [[run["seed"] for run in w["confirm_runs"]] for w in winners] == [[1000001, 1000002]] * 2


@pytest.mark.parametrize(("goal", "sign"), [("max", 1), ("min", -1)])
def test_tpe_moves_towards_the_better_scores(goal, sign):
    """An untrained policy topples the pole sooner with a stronger push."""
    parameters = "[sweep.parameters]\n'env.options.force_mag' = { log = [0.01, 100] }"
    file = write(f"{TPE}trials = 30\nseeds = 1\nconfirm_seeds = 0\n{parameters}")
    summary = rltrain_json("sweep", file, *sets("run.steps=1", f"eval.goal={goal}"))
    trials = sorted(summary["trials"], key=lambda trial: trial["trial"])
    scores = [sign * trial["score"] for trial in trials]
    assert median(scores[10:]) > median(scores[:10])


def test_tpe_repeats_no_combination_and_outlives_one_that_cannot_run():
    parameters = "[sweep.parameters]\n'algorithm.gamma' = [0.5, 0.6, 0.7, 0.8, 0.9, 2]"
    file = write(f"{TPE}startup = 1\nseeds = 1\nconfirm_seeds = 0\n{parameters}")
    for _ in range(2):
        trials = rltrain_json("sweep", file, *sets("run.steps=9"))["trials"]
        assert len({trial["parameters"]["algorithm.gamma"] for trial in trials}) == len(trials) == 6
        assert "'algorithm.gamma'" in trials[-1]["runs"][0]["error"]


def test_without_optuna_the_error_says_what_to_install():
    Path("bare").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    Path("bare").chmod(0o755)
    said = rltrain("sweep", write(SWEEPS["tpe"]), *sets("sweep.python=./bare"), status=2).stderr
    assert "No module named 'optuna'" in said and "pip install optuna" in said
    assert not Path("runs").exists()


def test_pbt_replaces_the_worst_quarter_by_forks_of_the_best(unbroken):
    out = unbroken["pbt"]
    trials = {t["trial"]: t for t in summary_of(out)["trials"] if t["variant"] == "adam"}
    assert len(trials) == 8 + 4 * 2
    for rung, step in enumerate(range(2000, 9000, 2000)):
        alive = [n for n, t in trials.items() if t.get("forked_at", 0) < step <= t["budget"]]
        paths = {name: (out / "trials" / name).glob(f"seed-?.rung-{rung}.json") for name in alive}
        score = {n: sum(json.loads(p.read_text())["score"] for p in paths[n]) for n in alive}
        ordered = sorted(score.values())
        forks = [trial for trial in trials.values() if trial.get("forked_at") == step]
        assert (len(alive), len(forks)) == (8, 2)
        assert sorted(score[fork["replaces"]] for fork in forks) == ordered[:2]
        for fork in forks:
            assert score[fork["parent"]] >= ordered[-2]
            assert fork["parameters"] != trials[fork["parent"]]["parameters"]
            assert 1e-4 <= fork["parameters"]["optimizer.lr"] <= 3e-2


def test_replaced_members_show_their_steps(unbroken):
    shutil.copytree(unbroken["pbt"], "runs/s")
    header, first, *_ = rltrain("sweep", write(SWEEPS["pbt"])).stdout.splitlines()
    assert first[header.index("steps") :].startswith("9,000")


def test_a_fork_takes_a_checkpoint_and_its_config_repeats_its_lineage_bit_for_bit(unbroken):
    out = unbroken["pbt"]
    fork = max(summary_of(out)["trials"], key=lambda trial: trial.get("forked_at", 0))
    home = out / "trials" / fork["trial"]
    assert f"trials/{fork['parent']}/seed-2" in (home / "seed-2/log.txt").read_text()
    rltrain("run", home / "config.toml", "--out", "again", *sets("run.seed=2"))
    forked, again = fingerprint(home / "seed-2"), fingerprint(Path("again"))
    assert forked["checkpoints"]["last.safetensors"] == again["checkpoints"]["last.safetensors"]
    assert forked["summary"] == again["summary"]


@pytest.mark.parametrize(
    ("config", "key"), [("ppo-pendulum", "optimizer.groups.critic.lr"), ("pqn", "optimizer.lr")]
)
def test_a_fork_s_config_takes_no_ramp_from_the_optimizer_or_the_defaults(config, key):
    Path("s.toml").write_text(f"""
        extends = "{config}"
        run.steps = 2048
        env.count = 4
        algorithm.rollout = 16
        eval.episodes = 1
        [sweep]
        method = "pbt"
        population = 4
        every = 1024
        seeds = 1
        confirm_seeds = 0
        parameters."{key}".log = [1e-4, 1e-2]
    """)
    fork = next(t for t in rltrain_json("sweep", "s.toml")["trials"] if "parent" in t)
    home = Path("runs/s/trials") / fork["trial"]
    rltrain("run", home / "config.toml", "--out", "again", *sets("run.seed=1"))
    forked, again = (fingerprint(run)["checkpoints"] for run in (home / "seed-1", Path("again")))
    assert forked["last.safetensors"] == again["last.safetensors"]


def test_the_winner_s_schedule_is_its_lineage_and_fresh_seeds_follow_it(unbroken):
    out = unbroken["pbt"]
    summary = summary_of(out)
    for best in (group["best"] for group in summary["groups"]):
        lr = tomllib.loads((out / best["config"]).read_text())["optimizer"]["lr"]
        jumps = [[0, lr["from"]], *lr["then"]] if isinstance(lr, dict) else [[0, lr]]
        assert best["lineage"][-1]["trial"] == best["trial"]
        for stage in best["lineage"]:
            value = [value for step, value in jumps if step <= stage["step"]][-1]
            assert value == stage["parameters"]["optimizer.lr"]
    fresh = rltrain_json("run", out / "best.toml", *sets("run.seed=1000001"))
    assert (
        fresh["final"]["splits"]["validation"]["return"]
        == summary["trials"][0]["confirm_runs"][0]["score"]
    )


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("sweep.parameters={'network.hidden'=[[8], [9]]}", "cannot change 'network.hidden'"),
        ("sweep.parameters={'algorithm.gamma'=[0.9, 0.99]}", "cannot change 'algorithm.gamma'"),
        ("sweep.parameters={'env.options.length'=[1, 2]}", "cannot change 'env.options.length'"),
        ("sweep.parameters={'algorithm.rl_weight'=[1, 0]}", "'algorithm.rl_weight' to or from 0"),
        ("sweep.every=50", "into 2 to 100 generations"),
        ("sweep.every=10", "at least one round, which is 40 steps"),
        ("sweep.startup=3", "only for the method tpe"),
        ("run.seconds=3", "pbt counts steps"),
    ],
)
def test_what_pbt_cannot_do_is_refused_by_name(assignment, cause):
    assert cause in rltrain("sweep", write(SWEEPS["pbt"]), *sets(assignment), status=2).stderr
    assert not Path("runs").exists()


def test_a_schedule_jumps_at_its_steps_and_a_resume_may_add_jumps():
    keys = ["run.steps=400", "log.every=100", "eval.every=400", "algorithm.warmup=0"]
    jumps = "algorithm.epsilon={from=1, to=0, over=1000, then=[[200, 0.25], [300, 0.5]]}"
    train("whole", "dqn.toml", *keys, jumps)
    lines = Path("whole/metrics.jsonl").read_text().splitlines()
    logged = [json.loads(line)["epsilon"] for line in lines]
    assert math.isclose(logged[1], 0.85, abs_tol=0.01) and logged[2:] == [0.25, 0.5]

    train(
        "parts", "dqn.toml", *keys, "algorithm.epsilon={from=1, to=0, over=1000}", "run.stop_at=200"
    )
    rltrain("resume", "parts", *sets(jumps))
    assert fingerprint(Path("parts"))["summary"] == fingerprint(Path("whole"))["summary"]
    assert (
        "cannot change"
        in rltrain("resume", "parts", *sets("algorithm.epsilon.from=0.5"), status=2).stderr
    )
    past = sets("algorithm.epsilon.then=[[100, 0.5]]")
    assert "only from step 400 on" in rltrain("resume", "parts", *past, status=2).stderr
    for wrong in ("[[5, 0], [5, 1]]", "[[5, 2]]", "[5, 1]"):
        keys = sets(f"algorithm.epsilon.then={wrong}")
        assert "epsilon.then" in rltrain("inspect", CONFIGS / "dqn.toml", *keys, status=2).stderr


def test_a_resume_cannot_turn_on_a_loss():
    train("run", "navigation.toml", "run.steps=1", "algorithm.teacher_weight=0", "eval.episodes=0")
    keys = sets("algorithm.teacher_weight={from=0, then=[[1e6, 0.5]]}")
    assert "cannot turn its loss on" in rltrain("resume", "run", *keys, status=2).stderr
