"""The process's entry point and message loop. It may import only the standard library."""

from __future__ import annotations

import faulthandler
import importlib
import io
import json
import os
import select
import signal
import struct
import sys
import time
import traceback
import types
from typing import Any, BinaryIO

HEADER = struct.Struct("=cQ")
# Waking a sleeping process costs as much as several cheap steps, so a wait starts by polling.
POLLING_SECONDS = 200e-6
STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1]
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
    STOP_SIGNALS.append(signal.SIGHUP)


class LossyStream(io.FileIO):
    """A standard stream that drops its output, rather than raise, once nobody reads it."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data) or 0
        except OSError:
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, 1)
            os.dup2(null, 2)
            os.close(null)
            return memoryview(data).nbytes


def make_streams_lossy() -> None:
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        old = getattr(sys, name)
        raw: Any = LossyStream(descriptor, "w", closefd=False)
        stream = io.TextIOWrapper(raw, old.encoding, old.errors, write_through=True)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def start_watchdog(descriptor: int) -> int:
    """Forks a process that kills this whole process group once rltrain has exited."""
    watchdog = os.fork()
    if watchdog == 0:
        hangup = select.poll()
        hangup.register(descriptor, select.POLLHUP)
        hangup.poll()
        os.killpg(0, signal.SIGKILL)
    return watchdog


def handle_stop_signals(handler: Any) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)


def missing_packages(package: str) -> str | None:
    try:
        importlib.import_module("numpy")
        version = importlib.import_module(package).__version__
    except ImportError as error:
        return f"{sys.executable} cannot import {package}: {error}"
    if package != "gymnasium":
        return None
    # Gymnasium 1.0 cannot set an outermost wrapper's attribute, and has no autoreset modes.
    is_supported = version.startswith("1.") and not version.startswith("1.0")
    return None if is_supported else f"{sys.executable} has gymnasium {version}"


def load(sources: dict[str, str]) -> types.ModuleType:
    sys.modules["rltrain_bridge"] = module = types.ModuleType("rltrain_bridge")
    for name, source in sources.items():
        sys.modules[f"rltrain_bridge.{name}"] = module = types.ModuleType(f"rltrain_bridge.{name}")
        exec(compile(source, f"<rltrain>/{name}.py", "exec"), vars(module))
    return module


def encode_error(error: BaseException) -> tuple[bytes, bytes]:
    if hasattr(error, "config_error"):
        return b"r", json.dumps(error.config_error).encode()
    if hasattr(error, "plain_message"):
        text = error.plain_message
    else:
        trace = error.__traceback__
        while trace and trace.tb_next and trace.tb_frame.f_code.co_filename.startswith("<rltrain>"):
            trace = trace.tb_next
        lines = traceback.format_exception(type(error), error, trace)
        text = f"it raised {type(error).__name__}\n" + "".join(lines).rstrip()
    if hasattr(error, "rltrain_hint"):
        text += f"\n  {error.rltrain_hint}"
    return b"f", text.encode(errors="replace")


def receive(pipe: BinaryIO, size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise BrokenPipeError
    return data


def poll_briefly(readable: select.poll) -> None:
    deadline = time.perf_counter() + POLLING_SECONDS
    while not readable.poll(0) and time.perf_counter() < deadline:
        os.sched_yield()


def serve(pipe: BinaryIO, memory: int, sources: dict[str, str], key: str, package: str) -> None:
    problem = missing_packages(package)
    with open(pipe.fileno(), "wb", closefd=False) as out:

        def send(kind: bytes, payload: bytes) -> None:
            out.write(HEADER.pack(kind, len(payload)) + payload)
            out.flush()

        def notify(kind: bytes, text: str) -> None:
            send(kind, text.encode(errors="replace"))

        server = None if problem else load(sources).Server(notify, memory)
        readable = select.poll()
        readable.register(pipe, select.POLLIN)
        wait_briefly = getattr(server, "watch_bell", poll_briefly)
        while True:
            wait_briefly(readable)
            request, size = HEADER.unpack(receive(pipe, HEADER.size))
            payload = receive(pipe, size)
            if request == b"q":
                break
            if server is None:
                wanted = "'gymnasium>=1.1,<2'" if package == "gymnasium" else f"{package} and numpy"
                hint = f"install {wanted} there, or set {key} to one that has it"
                config_error = {"key": key, "message": problem, "hint": hint}
                kind, reply = b"r", json.dumps(config_error).encode()
            else:
                try:
                    kind, reply = b"k", server.requests[request](payload)
                except BaseException as error:
                    kind, reply = encode_error(error)
            send(kind, reply)
        if server is not None:
            server.close()
        send(b"k", b"")


def main(pipe: BinaryIO, sources: dict[str, str]) -> None:
    memory, key, package = int(sys.argv[2]), sys.argv[3], sys.argv[4]
    del sys.argv[1:]
    os.set_inheritable(pipe.fileno(), False)
    os.set_inheritable(memory, False)
    # A scheduler signals every process of a job, and rltrain needs this one to finish its round.
    handle_stop_signals(lambda *_: None)
    watchdog = start_watchdog(pipe.fileno())
    os.register_at_fork(after_in_child=lambda: handle_stop_signals(signal.SIG_DFL))
    make_streams_lossy()
    faulthandler.enable()
    try:
        serve(pipe, memory, sources, key, package)
    except ConnectionError:
        return  # rltrain has died, so the watchdog must stay to clean up.
    os.kill(watchdog, signal.SIGKILL)
    os.waitpid(watchdog, 0)
