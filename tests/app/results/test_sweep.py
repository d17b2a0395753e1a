import csv
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    ROOT,
    on_terminal,
    processes_here,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    wait_for,
)
from scipy.stats import trim_mean

BASE = f"""
extends = "{CONFIGS / "a2c.toml"}"
run.steps = 9000
network.hidden = [16]
eval = {{ every = 900, episodes = 4 }}
"""
HALVING = """
[sweep]
method = "halving"
trials = 9
seeds = 4
leaders = 2
confirm_seeds = 3
by = ["variant"]
[sweep.parameters]
"optimizer.lr" = { log = [1e-4, 3e-2] }
algorithm.rollout = { int = [3, 9] }
algorithm.gamma = [0.9, 0.99]
[sweep.variants]
adam = { optimizer.kind = "adam" }
rmsprop = {}
"""
GRID = "[sweep]\nseeds = 2\nconfirm_seeds = 0\n[sweep.parameters]\n"


def write(text, directory=Path()):
    (directory / "s.toml").write_text(BASE + text)
    return directory / "s.toml"


def timeless(value):
    if isinstance(value, dict):
        return {k: timeless(v) for k, v in value.items() if k not in ("seconds", "directory")}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def summary_of(directory="runs/s"):
    return json.loads(Path(directory, "sweep.json").read_text())


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    home = tmp_path_factory.mktemp("sweep")
    rltrain("sweep", write(HALVING, home), "--out", home / "out")
    return home / "out"


def test_halving_promotes_the_best_and_fresh_seeds_pick_the_winner(unbroken):
    summary = summary_of(unbroken)
    for index, group in enumerate(summary["groups"]):
        trials = [trial for trial in summary["trials"] if trial["group"] == index]
        assert [trial["budget"] for trial in trials] == [9000] * 2 + [3000] + [1000] * 6

        def first_rung(trial):
            records = (unbroken / "trials" / trial["trial"]).glob("seed-?.rung-0.json")
            return trim_mean([json.loads(path.read_text())["score"] for path in records], 0.25)

        assert min(map(first_rung, trials[:3])) >= max(map(first_rung, trials[3:]))
        for trial in trials:
            scores = [run["score"] for run in trial["runs"]]
            assert trial["score"] == pytest.approx(trim_mean(scores, 0.25))
        winner, other = trials[:2]
        assert winner["confirmed"] >= other["confirmed"]
        assert group["best"]["trial"] == winner["trial"]
        assert not {r["seed"] for r in winner["confirm_runs"]} & {r["seed"] for r in winner["runs"]}
        config = tomllib.loads((unbroken / group["best"]["config"]).read_text())
        assert config["optimizer"]["lr"] == winner["parameters"]["optimizer.lr"]
        assert config["optimizer"]["kind"] == group["by"]["variant"]


def test_the_winner_can_be_trained_and_evaluated(unbroken):
    winner = summary_of(unbroken)["trials"][0]
    survivor = results_of(unbroken / "trials" / winner["trial"] / "seed-1")
    assert winner["runs"][0]["score"] == survivor["best"]["value"]
    assert rltrain_json("run", unbroken / "best.toml")["best"] == survivor["best"]
    best = rltrain("best", unbroken).stdout.strip()
    assert f"/trials/{winner['trial']}/" in best
    highest = max(run["score"] for run in winner["runs"] + winner["confirm_runs"])
    assert rltrain_json("eval", "--checkpoint", best)["metrics"]["return"] == highest
    with (unbroken / "trials.csv").open() as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == [
            trial["score"] for trial in summary_of(unbroken)["trials"]
        ]


