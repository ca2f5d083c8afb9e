"""A walk to a goal in a small room. A level is a start and a goal."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

SIZE = 7
MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
Observation = NDArray[np.float32]


class Rooms(gymnasium.Env[Observation, np.int64]):
    """Each episode is one of so many levels, from the first on."""

    observation_space = spaces.Box(-1, 1, (4,))
    action_space = spaces.Discrete(len(MOVES))

    def __init__(self, first_level: int = 0, levels: int = 1) -> None:
        self.first_level, self.levels = first_level, levels

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        level = np.random.default_rng(self.first_level + self.np_random.integers(self.levels))
        cells = level.choice(SIZE * SIZE, 2, replace=False)
        self.place, self.goal = np.stack(np.divmod(cells, SIZE), axis=1)
        return self.observe(), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.place = (self.place + MOVES[action]).clip(0, SIZE - 1)
        arrived = bool((self.place == self.goal).all())
        return self.observe(), float(arrived), arrived, False, {"is_success": arrived}

    def observe(self) -> Observation:
        cells = np.array([*self.place, *self.goal])
        return np.asarray(cells / (SIZE // 2) - 1, np.float32)
