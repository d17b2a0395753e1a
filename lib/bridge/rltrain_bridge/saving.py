"""Saves and restores a batch's environments, by one of three methods.

    state    Every layer has `state_dict`, or is a library's wrapper whose state is known.
    replay   Each copy returns to its state before its last reset, as far as its generators and any
             `state_dict` hold it. It is reset, and rltrain repeats the episode's actions.
    none     The episodes restart.

Under every method, each `state_dict` and generator ends as it was when the batch was saved.
"""

from __future__ import annotations

import json
import zlib
from typing import Any

from rltrain_bridge.errors import PlainError
from rltrain_bridge.generators import find_generators, generator_at, set_state, state_of
from rltrain_bridge.layers import layers_of
from rltrain_bridge.seeding import GlobalGenerators
from rltrain_bridge.state_codec import decode, encode

# The wrappers that `make` functions add, and the attributes that are their whole state.
KNOWN_WRAPPERS: dict[str, tuple[str, ...]] = {
    "TimeLimit": ("_elapsed_steps",),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "OrderEnforcingWrapper": (),
    "AssertOutOfBoundsWrapper": (),
    "ClipOutOfBoundsWrapper": (),
    "OldGymAdapter": (),
    "SingleCopy": (),
    "MaskTap": (),
    "WithoutMasks": (),
}
LIBRARIES = ("gymnasium.", "pettingzoo.", "rltrain_bridge.")
# Global generators that stand still through so many resets are no longer recorded at each.
QUIET_RESETS = 8


def has_state_dict(layer: Any) -> bool:
    """A wrapper may forward the calls to the layer within, so only its class counts."""
    return all(hasattr(type(layer), name) for name in ("state_dict", "load_state_dict"))


def known_attributes(layer: Any) -> tuple[str, ...] | None:
    kind = type(layer)
    return KNOWN_WRAPPERS.get(kind.__name__) if kind.__module__.startswith(LIBRARIES) else None


def method_for(env: Any, may_repeat: bool) -> str:
    if all(
        has_state_dict(layer) or known_attributes(layer) is not None for layer in layers_of(env)
    ):
        return "state"
    return "replay" if may_repeat else "none"


def checked_state_dict(layer: Any) -> Any:
    state = layer.state_dict()
    try:
        return encode(state)
    except TypeError as error:
        raise PlainError(
            f"{type(layer).__name__}.state_dict holds the type {error}, but may hold only "
            "numbers, text and arrays, in dicts, lists and tuples"
        ) from None


class CopyState:
    """One copy's layers and generators. Names count from the innermost layer."""

    def __init__(self, env: Any) -> None:
        layers = list(layers_of(env))[::-1]
        self.layers = {f"{i} {type(layer).__name__}": layer for i, layer in enumerate(layers)}
        self.stateful = {name: x for name, x in self.layers.items() if has_state_dict(x)}
        seen = {id(layer) for layer in layers}
        self.places = {
            ".".join((name, *place)): (layer, place)
            for name, layer in self.layers.items()
            for place in find_generators(layer, seen)
        }

    def read(self) -> dict[str, Any]:
        return {
            "dicts": {name: checked_state_dict(x) for name, x in self.stateful.items()},
            "generators": {name: state_of(generator_at(*at)) for name, at in self.places.items()},
        }

    def write(self, state: dict[str, Any]) -> None:
        for name in (name for name in self.stateful if name in state["dicts"]):
            self.stateful[name].load_state_dict(decode(state["dicts"][name]))
        for name, place in self.places.items():
            set_state(generator_at(*place), state["generators"].get(name))

    def read_wrappers(self) -> list[dict[str, Any]]:
        layers = self.layers.values()
        return [{name: getattr(x, name) for name in known_attributes(x) or ()} for x in layers]

    def write_wrappers(self, states: list[dict[str, Any]]) -> None:
        for layer, attributes in zip(self.layers.values(), states):
            vars(layer).update(attributes)


class Saver:
    def __init__(self, envs: list[Any], generators: GlobalGenerators, method: str) -> None:
        self.copies = [CopyState(env) for env in envs]
        self.generators, self.method = generators, method
        self.copies[0].read()  # A state that cannot be saved is refused before the first step.
        self.starts: list[Any] = [None] * len(envs)
        self.quiet_resets, self.globals_checksum = 0, 0  # The count is -1 once they have moved.
        self.loaded: dict[int, Any] = {}

    def note_reset(self, index: int, seed: int | None) -> None:
        """Call it before the copy's reset."""
        if self.method == "replay":
            shared = self.read_globals() if seed is None else None
            self.starts[index] = seed, self.copies[index].read(), shared

    def read_globals(self) -> Any:
        if self.quiet_resets >= QUIET_RESETS:
            return None
        state = self.generators.read()
        if self.quiet_resets >= 0:
            checksum = zlib.crc32(json.dumps(encode(state)).encode())
            is_quiet = self.quiet_resets == 0 or checksum == self.globals_checksum
            self.quiet_resets = self.quiet_resets + 1 if is_quiet else -1
            self.globals_checksum = checksum
        return state

    def save(self, index: int, of_batch: Any) -> bytes:
        """`of_batch` is the batch's own part of the copy's state."""
        copy = self.copies[index]
        state = {"now": copy.read(), "start": self.starts[index], "batch": of_batch}
        if self.method == "state":
            state["wrappers"] = copy.read_wrappers()
        if index == 0:
            state["process"] = self.generators.read(), self.quiet_resets, self.globals_checksum
        return json.dumps(encode(state), separators=(",", ":")).encode()

    def load(self, index: int, payload: bytes) -> None:
        """The state takes effect in `rewind` and `finish_loading`."""
        if payload:
            self.loaded[index] = decode(json.loads(payload))

    def rewind(self, index: int) -> int | None:
        """Puts a loaded copy back to before its last reset, and returns that reset's seed."""
        seed: int | None
        seed, state, shared = self.loaded[index]["start"]
        self.copies[index].write(state)
        if shared is not None:
            self.generators.write(shared)
        return seed

    def finish_loading(self) -> dict[int, Any]:
        """Returns the batch's own part of each loaded copy's state."""
        loaded, self.loaded = self.loaded, {}
        for index, state in loaded.items():
            self.copies[index].write(state["now"])
            self.copies[index].write_wrappers(state.get("wrappers", []))
            self.starts[index] = state["start"]
        if "process" in loaded.get(0, ()):
            shared, self.quiet_resets, self.globals_checksum = loaded[0]["process"]
            self.generators.write(shared)
        return {index: state["batch"] for index, state in loaded.items()}
