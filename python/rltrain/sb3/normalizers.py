"""VecNormalize's statistics as a checkpoint's normalisers."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltrain.notices import warn
from rltrain.sb3.archive import Unsupported
from rltrain.sb3.spaces import Leaf
from rltrain.sb3.unpickle import loads, name_of, to_array

EPSILON = 1e-8  # What rltrain adds to a variance.


def to_tensors(name: str, statistics: list[Any], epsilon: float) -> dict[str, NDArray[Any]]:
    def joined(key: str) -> NDArray[Any]:
        return np.concatenate([to_array(rms.state[key]).ravel() for rms in statistics], dtype=float)

    return {
        f"normalizer.{name}.count": np.array(joined("count")[0]),
        f"normalizer.{name}.mean": joined("mean"),
        f"normalizer.{name}.variance": joined("var") + (epsilon - EPSILON),
    }


def observation_statistics(state: dict[str, Any], parts: dict[str, Leaf]) -> list[Any]:
    saved = state["obs_rms"]
    named = (
        {f"observation.{k}": v for k, v in saved.items()}
        if isinstance(saved, dict)
        else {"observation": saved}
    )
    numbers = [name for name, leaf in parts.items() if leaf.type != "choice" and not leaf.is_image]
    if differing := set(named) ^ set(numbers):
        raise Unsupported(
            f"VecNormalize on {', '.join(named)}, since rltrain normalises all real numbers and "
            f"nothing else, which differs for {min(differing)}"
        )
    for name in numbers:
        shape, wanted = to_array(named[name].state["mean"]).shape, parts[name].shape
        if shape != wanted:
            raise Unsupported(f"statistics of shape {shape} for {name}, which has shape {wanted}")
    return [named[name] for name in numbers]


def read_normalizers(
    path: Path, parts: dict[str, Leaf], gamma: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys of [env], and the tensors, from the file that `VecNormalize.save` wrote."""
    saved = loads(path.read_bytes())
    if not name_of(saved).endswith(".VecNormalize"):
        raise ValueError(f"{path} holds a {name_of(saved)}, not a VecNormalize")
    state = saved.state
    tensors: dict[str, NDArray[Any]] = {}
    epsilon = float(to_array(state["epsilon"]))
    if state["norm_obs"]:
        if (
            name_of(state["observation_space"]).endswith(".Box")
            and to_array(state["obs_rms"].state["mean"]).ndim > 2
        ):
            raise Unsupported("VecNormalize on an image, or any observation with three axes")
        tensors |= to_tensors("observation", observation_statistics(state, parts), epsilon)
    if state["norm_reward"]:
        tensors |= to_tensors("return", [state["ret_rms"]], epsilon)
    limit = float(to_array(state["clip_obs" if state["norm_obs"] else "clip_reward"]))
    if state["norm_reward"] and (limit, gamma) != (state["clip_reward"], state["gamma"]):
        message = (
            f"further training normalises rewards with gamma {gamma}, and clips them at {limit}"
        )
        warn(f"{message}, unlike this VecNormalize")
    keys = {
        "normalize_observations": bool(state["norm_obs"]),
        "normalize_rewards": bool(state["norm_reward"]),
        "normalized_clip": min(limit, 1e30),
    }
    return keys, tensors
