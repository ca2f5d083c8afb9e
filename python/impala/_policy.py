"""Loads the policy.py that impala export writes."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import Any, Protocol

NEEDS = ("numpy", "onnxruntime")


class Policy(Protocol):
    """A trained policy, which plays one env in this process."""

    def reset(self) -> None:
        """Forgets the episode. Call it before the first observation of each."""

    def act(self, observation: Any, reward: Any = None, info: Any = None) -> Any:
        """Returns the env's next action. Call it at every step, with what the env has given.

        Only a recurrent core reads reward, and info is needed only for an action mask in it.
        """


def require_packages() -> None:
    missing = [name for name in NEEDS if importlib.util.find_spec(name) is None]
    if missing:
        raise ModuleNotFoundError(f"a policy needs more packages: pip install {' '.join(missing)}")


def load(folder: Path, **options: object) -> Policy:
    """The policy reads all its files at once, so the folder may go afterwards."""
    spec: Any = importlib.util.spec_from_file_location("policy", folder / "policy.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    policy: Policy = module.Policy(**options)
    return policy
