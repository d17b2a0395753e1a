"""Converts a Stable-Baselines3 model to a checkpoint. It needs neither that library nor PyTorch."""

import json
import os
import pickle
import sys
import tempfile
import warnings
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rltrain import _core
from rltrain.command import output_of, sets
from rltrain.environments import Environment, prepare_environment
from rltrain.sb3 import spaces
from rltrain.sb3.archive import SavedModel, Unsupported
from rltrain.sb3.network import NetworkConverter
from rltrain.sb3.normalizers import read_normalizers
from rltrain.sb3.settings import SettingsConverter

DAMAGE = (
    *(BadZipFile, pickle.UnpicklingError, EOFError, zlib.error),
    *(AttributeError, LookupError, TypeError, ValueError),
)


def probe(env: dict[str, Any], algorithm: str) -> dict[str, Any]:
    """The spaces that the environment has."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(_core.to_toml({"algorithm": {"kind": algorithm}}))
        file.flush()
        words = ["inspect", file.name, "--json", *sets(*({"env": {k: env[k]}} for k in env))]
        found: dict[str, Any] = json.loads(output_of(words))["spaces"]
    return found


def outline(described: dict[str, Any]) -> str:
    parts = [f"{part['name']} {part['type']} {part['shape']}" for part in described["observation"]]
    for part in described["action"]:
        is_discrete = "choices" in part
        parts.append(
            f"{part['choices']} choices"
            if is_discrete
            else f"actions from {part['low']} to {part['high']}"
        )
    return ", ".join(parts)


def choose_spaces(
    model: SavedModel, parts: dict[str, spaces.Leaf], action: spaces.Leaf, env: dict[str, Any]
) -> tuple[dict[str, Any], bool]:
    """The checkpoint's spaces, and whether its images have their channels last. A model does not
    record that, so the environment is asked."""
    as_floats = env.get("bytes_as_floats", False)
    # Stable-Baselines3 moves the channels to the front unless the first axis is the shortest.
    images = [leaf.low.shape for leaf in parts.values() if leaf.is_image]
    may_be_transposed = any(height > min(width, channels) for channels, height, width in images)
    candidates = {
        is_last: {
            "observation": [
                spaces.describe_part(*own, is_last, as_floats) for own in parts.items()
            ],
            **spaces.describe_action(action),
            "action_mask": False,
        }
        for is_last in ((True, False) if may_be_transposed else (False,))
    }
    likeliest = next(iter(candidates))
    if not env["id"]:
        if may_be_transposed:
            warnings.warn(
                "without `env`, images are taken as [height, width, channels]", stacklevel=4
            )
        return candidates[likeliest], likeliest
    found = probe(env, model.kind)
    if found["action_mask"]:
        warnings.warn('rltrain obeys info["action_mask"], which the model ignored', stacklevel=4)
    for is_last, own in candidates.items():
        if outline(own) == outline(found):
            return own | {"action_mask": found["action_mask"]}, is_last
    raise Unsupported(
        f"{env['id']}, which has {outline(found)}, where the model has "
        f"{outline(candidates[likeliest])}; if wrappers or VecFrameStack changed them, pass as "
        "`env` a function that does the same"
    )


def convert(
    model: SavedModel, normalizer: Path | None, env: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The config, the spaces and the tensors."""
    parts = spaces.read_observation(model["observation_space"])
    action = spaces.read_leaf(model["action_space"])
    keys, tensors = read_normalizers(normalizer, parts, model["gamma"]) if normalizer else ({}, {})
    env = {**env, **keys, "count": model["n_envs"], "rescale_actions": False}
    scaled = {leaf.is_image for leaf in parts.values() if leaf.type == "byte"}
    if scaled == {True, False}:
        raise Unsupported("bytes that are no image, beside an image")
    if scaled == {False}:
        env["bytes_as_floats"] = True

    described, channels_last = choose_spaces(model, parts, action, env)
    network, settings = NetworkConverter(model, parts, channels_last), SettingsConverter(model)
    network.convert(action)
    settings.convert()
    for note in settings.notes:
        warnings.warn(f"further training uses rltrain's default, since {note}", stacklevel=3)
    tensors |= {f"params.{name}": own for name, own in network.parameters.items()}
    config = {"env": env, "algorithm": settings.algorithm, "optimizer": settings.optimizer}
    return config | {"network": {"layers": network.layers}}, described, tensors


def from_sb3(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    env: Environment | None = None,
    *,
    vec_normalize: str | os.PathLike[str] | None = None,
    config_out: str | os.PathLike[str] | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Writes a PPO, A2C, DQN, SAC or TD3 model as a checkpoint, for `load`, `eval` and `export`.

    Returns the config that trains it further, for `train`.

    Args:
        model: The .zip that `save` wrote.
        out: The .safetensors file to write.
        env: As for `train`. The model does not name it, and only `eval` and training need it.
        vec_normalize: The file that `VecNormalize.save` wrote, if the model was trained with that.
        config_out: Where to write that config as TOML too.
        trust: Whether to run the model's pickled schedules, to find what they are. They could do
            anything. No other code of either file is ever run.

    Raises:
        UsageError: For what rltrain has no counterpart of, and for a damaged file.
    """
    path, out = Path(model).expanduser(), Path(out).expanduser().absolute()
    path = path if path.is_file() or path.suffix == ".zip" else Path(f"{path}.zip")
    normalizer = None if vec_normalize is None else Path(vec_normalize).expanduser()
    for written, extension in ((out, ".safetensors"), (config_out, ".toml")):
        if written is not None and Path(written).suffix != extension:
            raise _core.UsageError(f"{written} must end in {extension}")
        if written is not None and not Path(written).expanduser().parent.is_dir():
            raise _core.UsageError(f"there is no directory {Path(written).parent}")
    if config_out is not None:
        _core.check_output_path("config_out", Path(config_out).expanduser())

    keys: dict[str, Any] = {"kind": "gymnasium", "id": ""}
    if env is not None:
        keys = prepare_environment(env, out.with_suffix(".env"))
        if keys.get("kind") == "gymnasium":
            keys["python_directory"] = os.path.dirname(sys.executable)
            keys["find_masks"] = False  # None of the five algorithms obeys masks.
    try:
        saved = SavedModel(path, trust)
        if normalizer is None and saved.was_normalized():
            warnings.warn(
                "the model was trained with VecNormalize: pass its file as vec_normalize",
                stacklevel=2,
            )
        config, described, tensors = convert(saved, normalizer, keys)
    except Unsupported as error:
        raise _core.UsageError(f"cannot convert {path}: rltrain cannot match {error}") from None
    except _core.UsageError:
        raise
    except DAMAGE as error:
        files = f"{path} or {normalizer}" if normalizer else path
        raise _core.UsageError(
            f"{files} is damaged, or not of Stable-Baselines3 2: {error!r}"
        ) from None

    tensors = {name: np.asarray(own, order="C") for name, own in tensors.items()}
    _core.write_weights(out, config, json.dumps(described), tensors, saved["num_timesteps"])
    if env is None:
        config["env"] = {key: own for key, own in config["env"].items() if key not in keys}
    config = {"run": {"init_from": str(out)}, **config}
    if config_out is not None:
        Path(config_out).expanduser().write_text(_core.to_toml(config), "utf-8")
    return config
