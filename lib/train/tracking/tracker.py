"""Copies a run to MLflow or to Weights & Biases, from the run's own files, as they grow.

Its arguments are the tracker's name, the run's directory, its sweep's directory or "", and the
descriptor of a socket that closes when the run ends. The file NAME.json in the run's directory
holds the tracked run's `id`, and the last `step` that the tracker is known to have.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SECONDS_BETWEEN_READS = 1
# So that a resume retries a tracker that failed, and leaves alone one that has everything.
FINAL = "final"


def flatten(table: Any, prefix: str = "", separator: str = ".") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}{separator}", separator)
        else:
            yield f"{prefix}{key}", value


def final_scores(results: dict[str, Any]) -> dict[str, float]:
    """Such as best/holdout/return."""
    scores = {key: results[key] for key in ("best", "final") if results[key]}
    return {name: x for name, x in flatten(scores, separator="/") if type(x) in (int, float)}


class Record(dict[str, Any]):
    """The contents of NAME.json."""

    def __init__(self, path: Path) -> None:
        super().__init__(json.loads(path.read_bytes()) if path.exists() else {})
        self.path = path

    def save(self, **changes: Any) -> None:
        self.update(changes)
        partial = self.path.with_suffix(".new")
        partial.write_text(json.dumps(self))
        partial.replace(self.path)


class Mlflow:
    """A sweep is a parent run."""

    most_in_batch, most_params_in_batch, longest_param = 1000, 100, 500

    def __init__(self, record: Record, name: str, sweep: Path | None, config: Any) -> None:
        import mlflow

        self.entities, self.client, self.record = mlflow.entities, mlflow.MlflowClient(), record
        if "id" not in record:
            tags = {"mlflow.parentRunId": self.find_parent(sweep)} if sweep else {}
            record.save(id=self.create(name, tags))
        self.id = record["id"]
        self.client.update_run(self.id, "RUNNING")
        self.send_config(config)

    def create(self, name: str, tags: dict[str, str]) -> str:
        import mlflow

        wanted = os.environ.get("MLFLOW_EXPERIMENT_NAME")
        experiment = os.environ.get("MLFLOW_EXPERIMENT_ID", "0")
        if wanted:
            experiment = mlflow.set_experiment(wanted).experiment_id
        return str(self.client.create_run(experiment, tags=tags, run_name=name).info.run_id)

    def find_parent(self, sweep: Path) -> str:
        with open(sweep / ".mlflow.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            parent = Record(sweep / "mlflow.json")
            if "id" not in parent:
                parent.save(id=self.create(sweep.name, {}))
                self.client.set_terminated(parent["id"])
            return str(parent["id"])

    @staticmethod
    def legal(name: str) -> str:
        return re.sub(r"[^\w\-. /]", "_", name)[:250]

    def send_config(self, config: Any) -> None:
        """MLflow's parameters cannot change, so a value that a resume has changed is a tag."""
        known = self.client.get_run(self.id).data.params
        params = []
        for key, value in flatten(config):
            name = self.legal(key)
            text = (value if isinstance(value, str) else json.dumps(value))[: self.longest_param]
            if name not in known:
                params.append(self.entities.Param(name, text))
            elif known[name] != text:
                self.client.set_tag(self.id, f"resumed.{name}", text)
        for start in range(0, len(params), self.most_params_in_batch):
            self.client.log_batch(self.id, params=params[start : start + self.most_params_in_batch])

    def send(self, lines: list[dict[str, Any]]) -> None:
        now = int(1000 * time.time())
        metrics = [
            self.entities.Metric(self.legal(name), value, now, line["step"])
            for line in lines
            for name, value in line.items()
            if name != "step" and value is not None
        ]
        for start in range(0, len(metrics), self.most_in_batch):
            self.client.log_batch(self.id, metrics[start : start + self.most_in_batch])
        self.record.save(step=lines[-1]["step"])

    def send_video(self, path: Path, step: int) -> None:
        self.client.log_artifact(self.id, str(path), "videos")

    def finish(self, results: dict[str, Any]) -> None:
        sent = self.record.get("step", 0)
        self.send([{"step": results["steps"], **final_scores(results)}])
        self.record.save(step=sent)
        status = {"completed": "FINISHED", "failed": "FAILED"}.get(results["status"], "KILLED")
        self.client.set_terminated(self.id, status)


