"""Envs whose instances take memory in ways that are easy to miss."""

import gc
import mmap
import tempfile

import gymnasium
from impala_measure import resident

BYTES = 16 << 20


def copying():
    """Each instance maps a file of its own, as NetHack's do with a copy of their library."""
    env = gymnasium.make("CartPole-v1")
    with tempfile.TemporaryFile() as file:
        file.write(b"x" * BYTES)
        file.flush()
        env.copy = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    env.copy.find(b"y")  # touches every page
    return env


def littering():
    """Making an instance leaves garbage. The reward is the bytes that the worker has."""
    gc.disable()
    cycle = [b"x" * BYTES]
    cycle.append(cycle)
    return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda _: resident())
