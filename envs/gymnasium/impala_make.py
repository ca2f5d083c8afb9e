"""Finds the function that makes an env, from the settings of the env block."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable

LIBRARIES = ("gymnasium", "gym")

user_folders: list[str] = []


class SettingError(Exception):
    """The user corrects this in the env block. It may be a typo for one of the choices."""

    def __init__(
        self, attribute: str, problem: str, typed: str = "", choices: Iterable[str] = ()
    ) -> None:
        super().__init__(problem)
        self.facts: dict[str, Any] = dict(
            attribute=attribute, problem=problem, typed=typed, choices=list(choices)
        )


class MissingPackageError(SettingError):
    """This Python lacks a package that one of Gymnasium's own envs needs, or that drawing does."""

    def __init__(self, purpose: str, cause: object) -> None:
        super().__init__("python", f"{sys.executable} lacks a package {purpose}: {cause}")
        self.facts["missing"] = True


def prepend_to_path(folders: list[str]) -> None:
    user_folders[:] = sys.path[:0] = folders


def load_module(attribute: str, name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports failed
        folders = ", ".join(
            folder if os.path.isdir(folder) else f"{folder} (which does not exist)"
            for folder in user_folders
        )
        raise SettingError(
            attribute,
            f'there is no module "{name}" in {folders or "a folder"} or for {sys.executable}; '
            "env.path names the module's folder, and env.python another Python",
        ) from None


def load_callable(attribute: str, module: str, name: str) -> Callable[..., Any]:
    found = load_module(attribute, module)
    for part in name.split("."):
        if not hasattr(found, part):
            public = {*getattr(found, "__all__", ()), *(n for n in dir(found) if n[0] != "_")}
            raise SettingError(attribute, f'{module} has no "{name}"', part, sorted(public))
        found = getattr(found, part)
    if not callable(found):
        raise SettingError(attribute, f"{module}:{name} is neither a function nor a class")
    return found  # type: ignore[no-any-return]


def registry_of(library: Any) -> Any:
    registry = library.envs.registry
    return getattr(registry, "env_specs", registry)  # before gym 0.24


def load_library() -> Any:
    for name in LIBRARIES:
        try:
            return importlib.import_module(f"{name}.envs") and sys.modules[name]
        except ModuleNotFoundError as error:
            if error.name not in (name, f"{name}.envs"):
                raise
    raise SettingError("python", f"{sys.executable} has neither gymnasium nor gym; install one")


def registered(full_id: str, registrar: str) -> tuple[Any, str]:
    """Returns the library that knows an id, and the id without its module.

    If none does, the module registrar may register it.
    """
    module, _, env_id = full_id.rpartition(":")
    if module:
        load_module("id", module)
    libraries = [sys.modules[name] for name in LIBRARIES if f"{name}.envs" in sys.modules]
    known: list[str] = []
    for library in libraries or [load_library()]:
        registry = registry_of(library)
        known += registry
        for name, spec in registry.items():
            if env_id in (name, name.rpartition("-v")[0]):
                require(library, spec.entry_point)
                return library, env_id
    if registrar and not module:
        return registered(f"{registrar}:{env_id}", "")
    advice = "" if module else ' (write "module:Id" for one that a module registers)'
    if env_id.startswith("ALE/") or "NoFrameskip" in env_id:
        advice = f' (for Atari, write env "atari" {{ game = "{env_id}" }})'
    raise SettingError("id", f'"{env_id}" is not registered{advice}', env_id, sorted(known))


def unchecked(library: Any, env_id: str) -> Callable[..., Any]:
    """Leaves out the wrappers that check values and the order of calls, as the worker does both."""
    if "disable_env_checker" not in inspect.signature(library.make).parameters:
        return partial(library.make, env_id)
    target = env_id
    if library.__name__ == "gymnasium" and env_id in registry_of(library):
        target = dataclasses.replace(registry_of(library)[env_id], order_enforce=False)
    return partial(library.make, target, disable_env_checker=True)


def require(library: Any, entry_point: Any) -> None:
    """Imports an env's module ahead of its first instance."""
    if not isinstance(entry_point, str):
        return
    module = entry_point.partition(":")[0]
    try:
        importlib.import_module(module)
    except (ImportError, library.error.DependencyNotInstalled) as error:
        if not module.startswith("gymnasium.envs."):
            raise
        raise MissingPackageError("for this env", error) from None


def registered_game(full_id: str, registrar: str) -> Callable[..., Any]:
    """Takes a game's Parallel form if it has one, since all its agents then act in one call."""
    module, _, env_id = full_id.rpartition(":")
    load_module("id", module or registrar)
    library = load_module("id", "pettingzoo")
    if not hasattr(library, "make"):
        raise SettingError("id", "this release of PettingZoo has no ids; give env.factory")
    for api, registry in (("parallel", library.parallel_registry), ("aec", library.aec_registry)):
        if env_id in registry:
            return partial(library.make, api, env_id)
    advice = "" if module else ' (write "module:Id" for one that a module registers)'
    known = sorted({*library.parallel_registry, *library.aec_registry})
    raise SettingError("id", f'"{env_id}" is not registered{advice}', env_id, known)


def env_factory(settings: dict[str, Any], registrar: str) -> Callable[..., Any]:
    """Returns the function that makes an env, or a vector env, from its keyword arguments."""
    if not settings["id"]:
        module, _, name = settings["factory"].partition(":")
        return load_callable("factory", module, name)
    if settings["is_game"]:
        return registered_game(settings["id"], registrar)
    library, env_id = registered(settings["id"], registrar)
    if not settings["vector"]:
        return unchecked(library, env_id)
    if not hasattr(library, "make_vec"):
        raise SettingError("vector", f"{library.__name__} has no make_vec; give env.factory")
    return partial(library.make_vec, env_id)


@contextmanager
def explain_missing_packages(purpose: str, advice: str = "") -> Iterator[None]:
    """Gymnasium imports some packages only when it needs them."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "DependencyNotInstalled":
            raise
        cause = error.__cause__ or error.__context__ or error
        remedy = f"name a Python that has it with env.python{advice}"
        raise MissingPackageError(purpose, f"{cause}; {remedy}") from None
