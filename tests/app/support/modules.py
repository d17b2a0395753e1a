"""Modules for torch layers."""

import os
from pathlib import Path

import torch
from torch import nn

Path("imported").touch()


def mlp(inputs=4, width=16):
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh())


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp(4)

    def forward(self, observation, action):
        return self.net(torch.cat([observation, action], 1))


class Noisy(nn.Module):
    """Batch norm, dropout, a lazy layer, a frozen and a scalar parameter, and a constant."""

    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.LazyLinear(16), nn.BatchNorm1d(16)
        self.drop = nn.Sequential(nn.ReLU(inplace=True), nn.Dropout(0.2))
        self.gain = nn.Parameter(torch.tensor(1.0))
        self.fixed = nn.Parameter(torch.rand(16), requires_grad=False)
        self.register_buffer("floor", torch.full((16,), -torch.inf))
        self.register_buffer("flags", torch.tensor([True, False]))

    def forward(self, x):
        return torch.maximum(
            self.gain * self.drop(self.norm(self.first(x))) + self.fixed, self.floor
        )


class Faulty(nn.Module):
    """From its 40th call in `mode` on, it has the fault that the variable FAULT names."""

    def __init__(self, mode="training"):
        super().__init__()
        self.net, self.last = nn.LazyLinear(8), nn.Identity()
        self.mode, self.calls = mode, 0

    def forward(self, x):
        y = self.net(x)
        self.calls += self.training == (self.mode == "training")
        fault = os.environ.get("FAULT") if self.calls >= 40 else None
        if fault == "raises":
            raise KeyError("no such thing")
        if fault == "dies":
            os._exit(3)
        if fault == "gradient":
            return y + (0 * y).sqrt()
        return self.last({"shape": y[:, :3], "nan": y * torch.nan, "tuple": (y,)}.get(fault, y))
