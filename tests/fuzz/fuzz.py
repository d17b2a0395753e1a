"""Runs libFuzzer on each reader, from seeds that it makes of the tree's own files.

The corpus and any finding stay beside the fuzzer, under the reader's name.
"""

import argparse
import base64
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
SWEEP = DATA / "format-1/sweep"


def joined(*parts):
    return b"\f".join(part.read_bytes() if isinstance(part, Path) else part for part in parts)


def answer(payload, kind=b"k"):
    return struct.pack("=cQ", kind, len(payload)) + payload


def bridge_seeds():
    parts = [
        {"name": "observation.a", "shape": [1], "type": "real", "low": [None], "high": [1]},
        {"name": "observation.b", "shape": [], "type": "choice", "low": [0], "high": [2]},
        {"name": "observation.c", "shape": [2, 2], "type": "byte", "low": [], "high": []},
    ]
    action = [{"choices": 2, "start": 0}, {"low": [-1], "high": [1], "whole": True}]
    spaces = {"observation": parts, "action": action, "action_mask": True, "teacher": True}
    row = struct.pack("=7f", 0.5, 1, 0, 1, 1, 1, 0)
    refusal = b'{"key": "env.id", "message": "no", "hint": ""}'
    return [answer(json.dumps(spaces).encode()) + answer(row + row), answer(refusal, b"r")]


def seeds():
    navigation = DATA / "navigation"
    features = b"hall\ta\t640\t480\t60\t" + base64.b64encode(bytes(144)) + b"\n"
    one, other = (SWEEP / f"trials/000{i}/seed-1" for i in (0, 1))
    configs = [*ROOT.glob("configs/*.toml"), *DATA.rglob("config.toml")]
    return {
        "checkpoint": [path.read_bytes() for path in DATA.rglob("best.safetensors")],
        "config": [
            *(path.read_bytes() for path in configs),
            *(
                joined(b'extends = ["b.toml"]\nunset = ["eval"]', p, b"", b"run.seed=2")
                for p in configs
            ),
        ],
        "directory": [
            joined(
                *(one / "results.json", one / "metrics.jsonl", SWEEP / "sweep.json"),
                *(b'{"format": 1, "paths": []}', other / "results.json"),
            )
        ],
        "bridge": bridge_seeds(),
        "navigation": [
            joined(
                navigation / "connectivity/hall_connectivity.json",
                navigation / "R2R_train.json",
                features,
            )
        ],
    }


def fuzz(program, reader, seconds):
    home = program.parent / reader
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()[reader]):
        (home / f"corpus/seed-{number}").write_bytes(seed)
    words = set(re.findall(r"`([a-z_]+)`", (ROOT / "docs/reference.md").read_text()))
    words |= {"1e308", "-1", "99999999", "9223372036854775807", "null", "nan", "inf", "{}", "[]"}
    (home / "words").write_text("".join(f'"{word}"\n' for word in sorted(words)))
    flags = [f"-max_total_time={seconds}", "-timeout=20", "-dict=words", "-max_len=30000"]
    with tempfile.TemporaryDirectory() as scratch, open(home / "log.txt", "w") as log:
        variables = {**os.environ, "FUZZ_READER": reader, "FUZZ_SCRATCH": scratch}
        done = subprocess.run([program, *flags, "corpus"], cwd=home, env=variables, stderr=log)
    last = (home / "log.txt").read_text(errors="replace").splitlines()[-1]
    print(f"{reader}: {last if done.returncode == 0 else f'FAILED, see {log.name}'}", flush=True)
    return done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("readers", nargs="*", help=f"of {', '.join(seeds())}; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each reader")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = pool.map(
            lambda reader: fuzz(arguments.program.resolve(), reader, arguments.seconds),
            arguments.readers or seeds(),
        )
        sys.exit(any(list(statuses)))


if __name__ == "__main__":
    main()
