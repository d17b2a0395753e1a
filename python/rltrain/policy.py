"""A trained policy, run by rltrain's own core."""

import json
import os
import secrets
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rltrain_bridge.parts import MASK, form_reader

from rltrain import _core
from rltrain.actions import action_form
from rltrain.notices import warn
from rltrain.observations import ObservationReader, as_numbers

State = NDArray[np.float32] | None

# These algorithms' critics give V(s), which no mask changes.
STATE_VALUE_ALGORITHMS = ("actor_critic", "ppo")


class Policy:
    """Maps the environment's observations to its actions. `load` makes one.

    Every method takes one observation, or a batch of them with a new first axis, as a Gymnasium
    vector environment gives it. The policy applies normalisation, frame stacking, recurrence and
    action scaling itself. Threads may share it: calls run one at a time, and release the GIL.

    Attributes:
        checkpoint: The file that was loaded.
        step: The training step at which it was saved.
        config: The run's resolved config.
        name: This policy's name in `agents.policies`, or "".
        agents: The agents that it acts for, if the environment has several.
        spaces: The parts of one observation, and of the action.
        outside: The `preset`, `wrappers` and `action_repeat` that training had, which `wrap`
            applies. It is empty if the policy takes the bare environment.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        policy: str | None,
        seed: int | None,
        trust: bool = False,
    ) -> None:
        python = sys.executable if trust else None
        self._core = _core.Predictor(Path(path).expanduser(), policy, python)
        described = json.loads(self._core.describe())
        self.checkpoint: Path = Path(described["checkpoint"]).absolute()
        self.step: int = described["step"]
        self._checksum: str = described["checksum"]
        self.config: dict[str, Any] = described["config"]
        self.name: str = described["name"]
        self.agents: list[str] = described["agents"]
        self.spaces: dict[str, Any] = described["spaces"]
        self.outside: dict[str, Any] = described["outside"]
        self._is_trusted = trust
        self._was_masked = self.spaces[MASK] = described["was_masked"]
        self._state_width = described["state_width"]
        self._reader = ObservationReader(self.spaces, has_agents=bool(self.agents))
        form = action_form(self.spaces)
        self._read_action, self._action_width = form_reader(form, "single", copy=False)
        self._read_batch, _ = form_reader(form, "batch", copy=False)
        self.seed(seed)

    def __repr__(self) -> str:
        name = self.name or self.config["algorithm"]["kind"]
        return f"<rltrain.Policy {name} from {self.checkpoint}, at step {self.step}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as for another process, loads the checkpoint's file again."""
        arguments = self.checkpoint, self.name or None, None, self._is_trusted
        return Policy, arguments, (self.step, self._checksum)

    def __setstate__(self, original: tuple[int, str]) -> None:
        if (self.step, self._checksum) != original:
            raise _core.Failure(
                f"cannot copy the policy of step {original[0]}: "
                f"{self.checkpoint} now holds another, of step {self.step}"
            )

    def seed(self, seed: int | None = None) -> None:
        """Seeds the sampling of `deterministic=False`. None picks a random seed."""
        self._core.seed(secrets.randbits(64) if seed is None else int(seed) % 2**64)

    def state_dict(self) -> dict[str, NDArray[Any]]:
        """Copies of the parameters and buffers, as LAYER.NAME in PyTorch's shapes, and of any
        normaliser's statistics, as normalizer.NAME. `run.init_from` takes a safetensors file of it.
        """
        return {
            name: np.frombuffer(data, f"f{size}").reshape(shape)
            for name, (data, size, shape) in self._core.state_dict().items()
        }

    def wrap(self, env: Any) -> Any:
        """Returns `env` inside the preset, the wrappers and the action repeat of evaluation.

        If the policy was trained with masks, a Gymnasium environment then gives its mask as
        `info["action_mask"]`.

        Raises:
            UsageError: If a wrapper would run code that the checkpoint names, or write a file, and
                `load` did not have trust=True.
        """
        from rltrain import wrapping  # Only this needs Gymnasium.

        table = self.config["env"]
        return wrapping.wrap(env, self.outside, table, self._was_masked, self._is_trusted)

    def predict(
        self,
        observation: Any,
        state: State = None,
        deterministic: bool = True,
        *,
        mask: Any = None,
        episode_start: Any = None,
    ) -> tuple[Any, State]:
        """Returns the action, and the state to pass with the episode's next observation.

        Args:
            state: None at an episode's start. It stays None without recurrence or a frame stack.
            deterministic: False samples the action, as `eval --mode sample` does.
            mask: 0 for each forbidden choice. A policy that was trained with masks needs one,
                unless the observation has an `action_mask`.
            episode_start: True for each row of a batch that starts an episode. Its state is reset.

        Raises:
            ValueError: For a wrong shape, a NaN, a choice outside its space, or a missing mask.
            TypeError: For a wrong dtype.
        """
        if not isinstance(deterministic, (bool, np.bool_)):
            raise TypeError("deterministic must be True or False; episode_start goes by its name")
        parts, mask, states, batch = self._read(observation, state, mask, episode_start)
        actions = np.empty((len(states), self._action_width), np.float32)
        self._core.act(parts, mask, states, actions, bool(deterministic))
        state = (states if batch else states[0]) if self._state_width else None
        return self._read_batch(actions) if batch else self._read_action(actions), state

    def probabilities(
        self, observation: Any, state: State = None, *, mask: Any = None, episode_start: Any = None
    ) -> NDArray[np.float32]:
        """The probability of each choice of each discrete part, end to end as in a mask.

        Pass the same arguments as to `predict` for that step.
        """
        parts, mask, states, batch = self._read(observation, state, mask, episode_start)
        result = np.empty((len(states), self._reader.choices), np.float32)
        self._core.probabilities(parts, mask, states, result)
        return result if batch else result[0]

    def value(
        self, observation: Any, state: State = None, *, mask: Any = None, episode_start: Any = None
    ) -> float | NDArray[np.float32]:
        """The discounted return that the critic expects, in the rewards that it was trained on.

        That is V(s) for an on-policy algorithm, and otherwise Q(s, a) for the greedy action: the
        lower of two if there are two critics. The arguments are as for `predict`.
        """
        needs_mask = self.config["algorithm"]["kind"] not in STATE_VALUE_ALGORITHMS
        parts, mask, states, batch = self._read(observation, state, mask, episode_start, needs_mask)
        result = np.empty((len(states), 1), np.float32)
        self._core.values(parts, mask, states, result)
        return result[:, 0] if batch else float(result.item())

    def _read(
        self, observation: Any, state: State, mask: Any, episode_start: Any, needs_mask: bool = True
    ) -> tuple[list[NDArray[Any]], Any, NDArray[Any], tuple[int, ...]]:
        try:
            parts, batch = self._reader.read(observation)
        except ValueError as error:
            if isinstance(observation, tuple) and observation and isinstance(observation[-1], dict):
                raise ValueError(
                    f"{error}; is it reset()'s pair of observation and info?"
                ) from None
            raise
        if mask is None and self._was_masked:
            mask = observation.get(MASK) if isinstance(observation, dict) else None
            if mask is None and needs_mask:
                raise ValueError(
                    "this policy was trained with action masks, so it needs `mask`, such as "
                    'info["action_mask"]; a mask of ones allows every choice'
                )
        if mask is not None:
            mask = self._reader.read_mask(mask, batch)

        states = np.zeros((batch[0] if batch else 1, self._state_width), np.float32)
        if state is not None:
            given, wanted = as_numbers(state, "the state"), (*batch, self._state_width)
            if given.shape != wanted or given.dtype != np.float32:
                raise ValueError(
                    f"the state is {given.dtype} of shape {given.shape}, but predict returns "
                    + (f"float32 of shape {wanted} here" if self._state_width else "None here")
                )
            states[:] = given
        if episode_start is not None:
            starts = as_numbers(episode_start, "episode_start")
            if starts.size != len(states):
                raise ValueError(f"episode_start has {starts.size} entries, not {len(states)}")
            states[starts.ravel() != 0] = 0
        return parts, mask, states, batch


def describe_outside(outside: dict[str, Any]) -> str:
    steps = [f"the preset {outside['preset']}"] if "preset" in outside else []
    for wrapper in outside.get("wrappers", []):
        steps.append(f"the wrapper {wrapper if isinstance(wrapper, str) else wrapper['name']}")
    if "action_repeat" in outside:
        steps.append(f"each action taken {outside['action_repeat']} times")
    return ", ".join(steps)


def load(
    path: str | os.PathLike[str],
    policy: str | None = None,
    *,
    seed: int | None = None,
    trust: bool = False,
) -> Policy:
    """Loads a checkpoint, or the best one of a run or a sweep.

    Args:
        policy: The policy's name, if the run has several in `agents.policies`.
        seed: For `predict(..., deterministic=False)`.
        trust: Whether a torch layer, and `wrap`, may run the code that the checkpoint names.
    """
    if Path(path).suffix == ".zip":
        raise _core.UsageError(f"{path} is no checkpoint: from_sb3 converts such a model")
    loaded = Policy(path, policy, seed, trust)
    if loaded.outside:
        outside = describe_outside(loaded.outside)
        warn(f"play this policy on policy.wrap(env), since it was trained with {outside}")
    return loaded
