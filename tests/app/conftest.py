import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from harness import command, train

# The processes that the tests start would inherit an ignored signal: SIGHUP under nohup, and SIGINT
# in a script's background job.
signal.signal(signal.SIGHUP, lambda *_: sys.exit(128 + signal.SIGHUP))
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # UCX otherwise spends 0.4 s patching the allocator as each rank loads.
    monkeypatch.setenv("UCX_MEM_EVENTS", "no")


@pytest.fixture
def python_on_path(monkeypatch):
    """The tests' own interpreter, which has every package, is the one that rltrain finds."""
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")


@pytest.fixture
def start():
    """Starts rltrain in the background, and kills whatever a failed test leaves."""
    processes = []

    def start(*words, ranks=None):
        process = subprocess.Popen(
            command(*words, ranks=ranks),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process, suppress(ProcessLookupError):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A short run with normalisers, sampled evaluation and a second split. Do not change it."""
    run = tmp_path_factory.mktemp("finished") / "run"
    train(
        run,
        "a2c.toml",
        "run.steps=8000",
        "sync.workers=2",
        "env.normalize_observations=true",
        "eval={every=2000, mode='sample', splits.long.options.length=2}",
    )
    return run
