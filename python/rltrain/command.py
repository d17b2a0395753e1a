"""Runs the rltrain binary that was installed with this package."""

import codecs
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import tty
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from rltrain import _core
from rltrain.callbacks import Callback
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


class Output:
    """Relays the command's output to `sys.stderr`, which a notebook shows too. Without `is_shown`,
    only warnings are relayed."""

    def __init__(self, is_shown: bool) -> None:
        if is_shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            self.ours, self.theirs = pty.openpty()  # The progress bar is drawn only on a terminal.
            tty.setraw(self.theirs)
        else:
            self.ours, self.theirs = os.pipe()
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.latest: deque[str] = deque(maxlen=1000)
        self.is_shown = is_shown
        self.warnings = None if is_shown else WarningRelay()

    def relay(self) -> bool:
        """Waits for more output. Returns False at its end."""
        chunk = b""
        with suppress(OSError):  # How a terminal says that its other end has closed.
            chunk = os.read(self.ours, 1 << 16)
        self.latest.append(text := self.decoder.decode(chunk))
        if self.is_shown:
            show(text)
        elif self.warnings:
            self.warnings.read(ESCAPE.sub("", text))
        return bool(chunk)


@contextmanager
def deferring_interrupt(on_interrupt: Callable[[BaseException], None]) -> Iterator[None]:
    """The first Ctrl-C calls `on_interrupt`, so that it cannot cut a step or a message short."""

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        on_interrupt(KeyboardInterrupt())

    is_main = threading.current_thread() is threading.main_thread()
    takes_over = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if takes_over:
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def run_with_progress(
    words: list[str], is_shown: bool, instance: Any = None, callback: Callback | None = None
) -> None:
    """Runs the command, and serves it any `instance` and `callback`. Their exception, or a
    KeyboardInterrupt, is raised again once the command has saved its work."""
    # An environment's module may import this package in a process that has only part of the bridge.
    from rltrain.caller import Caller

    interruption: BaseException | None = None

    def interrupt(error: BaseException) -> None:
        nonlocal interruption
        interruption, output.warnings = error, None
        output.is_shown &= isinstance(error, KeyboardInterrupt)
        process.send_signal(signal.SIGINT)

    with ExitStack() as stack:
        needs_caller = instance is not None or callback is not None
        caller = stack.enter_context(Caller(instance, callback)) if needs_caller else None
        passed = caller.descriptors if caller else ()
        output = Output(is_shown)
        stack.callback(os.close, output.ours)
        # In a new process group, the command gets each Ctrl-C only once, forwarded from here.
        with open(output.theirs, "wb", buffering=0) as theirs:
            process = subprocess.Popen(
                [binary(), *words],
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
                env=variables()
                | ({"RLTRAIN_CALLER": " ".join(map(str, passed))} if passed else {}),
                pass_fds=passed,
                start_new_session=True,
                preexec_fn=_core.stop_with_parent,
            )
        while process.returncode is None:
            try:
                if caller and interruption is None:
                    with deferring_interrupt(interrupt):
                        caller.serve(output.ours, output.relay)
                while output.relay():
                    pass
                process.wait()
            except BaseException as error:
                interrupt(error)
    if raised := interruption or (caller and caller.error):
        raise raised
    raise_for(process.returncode, "".join(output.latest))
