"""Writes Python's values as the binary's arguments. Only the binary knows which ones are valid."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, Union

from ._errors import UsageError

StrPath = Union[str, "os.PathLike[str]"]
Settings = Mapping[str, Any]

# What ends an HCL string, or starts an escape or a template in it.
SPECIAL = re.compile(r'["\\$%\x00-\x1f]')


def flags(**values: object) -> list[str]:
    """Writes a=1, b_c=True, d=None as --a=1 --b-c. A list repeats its flag."""
    arguments = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, (list, tuple)) else [value]:
            if item is True:
                arguments.append(flag)
            elif item is not None and item is not False:
                arguments.append(f"{flag}={item}")
    return arguments


def expand_home(path: StrPath | None) -> str | None:
    """Does to a leading ~ what a shell would have."""
    return None if path is None else os.path.expanduser(path)


def assignments(settings: Settings | None) -> list[str]:
    """Returns KEY=VALUE for each setting."""
    return [f"{key}={override(key, value)}" for key, value in flatten(settings or {})]


def axis(key: str, values: Iterable[object]) -> str:
    """Returns KEY=A,B,... for --vary."""
    if isinstance(values, (str, Mapping)) or not isinstance(values, Iterable):
        raise UsageError(f"vary needs a list of values for {key}, not {values!r}")
    texts = [override(key, value) for value in values]
    for text in texts:  # A setting's text has no escapes, so these would move the end of its value.
        if text.startswith('"') and ('"' in text[1:-1] or text.endswith('\\"')):
            raise UsageError(f"vary cannot give {key} a quote, or a last backslash: {text}")
    return f"{key}={','.join(texts)}"


def flatten(settings: Settings) -> Iterator[tuple[str, object]]:
    """Takes apart each block that is given as a dict, as in config.json."""
    for key, value in settings.items():
        if "." in key or not isinstance(value, Mapping):
            yield key, value
            continue
        for name, member in value.items():
            yield key if name == "kind" else f"{key}.{name}", member


def override(key: str, value: object) -> str:
    """Writes a value as --set reads it: a setting's text as it is, and all else as HCL."""
    if "=" in key:
        raise UsageError(f"the key {key!r} cannot hold =; give its whole map as a dict")
    value = plain(key, value)
    is_member_of_map = key.count(".") > 1
    if isinstance(value, str) and not is_member_of_map:
        return f'"{value}"'
    return hcl(key, value)


def hcl(key: str, value: object) -> str:
    value = plain(key, value)
    if value is None:
        return "None"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float) and not math.isnan(value):
        return repr(value).replace("inf", "1e999")
    if isinstance(value, str):
        return '"' + SPECIAL.sub(lambda match: f"\\u{ord(match[0]):04x}", value) + '"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{hcl(key, k)} = {hcl(key, v)}" for k, v in value.items()) + "}"
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return "[" + ", ".join(hcl(key, item) for item in value) + "]"
    raise UsageError(
        f"{key} cannot hold {value!r}; give None, a bool, a number, a string, a list or a dict, "
        "or make the object in the function that env.factory names"
    )


def plain(key: str, value: object) -> object:
    """Replaces a path, a duration, a class, a function or a NumPy value by what stands for it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if callable(value) and hasattr(value, "__qualname__"):
        value = f"{value.__module__}:{value.__qualname__}"
        if "<" in value:
            raise unimportable(key, value, "is a lambda, or is defined inside a function")
    if isinstance(value, str) and value.startswith("__main__:"):
        raise unimportable(key, value, "is defined in this script or notebook")
    return value.tolist() if hasattr(value, "tolist") else value


def unimportable(key: str, name: str, reason: str) -> UsageError:
    return UsageError(
        f"{key}: {name} {reason}, but envs run in other processes, which must import it. "
        "Define it at the top level of a file of its own, such as my_env.py, and import it from "
        "there. In a notebook, start its cell with %%writefile my_env.py"
    )
