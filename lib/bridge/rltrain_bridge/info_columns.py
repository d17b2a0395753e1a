"""The numbers of `info` that auxiliary losses predict. They travel in each observation's row."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from rltrain_bridge.errors import PlainError
from rltrain_bridge.metrics import locate

# A key that so many infos have all lacked is taken to be misspelt. Until an episode has ended, it
# may still be a key that only a last step has.
INFOS_BEFORE_ERROR = 1000
INFOS_WITHOUT_ENDING = 1_000_000


def as_numbers(name: str, given: Any, shape: tuple[int, ...]) -> Any:
    try:
        return np.asarray(given, np.float32).reshape(shape)
    except (TypeError, ValueError):
        raise PlainError(
            f"the auxiliary target info.{name} is {given!r}, but its loss needs {shape[-1]} "
            "number(s) for each step; that loss's `size` sets how many"
        ) from None


class InfoColumns:
    """An info that lacks a key, as a reset's often does, leaves NaN in its columns."""

    def __init__(self, keys: list[tuple[str, int]]) -> None:
        self.keys = keys
        self.width = sum(width for _, width in keys)
        self.absent = {name for name, _ in keys}
        self.infos = 0
        self.has_seen_ending = False

    def write(self, cells: Any, info: dict[str, Any]) -> None:
        """`cells` is one row, or a row for each copy if `info` is a vector environment's."""
        for name, width in self.keys:
            target, cells = cells[..., :width], cells[..., width:]
            target[...] = np.nan
            table, key = locate(info, name) or ({}, "")
            given = table.get(key)
            if given is None:
                continue
            if target.ndim > 1:
                has_key = np.broadcast_to(table.get(f"_{key}", True), len(target))
                # Gymnasium batches lists as an array of objects, with None for the other copies.
                kept = list(compress(given, has_key)) if np.iterable(given) else given
                target[has_key] = as_numbers(name, kept, target[has_key].shape)
            else:
                target[...] = as_numbers(name, given, target.shape)
            self.absent.discard(name)
        self.infos += 1
        enough = INFOS_BEFORE_ERROR if self.has_seen_ending else INFOS_WITHOUT_ENDING
        if self.absent and self.infos >= enough:
            raise PlainError(
                f"the auxiliary target info.{min(self.absent)} has been in no step's info; "
                f"the latest has {', '.join(map(str, info)) or 'nothing'}"
            )
