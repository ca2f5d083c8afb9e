"""Applies env.wrappers, except those whose running statistics the learner keeps in their place.

Such a wrapper would have other statistics in each instance, and lose them at the end of the run.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from impala_api import class_names, layers
from impala_make import LIBRARIES, explain_missing_packages, load_callable
from impala_readings import NORMALIZE_OBSERVATION, NORMALIZE_REWARD, Readings
from impala_vector import instances_have

# For each normaliser: its reading, and the base classes of the wrappers that never see its output.
NORMALIZERS = {
    "NormalizeObservation": (NORMALIZE_OBSERVATION, ("ActionWrapper", "RewardWrapper")),
    "NormalizeReward": (NORMALIZE_REWARD, ("ActionWrapper", "ObservationWrapper")),
}
# Our own options for what a wrapper needs another package for.
OPTIONS = {"ResizeObservation": "env.resize", "GrayScaleObservation": "env.grey"}


class Wrapper:
    def __init__(self, setting: dict[str, Any], default_module: str) -> None:
        name = setting["name"]
        module, _, self.name = name.rpartition(":" if ":" in name else ".")
        self.make = load_callable("wrappers", module or default_module, self.name)
        self.is_library = (module or default_module).partition(".")[0] in LIBRARIES
        self.kwargs = copy.deepcopy(setting["kwargs"])
        if self.is_library:  # they insist on tuples, which a config cannot write
            self.kwargs = {
                k: tuple(v) if isinstance(v, list) else v for k, v in self.kwargs.items()
            }

    def derives_from(self, base_names: tuple[str, ...]) -> bool:
        bases = getattr(self.make, "__mro__", ())
        return any(base.__name__.endswith(base_names) for base in bases)

    def apply(self, env: Any) -> Any:
        advice = f", or use {OPTIONS[self.name]} in its place" if self.name in OPTIONS else ""
        with explain_missing_packages(f"for the wrapper {self.name}", advice):
            return self.make(env, **self.kwargs)


def default_module(env: Any) -> str:
    if hasattr(env, "possible_agents"):
        return "pettingzoo.utils"
    if any(base.__module__ == "gym.core" for base in type(env).__mro__):
        return "gym.wrappers"
    if "VecEnv" in class_names(env):
        return "stable_baselines3.common.vec_env"
    return "gymnasium.wrappers.vector" if "VectorEnv" in class_names(env) else "gymnasium.wrappers"


def wrap(env: Any, settings: list[dict[str, Any]], readings: Readings) -> Any:
    wrappers = [Wrapper(setting, default_module(env)) for setting in settings]
    rewards_are_raw = False
    for i, wrapper in enumerate(wrappers):
        if wrapper.is_library and wrapper.name in NORMALIZERS:
            reading, unaffected = NORMALIZERS[wrapper.name]
            is_free = all(w.is_library or w.derives_from(unaffected) for w in wrappers[i + 1 :])
            if is_free and readings.take(reading):
                rewards_are_raw |= reading == NORMALIZE_REWARD
                continue
        # A clip that was meant for normalised rewards would spoil the env's own.
        if not (rewards_are_raw and wrapper.is_library and wrapper.name == "ClipReward"):
            env = wrapper.apply(env)
    return env


def normalizers(env: Any) -> Iterator[tuple[str, str]]:
    """Yields the reading and the name of each normaliser around an env, or around its instances."""
    for layer in layers(env):
        names, name = class_names(layer), type(layer).__name__
        of_sb3 = "VecNormalize" in names
        if "NormalizeObservation" in names or (of_sb3 and layer.norm_obs):
            yield NORMALIZE_OBSERVATION, name
        if "NormalizeReward" in names or (of_sb3 and layer.norm_reward):
            yield NORMALIZE_REWARD, name
    if instances_have(env, "obs_rms"):
        yield NORMALIZE_OBSERVATION, "NormalizeObservation"
    if instances_have(env, "return_rms"):
        yield NORMALIZE_REWARD, "NormalizeReward"


def lost_statistics(env: Any) -> list[str]:
    """Returns a warning for each normaliser that has stayed."""
    warnings = {
        NORMALIZE_OBSERVATION: "the statistics of {} are not saved, so a resume, eval and an "
        "export will give the policy other inputs; take it out, and set env.normalize = true",
        NORMALIZE_REWARD: "{} changes the returns that are reported, and its statistics are not "
        "saved; take it out, and set algorithm.normalize_returns = true",
    }
    return [warnings[reading].format(name) for reading, name in normalizers(env)]
