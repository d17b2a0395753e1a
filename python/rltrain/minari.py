"""Reads Minari's HDF5 layout: a group `episode_N` for each episode, with one observation more than
it has steps. A Dict space is a group, and a Tuple one whose keys are `_index_N`."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Space = dict[str, Any]


def episodes_in(file: Any) -> list[str]:
    names = [name for name in file if re.fullmatch(r"episode_\d+", name)]
    return sorted(names, key=lambda name: int(name.partition("_")[2]))


def read_observation_space(path: Path, file: Any) -> Space:
    """Before version 0.5 it was an attribute of the file. It is empty if neither has it."""
    beside = path.with_name("metadata.json")
    metadata = json.loads(beside.read_bytes()) if beside.exists() else file.attrs
    space: Space = json.loads(metadata.get("observation_space", "{}"))
    return space


def decode_leaf(dataset: Any, space: Space) -> NDArray[Any]:
    values: NDArray[Any] = dataset[()]
    # A picture may be stored as one row of bytes, which is a JPEG file.
    is_encoded = len(space.get("shape", ())) > 1 and values.ndim <= 2
    if not is_encoded and values.dtype != object:
        return values
    from PIL import Image  # Minari depends on it.

    return np.stack([np.asarray(Image.open(io.BytesIO(row.tobytes()))) for row in values])


def leaves(node: Any, space: Space, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """Text is left out, since no network reads it."""
    if hasattr(node, "dtype"):
        if node.dtype.kind != "S" and (node.dtype.metadata or {}).get("vlen") not in (str, bytes):
            yield name, decode_leaf(node, space)
        return
    inner = space.get("subspaces", {})
    if "_index_0" in node:
        for i in range(len(node)):
            yield from leaves(node[f"_index_{i}"], inner[i] if inner else {}, f"{name}.{i}")
    else:
        for key in node:
            yield from leaves(node[key], inner.get(key, {}), f"{name}.{key}")


def read_episode(group: Any, observation_space: Space) -> dict[str, Any]:
    steps = len(group["rewards"])
    arrays = {"rewards": group["rewards"][()], "terminals": np.ravel(group["terminations"])}
    arrays["timeouts"] = np.ravel(group["truncations"]).astype(bool)
    arrays["timeouts"][-1] |= not arrays["terminals"][-1]
    for name, values in leaves(group["observations"], observation_space, "observations"):
        if len(values) != steps + 1:
            raise ValueError(f"{group.name} has {steps} steps, but {len(values)} rows of {name}")
        arrays[name], arrays[f"next_{name}"] = values[:-1], values[1:]
    if "infos/action_mask" in group and len(masks := group["infos/action_mask"]) == steps + 1:
        arrays["action_masks"], arrays["next_action_masks"] = masks[:-1], masks[1:]
    return {**arrays, **dict(leaves(group["actions"], {}, "actions"))}


def read_minari(path: Path, file: Any) -> dict[str, NDArray[Any]]:
    space = read_observation_space(path, file)
    groups = [file[name] for name in episodes_in(file)]
    episodes = [read_episode(group, space) for group in groups if len(group["rewards"])]
    if not episodes:
        raise ValueError("it has no steps")
    return {name: np.concatenate([own[name] for own in episodes]) for name in episodes[0]}
