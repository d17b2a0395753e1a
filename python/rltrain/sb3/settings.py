"""A model's hyperparameters as [algorithm] and [optimizer], for training it further."""

import math
from typing import Any

from rltrain.sb3.archive import SavedModel
from rltrain.sb3.unpickle import Pickled, name_of, to_array

ON_POLICY = {
    "n_steps": "rollout",
    "gae_lambda": "lambda",
    "ent_coef": "entropy",
    "vf_coef": "value_weight",
    "normalize_advantage": "normalize_advantages",
}
OFF_POLICY = {
    "buffer_size": "replay",
    "learning_starts": "warmup",
    "batch_size": "batch",
    "tau": "tau",
    "n_steps": "n_steps",
}
RENAMED = {
    "actor_critic": ON_POLICY,
    "ppo": ON_POLICY | {"batch_size": "minibatch", "n_epochs": "epochs"},
    "dqn": OFF_POLICY,
    "sac": OFF_POLICY | {"target_entropy": "target_entropy"},
    "td3": OFF_POLICY
    | {
        "policy_delay": "delay",
        "target_policy_noise": "target_noise",
        "target_noise_clip": "target_noise_clip",
    },
}
A2C_RMSPROP = {"alpha": 0.99, "eps": 1e-5, "weight_decay": 0}  # rltrain has the same defaults.
DEEPEST_SCHEDULE = 100  # Loading a model may put one more FloatSchedule around a schedule.


class SettingsConverter:
    """Fills `algorithm` and `optimizer`. `notes` lists the settings that were not converted."""

    def __init__(self, model: SavedModel) -> None:
        self.model = model
        self.algorithm: dict[str, Any] = {"kind": model.kind}
        self.optimizer: dict[str, Any] = {}
        self.notes: list[str] = []

    def number(self, name: str) -> Any:
        return None if self.model[name] is None else to_array(self.model[name]).item()

    def schedule(self, name: str) -> Any:
        """A constant or a linear schedule. None for any other function, or an untrusted one."""
        value = self.model[name]
        for _ in range(DEEPEST_SCHEDULE):
            if name_of(value).endswith(".FloatSchedule"):
                value = value.state["value_schedule"]
        if name_of(value).endswith(".ConstantSchedule"):
            value = value.state["val"]
        if name_of(value).endswith(".LinearSchedule"):
            start, end, share = (
                float(to_array(value.state[k])) for k in ("start", "end", "end_fraction")
            )
            return {"from": start, "to": end, "share": share}
        if not isinstance(value, Pickled | type) or name_of(value).endswith(".scalar"):
            return None if value is None else float(to_array(value))
        if (function := self.model.function(name)) is None:
            self.notes.append(f"{name} is a function, which only trust=True lets run")
            return None
        values = [float(function(1 - i / 20)) for i in range(21)]
        start, end = values[0], values[-1]
        if all(
            math.isclose(x, start + (end - start) * i / 20, abs_tol=1e-12)
            for i, x in enumerate(values)
        ):
            return start if start == end else {"from": start, "to": end}
        self.notes.append(f"{name} is no straight line")
        return None

    def convert_optimizer(self) -> None:
        optimizer = self.model.policy_options.get("optimizer_class")
        kind = "adam" if optimizer is None else name_of(optimizer).rpartition(".")[2].lower()
        if kind in ("adam", "rmsprop", "sgd"):
            self.optimizer["kind"] = kind
        else:
            self.notes.append(f"the optimizer {name_of(optimizer)} is not read")
        if self.model.policy_options.get("optimizer_kwargs") not in (None, {}, A2C_RMSPROP):
            self.notes.append("optimizer_kwargs is not read")
        self.optimizer["lr"] = self.schedule("learning_rate")
        if limit := self.number("max_grad_norm"):
            self.optimizer["clip_norm"] = min(limit, 1e30)

    def train_frequency(self) -> tuple[int, bool]:
        """A round's length, and whether that is in steps rather than episodes."""
        saved = self.model["train_freq"]
        if isinstance(saved, int):  # Before version 0.11, episodes had their own argument.
            return (saved, True) if saved > 0 else (self.number("n_episodes_rollout"), False)
        frequency, unit = saved.arguments
        return int(to_array(frequency)), "step" in unit.arguments

    def convert_rounds(self) -> None:
        frequency, is_steps = self.train_frequency()
        self.algorithm["rollout" if is_steps else "rollout_episodes"] = frequency
        steps, updates = frequency * self.number("n_envs"), self.number("gradient_steps")
        if updates > 0 or is_steps:
            self.algorithm["updates"] = updates = updates if updates > 0 else steps
        else:
            self.notes.append("gradient_steps=-1 has no counterpart with rounds of episodes")
        if self.model.kind == "dqn" and is_steps:
            rounds = math.ceil(self.number("target_update_interval") / steps)
            self.algorithm["target_every"] = rounds * updates

    def convert(self) -> None:
        model, algorithm = self.model, self.algorithm
        for name, key in {"gamma": "gamma", **RENAMED[model.kind]}.items():
            algorithm[key] = self.number(name)
        self.convert_optimizer()
        if model.kind == "ppo":
            algorithm["clip"] = self.schedule("clip_range")
            algorithm["value_clip"] = self.schedule("clip_range_vf")
            algorithm["target_kl"] = self.number("target_kl") and 1.5 * self.number("target_kl")
        if model.kind in ("dqn", "sac", "td3"):
            self.convert_rounds()
        if model.kind == "dqn":  # Epsilon stays at the value that it had reached.
            algorithm |= {
                "epsilon": self.number("exploration_rate") or self.number("exploration_final_eps"),
                "double_q": False,
            }
        if model.kind == "sac" and "log_ent_coef" not in model.tensors:
            algorithm |= {"temperature": float(model["ent_coef"]), "learn_temperature": False}
        if model["use_sde"]:
            self.notes.append("gSDE has no counterpart: sampled actions get Gaussian noise")
        if model["action_noise"] is not None:
            self.notes.append("action_noise is not read")
        elif model.kind == "td3":
            algorithm["noise"] = 0
        if model.kind == "sac" and self.number("target_update_interval") != 1:
            self.notes.append("SAC's target_update_interval has no counterpart")
        if name_of(model["replay_buffer_class"]).endswith("HerReplayBuffer"):
            self.notes.append("HerReplayBuffer is not read (see algorithm.hindsight)")
        for table in (algorithm, self.optimizer):
            for key in [key for key, value in table.items() if value is None]:
                del table[key]
