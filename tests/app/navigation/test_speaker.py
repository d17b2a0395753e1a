"""Speaker-v0 from the command line, with sacreBLEU as the oracle for its score."""

import json
import random
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from harness import CONFIGS, fingerprint, rltrain, rltrain_json, sets, train
from r2r_files import copy_data, records_of, write_records
from sacrebleu.metrics import BLEU

RUN = Path("run")
SMALL = ("env.options={buildings=6, unseen_buildings=2, paths=14}", "env.count=8")
BRIEF = ("run.steps=200", "eval.every=200", "env.count=2")


def describe(run, *words):
    score = rltrain_json("eval", "--checkpoint", run, "--instructions", "said.json", *words)
    return score, json.loads(Path("said.json").read_text())


def tokens(text):
    return " ".join(re.findall(r"[^\W_]+|[,.]", text.lower()))


def write_wordy_split(split, count, chance):
    """Paths with one to three instructions of varied lengths, some with words of their own."""
    phrases = ["Walk past the door,", "turn left.", "Go on and on and on", "then stop.", "wait"]

    def instruction(number):
        said = chance.sample(phrases, chance.randint(2, 5))
        return " ".join([*said, f"{split}{number}"] if chance.random() < 0.3 else said)

    models = records_of("train")
    records = [
        models[i % 2]
        | {
            "path_id": 1000 * len(split) + i,
            "heading": chance.uniform(0, 6),
            "instructions": [instruction(i) for _ in range(1 + i % 3)],
        }
        for i in range(count)
    ]
    write_records(split, records)


@pytest.mark.parametrize("mode", ["greedy", "sample", "beam"])
def test_bleu_equals_sacrebleus_against_all_references(mode):
    data, chance = copy_data(), random.Random(1)
    for split in ("val_unseen", "train"):
        write_wordy_split(split, 40, chance)
    train(RUN, "speaker.toml", *data, "run.steps=20000", "eval.every=20000", "env.count=4")
    score, said = describe(RUN, "--mode", mode)

    paths = records_of("val_unseen")
    references = [
        [
            tokens(path["instructions"][i]) if i < len(path["instructions"]) else None
            for path in paths
        ]
        for i in range(3)
    ]
    hypotheses = [tokens(record["instructions"][0]) for record in said]
    oracle = BLEU(tokenize="none", smooth_method="none", force=True)
    expected = oracle.corpus_score(hypotheses, references).score / 100
    assert 0.1 < expected < 1
    assert score["metrics"]["bleu"] == pytest.approx(expected, abs=1e-12)
    assert set(score["metrics"]) == {"return", "return_std", "length", "bleu"}


def test_a_speaker_learns_and_its_best_checkpoint_has_the_highest_bleu():
    results = train(RUN, "speaker.toml", *SMALL, "run.steps=200000", "eval.every=20000")
    scores = [e["metrics"]["bleu"] for e in results["evaluations"] if e["split"] == "val_unseen"]
    assert (results["best"]["metric"], results["best"]["value"]) == ("bleu", max(scores))
    assert max(scores) > 0.08
    score, said = describe(RUN)
    assert (score["metrics"]["bleu"], len(said)) == (max(scores), 28)
    assert describe(RUN, *sets("eval.count=5")) == (score, said)
    on_torch = describe(RUN, *sets("network.backend=torch"))[0]
    assert on_torch["metrics"]["bleu"] == pytest.approx(max(scores), abs=0.01)
    rltrain("report", RUN, "--out", "report.html")
    assert said[0]["instructions"][0] in Path("report.html").read_text()