def test_a_sweep_killed_at_random_moments_ends_the_same(start, unbroken):
    moments = random.Random(0)
    stops = 0
    while True:
        process = start("sweep", write(HALVING))
        time.sleep(moments.uniform(0, 0.08 + stops / 400))
        process.send_signal(moments.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        if process.wait() == 0:
            break
        assert process.returncode in (-9, -15, 143), process.stderr.read()
        stops += 1
    assert stops > 3
    assert timeless(summary_of()) == timeless(summary_of(unbroken))


def test_a_run_that_ends_as_its_sweep_is_stopped_is_recorded(start):
    one_slow_round = sets("run.steps=1", "env={count=1, delay.seconds=0.1}")
    words = ["sweep", write(f"{GRID}optimizer.lr = [1e-3]"), "--jobs", 1, *one_slow_round]
    process, run = start(*words), Path("runs/s/trials/0000/seed-1")
    wait_for((run / "results.json").exists)
    time.sleep(0.1)
    process.send_signal(signal.SIGTERM)
    process.wait()
    assert "warning" not in rltrain(*words).stderr


def test_processes_share_a_sweep_and_take_over_from_a_dead_one(start, unbroken):
    file = write(HALVING)
    first, second, doomed = (start("sweep", file, "--jobs", "1") for _ in range(3))
    wait_for(lambda: len(list(Path().glob("runs/s/trials/*/*.json"))) > 10)
    doomed.kill()
    assert (first.wait(100), second.wait(100)) == (0, 0)
    assert timeless(summary_of()) == timeless(summary_of(unbroken))


def test_under_mpiexec_runs_are_not_ranks_and_none_is_done_twice():
    rltrain("sweep", write(GRID + '"optimizer.lr" = [1e-3, 2e-3, 3e-3]'), ranks=2)
    logs = [path.read_text() for path in Path().glob("runs/s/trials/*/seed-*/log.txt")]
    assert [log.count("Trained") for log in logs] == [1] * 6


def test_raising_trials_and_seeds_extends_the_sweep():
    file = write(HALVING)
    rltrain("sweep", file, *sets("sweep={method='random', trials=3, seeds=2}"))
    done = {path: path.stat().st_mtime_ns for path in Path().glob("runs/s/trials/*/*/results.json")}
    more = sets("sweep={method='random', trials=6, seeds=3}")
    extended = rltrain_json("sweep", file, *more)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    assert timeless(extended) == timeless(rltrain_json("sweep", file, *more, "--out", "at-once"))


@pytest.mark.parametrize("change", ["run.steps=5", "sweep.seeds=3", "sweep.reduction=2"])
def test_a_changed_sweep_is_refused_by_key(unbroken, change):
    before = summary_of(unbroken)
    refused = rltrain("sweep", write(HALVING), "--out", unbroken, *sets(change), status=2)
    assert f"differs in {change.split('=')[0]}" in refused.stderr
    assert summary_of(unbroken) == before


def test_a_dry_run_lists_what_will_run_and_never_a_trial_twice():
    file = write(GRID + 'network.hidden = [[4], [4, 4]]\n"algorithm.gamma" = [0.5, 0.6, 0.7]')
    grid = rltrain_json("sweep", file, "--dry-run")["trials"]
    drawn = rltrain_json("sweep", file, "--dry-run", *sets("sweep.method=random"))["trials"]
    assert len(grid) == 6
    assert sorted(str(t["parameters"]) for t in drawn) == sorted(str(t["parameters"]) for t in grid)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "text, cause",
    [
        ('"algorithm.gamma" = [0.9, 1.5]', "s.toml:10:27: 'algorithm.gamma' must be"),
        ('"optimizer.learning_rate" = [1]', "did you mean 'lr'?"),
        ('"optimizer.lr" = { log = [1e-4, 1] }', "a grid or `by` needs a list"),
        ('"optimizer.lr" = { log = [0, 1] }', "above 0"),
        ('"optimizer.lr" = 0.1', "values to try"),
        ('"run.seed" = [1, 2]', "use sweep.seeds"),
        ('"eval.metric" = ["return", "length"]', "scored alike"),
        ('"env.count" = [1, 1e8]\n"algorithm.rollout" = [999]', "too large"),
    ],
)
def test_a_bad_trial_is_refused_before_any_runs(text, cause):
    assert cause in rltrain("sweep", write(GRID + text), status=2).stderr
    assert not Path("runs").exists()


