"""Envs of the script that calls the package."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import gymnasium


def witness(report: str, **kwargs: object) -> gymnasium.Env[Any, Any]:
    """Writes down where it runs and what it is given."""
    Path(report).write_text(json.dumps({"python": sys.executable, "kwargs": kwargs}))
    print("the witness is ready")
    return gymnasium.make("CartPole-v1")


class Broken(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self) -> None:
        super().__init__(gymnasium.make("CartPole-v1"))

    def step(self, action: Any) -> Any:
        raise OSError("the simulator has no licence")
