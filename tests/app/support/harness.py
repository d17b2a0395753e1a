"""Drives the built binary as a user's script would."""

import json
import os
import pty
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from safetensors import safe_open
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

SUPPORT = Path(__file__).resolve().parent
ROOT = SUPPORT.parents[2]
BINARY = Path(os.environ.get("RLTRAIN", ROOT / "build" / "rltrain"))
CONFIGS = ROOT / "configs"


def sets(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def agent_env(name):
    """The assignments for one of agent_envs.py's environments."""
    keys = f"id='agent_envs:{name}', path=['{SUPPORT}'], python='{sys.executable}'"
    return [f"env={{kind='pettingzoo', {keys}}}"]


def command(*words, ranks=None):
    launcher = ["mpiexec", "-n", str(ranks)] if ranks else []
    return [*launcher, str(BINARY), *map(str, words)]


def rltrain(*words, status=0, ranks=None, **options):
    done = subprocess.run(
        command(*words, ranks=ranks),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def rltrain_json(*words, **options):
    return json.loads(rltrain(*words, "--json", **options).stdout)


def train(out, config, *assignments, **options):
    return rltrain_json("run", CONFIGS / config, "--out", out, *sets(*assignments), **options)


def results_of(run):
    return json.loads((run / "results.json").read_text())


def metrics_of(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def events_of(run):
    """Each step's scalars and the names of its histograms, through TensorBoard's own reader."""
    (path,) = run.glob("events.out.tfevents.*")
    events = []
    for event in LegacyEventFileLoader(str(path)).Load():
        if event.HasField("session_log"):  # A resume, which cancels this step and all later ones.
            events = [earlier for earlier in events if earlier[0] < event.step]
        elif event.HasField("summary") and event.step > 0:
            events.append((event.step, {v.tag: v.simple_value for v in event.summary.value}))
    return events


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


DAMAGES = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut": cut_in_half,
}


def tensors_of(checkpoint):
    with safe_open(checkpoint, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def rewrite_metadata(checkpoint, **changes):
    """By docs/formats.md alone."""
    whole = checkpoint.read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    header = json.loads(whole[8:end])
    header["__metadata__"] |= {**changes, "checksum": "0" * 8}
    text = json.dumps(header, separators=(",", ":")).encode()
    whole = len(text).to_bytes(8, "little") + text + whole[end:]
    checkpoint.write_bytes(whole.replace(b'"00000000"', b'"%08x"' % crc32c(whole), 1))


def put_nan_in(checkpoint, tensor):
    """Leaves the checksum valid."""
    whole = bytearray(checkpoint.read_bytes())
    end = 8 + int.from_bytes(whole[:8], "little")
    at = end + json.loads(whole[8:end])[tensor]["data_offsets"][0]
    whole[at : at + 4] = struct.pack("<f", float("nan"))
    checkpoint.write_bytes(whole)
    rewrite_metadata(checkpoint)


def fingerprint(run, across_processes=False):
    """All about a run that neither timing nor the way it was stopped may change. A Python
    environment's saved state has a part for each process, so it depends on `env.processes`."""
    skipped = (".time", "best_checkpoint", *[".env.states", ".env.state_sizes"] * across_processes)

    def timeless(record):
        return {key: value for key, value in record.items() if not key.endswith("seconds")}

    def state(path):
        tensors = tensors_of(path).items()
        return {n: t.tobytes() for n, t in tensors if not n.endswith(skipped)}

    results = results_of(run)
    saved = [p for p in (run / "checkpoints").iterdir() if p.stem != "previous"]
    return {
        "checkpoints": {path.name: state(path) for path in saved},
        "evaluations": [timeless(evaluation) for evaluation in results["evaluations"]],
        "summary": [results[key] for key in ("status", "steps", "updates", "best", "final")],
        "metrics": [timeless(line) for line in metrics_of(run)],
        "events": [(step, timeless(scalars)) for step, scalars in events_of(run)],
    }


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the awaited condition never came"
        time.sleep(0.002)


def has_logged(run):
    path = run / "metrics.jsonl"
    return path.exists() and path.stat().st_size > 0


def on_terminal(words, **variables):
    outer, inner = pty.openpty()
    environment = {"TERM": "xterm", **variables}
    process = subprocess.Popen(command(*words), stdout=inner, stderr=inner, env=environment)
    os.close(inner)
    shown = b""
    try:
        while chunk := os.read(outer, 4096):
            shown += chunk
    except OSError:  # How Linux says that the other side has closed.
        pass
    assert process.wait() == 0
    return shown.decode()


def processes_here():
    """The environment of each process of the binary that works in this test's directory, by pid."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It ended, or is someone else's.
            if (process / "exe").samefile(BINARY) and (process / "cwd").samefile("."):
                variables = (process / "environ").read_text().split("\0")
                found[int(process.name)] = dict(v.split("=", 1) for v in variables if v)
    return found
