"""What is measured in one run of a candidate."""

from __future__ import annotations

import math

import watch
from candidates import TARGET, Candidate

Results = dict[str, float]  # The keys are headings, and the first is the main result.

RATE, MEMORY = "steps/s", "peak MiB"
MIB = 1 << 20


def rate(candidate: Candidate, seed: int, warm_up: int, seconds: float) -> Results:
    """The window starts and ends with an update, so that it holds no part of one."""

    def steady(samples: list[watch.Sample]) -> list[watch.Sample]:
        return [sample for sample in samples if sample.steps >= warm_up]

    def done(samples: list[watch.Sample]) -> bool:
        window = steady(samples)
        return bool(window) and window[-1].seconds - window[0].seconds >= seconds

    run = watch.run(candidate, seed, done)
    if not done(run.samples):
        raise watch.Failed(f"{' '.join(candidate.command)} finished early: lower --seconds")
    first, *_, last = steady(run.samples)
    steps = last.steps - first.steps
    return {
        RATE: steps / (last.seconds - first.seconds),
        MEMORY: run.peak_bytes / MIB,
        "CPU µs a step": 1e6 * (last.cpu_seconds - first.cpu_seconds) / steps,
    }


def solve(candidate: Candidate, seed: int) -> Results:
    """A run whose budget ends short of the target takes forever."""

    def solved(samples: list[watch.Sample]) -> bool:
        last = samples[-1]
        return last.episodes >= 100 and last.return_mean is not None and last.return_mean >= TARGET

    run = watch.run(candidate, seed, solved)
    last, reached = run.samples[-1], solved(run.samples)
    return {
        f"seconds to {TARGET}": last.seconds if reached else math.inf,
        MEMORY: run.peak_bytes / MIB,
        f"steps to {TARGET}": last.steps if reached else math.inf,
    }


def cpu_time(candidate: Candidate, seed: int) -> Results:
    """The run ends by itself. Its steps and its return show that it has done the same work."""
    run = watch.run(candidate, seed, lambda _: False)
    last = run.samples[-1]
    if last.return_mean is None:
        raise watch.Failed(f"{' '.join(candidate.command)} finished before any episode did")
    return {
        "CPU seconds": run.cpu_seconds,
        MEMORY: run.peak_bytes / MIB,
        "steps": last.steps,
        "last mean return": last.return_mean,
    }
