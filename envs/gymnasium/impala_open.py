"""Makes a worker's envs, with their wrappers, and begins their first episodes."""

from __future__ import annotations

import copy
from contextlib import ExitStack
from typing import Any

from impala_api import names_keyword
from impala_channel import send_closed
from impala_describe import UnsupportedError
from impala_evaluate import rendering
from impala_game import game_of
from impala_group import Begun
from impala_index import claim
from impala_make import SettingError, env_factory, explain_missing_packages
from impala_readings import Readings
from impala_single import Instance
from impala_spaces import brief
from impala_vector import Vector, is_vector, members
from impala_wrappers import wrap


class Opener:
    def __init__(self, request: dict[str, Any], closers: ExitStack) -> None:
        self.settings: dict[str, Any] = request["settings"]
        self.attribute = "id" if self.settings["id"] else "factory"
        self.readings = Readings(self.settings["readings"])
        self.closers = closers
        self.made = 0
        self.factory = env_factory(self.settings, request["registrar"])
        drawn = request["record"] and (self.settings["id"] or not self.settings["vector"])
        self.make = rendering(self.factory) if drawn else self.factory

    def open(self, seeds: list[int]) -> list[Begun]:
        """Makes one env: a vector env with an instance for each seed, or else a single one."""
        try:
            with explain_missing_packages("for this env"):
                return self.begin(self.make_wrapped(seeds), seeds)
        except UnsupportedError as error:
            raise SettingError(self.attribute, str(error)) from None

    def make_wrapped(self, seeds: list[int]) -> Any:
        kwargs = self.kwargs(seeds)
        try:
            env = self.make(**kwargs)
        except TypeError as error:
            self.explain_arguments(str(error))
            raise
        self.made += 1
        self.closers.callback(send_closed)
        # Only the outermost wrapper is closed, which closes the rest.
        self.closers.callback(lambda: hasattr(env, "close") and env.close())
        self.check_kind(env)
        env = wrap(env, self.settings["wrappers"], self.readings)
        return env

    def kwargs(self, seeds: list[int]) -> dict[str, Any]:
        kwargs: dict[str, Any] = copy.deepcopy(self.settings["kwargs"])
        if self.settings["index_kwarg"]:
            kwargs[self.settings["index_kwarg"]] = claim(len(seeds), self.closers)
        if self.settings["vector"]:
            # Stable-Baselines3's factories have their own name for it.
            kwargs["n_envs" if names_keyword(self.factory, "n_envs") else "num_envs"] = len(seeds)
            is_envpool = self.settings["factory"].partition(":")[0].startswith("envpool")
            if is_envpool or names_keyword(self.factory, "seed"):
                kwargs["seed"] = seeds[0]
        return kwargs

    def explain_arguments(self, error: str) -> None:
        """Blames a setting for a TypeError about an argument that the worker passes or not."""
        index, counts = self.settings["index_kwarg"], ("'num_envs'", "'n_envs'")
        if index and f"unexpected keyword argument '{index}'" in error:
            raise SettingError("index_kwarg", f"the env does not take it: {error}")
        if "argument" in error and any(name in error for name in counts):
            remedy = "it must take num_envs" if self.settings["vector"] else "set it to true"
            raise SettingError("vector", f"{error}; for a factory of vector envs, {remedy}")

    def check_kind(self, env: Any) -> None:
        made = f"it made {brief(env)}"
        if self.settings["is_game"]:
            self.check_game(env, made)
            return
        if hasattr(env, "possible_agents"):
            problem = f'{made}, which has several agents; write env "pettingzoo"'
            raise SettingError(self.attribute, problem)
        for needed in ("observation_space", "action_space", "reset", "step"):
            found = getattr(env, needed, None), getattr(env, f"single_{needed}", None)
            if all(each is None for each in found):
                raise SettingError(self.attribute, f"{made}, which has no {needed}")
        if is_vector(env) and not self.settings["vector"]:
            remedy = "set env.vector = true, and let the factory take num_envs"
            raise SettingError(self.attribute, f"{made}, which is a vector env; {remedy}")
        if self.settings["vector"] and not is_vector(env) and not hasattr(env, "num_envs"):
            raise SettingError("vector", f"{made}, which is a single env; leave this out")

    def check_game(self, env: Any, made: str) -> None:
        if hasattr(env, "step") and not callable(getattr(env, "action_space", None)):
            problem = (
                f'{made}, which has no action_space(agent); for one agent, write env "gymnasium"'
            )
            raise SettingError(self.attribute, problem)
        if not getattr(env, "possible_agents", None):
            problem = (
                f"{made}, which has no possible_agents; the memory is planned for all of those"
            )
            raise SettingError(self.attribute, problem)

    def begin(self, env: Any, seeds: list[int]) -> list[Begun]:
        if self.settings["is_game"]:
            return [game_of(env, seeds[0], self.settings, self.readings)]
        if not self.settings["vector"]:
            return [Instance(env, seeds[0], self.settings, self.readings)]
        count = getattr(env, "num_envs", None) or len(env)
        if count != len(seeds):
            problem = f"it made {count} instances for num_envs={len(seeds)}"
            raise SettingError(self.attribute, f"{problem}; actors.envs decides their number")
        singles = members(env)
        if singles:
            return [Instance(*pair, self.settings, self.readings) for pair in zip(singles, seeds)]
        if self.settings["restarts_early"]:
            raise SettingError(
                self.settings["restarts_early"],
                "it restarts an instance in the middle of an episode, which this vector env "
                "cannot; leave it out, and use the env's own option",
            )
        return [Vector(env, seeds, self.settings, self.readings)]
