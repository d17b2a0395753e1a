"""Rebuilds a model's modules as [network.layers], with the names that `network.hidden` gives."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltrain.sb3.archive import SavedModel, Unsupported
from rltrain.sb3.spaces import Leaf
from rltrain.sb3.unpickle import name_of, to_array

ACTIVATIONS = {
    "Tanh": "tanh",
    "ReLU": "relu",
    "ReLU6": "relu6",
    "LeakyReLU": "leaky_relu",
    "ELU": "elu",
    "Sigmoid": "sigmoid",
    "SiLU": "silu",
}
EXTRACTORS = {
    f"stable_baselines3.common.torch_layers.{name}"
    for name in ("FlattenExtractor", "NatureCNN", "CombinedExtractor")
}
NATURE_STRIDES = (4, 2, 1)
TANH_SATURATION = 10.0  # From here on, tanh is 1 in float32.
TYPICAL_ACTIVATION = 0.5  # The root mean square of a hidden unit's output.


def check_options(model: SavedModel) -> None:
    options = model.policy_options
    if options.get("normalize_images") is False:
        raise Unsupported("normalize_images=False")
    if (critics := options.get("n_critics", 2)) not in (1, 2):
        raise Unsupported(f"n_critics={critics}")
    extractor = options.get("features_extractor_class")
    if extractor and name_of(extractor) not in EXTRACTORS:
        raise Unsupported(f"the features extractor {name_of(extractor)}")


def activation_of(model: SavedModel) -> str:
    if "activation_fn" not in model.policy_options:
        return "tanh" if model.kind in ("actor_critic", "ppo") else "relu"
    name = name_of(model.policy_options["activation_fn"])
    if not name.startswith("torch.nn.") or name.rpartition(".")[2] not in ACTIVATIONS:
        raise Unsupported(f"the activation {name}")
    return ACTIVATIONS[name.rpartition(".")[2]]


class NetworkConverter:
    """Fills `layers` for the config, and `parameters` for the checkpoint."""

    def __init__(self, model: SavedModel, parts: dict[str, Leaf], channels_last: bool) -> None:
        check_options(model)
        self.model, self.parts, self.channels_last = model, parts, channels_last
        self.activation = activation_of(model)
        self.layers: dict[str, dict[str, Any]] = {}
        self.parameters: dict[str, NDArray[Any]] = {}
        # Target networks start afresh, and gSDE's own network only shapes its noise.
        unused = re.compile(r"\w+_target\.|(actor\.)?sde_features_extractor\.")
        self.unread = {name for name in model.tensors if not unused.match(name)}
        self.extractors: dict[bytes, str] = {}  # Each extractor's last layer, keyed by its weights.

    def take(self, name: str) -> NDArray[Any]:
        self.unread.discard(name)
        return self.model.tensors[name].astype(np.float32)

    def add(self, name: str, module: str, source: Any, **keys: Any) -> str:
        """A dense layer, unless `keys` has a kind."""
        weight = self.take(f"{module}.weight")
        inputs = self.layers.get(source, {}).get("input")
        if "kind" not in keys and (source == "observation" or inputs == ["observation", "action"]):
            weight = weight[:, self.flat_order(weight.shape[1])]
        self.parameters |= {f"{name}.weight": weight, f"{name}.bias": self.take(f"{module}.bias")}
        size = {"size": len(weight)} if "activation" in keys else {}
        self.layers[name] = {"input": source, **size, **keys}
        return name

    def flat_order(self, width: int) -> NDArray[Any]:
        """For each input of a layer that reads the whole observation, its index in the model."""
        order, leaf = np.arange(width), self.parts.get("observation")
        if leaf is not None and leaf.is_image and self.channels_last:
            order[: leaf.low.size] = (
                np.arange(leaf.low.size).reshape(leaf.shape).transpose(1, 2, 0).ravel()
            )
        return order

    def add_cnn(self, name: str, module: str, part: str) -> str:
        source, first = part, {"channels_last": self.channels_last}
        for depth, stride in enumerate(NATURE_STRIDES):
            conv = f"{module}.cnn.{2 * depth}"
            keys = {"kind": "conv2d", "kernel": self.model.tensors[f"{conv}.weight"].shape[-1]}
            keys |= {"stride": stride, "activation": "relu", **(first if depth == 0 else {})}
            source = self.add(f"{name}_{depth + 1}", conv, source, **keys)
        return self.add(name, f"{module}.linear.0", source, activation="relu")

    def add_features(self, module: str, prefix: str = "") -> str:
        """Adds a features extractor, or shares an earlier extractor that has the same weights."""
        names = [name for name in self.model.tensors if name.startswith(f"{module}.")]
        weights = b"".join(self.take(name).tobytes() for name in names)
        if not names or weights in self.extractors:
            return self.extractors.get(weights, "observation")
        if "observation" in self.parts:
            return self.extractors.setdefault(
                weights, self.add_cnn(f"{prefix}cnn", module, "observation")
            )
        branches = []
        for i, (part, leaf) in enumerate(self.parts.items()):
            key, name = part.partition(".")[2], f"{prefix}part{i}"
            if leaf.is_image:
                self.add_cnn(name, f"{module}.extractors.{key}", part)
            elif len(leaf.shape) > 2:
                raise Unsupported(f"{part}, which has {len(leaf.shape)} axes, beside an image")
            else:
                self.layers[name] = {"kind": "flatten", "input": part}
            branches.append(name)
        self.layers[f"{prefix}features"] = {"kind": "concat", "input": branches}
        return self.extractors.setdefault(weights, f"{prefix}features")

    def linear_modules(self, sequence: str) -> list[str]:
        found = (
            re.fullmatch(rf"({re.escape(sequence)}\.\d+)\.weight", n) for n in self.model.tensors
        )
        return [match[1] for match in found if match]

    def add_hidden(self, head: str, modules: list[str], source: str) -> str:
        for depth, module in enumerate(modules, 1):
            source = self.add(f"{head}_{depth}", module, source, activation=self.activation)
        return source

    def add_tower(self, head: str, modules: list[str], source: str) -> None:
        self.add(head, modules[-1], self.add_hidden(head, modules[:-1], source))

    def end_policy_with(self, activation: str, scale: Any, shift: Any) -> None:
        """Makes the policy's output x into scale * activation(x) + shift."""
        inner = self.layers["policy_mean"] = self.layers.pop("policy")
        for key in ("weight", "bias"):
            self.parameters[f"policy_mean.{key}"] = self.parameters[f"policy.{key}"]
        ones = np.ones_like(self.parameters["policy.bias"])
        inner |= {"size": len(ones), "activation": activation}
        self.layers["policy"] = {"input": "policy_mean", "frozen": True}
        self.parameters["policy.weight"] = np.diag(ones * scale).astype(np.float32)
        self.parameters["policy.bias"] = (ones * shift).astype(np.float32)

    def clip_policy(self, limit: float) -> None:
        """clip(x, -c, c) = c / 3 * relu6(3 / c * x + 3) - c"""
        weight, bias = self.parameters["policy.weight"], self.parameters["policy.bias"]
        self.parameters["policy.weight"] = 3 / limit * weight
        self.parameters["policy.bias"] = 3 / limit * bias + 3
        self.end_policy_with("relu6", limit / 3, -limit)

    def gsde_log_std(self, name: str) -> NDArray[Any]:
        """gSDE's variance for action j is the sum over hidden units i of (h_i * std_ij)^2. This is
        the Gaussian with that variance for typical h, and at most 1."""
        log_stds = self.take(name)
        variance = np.sum((TYPICAL_ACTIVATION * np.exp(np.clip(log_stds, -20, 2))) ** 2, axis=0)
        ones = np.ones_like(self.parameters["policy.bias"])
        return np.asarray(ones * np.log(np.minimum(variance, 1)) / 2, np.float32)

    def add_gaussian(self, action: Leaf) -> None:
        if not self.model["use_sde"]:
            self.parameters["log_std"] = self.take("log_std")
            return
        self.parameters["log_std"] = self.gsde_log_std("log_std")
        if self.model.policy_options.get("squash_output"):
            low, high = action.low, action.high
            self.end_policy_with("tanh", (high - low) / 2, (high + low) / 2)
            self.parameters["log_std"] += np.log((high - low) / 2)

    def add_gsde_actor(self, latent: str) -> None:
        """SAC's gSDE actor. Its mean goes through a Hardtanh unless clip_mean is 0."""
        limit = float(to_array(self.model.policy_options.get("clip_mean", 2.0)))
        self.add("policy", "actor.mu.0" if limit > 0 else "actor.mu", latent)
        self.layers["log_std"] = {"input": latent}
        self.parameters["log_std.weight"] = np.zeros_like(self.parameters["policy.weight"])
        self.parameters["log_std.bias"] = self.gsde_log_std("actor.log_std")
        if 0 < limit < TANH_SATURATION:
            self.clip_policy(limit)

    def add_actor_and_value(self, action: Leaf) -> None:
        for head, extractor, hidden, last, prefix in (
            ("policy", "pi_features_extractor", "policy_net", "action_net", ""),
            ("value", "vf_features_extractor", "value_net", "value_net", "critic_"),
        ):
            modules = [*self.linear_modules(f"mlp_extractor.{hidden}"), last]
            self.add_tower(head, modules, self.add_features(extractor, prefix))
        self.add_features("features_extractor")  # Another name for the actor's.
        if action.kind == "Box":
            self.add_gaussian(action)
        if action.kind == "MultiBinary":  # A bit's logit x is the choice between logits 0 and x.
            for name in ("policy.weight", "policy.bias"):
                self.parameters[name] = np.repeat(self.parameters[name], 2, axis=0)
                self.parameters[name][::2] = 0

    def add_actor_and_critics(self) -> None:
        features = self.add_features("actor.features_extractor")
        if self.model.kind == "td3":
            self.add_tower("policy", self.linear_modules("actor.mu"), features)
        else:
            latent = self.add_hidden("policy", self.linear_modules("actor.latent_pi"), features)
            if self.model["use_sde"]:
                self.add_gsde_actor(latent)
            else:
                self.add("policy", "actor.mu", latent)
                self.add("log_std", "actor.log_std", latent)
        features = self.add_features("critic.features_extractor", "critic_")
        # A lone critic, as DDPG has, becomes two equal ones. Equal gradients keep them equal.
        last = self.model.policy_options.get("n_critics", 2) - 1
        for i, head in ((0, "q1"), (last, "q2")):
            self.layers[f"{head}_input"] = {"kind": "concat", "input": [features, "action"]}
            self.add_tower(head, self.linear_modules(f"critic.qf{i}"), f"{head}_input")
        if "log_ent_coef" in self.unread:
            self.parameters["log_temperature"] = self.take("log_ent_coef")
        self.unread.discard("ent_coef_tensor")

    def convert(self, action: Leaf) -> None:
        if self.model.kind == "dqn":
            features = self.add_features("q_net.features_extractor")
            self.add_tower("q", self.linear_modules("q_net.q_net"), features)
        elif self.model.kind in ("sac", "td3"):
            self.add_actor_and_critics()
        else:
            self.add_actor_and_value(action)
        if self.unread:
            raise Unsupported(f"its tensor {min(self.unread)}")