def test_a_variant_takes_dotted_and_nested_keys_and_duplicate_trials_are_refused():
    file = write(
        GRID
        + '[sweep.variants]\na = { "optimizer.lr" = 0.5, optimizer.decay = 0.9 }\n'
        + "b.optimizer.decay = 0.9"
    )
    rltrain("sweep", file)
    optimizer = results_of(Path("runs/s/trials/0000/seed-1"))["config"]["optimizer"]
    assert (optimizer["lr"], optimizer["decay"]) == (0.5, 0.9)
    assert "same config" in rltrain("sweep", file, *sets("optimizer.lr=1"), status=2).stderr


def test_compare_counts_neither_paused_runs_nor_copies(unbroken):
    shutil.copytree(unbroken, "copy")
    groups = rltrain_json("compare", unbroken, "copy")["groups"]
    assert [group["runs"] for group in groups] == [{"completed": 7}] * 4 + [{"paused": 4}] * 14


def test_a_trial_that_two_sweeps_share_counts_in_each():
    for name, rates in (("wide", "[1e-5, 3e-3]"), ("narrow", "[1e-5]")):
        rltrain("sweep", write(f"{GRID}optimizer.lr = {rates}"), "--out", name)
    assert summary_of(Path("wide"))["trials"][0]["parameters"]["optimizer.lr"] == 3e-3

    def runs_by_path(*words):
        groups = rltrain_json("compare", *words, "--by", "path")["groups"]
        return {group["settings"]["path"]: group["runs"]["completed"] for group in groups}

    for paths in (["wide", "narrow"], ["narrow", "wide"]):
        assert runs_by_path(*paths) == {"wide": 4, "narrow": 2}
        assert runs_by_path(*paths, "--winners") == {"wide": 2, "narrow": 2}


def test_an_extended_sweep_has_no_winner_until_it_ends(start):
    rltrain("sweep", write(GRID))
    process = start("sweep", "s.toml", *sets("sweep.seeds=5000"))
    wait_for(lambda: summary_of()["status"] == "running")
    process.terminate()
    assert process.wait(60) == 143
    assert not Path("runs/s/best.toml").exists()
    assert "not complete" in rltrain("best", "runs/s").stderr


def test_a_crash_fails_that_run_alone_and_visibly():
    file = write(GRID + '"env.reward_scale" = [1e30, 1]')
    done = rltrain("sweep", file)
    assert done.stderr.count("the loss is not finite") == 2
    assert "2 of the runs failed" in done.stdout
    assert [(t["winner"], t["failures"]) for t in summary_of()["trials"]] == [(True, 0), (False, 2)]
    hopeless = rltrain("sweep", write(GRID + '"env.reward_scale" = [1e30]'), "--out", "x", status=1)
    assert "no winner" in hopeless.stderr


@pytest.mark.parametrize(
    ("method", "is_down"),
    [
        ("leaders = 1\nconfirm_seeds = 1", "'1000001' in command"),
        ("method = 'halving'\nleaders = 1\nconfirm_seeds = 0", "'resume' in command.split('\\0')"),
    ],
    ids=["confirmation", "last rung"],
)
def test_no_eliminated_trial_wins_if_the_last_ones_fail(python_on_path, method, is_down):
    Path("flaky.py").write_text(
        "import os, gymnasium\n"
        "def make():\n"
        "    command = open(f'/proc/{os.getppid()}/cmdline').read()\n"
        f"    assert not ({is_down}), 'the simulator is down'\n"
        "    return gymnasium.make('CartPole-v1')\n"
    )
    file = write(f"[sweep]\nseeds = 1\n{method}\nparameters.optimizer.lr = [1e-3, 2e-3]")
    keys = sets("env.kind=gymnasium", "env.id=flaky:make", "run.steps=900")
    halving = sets("sweep.trials=2", "sweep.rungs=2") if "halving" in method else []
    said = rltrain("sweep", file, *keys, *halving, status=1).stderr
    assert "the simulator is down" in said and "no winner" in said
    assert [(t["winner"], t["failures"]) for t in summary_of()["trials"]] == [
        (False, 1),
        (False, 0),
    ]
    assert not Path("runs/s/best.toml").exists()


