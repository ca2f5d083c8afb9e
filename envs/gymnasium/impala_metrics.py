"""Reads the values of env.metrics from an info."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, Callable

import numpy as np
from impala_spaces import Array, MismatchError, brief

Getter = Callable[[Any, str], Any]  # of a key's value in a dict, or None

_warned: set[str] = set()


def plain_value(info: Any, key: str) -> Any:
    return info.get(key)


def find(info: Any, name: str, get: Getter) -> Any:
    """Returns the value of a key or, failing that, of a path such as "episode.r", or else None."""
    if not isinstance(info, Mapping):
        return None
    if name in info:
        return get(info, name)
    outer, _, rest = name.partition(".")
    return find(info.get(outer), rest, get) if rest else None


def as_number(name: str, value: Any) -> float:
    try:
        number = np.asarray(value).item()
        if not isinstance(number, (str, bytes)):
            return float(number)
    except (TypeError, ValueError):
        pass
    raise MismatchError(
        f'env.metrics has "{name}", but in an info that is {brief(value)}, not a number'
    )


def warn_of_missing(name: str, info: Any) -> None:
    if name not in _warned:
        _warned.add(name)
        keys = sorted(map(str, info)) if isinstance(info, Mapping) else []
        print(
            f'env.metrics has "{name}", but an episode has ended with the keys {keys} in its info; '
            "the mean leaves out such episodes",
            file=sys.stderr,
        )


def report(
    names: list[str], out: Array, info: Any, *, ended: bool = True, get: Getter = plain_value
) -> None:
    """Writes each name's value, or NaN for one that the info lacks."""
    for i, name in enumerate(names):
        value = find(info, name, get)
        if value is None and ended:
            warn_of_missing(name, info)
        out[i] = np.nan if value is None else as_number(name, value)
