"""Converts Gymnasium's spaces to rltrain's, and their values to and from rows of float32."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import chain, repeat
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces

from rltrain_bridge.errors import ConfigError, EnvError

LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def branches(space: Any) -> Any:
    """The keys and spaces within a Dict or Tuple; None for any other space."""
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def name_of(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))


def leaves(space: Any, *path: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, LEAVES):
        yield path, space
    elif branches(space) is not None:
        for key, inner in branches(space):
            yield from leaves(inner, *path, key)
    else:
        raise ConfigError(
            "env.id",
            f"the space of {name_of(path)} is {type(space).__name__}, which rltrain cannot take",
            "it takes Box, Discrete, MultiDiscrete, MultiBinary, and Dict or Tuple of these",
        )


def limits(leaf: Any) -> tuple[Any, Any]:
    """The least and the greatest value of each element."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.ravel(), leaf.high.ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape, int).ravel(), np.ones(leaf.shape, int).ravel()
    count = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    first = np.ravel(leaf.start).astype(np.int64)
    return first, first + np.ravel(count) - 1


def encode_bounds(low: Any, high: Any) -> dict[str, Any]:
    """JSON has no infinity, so an open bound is null."""
    with np.errstate(over="ignore"):
        ends = {"low": low.astype(np.float32), "high": high.astype(np.float32)}
    return {key: [float(x) if np.isfinite(x) else None for x in ends[key]] for key in ends}


def type_of(leaf: Any) -> str:
    if isinstance(leaf, (spaces.Discrete, spaces.MultiDiscrete)):
        return "choice"
    is_image = isinstance(leaf, spaces.Box) and leaf.dtype == np.uint8 and np.all(leaf.high == 255)
    return "byte" if is_image else "real"


def describe_observation(space: Any) -> list[dict[str, Any]]:
    parts = []
    for path, leaf in leaves(space, "observation"):
        low, high = limits(leaf)
        if np.all(low == low[:1]) and np.all(high == high[:1]):
            low, high = low[:1], high[:1]
        part = {"name": name_of(path), "shape": list(map(int, leaf.shape)), "type": type_of(leaf)}
        parts.append({**part, **encode_bounds(low, high)})
    return parts


def describe_action(space: Any) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for path, leaf in leaves(space, "action"):
        low, high = limits(leaf)
        name = {"name": name_of(path)} if len(path) > 1 else {}
        if isinstance(leaf, spaces.Box):
            whole = {} if np.dtype(leaf.dtype).kind == "f" else {"whole": True}
            parts.append({**encode_bounds(low, high), **whole, **name})
        else:
            parts += [
                {"choices": int(b - a + 1), "start": int(a), **name} for a, b in zip(low, high)
            ]
    return parts


def read_leaf(leaf: Any, cells: Any) -> Any:
    if isinstance(leaf, spaces.Discrete):
        return cells[:, 0].astype(np.int64).tolist()
    values = cells.reshape(len(cells), *leaf.shape)
    if leaf.dtype == np.float64:  # A bound may have moved outwards on its way to float32.
        values = np.clip(values, leaf.low, leaf.high)
    values = values.astype(leaf.dtype)
    return [values[row, ...] for row in range(len(values))]


def action_reader(space: Any, column: int = 0) -> tuple[Callable[[Any], Any], int]:
    """A function from a batch's rows to its actions, and the column after the last it reads."""
    if isinstance(space, LEAVES):
        end = column + len(limits(space)[0])
        return lambda rows: read_leaf(space, rows[:, column:end]), end
    readers = {}
    for key, inner in branches(space):
        readers[key], column = action_reader(inner, column)

    def read(rows: Any) -> Any:
        columns = {key: reader(rows) for key, reader in readers.items()}
        actions = [{key: columns[key][row] for key in columns} for row in range(len(rows))]
        return actions if isinstance(space, spaces.Dict) else [tuple(a.values()) for a in actions]

    return read, column