def test_its_instructions_for_undescribed_paths_are_data_for_a_follower():
    data = copy_data()
    train(RUN, "speaker.toml", *data, *BRIEF)
    paths = [
        r | {"path_id": 100 + i, "instructions": []} for i, r in enumerate(records_of("train"))
    ]
    paths[1]["path_id"] = "007"
    write_records("aug", paths)
    follow = [
        "run",
        CONFIGS / "navigation.toml",
        *sets(*data, *BRIEF, "env.options.split=train+aug"),
    ]
    said = rltrain(*follow, status=2).stderr
    assert "record 1 of R2R_aug.json (path_id 100) has no instructions" in said

    score, records = describe(RUN, "--split", "aug", "--mode", "sample")
    assert score["metrics"] == {}
    for path, record in zip(paths, records, strict=True):
        assert list(record) == ["distance", "scan", "path_id", "path", "heading", "instructions"]
        for key in ("scan", "path_id", "path", "heading"):
            assert record[key] == path[key]
        assert len(record["instructions"]) == 1
    assert [record["distance"] for record in records] == [8, 4]
    write_records("aug", records)
    rltrain(*follow)


def test_what_a_speaker_cannot_do_is_refused_by_name():
    data = copy_data()
    train(RUN, "speaker.toml", *data, *BRIEF)
    evaluate = ["eval", "--checkpoint", RUN]
    assert "only a start" in rltrain(*evaluate, "--split", "test", status=2).stderr
    assert "has none" in rltrain(*evaluate, "--trajectories", "t.json", status=2).stderr
    write_records("aug", [records_of("train")[0] | {"instructions": []}])
    for assignment, cause in {
        "env.options.max_viewpoints=3": "path 7 has 4 viewpoints",
        "env.options.split=aug": "a split without instructions cannot be trained on",
        "network.layers.moves.input=['decoder', 'observation.visited']": "must not be learned",
        "network.layers.moves.input=['path', 'observation.word']": "with 8 numbers as its mask",
        "network.layers.moves.embedding=4": "no use for an embedding",
    }.items():
        words = ["run", CONFIGS / "speaker.toml", *sets(*data, *BRIEF, assignment)]
        assert cause in rltrain(*words, status=2).stderr


@pytest.mark.parametrize("assignment", ["sync.workers=2", "algorithm={rollout=7, rl_weight=0.1}"])
def test_a_speaker_resumes_exactly(assignment):
    assignments = (*SMALL, "run.steps=4000", "eval.every=1000", assignment)
    train("whole", "speaker.toml", *assignments)
    train(RUN, "speaker.toml", *assignments, "run.stop_at=1500")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_an_exported_speaker_says_the_same_words():
    """The path is e, b, c: 2 m west, and then a right turn, without visual features."""
    copy_data()
    write_records("val_unseen", [records_of("train")[1] | {"heading": 0}])
    sharp = "network.layers.policy.gain=10", "env.options={sectors=0, instruction_length=9}"
    train(RUN, "speaker.toml", "env.options.data=data", *BRIEF, *sharp)
    rltrain("export", "--checkpoint", RUN, "--out", "speaker.onnx")
    session = onnxruntime.InferenceSession("speaker.onnx")
    vocabulary = rltrain_json("inspect", RUN)["spaces"]["observation"][2]["vocabulary"]

    path = np.zeros((1, 8, 1, 4), np.float32)
    path[0, :2, 0] = [[-1, 0, 0, 1], [1, 0, 0, 1]]
    visited = np.float32([np.arange(8) < 3])
    states = [port for port in session.get_inputs() if port.name.startswith("state_in.")]
    state = {port.name: np.zeros((1, port.shape[1]), np.float32) for port in states}
    word, words = np.int64([0]), []
    while len(words) < 9:
        feeds = {"observation.path": path, "observation.visited": visited, "observation.word": word}
        outputs = zip(session.get_outputs(), session.run(None, feeds | state), strict=True)
        values = {port.name.replace("_out.", "_in."): value for port, value in outputs}
        state, word = {name: values[name] for name in state}, values["action"].reshape(1)
        if word[0] == 0:
            break
        words.append(vocabulary[word[0]])
    assert " ".join(words) == tokens(describe(RUN)[1][0]["instructions"][0]) != ""