def test_jobs_count_workers_and_no_run_outlives_the_sweep(start):
    cores = len(os.sched_getaffinity(0))
    process = start("sweep", write(GRID), *sets("run.steps=1e12", f"sync.workers={cores}"))
    wait_for(Path("runs/s/trials/0000/seed-1/log.txt").exists)
    time.sleep(0.3)
    assert len(processes_here()) == 2
    process.kill()
    wait_for(lambda: not processes_here(), seconds=10)


def test_a_terminal_gets_a_leader_board():
    shown = on_terminal(["sweep", write(GRID + '"env.delay.seconds" = [1e-5, 2e-5]')])
    assert all(part in shown for part in ("░", "search: 0 of 4 runs", "confirmed", "\x1b[3A"))


def test_the_shell_loop():
    command = [ROOT / "experiments/scripting/loop.sh", "out", "2000"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert {line.split()[0] for line in table.splitlines()[1:4]} == {"0.0001", "0.0007", "0.005"}


def test_the_optuna_study():
    script = ROOT / "experiments/scripting/optuna_study.py"
    printed = subprocess.check_output([sys.executable, script, "out", "--trials=3", "--steps=2000"])
    means = [
        sum(results_of(Path(f"out/{trial}-{seed}"))["best"]["value"] for seed in (1, 2, 3)) / 3
        for trial in range(3)
    ]
    assert json.loads(printed)["value"] == pytest.approx(max(means))


def test_every_trial_is_checked_and_its_notices_are_shown_once():
    modes = write(GRID + '"eval.mode" = ["greedy", "beam"]\n[algorithm]\nkind = "dqn"')
    assert "beam search cannot" in rltrain("sweep", modes, "--dry-run", status=2).stderr
    rates = write(GRID + '"optimizer.lr" = [1, 2]\n[algorithm]\nkind = "dqn"\nwarmup = 9000')
    assert rltrain("sweep", rates, "--dry-run").stderr.count("nothing will be learned") == 1
    idle = write(GRID + '"optimizer.lr" = [1, 2]\n[sync]\nworkers = 2\npreempt = 0.9')
    assert rltrain("sweep", idle, "--dry-run").stderr.count("sync.preempt has no effect") == 1


def test_other_commands_do_not_damage_a_sweep():
    rltrain("sweep", write(GRID + '"optimizer.lr" = [1e-3, 2e-3]'))
    for kept in ("best.toml", "trials.csv", "trials/0000/config.toml", "trials/0000/seed-1/.lock"):
        refusal = rltrain("report", "runs/s", "--out", f"runs/s/{kept}", status=2)
        assert "would replace" in refusal.stderr
    assert "rltrain sweep" in rltrain("resume", "runs/s", status=2).stderr
    assert "warning" not in rltrain("best", "runs/s", "--metric", "retrun", status=2).stderr


def test_each_distinct_warning_of_the_runs_is_shown_once():
    endless = sets("run.steps=900", "eval.max_steps=3")
    said = rltrain("sweep", write(GRID + '"optimizer.lr" = [1e-3, 1e-2]'), *endless).stderr
    assert said.count("eval.max_steps cut") == 1


def test_close_settings_get_enough_digits_to_tell_them_apart():
    gammas = ["0.999", "0.9999", "0.99999"]
    file = write(GRID + f'"algorithm.gamma" = [{", ".join(gammas)}]')
    board = rltrain("sweep", file, *sets("run.steps=900")).stdout
    for text in (board, rltrain("compare", "runs/s").stdout):
        assert set(gammas) <= set(re.findall(r"[\d.]+", text))


def test_a_population_beyond_the_limit_is_refused_before_its_members_are_planned():
    """About one member in a hundred would be refused for its own sake."""
    pbt = "[sweep]\nmethod = 'pbt'\npopulation = 16000\nseeds = 2\n"
    file = write(pbt + "parameters.algorithm.entropy.uniform = [-0.01, 1]")
    assert "100,000" in rltrain("sweep", file, status=2).stderr
