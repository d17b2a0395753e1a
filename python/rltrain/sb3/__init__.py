"""Converts a Stable-Baselines3 model to a checkpoint. It needs neither that library nor PyTorch."""

import json
import os
import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rltrain import _core
from rltrain.command import output_of, sets
from rltrain.environments import Environment, prepare_environment
from rltrain.files import scratch_directory
from rltrain.notices import warn
from rltrain.sb3 import spaces
from rltrain.sb3.archive import SavedModel, Unsupported
from rltrain.sb3.network import NetworkConverter
from rltrain.sb3.normalizers import read_normalizers
from rltrain.sb3.settings import SettingsConverter


def probe(env: dict[str, Any], algorithm: str) -> dict[str, Any]:
    """Returns the environment's spaces, from `rltrain inspect`."""
    with scratch_directory() as scratch:
        config = scratch / "probe.toml"
        _core.write_text(config, _core.to_toml({"algorithm": {"kind": algorithm}}))
        words = ["inspect", str(config), "--json", *sets(scratch, {"env": env})]
        found: dict[str, Any] = json.loads(output_of(words))["spaces"]
    return found


def outline(described: dict[str, Any]) -> str:
    parts = [f"{part['name']} {part['type']} {part['shape']}" for part in described["observation"]]
    for part in described["action"]:
        if "choices" in part:
            parts.append(f"{part['choices']} choices")
        else:
            kind = "whole actions" if part.get("whole") else "actions"
            parts.append(f"{kind} from {part['low']} to {part['high']}")
    return ", ".join(parts)


def choose_spaces(
    model: SavedModel, parts: dict[str, spaces.Leaf], action: spaces.Leaf, env: dict[str, Any]
) -> tuple[dict[str, Any], bool]:
    """The checkpoint's spaces, and whether its images have their channels last. A model does not
    record the channel order, so it is read from the environment."""
    as_floats = env.get("bytes_as_floats", False)
    # Stable-Baselines3 moves the channels to the front unless the first axis is the shortest.
    images = [leaf.shape for leaf in parts.values() if leaf.is_image]
    may_be_transposed = any(height > min(width, channels) for channels, height, width in images)
    candidates = {
        is_last: {
            "observation": [
                spaces.describe_part(*part, is_last, as_floats) for part in parts.items()
            ],
            **spaces.describe_action(action),
            "action_mask": False,
        }
        for is_last in ((True, False) if may_be_transposed else (False,))
    }
    likeliest = next(iter(candidates))
    if not env["id"]:
        if may_be_transposed:
            warn("without `env`, the policy takes images only as [height, width, channels]")
        return candidates[likeliest], likeliest
    found = probe(env, model.kind)
    if found["action_mask"]:
        raise Unsupported(f"{env['id']} with its action masks, which the model never obeyed")
    for is_last, candidate in candidates.items():
        if outline(candidate) == outline(found):
            return candidate, is_last
    raise Unsupported(
        f"{env['id']}, which has {outline(found)}, where the model has "
        f"{outline(candidates[likeliest])}; if wrappers or VecFrameStack changed them, pass as "
        "`env` a function that does the same"
    )


def convert(
    model: SavedModel, normalizer: Path | None, env: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Returns the checkpoint's config, spaces and tensors."""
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
        warn(f"further training uses rltrain's default, since {note}")
    tensors |= {f"params.{name}": array for name, array in network.parameters.items()}
    if damaged := [name for name, array in tensors.items() if not np.isfinite(array).all()]:
        raise ValueError(f"{damaged[0]} is not finite")
    config = {"env": env, "algorithm": settings.algorithm, "optimizer": settings.optimizer}
    return config | {"network": {"layers": network.layers}}, described, tensors


def write_checkpoint(
    out: Path, config: dict[str, Any], described: dict[str, Any], tensors: dict[str, Any], step: int
) -> None:
    """Raises a plain ValueError if the model's parts do not fit each other. The core's other errors
    are about `out`, and name it."""
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    try:
        _core.write_weights(out, config, json.dumps(described), arrays, step)
    except (_core.UsageError, _core.Failure) as error:
        if any(str(path.parent) in str(error) for path in (out, out.resolve())):
            raise
        raise ValueError(str(error)) from None


def require_no_normalizer(model: SavedModel, path: Path) -> None:
    """Without its statistics, a model that was trained with VecNormalize acts wrongly."""
    was_normalized = model.was_normalized()
    if was_normalized:
        raise _core.UsageError(
            f"{path} was trained with VecNormalize: pass the file of VecNormalize.save as "
            "vec_normalize, or vec_normalize=False to convert it without the statistics"
        )
    if was_normalized is None:
        raise _core.UsageError(
            f"{path} does not tell whether it was trained with VecNormalize: pass "
            "vec_normalize=False if it was not, and otherwise the file of VecNormalize.save"
        )


def from_sb3(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    env: Environment | None = None,
    *,
    vec_normalize: str | os.PathLike[str] | Literal[False] | None = None,
    config_out: str | os.PathLike[str] | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Writes a PPO, A2C, DQN, SAC, TD3 or DDPG model as a checkpoint, for `load` and the commands.

    Returns the config that trains it further, for `train`.

    Args:
        model: The .zip that `save` wrote.
        out: The .safetensors file to write.
        env: As for `train`. The model does not name it, and only `eval` and training need it.
        vec_normalize: The file that `VecNormalize.save` wrote, or False if the model was trained
            without VecNormalize. Only PPO and A2C record whether they were, so the other
            algorithms need this argument.
        config_out: Where to also write the returned config, as TOML.
        trust: Whether to run the model's pickled schedules, in order to convert them. A pickle can
            run arbitrary code. No other code in either file is ever run.

    Raises:
        UsageError: For a feature that rltrain lacks, for a damaged file, and for a model that may
            need `vec_normalize`.
    """
    path, out = Path(model).expanduser(), Path(out).expanduser().absolute()
    path = path if path.is_file() or path.suffix == ".zip" else Path(f"{path}.zip")
    normalizer = Path(vec_normalize).expanduser() if vec_normalize else None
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
    if keys.get("kind") == "gymnasium":
        keys |= {"find_masks": False, "ignore_masks": True}  # None of the algorithms obeys masks.
    try:
        saved = SavedModel(path, trust)
        if vec_normalize is None:
            require_no_normalizer(saved, path)
        config, described, tensors = convert(saved, normalizer, keys)
        write_checkpoint(out, config, described, tensors, saved["num_timesteps"])
    except Unsupported as error:
        raise _core.UsageError(f"cannot convert {path}: rltrain cannot match {error}") from None
    except (_core.UsageError, _core.Failure, Warning, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # Damage to a zip or to a pickle can raise nearly anything.
        files = f"{path} or {normalizer}" if normalizer else path
        raise _core.UsageError(
            f"{files} is damaged, or not of Stable-Baselines3: {type(error).__name__}: {error}"
        ) from None

    if env is None:
        config["env"] = {key: value for key, value in config["env"].items() if key not in keys}
    config = {"run": {"init_from": str(out)}, **config}
    if config_out is not None:
        _core.write_text(Path(config_out).expanduser(), _core.to_toml(config))
    return config
