"""Navigation-v0 from the command line, on a small generated world and on files."""

import json
import shutil
from pathlib import Path

import pytest
from harness import CONFIGS, fingerprint, results_of, rltrain, rltrain_json, sets, train
from r2r_files import DATA, copy_data

RUN = Path("run")
SMALL = (
    "env.options={buildings=6, unseen_buildings=2, test_buildings=1, paths=14}",
    "run.steps=4000",
    "eval.every=1000",
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    run = tmp_path_factory.mktemp("navigation") / "run"
    train(run, "navigation.toml", *SMALL)
    return run


def evaluate(run, *words):
    score = rltrain_json("eval", "--checkpoint", run, "--trajectories", "paths.json", *words)
    return score, json.loads(Path("paths.json").read_text())


def test_every_figure_is_from_the_one_chosen_checkpoint(trained):
    results = results_of(trained)
    best = results["best"]
    assert (best["split"], best["metric"], best["mode"]) == ("val_unseen", "spl", "greedy")
    assert "holdout" not in best and results["pre_exploration"] is False
    assert set(best["splits"]) == {"val_seen", "val_unseen"}
    for split, metrics in best["splits"].items():
        score, _ = evaluate(trained, "--split", split)
        assert (score["step"], score["metrics"]) == (best["step"], metrics)
    errors = [e["metrics"]["ne"] for e in results["evaluations"] if e["split"] == "val_seen"]
    chosen = rltrain_json("best", trained, "--metric", "ne", "--split", "val_seen")
    assert chosen["value"] == min(errors) < max(errors)
    compared = rltrain_json("compare", trained)
    assert (compared["held_out"], compared["groups"][0]["scores"]) == (False, [best["value"]])


@pytest.mark.parametrize("mode", ["greedy", "sample", "beam"])
def test_each_item_is_scored_once_whatever_the_batch(trained, mode):
    score, paths = evaluate(trained, "--mode", mode, "--episodes", "5")
    assert (score["mode"], score.get("beam_width")) == (mode, 5 if mode == "beam" else None)
    assert len({path["instr_id"] for path in paths}) == len(paths) == score["episodes"] == 84
    for count in (1, 7, 100):
        assert evaluate(trained, "--mode", mode, *sets(f"eval.count={count}")) == (score, paths)


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_a_beam_of_one_is_greedy(trained, backend):
    words = sets(f"network.backend={backend}")
    (greedy, paths), (beam, same) = evaluate(trained), evaluate(trained, "--beam-width=1", *words)
    assert (beam["mode"], beam["metrics"], same) == ("beam", greedy["metrics"], paths)
    assert evaluate(trained, "--beam-width=4", *words)[1] != paths


def test_a_split_without_goals_gets_trajectories_and_no_score(trained):
    score, paths = evaluate(trained, "--split", "test")
    assert (score["metrics"], score["returns"], len(paths)) == ({}, [], 42)
    assert "no score" in rltrain("eval", "--checkpoint", trained, "--split", "test").stdout
    results = train(RUN, "navigation.toml", *SMALL, "run.steps=1", "eval.splits.test={}")
    assert set(results["best"]["splits"]) == {"val_unseen"}
    for assignment in ("eval.split=test", "env.options.split=test"):
        words = ["run", CONFIGS / "navigation.toml", *sets(*SMALL, assignment)]
        assert " goals" in rltrain(*words, status=2).stderr


def test_pre_exploration_is_marked_and_inherited(trained):
    short = (*SMALL, "run.steps=1")
    explore = "env.options.split=train+explore"
    assert train(RUN, "navigation.toml", *short, explore)["pre_exploration"] is True
    assert train("later", "navigation.toml", *short, "run.init_from=run")["pre_exploration"] is True
    for split, marked in {"val_unseen": True, "val_seen": False, "test": False}.items():
        assert evaluate("later", "--split", split)[0]["pre_exploration"] is marked
    assert rltrain("compare", trained, RUN).stdout.count("after pre-exploration") == 1
    assert rltrain_json("best", RUN)["pre_exploration"] is True
    sweep = "sweep={seeds=1, confirm_seeds=0, variants={a={}, b.env.options.split='explore'}}"
    summary = rltrain_json("sweep", CONFIGS / "navigation.toml", *sets(*short, sweep))
    assert {t["variant"]: t["pre_exploration"] for t in summary["trials"]} == {"a": 0, "b": 1}


def test_a_run_under_beam_search_says_so_and_so_does_one_that_trains_on_its_test():
    assignments = (*SMALL, "run.steps=1", "eval.mode=beam", "env.options.split=train+val_seen")
    done = rltrain("run", CONFIGS / "navigation.toml", "--out", RUN, *sets(*assignments))
    assert "'val_seen' is scored on episodes that are trained on" in done.stderr
    assert "(beam of 5)" in done.stdout and "(beam of 5)" in rltrain("compare", RUN).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (sets("eval.splits.control.options.shuffle_instructions=true"), "no split 'control'"),
        (sets("env.options.split=test"), "use --split"),
        (sets("env.action_repeat=2"), "env.action_repeat cannot be used"),
        (["--split", "val_unsen"], "did you mean 'val_unseen'"),
        (["--split", "holdout"], "has no holdout"),
        (["--trajectories", "run/results.json"], "would replace"),
    ],
)
def test_misleading_navigation_settings_are_refused(trained, words, cause):
    RUN.symlink_to(trained)
    assert cause in rltrain("eval", "--checkpoint", RUN, *words, status=2).stderr


