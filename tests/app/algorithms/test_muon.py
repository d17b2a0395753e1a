"""Muon against PyTorch's, and the minimal GRU on a task that needs a long memory."""

import subprocess
from pathlib import Path

import numpy as np
import torch
from harness import ROOT, tensors_of, train

ONE_ROUND = ["algorithm={rollout=8, epochs=1, minibatch=99}", "env.count=1", "eval.episodes=0"]


def test_muon_steps_matrices_as_pytorch_does_and_all_else_as_adam(monkeypatch):
    # PyTorch iterates in bfloat16, whose rounding swamps a gradient's small singular values.
    monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)

    def state_after(rounds):
        optimizer = "optimizer={kind='muon', lr=0.01, momentum=0.8, weight_decay=0.5, clip_norm=0}"
        settings = [*ONE_ROUND, optimizer, "env.options.size=8", f"run.steps={16 * rounds}"]
        train(f"after-{rounds}", "ppo-pixels.toml", *settings, "network.hidden=[40]")
        return tensors_of(f"after-{rounds}/checkpoints/last.safetensors")

    before, after = state_after(1), state_after(2)
    names = [name.removeprefix("params.") for name in before if name.startswith("params.")]
    assert {before[f"params.{name}"].ndim for name in names} == {1, 2, 4}
    for name in names:
        start, end = (torch.tensor(state[f"params.{name}"]) for state in (before, after))
        old, new = (torch.tensor(state[f"optimizer.first.{name}"]) for state in (before, after))
        if start.ndim == 1:
            second = torch.tensor(after[f"optimizer.second.{name}"]) / (1 - 0.999**2)
            step = 0.01 * new / (1 - 0.9**2) / (second.sqrt() + 1e-5)  # PPO's epsilon.
            np.testing.assert_allclose(end, start * (1 - 0.005) - step, 1e-3, 1e-5, err_msg=name)
            continue
        weight = torch.nn.Parameter(start.flatten(1).clone())
        muon = torch.optim.Muon([weight], 0.01, 0.5, 0.8, adjust_lr_fn="match_rms_adamw")
        # PyTorch keeps the gradients' running mean, where rltrain keeps their discounted sum.
        muon.state[weight]["momentum_buffer"] = 0.2 * old.flatten(1)
        weight.grad = (new - 0.8 * old).flatten(1)
        muon.step()
        error = (weight - end.flatten(1)).norm() / (end - start * (1 - 0.005)).norm()
        assert error < 1e-3, name


def test_a_minimal_gru_solves_a_t_maze_of_50_steps():
    source = ROOT / "experiments/cheap_tasks/t_maze.c"
    flags = ["-shared", "-fPIC", "-DLENGTH=50", "-I", ROOT / "include"]
    subprocess.run(["cc", *flags, source, "-o", "maze.so"], check=True)
    maze = [f"env={{kind='plugin', library='{Path('maze.so').absolute()}'}}", "run.steps=2e6"]
    scoring = "eval={episodes=100, target=1}"

    def score(memory):
        settings = [*maze, scoring, f"network.memory={memory}"]
        return train(memory, "cheap-steps.toml", *settings)["best"]["holdout"]["return"]

    assert score("none") < 0.7
    assert score("mingru") == 1
