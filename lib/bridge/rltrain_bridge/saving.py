"""Saves and restores a batch's environments.

`restore` gives each `state_dict` and generator the state that it was saved with. That is a copy's
whole state if every layer has a `state_dict` or is a library's wrapper whose state is known, and if
the layers' plain attributes then are what they were.

Otherwise rltrain may repeat the episode's actions. For that, `rewind` puts a copy back to before
its last reset, as far as its generators and any `state_dict` hold it.
"""

from __future__ import annotations

import json
import zlib
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from rltrain_bridge.errors import Notify, PlainError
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
LARGEST_WATCHED_ATTRIBUTE = 10_000  # In numbers.


def has_state_dict(layer: Any) -> bool:
    """A wrapper may forward the calls to the layer within, so only its class counts."""
    return all(hasattr(type(layer), name) for name in ("state_dict", "load_state_dict"))


def known_attributes(layer: Any) -> tuple[str, ...] | None:
    kind = type(layer)
    return KNOWN_WRAPPERS.get(kind.__name__) if kind.__module__.startswith(LIBRARIES) else None


def read_state_dict(layer: Any) -> Any:
    state = layer.state_dict()
    try:
        return encode(state)
    except TypeError as error:
        raise PlainError(
            f"{type(layer).__name__}.state_dict holds the type {error}, but may hold only "
            "numbers, text and arrays, in plain dicts, lists and tuples"
        ) from None


def checksum_of(value: Any) -> int | None:
    """None unless it is a number, or a modest array or list of numbers. Its type does not count."""
    if not isinstance(value, (int, float, np.generic, np.ndarray, list, tuple)):
        return None
    if isinstance(value, (list, tuple)) and not all(map(np.isscalar, value)):
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if np.size(value) <= LARGEST_WATCHED_ATTRIBUTE and np.isrealobj(value):
            return zlib.crc32(np.asarray(value, np.float64).tobytes())
    return None


class CopyState:
    """One copy's layers and generators. A layer goes by its class's name, and a number if that
    repeats, so its state still finds it after other wrappers have changed."""

    def __init__(self, env: Any, notify: Notify) -> None:
        self.notify = notify
        self.layers: dict[str, Any] = {}
        counts: Counter[str] = Counter()
        for layer in list(layers_of(env))[::-1]:
            name = type(layer).__name__
            counts[name] += 1
            self.layers[name if counts[name] == 1 else f"{name} {counts[name]}"] = layer
        self.stateful = {name: x for name, x in self.layers.items() if has_state_dict(x)}
        self.others = {
            n: known_attributes(x) for n, x in self.layers.items() if n not in self.stateful
        }
        self.unknown = [name for name, known in self.others.items() if known is None]
        seen = {id(layer) for layer in self.layers.values()}
        self.places = {
            ".".join((name, *place)): (layer, place)
            for name, layer in self.layers.items()
            for place in find_generators(layer, seen)
        }
        self.first_checksums = self.checksums()

    def checksums(self) -> dict[str, int | None]:
        layers = {} if self.unknown else self.stateful
        return {
            f"{name}.{key}": checksum_of(value)
            for name, layer in layers.items()
            for key, value in vars(layer).items()
            if key != "_np_random_seed"  # Gymnasium's own note, which no step reads.
        }

    def read(self) -> dict[str, Any]:
        """A `state_dict` that fails is left out, since the rest of a checkpoint is worth more."""
        dicts = {}
        for name, layer in self.stateful.items():
            try:
                dicts[name] = read_state_dict(layer)
            except Exception as error:
                cause = getattr(error, "plain_message", repr(error))
                self.notify(b"w", f"a checkpoint will lack the state_dict of {name}: {cause}")
        generators = {name: state_of(generator_at(*at)) for name, at in self.places.items()}
        return {"dicts": dicts, "generators": generators}

    def write(self, state: dict[str, Any]) -> None:
        for name, saved in state["dicts"].items():
            if name in self.stateful:
                self.stateful[name].load_state_dict(decode(saved))
            else:
                self.notify(b"w", f"the saved state_dict of {name} is dropped: no layer takes it")
        for name, place in self.places.items():
            set_state(generator_at(*place), state["generators"].get(name))

    def read_whole(self) -> dict[str, Any]:
        """Only attributes that have changed are watched, and not such as a process's id."""
        first = self.first_checksums
        return {
            **self.read(),
            "checksums": {
                name: x for name, x in sorted(self.checksums().items()) if x != first.get(name)
            },
            "wrappers": {
                name: {key: getattr(self.layers[name], key) for key in known}
                for name, known in self.others.items()
                if known is not None
            },
        }

    def write_whole(self, state: dict[str, Any]) -> str:
        """Returns why that is not all of the copy's state, or nothing."""
        self.write(state)
        for name in self.others.keys() & state["wrappers"].keys():
            vars(self.layers[name]).update(state["wrappers"][name])
        if self.unknown:
            return f"{self.unknown[0]} has no state_dict"
        if absent := self.layers.keys() - state["dicts"].keys() - state["wrappers"].keys():
            return f"the state of {min(absent)} was not saved"
        checksums = self.checksums()
        lost = [name for name, saved in state["checksums"].items() if checksums.get(name) != saved]
        return f"state_dict leaves out {', '.join(lost[:5])}" if lost else ""


class Saver:
    def __init__(
        self, envs: list[Any], generators: GlobalGenerators, may_repeat: bool, notify: Notify
    ) -> None:
        self.copies = [CopyState(env, notify) for env in envs]
        self.generators, self.may_repeat = generators, may_repeat
        for layer in self.copies[0].stateful.values():
            read_state_dict(layer)  # A mistake there is refused before the first step.
        self.starts: list[Any] = [None] * len(envs)
        self.quiet_resets, self.globals_checksum = 0, 0  # The count is -1 once they have moved.
        self.loaded: dict[int, Any] = {}

    @property
    def may_be_whole(self) -> bool:
        return not self.copies[0].unknown

    def note_reset(self, index: int, seed: int | None) -> None:
        """Call it before the copy's reset."""
        if self.may_repeat:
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
        now = self.copies[index].read_whole()
        state = {"now": now, "start": self.starts[index], "batch": of_batch}
        if index == 0:
            state["process"] = self.generators.read(), self.quiet_resets, self.globals_checksum
        return json.dumps(encode(state), separators=(",", ":")).encode()

    def load(self, index: int, payload: bytes) -> Any:
        """Returns the batch's own part. The rest takes effect in `restore` and `rewind`."""
        self.loaded[index] = decode(json.loads(payload))
        return self.loaded[index]["batch"]

    def restore(self) -> str:
        """Returns why that is not the batch's whole state, or nothing."""
        causes = [self.copies[i].write_whole(state["now"]) for i, state in self.loaded.items()]
        for index, state in self.loaded.items():
            self.starts[index] = state["start"]
        if "process" in self.loaded.get(0, ()):
            shared, self.quiet_resets, self.globals_checksum = self.loaded[0]["process"]
            self.generators.write(shared)
        return next(filter(None, causes), "")

    def rewind(self, index: int) -> int | None:
        """Returns the seed of the copy's last reset."""
        seed: int | None
        seed, state, shared = self.loaded[index]["start"]
        self.copies[index].write(state)
        if shared is not None:
            self.generators.write(shared)
        return seed