@pytest.mark.parametrize(
    "assignments",
    [
        [],
        ["algorithm={rollout=4, sequence=3, student_weight=0.5}"],
        ["algorithm={kind='ppo', epochs=2, minibatch=300}", "eval={mode='beam', beam_width=2}"],
        ["algorithm.rl_weight=0"],
    ],
)
def test_two_workers_resume_exactly(assignments):
    train("whole", "navigation.toml", *SMALL, *assignments)
    train(RUN, "navigation.toml", *SMALL, *assignments, "run.stop_at=1500")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_navigation_learns_with_a_straggler_preempted():
    results = train(
        RUN,
        "navigation.toml",
        "env.options={buildings=20, unseen_buildings=2}",
        "env.delay={seconds=2e-6, slow_workers=[1], slow_factor=10}",
        "run.steps=300000",
        "sync.preempt=0.5",
    )
    assert results["workers"][1]["preempted"] > 0
    shuffled, _ = evaluate(RUN, *sets("env.options.shuffle_instructions=true"))
    assert results["best"]["splits"]["val_unseen"]["sr"] > 0.3 > 0.2 > shuffled["metrics"]["sr"]


@pytest.fixture
def data():
    return (*copy_data(), "run.steps=300", "eval.every=300", "env.count=2")


def test_files_give_a_submission_however_they_were_saved(data):
    train(RUN, "navigation.toml", *data)
    views = rltrain_json("inspect", RUN)["spaces"]["observation"][1]
    assert (views["name"], views["shape"]) == ("observation.views", [36, 2 + 4])
    clean = evaluate(RUN, "--split", "test", "--mode", "sample")
    assert [path["instr_id"] for path in clean[1]] == ["30_0", "30_1"]
    assert clean[1][0]["trajectory"][0] == ["q", 1.5, 0]
    shutil.copy(DATA / "R2R_val_seen.json", DATA / "R2R_dev.json")
    assert [path["instr_id"] for path in evaluate(RUN, "--split", "dev")[1]] == ["10_0"]
    texts = {path: path.read_text() for path in DATA.rglob("*.*")}
    for encoding in ("utf-8-sig", "utf-16"):
        for path, text in texts.items():
            path.write_text(text + "\n", encoding, newline="\r\n")
        assert evaluate(RUN, "--split", "test", "--mode", "sample") == clean


def test_a_changed_vocabulary_is_refused_even_at_the_same_size(data):
    train(RUN, "navigation.toml", *data)
    words = rltrain_json("inspect", RUN)["spaces"]["observation"][0]["vocabulary"]
    assert words[:6] == ["<padding>", "<unknown>", ",", ".", "and", "door"]
    path = DATA / "R2R_train.json"
    path.write_text(path.read_text().replace("door", "arch"))
    assert "in vocabulary" in rltrain("eval", "--checkpoint", RUN, status=2).stderr


HALL = "connectivity/hall_connectivity.json"


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("R2R_val_seen.json", None, None, "it does not exist"),
        (HALL, None, None, "it does not exist"),
        ("R2R_train.json", "}\n]", "}", "not valid JSON"),
        ("R2R_train.json", '"heading": 0, ', "", "record 1 (path_id 7): it has no 'heading'"),
        ("R2R_train.json", '"heading": 0', '"heading": "0"', "record 1 (path_id 7): in 'heading'"),
        ("R2R_train.json", '["a", "b", "c", "d"]', '["a", "x"]', "no included viewpoint 'x'"),
        ("R2R_train.json", '"path_id": 8', '"path_id": 7', "record 2 (path_id 7): an earlier"),
        ("R2R_train.json", '["e", "b", "c"]', '["e"]', "record 2 (path_id 8): its path is only"),
        ("R2R_train.json", '"hall"', '"../hall"', "record 1 (path_id 7): its scan cannot"),
        (HALL, "[1, 0, 0, 0, ", "[", "record 1 (image_id \"a\"): in 'pose', there are 12 numbers"),
        (HALL, "[false, ", "[", "record 1 (image_id \"a\"): in 'unobstructed', there are 7"),
        ("features.tsv", "hall\tb\t", "hall\tz\t", "has no line for viewpoint 'b' of scan hall"),
        ("features.tsv", "hall\tb\t640\t", "hall\tb\t", "line 2: it has 5 fields"),
        ("features.tsv", "b\t640\t480\t60\t", "b\t640\t480\t60\tAAAA", "line 2: its features are"),
    ],
)
def test_a_bad_file_is_named_with_its_record(data, name, old, new, cause):
    path = DATA / name
    path.write_text(path.read_text().replace(old, new, 1)) if old else path.unlink()
    done = rltrain("run", CONFIGS / "navigation.toml", "--out", RUN, *sets(*data), status=2)
    assert name in done.stderr and cause in done.stderr
    assert not RUN.exists()


def test_a_split_for_which_no_paths_are_left_is_refused():
    world = sets("env.options={world=271, buildings=1, paths=1000}")
    assert "no paths left" in rltrain("run", CONFIGS / "navigation.toml", *world, status=2).stderr
