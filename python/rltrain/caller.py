"""Answers the binary's requests in this process, for an environment instance and a callback."""

import json
import os
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from rltrain_bridge.main import HEADER, encode_error, receive

from rltrain import _core
from rltrain.callbacks import Callback, Event


class Caller:
    """A context manager for the socket and the shared memory. One serves one command."""

    def __init__(self, instance: Any, callback: Callback | None) -> None:
        self.instance, self.callback = instance, callback
        self.error: BaseException | None = None  # The first that the user's code has raised.
        self.requests: dict[bytes, Callable[[bytes], bytes]] = {b"E": self.report}
        self.wait_briefly: Callable[[select.poll], None] = lambda _: None
        self.swap_generators: Callable[[], None] = lambda: None

    def __enter__(self) -> "Caller":
        with ExitStack() as stack:
            self.ours, self.theirs = map(stack.enter_context, socket.socketpair())
            self.pipe = stack.enter_context(open(self.ours.fileno(), "rb", closefd=False))
            self.memory = _core.make_memory_file()
            stack.callback(os.close, self.memory)
            if self.instance is not None:
                from rltrain.instances import serving  # Only this needs Gymnasium.

                server = stack.enter_context(serving(self.instance, self.notify, self.memory))
                self.requests.update(server.requests)
                self.wait_briefly, self.swap_generators = server.watch_bell, server.swap_generators
            self.resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @property
    def descriptors(self) -> tuple[int, int]:
        """For the binary to inherit."""
        return self.theirs.fileno(), self.memory

    def send(self, kind: bytes, payload: bytes) -> None:
        self.ours.sendall(HEADER.pack(kind, len(payload)) + payload)

    def notify(self, kind: bytes, text: str) -> None:
        self.send(kind, text.encode(errors="replace"))

    def read_request(self) -> tuple[bytes, bytes]:
        request, size = HEADER.unpack(receive(self.pipe, HEADER.size))
        return request, receive(self.pipe, size)

    def serve(self, output: int, relay_output: Callable[[], bool]) -> None:
        """Returns once the binary has ended. `relay_output` is called when `output` is readable."""
        readable = select.poll()
        for descriptor in (self.ours, output):
            readable.register(descriptor, select.POLLIN)
        self.theirs.close()
        try:
            while True:
                self.wait_briefly(readable)
                for ready, _ in readable.poll():
                    if ready == output and not relay_output():
                        return
                    if ready != output and not self.answer():
                        return
        finally:
            self.ours.shutdown(socket.SHUT_RDWR)

    def answer(self) -> bool:
        """Returns False if the binary has closed the socket."""
        try:
            request, payload = self.read_request()
            try:
                kind, reply = b"k", self.requests[request](payload)
            except BaseException as error:
                if not (hasattr(error, "config_error") or hasattr(error, "plain_message")):
                    self.error = self.error or error
                kind, reply = encode_error(error)
            self.send(kind, reply)
        except ConnectionError:
            return False
        return True

    def fetch_checkpoint(self) -> bytes:
        self.send(b"k", b"policy")
        return self.read_request()[1]

    def report(self, payload: bytes) -> bytes:
        """Takes a line of metrics. Returns what the run should do: see callback_hook.hpp."""
        if self.callback is None:
            return b""
        event = Event(json.loads(payload), self.fetch_checkpoint)
        self.swap_generators()
        try:
            result = self.callback(event)
        except BaseException as error:
            self.error = self.error or error
            return b"pause"
        finally:
            event._fetch_checkpoint = None
            self.swap_generators()
        return b"finish" if result is False or result is np.False_ else b""
