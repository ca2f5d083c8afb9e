"""Steps a vector env, which resets its instances by itself or when it is asked to.

internal/envkit/autoreset explains the outcomes that only such an env has.
"""

from __future__ import annotations

import sys
from functools import partial
from typing import Any, Callable

import numpy as np
from impala_actions import decoder
from impala_api import class_names, layers
from impala_channel import TERMINATED, TERMINATED_LATE, TRUNCATED, TRUNCATED_AND_RESET, WAITING
from impala_describe import MASK, standard
from impala_group import Begun, Rows, Step
from impala_make import LIBRARIES
from impala_metrics import report
from impala_readings import Readings
from impala_spaces import Array, MismatchError, fields_of, observe, row_of

NEXT_STEP, SAME_STEP, DISABLED = "nextstep", "samestep", "disabled"
UNDECLARED = "undeclared"  # it is NEXT_STEP, until an info has a last observation
LATE = np.array(TERMINATED_LATE, np.uint8)  # NumPy would convert an int at every step
# The keys of the last observation in Gymnasium, its earlier releases, and Stable-Baselines3.
FINAL_KEYS = ("final_obs", "final_observation", "terminal_observation")
# These make their instances from a list of single envs, and take a seed for each.
LISTS = ("SyncVectorEnv", "AsyncVectorEnv")


def is_vector(env: Any) -> bool:
    names = class_names(env)
    if {"VectorEnv", "VectorWrapper", "VecEnv"} & {*names}:
        return True
    return (hasattr(env, "num_envs") and hasattr(env, "single_action_space")) or is_envpool(env)


def is_envpool(env: Any) -> bool:
    return any("EnvPool" in name for layer in layers(env) for name in class_names(layer))


def members(env: Any) -> list[Any] | None:
    """Returns the single envs of a vector env that does no more than loop over them."""
    library = type(env).__module__.partition(".")[0]
    is_loop = type(env).__name__ in ("SyncVectorEnv", "DummyVecEnv")
    return env.envs if is_loop and library in (*LIBRARIES, "stable_baselines3") else None


def predates_gymnasium_1(env: Any) -> bool:
    libraries = {base.__module__.partition(".")[0] for base in type(env).__mro__}
    return any(sys.modules[n].__version__.startswith("0.") for n in libraries & {*LIBRARIES})


def instances_have(env: Any, attribute: str) -> bool:
    """Reports whether a vector env is made of single envs that have an attribute in some layer."""
    *_, inner = layers(env)
    if "VecEnv" in class_names(inner):
        return hasattr(inner, "has_attr") and bool(inner.has_attr(attribute))
    if type(inner).__name__ not in LISTS or predates_gymnasium_1(inner):
        return False
    return bool(inner.call("has_wrapper_attr", attribute)[0])


def has_final(infos: Any) -> bool:
    each = [infos] if isinstance(infos, dict) else infos
    return any(key in info for info in each for key in FINAL_KEYS)


def autoreset_mode(env: Any) -> str:
    mode = (getattr(env, "metadata", None) or {}).get("autoreset_mode")
    if "VecEnv" in class_names(env):  # its metadata is its first instance's
        return SAME_STEP
    if mode is None:
        if is_envpool(env):
            return NEXT_STEP
        return SAME_STEP if predates_gymnasium_1(env) else UNDECLARED
    name = str(getattr(mode, "value", mode)).replace("_", "").lower()
    if name not in (NEXT_STEP, SAME_STEP, DISABLED):
        raise MismatchError(
            f'metadata["autoreset_mode"] is {mode!r}, which Gymnasium does not have'
        )
    return name


def infos_value(infos: Any, key: str, i: int) -> Any:
    """Returns one instance's value in a list of infos or in a dict of arrays, or else None."""
    if not isinstance(infos, dict):
        return infos[i].get(key)
    if key not in infos or (f"_{key}" in infos and not infos[f"_{key}"][i]):
        return None
    return row_of(infos[key], i)


