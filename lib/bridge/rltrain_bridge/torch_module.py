"""Builds the user's torch.nn.Module, and runs it on tensors that rltrain holds.

A recipe has the `layer`'s name, `module`, `options`, `path`, `threads` and `inputs`. An input has a
`name`, a `shape` and a `form`: features, image, indices, or learned if it may need a gradient.
"""

from __future__ import annotations

import difflib
import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from rltrain_bridge.errors import ConfigError, PlainError, missing
from rltrain_bridge.loading import import_source
from rltrain_bridge.values import build

LOOKUP_TABLES = (nn.Embedding, nn.EmbeddingBag)


@dataclass
class Slot:
    """A parameter or a buffer of the module. Its role is matrix, vector, frozen or buffer."""

    name: str
    role: str
    owner: nn.Module
    key: str

    @property
    def tensor(self) -> Any:
        return getattr(self.owner, self.key)


def fits_float32(tensor: torch.Tensor) -> bool:
    """Other buffers, such as a mask of -inf, are constants of the code, and are not stored."""
    if tensor.is_complex() or not bool(torch.isfinite(tensor).all()):
        return False
    return tensor.is_floating_point() or bool((tensor.float().to(tensor.dtype) == tensor).all())


def slots_of(module: nn.Module) -> Iterator[Slot]:
    def slot(name: str, role: str) -> Slot:
        owner, _, key = name.rpartition(".")
        return Slot(name, role, module.get_submodule(owner), key)

    for name, parameter in module.named_parameters():
        if parameter.dtype != torch.float32 or parameter.device.type != "cpu":
            found = f"{parameter.dtype} on {parameter.device}"
            raise PlainError(f"its parameter {name} is {found}; it must be float32 on the CPU")
        learned = slot(name, "vector" if parameter.requires_grad else "frozen")
        is_weight = "weight" in learned.key and not isinstance(learned.owner, LOOKUP_TABLES)
        if parameter.requires_grad and parameter.ndim > 1 and is_weight:
            learned.role = "matrix"
        if parameter.numel() > 0:
            yield learned
    saved = module.state_dict().keys()
    for name, buffer in module.named_buffers():
        if name in saved and buffer.numel() > 0 and fits_float32(buffer):
            yield slot(name, "buffer")


def space_of(inputs: list[dict[str, Any]]) -> Any:
    """The inputs as the `observation_space` that a Stable-Baselines3 extractor expects."""
    from gymnasium import spaces

    boxes: dict[str, Any] = {}
    for each in inputs:
        is_image, shape = each["form"] == "image", tuple(each["shape"])
        box = (
            spaces.Box(0, 255, shape, np.uint8) if is_image else spaces.Box(-np.inf, np.inf, shape)
        )
        boxes[key_of(each)] = box
    return spaces.Dict(boxes) if len(boxes) > 1 else box


def key_of(described: dict[str, Any]) -> str:
    name: str = described["name"]
    return name[len("observation.") :] if name.startswith("observation.") else name


def is_finite(tensor: torch.Tensor) -> bool:
    return bool(np.isfinite(tensor.detach().numpy()).all())


