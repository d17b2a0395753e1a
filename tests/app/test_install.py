"""An installed copy, moved away from where it was put."""

import subprocess
import sys
import tomllib
from pathlib import Path

import harness
import pytest
from harness import BINARY, ROOT, rltrain, rltrain_json, sets

SHORT = sets("run.steps=200")


@pytest.fixture
def installed(monkeypatch):
    subprocess.run(["cmake", "--install", BINARY.parent, "--prefix", "first"], check=True)
    prefix = Path("first").rename("prefix").resolve()
    monkeypatch.setattr(harness, "BINARY", prefix / "bin/rltrain")
    return prefix


def test_shipped_configs_are_named_from_anywhere_and_a_file_wins(installed):
    assert "warning" not in rltrain("run", "a3c", *SHORT).stderr
    for name in ("a3c.toml", "configs/a3c.toml"):
        assert "so the shipped" in rltrain("run", name, *SHORT).stderr
    Path("a2c.toml").write_text("extends = 'ddppo'\nrun.seed = 7")
    shown = rltrain_json("inspect", "a2c.toml")
    assert shown["config"]["run"]["seed"] == 7
    assert shown["origins"]["env.id"].startswith(f"{installed}/share/rltrain/configs/")
    assert "did you mean 'ppo-pendulum'" in rltrain("run", "ppo-pendulm", status=2).stderr
    assert (installed / "include/rltrain/env.h").exists()


def test_shipped_configs_that_are_missing_are_named(installed):
    configs = installed / "share/rltrain/configs"
    for config in configs.glob("*.toml"):
        config.unlink()
    assert f"there are none in {configs}" in rltrain("run", "a3c", status=2).stderr


def test_the_python_package_is_installed_and_finds_the_binary_beside_it(installed):
    (packages,) = installed.glob("lib/python3*/site-packages")
    code = "import rltrain as r; print(r.load(r.train('a2c')), r.__version__)"
    done = subprocess.run(
        [sys.executable, "-c", code], env={"PYTHONPATH": packages}, capture_output=True, text=True
    )
    assert f"{installed}/bin/rltrain eval" in done.stderr
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert done.stdout.endswith(f"> {version}\n")


@pytest.mark.parametrize(
    ("module", "words", "ranks"),
    [
        ("torch", ["run", "a3c", *SHORT, *sets("network.backend=torch")], None),
        ("mujoco", ["run", "a3c", *SHORT, *sets("env.id=Hopper-v5", "eval.episodes=0")], None),
        ("onnx", ["export", "--checkpoint", "run", "--out", "policy.onnx"], None),
        ("mpi", ["run", "ddppo", *SHORT], 2),
    ],
)
def test_each_optional_part_works_and_its_absence_is_named(installed, module, words, ranks):
    rltrain("run", "a3c", *SHORT, "--out", "run")
    rltrain(*words, ranks=ranks)
    (installed / f"lib/rltrain/{module}.so").unlink()
    said = rltrain(*words, ranks=ranks, status=2).stderr.lower()
    assert "this build of rltrain" in said and module in said


def test_the_wheels_build_back_end_is_new_enough_for_its_install_directory():
    """scikit-build-core expands ${SKBUILD_DATA_DIR} there only from 1.0 on."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert project["tool"]["scikit-build"]["minimum-version"] == "build-system.requires"
    assert "scikit-build-core>=1.0" in project["build-system"]["requires"]
