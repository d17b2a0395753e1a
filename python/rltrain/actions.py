"""Gives the core's rows of float32 the nesting, shapes and types of the environment's action."""

import math
from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Takes the rows, and the batch's shape, which is () for one action.
ActionReader = Callable[[NDArray[Any], tuple[int, ...]], Any]


def implied_form(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """For spaces that have no `action_form`: a dict if the parts have names, and else a vector."""
    if "name" in parts[0]:
        groups = {
            name.partition(".")[2]: [{k: v for k, v in part.items() if k != "name"} for part in own]
            for name, own in groupby(parts, lambda part: str(part["name"]))
        }
        return {"keys": list(groups), "items": list(map(implied_form, groups.values()))}
    if len(parts) == 1 and "choices" in parts[0]:
        return {}
    is_whole = all("choices" in part or "whole" in part for part in parts)
    width = sum(len(part.get("low", [0])) for part in parts)
    return {"shape": [width], "dtype": "int64" if is_whole else "float32"}


def leaf_reader(form: dict[str, Any], column: int) -> tuple[ActionReader, int]:
    shape, dtype = tuple(form["shape"]), np.dtype(form["dtype"])
    end = column + math.prod(shape)
    low = [-math.inf if x is None else x for x in form.get("low", ())]
    high = [math.inf if x is None else x for x in form.get("high", ())]

    def read(rows: NDArray[Any], batch: tuple[int, ...]) -> Any:
        values = rows[:, column:end].astype(dtype, copy=False)
        if "low" in form:
            values.clip(low, high, out=values)
        return values.reshape(batch + shape)

    return read, end


def form_reader(form: dict[str, Any], column: int = 0) -> tuple[ActionReader, int]:
    """Also returns the column after the last that it reads."""
    if not form:

        def read_choice(rows: NDArray[Any], batch: tuple[int, ...]) -> Any:
            return rows[:, column].astype(np.int64) if batch else int(rows.item(column))

        return read_choice, column + 1
    if "items" not in form:
        return leaf_reader(form, column)
    readers, end = [], column
    for item in form["items"]:
        reader, end = form_reader(item, end)
        readers.append(reader)

    def read_nested(rows: NDArray[Any], batch: tuple[int, ...]) -> Any:
        items = tuple(reader(rows, batch) for reader in readers)
        return dict(zip(form["keys"], items, strict=True)) if "keys" in form else items

    return read_nested, end


def action_reader(spaces: dict[str, Any]) -> tuple[ActionReader, int]:
    """Also returns the width of a row."""
    return form_reader(spaces.get("action_form") or implied_form(spaces["action"]))
