"""Writes recorded steps from other formats as the file that `data.path` takes."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from rltrain import _core, minari
from rltrain.notices import warn
from rltrain.observations import as_numbers

REQUIRED = ("observations", "actions", "rewards", "terminals")
FLAGS = ("terminals", "timeouts", "action_masks", "next_action_masks")
SCALARS = ("rewards", "terminals", "timeouts")
KNOWN = {*REQUIRED, *FLAGS, "next_observations"}
OTHER_NAMES = {
    "terminations": "terminals",
    "terminated": "terminals",
    "truncations": "timeouts",
    "truncated": "timeouts",
    "action_mask": "action_masks",
    "next_action_mask": "next_action_masks",
    "next_observation": "next_observations",
    "next_obs": "next_observations",
}
# Groups in D4RL's files that are ignored without a warning.
EXTRAS = {"infos", "metadata", "virtual"}

Arrays = dict[str, NDArray[Any]]


def leaves(value: Any, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(value, Mapping | tuple) and name not in SCALARS:
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(inner, f"{name}.{key}")
    else:
        yield name, as_numbers(value, name)


def read_table(table: Mapping[str, Any]) -> Arrays:
    arrays: Arrays = {}
    unknown = []
    for key in table:
        name = OTHER_NAMES.get(key, key)
        if name != key and name in table:
            raise ValueError(f"it has both '{name}' and '{key}'")
        if name.partition(".")[0] in KNOWN:
            arrays.update(leaves(table[key], name))
        elif name.partition("/")[0] not in EXTRAS:
            unknown.append(key)
    missing = [root for root in REQUIRED if not any(n.partition(".")[0] == root for n in arrays)]
    if missing:
        raise ValueError(f"it has no '{missing[0]}'; it has {', '.join(table) or 'nothing'}")
    if unknown:
        warn(f"these are not written: {', '.join(unknown)}")
    return arrays


def read_file(path: Path) -> Arrays:
    if path.is_dir():
        found = sorted(path.glob("**/main_data.hdf5"))
        if len(found) != 1:
            listed = "".join(f"\n  {file.parents[1]}" for file in found)
            raise ValueError(f"it must hold one Minari dataset in HDF5, not {len(found)}{listed}")
        path = found[0]
    if path.suffix.lower() == ".npz":
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            return read_table(archive)
    if path.suffix.lower() not in (".hdf5", ".h5"):
        raise ValueError("only .npz, .hdf5 and .h5 files can be read, or a Minari dataset's folder")
    import h5py

    with h5py.File(path, "r") as file:
        return minari.read_minari(file) if minari.episodes_in(file) else read_table(file)


def check_rows(arrays: Arrays) -> int:
    for name in SCALARS:
        if name in arrays and math.prod(arrays[name].shape[1:]) != 1:
            raise ValueError(f"'{name}' has shape {arrays[name].shape}, not one number a step")
    rows = arrays["rewards"].size
    if rows == 0:
        raise ValueError("it has no steps")
    for name, array in arrays.items():
        if array.shape[:1] != (rows,):
            hint = (
                "; a tuple stands for a Tuple space, so give steps as a list"
                if name.endswith(".0")
                else ""
            )
            raise ValueError(
                f"'{name}' has shape {array.shape}, but there are {rows} rewards{hint}"
            )
        is_flag = name in FLAGS
        is_valid = np.isin(array, (0, 1)) if is_flag else np.abs(array) <= np.finfo(np.float32).max
        if not is_valid.all():
            where = tuple(np.argwhere(~is_valid)[0])
            rule = "a flag is 0 or 1" if is_flag else "it must be a finite float32"
            raise ValueError(f"row {where[0]} of '{name}' holds {array[where]}, but {rule}")
    return rows


def mark_timeouts(arrays: Arrays, time_limit: int) -> None:
    """Marks step `time_limit` of each episode as truncated, not terminated. Old Gym's `done` is
    true for both."""
    terminals, timeouts = (arrays[name].ravel() != 0 for name in ("terminals", "timeouts"))
    is_cut = np.zeros(len(terminals), bool)
    ends = [*(np.flatnonzero(terminals | timeouts) + 1).tolist(), len(terminals)]
    for start, end in zip([0, *ends], ends, strict=False):
        is_cut[start + time_limit - 1 : end : time_limit] = True
    arrays["terminals"], arrays["timeouts"] = terminals & ~is_cut, timeouts | is_cut


def stored_type(name: str, array: NDArray[Any]) -> Any:
    if name in FLAGS:
        return bool
    if array.dtype.kind == "f":
        return np.float32
    return np.uint8 if array.dtype in (np.uint8, bool) else np.int64


def to_dataset(arrays: Arrays, time_limit: int | None) -> Arrays:
    rows = check_rows(arrays)
    if "timeouts" not in arrays:
        if time_limit is None:
            raise ValueError(
                "it has no 'timeouts', so where its episodes were cut is unknown: pass time_limit, "
                "the steps after which they were, or 0 if they never were"
            )
        arrays["timeouts"] = np.zeros(rows, bool)
    if time_limit:
        mark_timeouts(arrays, time_limit)
    return {
        name: np.asarray(array, stored_type(name, array), "C") for name, array in arrays.items()
    }


def write_dataset(
    path: str | os.PathLike[str],
    source: Mapping[str, Any] | str | os.PathLike[str],
    *,
    time_limit: int | None = None,
) -> int:
    """Writes a .safetensors file for `data.path`, and returns its number of steps.

    Args:
        source: A dict of arrays with one row a step, named as in D4RL: `observations`, `actions`,
            `rewards`, `terminals`, `timeouts`, and perhaps `next_observations`. A Dict or Tuple
            space's arrays are nested likewise. Or a .npz or HDF5 file with the same arrays; or a
            Minari dataset in HDF5, as its folder or its main_data.hdf5.
        time_limit: The steps after which the episodes were cut, or 0 if they never were. Each such
            step becomes a time-out, and is not terminal. A source without `timeouts` needs it.

    Raises:
        UsageError: If the source is not such a dataset.
    """
    if time_limit is not None and time_limit < 0:
        raise _core.UsageError(f"time_limit must be at least 0, not {time_limit}")
    is_table = isinstance(source, Mapping)
    try:
        arrays = read_table(source) if is_table else read_file(Path(source).expanduser())  # type: ignore[arg-type]
        arrays = to_dataset(arrays, time_limit)
    except (ValueError, TypeError, KeyError, OSError, EOFError, BadZipFile) as error:
        raise _core.UsageError(
            f"cannot use {'the arrays' if is_table else source}: {error}"
        ) from None
    _core.write_dataset(Path(path).expanduser(), arrays)
    return len(arrays["rewards"])
