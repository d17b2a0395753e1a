"""Converts Gymnasium's spaces to rltrain's, and rows of float32 to their actions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any, Tuple

import numpy as np
from gymnasium import spaces

from rltrain_bridge.errors import ConfigError

LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
# One array within a space: the keys that lead to it, and its own space.
Leaf = Tuple[Tuple[Any, ...], Any]


def branches(space: Any) -> Any:
    """The keys and spaces within a Dict or Tuple; None for any other space."""
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def name_of(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))


def is_readable(space: Any) -> bool:
    inner = branches(space)
    return isinstance(space, LEAVES) if inner is None else all(is_readable(s) for _, s in inner)


def leaves(space: Any, *path: Any) -> Iterator[Leaf]:
    if isinstance(space, LEAVES):
        yield path, space
    elif branches(space) is not None:
        for key, inner in branches(space):
            yield from leaves(inner, *path, key)
    else:
        hint = "it takes Box, Discrete, MultiDiscrete, MultiBinary, and Dict or Tuple of these"
        if path[:1] == ("observation",) and len(path) > 1:
            hint += "; env.observe can keep only the other parts"
        message = (
            f"the space of {name_of(path)} is {type(space).__name__}, which rltrain cannot take"
        )
        raise ConfigError("env.id", message, hint)


def all_parts(space: Any, *path: Any) -> Iterator[Leaf]:
    """Every space within `space` at any depth, each before those within it."""
    for key, inner in branches(space) or []:
        yield (*path, key), inner
        yield from all_parts(inner, *path, key)


def observed_leaves(space: Any, observe: list[str] | None) -> list[Leaf]:
    """The leaves of the parts that `observe` names, in the space's own order."""
    if observe is None:
        return list(leaves(space, "observation"))
    parts = {name_of(path): (path, inner) for path, inner in all_parts(space)}
    for name in set(observe) - set(parts):
        hint = f"its parts are {', '.join(parts)}" if parts else "it is not a Dict or a Tuple"
        raise ConfigError("env.observe", f"the observation has no part '{name}'", hint)
    observed: dict[Any, Any] = {}
    for path, inner in (part for name, part in parts.items() if name in observe):
        observed.update(leaves(inner, "observation", *path))
    return list(observed.items())


def limits(leaf: Any) -> tuple[Any, Any]:
    """The least and the greatest value of each element."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.ravel(), leaf.high.ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape, int).ravel(), np.ones(leaf.shape, int).ravel()
    count = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    first = np.ravel(leaf.start).astype(np.int64)
    return first, first + np.ravel(count) - 1


def encode_bounds(low: Any, high: Any, dtype: Any = np.float32) -> dict[str, Any]:
    """JSON has no infinity, so an open bound is null."""
    with np.errstate(over="ignore"):
        ends = {"low": low.astype(dtype), "high": high.astype(dtype)}
    return {key: [float(x) if np.isfinite(x) else None for x in ends[key]] for key in ends}


def type_of(leaf: Any) -> str:
    if isinstance(leaf, (spaces.Discrete, spaces.MultiDiscrete)):
        return "choice"
    is_image = isinstance(leaf, spaces.Box) and leaf.dtype == np.uint8 and np.all(leaf.high == 255)
    return "byte" if is_image else "real"


def describe_observation(observed: list[Leaf]) -> list[dict[str, Any]]:
    parts = []
    for path, leaf in observed:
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


def action_form(space: Any) -> dict[str, Any]:
    """All that is needed to give a row of numbers the nesting, shapes and types of `space`."""
    if isinstance(space, spaces.Dict):
        keys = [key if isinstance(key, int) else str(key) for key in space.spaces]
        return {"keys": keys, "items": [action_form(inner) for _, inner in branches(space)]}
    if isinstance(space, spaces.Tuple):
        return {"items": [action_form(inner) for inner in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {}
    form = {"shape": list(map(int, space.shape)), "dtype": np.dtype(space.dtype).name}
    is_finer = space.dtype == np.float64  # Its bounds may move outwards on their way to float32.
    return {**form, **encode_bounds(*limits(space), np.float64)} if is_finer else form


def describe_action_form(space: Any) -> dict[str, Any]:
    """Empty for one choice or a vector of float32, which is what a native task has."""
    form = action_form(space)
    is_plain = not form or (form.get("dtype") == "float32" and len(form["shape"]) == 1)
    return {} if is_plain else {"action_form": form}


def read_leaf(leaf: Any, cells: Any, as_batch: bool) -> Any:
    if isinstance(leaf, spaces.Discrete):
        choices = cells[:, 0].astype(np.int64)
        return choices if as_batch else choices.tolist()
    values = cells.reshape(len(cells), *leaf.shape)
    if leaf.dtype == np.float64:  # A bound may have moved outwards on its way to float32.
        values = np.clip(values, leaf.low, leaf.high)
    values = values.astype(leaf.dtype)
    if as_batch:
        return values
    return list(values) if leaf.shape else [values[row, ...] for row in range(len(values))]


def action_reader(
    space: Any, column: int = 0, as_batch: bool = False
) -> tuple[Callable[[Any], Any], int]:
    """A function from a batch's rows to its actions, and the column after the last it reads. The
    actions are a list, or `as_batch` in the form that a vector environment takes."""
    if isinstance(space, LEAVES):
        end = column + len(limits(space)[0])
        return lambda rows: read_leaf(space, rows[:, column:end], as_batch), end
    readers = {}
    for key, inner in branches(space):
        readers[key], column = action_reader(inner, column, as_batch)

    def join(parts: Any) -> Any:
        return dict(zip(readers, parts)) if isinstance(space, spaces.Dict) else tuple(parts)

    def read(rows: Any) -> Any:
        columns = [reader(rows) for reader in readers.values()]
        return join(columns) if as_batch else [join(parts) for parts in zip(*columns)]

    return read, column


def flatten_mask(mask: Any, space: Any) -> Any:
    """Flattens a mask given as one array, or as arrays nested like the action space."""
    if isinstance(mask, dict) and isinstance(space, spaces.Dict):
        mask = [mask.get(key) for key, _ in branches(space)]
    if not isinstance(mask, (tuple, list)) or not any(np.iterable(item) for item in mask):
        return np.ravel(mask)
    inner = chain((own for _, own in branches(space) or []), repeat(None))
    return np.concatenate([flatten_mask(m, s) for m, s in zip(mask, inner) if m is not None])
