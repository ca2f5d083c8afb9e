"""Trains the shipped configs of games, and prints the figures of docs/pettingzoo.md.

Its arguments are the binary, a folder for the runs, a seed, and the configs' names.
"""

from __future__ import annotations

import json
import random
import runpy
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from mpe2 import simple_spread_v4
from pettingzoo.classic import tictactoe_v3

GAMES = 2000
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def impala(*arguments: object) -> str:
    command = [sys.argv[1], *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def against_random(run: Path) -> None:
    for flags in ([], ["--greedy"]):
        r = json.loads(
            impala("eval", run, "--opponent=random", f"--episodes={GAMES}", "--json", *flags)
        )
        print(f"  against random moves {flags}: {r['wins']} won, {r['losses']} of {GAMES} lost")


@cache
def move_values(own: frozenset[int], other: frozenset[int]) -> dict[int, int]:
    """Returns what each free square is worth to the player who is to move, by minimax."""
    values = {}
    for square in set(range(9)) - own - other:
        taken = own | {square}
        won = any(taken.issuperset(line) for line in LINES)
        values[square] = 1 if won else -max(move_values(other, taken).values(), default=0)
    return values


def perfect_move(observation: Any) -> int:
    """Returns any of the best moves."""
    planes = observation["observation"].reshape(9, 2).T
    values = move_values(*(frozenset(np.flatnonzero(plane).tolist()) for plane in planes))
    return random.choice([move for move, value in values.items() if value == max(values.values())])


def against_perfect_play(run: Path) -> None:
    impala("export", run, "-o", run / "export")
    policy_of = runpy.run_path(str(run / "export" / "policy.py"))["Policy"]
    env = tictactoe_v3.env()
    for greedy in (False, True):
        losses = 0
        for seat in env.possible_agents:
            policy = policy_of(greedy, seed=1, agent=seat)
            for _ in range(GAMES // 2):
                env.reset()
                policy.reset()
                for agent in env.agent_iter():
                    observation, reward, over, *_ = env.last()
                    losses += agent == seat and reward < 0
                    move = policy.act if agent == seat else perfect_move
                    env.step(None if over else move(observation))
        print(f"  against perfect play, greedy={greedy}: {losses} of {GAMES} lost")


def spread_return(move: Callable[[], int]) -> float:
    env, total = simple_spread_v4.parallel_env(), 0.0
    for seed in range(GAMES // 4):
        env.reset(seed=seed)
        while env.agents:
            total += np.mean([*env.step({agent: move() for agent in env.agents})[1].values()])
    return total / (GAMES // 4)


def beside_baselines(run: Path) -> None:
    r = json.loads(impala("eval", run, f"--episodes={GAMES // 4}", "--json"))
    print(f"  return {r['return_mean']:.2f}, with the 95% interval {r['return_ci95']}")
    print(f"  random moves {spread_return(lambda: random.randrange(5)):.2f}")
    print(f"  standing still {spread_return(lambda: 0):.2f}")


JUDGES = {
    "tictactoe": [against_random, against_perfect_play],
    "connect-four": [against_random],
    "simple-spread": [beside_baselines],
}


def main() -> None:
    folder, seed, *names = sys.argv[2:]
    random.seed(1)
    for name in names or JUDGES:
        run = Path(folder, f"{name}-{seed}")
        impala("train", "-c", f"{name}.hcl", f"--set=seed={seed}", "--out", run, "--resume")
        summary = json.loads((run / "summary.json").read_text())
        print(f"{name}, seed {seed}: {summary['steps']} steps in {summary['seconds']:.0f} s")
        for judge in JUDGES[name]:
            judge(run)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
