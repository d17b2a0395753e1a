"""Writes observations into the memory that is shared with rltrain, as rows of float32."""

from __future__ import annotations

import math
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from rltrain_bridge.errors import PlainError
from rltrain_bridge.info_columns import InfoColumns
from rltrain_bridge.padding import follow
from rltrain_bridge.parts import flatten_mask, holds_bytes
from rltrain_bridge.spaces import Leaf, flatten_action, name_of, type_of

# The values of DoneType, which done_type.hpp describes.
TERMINATED, TRUNCATED, RESET_STEP, ABANDONED = 1, 2, 3, 4


class SharedArrays:
    """Each array has a row or an element for each copy or seat. shared_step.hpp describes them."""

    def __init__(self, descriptor: int, layout: dict[str, Any]) -> None:
        memory = mmap.mmap(descriptor, layout["bytes"], offset=layout["offset"])
        rows = layout["rows"]

        def array(name: str, dtype: Any) -> Any:
            offset, width = layout["arrays"][name]
            return np.ndarray((rows, width), dtype, memory, offset)

        self.bell = memoryview(array("bell", np.uint32)[0])
        self.active = array("active", np.uint8)[:, 0]
        self.endings = array("endings", np.uint8)[:, 0]
        self.has_turn = array("has_turn", np.uint8)[:, 0]
        self.actions = array("actions", np.float32)
        self.constants = array("constants", np.float64)
        self.rewards = array("rewards", np.float64)[:, 0]
        self.dones = array("dones", np.uint8)[:, 0]
        self.observations = array("observations", np.float32)
        self.final_observations = array("final_observations", np.float32)
        self.metrics = array("metrics", np.float64)
        self.successes = array("successes", np.float64)[:, 0]


def fit(value: Any, shape: tuple[int, ...], is_bytes: bool) -> Any:
    """Returns `value`, or raises ValueError if an assignment would silently change it."""
    if value is None:
        raise ValueError("it is None")
    if getattr(value, "shape", None) != shape and np.shape(value) != shape:
        raise ValueError(f"it has shape {np.shape(value)}, not {shape}")
    if is_bytes and getattr(value, "dtype", None) != np.uint8:
        value = np.asarray(value)
        if not holds_bytes(value):
            raise ValueError("it holds NaN or other values that are not bytes")
    return value


class RowWriter:
    """Puts an observation, its mask, its teacher's action and its info targets into a row."""

    def __init__(
        self,
        rows: Any,
        parts: list[Leaf],
        action_space: Any,
        layout: dict[str, Any],
        info_columns: InfoColumns,
    ) -> None:
        self.rows, self.action_space, self.info_columns = rows, action_space, info_columns
        self.masks, self.teachers, self.targets = (
            rows[:, slice(*layout[role])] for role in ("action_mask", "teacher", "info")
        )
        self.parts_width = layout["parts_width"]
        self.part_starts = sorted(layout["parts"])
        self.parts = []
        for (path, leaf), offset in zip(parts, layout["parts"]):
            is_bytes = type_of(leaf) == "byte"
            cells = rows.view(np.uint8)[:, 4 * offset :] if is_bytes else rows[:, offset:]
            # Splitting the last axis gives a view, never a copy.
            cells = cells[:, : math.prod(leaf.shape)].reshape(len(rows), *leaf.shape)
            self.parts.append((path[1:], is_bytes, cells))
        self.root = parts[0][0][0]

    def write_parts(self, index: int | slice, observation: Any) -> None:
        """With a slice, `observation` is a batch."""
        for path, is_bytes, cells in self.parts:
            shape = cells.shape if isinstance(index, slice) else cells.shape[1:]
            try:
                cells[index] = fit(follow(path, observation), shape, is_bytes)
            except (LookupError, TypeError, ValueError) as error:
                cause = f"there is no {error}" if isinstance(error, KeyError) else error
                name = name_of((self.root, *path))
                raise PlainError(f"{name} does not fit its space: {cause}") from None

    def write_mask(self, index: int, info: Any, is_optional: bool) -> None:
        """An optional mask that is absent allows every action."""
        if self.masks.size > 0:
            is_absent = is_optional and info.get("action_mask") is None
            self.masks[index] = 1 if is_absent else self.read_mask(info)
        elif "action_mask" in info:
            raise PlainError("info has an action_mask, but the first reset's had none")

    def write_targets(self, index: int, info: Any, is_final: bool) -> None:
        """Writes the teacher's action and the auxiliary targets."""
        if self.teachers.size > 0 and not is_final:
            self.teachers[index] = self.read_teacher(info)
        if self.targets.size > 0:
            self.info_columns.write(self.targets[index], info)
            self.info_columns.has_seen_ending |= is_final

    def write_info(self, index: int, info: Any, is_final: bool = False) -> None:
        self.write_mask(index, info, is_optional=is_final)
        self.write_targets(index, info, is_final)

    def write(self, index: int, observation: Any, info: Any) -> None:
        self.write_parts(index, observation)
        self.write_info(index, info)

    def fastest_write(self) -> Callable[[int, Any, Any], None]:
        """`write`, with a short cut for the commonest case: one array of reals alone."""
        path, is_bytes, cells = self.parts[0]
        if path or is_bytes or self.parts_width < self.rows.shape[1]:
            return self.write
        shape = cells.shape[1:]
        row_cells = [cells[index, ...] for index in range(len(cells))]

        def write_reals(index: int, observation: Any, info: Any) -> None:
            try:
                if observation.shape == shape and "action_mask" not in info:
                    row_cells[index][...] = observation
                    return
            except (AttributeError, TypeError, ValueError):
                pass  # It is no array, or `write` will say what is wrong with it.
            self.write(index, observation, info)

        return write_reals

    def read_teacher(self, info: Any, batch: tuple[int, ...] = ()) -> Any:
        action = info.get("teacher_action")
        if action is None:
            raise PlainError("info has no teacher_action, but another info had one")
        try:
            return flatten_action(action, self.action_space, batch)
        except (LookupError, TypeError, ValueError):
            raise PlainError(f"the teacher_action {action!r} does not fit the space") from None

    def read_mask(self, info: Any) -> Any:
        if info.get("action_mask") is None:
            raise PlainError("info has no action_mask, but the first reset's had one")
        mask, needed = flatten_mask(info["action_mask"], self.action_space), self.masks.shape[1]
        if mask.size != needed:
            raise PlainError(
                f"the action_mask has {mask.size} entries, but needs {needed}: "
                "one for each choice of each discrete part, and two for a bit"
            )
        return mask != 0
