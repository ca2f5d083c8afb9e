"""IMPALA reinforcement learning that states its memory before the run, and keeps to it.

    run = impala.train("cartpole.hcl", set={"seed": 2}, on_metrics=print)
    run.summary["return_mean"], run.evaluate(episodes=10), run.policy()

Each call starts the impala binary, which does all the work. Its log goes to the logger "impala".
"""

from ._commands import check, plan, sweep, train, version
from ._errors import Error, RunError, UsageError
from ._plot import plot
from ._policy import Policy
from ._run import Run

__all__ = [
    "Error",
    "Policy",
    "Run",
    "RunError",
    "UsageError",
    "check",
    "plan",
    "plot",
    "sweep",
    "train",
    "version",
]
