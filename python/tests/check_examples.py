"""Runs the examples against the installed package. `make python-examples` has their packages."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from jupyter_client.manager import start_new_kernel
from scaffold import ENDLESS, TIMEOUT, InEmptyFolder

import impala

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NOTEBOOK = EXAMPLES / "notebook" / "tour.ipynb"


def python(*arguments: object) -> str:
    """Runs this interpreter, and returns what it has printed on both streams."""
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    return result.stdout


class Examples(InEmptyFolder):
    def test_optuna_prunes_trials_and_finds_a_good_one(self) -> None:
        printed = python(EXAMPLES / "optuna" / "tune.py")
        print(*printed.splitlines()[-3:], sep="\n")
        [pruned] = re.findall(r"(\d+) of 20 trials were pruned", printed)
        [best] = re.findall(r"best return ([\d.]+)", printed)
        runs = [impala.Run(folder) for folder in self.folder.glob("runs/optuna-*/trial-*")]
        stopped = [run for run in runs if run.summary["status"] == "interrupted"]
        self.assertEqual(len(runs), 20)
        self.assertTrue(0 < len(stopped) <= int(pruned))  # A late verdict finds its run finished.
        self.assertGreater(float(best), 200)
        self.assertEqual(stopped[0].evaluate(1)["checkpoint_steps"], stopped[0].summary["steps"])

    def test_wandb_logs_offline(self) -> None:
        with mock.patch.dict(os.environ, HOME=str(self.folder)):
            python(EXAMPLES / "wandb" / "track.py")
        [folder] = self.folder.glob("wandb/offline-run-*")
        [log] = folder.glob("*.wandb")
        for key in (b"entropy_cost", b"policy_lag", b"evaluation/return_mean", b"final_return"):
            self.assertIn(key, log.read_bytes())
        self.assertEqual(len(list(folder.glob("files/media/videos/*.gif"))), 1)

    def test_the_notebook_learns_its_env(self) -> None:
        shutil.copy(NOTEBOOK, ".")
        python(Path(sys.executable).with_name("jupyter-execute"), "--inplace", NOTEBOOK.name)
        cells = json.loads(Path(NOTEBOOK.name).read_text())["cells"]
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        self.assertIn(["[4, 5, 6, 7, 8]\n"], [output.get("text") for output in outputs])
        self.assertIn("image/png", outputs[-1]["data"])

    def test_all_pass_mypy_with_the_types_of_their_packages(self) -> None:
        cells = json.loads(NOTEBOOK.read_text())["cells"]
        env, *others = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        Path("corridor.py").write_text(env.removeprefix("%%writefile corridor.py"))
        Path("tour.py").write_text("\n".join(others))
        config = EXAMPLES.parent / "pyproject.toml"
        options = [f"--config-file={config}", f"--python-executable={sys.executable}"]
        files = [".", str(EXAMPLES / "optuna"), str(EXAMPLES / "wandb")]
        subprocess.run([os.environ["TOOLS_PYTHON"], "-m", "mypy", *options, *files], check=True)


class Kernel(InEmptyFolder):
    """A Jupyter kernel whose cell is training."""

    def setUp(self) -> None:
        super().setUp()
        self.kernel, self.client = start_new_kernel(startup_timeout=TIMEOUT)
        self.addCleanup(self.kernel.shutdown_kernel, now=True)
        self.addCleanup(self.client.stop_channels)
        self.client.execute(
            "import impala\n"
            "def announce(metrics): metrics['steps'] and print('learning')\n"
            f"impala.train('cartpole.hcl', set={ENDLESS}, out='run', on_metrics=announce)"
        )
        while "learning" not in self.next_message("stream")["text"]:
            pass

    def next_message(self, kind: str) -> Any:
        while (message := self.client.get_iopub_msg(timeout=TIMEOUT))["msg_type"] != kind:
            pass
        return message["content"]

    def test_an_interrupt_saves_the_run_and_spares_the_kernel(self) -> None:
        self.kernel.interrupt_kernel()
        self.assertEqual(self.next_message("error")["ename"], "KeyboardInterrupt")
        self.assertEqual(impala.Run("run").summary["status"], "interrupted")
        self.assertEqual(self.others_here(), [self.kernel.provisioner.pid])

    def test_a_restart_saves_the_run(self) -> None:
        self.kernel.restart_kernel()
        self.wait_until(lambda: self.others_here() == [self.kernel.provisioner.pid])
        self.assertEqual(impala.Run("run").summary["status"], "interrupted")


if __name__ == "__main__":
    unittest.main()
