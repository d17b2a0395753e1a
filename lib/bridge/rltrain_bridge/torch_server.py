"""The requests that torch layers make. Tensors travel as float32, end to end.

Several of rltrain's networks may hold one layer, each with its own parameters, such as a target
network's. Each such node keeps its tensors here, and lends them to the module for a pass.
"""

from __future__ import annotations

import ctypes
import gc
import json
import math
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from rltrain_bridge.errors import Notify, PlainError
from rltrain_bridge.torch_module import UserModule, is_finite
from rltrain_bridge.values import parse

# A module's id, a node's id, the first step of a sequence, the number of rows, and flags.
CALL = struct.Struct("=5Q")
HAS_TENSORS, IS_TRAINING = 1, 2


def read_floats(payload: bytes, offset: int, shape: Sequence[int]) -> torch.Tensor:
    """PyTorch's own allocation is always aligned alike, and so is always rounded alike."""
    tensor = torch.empty(shape)
    tensor.numpy().ravel()[:] = np.frombuffer(payload, np.float32, math.prod(shape), offset)
    return tensor


def join_floats(tensors: Iterable[torch.Tensor]) -> bytes:
    return b"".join([tensor.detach().float().numpy().tobytes() for tensor in tensors])


def keep_freed_memory() -> None:
    """Otherwise glibc returns each pass's tensors to the kernel, and faults them in again."""
    trim_threshold, mmap_threshold = -1, -3
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 1 << 30)
    mallopt(mmap_threshold, 32 << 20)


class Node:
    def __init__(self, user: UserModule) -> None:
        self.sizes = [slot.tensor.numel() for slot in user.slots]
        self.flat = torch.empty(sum(self.sizes))
        parts = zip(self.flat.split(self.sizes), user.slots)
        self.tensors = [part.view(slot.tensor.shape) for part, slot in parts]
        self.checksum = 0
        self.records = False  # Whether a backward pass may follow a forward pass in eval mode.
        self.passes: dict[int, tuple[list[torch.Tensor], torch.Tensor, int]] = {}