class Wandb:
    """Its client queues what it is given, so a step counts as sent only once the run finishes."""

    def __init__(self, record: Record, name: str, sweep: Path | None, config: Any) -> None:
        import wandb

        if "id" not in record:
            record.save(id=os.urandom(8).hex())
        self.wandb, self.record, self.step = wandb, record, record.get("step", 0)
        self.run = wandb.init(
            id=record["id"],
            resume="allow",
            name=os.environ.get("WANDB_NAME", name),
            group=sweep.name if sweep else None,
            project=os.environ.get("WANDB_PROJECT", "rltrain"),
            settings=wandb.Settings(console="off", silent=True),
        )
        self.run.config.update(config, allow_val_change=True)

    def send(self, lines: list[dict[str, Any]]) -> None:
        for line in lines:
            self.step = line["step"]
            metrics = {name: x for name, x in line.items() if name != "step" and x is not None}
            self.run.log(metrics, step=self.step)

    def send_video(self, path: Path, step: int) -> None:
        self.run.log({"video": self.wandb.Video(str(path), format="gif")}, step=step)

    def finish(self, results: dict[str, Any]) -> None:
        self.run.summary.update(final_scores(results))
        self.run.finish(exit_code=int(results["status"] == "failed"))
        self.record.save(step=self.step)


def follow(kind: str, run: Path, sweep: Path | None, socket: int) -> None:
    def read_results() -> dict[str, Any]:
        results: dict[str, Any] = json.loads((run / "results.json").read_bytes())
        return results

    def ending(results: dict[str, Any]) -> list[Any]:
        return [results["status"], results["steps"]]

    record, results = Record(run / f"{kind}.json"), read_results()
    if record.get(FINAL) == ending(results):
        return
    record.pop(FINAL, None)
    name = f"{run.parent.name}/{run.name}" if sweep else run.name
    tracker = (Mlflow if kind == "mlflow" else Wandb)(record, name, sweep, results["config"])
    sent, unfinished, has_ended = record.get("step", 0), b"", False
    with open(run / "metrics.jsonl", "rb") as log:
        while not has_ended:
            has_ended = bool(select.select([socket], [], [], SECONDS_BETWEEN_READS)[0])
            *whole, unfinished = (unfinished + log.read()).split(b"\n")
            # A resume repeats the steps after its checkpoint.
            lines = [line for line in map(json.loads, whole) if line["step"] > sent]
            start = 0
            for end, line in enumerate(lines, 1):
                video = run / f"videos/step-{line['step']:012}.gif"
                if end == len(lines) or video.exists():
                    tracker.send(lines[start:end])
                    start = end
                if video.exists():
                    tracker.send_video(video, line["step"])
    results = read_results()
    tracker.finish(results)
    record.save(**{FINAL: ending(results)})


def main(kind: str, run: str, sweep: str, socket: str) -> None:
    # A scheduler signals every process of a job, and this one has the run's end to send.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    os.nice(10)
    status = 0
    try:
        follow(kind, Path(run).resolve(), Path(sweep).resolve() if sweep else None, int(socket))
    except Exception as error:
        hint = f"; install it for {sys.executable}, or set log.python"
        cause = f"{type(error).__name__}: {error}{hint * isinstance(error, ImportError)}"
        print("\n" + " ".join(cause.split())[:1000], file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # Unloading the clients takes long, and rltrain is waiting.


if __name__ == "__main__":
    main(*sys.argv[1:])
