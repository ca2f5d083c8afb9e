"""The peers' Atari: ALE's own vector env, which emulates and preprocesses in C++.

It has the emulator and the settings of impala's `atari` env, and costs less for a step than the
chains of Python wrappers that the peers ship.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from ale_py import ALEInterface, LoggerMode, roms
from ale_py._ale_py import ALEVectorInterface
from gymnasium import spaces

Array = np.ndarray[Any, Any]


class AleGames:
    """Copies of a game, which start again within their last step. The spaces are those of one."""

    def __init__(self, game: str, games: int, threads: int) -> None:
        ALEInterface.setLoggerMode(LoggerMode.Error)
        # The class around this one, AtariVectorEnv, needs a newer Gymnasium than Sample Factory's.
        self.ale: Any = ALEVectorInterface(
            rom_path=str(roms.get_rom_path(game)),
            num_envs=games,
            num_threads=threads,
            frame_skip=4,
            maxpool=True,
            grayscale=True,
            img_height=84,
            img_width=84,
            stack_num=4,
            noop_max=30,
            use_fire_reset=True,
            reward_clipping=True,
            repeat_action_probability=0.0,
            max_episode_steps=108_000,
            autoreset_mode="SameStep",
        )
        self.observation_space = spaces.Box(0, 255, (4, 84, 84), np.uint8)
        self.action_space: Any = spaces.Discrete(len(self.ale.get_action_set()))
        self.games = games

    def reset(self) -> Array:
        # A seed of -1 is none. Any other loads the game again, which takes 0.1 s for each.
        observations: Array = self.ale.reset(list(range(self.games)), [-1] * self.games)[0]
        return observations

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array]:
        """Returns the observations, the rewards, and which games terminated and were truncated."""
        self.ale.send(actions.tolist(), [1.0] * self.games)  # with the paddle's full strength
        observations, rewards, terminated, truncated, _ = self.ale.recv()
        return observations, rewards.astype(np.float32), terminated, truncated
