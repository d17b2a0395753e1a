"""[env.metrics]: numbers from each step's `info`, reduced over an episode."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np

from rltrain_bridge.errors import Notify, PlainError

REDUCTIONS: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "mean": fmean,
    "max": max,
    "last": lambda values: values[-1],
}
# A name that is absent from this many episodes is probably misspelt.
EPISODES_BEFORE_WARNING = 10


def as_number(value: Any) -> float | None:
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    return float(value) if isinstance(value, numbers.Real) else None


def success_in(info: dict[str, Any]) -> float:
    """`info["is_success"]`, or NaN if it is absent or no number. [env.metrics] need not list it."""
    value = as_number(info["is_success"]) if "is_success" in info else None
    return math.nan if value is None else value


def locate(info: dict[str, Any], name: str) -> tuple[dict[str, Any], str] | None:
    """The dictionary that has `name`, and its key there. A dot may reach into a nested one."""
    if name in info:
        return info, name
    first, _, rest = name.partition(".")
    return locate(info[first], rest) if isinstance(info.get(first), dict) else None


class InfoMetrics:
    """Writes each episode's metrics to its copy's row of `results`.

    A step whose `info` lacks a name is skipped. If every step lacks it, the result is NaN, except
    that a sum is 0 in training. Evaluation gets the NaN, since a name that never appears must not
    score.
    """

    def __init__(
        self, metrics: list[list[str]], results: Any, notify: Notify, is_training: bool
    ) -> None:
        self.names = [name for name, _ in metrics]
        self.reductions = [reduction for _, reduction in metrics]
        self.results, self.notify = results, notify
        self.is_sum = np.array([reduction == "sum" for reduction in self.reductions])
        self.if_absent = np.where(self.is_sum & is_training, 0, math.nan)
        # Training has all wrappers, so only there is an absent name a likely mistake.
        self.absent = set(self.names if is_training else ())
        self.episodes = 0

    def count_episodes(self, count: int) -> None:
        self.episodes += count
        while self.episodes >= EPISODES_BEFORE_WARNING and self.absent:
            name = self.absent.pop()
            self.notify(b"w", f"env.metrics names '{name}', but so far no step's info has had it")


class CopyMetrics(InfoMetrics):
    """For single copies."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.values: list[list[list[float]]] = [[[] for _ in self.names] for _ in self.results]
        self.has_stepped = [False] * len(self.results)

    def add(self, index: int, info: dict[str, Any]) -> None:
        self.has_stepped[index] = True
        for name, values in zip(self.names, self.values[index]):
            place = locate(info, name)
            given = place and place[0][place[1]]
            if given is None:
                continue
            value = given if type(given) is float else as_number(given)
            if value is None:
                raise PlainError(
                    f"env.metrics names '{name}', which in info is {given!r}: no number"
                )
            values.append(value)

    def progress(self, index: int) -> Any:
        return self.values[index], self.has_stepped[index]

    def set_progress(self, index: int, progress: Any) -> None:
        self.values[index], self.has_stepped[index] = progress

    def end_episode(self, index: int) -> None:
        for column, values in enumerate(self.values[index]):
            self.results[index, column] = self.if_absent[column]
            if values:
                self.results[index, column] = REDUCTIONS[self.reductions[column]](values)
                self.absent.discard(self.names[column])
                values.clear()
        self.count_episodes(self.has_stepped[index])
        self.has_stepped[index] = False


class VectorMetrics(InfoMetrics):
    """For a vector environment, whose `info` has an array for each name."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.totals, self.counts = np.zeros(self.results.shape), np.zeros(self.results.shape)

    def add(self, copies: Any, info: dict[str, Any]) -> None:
        """`copies` is True for each copy that took a step."""
        for column, (name, reduction) in enumerate(zip(self.names, self.reductions)):
            place = locate(info, name)
            if place is None:
                continue
            table, key = place
            try:
                values = np.asarray(table[key], np.float64).reshape(len(copies))
            except (TypeError, ValueError):
                message = f"env.metrics names '{name}', which in info is not a number for each copy"
                raise PlainError(message) from None
            totals, counts = self.totals[:, column], self.counts[:, column]
            if reduction == "max":
                values = np.where(counts > 0, np.maximum(totals, values), values)
            elif reduction != "last":
                values = totals + values
            has_value = copies & table.get(f"_{key}", True)
            np.copyto(totals, values, where=has_value)
            counts += has_value
            self.absent.discard(name)

    def end_episodes(self, copies: Any) -> None:
        totals, counts = self.totals[copies], self.counts[copies]
        is_mean = [reduction == "mean" for reduction in self.reductions]
        reduced = totals / np.where(is_mean, np.maximum(counts, 1), 1)
        self.results[copies] = np.where(counts > 0, reduced, self.if_absent)
        self.totals[copies] = self.counts[copies] = 0
