"""Training, and the run that it leaves."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium
import numpy as np
from safetensors.numpy import load_file, save_file
from scaffold import SHORT, InEmptyFolder

import impala


class Training(InEmptyFolder):
    def test_callbacks_get_what_the_folder_holds_in_the_calling_thread(self) -> None:
        metrics: list[Any] = []
        evaluations: list[Any] = []
        started: list[Any] = []
        evaluation = {"every": 1600, "episodes": 3, "env": {"time_limit": 5}}
        run = impala.train(
            "cartpole.hcl",
            set={**SHORT, "metrics.every": 640, "evaluation": evaluation},
            on_start=lambda run: started.append((run.config["steps"], threading.current_thread())),
            on_metrics=metrics.append,
            on_evaluation=evaluations.append,
        )
        self.assertEqual(run.folder.parent, self.folder / "runs")
        self.assertEqual(started, [(3200, threading.current_thread())])
        self.assertEqual((run.summary["status"], run.summary["steps"]), ("done", 3200))
        self.assertGreaterEqual(len(metrics), 5)
        self.assertEqual(metrics, run.metrics)
        self.assertEqual(len(evaluations[-1]["returns"]), 3)
        self.assertEqual(evaluations, run.evaluations)
        self.assertEqual(run.evaluate(2, held_out=True)["returns"], [5, 5])

    def test_a_slow_callback_holds_up_nothing_and_misses_nothing(self) -> None:
        def wait_for_the_end(run: impala.Run) -> None:
            self.wait_until((run.folder / "summary.json").exists)

        metrics: list[Any] = []
        settings = {**SHORT, "steps": 32_000, "learner.batch": 2, "metrics.every": 40}
        run = impala.train(
            "cartpole.hcl", set=settings, on_start=wait_for_the_end, on_metrics=metrics.append
        )
        self.assertGreater(len(json.dumps(metrics)), 500_000)  # more than any buffer on the way
        self.assertEqual(metrics, run.metrics)

    def test_a_run_is_paused_resumed_and_opened_again(self) -> None:
        config, out = Path("-my config.hcl"), Path("-a run: é")
        config.write_text('env "cartpole" {}\nsteps = 20000\n')
        paused = impala.train(config, out=out, until=1).summary
        self.assertEqual(paused["status"], "paused")
        with self.assertRaisesRegex(impala.UsageError, "--resume"):
            impala.train(config, out=out)
        for _ in range(2):  # the second has nothing left to do
            run = impala.train(config, out=out, resume=True)
            self.assertEqual(run.summary["status"], "done")
        opened = impala.Run(out)
        os.chdir("/")
        self.assertEqual(opened.metrics[0]["steps"], paused["steps"])
        self.assertEqual(opened.evaluate(1)["checkpoint_steps"], run.summary["steps"])

    def test_the_loaded_policy_plays_as_the_binary_does(self) -> None:
        run = impala.train(
            "cartpole.hcl", set={**SHORT, "steps": 60_000, "learner.schedule": "lockstep"}
        )
        score = run.evaluate(episodes=20, greedy=True, set={"env.time_limit": 50})
        self.assertEqual(len(score["returns"]), 20)
        self.assertGreater(score["return_mean"], 40)  # random actions last about 22 steps

        policy, env = run.policy(), gymnasium.make("CartPole-v1", max_episode_steps=50)
        steps = 0
        for seed in range(20):
            observation, _ = env.reset(seed=seed)
            policy.reset()
            over = False
            while not over:
                observation, _, terminated, truncated, _ = env.step(policy.act(observation))
                steps, over = steps + 1, terminated or truncated
        self.assertGreater(steps / 20, 40)

        sampling = run.policy(greedy=False, seed=1)
        self.assertEqual({int(sampling.act([0, 0, 0, 0])) for _ in range(200)}, {0, 1})
        with (
            mock.patch.dict(sys.modules, onnxruntime=None),
            self.assertRaisesRegex(ImportError, "pip install onnxruntime"),
        ):
            run.policy()

    def test_a_run_starts_from_weights_that_python_has_written(self) -> None:
        first = impala.train("cartpole.hcl", set=SHORT)
        tensors = load_file(first.folder / "checkpoints" / "step-3200.safetensors")
        weights = {name: np.zeros_like(t) for name, t in tensors.items() if "model." in name}
        weights["model.policy.bias"][:] = [-30, 30]
        save_file(weights, "right.safetensors")
        run = impala.train("cartpole.hcl", set={**SHORT, "init_from": Path("right.safetensors")})
        self.assertLess(run.summary["length_mean"], 11)  # It always pushes right, and soon falls.
        self.assertGreater(first.summary["length_mean"], 15)

    def test_the_plan_is_the_commands(self) -> None:
        command = [sys.executable, "-m", "impala", "plan", "-c", "cartpole.hcl", "--json"]
        printed = subprocess.run([*command, "--set", "learner.batch=64"], capture_output=True)
        planned = impala.plan("cartpole.hcl", set={"learner.batch": 64})["host_bytes"]
        self.assertEqual(planned, json.loads(printed.stdout)["host_bytes"])
        self.assertGreater(planned, impala.plan("cartpole.hcl")["host_bytes"])

    def test_a_mistake_has_the_binarys_message(self) -> None:
        with self.assertRaisesRegex(impala.UsageError, 'did you mean "cartpole.hcl"'):
            impala.train("cartpol.hcl")
        with self.assertRaisesRegex(impala.UsageError, r"(?s)steps must be.*learner\.bacth"):
            impala.train("cartpole.hcl", set={"learner.bacth": 2, "steps": -1})
        with self.assertRaisesRegex(impala.UsageError, "memory.limit"):
            impala.plan("cartpole.hcl", set={"memory.limit": "1MiB"})
        with self.assertRaisesRegex(impala.UsageError, "not a run's folder"):
            impala.Run(".")
        self.assertEqual(os.listdir(), [])

    def test_another_binary_can_be_named_and_its_crash_is_reported(self) -> None:
        binary = self.folder / "mine"
        binary.write_text("#!/bin/sh\necho 'panic: no room' >&2\nkill -KILL $$\n")
        binary.chmod(0o755)
        with (
            mock.patch.dict(os.environ, IMPALA_BINARY=str(binary)),
            self.assertRaisesRegex(impala.RunError, r"signal \(Killed.*\npanic: no room"),
        ):
            impala.version()
        self.assertIn("cartpole", impala.version()["envs"])

    def test_metrics_are_read_as_an_editor_or_a_live_run_leaves_them(self) -> None:
        Path("config.hcl").touch()
        Path("metrics.jsonl").write_bytes(
            b'\xef\xbb\xbf{"steps":1}\r\n\r\n{"st\xff\r\n{"steps":3}\r\n{"steps":'
        )
        run = impala.Run(".")
        with self.assertLogs("impala") as logs:
            self.assertEqual(run.metrics, [{"steps": 1}, {"steps": 3}])
        [warning] = logs.output
        self.assertIn("metrics.jsonl:3 is damaged", warning)
        self.assertEqual(run.evaluations, [])
        with self.assertRaisesRegex(impala.Error, "in progress"):
            _ = run.summary
