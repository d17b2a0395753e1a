"""Converts observations and masks to the arrays that the core reads."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rltrain_bridge.padding import pad
from rltrain_bridge.parts import MASK, choice_count, flatten_mask, holds_bytes

from rltrain.actions import action_form, nesting_of

NESTED = {"observation", MASK}  # How PettingZoo's games give an observation.


def find_part(value: Any, path: str) -> Any:
    """The item at a dotted path through dicts and tuples, whose keys may hold dots themselves."""
    if isinstance(value, Mapping):
        if path in value:
            return value[path]
        items: Any = value.items()
    else:
        items = enumerate(value if isinstance(value, tuple | list) else ())
    for key, item in items:
        if path == str(key):
            return item
        if (
            path.startswith(f"{key}.")
            and (found := find_part(item, path[len(f"{key}.") :])) is not None
        ):
            return found
    return None


def as_numbers(value: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is no array: {error}") from None
    if array.dtype.kind not in "fiub":
        found = f"has dtype {array.dtype}" if array.ndim else f"is a {type(value).__name__}"
        raise TypeError(f"{name} must hold real numbers, but it {found}")
    return array


def as_bytes(array: NDArray[Any], name: str) -> NDArray[Any]:
    if not holds_bytes(array):
        raise TypeError(
            f"{name} must be uint8, or whole numbers from 0 to 255, but it is {array.dtype} "
            f"from {array.min()} to {array.max()}"
        )
    return np.asarray(array, np.uint8, order="C")


def as_padded(value: Any, form: dict[str, Any], name: str) -> NDArray[Any]:
    """`value` is one Sequence or Graph, or else a tuple or a list of them."""
    try:
        return np.asarray(pad(form, value))
    except (LookupError, TypeError, ValueError) as error:
        with suppress(LookupError, TypeError, ValueError):
            return np.stack([pad(form, each) for each in value])
        raise ValueError(f"{name} does not fit its space: {error}") from None


class ObservationReader:
    def __init__(self, spaces: dict[str, Any], has_agents: bool) -> None:
        self.has_agents = has_agents
        self.parts = []
        for part in spaces["observation"]:
            padding = part.get("padding")
            name = part["name"].rpartition(".")[0] if padding else part["name"]
            path = name.partition(".")[2]
            self.parts.append((name, path, tuple(part["shape"]), part["type"], padding))
        self.choices = choice_count(spaces["action"])
        self.action_nesting = nesting_of(action_form(spaces))

    def read(self, observation: Any) -> tuple[list[NDArray[Any]], tuple[int, ...]]:
        """Each part's array, and the batch's shape, which is () for one observation."""
        if self.has_agents and isinstance(observation, dict) and observation.keys() == NESTED:
            observation = observation["observation"]
        arrays: list[NDArray[Any]] = []
        batch: tuple[int, ...] | None = None
        for name, path, shape, kind, padding in self.parts:
            value = find_part(observation, path) if path else observation
            if path and value is None:
                wanted = ", ".join(dict.fromkeys(part[1] for part in self.parts))
                raise ValueError(f"the observation has no part '{path}': the policy reads {wanted}")
            if padding and batch:  # A mask alone could take a batch for one set.
                value = np.stack([as_padded(each, padding, name) for each in value])
            elif padding:
                value = as_padded(value, padding, name)
            array = as_numbers(value, name)
            if batch is None:
                batch = array.shape[:1] if array.ndim > len(shape) else ()
            if array.shape != batch + shape:
                batched = str(("batch", *shape)).replace("'", "")
                wanted = str(batch + shape) if arrays else f"{shape}, or {batched}"
                raise ValueError(f"{name} has shape {array.shape}, but the policy takes {wanted}")
            is_bytes = kind == "byte"
            arrays.append(as_bytes(array, name) if is_bytes else np.asarray(array, np.float32, "C"))
        return arrays, batch or ()

    def read_mask(self, mask: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        if self.choices == 0:
            raise ValueError("a mask was given, but this policy's actions are real numbers")
        array = self.join_mask(mask, self.action_nesting, batch)
        if array.shape != (*batch, self.choices):
            raise ValueError(
                f"the mask has shape {array.shape}, but the policy takes {(*batch, self.choices)}: "
                "an entry for each choice of each discrete part, and two for a bit"
            )
        if array.dtype.kind == "f" and np.isnan(array).any():
            raise ValueError("the mask holds NaN")
        return np.asarray(array != 0, np.float32, "C")

    def join_mask(self, mask: Any, nesting: Any, batch: tuple[int, ...]) -> Any:
        def flatten_array(value: Any) -> Any:
            if not isinstance(value, (np.ndarray, list)) and isinstance(value, Mapping):
                # It has none of the action's keys, so its values are taken in order.
                return self.join_mask(tuple(value.values()), None, batch)
            array = as_numbers(value, "the mask")
            return array.reshape(*batch, -1) if array.shape[: len(batch)] == batch else array

        return flatten_mask(mask, nesting, bool(batch), flatten_array)