class Runner:
    """One module, and its nodes."""

    def __init__(self, recipe: dict[str, Any]) -> None:
        self.user = user = UserModule(recipe)
        self.nodes: dict[int, Node] = defaultdict(lambda: Node(user))
        self.bound: Node | None = None
        slots = list(enumerate(user.slots))
        self.parameters = [(i, s.tensor) for i, s in slots if s.role != "buffer"]
        self.learned = [s.tensor for _, s in slots if s.role in ("matrix", "vector")]
        self.buffers = [(i, s, s.tensor.dtype) for i, s in slots if s.role == "buffer"]

    def bind(self, node: Node) -> None:
        if torch.get_num_threads() != self.user.recipe["threads"]:
            torch.set_num_threads(self.user.recipe["threads"])
        if self.bound is not node:
            self.bound = node
            for index, parameter in self.parameters:
                parameter.data = node.tensors[index]

    def run(self, node: Node, inputs: list[torch.Tensor], seed: int, trains: bool) -> torch.Tensor:
        """A pass changes only copies of the buffers."""
        self.bind(node)
        for index, slot, dtype in self.buffers:
            stored = node.tensors[index]
            copy = (
                stored.to(dtype, copy=True) if dtype.is_floating_point else stored.round().to(dtype)
            )
            slot.owner._buffers[slot.key] = copy
        if self.user.module.training != trains:
            self.user.module.train(trains)
        torch.default_generator.manual_seed(seed)
        with torch.set_grad_enabled(trains or node.records):
            output: torch.Tensor = self.user.call(self.user.module, inputs)
            if not is_finite(output):
                torch.default_generator.manual_seed(seed)
                raise self.user.explain_non_finite(inputs)
        return output

    def forward(self, node: Node, step: int, rows: int, flags: int, payload: bytes) -> bytes:
        offset = CALL.size
        if step == 0:
            node.passes.clear()
        if flags & HAS_TENSORS:
            stored = np.frombuffer(payload, np.float32, node.flat.numel(), offset)
            node.flat.numpy()[:], node.checksum = stored, zlib.crc32(stored.data)
            offset += stored.nbytes
        # Dropout's masks follow from the parameters and the batch, so a resumed run repeats them.
        seed = zlib.crc32(memoryview(payload)[offset:], node.checksum)
        inputs = []
        for each in self.user.inputs:
            inputs.append(read_floats(payload, offset, (rows, *each["shape"])))
            inputs[-1].requires_grad_(each["form"] == "learned")
            offset += 4 * inputs[-1].numel()
        trains = bool(flags & IS_TRAINING)
        output = self.run(node, inputs, seed, trains)
        node.passes[step] = inputs, output, seed
        changes = [node.tensors[i] - s.tensor.float() for i, s, _ in self.buffers if trains]
        if not all(map(is_finite, changes)):
            raise self.user.mistake(self.user.module, "left NaN or infinity in a buffer")
        return join_floats([output, *changes])

    def backward(self, node: Node, step: int, flags: int, payload: bytes) -> bytes:
        inputs, output, seed = node.passes.pop(step)
        if not output.requires_grad:
            node.records = True
            output = self.run(node, inputs, seed, trains=False)
        self.bind(node)
        wanted = [x for i, x in enumerate(inputs) if flags & (2 << i)]
        wanted += self.learned if flags & 1 else []
        found: Sequence[torch.Tensor | None] = [None] * len(wanted)
        if wanted and output.requires_grad:
            given = read_floats(payload, CALL.size, output.shape)
            if not is_finite(given):
                raise PlainError("its output's gradient is not finite: training has diverged")
            found = torch.autograd.grad(output, wanted, given, allow_unused=True)
        answer = join_floats(torch.zeros_like(x) if g is None else g for g, x in zip(found, wanted))
        if not np.isfinite(np.frombuffer(answer, np.float32)).all():
            raise self.user.mistake(self.user.module, "has a gradient that is NaN or infinite")
        return answer


class Server:
    def __init__(self, _notify: Notify, _memory: int) -> None:
        keep_freed_memory()
        self.runners: dict[int, Runner] = {}
        self.requests = {
            b"D": self.define,
            b"I": self.initialize,
            b"F": self.forward,
            b"B": self.backward,
            b"R": self.release,
        }

    def define(self, payload: bytes) -> bytes:
        """Takes an id and a recipe. Returns the `output`'s shape, and the `tensors`."""
        (module,) = struct.unpack_from("=Q", payload)
        if module not in self.runners:
            self.runners[module] = Runner(parse(payload[8:]))
            gc.freeze()  # Or each full collection would walk all that PyTorch has imported.
        return json.dumps(self.runners[module].user.describe()).encode()

    def initialize(self, payload: bytes) -> bytes:
        """Takes an id and a seed. Returns a new module's tensors."""
        module, seed = struct.unpack("=QQ", payload)
        return join_floats(self.runners[module].user.initial_tensors(seed))

    def forward(self, payload: bytes) -> bytes:
        """Takes a CALL, the tensors if they have changed, and the inputs. Returns the output, and
        in training how much each buffer has fallen."""
        module, node, step, rows, flags = CALL.unpack_from(payload)
        runner = self.runners[module]
        return runner.forward(runner.nodes[node], step, rows, flags, payload)

    def backward(self, payload: bytes) -> bytes:
        """Takes a CALL and the output's gradient. Returns the gradient of each input i if bit
        i + 1 of the flags is set, and then the learned parameters' if bit 0 is."""
        module, node, step, _, flags = CALL.unpack_from(payload)
        runner = self.runners[module]
        return runner.backward(runner.nodes[node], step, flags, payload)

    def release(self, payload: bytes) -> bytes:
        module, node, *_ = CALL.unpack_from(payload)
        self.runners[module].nodes.pop(node, None)
        return b""

    def close(self) -> None:
        pass
