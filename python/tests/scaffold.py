"""What the tests share."""

from __future__ import annotations

import os
import time
import unittest
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

TIMEOUT = 120  # seconds; only a failure takes that long

# CartPole, in batches of 320 steps, with no target.
SHORT: dict[str, Any] = {"target_return": None, "steps": 3200, "actors.count": 1}
ENDLESS: dict[str, Any] = {**SHORT, "steps": 1e12, "metrics.every": "100ms"}


def own_env(factory: object, **kwargs: object) -> dict[str, Any]:
    """Returns all the settings of a short run."""
    return {
        "steps": 200,
        "env": {"kind": "gymnasium", "factory": factory, "kwargs": kwargs},
        "actors": {"count": 1, "envs": 2},
        "learner": {"unroll": 5, "batch": 2},
    }


class InEmptyFolder(unittest.TestCase):
    def setUp(self) -> None:
        folder = TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.folder = Path.cwd()

    def others_here(self) -> list[int]:
        """Returns the processes that work in this test's folder, which are those it has started."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() == self.folder and int(process.name) != os.getpid():
                    found.append(int(process.name))
        return found

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it has not happened")
            time.sleep(0.05)
