"""Trains PufferLib on its own CartPole, which is in C, until it is interrupted.

The policy and the settings are those of its puffer_cartpole: an MLP of 128, an LSTM of 128, an
unroll of 64, and 32,768 steps for each step of the optimizer.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import torch
from progress import report
from pufferlib import pufferl

ENV = "puffer_cartpole"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--envs", type=int, required=True)
    parser.add_argument("--microbatch", type=int, required=True, help="steps in a backward pass")
    args = parser.parse_args()

    del sys.argv[1:]  # PufferLib would parse them too.
    config = pufferl.load_config(ENV)
    # The envs are in this process, so that PyTorch has all the cores.
    config["vec"] = {"backend": "Serial", "num_envs": 1}
    config["env"]["num_envs"] = args.envs
    config["train"].update(
        env=ENV,
        device="cpu",
        seed=args.seed,
        data_dir=str(args.out),
        total_timesteps=10**10,
        max_minibatch_size=args.microbatch,
        # As in small/lstm.hcl. Its own choice is Muon, which takes more time for a step.
        optimizer="adam",
        learning_rate=2e-3,
    )

    torch.manual_seed(args.seed)
    torch.distributions.Distribution.set_default_validate_args(False)
    pufferl.PuffeRL.print_dashboard = lambda *_, **__: None
    envs = pufferl.load_env(ENV, config)
    # Given no logger, it sends nothing to W&B or Neptune.
    trainer = pufferl.PuffeRL(config["train"], envs, pufferl.load_policy(config, envs))
    while True:
        trainer.evaluate()
        trainer.train()
        report(args.out, trainer.global_step)


if __name__ == "__main__":
    main()
