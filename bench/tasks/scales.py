"""Prints the table of docs/tasks.md: what each task gains over random play, alone and together.

Its arguments are the binary and the seeds.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

CONFIG = str(Path(__file__).with_name("poles.hcl"))
STEPS, EPISODES = 600_000, 100
SCALES = {"acrobot": 1, "cartpole": 1000}


def impala(*arguments: str, settings: tuple[str, ...] = ()) -> str:
    command = [sys.argv[1], *arguments, *(f"--set={setting}" for setting in settings)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def only(task: str) -> tuple[str, ...]:
    return tuple(f"env.tasks.{other}=None" for other in SCALES if other != task)


def train(seed: str, *settings: str) -> dict[str, float]:
    """Returns each task's mean return in an evaluation, in the env's own units."""
    with tempfile.TemporaryDirectory() as folder:
        impala("train", "-c", CONFIG, "--out", folder, settings=(f"seed={seed}", *settings))
        evaluation = impala("eval", folder, "--json", f"--episodes={EPISODES * len(SCALES)}")
    tasks: dict[str, Any] = json.loads(evaluation)["tasks"]
    return {name: task["return_mean"] / SCALES[name] for name, task in tasks.items()}


def random_return(task: str) -> float:
    report = json.loads(impala("check", "-c", CONFIG, "--json", settings=only(task)))
    return float(report["returns"]["mean"]) / SCALES[task]


def main() -> None:
    seeds, share = sys.argv[2:], f"steps={STEPS // len(SCALES)}"
    runs = {
        "alone": [{t: train(seed, share, *only(t))[t] for t in SCALES} for seed in seeds],
        "together": [train(seed, f"steps={STEPS}") for seed in seeds],
        "without PopArt": [
            train(seed, f"steps={STEPS}", "algorithm.normalize_returns=false") for seed in seeds
        ],
    }
    for task in SCALES:
        chance = random_return(task)
        print(f"{task}: random play {chance:.1f}")
        alone = mean(run[task] for run in runs["alone"]) - chance
        for way, results in runs.items():
            returns = [run[task] for run in results]
            gain = (mean(returns) - chance) / alone
            print(f"  {way}: {', '.join(f'{r:.1f}' for r in returns)}; {gain:.0%} of the gain")


if __name__ == "__main__":
    main()
