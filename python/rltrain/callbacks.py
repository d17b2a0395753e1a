"""What a callback of `train` is given."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from rltrain import _core
from rltrain.files import scratch_directory
from rltrain.policy import Policy


class Event:
    """A logging point or an evaluation. Training waits until the callback returns.

    Attributes:
        step: The run's steps so far.
        metrics: The point's line of metrics.jsonl. An evaluation adds keys such as
            "validation/return".
    """

    def __init__(self, metrics: dict[str, Any], fetch_checkpoint: Callable[[], bytes]) -> None:
        self.step: int = metrics["step"]
        self.metrics = metrics
        self._fetch_checkpoint: Callable[[], bytes] | None = fetch_checkpoint
        self._policies: dict[str | None, Policy] = {}

    def __repr__(self) -> str:
        return f"<rltrain.Event at step {self.step}>"

    @property
    def policy(self) -> Policy:
        """The policy at this step. It is copied on first use, which must be within the callback."""
        return self.named_policy(None)

    def named_policy(self, name: str | None) -> Policy:
        """As `policy`, for one of several in `agents.policies`."""
        if name not in self._policies:
            with scratch_directory() as scratch:
                path = scratch / f"step-{self.step}.safetensors"
                path.write_bytes(self._checkpoint)
                self._policies[name] = Policy(path, name, None, trust=True)
        return self._policies[name]

    @cached_property
    def _checkpoint(self) -> bytes:
        if self._fetch_checkpoint is None:
            raise _core.UsageError("training has moved on: read event.policy within the callback")
        return self._fetch_checkpoint()


# It finishes the run by returning False.
Callback = Callable[[Event], Any]
