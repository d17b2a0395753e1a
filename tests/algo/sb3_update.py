"""Usage: sb3_update.py CASES.json RESULTS.json

For each case of update_test.cpp, gives Stable-Baselines3 the case's weights and batch, lets its own
`train` update them, and writes the weights that result. Where rltrain differs on purpose, a comment
that starts with "Difference" says how, and the code beside it makes up for that.
"""

import json
import sys
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.logger import Logger


class Spaces(gymnasium.Env):
    def __init__(self, case):
        action = case["spaces"]["action"][0]
        self.observation_space = spaces.Box(-9, 9, case["spaces"]["observation"][0]["shape"])
        if "choices" in action:
            self.action_space = spaces.Discrete(action["choices"])
        else:
            self.action_space = spaces.Box(np.float32(action["low"]), np.float32(action["high"]))


def build(kind, case, **arguments):
    config = case["config"]
    model = kind(
        "MlpPolicy",
        Spaces(case),
        learning_rate=config["optimizer"]["lr"],
        gamma=config["algorithm"]["gamma"],
        policy_kwargs={
            "net_arch": config["network"]["hidden"],
            "activation_fn": torch.nn.Tanh,
            "optimizer_kwargs": {"eps": config["optimizer"]["epsilon"]},
        },
        device="cpu",
        **arguments,
    )
    model.set_logger(Logger(None, []))
    return model


def tower(name, *modules, head=None):
    """The dense layers among `modules`, under the names that rltrain's shorthand gives them."""
    layers = [m for module in modules for m in module.modules() if isinstance(m, torch.nn.Linear)]
    names = [f"{name}_{depth}" for depth in range(1, len(layers))] + [head or name]
    return {
        f"{own}.{role}": getattr(layer, role)
        for own, layer in zip(names, layers, strict=True)
        for role in ("weight", "bias")
    }


def critics(critic):
    return tower("q1", critic.qf0) | tower("q2", critic.qf1)


def load(tensors, values):
    for name, tensor in tensors.items():
        tensor.data.copy_(torch.tensor(values[name]).reshape(tensor.shape))


def noise_from(draws, shape):
    return [torch.tensor(draw).reshape(shape) for draw in draws]


def ppo(case):
    options, steps = case["config"]["algorithm"], case["steps"]
    model = build(
        PPO,
        case,
        n_steps=len(steps),
        batch_size=len(steps),
        n_epochs=options["epochs"],
        gae_lambda=options["lambda"],
        clip_range=options["clip"],
        ent_coef=options["entropy"],
        vf_coef=options["value_weight"],
        normalize_advantage=options["normalize_advantages"],
        max_grad_norm=case["config"]["optimizer"]["clip_norm"],
    )
    policy = model.policy
    parameters = tower("policy", policy.mlp_extractor.policy_net, policy.action_net)
    parameters |= tower("value", policy.mlp_extractor.value_net, policy.value_net)
    if hasattr(policy, "log_std"):
        parameters["log_std"] = policy.log_std
    load(parameters, case["parameters"])

    def value(observation):
        return policy.predict_values(torch.tensor([observation])).detach()

    starts = True
    for step in steps:
        model.rollout_buffer.add(
            np.array([step["observation"]]),
            np.array([step["action"]]),
            np.array([step["reward"]]),
            np.array([starts]),
            value(step["observation"]),
            torch.tensor([step["log_probability"]]),
        )
        starts = step["terminated"]
    last = value(steps[-1]["next_observation"])
    model.rollout_buffer.compute_returns_and_advantage(last, np.array([starts]))

    # Difference: rltrain normalises advantages over the rollout, not the minibatch. Here they are
    # the same. It divides their variance by n, where PyTorch's `std` divides by n - 1.
    with mock.patch.object(torch.Tensor, "std", lambda x: torch.std(x, correction=0)):
        model.train()
    assert 0 < model.logger.name_to_value["train/clip_fraction"] < 1
    return parameters, {}


