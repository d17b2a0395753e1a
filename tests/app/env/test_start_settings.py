"""A run keeps what it decided as it started, wherever and by whichever release it is continued."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from harness import ROOT, results_of, rltrain, rltrain_json, sets
from plugin import build
from project import CONFIG, RUN, score, with_habits  # noqa: F401

KEPT = ROOT / "tests/data/format-1/gymnasium"
SWEEP = '[sweep]\nmethod = "random"\ntrials = 1\nseeds = 1\nconfirm_seeds = 0\n'
SWEEP += '[sweep.parameters]\n"optimizer.lr" = [1e-3, 2e-3]\n'


@pytest.fixture
def elsewhere():
    """Options that start rltrain in another directory, with a PATH whose python3 is useless."""
    Path("prize.txt").write_text("7")
    text = CONFIG.read_text().replace('path = ["."]', "options.file = 'prize.txt'")
    CONFIG.write_text(text.replace("Plain", "Reader"))
    other = Path("elsewhere").absolute()
    other.mkdir()
    (other / "python3").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    (other / "python3").chmod(0o755)
    return {"cwd": other, "env": os.environ | {"PATH": str(other)}}


def test_a_run_continues_from_another_directory_and_path(elsewhere):
    words = ["run", CONFIG.absolute(), "--out", RUN.absolute(), "--resume"]
    words += sets("run.steps=1e9", "run.seconds=0.05")
    before = rltrain_json(*words)
    after = rltrain_json(*words, **elsewhere)
    assert after["steps"] > before["steps"] and after["config"] == before["config"]
    assert rltrain_json("resume", RUN.absolute(), **elsewhere)["steps"] > after["steps"]
    assert score(**elsewhere)["return"] == 7
    error = rltrain(*words, *sets("run.seed=5"), status=2, **elsewhere).stderr
    assert "in run.seed (1 there, 5 here)\n" in error


def test_a_sweep_continues_from_another_directory_and_path(elsewhere):
    CONFIG.write_text(CONFIG.read_text() + SWEEP)
    words = ["sweep", CONFIG.absolute(), "--out", Path("sweep").absolute()]
    rltrain(*words)
    words += sets("sweep.trials=2")
    rltrain(*words, **elsewhere)
    runs = [results_of(path) for path in Path("sweep").glob("trials/*/seed-1")]
    assert [run["best"]["value"] for run in runs] == [7, 7]
    error = rltrain(*words, *sets("env.count=2"), status=2, **elsewhere).stderr
    assert "differs in env.count (4 there, 2 here)\n" in error


def test_a_checkpoint_whose_directories_have_gone_uses_the_current_ones(elsewhere):
    Path("first/bin").mkdir(parents=True)
    Path("first/prize.txt").write_text("3")
    Path("first/bin/python3").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    Path("first/bin/python3").chmod(0o755)
    there = {"cwd": "first", "env": os.environ | {"PATH": "bin"}}
    rltrain("run", CONFIG.absolute(), "--out", RUN.absolute(), **there)
    assert score()["return"] == 3
    shutil.rmtree("first")
    done = rltrain("eval", "--checkpoint", RUN, "--trust")
    assert "return 7.00" in done.stdout
    assert "env.python_directory" in done.stderr and "env.working_directory" in done.stderr


def test_a_plug_in_finds_its_file_from_another_directory(elsewhere):
    check = 'if (strcmp(options->key, "length") != 0)'
    opens = 'if (options->key[0] == *"f") { if (access(options->text, R_OK)) return "no file"; '
    words = build(check, opens + "continue; }" + check)
    rltrain(*words, "--out", RUN, *sets("env.options.file=prize.txt", "run.steps=100"))
    assert score(**elsewhere) == score()


@pytest.fixture
def stored(monkeypatch):
    """A run and a sweep that have no start settings, with far bounds and an ignored mask."""
    monkeypatch.setenv("PYTHONPATH", str(Path("project").absolute()))
    shutil.copytree(KEPT, ".", dirs_exist_ok=True)


def assert_acts_as_stored(run):
    inspected = rltrain_json("inspect", run)
    stored = results_of(KEPT / "run")["config"]["env"]
    turned_off = dict.fromkeys(["find_masks", "seed_globals", "rescale_actions"], False)
    assert inspected["config"]["env"].items() >= (stored | turned_off).items()
    assert not inspected["spaces"]["action_mask"] and score(run)["return"] == 15


def test_a_stored_run_acts_as_it_did(stored):
    # The environment seeds `random` itself, so this draw shows that nothing else does.
    assert score()["draw"] == pytest.approx(0.5083116949762196)
    rltrain("export", "--checkpoint", RUN, "--out", "policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    assert session.run(["action"], {"observation": np.zeros((1, 1), np.float32)})[0][0, 0] == 15
    steps = results_of(RUN)["steps"]
    assert rltrain_json("run", "run.toml", "--out", RUN, "--resume")["steps"] > steps
    assert_acts_as_stored(RUN)
    rltrain("resume", RUN)
    assert_acts_as_stored(RUN)

    rltrain("run", "run.toml", "--out", "new")
    assert rltrain_json("inspect", "new")["spaces"]["action_mask"] and score("new")["return"] > 20


def test_a_stored_sweep_gains_seeds_and_trials_that_act_as_its_first(stored):
    rltrain("sweep", "sweep.toml", "--out", "sweep", *sets("sweep.seeds=2", "sweep.trials=2"))
    runs = [path for path in Path("sweep").glob("trials/*/seed-*") if path.is_dir()]
    assert len(runs) == 4
    for run in runs:
        assert_acts_as_stored(run)


def test_a_file_that_eval_names_with_set_is_found_where_it_was_typed(elsewhere):
    words = ["run", CONFIG.absolute(), "--out", RUN.absolute(), "--resume"]
    same_name = sets("env.options.file=prize.txt")
    words += [*same_name, *sets("run.steps=1e9", "run.seconds=0.05")]
    rltrain(*words)
    (elsewhere["cwd"] / "prize.txt").write_text("9")
    assert score(RUN, *same_name, **elsewhere)["return"] == 9
    assert rltrain_json(*words, **elsewhere)["evaluations"][-1]["metrics"]["return"] == 7


def test_a_new_trial_starts_like_those_of_its_own_variant():
    Path("project/other").mkdir()
    variants = '[sweep.variants]\na = { env.path = ["other", "."] }\nb = {}\n'
    variants += 'c = { env.path = [".", "other"] }\n'
    CONFIG.write_text(CONFIG.read_text().replace('path = ["."]', "") + SWEEP + variants)
    rltrain("sweep", CONFIG, "--out", "sweep")
    trials = rltrain_json("sweep", CONFIG, "--out", "sweep", *sets("sweep.trials=2"))["trials"]
    paths = set()
    for trial in trials:
        config = results_of(Path("sweep/trials", trial["trial"], "seed-1"))["config"]
        paths.add((trial["variant"], *config["env"]["path"]))
    assert (len(trials), len(paths)) == (6, 3)


def test_a_trial_config_that_was_cut_gets_its_start_settings_back():
    CONFIG.write_text(CONFIG.read_text().replace("Plain", "Thermostat") + SWEEP)
    rltrain("sweep", CONFIG, "--out", "sweep")
    config = Path("sweep/trials/0000/config.toml")
    whole = config.read_text()
    config.write_text(whole[: whole.index("count =")])
    assert "cut short" in rltrain("sweep", CONFIG, "--out", "sweep").stderr
    assert config.read_text() == whole and "rescale_actions = true" in whole
