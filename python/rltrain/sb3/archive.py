"""A model's .zip: its tensors, and its attributes as JSON, with pickles for non-JSON values."""

import base64
import json
import pickle
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from rltrain.sb3.tensors import load_tensors
from rltrain.sb3.unpickle import loads, name_of

# The algorithm's kind, keyed by the module of the policy's class.
KINDS = {"common": "actor_critic", "dqn": "dqn", "sac": "sac", "td3": "td3"}


class Unsupported(Exception):
    """Names a feature of the model that rltrain lacks."""


class SavedModel:
    def __init__(self, path: Path, is_trusted: bool) -> None:
        self.is_trusted = is_trusted
        with ZipFile(path) as archive:
            self.data = json.loads(archive.read("data"))
            self.kind = self.find_kind()
            self.tensors = load_tensors(archive.read("policy.pth"))
            if self.kind == "sac":
                is_old = "tensors.pth" in archive.namelist()
                variables = "tensors.pth" if is_old else "pytorch_variables.pth"
                self.tensors |= load_tensors(archive.read(variables))
        self.policy_options: dict[str, Any] = self["policy_kwargs"] or {}

    def pickle_of(self, key: str) -> bytes | None:
        value = self.data.get(key)
        is_pickled = isinstance(value, dict) and ":serialized:" in value
        return base64.b64decode(value[":serialized:"]) if is_pickled else None

    def __getitem__(self, key: str) -> Any:
        """None if the model lacks the attribute. A pickled one is read as data."""
        data = self.pickle_of(key)
        return self.data.get(key) if data is None else loads(data)

    def function(self, key: str) -> Any:
        """Unpickles the attribute with `pickle.loads`, which runs its code. None unless trusted."""
        data = self.pickle_of(key)
        return pickle.loads(data) if data is not None and self.is_trusted else None

    def was_normalized(self) -> bool | None:
        """Whether it was trained with VecNormalize, or None if the file does not tell. An on-policy
        model sets `_last_original_obs` only then, but an off-policy one always does."""
        if self["num_timesteps"] == 0 and self.pickle_of("_last_original_obs") is None:
            return False
        if self.kind in ("actor_critic", "ppo") and "_last_original_obs" in self.data:
            return self.data["_last_original_obs"] is not None
        return None

    def find_kind(self) -> str:
        name = name_of(self["policy_class"])
        package, module, *_ = *name.split("."), ""
        if package != "stable_baselines3" or module not in KINDS:
            raise Unsupported(f"the policy class {name}")
        if "cg_max_steps" in self.data:
            raise Unsupported("TRPO")
        return "ppo" if "clip_range" in self.data else KINDS[module]
