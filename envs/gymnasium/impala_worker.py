"""Steps some instances of a Gymnasium env for one actor.

launch.go starts this script. A probe is a worker that never serves: see probe.go.
"""

from __future__ import annotations

import faulthandler
import os
import random
import signal
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from typing import Any

import impala_channel as channel
import numpy as np
from impala_channel import REPLIES, SHARED
from impala_describe import describe_mask, text_notes
from impala_evaluate import Generators, Recorder
from impala_game import Game
from impala_group import Begun, Rows
from impala_make import SettingError, prepend_to_path
from impala_measure import Meter, release_free_memory
from impala_open import Opener
from impala_single import Instance, stepper
from impala_spaces import MismatchError, fields_of, observe
from impala_vector import Vector
from impala_wrappers import lost_statistics

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
LOOK_AHEAD_STEPS, LOOK_AHEAD_SECONDS = 64, 0.2


def serve(envs: list[Begun], recorder: Recorder | None, calls: int) -> None:
    shared = channel.attach(calls)
    steps = channel.steps(calls)
    if not next(steps, False):
        return
    # The first call asks for restarts, and the episodes that have begun already answer it.
    if recorder:
        recorder.bind(shared.picture.array())
    singles = [env for env in envs if isinstance(env, Instance)]
    steppers = [stepper(singles, Rows.of(shared, slice(None)))] if singles else []
    for i, env in enumerate(envs):
        if isinstance(env, (Vector, Game)):
            steppers.append(env.stepper(Rows.of(shared, slice(i * env.count, (i + 1) * env.count))))
    for _ in steps:
        for step in steppers:
            step()


def random_choices(env: Begun, generator: np.random.Generator) -> Any:
    """Returns an action's choices, each among the options that the mask allows."""
    action = env.description["action"]
    preferences = generator.random(sum(action["choices"]))
    if action.get("mask"):
        preferences += env.first_fields()[action["mask"]].ravel() != 0
    ends = np.cumsum(action["choices"], dtype=int)
    return np.array([[each.argmax() for each in np.split(preferences, ends)[:-1]]], dtype=int)


def look_ahead(env: Begun) -> Any:
    """Takes some random steps, and returns the first mask that is only in an info."""
    action, generator = env.description["action"], np.random.default_rng(0)
    low, high = (np.array([action[bound]], dtype=float) for bound in ("low", "high"))
    vectors = np.fmin(np.fmax(0.0, low), high)
    deadline = time.monotonic() + LOOK_AHEAD_SECONDS
    with suppress(Exception):  # the run will meet it too, and can restart the env
        for _ in range(LOOK_AHEAD_STEPS):
            mask = env.try_step(random_choices(env, generator), vectors)
            if env.may_get_mask and mask is not None:
                return mask
            if time.monotonic() > deadline:
                break
    return None


def probe(first: Begun, opener: Opener, calls: int) -> None:
    """Steps the instance at the first call, and a second instance at the next."""
    if not os.read(calls, 1):
        return
    mask, mismatch = look_ahead(first), ""
    if mask is not None:
        try:
            observe(fields_of([describe_mask(first.action_space, "info")]), None, mask)
        except MismatchError as error:
            mismatch = str(error)
    release_free_memory()
    channel.send_handshake(found_mask=mask is not None, mismatch=mismatch)

    if not os.read(calls, 1):
        return
    (second,) = opener.open([1])
    look_ahead(second)
    release_free_memory()
    channel.send_handshake()
    os.read(calls, 1)  # while it is measured


def imports_from(folder: str) -> bool:
    """Reports whether a module was found directly in the folder."""
    for name, module in list(sys.modules.items()):
        stem = os.path.join(folder, name.partition(".")[0])
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        if file.startswith((f"{stem}.", stem + os.sep)):
            return True
    return False


def open_envs(opener: Opener, seeds: list[int], own_generators: bool) -> list[Begun]:
    if not own_generators:
        return opener.open(seeds)
    own = Generators(seeds[0])
    with own:
        (env,) = opener.open(seeds)
    env.step = own.around(env.step)
    if not isinstance(env, Vector):
        env.restart = own.around(env.restart)
    return [env]


def record(env: Begun) -> Recorder | None:
    if isinstance(env, Vector):
        return None
    recorder = Recorder.of(env.env)
    if recorder:
        env.step, env.restart = recorder.around(env.step, env.restart)
    return recorder


def work(request: dict[str, Any], calls: int, closers: ExitStack) -> None:
    seeds, own_generators = request["seeds"], request["own_generators"]
    prepend_to_path(request["folders"])
    # For envs that draw from the global generators. Where each has its own, only imports do.
    global_seed = 0 if own_generators else seeds[0]
    random.seed(global_seed)
    np.random.seed(global_seed)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # or each worker prints a greeting
    opener = Opener(request, closers)
    together = request["settings"]["vector"] and not own_generators
    first_seeds, *other_seeds = [seeds] if together else [[seed] for seed in seeds]
    with Meter() as meter:
        envs = open_envs(opener, first_seeds, own_generators)
    memory, first = meter.sizes(), envs[0]
    first.first_fields()
    for each in other_seeds:
        envs += open_envs(opener, each, own_generators)
    if other_seeds:
        release_free_memory()  # as the probe has, before it was measured
    if any(env.description != first.description for env in envs):
        raise MismatchError("its instances have different spaces")
    recorder = record(first) if request["record"] else None
    channel.send_handshake(
        spaces=first.description,
        agents=first.agents,
        readings=sorted(opener.readings.suitable),
        envs=opener.made,
        notes=text_notes(first.description),
        warnings=lost_statistics(first.env),
        memory=memory,
        folders=[folder for folder in request["folders"] if imports_from(folder)],
        video=recorder.video_format() if recorder else {},
    )
    if request["probe"]:
        probe(first, opener, calls)
    else:
        serve(envs, recorder, calls)


def guard_pipes() -> int:
    """Keeps the env and its children from our pipes, and returns the one that brings calls."""
    calls = os.dup(channel.CALLS)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        blank = os.dup(0)
    for descriptor in (REPLIES, SHARED):
        os.set_inheritable(descriptor, False)

    def in_child() -> None:
        os.dup2(blank, REPLIES, inheritable=False)
        on_signals(signal.SIG_DFL)

    os.register_at_fork(after_in_child=in_child)
    return calls


def on_signals(handler: Any) -> None:
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as SIGHUP is under nohup
            signal.signal(number, handler)


def ignore_signal(*_: object) -> None:
    """Lets no signal cut the closing short."""


def stop(number: int, _: object) -> None:
    on_signals(ignore_signal)
    sys.exit(128 + number)


def main() -> None:
    request = channel.read_request()
    calls = guard_pipes()
    faulthandler.enable()
    on_signals(stop)
    with ExitStack() as closers:
        try:
            work(request, calls, closers)
        except SettingError as error:
            channel.send_handshake(setting_error=error.facts)
        except Exception as error:
            message = str(error) if isinstance(error, MismatchError) else traceback.format_exc()
            channel.send_error(message)
        finally:
            on_signals(ignore_signal)


if __name__ == "__main__":
    main()
