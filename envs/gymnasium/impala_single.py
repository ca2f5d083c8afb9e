"""Steps single envs, one after the other."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import partial
from typing import Any, Callable

import numpy as np
from impala_actions import decoder
from impala_api import from_old_step, has_info, layers, seeded_reset
from impala_channel import TERMINATED, TRUNCATED
from impala_describe import MASK, standard
from impala_group import Begun, Rows, Step
from impala_metrics import report
from impala_readings import Readings
from impala_spaces import Array, MismatchError, brief, fields_of, observe


class Instance(Begun):
    count = 1

    def __init__(self, env: Any, seed: int, settings: dict[str, Any], readings: Readings) -> None:
        self.env = env
        self.observation_space = standard(env.observation_space)
        self.action_space = standard(env.action_space)
        first = seeded_reset(env, seed)
        self.step, self.restart = env.step, env.reset
        self.has_info = has_info(first, self.observation_space)
        observation, info = first if self.has_info else (first, {})
        self.first: tuple[Any, Any] = copy.deepcopy(observation), info
        methods = (getattr(layer, "action_masks", None) for layer in layers(env))
        self.mask_method: Any = next(filter(callable, methods), None)
        source = "info" if MASK in info else "method" if self.mask_method else None
        self.describe(settings, readings, source)
        self.may_be_cut = bool(settings["restarts_early"])  # at any step, without being told

    def mask(self, info: Any) -> Any:
        """Returns a mask that is not in the observation. An info with none allows everything."""
        return self.mask_method() if self.mask_source == "method" else mask_in(info)

    def first_fields(self) -> dict[str, Array]:
        observation, info = self.first
        return observe(fields_of(self.description["fields"]), observation, self.mask(info))

    def try_step(self, choices: Array, vectors: Array) -> Any:
        result = self.step(decoder(self.description["action"]["tree"]).one(choices[0], vectors[0]))
        observation, _, *ends, info = result if len(result) == 5 else from_old_step(result)
        self.first = observation, info
        if any(ends):
            result = self.restart()
            self.first = result if self.has_info else (result, {})
        return mask_in(info)

    def bind(self, outs: list[Array]) -> None:
        """Directs the fields to their arrays, and writes the first observation."""
        fields = fields_of(self.description["fields"])
        writers = [field.writer(out) for field, out in zip(fields, outs)]
        self.write_mask = writers.pop() if self.mask_source in ("info", "method") else None

        def write_all(observation: Any) -> None:
            for write in writers:
                write(observation)

        self.write = writers[0] if len(writers) == 1 else write_all
        self.write_with_mask(*self.first)
        del self.first

    def write_with_mask(self, observation: Any, info: Any) -> None:
        self.write(observation)
        if self.write_mask:
            self.write_mask(self.mask(info))
        elif self.may_get_mask and mask_in(info) is not None:
            self.warn_of_mask()

    def reset(self) -> None:
        result = self.restart()
        self.write_with_mask(*result if self.has_info else (result, {}))


def mask_in(info: Any) -> Any:
    return info.get(MASK) if isinstance(info, dict) else None


def as_reward(value: Any) -> float:
    try:
        return float(np.asarray(value).item())
    except (TypeError, ValueError):
        raise MismatchError(f"step() gave {brief(value)} as its reward, not a number") from None


def action_reader(tree: dict[str, Any], rows: Rows) -> Callable[[], Iterable[Any]]:
    """Returns a function that gives the envs' actions for what the rows then hold."""
    actions = decoder(tree)
    if "choices" not in tree or tree["shape"]:
        return partial(actions.each, rows.choices, rows.vectors)
    # Single numbers cannot be changed by the env, so they are made once.
    table = list(actions.each(np.arange(tree["choices"][0])[:, None], rows.vectors))
    return partial(map, table.__getitem__, rows.choices.ravel().data)


def stepper(instances: list[Instance], rows: Rows) -> Step:
    """Writes the first observations, and returns the function that steps every instance."""
    for i, instance in enumerate(instances):
        instance.bind([field[i] for field in rows.observations])
    # A memoryview stores one number several times faster than an array does.
    restarts, outcomes = rows.restarts.data, rows.outcomes.data
    rewards: Any = rows.rewards.data
    actions = action_reader(instances[0].description["action"]["tree"], rows)
    metrics, may_be_cut = instances[0].metrics, instances[0].may_be_cut
    bound = [(i, each, each.step, each.write, each.write_mask) for i, each in enumerate(instances)]

    def step_all() -> None:
        for (i, instance, step, write, masked), action, restart in zip(bound, actions(), restarts):
            if restart:
                instance.reset()
                continue
            result = step(action)
            try:
                observation, reward, terminated, truncated, info = result
            except (ValueError, TypeError):
                observation, reward, terminated, truncated, info = from_old_step(result)
            try:
                rewards[i] = reward
            except (TypeError, ValueError):
                rewards[i] = as_reward(reward)
            if metrics and (terminated or truncated or may_be_cut):
                report(metrics, rows.metrics[i], info, ended=terminated or truncated)
            if terminated:
                outcomes[i] = TERMINATED
                instance.reset()
            elif truncated:  # no action follows, so no mask is needed
                outcomes[i] = TRUNCATED
                write(observation)
            elif masked or info:
                instance.write_with_mask(observation, info)
            else:
                write(observation)

    return step_all
