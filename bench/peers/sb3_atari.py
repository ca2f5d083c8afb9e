"""Trains Stable-Baselines3's A2C on an Atari game, until it is interrupted."""

from __future__ import annotations

import argparse
import functools
import math
from pathlib import Path
from typing import Any

import sb3
import torch
from ale_games import AleGames, Array
from progress import report
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import VecEnv

UNROLL, BATCH = 20, 32


class Games(VecEnv):
    def __init__(self, game: str, threads: int) -> None:
        self.games = AleGames(game, BATCH, threads)
        super().__init__(BATCH, self.games.observation_space, self.games.action_space)

    def reset(self) -> Array:
        return self.games.reset()

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated = self.games.step(self.actions)
        return observations, rewards, terminated | truncated, [{} for _ in range(BATCH)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[None]:
        """VecEnv asks for render_mode."""
        return [None] * BATCH

    # VecEnv requires these, and training calls none of them.
    close = env_is_wrapped = env_method = set_attr = None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--game", required=True)
    parser.add_argument("--env-threads", type=int, required=True)
    args = parser.parse_args()

    torch.distributions.Distribution.set_default_validate_args(False)
    model = A2C(
        "CnnPolicy",
        Games(args.game, args.env_threads),
        n_steps=UNROLL,
        learning_rate=3e-4,
        ent_coef=0.01,
        vf_coef=0.25,
        policy_kwargs={"optimizer_class": torch.optim.Adam},
        device="cpu",
    )
    model.policy.to(memory_format=torch.channels_last)  # the fastest for CPU convolutions
    sb3.train(model, 10**10, math.inf, functools.partial(report, args.out))


if __name__ == "__main__":
    main()
