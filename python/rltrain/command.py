"""Runs the rltrain binary that was installed with this package."""

import codecs
import os
import pty
import re
import signal
import subprocess
import sys
import tty
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rltrain import _core
from rltrain.notices import WarningRelay

ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
CURSOR_ESCAPE = re.compile(r"\x1b\[[\d?]*[AJhl]")


def binary() -> Path:
    for directory in Path(os.path.abspath(__file__)).parents:
        if (directory / "bin/rltrain").is_file():
            return (directory / "bin/rltrain").resolve()
    raise _core.Failure(f"no directory above {__file__} has bin/rltrain: install rltrain again")


with suppress(_core.Failure):  # A policy can act without the binary.
    _core.set_executable_path(binary())


def variables() -> dict[str, str]:
    """Python environments run in this interpreter, unless the config names another."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": path}


def to_assignments(*tables: Mapping[str, Any]) -> list[str]:
    return [line for table in tables for line in _core.to_assignments(dict(table))]


def sets(scratch: Path, *tables: Mapping[str, Any]) -> list[str]:
    """The tables as `--set` options. Later tables win. They go through a file in `scratch`,
    since Linux limits an argument to 128 kB."""
    assignments = to_assignments(*tables)
    if not assignments:
        return []
    _core.write_text(scratch / "config", "".join(f"{line}\n" for line in assignments))
    return ["--set", f"@{scratch / 'config'}"]


def raise_for(status: int, output: str) -> None:
    if status == 0:
        return
    _, found, message = ("\n" + ESCAPE.sub("", output).replace("\r", "\n")).rpartition("\nerror: ")
    if not found:
        stop = signal.strsignal(abs(status) % 128) if not 0 < status <= 128 else f"status {status}"
        message = f"rltrain ended early: {stop}"
    raise (_core.UsageError if status == 2 else _core.Failure)(message.strip())


def output_of(words: list[str]) -> str:
    done = subprocess.run(
        [binary(), *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=variables(),
    )
    WarningRelay().read(ESCAPE.sub("", done.stderr))
    raise_for(done.returncode, done.stderr)
    return done.stdout


def show(text: str) -> None:
    sys.stderr.write(text if sys.stderr.isatty() else CURSOR_ESCAPE.sub("", text))
    sys.stderr.flush()


def relay(descriptor: int, use: Callable[[str], None]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while True:
        chunk = b""
        with suppress(OSError):  # How a terminal says that its other end has closed.
            chunk = os.read(descriptor, 1 << 16)
        if not chunk:
            return
        use(decoder.decode(chunk))


def run_with_progress(words: list[str], is_shown: bool) -> None:
    """Relays the command's output to `sys.stderr`, which a notebook shows too. Without `is_shown`,
    only warnings are relayed. A KeyboardInterrupt is raised again once the command has saved its
    work."""
    if is_shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        ours, theirs = pty.openpty()  # The progress bar is drawn only on a terminal.
        tty.setraw(theirs)
    else:
        ours, theirs = os.pipe()
    latest: deque[str] = deque(maxlen=1000)
    interruption: BaseException | None = None
    warning_relay = None if is_shown else WarningRelay()

    def use(text: str) -> None:
        latest.append(text)
        if is_shown:
            show(text)
        elif warning_relay and interruption is None:
            warning_relay.read(ESCAPE.sub("", text))

    # In a new process group, the command gets each Ctrl-C only once, forwarded from here.
    with open(ours, "rb", buffering=0), open(theirs, "wb", buffering=0) as output:
        process = subprocess.Popen(
            [binary(), *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=variables(),
            start_new_session=True,
            preexec_fn=_core.stop_with_parent,
        )
        output.close()
        while process.returncode is None:
            try:
                relay(ours, use)
                process.wait()
            except BaseException as error:
                interruption, is_shown = error, is_shown and isinstance(error, KeyboardInterrupt)
                process.send_signal(signal.SIGINT)
    if interruption is not None:
        raise interruption
    raise_for(process.returncode, "".join(latest))
