"""Turns options from a config into Python's values. The string "py:EXPRESSION" is evaluated."""

from __future__ import annotations

import ast
import builtins
import importlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from rltrain_bridge.errors import ConfigError

PREFIX = "py:"


def parse(payload: bytes) -> Any:
    return json.loads(payload, object_hook=lambda t: float(t["<float>"]) if "<float>" in t else t)


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
    elif isinstance(value, str):
        yield value


def dotted_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def evaluate(expression: str, names: dict[str, Any]) -> Any:
    """Evaluates `expression`, after importing the modules that it mentions."""
    tree = ast.parse(expression.strip(), mode="eval")
    scope = {"np": np, **names}
    with suppress(ModuleNotFoundError):  # A torch layer's interpreter may lack it.
        scope["spaces"] = importlib.import_module("gymnasium.spaces")
    bound = {*scope, *vars(builtins)}
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
    for name in filter(None, map(dotted_name, ast.walk(tree))):
        root = name.partition(".")[0]
        if root not in bound:
            scope[root] = importlib.import_module(root)
            with suppress(ModuleNotFoundError):  # It is an attribute, not a submodule.
                importlib.import_module(name)
    return eval(compile(tree, "<config>", "eval"), scope)


def build(value: Any, key: str, **names: Any) -> Any:
    """A deep copy of `value`, the config's `key`, with each expression evaluated among `names`."""
    if isinstance(value, dict):
        return {name: build(item, key, **names) for name, item in value.items()}
    if isinstance(value, list):
        return [build(item, key, **names) for item in value]
    if not (isinstance(value, str) and value.startswith(PREFIX)):
        return value
    try:
        return evaluate(value[len(PREFIX) :], names)
    except Exception as error:
        message = f'"{value}" cannot be evaluated: {type(error).__name__}: {error}'
        hint = 'write a Python expression, such as "py:(4, 2)", "py:np.uint8" or "py:None"'
        raise ConfigError(key, message, hint) from None
