"""Describes a model's pickled Gymnasium spaces as a checkpoint does."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltrain.sb3.archive import Unsupported
from rltrain.sb3.unpickle import Pickled, name_of, to_array, to_dtype

MOST_BITS = 1 << 24


@dataclass
class Leaf:
    """One array of a space. Its bounds are inclusive, and have its shape."""

    kind: str  # The name of Gymnasium's class.
    low: NDArray[Any]
    high: NDArray[Any]
    dtype: np.dtype[Any]

    @property
    def type(self) -> str:
        if self.kind in ("Discrete", "MultiDiscrete"):
            return "choice"
        return "byte" if self.dtype == np.uint8 and np.all(self.high == 255) else "real"

    @property
    def is_image(self) -> bool:
        """As Stable-Baselines3 decides it. It stores an image's space with the channels first."""
        return self.type == "byte" and self.low.ndim == 3 and not self.low.any()

    def bounds(self, dtype: Any = np.float32) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            ends = {"low": self.low.astype(dtype), "high": self.high.astype(dtype)}
        return {key: [float(x) if np.isfinite(x) else None for x in ends[key].flat] for key in ends}


def read_leaf(space: Pickled) -> Leaf:
    kind, state = name_of(space).rpartition(".")[2], space.state
    if kind == "Box":
        low, high = to_array(state["low"]), to_array(state["high"])
    elif kind == "MultiBinary":
        shape = [int(to_array(n)) for n in state.get("_shape") or state["shape"]]
        if math.prod(shape) > MOST_BITS:
            raise Unsupported(f"a MultiBinary space of shape {shape}")
        high = np.ones(shape, int)
        low = 0 * high
    elif kind in ("Discrete", "MultiDiscrete"):
        high = to_array(state["n" if kind == "Discrete" else "nvec"]) - 1
        low = np.zeros_like(high)
        if to_array(state.get("start", 0)).any():
            raise Unsupported(f"a {kind} space that does not start at 0")
    else:
        raise Unsupported(f"a space of the class {name_of(space)}")
    return Leaf(kind, np.asarray(low), np.asarray(high), to_dtype(state["dtype"]))


def read_observation(space: Pickled) -> dict[str, Leaf]:
    """By the parts' names in rltrain."""
    if not name_of(space).endswith(".Dict"):
        return {"observation": read_leaf(space)}
    return {f"observation.{key}": read_leaf(own) for key, own in space.state["spaces"].items()}


def describe_part(name: str, leaf: Leaf, channels_last: bool, bytes_as_floats: bool) -> Any:
    shape = list(leaf.low.shape)
    if leaf.is_image and channels_last:
        shape = shape[1:] + shape[:1]
    if np.all(leaf.low == leaf.low.flat[0]) and np.all(leaf.high == leaf.high.flat[0]):
        leaf = Leaf(leaf.kind, leaf.low.ravel()[:1], leaf.high.ravel()[:1], leaf.dtype)
    kind = "real" if leaf.type == "byte" and bytes_as_floats else leaf.type
    return {"name": name, "shape": shape, "type": kind, **leaf.bounds()}


def describe_action(leaf: Leaf) -> dict[str, Any]:
    if leaf.kind == "Box":
        if leaf.dtype.kind != "f":  # The model does not round its actions.
            leaf = Leaf(leaf.kind, leaf.low, leaf.high, np.dtype(np.float32))
        parts = [leaf.bounds()]
    else:
        parts = [{"choices": int(last) + 1, "start": 0} for last in leaf.high.flat]
    form = {"shape": list(leaf.low.shape), "dtype": leaf.dtype.name}
    if leaf.dtype == np.float64:
        form |= leaf.bounds(np.float64)
    return {"action": parts, **({} if leaf.kind == "Discrete" else {"action_form": form})}
