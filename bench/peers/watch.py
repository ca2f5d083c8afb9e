"""Runs a candidate on Linux, and observes it from outside with one method for all."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from candidates import Candidate

POLL = 0.005  # seconds between polls of the metrics
STALL_TIMEOUT = 300  # seconds without a new step, after which a run has failed
GRACE = 20  # seconds from the interrupt until what is left is killed
# The share of a core that reading the PSS may take. The kernel walks every page for it, so a fixed
# interval would slow a large program more than a small one.
READING_SHARE = 0.02


class Sample(NamedTuple):
    """The moment at which a higher count of steps was first seen."""

    seconds: float  # since the launch
    cpu_seconds: float
    steps: int
    episodes: int
    return_mean: float | None


class Run(NamedTuple):
    samples: list[Sample]
    peak_bytes: int
    cpu_seconds: float  # user and system, of every process from its start to its end


class Failed(Exception):
    pass


def read_text(path: str | Path) -> str:
    """Returns "" for a process that has exited, and for a file that is not there yet."""
    try:
        return Path(path).read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def descendants(pid: int) -> Iterator[int]:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            for child in map(int, read_text(f"/proc/{pid}/task/{thread}/children").split()):
                yield child
                yield from descendants(child)


def stats() -> Iterator[tuple[int, list[str]]]:
    """Yields each process of the run, with the fields of its stat from the third on."""
    for pid in descendants(os.getpid()):
        if fields := read_text(f"/proc/{pid}/stat").rpartition(")")[2].split():
            yield pid, fields


def cpu_seconds() -> float:
    ticks = sum(int(field) for _, fields in stats() for field in fields[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def ended_cpu_seconds() -> float:
    """Returns the CPU time of all descendants that have ended, which is exact and not in ticks."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def pss_bytes(forks: set[int]) -> int:
    """Between vfork and exec a process shows all of its parent's memory. That lasts a moment, so a
    process that has not called exec is noted in forks, and counts from the next reading on.
    """
    forked_without_exec = 0x40
    total = 0
    for pid, fields in stats():
        if int(fields[6]) & forked_without_exec and pid not in forks:
            forks.add(pid)
        elif pss := read_text(f"/proc/{pid}/smaps_rollup").partition("\nPss:")[2].split():
            total += int(pss[0]) << 10
    return total


def adopt_orphans() -> None:
    """Keeps a daemon, such as PyTorch's manager of shared memory, among our descendants."""
    set_child_subreaper = 36
    if ctypes.CDLL(None, use_errno=True).prctl(set_child_subreaper, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl")


def stop(root: subprocess.Popen[bytes]) -> None:
    """Returns once no process of the run is left."""
    root.send_signal(signal.SIGINT)
    deadline = time.monotonic() + GRACE
    while left := list(descendants(os.getpid())):
        if time.monotonic() > deadline:
            print(f"killing processes {left}, which did not end", file=sys.stderr)
            for pid in left:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)
        if root.poll() is not None:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)


def monitor(
    root: subprocess.Popen[bytes],
    launch: float,
    metrics: Path,
    done: Callable[[list[Sample]], bool],
) -> tuple[list[Sample], int]:
    """Returns the samples, and the peak memory in bytes."""
    samples: list[Sample] = []
    forks: set[int] = set()
    peak = 0
    next_reading = launch
    offset = 0
    while True:
        status = root.poll()  # This comes before the file, so that its last line is not missed.
        now = time.monotonic()
        if metrics.exists() and metrics.stat().st_size > offset:
            with metrics.open("rb") as file:
                file.seek(offset)
                lines = [line for line in file if line.endswith(b"\n")]
            offset += sum(map(len, lines))
            for line in map(json.loads, lines):
                if line["steps"] > (samples[-1].steps if samples else 0):
                    sample = Sample(
                        seconds=now - launch,
                        cpu_seconds=cpu_seconds(),
                        steps=line["steps"],
                        episodes=line["episodes"],
                        return_mean=line["return_mean"],
                    )
                    samples.append(sample)
                    if done(samples):
                        return samples, peak
        if status == 0 and samples:
            return samples, peak
        if status is not None:
            raise Failed(f"it ended with status {status}")
        if now - launch > (samples[-1].seconds if samples else 0) + STALL_TIMEOUT:
            raise Failed(f"it took no step for {STALL_TIMEOUT} s")
        if now >= next_reading:
            before = time.process_time()
            peak = max(peak, pss_bytes(forks))
            next_reading = now + (time.process_time() - before) / READING_SHARE
        time.sleep(POLL)


def run(candidate: Candidate, seed: int, done: Callable[[list[Sample]], bool]) -> Run:
    """Runs a candidate until it finishes, or until done accepts its samples."""
    adopt_orphans()
    cpu_before = ended_cpu_seconds()
    with tempfile.TemporaryDirectory() as folder:
        out, log = Path(folder, "run"), Path(folder, "log")
        out.mkdir()
        command = [
            word.replace("{out}", str(out)).replace("{seed}", str(seed))
            for word in candidate.command
        ]
        with log.open("wb") as output:
            launch = time.monotonic()
            root = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=os.environ | candidate.variables,
                start_new_session=True,
            )
        try:
            samples, peak = monitor(root, launch, out / "metrics.jsonl", done)
        except Failed as failure:
            raise Failed(f"{read_text(log)[-4000:]}\n{' '.join(command)}: {failure}") from None
        finally:
            stop(root)
    return Run(samples, peak, ended_cpu_seconds() - cpu_before)