def build_off_policy(kind, case, **arguments):
    """A model whose every batch is the case's steps, in order."""
    steps = case["steps"]
    model = build(kind, case, buffer_size=99, tau=case["config"]["algorithm"]["tau"], **arguments)
    buffer = model.replay_buffer
    for step in steps:
        action = np.array([step["action"]])
        buffer.add(
            np.array([step["observation"]]),
            np.array([step["next_observation"]]),
            action if kind is DQN else model.policy.scale_action(action),
            np.array([step["reward"]]),
            np.array([step["terminated"] or step["truncated"]]),
            [{"TimeLimit.truncated": step["truncated"]}],
        )
    buffer.sample = lambda *_, **__: buffer._get_samples(np.arange(len(steps)))
    return model


def dqn(case):
    # Difference: SB3 has no double Q, so the case turns rltrain's default off.
    assert not case["config"]["algorithm"]["double_q"]
    clip = case["config"]["optimizer"]["clip_norm"]
    model = build_off_policy(DQN, case, target_update_interval=1, max_grad_norm=clip)
    parameters, targets = tower("q", model.q_net), tower("q", model.q_net_target)
    load(parameters, case["parameters"])
    load(targets, case["targets"])
    model.train(gradient_steps=1)
    # Difference: rltrain moves the target network after a number of updates. SB3 counts steps.
    model._on_step()
    return parameters, targets


def sac(case):
    model = build_off_policy(SAC, case)
    actor = model.actor
    parameters = tower("policy", actor.latent_pi, actor.mu) | critics(model.critic)
    parameters |= tower("policy", actor.latent_pi, actor.log_std, head="log_std")
    parameters["log_temperature"] = model.log_ent_coef
    targets = critics(model.critic_target)
    load(parameters, case["parameters"])
    load(targets, case["targets"])

    epsilon = case["config"]["optimizer"]["epsilon"]
    # Difference: rltrain's optimizer settings also apply to the temperature.
    model.ent_coef_optimizer.param_groups[0]["eps"] = epsilon
    # Difference: SB3 halves the critics' loss. Under Adam, that only doubles the effect of epsilon.
    model.critic.optimizer.param_groups[0]["eps"] = epsilon / 2
    # Difference: SB3 adds 1e-6 inside log(1 - tanh²), where rltrain uses an exact form.
    actor.action_dist.epsilon = 0

    # SB3 samples for the observations first, and rltrain for the next observations.
    noise = noise_from(reversed(case["noise"]), (len(case["steps"]), -1))
    with mock.patch("torch.distributions.normal._standard_normal", side_effect=noise):
        model.train(gradient_steps=1)
    return parameters, targets


def td3(case):
    options = case["config"]["algorithm"]
    model = build_off_policy(
        TD3,
        case,
        policy_delay=options["delay"],
        target_policy_noise=options["target_noise"],
        target_noise_clip=options["target_noise_clip"],
    )
    parameters = tower("policy", model.actor.mu) | critics(model.critic)
    targets = tower("policy", model.actor_target.mu) | critics(model.critic_target)
    load(parameters, case["parameters"])
    load(targets, case["targets"])

    noise = iter(noise_from(case["noise"], (len(case["steps"]), -1)))
    with mock.patch.object(torch.Tensor, "normal_", lambda _, mean, std: mean + std * next(noise)):
        model.train(gradient_steps=options["updates"])
    return parameters, targets


def update(case):
    algorithm = {"ppo": ppo, "dqn": dqn, "sac": sac, "td3": td3}[
        case["config"]["algorithm"]["kind"]
    ]
    return {
        key: {name: tensor.flatten().tolist() for name, tensor in tensors.items()}
        for key, tensors in zip(("parameters", "targets"), algorithm(case), strict=True)
    }


if __name__ == "__main__":
    # In float64, so that the rounding errors in a comparison are rltrain's alone.
    torch.set_default_dtype(torch.float64)
    torch.Tensor.float = torch.Tensor.double
    BaseBuffer.to_torch = lambda _, array: torch.tensor(array, dtype=torch.float64)

    cases = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([update(case) for case in cases]))
