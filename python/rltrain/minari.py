"""Reads Minari's HDF5 layout: a group `episode_N` for each episode, with one observation more than
it has steps. A Dict space is a group, and a Tuple space a group whose keys are `_index_N`."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Minari 0.5.3 stores every array of bytes with two or three axes as JPEG, which changes its values.
# Later versions treat an array as an image only from this height and width up.
SMALLEST_PICTURE = 32
# If no value in the whole dataset reaches this, the values are codes with JPEG noise, not pixels.
DARKEST_PICTURE = 32


def episodes_in(file: Any) -> list[str]:
    names = [name for name in file if re.fullmatch(r"episode_\d+", name)]
    return sorted(names, key=lambda name: int(name.partition("_")[2]))


def is_jpeg(dataset: Any) -> bool:
    """Whether each row is the bytes of a JPEG file."""
    has_rows_of_bytes = dataset.dtype == object or (dataset.dtype == np.uint8 and dataset.ndim == 2)
    if not has_rows_of_bytes or len(dataset) == 0:
        return False
    first = dataset[0].tobytes()
    return bool(first.startswith(b"\xff\xd8\xff") and first.endswith(b"\xff\xd9"))


def decode_jpeg(dataset: Any) -> NDArray[Any]:
    from PIL import Image  # Minari depends on it.

    return np.stack([np.asarray(Image.open(io.BytesIO(row.tobytes()))) for row in dataset[()]])


def leaves(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    """HDF5's datasets. Text is left out, since no network reads it."""
    if hasattr(node, "dtype"):
        if node.dtype.kind != "S" and (node.dtype.metadata or {}).get("vlen") not in (str, bytes):
            yield name, node
    elif "_index_0" in node:
        for i in range(len(node)):
            yield from leaves(node[f"_index_{i}"], f"{name}.{i}")
    else:
        for key in node:
            yield from leaves(node[key], f"{name}.{key}")


def read_episode(group: Any, lossy: set[str]) -> dict[str, Any]:
    """Adds the names of the arrays that were JPEG to `lossy`."""
    steps = len(group["rewards"])
    arrays = {"rewards": group["rewards"][()], "terminals": np.ravel(group["terminations"])}
    arrays["timeouts"] = np.ravel(group["truncations"]).astype(bool)
    arrays["timeouts"][-1] |= not arrays["terminals"][-1]
    for root in ("observations", "actions"):
        for name, dataset in leaves(group[root], root):
            if is_encoded := is_jpeg(dataset):
                lossy.add(name)
            values = decode_jpeg(dataset) if is_encoded else dataset[()]
            if root == "actions":
                arrays[name] = values
            elif len(values) == steps + 1:
                arrays[name], arrays[f"next_{name}"] = values[:-1], values[1:]
            else:
                raise ValueError(
                    f"{group.name} has {steps} steps, but {len(values)} rows of {name}"
                )
    if "infos/action_mask" in group and len(masks := group["infos/action_mask"]) == steps + 1:
        arrays["action_masks"], arrays["next_action_masks"] = masks[:-1], masks[1:]
    return arrays


def require_picture(name: str, values: NDArray[Any]) -> None:
    if min(values.shape[1:3]) < SMALLEST_PICTURE:
        cause = f"its shape {values.shape[1:]} is too small for a picture"
    elif values.max() < DARKEST_PICTURE:
        cause = f"with values up to {values.max()} it is no picture"
    else:
        return
    raise ValueError(
        f"Minari stored '{name}' as JPEG, which has changed its values, and {cause}: record it "
        "again with jpeg_encoding=False"
    )


def read_minari(file: Any) -> dict[str, NDArray[Any]]:
    groups = [file[name] for name in episodes_in(file)]
    lossy: set[str] = set()
    episodes = [read_episode(group, lossy) for group in groups if len(group["rewards"])]
    if not episodes:
        raise ValueError("it has no steps")
    arrays = {name: np.concatenate([episode[name] for episode in episodes]) for name in episodes[0]}
    for name in sorted(lossy):
        require_picture(name, arrays[name])
    return arrays
