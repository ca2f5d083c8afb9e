"""What single envs and vector envs have in common, as a worker steps them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable

from impala_channel import Shared
from impala_describe import MASK, Description, describe, kind_of
from impala_readings import LATE_MASK, Readings
from impala_spaces import Array

Step = Callable[[], None]


@dataclass
class Rows:
    """Some instances' part of the shared arrays."""

    restarts: Array
    choices: Array
    vectors: Array
    observations: list[Array]
    rewards: Array
    outcomes: Array
    metrics: Array

    @staticmethod
    def of(shared: Shared, rows: slice) -> Rows:
        return Rows(
            restarts=shared.restarts.array()[rows],
            choices=shared.choices.array()[rows],
            vectors=shared.vectors.array()[rows],
            observations=[region.array()[rows] for region in shared.observations],
            rewards=shared.rewards.array()[rows],
            outcomes=shared.outcomes.array()[rows],
            metrics=shared.metrics.array()[rows],
        )


class Begun:
    """An env whose first episodes have begun: only that shows its API, and its mask."""

    env: Any
    step: Callable[..., Any]
    restart: Callable[..., Any]
    count: int  # of instances
    agents: Sequence[str] = ()  # of a game
    observation_space: Any  # of one instance
    action_space: Any
    description: Description

    def describe(self, settings: dict[str, Any], readings: Readings, source: str | None) -> None:
        """source is where the first reset has shown a mask, if not in the observation."""
        if kind_of(self.observation_space) == "Dict" and MASK in self.observation_space.spaces:
            source = "observation"
        if source is None and LATE_MASK in readings.allowed and readings.take(LATE_MASK):
            source = "info"
        self.mask_source = source if settings["action_mask"] else None
        self.description = describe(
            self.observation_space, self.action_space, self.mask_source, settings, readings
        )
        has_choices = bool(self.description["action"]["choices"])
        self.mask_source = self.mask_source if has_choices else None
        self.may_get_mask = settings["action_mask"] and has_choices and self.mask_source is None
        self.readings = readings
        self.metrics: list[str] = settings["metrics"]

    def first_fields(self) -> dict[str, Array]:
        """Returns the first observation, and raises MismatchError if it does not fit its fields."""
        raise NotImplementedError

    def try_step(self, choices: Array, vectors: Array) -> Any:
        """Takes a step, whose observation becomes the first. Returns a mask, if an info has one."""
        raise NotImplementedError

    def warn_of_mask(self) -> None:
        self.may_get_mask = False
        readings = ", ".join(f'"{name}"' for name in sorted({*self.readings.allowed, LATE_MASK}))
        print(
            f'an info has "{MASK}", which this run does not read; '
            f"a new run will, with env.readings = [{readings}]",
            file=sys.stderr,
        )
