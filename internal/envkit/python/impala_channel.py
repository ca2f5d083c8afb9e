"""A worker's end of its pipes and of its shared memory. worker.go describes the protocol.

It needs only the standard library, until a region is asked for as an array.
"""

from __future__ import annotations

import json
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

CALLS, REPLIES, SHARED = 0, 3, 4  # file descriptors
CONTINUE, LIFE_LOST, TERMINATED, TRUNCATED = range(4)  # outcomes
# These are those of package autoreset.
TERMINATED_LATE, TRUNCATED_AND_RESET, WAITING, AWAY, NEW_GAME = range(128, 133)


class Region:
    """The place of one array in the shared memory."""

    def __init__(
        self, memory: mmap.mmap, offset: int, size: int, dtype: str, shape: list[int]
    ) -> None:
        self.memory = memory
        self.offset = offset
        self.size = size  # in bytes
        self.dtype = dtype
        self.shape = shape

    def array(self) -> Any:
        """Returns the region as a NumPy array, which is a view and no copy."""
        import numpy

        return numpy.ndarray(self.shape, self.dtype, self.memory, self.offset)

    def address(self, row: int = 0) -> int:
        """Returns the address of a row, for a library in C."""
        import ctypes

        start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory)) + self.offset
        return start + row * self.size // max(self.shape[0], 1)


class Shared:
    """The shared arrays, by name. layout.go documents them, and decides where they lie."""

    def __init__(self, layout: dict[str, Any]) -> None:
        memory = mmap.mmap(SHARED, 0)
        self.restarts = Region(memory, **layout["restarts"])
        self.choices = Region(memory, **layout["choices"])
        self.vectors = Region(memory, **layout["vectors"])
        self.observations = [Region(memory, **field) for field in layout["observations"]]
        self.rewards = Region(memory, **layout["rewards"])
        self.outcomes = Region(memory, **layout["outcomes"])
        self.metrics = Region(memory, **layout["metrics"])
        self.picture = Region(memory, **layout["picture"])


def read_request() -> Any:
    return json.loads(sys.stdin.buffer.readline())


def _reply(text: str) -> None:
    with open(REPLIES, "wb", closefd=False) as replies:
        replies.write(text.encode(errors="backslashreplace"))


def send_handshake(**facts: object) -> None:
    _reply(json.dumps(facts))


def send_error(message: str) -> None:
    """Takes the place of the handshake or of a reply. Nothing can be sent after it."""
    _reply(f"!{message}")
    with open(os.devnull, "wb") as nothing:  # closes it, and keeps its number from other files
        os.dup2(nothing.fileno(), REPLIES, inheritable=False)


def send_closed() -> None:
    """Says that one more env has been closed."""
    with suppress(OSError):  # if the actor has died
        os.write(REPLIES, b"-")


def attach(calls: int = CALLS) -> Shared:
    """Waits for the layout, and maps the memory. It exits if the worker is closed before that."""
    with open(calls, "rb", closefd=False) as pipe:
        layout = pipe.readline()
    if not layout:
        sys.exit()
    return Shared(json.loads(layout))


def steps(calls: int = CALLS) -> Iterator[bool]:
    """Replies that the worker is ready, and then yields for each call until the worker is closed.

    The reply to a call is sent when the loop comes back for the next one.
    """
    while os.write(REPLIES, b".") and os.read(calls, 1):
        yield True
