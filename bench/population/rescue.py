"""Prints the table of docs/population.md: populations that start at a wrong learning rate, and
the same members alone.

Its arguments are the binary, population.factor and the seeds. The runs are in lockstep, so a seed
gives the same figures however busy the host is.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

SIZE, ROUNDS, WRONG_BY, EPISODES = 8, 20, 30, 100
COMMON = (
    "target_return=none",
    "optimizer.anneal=false",
    "learner.schedule=lockstep",
    "actors.count=1",
    "actors.envs=16",
)


@dataclass(frozen=True)
class Task:
    config: str
    rate: float
    steps: int


@dataclass(frozen=True, order=True)
class Score:
    mean: float
    margin: float  # half the width of its 95% interval

    def __str__(self) -> str:
        return f"{self.mean:.0f} ± {self.margin:.0f}"


# The rates are those of the shipped configs.
TASKS = {
    "CartPole": Task("cartpole.hcl", rate=2e-3, steps=400_000),
    "Pendulum": Task("pendulum.hcl", rate=1e-3, steps=1_000_000),
}


def impala(*arguments: str) -> str:
    command = [sys.argv[1], *arguments, "--json"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def train(task: Task, *settings: str) -> tuple[Score, dict[str, Any]]:
    """Returns the score of the final checkpoint, on the same new episodes for every run."""
    settings += (f"steps={task.steps}", f"optimizer.learning_rate={task.rate}", *COMMON)
    with tempfile.TemporaryDirectory() as folder:
        impala("train", "-c", task.config, "--out", folder, *(f"--set={s}" for s in settings))
        summary = json.loads(Path(folder, "summary.json").read_text())
        played = json.loads(impala("eval", folder, f"--episodes={EPISODES}", "--set=seed=0"))
    return Score(played["return_mean"], played["return_ci95"][1] - played["return_mean"]), summary


def compare(task: Task, seed: str) -> tuple[str, ...]:
    together, summary = train(
        task,
        f"seed={seed}",
        f"population.size={SIZE}",
        f"population.every={task.steps // ROUNDS}",
        f"population.factor={sys.argv[2]}",
    )
    members = summary["members"]
    last_rate = members[summary["best_member"]]["settings"]["optimizer.learning_rate"]
    alone = max(train(task, f"seed={member['seed']}")[0] for member in members)
    return str(alone), str(together), f"{last_rate:.1e}"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    header = ("env", "first rate", "seed", "best alone", "population", "its last rate")
    print_row(*header)
    print_row(*("---" for _ in header))
    for name, task in TASKS.items():
        for rate in task.rate * WRONG_BY, task.rate / WRONG_BY:
            for seed in sys.argv[3:]:
                print_row(name, f"{rate:.1e}", seed, *compare(replace(task, rate=rate), seed))


if __name__ == "__main__":
    main()
