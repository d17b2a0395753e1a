"""One file of a run directory is deleted, emptied or cut, and every command is tried on it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    DAMAGES,
    command,
    fingerprint,
    put_nan_in,
    results_of,
    rltrain,
    sets,
    tensors_of,
    train,
)

RUN = Path("run")
SETTINGS = ["run.steps=3000", "sync.workers=1", "eval={every=1000, episodes=3}"]
TIMED = {
    "seconds",
    "cpu_seconds",
    "steps_per_second",
    "time",
    "workers",
    "provenance",
    "checkpoint",
    "origins",
}
FILES = [
    ".lock",
    "config.toml",
    "events.out.tfevents.rltrain",
    "log.txt",
    "metrics.jsonl",
    "results.json",
    "checkpoints/best.safetensors",
    "checkpoints/last.safetensors",
    "checkpoints/previous.safetensors",
    *(f"checkpoints/step-{step:012}.safetensors" for step in (1000, 2000, 3000)),
]
RUN_AGAIN = ["run", CONFIGS / "a2c.toml", "--out", RUN, "--resume", *sets(*SETTINGS)]
# Each command, and the files whose damage it must mention.
COMMANDS = {
    "best": (["best", RUN], "results|best"),
    "eval": (["eval", "--checkpoint", RUN], "results|best"),
    "inspect": (["inspect", RUN], "results|best"),
    "export": (["export", "--checkpoint", RUN, "--out", "policy.onnx"], "results|best"),
    "compare": (["compare", RUN], "results"),
    "report": (["report", RUN, "--out", "report.html"], "results|metrics"),
    "resume": (["resume", RUN], "results|config|best|last"),
    "run --resume": (RUN_AGAIN, "results|config|best|last"),
    "extend": (["resume", RUN, *sets("run.steps=4000")], "results|config|last|metrics|events"),
}


def timeless(value):
    """Also without the checkpoint's file name, since an equal copy may stand in for it."""
    if isinstance(value, dict):
        return {key: timeless(inner) for key, inner in value.items() if key not in TIMED}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def try_on_copy(original, words, damage=lambda: None):
    shutil.rmtree(RUN, ignore_errors=True)
    shutil.copytree(original, RUN)
    damage()
    return subprocess.run(command(*words, "--json"), capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_gives_the_same_result_or_says_what_to_do(name):
    words, mentions = COMMANDS[name]
    train(RUN, "a2c.toml", *SETTINGS)
    original = RUN.rename("original")
    assert {str(p.relative_to(original)) for p in original.rglob("*") if p.is_file()} == set(FILES)
    expected = timeless(json.loads(try_on_copy(original, words).stdout))

    for file in FILES:
        for how, damage in DAMAGES.items():
            path = RUN / file
            done = try_on_copy(original, words, lambda: damage(path))  # noqa: B023
            case = f"{file} {how}: {done.stderr}"
            if re.match(mentions, path.name) or done.returncode != 0:
                assert path.name in done.stderr, case
            if done.returncode != 0:
                assert (name, file) in {("compare", "results.json"), ("report", "results.json")}, (
                    case
                )
                assert f"`rltrain resume {RUN}` rebuilds it" in done.stderr, case
                continue
            assert timeless(json.loads(done.stdout)) == expected, case
            if words[0] in ("run", "resume") and path.stem in ("config", "results", "best"):
                assert path.stat().st_size > (original / file).stat().st_size * 0.8, case
                assert "warning" not in rltrain("best", RUN).stderr, case


def test_a_run_without_results_is_not_left_out_of_a_comparison_silently():
    for seed in (1, 2):
        train(f"runs/{seed}", "a2c.toml", *SETTINGS, f"run.seed={seed}")
    Path("runs/2/results.json").unlink()
    assert "`rltrain resume runs/2` rebuilds it" in rltrain("compare", "runs").stderr


def test_a_paused_run_without_results_goes_on_past_its_pause():
    train("whole", "a2c.toml", *SETTINGS)
    train(RUN, "a2c.toml", *SETTINGS, "run.stop_at=1500")
    (RUN / "results.json").unlink()
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_a_config_that_the_user_edited_is_not_taken_for_damaged():
    train(RUN, "a2c.toml", *SETTINGS)
    config = RUN / "config.toml"
    config.write_text(config.read_text().replace("steps = 3000", "steps = 4000"))
    assert "rebuilt" not in rltrain("resume", RUN).stderr
    assert results_of(RUN)["steps"] == 4000


@pytest.mark.parametrize("tensor", ["params.policy.weight", "optimizer.second.value.bias"])
def test_a_last_that_is_not_finite_never_displaces_a_good_checkpoint(tensor):
    train("whole", "a2c.toml", *SETTINGS)
    train(RUN, "a2c.toml", *SETTINGS, "run.stop_at=2500")
    put_nan_in(RUN / "checkpoints/last.safetensors", tensor)
    assert f"'{tensor}' is not finite; resuming from" in rltrain("resume", RUN).stderr
    (RUN / "checkpoints/last.safetensors.damaged").unlink()
    assert fingerprint(RUN) == fingerprint(Path("whole"))
    for values in tensors_of(RUN / "checkpoints/previous.safetensors").values():
        assert (values == values).all()


def test_a_best_that_is_not_finite_is_passed_over_and_rebuilt():
    train(RUN, "a2c.toml", *SETTINGS)
    best = RUN / "checkpoints/best.safetensors"
    sound = best.read_bytes()
    put_nan_in(best, "params.policy.bias")
    assert Path(rltrain("best", RUN).stdout.strip()).read_bytes() == sound
    assert (
        "not finite" in rltrain("export", "--checkpoint", best, "--out", "p.onnx", status=1).stderr
    )
    rltrain("resume", RUN)
    assert best.read_bytes() == sound
