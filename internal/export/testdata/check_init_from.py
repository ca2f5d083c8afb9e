"""Weights that PyTorch has changed, and safetensors has saved, come back by init_from."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import runs
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

sys.path.append(str(Path(__file__).parents[3] / "examples" / "pytorch"))
import network

torch.set_num_threads(1)
torch.set_grad_enabled(False)
torch.manual_seed(1)

INPUTS = {
    "observation": {"arm": torch.randn(8, 5), "room": torch.randint(4, (8, 2))},
    "last_action": torch.randn(8, 4),
    "last_reward": torch.randn(8, 1),
}


def checkpoint(run):
    return str(next(run.glob("checkpoints/step-*")))


def changed(tensors):
    return {name: tensor * (1 + 0.3 * torch.rand_like(tensor)) for name, tensor in tensors.items()}


class Test(unittest.TestCase):
    def setUp(self):
        self.source = runs.RUNS / "source"
        self.tensors = load_file(checkpoint(self.source))
        self.metadata = safe_open(checkpoint(self.source), "pt").metadata()
        self.module = network.load(checkpoint(self.source))
        self.file = Path(tempfile.mkdtemp(dir=runs.RUNS)) / "my weights.safetensors"

    def train(self, *settings, status=0):
        """Makes one update that changes no weight. Returns the run's module and its log."""
        out = Path(tempfile.mkdtemp(dir=runs.RUNS)) / "run"
        command = ["impala", "train", "-c", self.source / "config.hcl", "--out", out]
        for setting in f"init_from={self.file}", "optimizer.learning_rate=0", *settings:
            command += ["--set", setting]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(out.exists(), status == 0)
        return network.load(checkpoint(out)) if status == 0 else None, done.stderr

    def assert_same_outputs(self, got, want, tolerance=1e-5):
        state = torch.randn(8, want.state_size)
        torch.testing.assert_close(
            got(**INPUTS, state=state), want(**INPUTS, state=state), rtol=0, atol=tolerance
        )

    def test_a_module_in_any_precision_and_with_any_prefix(self):
        self.module.load_state_dict(changed(self.module.state_dict()))
        for dtype, prefix, metadata in (
            (torch.float32, "", None),
            (torch.float64, "model.", {"format": "pt"}),
            (torch.float16, "_orig_mod.module.", None),
            (torch.bfloat16, "", {"format": "impala", "config": "junk {", "state": "{}"}),
        ):
            with self.subTest(dtype=dtype):
                tensors = {name: t.to(dtype) for name, t in self.module.state_dict().items()}
                self.module.load_state_dict(tensors)
                save_file({prefix + name: t for name, t in tensors.items()}, self.file, metadata)
                got, _ = self.train()
                # The update's 40 steps join the million that the statistics are taken to have seen.
                self.assert_same_outputs(got, self.module, 2e-3)
                got.normalizer = self.module.normalizer
                self.assert_same_outputs(got, self.module)

    def test_a_module_with_its_checkpoints_metadata_is_not_scaled_twice(self):
        save_file(self.module.state_dict(), self.file, self.metadata)
        got, log = self.train("model.activation=elu")
        self.assertRegex(log, "metadata differs.*model.activation there=tanh here=elu")
        torch.testing.assert_close(got.value.state_dict(), self.module.value.state_dict())

    def test_a_checkpoint_that_is_written_back_keeps_popart(self):
        save_file(changed(self.tensors), self.file, self.metadata)
        want = network.load(str(self.file))
        self.assertFalse(torch.allclose(want.value.bias, load_file(self.file)["model.value.bias"]))
        for setting in "algorithm.normalize_returns=true", "algorithm.normalize_returns=false":
            got, log = self.train(setting)
            self.assertNotIn("WARN", log)
            got.normalizer = want.normalizer
            self.assert_same_outputs(got, want)

    def test_what_has_been_dropped_is_told(self):
        save_file({n: t for n, t in self.tensors.items() if "normalizer" not in n}, self.file)
        got, log = self.train()
        self.assertIn("without its metadata", log)
        self.assertIn("no normalizer.mean", log)
        torch.testing.assert_close(got.policy.state_dict(), self.module.policy.state_dict())
        self.assertTrue(0.1 < got.normalizer.variance.min() < got.normalizer.variance.max() < 1e4)

    def test_a_value_head_has_an_output_for_all_tasks_or_for_each(self):
        tensors, tasks = self.module.state_dict(), "env.tasks={a={}, b={}}"
        weight = tensors["value.weight"]
        for rows in weight, torch.cat([weight, -weight]):
            head = {"value.weight": rows, "value.bias": torch.zeros(len(rows))}
            save_file(tensors | head, self.file, self.metadata)
            torch.testing.assert_close(self.train(tasks)[0].value.weight, rows.expand(2, -1))
        self.assertIn("model.value.bias has the shape [2], not [1]", self.train(status=2)[1])

    def test_a_tensor_that_does_not_fit_is_named(self):
        bias = self.module.policy.bias.data
        for change, message in (
            ({"policy.bias": None}, "it has no model.policy.bias"),
            ({"normalizer.mean": None}, "it has no normalizer.mean"),
            ({"batches": torch.tensor(3)}, "it also has model.batches"),
            ({"policy.bias": bias[None]}, "its model.policy.bias has the shape [1 4], not [4]"),
            ({"policy.bias": bias / 0}, "its model.policy.bias is not finite"),
            ({"policy.bias": bias.double() * 1e300}, "its model.policy.bias is not finite"),
            ({"policy.bias": bias.long()}, "model.policy.bias from"),
            ({"normalizer.variance": -self.module.normalizer.variance}, "must not be negative"),
            ({"model.policy.bias": bias.clone()}, 'both "model.policy.bias" and "policy.bias"'),
        ):
            with self.subTest(message):
                tensors = self.module.state_dict() | change
                save_file({name: t for name, t in tensors.items() if t is not None}, self.file)
                self.assertIn(message, self.train(status=2)[1])
        save_file(self.module.state_dict(), self.file)
        self.assertIn("env.normalize = true", self.train("env.normalize=false", status=2)[1])
        torch.save(self.module.state_dict(), self.file)
        self.assertIn("as from torch.save", self.train(status=2)[1])

    def test_damage_is_still_damage_and_a_resume_takes_no_plain_file(self):
        content = bytearray(Path(checkpoint(self.source)).read_bytes())
        content[-5] ^= 1
        self.file.write_bytes(content)
        self.assertIn("does not match its checksum", self.train(status=2)[1])

        run = Path(shutil.copytree(self.source, self.file.parent / "run"))
        save_file(self.tensors, checkpoint(run), self.metadata)
        command = ["impala", "train", "-c", run / "config.hcl", "--out", run, "--resume"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("only init_from takes such a file", done.stderr)


unittest.main()
