"""Turns the state of an environment into JSON, and back. Loading it runs no code."""

from __future__ import annotations

import base64
import sys
from collections import Counter, OrderedDict
from typing import Any

import numpy as np

TABLES: dict[str, Any] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}


def encode(value: Any) -> Any:
    """A copy that JSON can hold. Each of its tables has one key, which names the original's type.
    Raises TypeError for anything but numbers, text and arrays in dicts, lists and tuples."""
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biufcSU":
        data = base64.b64encode(value.tobytes()).decode()
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return {kind: [value.dtype.str, value.shape, data]}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if TABLES.get(type(value).__name__) is type(value):
        return {type(value).__name__: [[encode(key), encode(item)] for key, item in value.items()]}
    if type(value) is list:
        return [encode(item) for item in value]
    if type(value) is tuple:
        return {"tuple": encode(list(value))}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if "torch" in sys.modules and sys.modules["torch"].is_tensor(value):
        return {"tensor": encode(value.detach().cpu().numpy())}
    raise TypeError(type(value).__name__)


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in TABLES:
        return TABLES[kind]({decode(key): decode(item) for key, item in content})
    if kind == "tuple":
        return tuple(decode(content))
    if kind == "bytes":
        return base64.b64decode(content)
    if kind == "tensor":
        return sys.modules["torch"].from_numpy(decode(content))
    dtype, shape, data = content
    array = np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
    return array if kind == "array" else array[()]
