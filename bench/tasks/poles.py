"""Two tasks that need different behaviour, and whose rewards may be of any scale."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation, TransformReward

WIDTH = 6  # Acrobot's observation


def make(id: str, scale: float) -> gymnasium.Env[Any, Any]:
    """Returns CartPole or Acrobot, with its observation padded with zeros."""
    space = gymnasium.spaces.Box(-np.inf, np.inf, (WIDTH,))
    env = TransformObservation(gymnasium.make(id), pad, space)
    return TransformReward(env, lambda reward: scale * float(reward))


def pad(observation: Any) -> Any:
    padded = np.zeros(WIDTH, np.float32)
    padded[: len(observation)] = observation
    return padded