class UserModule:
    def __init__(self, recipe: dict[str, Any]) -> None:
        self.recipe, self.inputs = recipe, recipe["inputs"]
        self.key = f"network.layers.{recipe['layer']}"
        self.shape: tuple[int, ...] | None = None
        self.takes_dict = False
        self.module = self.construct(seed=0)
        # By name, so that a checkpoint still fits if the code defines them in another order.
        self.slots = sorted(slots_of(self.module), key=lambda slot: slot.name)

    def find_constructor(self) -> Any:
        name, path = self.recipe["module"], self.recipe["path"]
        sys.path[:0] = [entry for entry in (*path, os.getcwd()) if entry not in sys.path]
        source, _, attribute = name.rpartition(":")
        try:
            owner = import_source(source, f"{self.key}.module", f"{self.key}.path")
        except ModuleNotFoundError as error:
            hint = f"install it, set network.python, or add its directory to {self.key}.path"
            raise ConfigError(f"{self.key}.module", missing(error, name), hint) from None
        if not callable(getattr(owner, attribute, None)):
            close = difflib.get_close_matches(attribute, dir(owner), 1)
            message = f"{source} defines no class or function {attribute}"
            hint = f"did you mean '{close[0]}'?" if close else ""
            raise ConfigError(f"{self.key}.module", message, hint)
        return getattr(owner, attribute)

    def construct(self, seed: int) -> nn.Module:
        """A first pass gives any lazy layers their parameters, and finds the output's shape."""
        constructor = self.find_constructor()
        torch.set_num_threads(self.recipe["threads"])
        torch.manual_seed(seed)
        np.random.seed(seed % 2**32)
        options = build(self.recipe["options"], f"{self.key}.options", torch=torch, nn=nn)
        signature = inspect.signature(constructor)
        if "observation_space" in signature.parameters:
            options.setdefault("observation_space", space_of(self.inputs))
            self.takes_dict = len(self.inputs) > 1
        try:
            signature.bind(**options)
        except TypeError as error:
            message = f"{self.recipe['module']} does not take these options: {error}"
            raise ConfigError(f"{self.key}.options", message, f"it takes {signature}") from None
        module = constructor(**options)
        if not isinstance(module, nn.Module):
            message = f"{self.recipe['module']} gives a {type(module).__name__}, not a Module"
            raise ConfigError(f"{self.key}.module", message)
        module.eval()
        trial = [torch.ones(2, *each["shape"]) for each in self.inputs]
        with torch.no_grad():
            self.shape = tuple(self.call(module, trial, is_trial=True).shape[1:])
        return module

    def call(
        self, module: nn.Module, inputs: Sequence[torch.Tensor], is_trial: bool = False
    ) -> Any:
        """The module gets copies, so that it may change them in place."""
        arguments: list[Any] = [
            (0 * x if is_trial else x).long() if each["form"] == "indices" else x.clone()
            for x, each in zip(inputs, self.inputs)
        ]
        if self.takes_dict:
            arguments = [dict(zip(map(key_of, self.inputs), arguments))]
        output = module(*arguments)
        if not isinstance(output, torch.Tensor):
            raise self.mistake(module, f"returned a {type(output).__name__}, not one tensor")
        rows, found = len(inputs[0]), tuple(output.shape)
        wanted = (rows, *(found[1:] if self.shape is None else self.shape))
        if found != wanted or output.numel() == 0:
            shapes = ", ".join(str(tuple(x.shape)) for x in inputs)
            raise self.mistake(module, f"returned shape {found} for {shapes}, and not {wanted}")
        return output.float()

    def mistake(self, module: nn.Module, what: str) -> PlainError:
        code = getattr(module.forward, "__code__", None)
        place = f'\n  File "{code.co_filename}", line {code.co_firstlineno}' if code else ""
        return PlainError(f"{type(module).__name__}.forward {what}{place}")

    def explain_non_finite(self, inputs: Sequence[torch.Tensor]) -> PlainError:
        """Runs the module again, to find the first submodule whose output is not finite."""
        if not all(map(is_finite, inputs)):
            return PlainError("its input is not finite: training has diverged")
        names = {inner: name for name, inner in self.module.named_modules() if name}
        culprits: list[str] = []

        def check(inner: nn.Module, _: Any, output: Any) -> None:
            if isinstance(output, torch.Tensor) and not bool(torch.isfinite(output).all()):
                culprits.append(f", first from '{names[inner]}' ({type(inner).__name__})")

        scripted = torch.jit.ScriptModule  # That takes no hooks.
        hooks = [m.register_forward_hook(check) for m in names if not isinstance(m, scripted)]
        self.call(self.module, inputs)
        for hook in hooks:
            hook.remove()
        return self.mistake(self.module, "returned NaN or infinity" + "".join(culprits[:1]))

    def describe(self) -> dict[str, Any]:
        tensors = [{"name": s.name, "shape": s.tensor.shape, "role": s.role} for s in self.slots]
        return {"output": self.shape, "tensors": tensors}

    def initial_tensors(self, seed: int) -> list[torch.Tensor]:
        fresh = self.construct(seed)
        tensors = {**dict(fresh.named_buffers()), **dict(fresh.named_parameters())}
        return [tensors[slot.name] for slot in self.slots]