class Vector(Begun):
    def __init__(
        self, env: Any, seeds: list[int], settings: dict[str, Any], readings: Readings
    ) -> None:
        self.env, self.count, self.mode = env, len(seeds), autoreset_mode(env)
        prefix = "single_" if hasattr(env, "single_action_space") else ""
        self.observation_space = standard(getattr(env, f"{prefix}observation_space"))
        self.action_space = standard(getattr(env, f"{prefix}action_space"))
        self.is_of_sb3 = "VecEnv" in class_names(env)
        self.step = env.step
        self.latest = self.begin(seeds)  # the observations at which to act, and their infos
        self.mask_method = self.find_mask_method()
        in_info = infos_value(self.latest[1], MASK, 0) is not None
        self.describe(settings, readings, "info" if in_info else self.mask_method and "method")

    def begin(self, seeds: list[int]) -> tuple[Any, Any]:
        if self.is_of_sb3:
            self.env.seed(seeds[0])
            return self.env.reset(), self.reset_infos()
        *_, inner = layers(self.env)
        if is_envpool(self.env):  # its factory has had the seed
            result = self.env.reset()
        else:
            result = self.env.reset(seed=seeds if type(inner).__name__ in LISTS else seeds[0])
        observations, infos = result
        return observations, infos

    def reset_infos(self) -> Any:
        *_, inner = layers(self.env)
        return getattr(inner, "reset_infos", None) or [{}] * self.count

    def find_mask_method(self) -> Any:
        name = "action_masks"
        if instances_have(self.env, name):
            *_, inner = layers(self.env)
            call = inner.env_method if self.is_of_sb3 else inner.call
            return lambda: list(call(name))
        return next(filter(None, (getattr(each, name, None) for each in layers(self.env))), None)

    def masks(self, infos: Any) -> Any:
        """Returns the masks that are not in the observations: an array, a list, or None."""
        if self.mask_source == "method":
            return self.mask_method()
        if isinstance(infos, dict) and np.all(infos.get(f"_{MASK}", True)):
            return infos.get(MASK)
        return [infos_value(infos, MASK, i) for i in range(self.count)]

    def first_fields(self) -> dict[str, Array]:
        observations, infos = self.latest
        fields = fields_of(self.description["fields"], self.count)
        return observe(fields, observations, self.masks(infos))

    def try_step(self, choices: Array, vectors: Array) -> Any:
        observations, _, *ends, infos = self.take(self.action_reader(choices, vectors)())
        self.first, ended = (observations, infos), np.logical_or(*ends)
        if self.mode == DISABLED and ended.any():
            self.first = self.env.reset(options={"reset_mask": ended})
        return infos_value(infos, MASK, 0)

    def action_reader(self, choices: Array, vectors: Array) -> Callable[[], Any]:
        """Returns a function that gives the env's actions for what the arrays then hold."""
        tree = self.description["action"]["tree"]
        actions = decoder(tree)
        if "choices" in tree and not any(tree["start"]):  # the commonest needs only one call
            dtype = np.dtype(tree["dtype"])
            return partial(choices.reshape(len(choices), *tree["shape"]).astype, dtype)
        if "parts" in tree and self.is_of_sb3:  # it indexes the actions by instance
            return lambda: list(actions.each(choices, vectors))
        return partial(actions.batch, choices, vectors)

    def take(self, actions: Any) -> Any:
        """Returns what Gymnasium's step does, whichever API the env has."""
        result = self.step(actions)
        if len(result) == 5:
            return result
        observations, rewards, dones, infos = result
        dones = np.asarray(dones, bool)
        truncated = np.zeros_like(dones)
        for i in np.flatnonzero(dones).tolist():
            truncated[i] = infos_value(infos, "TimeLimit.truncated", i) or False
        return observations, rewards, dones & ~truncated, truncated, infos

    def stepper(self, rows: Rows) -> Step:
        """Writes the first observations, and returns the function that takes a step."""
        self.rows = rows
        self.read_actions = self.action_reader(rows.choices, rows.vectors)
        fields = fields_of(self.description["fields"], self.count)
        self.writers = [field.writer(out) for field, out in zip(fields, rows.observations)]
        self.write_masks = self.writers.pop() if self.mask_source in ("info", "method") else None
        self.fields = fields[: len(self.writers)]
        self.single_fields = fields_of(self.description["fields"])[: len(self.writers)]
        self.write(*self.latest)
        return self.step_all

    def write(self, observations: Any, infos: Any) -> None:
        for write in self.writers:
            write(observations)
        if self.write_masks:
            self.write_masks(self.masks(infos))
        elif self.may_get_mask and MASK in (infos if isinstance(infos, dict) else infos[0]):
            self.warn_of_mask()

    def step_all(self) -> None:
        rows = self.rows
        resets_late = self.mode in (NEXT_STEP, UNDECLARED)
        # In the other modes, if one instance restarts or waits, then so do all.
        if not resets_late and (rows.restarts[0] or rows.outcomes[0] == WAITING):
            if rows.restarts.any():
                self.write(*self.latest)
            return
        observations, rewards, terminated, truncated, infos = self.take(self.read_actions())
        rows.rewards[...] = rewards
        if self.mode == UNDECLARED and has_final(infos):
            self.mode, resets_late = SAME_STEP, False
        if self.metrics:
            for i in np.flatnonzero(np.logical_or(terminated, truncated)).tolist():
                self.report(infos, i)
        store = self.store_last if resets_late else self.store_and_reset
        store(observations, terminated, truncated, infos)

    def report(self, infos: Any, i: int) -> None:
        """Writes the metrics of an episode that has ended. Its instance may have been reset."""
        if isinstance(infos, dict):
            infos = infos.get("final_info", infos)
        if isinstance(infos, dict):
            report(self.metrics, self.rows.metrics[i], infos, get=partial(infos_value, i=i))
        else:
            report(self.metrics, self.rows.metrics[i], infos[i])

    def store_last(self, observations: Any, terminated: Any, truncated: Any, infos: Any) -> None:
        """An episode's last observation comes with its end, and the next step only resets."""
        rows = self.rows
        self.write(observations, infos)
        if np.count_nonzero(truncated):  # which is rare, and takes less time to ask than to store
            rows.outcomes[np.asarray(truncated, bool)] = TRUNCATED
        np.putmask(rows.outcomes, terminated, LATE)

    def store_and_reset(
        self, observations: Any, terminated: Any, truncated: Any, infos: Any
    ) -> None:
        """The next episode begins in the step that ends one."""
        rows = self.rows
        ended = np.logical_or(terminated, truncated)
        if not np.count_nonzero(ended):
            self.write(observations, infos)
            return
        cut = np.flatnonzero(ended & ~np.asarray(terminated, bool)).tolist()
        finals = self.finals(observations, infos, cut)
        np.putmask(rows.outcomes, ended, TERMINATED)
        self.latest = self.after_reset(observations, infos, ended)
        self.write(*self.latest)
        for i, final in zip(cut, finals):
            rows.outcomes[i] = TRUNCATED_AND_RESET
            for out, array in zip(rows.observations, final):
                out[i] = array

    def finals(self, observations: Any, infos: Any, cut: list[int]) -> list[list[Array]]:
        """Returns the fields of the last observation of each instance that was truncated."""
        if cut and self.mode == DISABLED:
            arrays = observe(self.fields, observations).values()
            return [[array[i] for array in arrays] for i in cut]
        return [[*observe(self.single_fields, self.final(infos, i)).values()] for i in cut]

    def final(self, infos: Any, i: int) -> Any:
        for key in FINAL_KEYS:
            final = infos_value(infos, key, i)
            if final is not None:
                return final
        raise MismatchError(f"an episode was truncated, but its info has none of {FINAL_KEYS}")

    def after_reset(self, observations: Any, infos: Any, ended: Array) -> tuple[Any, Any]:
        """Returns the observations and infos of all instances, once those that ended are reset."""
        first_infos = self.reset_infos() if self.is_of_sb3 else infos
        if self.mode == DISABLED:
            observations, first_infos = self.env.reset(options={"reset_mask": ended})
        if self.mask_source != "info":
            return observations, infos
        return observations, [
            {MASK: infos_value(first_infos if over else infos, MASK, i)}
            for i, over in enumerate(ended)
        ]
