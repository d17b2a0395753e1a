"""The shape of the source tree, and the set-up script."""

import hashlib
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
# A folder of lib/ may include only itself and those before it.
ORDER = [
    *("base", "config", "bridge", "simd", "device", "metrics", "rl", "env", "net", "optim"),
    *("store", "sync", "algo", "train", "report", "sweep"),
]
SOURCES = [path for top in ("app", "lib", "python") for path in (ROOT / top).rglob("*.[ch]pp")]


def test_a_folder_of_train_includes_only_earlier_ones():
    order = ["setup", "init", "collect", "loop", "eval", "back_translation", "tracking", "run"]
    assert {path.name for path in (ROOT / "lib/train").iterdir()} == set(order)
    for path in (ROOT / "lib/train").glob("*/*"):
        for folder in re.findall(r'#include "train/(\w+)/', path.read_text()):
            assert order.index(folder) <= order.index(path.parent.name), f"{path}: {folder}/"


def test_no_folder_holds_more_than_30_sources():
    tests = [
        path for kind in ("*.py", "*.[ch]pp", "*.[ch]") for path in (ROOT / "tests").rglob(kind)
    ]
    folder, count = Counter(path.parent for path in SOURCES + tests).most_common(1)[0]
    assert count <= 30, folder


def test_at_most_four_files_outside_its_folders_know_of_navigation():
    words = (
        r"navigat|room-to-room|r2r|unseen|explored|pre.exploration|viewpoint|paths\.json|\bspl\b"
    )
    knowing = [
        path
        for top in ("app", "lib")
        for path in (ROOT / top).rglob("*.*")
        if {"navigation", "back_translation", "__pycache__"}.isdisjoint(
            path.relative_to(ROOT).parts
        )
        and re.search(words, path.read_text(), re.IGNORECASE)
    ]
    assert 0 < len(knowing) <= 4, knowing


def test_a_folder_includes_only_earlier_folders():
    assert {path.name for path in (ROOT / "lib").iterdir() if path.is_dir()} == set(ORDER)
    for path in (ROOT / "lib").rglob("*.[ch]pp"):
        own = ORDER.index(path.relative_to(ROOT / "lib").parts[0])
        for folder in re.findall(r'#include "(\w+)/', path.read_text()):
            assert ORDER.index(folder) <= own, f"{path} includes {folder}/"


@pytest.mark.parametrize(
    "library",
    ["CLI", "toml++", "nlohmann", "spdlog", "hwy", "ATen", "mpi.h", "mujoco/", "onnx/", "nanobind"],
)
def test_a_heavy_header_has_one_home(library):
    assert len([path for path in SOURCES if f"#include <{library}" in path.read_text()]) == 1


@pytest.mark.parametrize("is_genuine", [True, False])
def test_without_conda_micromamba_is_downloaded_and_checked(tmp_path, is_genuine):
    tools = tmp_path / "bin"
    tools.mkdir()
    for tool in ("chmod", "curl", "cut", "dirname", "mkdir", "mv", "rm", "sha256sum", "uname"):
        (tools / tool).symlink_to(shutil.which(tool))
    release = tmp_path / "micromamba-linux-64"
    release.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/called\n')
    published = hashlib.sha256(release.read_bytes() if is_genuine else b"other").hexdigest()
    release.with_suffix(".sha256").write_text(published)

    done = subprocess.run(
        [ROOT / "packaging/create-environment.sh", "list.txt", tmp_path / "deps/build"],
        env={"PATH": str(tools), "MICROMAMBA_URL": release.as_uri()},
        capture_output=True,
        text=True,
    )
    if is_genuine:
        assert done.returncode == 0, done.stderr
        assert "--channel conda-forge --file list.txt" in (tmp_path / "called").read_text()
    else:
        assert (done.returncode, "not the published" in done.stderr) == (1, True)
        assert not (tmp_path / "called").exists()
        assert not list((tmp_path / "deps").iterdir())
