"""`log.to`, against MLflow's local store and the offline mode of Weights & Biases; and videos."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import CONFIGS, ROOT, metrics_of, results_of, rltrain, sets, train, wait_for
from PIL import Image

PYTHON = ROOT / ".deps/trackers/bin/python"
pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="`make test` installs the clients")
RUN = Path("run")
SHORT = ["run.steps=4000", "log.every=500", "eval={every=2000, episodes=2}", f"log.python={PYTHON}"]

READ_MLFLOW = """
import json, mlflow
client, runs = mlflow.MlflowClient(), []
for run in mlflow.search_runs(experiment_names=["trial"], output_format="list"):
    id, data = run.info.run_id, run.data
    history = {name: [(point.step, point.value) for point in client.get_metric_history(id, name)]
               for name in data.metrics}
    videos = [file.path for file in client.list_artifacts(id, "videos")]
    runs.append(dict(id=id, status=run.info.status, params=data.params, tags=data.tags,
                     history=history, videos=videos))
print(json.dumps(runs))
"""
READ_WANDB = """
import glob, json
from wandb.proto.wandb_internal_pb2 import Record
from wandb.sdk.internal.datastore import DataStore
def table(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
parts = []
for path in sorted(glob.glob("wandb/offline-*/*.wandb")):
    store, part = DataStore(), dict(lines=[], config={}, summary={})
    store.open_for_scan(path)
    while data := store.scan_data():
        record = Record.FromString(data)
        if record.HasField("run"):
            part.update(id=record.run.run_id, group=record.run.run_group)
        if record.HasField("history"):
            part["lines"].append(table(record.history.item))
        part["config"] |= table(record.config.update)
        part["summary"] |= table(record.summary.update)
    parts.append(part)
print(json.dumps(parts))
"""


@pytest.fixture(autouse=True)
def with_local_stores(monkeypatch, tmp_path, python_on_path):
    for name, value in {
        "MLFLOW_TRACKING_URI": (tmp_path / "store").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_EXPERIMENT_NAME": "trial",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "HOME": str(tmp_path),
    }.items():
        monkeypatch.setenv(name, value)


def read(script):
    return json.loads(subprocess.check_output([PYTHON, "-c", script]).splitlines()[-1])


def curve(run, name):
    return [[line["step"], line[name]] for line in metrics_of(run) if name in line]


def test_both_get_the_config_the_metrics_and_the_scores_through_a_resume():
    train(RUN, "a2c.toml", *SHORT, "log.to=['mlflow', 'wandb']", "run.stop_at=2000")
    assert "warning" not in rltrain("resume", RUN, *sets("log.every=1000")).stderr
    score = results_of(RUN)["best"]["holdout"]["return"]

    (tracked,) = read(READ_MLFLOW)
    assert (tracked["status"], tracked["params"]["env.id"]) == ("FINISHED", "CartPole-v1")
    assert (tracked["params"]["log.every"], tracked["tags"]["resumed.log.every"]) == ("500", "1000")
    for name in ("entropy", "validation/return"):
        assert tracked["history"][name] == curve(RUN, name)
    assert tracked["history"]["best/holdout/return"][-1] == [4000, score]

    first, second = read(READ_WANDB)
    assert first["id"] == second["id"]
    assert second["config"]["env"]["id"] == "CartPole-v1"
    lines = first["lines"] + second["lines"]
    assert [[line["_step"], line["entropy"]] for line in lines] == curve(RUN, "entropy")
    assert second["summary"]["best/holdout/return"] == score


def test_a_killed_run_goes_on_as_the_same_run_with_no_step_twice(start):
    assignments = [*SHORT, "log.to=mlflow", "run.steps=1e9", "log.every=20000", "eval.every=1e5"]
    process = start("run", CONFIGS / "a2c.toml", "--out", RUN, *sets(*assignments))
    record = RUN / "mlflow.json"
    wait_for(lambda: record.exists() and json.loads(record.read_text()).get("step", 0) > 1e5)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    rltrain("resume", RUN, *sets(f"run.stop_at={metrics_of(RUN)[-1]['step'] + 100_000}"))
    (tracked,) = read(READ_MLFLOW)
    assert tracked["history"]["entropy"] == curve(RUN, "entropy")


def test_a_sweep_is_a_group():
    assignments = [*SHORT, "log.to=['mlflow', 'wandb']", "sweep={seeds=2, confirm_seeds=0}"]
    rltrain("sweep", "a2c", "--out", "rates", *sets(*assignments))
    runs = {run["tags"]["mlflow.runName"]: run for run in read(READ_MLFLOW)}
    parent = runs.pop("rates")["id"]
    parents = {name: run["tags"]["mlflow.parentRunId"] for name, run in runs.items()}
    assert parents == {"0000/seed-1": parent, "0000/seed-2": parent}
    assert [part["group"] for part in read(READ_WANDB)] == ["rates", "rates"]


def test_a_fork_of_population_based_training_is_a_run_of_its_own():
    search = "method='pbt', population=2, every=2000, seeds=1, confirm_seeds=0"
    rates = "parameters.'optimizer.lr'.log=[1e-5, 1e-2]"
    words = sets(*SHORT, "log.to=mlflow", f"sweep={{{search}, {rates}}}")
    rltrain("sweep", "a2c", "--out", "rates", *words)
    records = list(Path("rates").glob("trials/*/seed-1/mlflow.json"))
    assert len({json.loads(path.read_text())["id"] for path in records}) == len(records) == 3


def test_a_failing_tracker_fails_no_run_and_a_resume_sends_the_rest():
    words = ["run", "a2c", "--out", RUN, *sets(*SHORT, "log.to=mlflow")]
    errors = rltrain(*words, env={**os.environ, "MLFLOW_TRACKING_URI": "nowhere://"}).stderr
    assert "warning: mlflow lacks part of this run" in errors and "nowhere" in errors
    assert results_of(RUN)["status"] == "completed"
    assert "warning" not in rltrain("resume", RUN).stderr
    rltrain("resume", RUN)
    (tracked,) = read(READ_MLFLOW)
    assert tracked["history"]["entropy"] == curve(RUN, "entropy")
    assert len(tracked["history"]["best/holdout/return"]) == 1


def test_a_tracker_that_hangs_holds_up_no_step(start, monkeypatch):
    Path("stuck").mkdir()
    Path("stuck/mlflow.py").write_text("import time\ntime.sleep(1000)")
    monkeypatch.setenv("PYTHONPATH", str(Path("stuck").absolute()))
    process = start("run", "a2c", "--out", RUN, *sets(*SHORT, "log.to=mlflow"))
    wait_for(lambda: (RUN / "results.json").exists() and results_of(RUN)["status"] == "completed")
    assert process.poll() is None


def test_a_missing_client_or_a_wrong_name_is_named():
    errors = rltrain("run", "a2c", *sets("run.steps=100", "log.to=wandb")).stderr
    assert "No module named 'wandb'" in errors and "log.python" in errors
    assert "did you mean 'mlflow'" in rltrain("run", "a2c", *sets("log.to=mlfow"), status=2).stderr


@pytest.mark.parametrize("kind", ["native", "gymnasium"])
def test_each_evaluation_leaves_a_video_of_its_first_episode(kind):
    keys = f"env.kind={kind}", "eval={video=true, episodes=1}", "log.to=mlflow", "run.stop_at=3000"
    train(RUN, "a2c.toml", *SHORT, *keys)
    evaluations = json.loads(rltrain("resume", RUN, "--json").stdout)["evaluations"]
    videos = sorted((RUN / "videos").iterdir())
    assert [path.name for path in videos] == [f"step-{step:012}.gif" for step in (2000, 4000)]
    for path, evaluation in zip(videos, evaluations, strict=True):
        with Image.open(path) as gif:
            frames = sum(gif.seek(i) or gif.info["duration"] for i in range(gif.n_frames)) / 20
        assert frames == pytest.approx(evaluation["metrics"]["length"], abs=1)
    assert {f"videos/{path.name}" for path in videos} <= set(read(READ_MLFLOW)[0]["videos"])
