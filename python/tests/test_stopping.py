"""However a call ends, its run saves and no process is left."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from scaffold import ENDLESS, TIMEOUT, InEmptyFolder, own_env

import impala

# It prints a line once the run is learning.
TRAIN = """
import concurrent.futures, impala
def announce(metrics):
    if metrics["steps"]:
        print("learning", flush=True)
def train():
    impala.train(CONFIG, set=SETTINGS, out="run", on_metrics=announce)
"""

# A binary that logs a warning, and presses Ctrl-C for its caller when it is asked to stop.
NEVER_SAVES = """
import os, signal, time
def ignore(*_):
    open("asked", "w").close()
    os.kill(os.getppid(), signal.SIGINT)
signal.signal(signal.SIGTERM, ignore)
os.write(2, b'{"@level": "warn", "@message": "ready"}\\n')
time.sleep(1000)
"""


class PrunedError(Exception):
    pass


@unittest.skipUnless(sys.platform == "linux", "it finds processes in /proc")
class Stopping(InEmptyFolder):
    def spawn(self, script: str) -> subprocess.Popen[str]:
        """Starts a Python in a process group of its own."""
        python = subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # also in a shell's &
        )
        self.addCleanup(python.kill)
        return python

    def start(self, last_line: str, config: str, settings: dict[str, Any]) -> subprocess.Popen[str]:
        """Returns a Python that is training."""
        python = self.spawn(f"CONFIG, SETTINGS = {config!r}, {settings!r}\n{TRAIN}\n{last_line}")
        assert python.stdout
        self.assertEqual(python.stdout.readline(), "learning\n")
        self.assertGreaterEqual(len(self.others_here()), 3)  # Python, the learner and an actor
        return python

    def assert_saved_and_gone(self) -> None:
        self.assertEqual(self.others_here(), [])
        summary = impala.Run("run").summary
        self.assertEqual(summary["status"], "interrupted")
        self.assertTrue(Path(f"run/checkpoints/step-{summary['steps']}.safetensors").exists())

    def assert_interrupted(self, python: subprocess.Popen[str]) -> None:
        _, stderr = python.communicate(timeout=TIMEOUT)
        self.assertIn(f"impala.Run('{self.folder}/run') opens it", stderr)
        self.assertTrue(stderr.endswith("KeyboardInterrupt\n"), stderr)
        self.assert_saved_and_gone()

    def test_a_callback_raises(self) -> None:
        calls = []

        def prune(metrics: dict[str, Any]) -> None:
            if metrics["steps"]:
                calls.append(metrics)
                raise PrunedError

        with self.assertRaises(PrunedError):
            impala.train("cartpole.hcl", set=ENDLESS, out="run", on_metrics=prune)
        self.assertEqual(len(calls), 1)
        self.assert_saved_and_gone()

    def test_ctrl_c_reaches_the_group_as_from_a_terminal_or_jupyter(self) -> None:
        python = self.start("train()", "cartpole.hcl", ENDLESS)
        os.killpg(python.pid, signal.SIGINT)
        self.assert_interrupted(python)

    def test_ctrl_c_reaches_python_alone(self) -> None:
        python = self.start("train()", "cartpole.hcl", ENDLESS)
        python.send_signal(signal.SIGINT)
        self.assert_interrupted(python)

    def test_ctrl_c_stops_a_run_in_another_thread(self) -> None:
        in_thread = "concurrent.futures.ThreadPoolExecutor().submit(train).result()"
        python = self.start(in_thread, "cartpole.hcl", ENDLESS)
        os.killpg(python.pid, signal.SIGINT)
        _, stderr = python.communicate(timeout=TIMEOUT)
        self.assertIn("the run has stopped", stderr)
        self.assert_saved_and_gone()

    def test_ctrl_c_stops_a_sweep(self) -> None:
        script = f"import impala; impala.sweep('cartpole.hcl', set={ENDLESS}, out='grid')"
        python = self.spawn(script)
        self.wait_until(lambda: any(f.stat().st_size for f in Path().glob("grid/*/metrics.jsonl")))
        os.killpg(python.pid, signal.SIGINT)
        _, stderr = python.communicate(timeout=TIMEOUT)
        self.assertTrue(stderr.endswith("KeyboardInterrupt\n"), stderr)
        self.assertEqual(self.others_here(), [])
        self.assertIn("interrupted", Path("grid/results.csv").read_text())

    def test_a_second_ctrl_c_does_not_wait(self) -> None:
        stubborn = self.folder / "stubborn"
        stubborn.write_text(f"#!{sys.executable}\n{NEVER_SAVES}")
        stubborn.chmod(0o755)
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with (
            mock.patch.dict(os.environ, IMPALA_BINARY=str(stubborn)),
            mock.patch("logging.Logger.log", side_effect=KeyboardInterrupt),  # the first
            self.assertRaises(KeyboardInterrupt),
        ):
            impala.version()
        self.assertTrue(Path("asked").exists())
        self.assertEqual(self.others_here(), [])

    def test_python_is_killed(self) -> None:
        settings = {**own_env("callers_envs:witness", report="report"), **ENDLESS}
        python = self.start("train()", os.devnull, settings)
        python.kill()
        python.communicate(timeout=TIMEOUT)
        self.wait_until(lambda: not self.others_here())
        self.assert_saved_and_gone()
