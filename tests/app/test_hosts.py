"""Ranks on two hosts that share only a TCP link, under MPICH and under Open MPI."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BINARY, CONFIGS, fingerprint, has_logged, results_of, sets, train, wait_for
from hosts import build_for_open_mpi, two_hosts

EXACT = ["sync.preempt=1", "algorithm.rollout_episodes=1", "env.normalize_observations=true"]
TRAIN = ["run", "ddppo.toml", "--out", "run"]
ENDLESS = [*TRAIN, *sets("run.steps=1e12", "log.every=1000", "sync.timeout=3")]


@pytest.fixture(scope="module", params=["mpich", "openmpi"])
def build(request, tmp_path_factory):
    if request.param == "mpich":
        return request.param, BINARY
    return request.param, build_for_open_mpi(tmp_path_factory.mktemp("openmpi") / "bin")


@pytest.fixture
def hosts(tmp_path):
    with ExitStack() as stack:
        try:
            made = stack.enter_context(two_hosts(tmp_path))
        except (OSError, subprocess.CalledProcessError) as error:
            cause = getattr(error, "stderr", error)
            pytest.skip(f"this needs iproute2, and the right to make network namespaces: {cause}")
        for host in (0, 1):
            shutil.copytree(CONFIGS, made.disk(host), dirs_exist_ok=True)
        yield made


@pytest.fixture
def launch(hosts, build):
    mpi, binary = build

    def launch(*words, slots=(1, 1)):
        line = [*hosts.launcher(mpi, slots), binary, *words]
        with Path("said").open("w") as said:
            return subprocess.Popen(
                list(map(str, line)), stdin=subprocess.DEVNULL, stdout=said, stderr=said
            )

    return launch


def finish(process, status=0):
    assert process.wait(120) == status, Path("said").read_text()


def test_a_paused_run_on_two_hosts_is_the_unbroken_run_on_one(hosts, launch):
    train("one-host", "ddppo.toml", *EXACT, "run.steps=4000", ranks=2)
    finish(launch(*TRAIN, *sets(*EXACT, "run.steps=4000", "run.stop_at=1234")))
    finish(launch("resume", "run"))
    assert fingerprint(hosts.disk(0) / "run") == fingerprint(Path("one-host"))
    assert not (hosts.disk(1) / "run").exists()


def test_a_rank_that_dies_ends_the_run_which_can_be_resumed(hosts, launch):
    process = launch(*ENDLESS)
    wait_for(lambda: has_logged(hosts.disk(0) / "run"))
    os.kill(hosts.ranks(1)[0], signal.SIGKILL)
    assert process.wait(60) != 0
    wait_for(lambda: not hosts.ranks(0))
    finish(launch("resume", "run", *sets("run.seconds=0.1")))


def test_when_the_link_goes_down_the_ranks_on_both_sides_end(hosts, launch):
    process = launch(*ENDLESS, slots=(2, 1))
    wait_for(lambda: has_logged(hosts.disk(0) / "run"))
    assert (len(hosts.ranks(0)), len(hosts.ranks(1))) == (2, 1)
    hosts.cut_link()
    wait_for(lambda: not hosts.ranks(0) and not hosts.ranks(1))
    results = results_of(hosts.disk(0) / "run")
    assert results["status"] == "failed" and "rank 2 has stalled" in results["error"]
    process.kill()
    process.wait()


def test_a_host_with_another_config_is_refused(hosts, launch):
    config = hosts.disk(1) / "ddppo.toml"
    config.write_text(config.read_text() + "\n[checkpoint]\nkeep = 2\n")
    finish(launch(*TRAIN), status=2)
    assert "rank 1 has a different config" in (said := Path("said").read_text())
    assert "checkpoint.keep" in said
    assert not (hosts.disk(0) / "run").exists()


@pytest.mark.parametrize("words", [TRAIN, ["resume", "run"]], ids=["run", "resume"])
def test_a_host_with_another_build_is_refused(hosts, build, words):
    mpi, binary = build
    version = subprocess.check_output([binary, "--version"])
    commit = version[version.index(b"(") + 1 : version.index(b")")]
    other = b"z" * len(commit)
    for host, own in enumerate((commit, other)):
        program = Path(shutil.copy(binary, hosts.disk(host)))
        program.write_bytes(program.read_bytes().replace(commit + b"\0", own + b"\0"))
        (hosts.disk(host) / "modules").symlink_to(binary.parent / "modules")
    line = [*hosts.launcher(mpi, (1, 1)), hosts.home / "work/rltrain", *words]
    done = subprocess.run(list(map(str, line)), capture_output=True, timeout=120)
    assert done.returncode == 2, done.stderr
    assert b"rank 1 runs " + version.strip().replace(commit, other) in done.stderr
