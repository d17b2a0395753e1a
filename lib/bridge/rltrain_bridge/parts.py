"""Describes the parts of spaces, builds actions from rows of float32, and flattens masks.

The package's `predict` and `from_sb3` use this module too, so it must not import Gymnasium.

An action form is JSON that gives an action's nesting, shapes and dtypes:

    {}                                 Discrete
    {"shape": [...], "dtype": NAME}    any other array; float64 also has "low" and "high"
    {"items": [FORM, ...]}             Tuple
    {"keys": [...], "items": [...]}    Dict
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, Callable, Literal

import numpy as np

MASK = "action_mask"

# A reader returns the only row's action, a list with an action for each row, or one batched action
# as a vector environment takes it.
Layout = Literal["single", "list", "batch"]
ActionReader = Callable[[Any], Any]


@dataclass
class ArraySpace:
    """A space that is one array. The bounds are flat and inclusive."""

    kind: str  # Box, Discrete, MultiDiscrete or MultiBinary.
    shape: tuple[int, ...]
    dtype: Any
    low: Any
    high: Any

    @property
    def type(self) -> str:
        if self.kind in ("Discrete", "MultiDiscrete"):
            return "choice"
        return "byte" if self.dtype == np.uint8 and np.all(self.high == 255) else "real"

    def observation_part(self, name: str) -> dict[str, Any]:
        """Bounds that all elements share are given once."""
        low, high = self.low, self.high
        if np.all(low == low[:1]) and np.all(high == high[:1]):
            low, high = low[:1], high[:1]
        part = {"name": name, "shape": list(self.shape), "type": self.type}
        return {**part, **encode_bounds(low, high)}

    def action_parts(self) -> list[dict[str, Any]]:
        """A Box is one part. Any other space has a discrete part for each element."""
        if self.kind == "Box":
            whole = {} if self.dtype.kind == "f" else {"whole": True}
            return [{**encode_bounds(self.low, self.high), **whole}]
        return [{"choices": int(b - a + 1), "start": int(a)} for a, b in zip(self.low, self.high)]

    def action_form(self) -> dict[str, Any]:
        if self.kind == "Discrete":
            return {}
        form = {"shape": list(self.shape), "dtype": self.dtype.name}
        if self.dtype == np.float64:  # Rounding to float32 may widen the bounds.
            form.update(encode_bounds(self.low, self.high, np.float64))
        return form


def encode_bounds(low: Any, high: Any, dtype: Any = np.float32) -> dict[str, Any]:
    """JSON has no infinity, so an open bound is null."""
    with np.errstate(over="ignore"):
        ends = {"low": low.astype(dtype), "high": high.astype(dtype)}
    return {key: [float(x) if np.isfinite(x) else None for x in ends[key]] for key in ends}


def choice_count(action_parts: list[dict[str, Any]]) -> int:
    """The length of a flat mask."""
    return sum(part.get("choices", 0) for part in action_parts)


def column_count(action_part: dict[str, Any]) -> int:
    return len(action_part["low"]) if "low" in action_part else 1


def holds_bytes(array: Any) -> bool:
    """Whether converting to uint8 keeps every value."""
    return array.dtype == np.uint8 or np.array_equal(array, np.clip(np.rint(array), 0, 255))


def choice_reader(layout: Layout, column: int) -> ActionReader:
    if layout == "single":
        return lambda rows: int(rows.item(column))
    if layout == "list":
        return lambda rows: (
            [int(rows.item(column))] if len(rows) == 1 else rows[:, column].astype(int).tolist()
        )
    return lambda rows: rows[:, column].astype(np.int64)


def array_reader(form: dict[str, Any], layout: Layout, copy: bool, columns: slice) -> ActionReader:
    shape, dtype, is_clipped = tuple(form["shape"]), np.dtype(form["dtype"]), "low" in form
    low = np.array([-math.inf if x is None else x for x in form.get("low", ())])
    high = np.array([math.inf if x is None else x for x in form.get("high", ())])

    def read(rows: Any) -> Any:
        values = rows[:, columns].astype(dtype, copy=copy)
        if is_clipped:
            values.clip(low, high, out=values)
        if layout == "single":
            return values.reshape(shape)
        values = values.reshape(len(rows), *shape)
        if layout == "batch":
            return values
        return list(values) if shape else [values[row, ...] for row in range(len(values))]

    return read


def form_reader(
    form: dict[str, Any], layout: Layout, copy: bool, start: int = 0
) -> tuple[ActionReader, int]:
    """Returns a function from rows to actions, and the end of the columns that it reads.
    Without `copy`, an action may be a view of the rows."""
    if not form:
        return choice_reader(layout, start), start + 1
    if "shape" in form:
        end = start + math.prod(form["shape"])
        return array_reader(form, layout, copy, slice(start, end)), end
    readers, end = [], start
    for item in form["items"]:
        reader, end = form_reader(item, layout, copy, end)
        readers.append(reader)

    def read(rows: Any) -> Any:
        items = [reader(rows) for reader in readers]
        return [nest(form, row) for row in zip(*items)] if layout == "list" else nest(form, items)

    return read, end


def nest(form: dict[str, Any], items: Any) -> Any:
    return dict(zip(form["keys"], items)) if "keys" in form else tuple(items)


def flatten_mask(
    mask: Any, space: Any, is_batch: bool = False, flatten_array: Callable[[Any], Any] = np.ravel
) -> Any:
    """Flattens a mask given as one array, or as arrays nested like the action.

    Args:
        space: The action space, or plain dicts and tuples with the same nesting.
        is_batch: Whether a list holds the rows of a batch, rather than parts.
        flatten_array: Converts each array. The results are joined along their last axis.
    """
    if isinstance(mask, np.ndarray):
        return flatten_array(mask)
    branches = getattr(space, "spaces", space)
    if isinstance(branches, dict):
        if isinstance(mask, Mapping) and not mask.keys().isdisjoint(branches):
            mask = tuple(map(mask.get, branches))
        branches = tuple(branches.values())
    if not isinstance(mask, tuple if is_batch else (tuple, list)) or not any(
        map(np.iterable, mask)
    ):
        return flatten_array(mask)
    pairs = zip(mask, chain(branches if isinstance(branches, tuple) else (), repeat(None)))
    arrays = [flatten_mask(m, s, is_batch, flatten_array) for m, s in pairs if m is not None]
    return np.concatenate(arrays, axis=-1)
