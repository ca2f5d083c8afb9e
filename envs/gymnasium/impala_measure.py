"""Measures what a worker takes by itself, and for each instance of its env."""

from __future__ import annotations

import builtins
import ctypes
import gc
import resource
import sys
from contextlib import suppress
from typing import Any


def resident() -> int:
    """Returns the bytes that are this process's own."""
    try:
        with open("/proc/self/status") as status:
            sizes = dict(line.split()[:2] for line in status if line.startswith("Rss"))
        return int(sizes["RssAnon:"]) << 10
    except (OSError, KeyError):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak << 10


def release_free_memory() -> None:
    """Gives back what is free, in which a further instance would otherwise seem to take nothing."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


class Meter:
    """Counts the growth of memory as one instance's, less what its imports took.

    memory.go goes by this only if it cannot have a second instance made.
    """

    def __enter__(self) -> Meter:
        self.before = resident()
        self.importing = False
        self.plain_import, builtins.__import__ = builtins.__import__, self.metered_import
        return self

    def __exit__(self, *_: object) -> None:
        builtins.__import__ = self.plain_import

    def metered_import(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if self.importing or name in sys.modules:
            return self.plain_import(name, *args, **kwargs)
        self.importing, start = True, resident()
        try:
            return self.plain_import(name, *args, **kwargs)
        finally:
            self.importing = False
            self.before += resident() - start

    def sizes(self) -> dict[str, int]:
        return {"worker": self.before, "instance": max(resident() - self.before, 0)}
