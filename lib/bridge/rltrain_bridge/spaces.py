"""Walks Gymnasium's nested spaces, and converts them to the parts and forms of parts.py."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any, Tuple

import numpy as np
from gymnasium import spaces

from rltrain_bridge.errors import ConfigError
from rltrain_bridge.padding import PaddedKey, padded_shape
from rltrain_bridge.parts import ActionReader, ArraySpace, form_reader

LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
MAX_ITEMS = 32
# One array within a space: its path of keys, and its space.
Leaf = Tuple[Tuple[Any, ...], Any]


def branches(space: Any) -> Any:
    """The keys and spaces within a Dict or Tuple; None for any other space."""
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def name_of(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))


def is_readable(space: Any, may_pad: bool = True) -> bool:
    inner = branches(space)
    if inner is not None:
        return all(is_readable(s, may_pad) for _, s in inner)
    return isinstance(space, LEAVES) or (may_pad and can_pad(space))


def can_pad(space: Any) -> bool:
    if isinstance(space, spaces.Sequence):
        return is_readable(space.feature_space, may_pad=False)
    return isinstance(space, spaces.Graph)


def describe_features(space: Any) -> list[dict[str, Any]]:
    """The `features` of a padding form."""
    features = []
    for path, leaf in leaves(space):
        features.append({"path": list(path), "shape": list(map(int, leaf.shape))})
        if type_of(leaf) == "choice":
            low, high = limits(leaf)
            features[-1].update(start=low.tolist(), choices=(high - low + 1).tolist())
    return features


def padded_leaves(space: Any, path: tuple[Any, ...], limit: int) -> Iterator[Leaf]:
    """The arrays that stand for a Sequence or a Graph."""
    if isinstance(space, spaces.Graph):
        layout = "graph"
        arrays = dict(nodes=space.node_space, mask=None, neighbors=None, edges=space.edge_space)
    else:
        layout = "stack" if space.stack else "list"
        arrays = dict.fromkeys(("items", "mask"), space.feature_space)
    for name, inner in arrays.items():
        key = PaddedKey(name)
        features = [] if inner is None else describe_features(inner)
        key.form = {"array": name, "limit": limit, "layout": layout, "features": features}
        low, high = (0, 1) if name in ("mask", "neighbors") else (-np.inf, np.inf)
        yield (*path, key), spaces.Box(low, high, padded_shape(key.form))


def is_padded(path: tuple[Any, ...]) -> bool:
    return isinstance(path[-1], PaddedKey)


def leaves(space: Any, *path: Any, max_items: int | None = None) -> Iterator[Leaf]:
    """With `max_items`, a Sequence or a Graph is padded to that size."""
    if isinstance(space, LEAVES):
        yield path, space
    elif branches(space) is not None:
        for key, inner in branches(space):
            yield from leaves(inner, *path, key, max_items=max_items)
    elif max_items and can_pad(space):
        yield from padded_leaves(space, path, max_items)
    else:
        hint = "it takes Box, Discrete, MultiDiscrete, MultiBinary, and Dict or Tuple of these"
        if max_items:
            hint += ", and a Graph or a Sequence of them"
        if path[:1] == ("observation",) and len(path) > 1:
            hint += "; env.observe can keep only the other parts"
        message = (
            f"the space of {name_of(path)} is {type(space).__name__}, which rltrain cannot take"
        )
        raise ConfigError("env.id", message, hint)


def all_parts(space: Any, *path: Any) -> Iterator[Leaf]:
    """Every subspace at any depth, parents before their children."""
    for key, inner in branches(space) or []:
        yield (*path, key), inner
        yield from all_parts(inner, *path, key)


def observed_leaves(space: Any, recipe: dict[str, Any]) -> list[Leaf]:
    """The leaves of the parts that the recipe's `observe` names, in the space's order."""
    observe, max_items = recipe.get("observe"), recipe.get("max_items", MAX_ITEMS)
    if observe is None:
        return list(leaves(space, "observation", max_items=max_items))
    parts = {name_of(path): (path, inner) for path, inner in all_parts(space)}
    for name in set(observe) - set(parts):
        hint = f"its parts are {', '.join(parts)}" if parts else "it is not a Dict or a Tuple"
        raise ConfigError("env.observe", f"the observation has no part '{name}'", hint)
    observed: dict[Any, Any] = {}
    for path, inner in (part for name, part in parts.items() if name in observe):
        observed.update(leaves(inner, "observation", *path, max_items=max_items))
    return list(observed.items())


def array_space(leaf: Any) -> ArraySpace:
    kind = next(kind.__name__ for kind in LEAVES if isinstance(leaf, kind))
    return ArraySpace(kind, tuple(map(int, leaf.shape)), np.dtype(leaf.dtype), *limits(leaf))


def limits(leaf: Any) -> tuple[Any, Any]:
    """The inclusive lower and upper bounds, as flat arrays."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.ravel(), leaf.high.ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape, int).ravel(), np.ones(leaf.shape, int).ravel()
    count = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    first = np.ravel(leaf.start).astype(np.int64)
    return first, first + np.ravel(count) - 1


def type_of(leaf: Any) -> str:
    return array_space(leaf).type


def describe_observation(observed: list[Leaf]) -> list[dict[str, Any]]:
    return [
        {
            **array_space(leaf).observation_part(name_of(path)),
            **({"padding": path[-1].form} if is_padded(path) else {}),
        }
        for path, leaf in observed
    ]


def describe_action(space: Any) -> list[dict[str, Any]]:
    return [
        {**part, "name": name_of(path)} if len(path) > 1 else part
        for path, leaf in leaves(space, "action")
        for part in array_space(leaf).action_parts()
    ]


def action_form(space: Any, as_json: bool = False) -> dict[str, Any]:
    """parts.py defines the form. With `as_json`, a key that is no integer becomes a string."""
    if isinstance(space, LEAVES):
        return array_space(space).action_form()
    items = [action_form(inner, as_json) for _, inner in branches(space)]
    if isinstance(space, spaces.Tuple):
        return {"items": items}
    keys = [str(key) if as_json and not isinstance(key, int) else key for key in space.spaces]
    return {"keys": keys, "items": items}


def describe_action_form(space: Any) -> dict[str, Any]:
    """Empty for one choice or a vector of float32, which is what a native task has."""
    form = action_form(space, as_json=True)
    is_plain = not form or (form.get("dtype") == "float32" and len(form["shape"]) == 1)
    return {} if is_plain else {"action_form": form}


def action_reader(space: Any, as_batch: bool = False) -> tuple[ActionReader, int]:
    """Returns a function from rows to actions, and a row's width. The actions are a list, or with
    `as_batch` one batched action for a vector environment."""
    return form_reader(action_form(space), "batch" if as_batch else "list", copy=True)


def flatten_action(action: Any, space: Any, batch: tuple[int, ...] = ()) -> Any:
    """The inverse of `action_reader`: returns float32 of shape [*batch, width]. Raises LookupError,
    TypeError or ValueError if the action does not fit the space."""
    arrays = [
        np.float32(reduce(getitem, path, action)).reshape(*batch, math.prod(leaf.shape))
        for path, leaf in leaves(space)
    ]
    return np.concatenate(arrays, axis=-1)
