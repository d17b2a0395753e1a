"""Finds the form of a checkpoint's action, which rltrain_bridge.parts defines."""

from itertools import groupby
from typing import Any

from rltrain_bridge.parts import column_count, nest


def implied_form(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """For spaces that have no `action_form`: a dict if the parts have names, otherwise a vector."""
    if "name" in parts[0]:
        groups = {
            name.partition(".")[2]: [
                {k: v for k, v in part.items() if k != "name"} for part in group
            ]
            for name, group in groupby(parts, lambda part: str(part["name"]))
        }
        return {"keys": list(groups), "items": list(map(implied_form, groups.values()))}
    if len(parts) == 1 and "choices" in parts[0]:
        return {}
    is_whole = all("choices" in part or "whole" in part for part in parts)
    width = sum(map(column_count, parts))
    return {"shape": [width], "dtype": "int64" if is_whole else "float32"}


def action_form(spaces: dict[str, Any]) -> dict[str, Any]:
    return spaces.get("action_form") or implied_form(spaces["action"])


def nesting_of(form: dict[str, Any]) -> Any:
    """The action's nesting as plain dicts and tuples, for `flatten_mask`."""
    return nest(form, map(nesting_of, form.get("items", ())))
