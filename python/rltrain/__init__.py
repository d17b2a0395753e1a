"""Train with rltrain, and use what it has trained.

run = rltrain.train({"algorithm": {"kind": "ppo"}}, env="CartPole-v1")
policy = rltrain.load(run)
action, state = policy.predict(observation)
"""

# The core comes first, so that NumPy cannot load an older C++ library than the core needs.
from rltrain._core import Failure, UsageError
from rltrain._core import version as __version__
from rltrain.callbacks import Event
from rltrain.datasets import write_dataset
from rltrain.policy import Policy, load
from rltrain.racing import auto
from rltrain.sb3 import from_sb3
from rltrain.training import Run, train

__all__ = [
    "Event",
    "Failure",
    "Policy",
    "Run",
    "UsageError",
    "__version__",
    "auto",
    "from_sb3",
    "load",
    "train",
    "write_dataset",
]
