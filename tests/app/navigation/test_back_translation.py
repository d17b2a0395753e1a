"""[back_translation] and `eval --rescore`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CONFIGS,
    fingerprint,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
)
from r2r_files import copy_data, records_of, write_features, write_records

RUN = Path("run")
WORLD = "env.options={buildings=6, unseen_buildings=2, test_buildings=1, paths=14}"
SMALL = (WORLD, "run.steps=3000", "eval.every=1000", "env.count=4")
ONE_ROUND = (WORLD, "run.steps=1")


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    run = tmp_path_factory.mktemp("speaker") / "run"
    train(run, "speaker.toml", *SMALL)
    return run


@pytest.fixture(scope="module")
def follower(tmp_path_factory):
    run = tmp_path_factory.mktemp("follower") / "run"
    train(run, "navigation.toml", WORLD, "run.steps=30000")
    return run


def parameters_of(run):
    tensors = tensors_of(Path(run) / "checkpoints/last.safetensors")
    return b"".join(
        t.tobytes() for name, t in sorted(tensors.items()) if name.startswith("params.")
    )


def parameters_after(config, *assignments):
    shutil.rmtree(RUN, ignore_errors=True)
    train(RUN, config, *assignments)
    return parameters_of(RUN)


def test_back_translation_and_rescoring_help_when_instructions_are_few():
    few = "env.options={buildings=20, unseen_buildings=4, train_fraction=0.2}", "sync.workers=1"
    train("speaker", "speaker.toml", *few, "run.steps=1e6", "eval.every=1e6", "env.count=8")
    follow = ("navigation.toml", *few, "run.steps=4e5", "eval.every=4e5")
    plain = train("plain", *follow)["best"]["splits"]["val_unseen"]["sr"]
    more = train(RUN, *follow, "back_translation.speaker=speaker")
    assert more["best"]["splits"]["val_unseen"]["sr"] > plain + 0.05

    beam = rltrain_json("eval", "--checkpoint", "plain", "--beam-width", 5)
    rescored = rltrain_json("eval", "--checkpoint", "plain", "--rescore", "speaker")
    assert rescored["metrics"]["sr"] > beam["metrics"]["sr"] + 0.05


def test_no_validation_scene_or_instruction_reaches_either_training():
    data = (*copy_data(), "run.steps=400", "eval.every=400", "env.count=4")

    def trained(*assignments):
        speaker = parameters_after("speaker.toml", *data, *assignments)
        shutil.copy(RUN / "checkpoints/last.safetensors", "speaker.safetensors")
        back = "back_translation.speaker=speaker.safetensors"
        return speaker, parameters_after("navigation.toml", *data, back, *assignments)

    leak = "env.options.split=train+val_unseen"
    before, leaky_before = trained(), trained(leak)
    (unseen,) = {record["scan"] for record in records_of("val_unseen")}
    write_features(lambda scan: np.repeat(np.arange(36) / 10, 2) + (scan == unseen))
    for split in ("val_seen", "val_unseen"):
        write_records(split, [r | {"instructions": ["Left, left."]} for r in records_of(split)])

    assert trained() == before
    assert any("generated_return" in line for line in metrics_of(RUN))
    assert all(now != then for now, then in zip(trained(leak), leaky_before, strict=True))


def test_the_paths_of_a_scored_split_are_never_drawn():
    data = (*copy_data(), "run.steps=1")
    train("speaker", "speaker.toml", *data)
    model, places = records_of("train")[0], "abcdefg"
    pairs = [[start, goal] for start in places for goal in places if start != goal]
    write_records("dev", [model | {"path_id": i, "path": path} for i, path in enumerate(pairs)])
    words = ["run", CONFIGS / "navigation.toml", *sets(*data, "back_translation.speaker=speaker")]
    rltrain(*words)
    assert "no other paths" in rltrain(*words, *sets("eval.splits.dev={}"), status=2).stderr


@pytest.mark.parametrize("option", ["split='train+val_seen'", "paths=30"])
def test_a_speaker_that_had_other_data_is_warned_of(follower, speaker, option):
    train("other", "speaker.toml", *ONE_ROUND, f"env.options.{option}")
    warning = f"env.options.{option.split('=')[0]} was "
    for used, is_warned in ((speaker, False), ("other", True)):
        assignments = sets(*ONE_ROUND, f"back_translation.speaker={used}")
        for words in (
            ["run", CONFIGS / "navigation.toml", *assignments],
            ["eval", "--checkpoint", follower, "--rescore", used],
        ):
            assert (warning in rltrain(*words).stderr) == is_warned


def test_a_speaker_that_has_explored_marks_what_it_helps(follower):
    train("speaker", "speaker.toml", *ONE_ROUND, "env.options.split=train+explore")
    results = train(RUN, "navigation.toml", *ONE_ROUND, "back_translation.speaker=speaker")
    assert results["pre_exploration"] is True
    assert rltrain_json("eval", "--checkpoint", RUN)["pre_exploration"] is True
    rescore = ["eval", "--checkpoint", follower, "--rescore", "speaker", "--split"]
    assert rltrain_json(*rescore, "val_unseen")["pre_exploration"] is True
    assert rltrain_json(*rescore, "val_seen")["pre_exploration"] is False


@pytest.mark.parametrize("key", ["teacher_weight", "student_weight"])
def test_real_and_generated_episodes_have_their_own_weights(speaker, key):
    base = ("navigation.toml", *ONE_ROUND, "optimizer={kind='sgd', lr=0.1}")

    def after(share, real, generated):
        own = f"back_translation={{speaker='{speaker}', share={share}}}"
        weights = [f"back_translation.{key}={generated}"] if generated is not None else []
        return parameters_after(*base, own, f"algorithm.{key}={real}", *weights)

    assert after(0, 0.2, 0.6) == parameters_after(*base, f"algorithm.{key}=0.2")
    assert after(1, 0.2, 0.6) == after(1, 0.9, 0.6) == after(1, 0.6, None) != after(1, 0.2, 0.9)
    assert len({after(0.5, 0.2, 0.6), after(0.5, 0.9, 0.6), after(0.5, 0.2, 0.9)}) == 3


@pytest.mark.parametrize(
    ("assignments", "ranks"),
    [
        ([], None),
        (["algorithm={rollout=4, sequence=3, student_weight=0.5}", "env.time_limit=5"], None),
        (["algorithm={kind='ppo', epochs=2, minibatch=70}", "back_translation.mode=greedy"], None),
        (["sync={kind='allreduce', workers=1}"], 2),
    ],
)
def test_it_resumes_exactly(speaker, assignments, ranks):
    assignments = (*SMALL, f"back_translation.speaker={speaker}", *assignments)
    train("whole", "navigation.toml", *assignments, ranks=ranks)
    train(RUN, "navigation.toml", *assignments, "run.stop_at=1500", ranks=ranks)
    rltrain("resume", RUN, ranks=ranks)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_the_run_records_its_speaker_and_goes_on_with_no_other(speaker):
    shutil.copytree(speaker, "speaker")
    assignments = (*SMALL, "back_translation.speaker=speaker")
    train("whole", "navigation.toml", *assignments)
    results = train(RUN, "navigation.toml", *assignments, "run.stop_at=1500")
    record, best = results["provenance"]["speaker"], rltrain_json("best", "speaker")
    assert Path(record["checkpoint"]).samefile(best["checkpoint"])
    assert record["step"] == best["step"]
    assert record["checksum"] == results["config"]["back_translation"]["checksum"]

    Path("speaker").rename("moved")
    assert "speaker does not exist" in rltrain("resume", RUN, status=2).stderr
    rltrain("eval", "--checkpoint", RUN)
    train("speaker", "speaker.toml", *ONE_ROUND)
    again = ["run", CONFIGS / "navigation.toml", "--out", "whole", "--resume", *sets(*assignments)]
    for words in (["resume", RUN], again):
        assert "not the speaker that this config records" in rltrain(*words, status=2).stderr
    rltrain("resume", RUN, *sets("back_translation.speaker=moved"))
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_a_run_keeps_its_speaker_when_that_goes_on_training(speaker):
    shutil.copytree(speaker, "speaker")
    assignments = (*SMALL, "back_translation.speaker=speaker")
    before = train("whole", "navigation.toml", *assignments)["provenance"]["speaker"]
    train(RUN, "navigation.toml", *assignments, "run.stop_at=1500")
    later = rltrain_json("resume", "speaker", *sets("run.steps=60000", "eval.every=20000"))
    assert later["best"]["step"] > before["step"]
    assert rltrain_json("resume", RUN)["provenance"]["speaker"]["step"] == before["step"]
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_a_sweep_varies_the_share_and_goes_on_later(speaker):
    sweep = "sweep={seeds=1, confirm_seeds=0, parameters.'back_translation.share'=[0, 1]}"
    assignments = sets(*SMALL, f"back_translation.speaker={speaker}", sweep)
    words = ["sweep", CONFIGS / "navigation.toml", "--out", "sweep", *assignments]
    summary = rltrain_json(*words)
    assert rltrain_json(*words)["trials"] == summary["trials"]
    runs = sorted(path.parent for path in Path("sweep").rglob("results.json"))
    assert {
        results_of(run)["config"]["back_translation"]["share"]: "generated_return"
        in metrics_of(run)[-1]
        for run in runs
    } == {0: False, 1: True}
    bad = ["sweep", CONFIGS / "navigation.toml", *assignments, *sets("env.options.channels=3")]
    assert "another feature size" in rltrain(*bad, "--out", "bad", status=2).stderr


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("env.options.channels=16", "another feature size: 32 in a view, and this data 16"),
        ("env.options.min_word_count=30", "another vocabulary"),
        ("back_translation.speaker=nowhere", "nowhere does not exist"),
        ("back_translation.student_weight=1", "'algorithm.student_weight' = 0 turns off"),
        ("env.options.shuffle_instructions=true", "in spite of shuffle_instructions"),
        ("back_translation.mode=beam", "greedy, sample"),
        ("network.layers.views.spare=0", "layer 'views' would drop angles"),
        ("network.layers.views.rate=0.1", "differs from another environmental dropout"),
        ("algorithm.kind=dqn", "need an on-policy algorithm"),
        ("env.id=Speaker-v0", "a task without instructions"),
    ],
)
def test_what_does_not_fit_is_refused_before_the_first_step(speaker, assignment, cause):
    assignments = sets(*SMALL, f"back_translation.speaker={speaker}", assignment)
    done = rltrain("run", CONFIGS / "navigation.toml", "--out", RUN, *assignments, status=2)
    assert cause in done.stderr and not RUN.exists()


def test_a_task_without_instructions_is_refused(speaker):
    words = ["run", CONFIGS / "a2c.toml", *sets(f"back_translation.speaker={speaker}")]
    assert "a task without instructions" in rltrain(*words, status=2).stderr


def test_a_vocabulary_of_the_same_size_is_told_apart_by_a_word():
    data = (*copy_data(), "run.steps=1")
    train("speaker", "speaker.toml", *data)
    path = Path("data/R2R_train.json")
    path.write_text(path.read_text().replace("door", "arch"))
    words = ["run", CONFIGS / "navigation.toml", *sets(*data, "back_translation.speaker=speaker")]
    assert "only the speaker has 'door'" in rltrain(*words, status=2).stderr


def test_rescoring_says_so_and_without_weight_is_the_plain_beam(speaker, follower):
    def evaluate(*words):
        score = rltrain_json("eval", "--checkpoint", follower, "--trajectories", "t.json", *words)
        return score, json.loads(Path("t.json").read_text())

    rescore = ("--rescore", speaker)
    (beam, paths), (score, others) = evaluate("--mode", "beam"), evaluate(*rescore)
    assert "rescored_by" not in beam and others != paths
    assert (score["mode"], score["beam_width"], score["rescored_by"]["weight"]) == ("beam", 5, 0.7)
    assert evaluate(*rescore, "--speaker-weight", 0)[1] == paths
    assert evaluate(*rescore, "--beam-width", 1)[1] == evaluate()[1]
    assert evaluate(*rescore, *sets("eval.count=7")) == (score, others)
    assert len(evaluate(*rescore, "--split", "test")[1]) == 42
    for words in (["--mode", "beam"], rescore):
        said = rltrain("eval", "--checkpoint", follower, *words).stdout
        assert "the agent explored" in said and ("rescored" in said) == (words is rescore)


def test_misuse_of_rescore_is_refused(speaker, follower):
    train(RUN, "a2c.toml", "run.steps=1")
    for checkpoint, words, cause in [
        (follower, ["--rescore", follower], "is no speaker: it was trained on Navigation-v0"),
        (follower, ["--rescore", speaker, "--mode", "greedy"], "--rescore is for --mode beam"),
        (follower, ["--rescore", speaker, "--speaker-weight", 2], "--speaker-weight"),
        (follower, ["--speaker-weight", 1], "is for --rescore"),
        (follower, ["--instructions", "said.json"], "is for Speaker-v0"),
        (speaker, ["--rescore", speaker], "Speaker-v0 has no speaker"),
        (RUN, ["--rescore", speaker], "CartPole-v1 has no speaker"),
    ]:
        assert cause in rltrain("eval", "--checkpoint", checkpoint, *words, status=2).stderr
