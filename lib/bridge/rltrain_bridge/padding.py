"""Pads a value of a Sequence or Graph space to arrays of a fixed size.

The package's `predict` uses this module too, so it must not import Gymnasium.

A padding form is JSON that describes one of those arrays:

    array      items or mask for a Sequence; nodes, mask, neighbors or edges for a Graph
    limit      N, the most items
    layout     list or stack for a Sequence, and graph for a Graph
    features   for each array within an item, or within an edge: its `path` and `shape`, and for
               choices each element's `start` and number of `choices`
"""

from __future__ import annotations

import math
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

ABSENT = object()  # Stands for a set without items, in any layout.


def feature_count(features: list[dict[str, Any]]) -> int:
    return sum(sum(f["choices"]) if "choices" in f else math.prod(f["shape"]) for f in features)


def padded_shape(form: dict[str, Any]) -> tuple[int, ...]:
    limit, width = form["limit"], feature_count(form["features"])
    others = {"mask": (), "neighbors": (limit,), "edges": (limit, 2 * (1 + width))}
    return (limit, *others.get(form["array"], (width,)))


def one_hot(values: Any, feature: dict[str, Any]) -> Any:
    choices = np.array(feature["choices"])
    indices = values.astype(np.int64) - feature["start"]
    if np.any((indices < 0) | (indices >= choices) | (values % 1 != 0)):
        raise ValueError("it has a choice outside its space")
    rows = np.zeros((len(values), choices.sum()), np.float32)
    np.put_along_axis(rows, indices + np.cumsum(choices) - choices, 1, axis=1)
    return rows


def feature_rows(features: list[dict[str, Any]], items: Any, is_stacked: bool) -> Any:
    """[count, width], with choices one-hot."""
    columns = []
    for feature in features:
        path, shape = feature["path"], tuple(feature["shape"])
        if is_stacked or not path:
            values = np.asarray(reduce(getitem, path, items), np.float32)
        else:
            values = np.array([reduce(getitem, path, item) for item in items], np.float32)
        if values.shape[1:] != shape and values.shape != (0,) or values.ndim == 0:
            raise ValueError(f"an item has shape {values.shape[1:]}, not {shape}")
        values = values.reshape(len(values), math.prod(shape))
        columns.append(one_hot(values, feature) if "choices" in feature else values)
    return np.concatenate(columns, axis=1)


def links_of(graph: Any) -> Any:
    """The edges' sources and targets."""
    links = np.asarray(() if graph.edge_links is None else graph.edge_links, np.int64)
    if links.size > 0 and links.shape[1:] != (2,):
        raise ValueError(f"its edge_links have shape {links.shape}, not (edges, 2)")
    if np.any((links < 0) | (links >= len(graph.nodes))):
        raise ValueError(f"an edge names a node that is not among its {len(graph.nodes)}")
    return links.reshape(-1, 2).T


def count_items(form: dict[str, Any], value: Any) -> int:
    if form["layout"] == "graph":
        if not hasattr(value, "edge_links"):
            raise ValueError(f"it is a {type(value).__name__}, not a GraphInstance")
        return len(value.nodes)
    path = form["features"][0]["path"] if form["layout"] == "stack" else ()
    return len(reduce(getitem, path, value))


def pad(form: dict[str, Any], value: Any) -> Any:
    """Raises LookupError, TypeError or ValueError if the value does not fit the form."""
    padded = np.zeros(padded_shape(form), np.float32)
    count = 0 if value is ABSENT else count_items(form, value)
    array, features = form["array"], form["features"]
    if count > form["limit"]:
        raise ValueError(f"it has {count} items, but env.max_items is {form['limit']}")
    if count == 0 or array == "mask":
        padded[:count] = 1
    elif array == "items":
        padded[:count] = feature_rows(features, value, form["layout"] == "stack")
    elif array == "nodes":
        padded[:count] = feature_rows(features, value.nodes, is_stacked=True)
    elif array == "neighbors":
        sources, targets = links_of(value)
        padded[sources, targets] = padded[targets, sources] = 1
    else:
        sources, targets = links_of(value)
        rows = np.ones((len(sources), padded.shape[2] // 2), np.float32)
        if features and len(sources) > 0:
            given = 0 if value.edges is None else len(value.edges)
            if given != len(sources):
                raise ValueError(f"it has {len(sources)} edge_links, but features of {given} edges")
            rows[:, 1:] = feature_rows(features, value.edges, is_stacked=True)
        outgoing, incoming = np.split(padded, 2, axis=2)
        np.add.at(outgoing, (sources, targets), rows)
        np.add.at(incoming, (targets, sources), rows)
    return padded


class PaddedKey(str):
    """The last key in the path of a padded array. It names the array, and carries its form."""

    form: dict[str, Any]


def follow(path: tuple[Any, ...], value: Any) -> Any:
    """The array at `path` within `value`."""
    for key in path:
        value = pad(key.form, value) if isinstance(key, PaddedKey) else value[key]
    return value
