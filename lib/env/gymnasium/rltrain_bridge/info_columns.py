"""The numbers of `info` that auxiliary losses predict. They travel in each observation's row."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from rltrain_bridge.errors import EnvError
from rltrain_bridge.metrics import locate

# A key that no info has had after so many is taken to be misspelt.
INFOS_BEFORE_ERROR = 1000


def as_numbers(name: str, given: Any, shape: tuple[int, ...]) -> Any:
    try:
        return np.asarray(given, np.float32).reshape(shape)
    except (TypeError, ValueError):
        raise EnvError(
            f"the auxiliary target info.{name} is {given!r}, but its loss needs {shape[-1]} "
            "number(s) for each step; that loss's `size` sets how many"
        ) from None


class InfoColumns:
    """An info that lacks a key, as a reset's often does, leaves NaN in its columns."""

    def __init__(self, keys: list[tuple[str, int]], cells: Any) -> None:
        self.columns = []
        for name, width in keys:
            self.columns.append((name, cells[:, :width]))
            cells = cells[:, width:]
        self.absent = {name for name, _ in keys}
        self.infos = 0

    def write(self, index: int | slice, info: dict[str, Any]) -> None:
        """With a slice, `info` is a vector environment's."""
        for name, cells in self.columns:
            own = cells[index]
            own[...] = np.nan
            table, key = locate(info, name) or ({}, "")
            given = table.get(key)
            if given is None:
                continue
            if isinstance(index, slice):
                has_key = np.broadcast_to(table.get(f"_{key}", True), len(own))
                # Gymnasium batches lists as an array of objects, with None for the other copies.
                kept = list(compress(given, has_key)) if np.iterable(given) else given
                own[has_key] = as_numbers(name, kept, own[has_key].shape)
            else:
                own[...] = as_numbers(name, given, own.shape)
            self.absent.discard(name)
        self.infos += 1
        if self.absent and self.infos >= INFOS_BEFORE_ERROR:
            raise EnvError(
                f"the auxiliary target info.{min(self.absent)} has been in no step's info; "
                f"the latest has {', '.join(map(str, info)) or 'nothing'}"
            )
