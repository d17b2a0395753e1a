"""A command replaces all its output files or none, whatever fails and whoever else writes."""

import shutil
import subprocess
from pathlib import Path

import pytest
from failing_disk import FULL, fail_in_turn, files_in
from harness import command, rltrain, sets, tensors_of, train

pytestmark = pytest.mark.usefixtures("python_on_path")
OUT = Path("out")
COMMANDS = {
    "C": ["export", "--out", "out/policy.c"],
    "ONNX": ["export", "--out", "out/policy.onnx"],
    "eval": ["eval", "--episodes", 1, "--record", "out/a.safetensors", "--video", "out/a.gif"],
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two policies whose exports differ in every size."""
    home = tmp_path_factory.mktemp("outputs")
    for name, width in (("old", 2), ("new", 40)):
        settings = f"network.hidden=[{width}]", f"env.time_limit={2 + width // 20}"
        train(home / name, "a2c.toml", "run.steps=1", *settings)
    return home / "old", home / "new"


def written_by(words, run):
    OUT.mkdir(exist_ok=True)
    rltrain(*words, "--checkpoint", run)
    return files_in(OUT)


def restore(files):
    shutil.rmtree(OUT)
    OUT.mkdir()
    for path, content in files.items():
        path.write_bytes(content)


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("has_older", [True, False])
def test_each_write_fails_in_turn_and_no_file_changes(runs, name, has_older):
    words, (old, new) = COMMANDS[name], runs
    unbroken = written_by(words, new)
    before = written_by(words, old) if has_older else {}
    restore(before)
    injected = set()
    for operation, done in fail_in_turn(command(*words, "--checkpoint", new), OUT, once=True):
        injected.add(operation)
        assert done.returncode == 1 and FULL in done.stderr and "out/" in done.stderr
        assert files_in(OUT) == before
    assert injected == {"write", "rename"} and files_in(OUT) == unbroken


def test_if_the_disk_stays_full_no_mixed_pair_of_c_files_compiles(runs):
    words, (old, new) = COMMANDS["C"], runs
    unbroken, before = written_by(words, new), written_by(words, old)
    mixed = 0
    for _, done in fail_in_turn(command(*words, "--checkpoint", new), OUT):
        assert done.returncode == 1
        if files_in(OUT) != before:
            mixed += 1
            compiled = subprocess.run(["cc", "-c", "out/policy.c"], capture_output=True, text=True)
            assert compiled.returncode != 0 and "#error" in compiled.stderr
        assert written_by(words, new) == unbroken
        restore(before)
    assert mixed == 1  # The second rename failed, and so did undoing the first.


def test_of_several_writers_of_one_file_each_writes_a_whole_one(runs, start):
    def words(seed, path):
        return [
            "eval",
            "--checkpoint",
            runs[1],
            "--episodes",
            3000,
            "--seed",
            seed,
            "--record",
            path,
        ]

    seeds = range(4)
    for seed in seeds:
        rltrain(*words(seed, f"{seed}.safetensors"))
    alone = [Path(f"{seed}.safetensors").read_bytes() for seed in seeds]
    OUT.mkdir()
    for _ in range(10):
        writers = [start(*words(seed, "out/data.safetensors")) for seed in seeds]
        assert [writer.wait() for writer in writers] == [0] * 4
        assert list(files_in(OUT).values()) in [[content] for content in alone]


def test_a_recording_is_streamed():
    """It is larger than the memory that the command may take."""
    picture = "env={id='Catch-v0', options.size=100, count=1}", "network.hidden=[]"
    train("run", "a2c.toml", "run.steps=1", "eval={episodes=1, count=1}", *picture)
    words = ["eval", "--checkpoint", "run", "--episodes", 3, "--record", "data.safetensors"]
    limit = 100 * 2**20
    subprocess.run(
        ["prlimit", f"--data={limit}", *command(*words, *sets("eval.count=1"))], check=True
    )
    assert sum(t.nbytes for t in tensors_of("data.safetensors").values()) > limit
