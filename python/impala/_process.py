"""Runs the binary, passes on its output and its log, and never leaves it running."""

from __future__ import annotations

import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from ._errors import RunError, UsageError

BIN = Path(__file__).resolve().parent / "bin"
BUNDLED_BINARY = str(BIN / "impala")

BAD_USAGE = 2
CTRL_C = (128 + signal.SIGINT, -signal.SIGINT)  # the latter before the binary has its handler
LEVELS = {"info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}

log = logging.getLogger("impala")


def json_of(command: str, *arguments: str) -> dict[str, Any]:
    """Runs a command with --json, and returns the object that it prints."""
    lines: list[str] = []
    call(command, "--json", *arguments, on_line=lines.append)
    result: dict[str, Any] = json.loads("".join(lines))
    return result


def call(command: str, *arguments: str, on_line: Callable[[str], object] = log.info) -> None:
    """Runs a command to its end. on_line gets each line that it prints, in the calling thread.

    At any exception, from on_line or Ctrl-C, the command is asked to stop and is waited for, so
    that a run saves. A further exception in that wait kills it.
    """
    binary = os.environ.get("IMPALA_BINARY") or BUNDLED_BINARY
    # It stays in this process group, so Ctrl-C and Ctrl-Z reach it whichever thread has called.
    process = subprocess.Popen(
        [binary, command, "--log-format=json", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment(),
        encoding="utf-8",
        errors="replace",
    )
    try:
        output = Output(process)
        with stopped_if_python_dies(process):
            try:
                output.deliver(on_line)
            except BaseException:
                process.terminate()
                process.wait()
                output.log_the_rest()
                raise
            process.wait()
    finally:
        process.kill()
        process.wait()
    if process.returncode != 0:
        raise failure(command, process.returncode, output.last_words)


def environment() -> dict[str, str]:
    """Makes this interpreter the python3 in which the binary runs envs. See bin/python3."""
    return {
        **os.environ,
        "PATH": os.pathsep.join([str(BIN), *os.get_exec_path()]),
        "IMPALA_CALLER": sys.executable,
        "IMPALA_CALLER_PATH": os.pathsep.join(os.path.abspath(p) for p in sys.path if p),
    }


@contextmanager
def stopped_if_python_dies(process: subprocess.Popen[str]) -> Iterator[None]:
    """Has a shell wait for the end of a pipe, which comes however Python dies."""
    watch = ["/bin/sh", "-c", f"read -r _; kill -TERM {process.pid}"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def failure(command: str, status: int, last_words: str) -> BaseException:
    if status in CTRL_C:
        return KeyboardInterrupt()
    if status == BAD_USAGE:
        return UsageError(last_words)
    signal_number = status - 128 if status > 128 else -status
    if signal_number > 0:
        cause = f"impala {command} was ended by a signal ({signal.strsignal(signal_number)})"
        return RunError(f"{cause}\n{last_words}".rstrip())
    return RunError(last_words)


class Output:
    """A process's two streams. Threads read them, so a slow callback loses no line."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.last_words = ""  # the final error, or what a crash has printed
        self.stdout = process.stdout
        self.lines: SimpleQueue[tuple[IO[str], str]] = SimpleQueue()  # "" ends a stream
        self.readers = [
            Thread(target=self.read, args=[stream], daemon=True)
            for stream in (process.stdout, process.stderr)
        ]
        for reader in self.readers:
            reader.start()

    def read(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self.lines.put((stream, line))
        self.lines.put((stream, ""))

    def deliver(self, on_line: Callable[[str], object]) -> None:
        open_streams = len(self.readers)
        while open_streams:
            stream, line = self.lines.get()
            if not line:
                open_streams -= 1
            elif stream is self.stdout:
                on_line(line.rstrip("\n"))
            else:
                self.log_line(line)

    def log_the_rest(self) -> None:
        """Logs a final error too, since another exception is being raised in its place."""
        for reader in self.readers:
            reader.join()
        while not self.lines.empty():
            stream, line = self.lines.get()
            if line and stream is not self.stdout:
                self.log_line(line)
        if self.last_words:
            log.error(self.last_words)

    def log_line(self, line: str) -> None:
        try:
            record = json.loads(line)
            message, module = record["@message"], record.get("@module")
        except (ValueError, TypeError, KeyError):  # A crash is plain text.
            self.last_words += line
            return
        if record["@level"] == "error" and "status" in record:
            self.last_words += message
            return
        facts = " ".join(f"{key}={value!r}" for key, value in record.items() if "@" not in key)
        level = LEVELS.get(record["@level"], logging.DEBUG)
        logger = log.getChild(module) if module else log
        logger.log(level, f"{message}: {facts}" if facts else message)
