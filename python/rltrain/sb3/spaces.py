"""Describes a model's pickled Gymnasium spaces as a checkpoint does."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from rltrain_bridge.parts import ArraySpace

from rltrain.sb3.archive import Unsupported
from rltrain.sb3.unpickle import Pickled, name_of, to_array, to_dtype

MOST_BITS = 1 << 24


class Leaf(ArraySpace):
    @property
    def is_image(self) -> bool:
        """Stable-Baselines3's test. It stores an image's space with the channels first."""
        return self.type == "byte" and len(self.shape) == 3 and not self.low.any()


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
    return Leaf(kind, np.shape(low), to_dtype(state["dtype"]), np.ravel(low), np.ravel(high))


def read_observation(space: Pickled) -> dict[str, Leaf]:
    """The leaves, keyed by rltrain's names for the parts."""
    if not name_of(space).endswith(".Dict"):
        return {"observation": read_leaf(space)}
    return {f"observation.{key}": read_leaf(inner) for key, inner in space.state["spaces"].items()}


def describe_part(name: str, leaf: Leaf, channels_last: bool, bytes_as_floats: bool) -> Any:
    if leaf.is_image and channels_last:
        leaf = replace(leaf, shape=leaf.shape[1:] + leaf.shape[:1])
    if leaf.type == "byte" and bytes_as_floats:
        leaf = replace(leaf, dtype=np.dtype(np.float32))
    return leaf.observation_part(name)


def describe_action(leaf: Leaf) -> dict[str, Any]:
    if leaf.kind == "Box" and leaf.dtype.kind != "f":  # The model does not round its actions.
        leaf = replace(leaf, dtype=np.dtype(np.float32))
    form = leaf.action_form()
    return {"action": leaf.action_parts(), **({"action_form": form} if form else {})}
