"""The commands that start from a config."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._arguments import Settings, StrPath, assignments, axis, expand_home, flags
from ._process import call, json_of, log
from ._run import Run

EMPTY_CONFIG = os.devnull
EVENTS = tuple(f'{{"{key}":' for key in ("folder", "metrics", "evaluation", "summary", "member"))


def train(
    config: StrPath = EMPTY_CONFIG,
    *,
    set: Settings | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    until: int | None = None,
    on_start: Callable[[Run], object] | None = None,
    on_metrics: Callable[[dict[str, Any]], object] | None = None,
    on_evaluation: Callable[[dict[str, Any]], object] | None = None,
) -> Run:
    """Trains a policy, and returns its run once that has ended.

    If a callback raises, or at Ctrl-C, the run saves and ends, and then the exception goes on.
    Callbacks are called in this thread, and training does not wait for them. In a population,
    what they get has the key "member" too.

    Args:
        config: A file, or the name of a shipped config. Without one, set has all the settings.
        set: Overrides, such as {"env.game": "breakout", "model.hidden": [256]}.
        out: The run's folder. By default it is a new one under runs/.
        resume: Continue the run in out, or start it if there is none.
        until: Pause after so many steps in all. A resume goes on from there.
        on_start: Gets the run, once it has its folder.
        on_metrics: Gets each line of metrics.
        on_evaluation: Gets the result of each evaluation in training.

    Raises:
        UsageError: The config is wrong, the plan exceeds the memory limit, or out is taken.
        RunError: The run has failed.
    """
    callbacks = {"metrics": on_metrics, "evaluation": on_evaluation}
    run: Run | None = None

    def dispatch(line: str) -> None:
        nonlocal run
        if not line.startswith(EVENTS):  # An env in Go may print.
            log.info(line)
            return
        event = json.loads(line)
        if run is None:
            run = Run(event["folder"])
            if on_start:
                on_start(run)
        member = {"member": event["member"]} if "member" in event else {}
        for kind, callback in callbacks.items():
            if callback and kind in event:
                callback({**member, **event[kind]})

    options = flags(out=expand_home(out), resume=resume, until=until, json=True)
    try:
        call("train", *config_flags(config, set), *options, on_line=dispatch)
    except KeyboardInterrupt:
        if run:
            log.warning("the run has stopped; %r opens it", run)
        raise
    assert run is not None, "a run's first line names its folder"
    return run


def sweep(
    config: StrPath = EMPTY_CONFIG,
    *,
    out: StrPath,
    vary: Mapping[str, Iterable[Any]] | None = None,
    seeds: int | None = None,
    set: Settings | None = None,
    resume: bool = False,
    cpus: int | None = None,
    parallel: int | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Trains a grid of settings times seeds, and returns "runs" and the rest of its --json.

    Args:
        config: A file, or the name of a shipped config.
        out: The sweep's folder, which gets one for each run.
        vary: The values to try, such as {"optimizer.learning_rate": [1e-3, 3e-3]}.
        seeds: How many seeds each setting is trained with.
        set: Overrides for every run.
        resume: Train what the sweep in out still lacks, or start it if there is none.
        cpus: How many each run gets.
        parallel: The most runs to train at once.
        dry_run: Check every config and plan the memory, but train nothing.

    Raises:
        UsageError: A config is wrong, a run does not fit, or out is taken.
        RunError: A run has failed. The others have finished, and are in out/results.csv.
    """
    options = flags(
        out=expand_home(out),
        vary=[axis(key, values) for key, values in (vary or {}).items()],
        seeds=None if seeds is None else str(seeds),  # A list would repeat the flag.
        resume=resume,
        cpus=cpus,
        parallel=parallel,
        dry_run=dry_run,
    )
    return json_of("sweep", *config_flags(config, set), *options)


def plan(config: StrPath = EMPTY_CONFIG, *, set: Settings | None = None) -> dict[str, Any]:
    """Returns the memory that a run will take: "host_bytes", and the rest of impala plan --json.

    Raises:
        UsageError: The config is wrong, or the plan exceeds the memory limit.
    """
    return json_of("plan", *config_flags(config, set))


def check(config: StrPath = EMPTY_CONFIG, *, set: Settings | None = None) -> dict[str, Any]:
    """Steps the env at random, and returns "findings" and the rest of impala check --json."""
    return json_of("check", *config_flags(config, set))


def version() -> dict[str, Any]:
    """Describes the binary, as impala version --json does."""
    return json_of("version")


def config_flags(config: StrPath, settings: Settings | None) -> list[str]:
    return flags(config=os.fspath(config), set=assignments(settings))
