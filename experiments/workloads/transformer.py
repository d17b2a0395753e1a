"""A Stable-Baselines3 feature extractor: one transformer block over a set, and then its mean."""

from typing import Any

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class Transformer(BaseFeaturesExtractor):  # type: ignore[misc]
    def __init__(self, observation_space: Any) -> None:
        super().__init__(observation_space, 64)
        self.embed = nn.Linear(observation_space.shape[1], 64)
        self.block = nn.TransformerEncoderLayer(64, 4, 128, 0.0, batch_first=True, norm_first=True)

    def forward(self, items: torch.Tensor) -> Any:
        return self.block(self.embed(items)).mean(1)
