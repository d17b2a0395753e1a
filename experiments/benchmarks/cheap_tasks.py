"""The tasks of the time-to-score benchmark, and the score that counts as good on each."""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from driver import BINARY, ROOT, output_of

GOOD_SHARE = 0.95


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    env: str  # A native id, or a file in experiments/cheap_tasks/.
    # The returns of random play and of the best long run, from `time_to_score.py ranges`.
    random: float
    best: float
    options: tuple[str, ...] = ()
    is_tuned: bool = True

    @property
    def good(self) -> float:
        return self.random + GOOD_SHARE * (self.best - self.random)

    def init_command(self, path: Path, binary: Path) -> list[str]:
        env = plug_in(self.env) if self.env.endswith(".c") else self.env
        sets = [f"--set=env.options.{option}" for option in self.options]
        return [str(binary), "init", env, "--out", str(path), "--json", *sets]

    def write_config(self, path: Path, binary: Path = BINARY) -> Path:
        output_of(self.init_command(path, binary))
        return path


TASKS = [
    Task("CartPole", "discrete", "CartPole-v1", 22.19, 500),
    Task("Forage", "discrete", "forage.c", -0.1613, 39.53),
    Task("Pendulum", "continuous", "Pendulum-v1", -1233, -148.8),
    Task("Reach", "continuous", "reach.c", -41.72, -7.652),
    Task("Knapsack", "masked", "knapsack.c", 2.022, 3.052),
    Task("MountainCar", "sparse", "MountainCar-v0", -200, -98.34),
    Task("T-maze", "memory", "t_maze.c", 0.4403, 1),
    Task("Catch", "picture", "Catch-v0", 1.907, 10),  # From configs/ppo-pixels.toml.
    Task("Acrobot", "discrete", "Acrobot-v1", -498.8, -61.93, is_tuned=False),
    Task("Drone", "continuous", "drone.c", 14.48, 184.1, is_tuned=False),
    Task("BitFlip", "sparse", "BitFlip-v0", -7.878, -4.813, ("bits=8",), is_tuned=False),
    Task(
        "BlindCartPole",
        "memory",
        "CartPole-v1",
        22.19,
        500,
        ("hide_velocities=true",),
        is_tuned=False,
    ),
]


@cache
def plug_in(source: str) -> str:
    """Builds one of experiments/cheap_tasks/."""
    library = BINARY.parent / "probes" / Path(source).with_suffix(".so")
    library.parent.mkdir(exist_ok=True)
    flags = ["-O2", "-shared", "-fPIC", f"-I{ROOT / 'include'}"]
    path = ROOT / "experiments" / "cheap_tasks" / source
    # A running process may have the old library mapped, so the new one replaces it whole.
    built = library.with_suffix(".new")
    subprocess.run(["cc", *flags, path, "-o", built, "-lm"], check=True)
    built.replace(library)
    return str(library)
