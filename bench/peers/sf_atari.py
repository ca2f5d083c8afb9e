"""Trains Sample Factory on an Atari game with V-trace, until it is interrupted.

It takes Sample Factory's own flags, --game, and --games and --env_threads for each vector of games.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import gymnasium
import torch
from ale_games import AleGames, Array
from progress import report
from sample_factory.algo.learning.learner import Learner
from sample_factory.algo.utils.context import global_model_factory
from sample_factory.algo.utils.misc import LEARNER_ENV_STEPS
from sample_factory.cfg.arguments import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
from sample_factory.model.encoder import default_make_encoder_func
from sample_factory.train import make_runner

SETTINGS = {
    # The task.
    "encoder_conv_architecture": "convnet_atari",
    "encoder_conv_mlp_layers": [512],
    "nonlinearity": "relu",
    "use_rnn": False,
    "obs_scale": 255.0,
    "with_vtrace": True,
    "rollout": 20,
    "recurrence": 20,  # V-trace runs over this many steps
    "batch_size": 640,
    "num_batches_per_epoch": 1,
    "num_epochs": 1,
    "learning_rate": 3e-4,
    "exploration_loss_coeff": 0.01,
    "summaries_use_frameskip": False,  # count steps, and not frames
    # Speed.
    "device": "cpu",
    "batched_sampling": True,
    "normalize_input": False,
    "normalize_returns": False,
    "set_workers_cpu_affinity": False,
    "decorrelate_envs_on_one_worker": False,
}

# With V-trace, the learner's summaries for TensorBoard read a field that only GAE fills in, and no
# flag turns them off. Each process imports this file, and so has the change.
Learner._record_summaries = lambda *_: None


class Games(gymnasium.Env[Array, Array]):
    """To Sample Factory, a vector of games is one env with several agents."""

    def __init__(self, _name: str, cfg: Any, place: Any, _render_mode: str | None = None) -> None:
        # An env with no place in a worker is only asked for its spaces.
        self.games = AleGames(cfg.game, cfg.games if place else 1, cfg.env_threads)
        self.observation_space = self.games.observation_space
        self.action_space = self.games.action_space
        self.num_agents = cfg.games

    def reset(self, **_: Any) -> tuple[Array, dict[str, Any]]:
        return self.games.reset(), {}

    def step(self, action: Array) -> Any:
        return *self.games.step(action), {}


def encoder(cfg: Any, space: Any) -> Any:
    """Sample Factory's own, in the layout that PyTorch's CPU convolutions are fastest with."""
    return default_make_encoder_func(cfg, space).to(memory_format=torch.channels_last)


def main() -> int:
    register_env("atari", Games)
    global_model_factory().register_encoder_factory(encoder)
    flags = ["--env=atari", *sys.argv[1:]]
    parser, _ = parse_sf_args(flags)
    parser.add_argument("--game", required=True)
    parser.add_argument("--games", type=int, required=True)
    parser.add_argument("--env_threads", type=int, default=1)
    parser.set_defaults(**SETTINGS)
    cfg, runner = make_runner(parse_full_cfg(parser, flags))
    runner.policy_msg_handlers[LEARNER_ENV_STEPS].append(
        lambda _runner, message, _policy: report(Path(cfg.train_dir), message[LEARNER_ENV_STEPS])
    )
    return int(runner.init() or runner.run())


if __name__ == "__main__":
    sys.exit(main())