class RowWriter:
    """Turns an observation, its mask and its teacher's action into a row laid out as asked."""

    def __init__(self, space: Any, action_space: Any, layout: dict[str, Any]) -> None:
        self.action_space = action_space
        self.row = np.zeros(layout["width"], np.float32)
        self.mask = self.row[layout["mask"] : layout["teacher"]]
        self.teacher = self.row[layout["teacher"] :]
        self.has_mask = self.mask.size > 0
        self.parts = []
        for (path, leaf), offset in zip(leaves(space, "observation"), layout["parts"]):
            is_bytes = type_of(leaf) == "byte"
            cells = self.row[offset:].view(np.uint8 if is_bytes else np.float32)
            cells = cells[: len(limits(leaf)[0])].reshape(leaf.shape)
            self.parts.append((path[1:], leaf.shape, is_bytes, cells))

    def write(self, observation: Any, info: Any, is_final: bool = False) -> bytes:
        self.write_parts(observation)
        return self.finish(info, is_final)

    def write_parts(self, observation: Any) -> None:
        for path, shape, is_bytes, cells in self.parts:
            try:
                value = observation
                for key in path:
                    value = value[key]
                if value is None:
                    raise ValueError("it is None")
                if getattr(value, "shape", None) != shape and np.shape(value) != shape:
                    raise ValueError(f"it has shape {np.shape(value)}, not {shape}")
                if is_bytes and getattr(value, "dtype", None) != np.uint8:
                    value = np.asarray(value)
                    if not np.array_equal(value, np.clip(np.rint(value), 0, 255)):
                        raise ValueError("it holds NaN or other values that are not bytes")
                cells[...] = value
            except (LookupError, TypeError, ValueError) as error:
                cause = f"there is no {error}" if isinstance(error, KeyError) else error
                name = name_of(("observation", *path))
                raise EnvError(f"{name} does not fit its space: {cause}") from None

    def finish(self, info: Any, is_final: bool) -> bytes:
        """Adds the mask and the teacher's action to the parts written last."""
        if self.has_mask:
            self.mask[:] = (
                1 if is_final and info.get("action_mask") is None else self.read_mask(info)
            )
        elif "action_mask" in info:
            raise EnvError("info has an action_mask, but the first reset's had none")
        if self.teacher.size > 0 and not is_final:
            self.teacher[:] = self.read_teacher(info)
        return self.row.tobytes()

    def read_teacher(self, info: Any) -> Any:
        action = info.get("teacher_action")
        if action is None:
            raise EnvError("info has no teacher_action, but the first reset's had one")
        parts = []
        for path, leaf in leaves(self.action_space):
            try:
                parts.append(np.float32(reduce(getitem, path, action)).reshape(leaf.shape).ravel())
            except (LookupError, TypeError, ValueError):
                raise EnvError(f"the teacher_action {action!r} does not fit the space") from None
        return np.concatenate(parts)

    def read_mask(self, info: Any) -> Any:
        if info.get("action_mask") is None:
            raise EnvError("info has no action_mask, but the first reset's had one")
        mask = flatten_mask(info["action_mask"], self.action_space)
        if mask.size != self.mask.size:
            raise EnvError(
                f"the action_mask has {mask.size} entries, but needs {self.mask.size}: "
                "one for each choice of each discrete part, and two for a bit"
            )
        return mask != 0


def flatten_mask(mask: Any, space: Any) -> Any:
    """Flattens a mask given as one array, or as arrays nested like the action space."""
    if isinstance(mask, dict) and isinstance(space, spaces.Dict):
        mask = [mask.get(key) for key, _ in branches(space)]
    if not isinstance(mask, (tuple, list)) or not any(np.iterable(item) for item in mask):
        return np.ravel(mask)
    inner = chain((own for _, own in branches(space) or []), repeat(None))
    return np.concatenate([flatten_mask(m, s) for m, s in zip(mask, inner) if m is not None])
