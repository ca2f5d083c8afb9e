"""The caller's own envs, and the values that reach them."""

from __future__ import annotations

import json
import math
import random
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import callers_envs
import numpy as np
from scaffold import SHORT, InEmptyFolder, own_env

import impala

AWKWARD = [
    *("", " a ", "none", "None", "null", "true", "1", "1e3", "2024-01-02", "a,b", "a=b", "--out"),
    *(
        '"',
        '"a"',
        "'a'",
        "\\",
        "a\\nb",
        "a\nb\r\t\b",
        "${HOME}",
        "$${a}",
        "%{if a}",
        "[1]",
        "{a=1}",
    ),
    *("# a", "/* a", "<<EOF", "m:f", "e\u0301", "\u2028", "\U0001f600", "\x7f\ufeff"),
]


def draw(rng: random.Random, depth: int) -> Any:
    def text() -> str:
        return "".join(rng.choices(AWKWARD, k=rng.randrange(4)))

    scalars = [None, True, False, text(), rng.randrange(-(2**70), 2**70), float(rng.randrange(3))]
    scalars.append(rng.uniform(-1, 1) * 10.0 ** rng.randrange(-30, 30))
    kind = rng.randrange(3) if depth else 0
    if kind == 0:
        return rng.choice(scalars)
    members = {text(): draw(rng, depth - 1) for _ in range(rng.randrange(4))}
    return members if kind == 1 else list(members.values())


def as_text(value: object) -> str:
    """Tells 1 from 1.0 and from True, as == does not."""
    return json.dumps(value, sort_keys=True)


class Envs(InEmptyFolder):
    def test_values_reach_the_env_with_their_types(self) -> None:
        rng = random.Random(1)
        values = [*AWKWARD, "\0", math.inf, -math.inf, *(draw(rng, 3) for _ in range(300))]
        members = {f"v{i}": value for i, value in enumerate(values)}
        others = [np.float32(0.5), np.int64(3), np.bool_(True), np.eye(1), (1, 2), Path("a b")]
        settings = own_env(callers_envs.witness, report="report", whole=members, others=others)
        settings.update({f"env.kwargs.parts.{key}": value for key, value in members.items()})
        impala.plan(set=settings)

        got = json.loads(Path("report").read_text())["kwargs"]
        for key, value in members.items():
            for way in ("whole", "parts"):
                self.assertEqual(as_text(got[way][key]), as_text(value), way)
        self.assertEqual(as_text(got["others"]), '[0.5, 3, true, [[1.0]], [1, 2], "a b"]')

    def test_a_setting_gets_its_text_as_it_is(self) -> None:
        first = impala.train("cartpole.hcl", set=SHORT, out=' "a" \\n ${b} %{c}, none ')
        settings = {"init_from": first, "model.hidden": (64, 64), "duration": timedelta(hours=1)}
        config = impala.train("cartpole.hcl", set={**SHORT, **settings}).config
        self.assertEqual(config["init_from"], str(first.folder))
        self.assertEqual(config["duration"], "1h0m0s")
        self.assertIsNone(config.get("target_return"))

    def test_a_value_with_no_text_is_refused(self) -> None:
        for value in (object(), math.nan, b"a", {1}, [{"a": 1j}]):
            with self.assertRaisesRegex(impala.UsageError, r"env\.kwargs\.a cannot hold"):
                impala.plan("cartpole.hcl", set={"env.kwargs.a": value})
        with self.assertRaisesRegex(impala.UsageError, "cannot hold ="):
            impala.plan("cartpole.hcl", set={"env.kwargs.a=b": 1})

    def test_an_env_runs_in_the_callers_interpreter_with_its_path(self) -> None:
        Path("code").mkdir()
        Path("code/mine.py").write_text("from callers_envs import witness")
        with (
            mock.patch.object(sys, "path", ["code", *sys.path]),
            mock.patch.dict("os.environ", PATH="/nowhere", PYTHONPATH=""),
            self.assertLogs("impala") as logs,
        ):
            run = impala.train(set=own_env("mine:witness", report="report"))
            self.assertEqual(run.evaluate(2, cpus=1)["episodes"], 2)
        self.assertEqual(json.loads(Path("report").read_text())["python"], sys.executable)
        self.assertIn("the witness is ready", "".join(logs.output))

    def test_an_envs_exception_is_in_the_error(self) -> None:
        with self.assertRaisesRegex(impala.RunError, "OSError: the simulator has no licence"):
            impala.check(set=own_env(callers_envs.Broken))

    def test_an_env_that_cannot_be_imported_is_refused_with_the_remedy(self) -> None:
        script = "import impala\nclass Maze: ...\nimpala.train(set={'env.factory': Maze})"
        result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        self.assertRegex(result.stderr, "__main__:Maze is defined in this script .* %%writefile")
        for factory in ("__main__:Maze", lambda: None):
            with self.assertRaisesRegex(impala.UsageError, "a file of its own"):
                impala.train(set=own_env(factory))
