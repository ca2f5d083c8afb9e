"""Several runs at a time, and their figures."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Any

import numpy as np
from scaffold import SHORT, InEmptyFolder

import impala


class Experiments(InEmptyFolder):
    def test_a_list_of_seeds_is_not_taken_for_their_number(self) -> None:
        with self.assertRaisesRegex(impala.UsageError, "seeds"):
            impala.sweep("cartpole.hcl", seeds=[10, 20], out="grid", dry_run=True)

    def test_a_sweep_gives_each_run_its_values_and_is_drawn(self) -> None:
        vary: dict[str, Any] = {
            "model.hidden": [[8, 8], [4]],
            "optimizer.learning_rate": np.array([0.5e-3]),
        }
        result = impala.sweep("cartpole.hcl", set=SHORT, vary=vary, seeds=2, out="-grid")
        configs = [impala.Run(Path("-grid", run["folder"])).config for run in result["runs"]]
        self.assertEqual(
            [(c["model"]["hidden"], c["optimizer"]["learning_rate"], c["seed"]) for c in configs],
            [(hidden, 0.5e-3, seed) for hidden in ([8, 8], [4]) for seed in (1, 2)],
        )

        figure = impala.plot(
            "-grid",
            out="figure.svg",
            csv="figure.csv",
            metric=["return_mean", "entropy"],
            title="Two sizes",
            label={"model.hidden": "Layers"},
            ylim=(-1, 40.5),
            width="6in",
            font_size=8,
        )
        self.assertEqual(figure, self.folder / "figure.svg")
        for text in ("Two sizes", "Layers"):
            self.assertIn(text, figure.read_text())
        with open("figure.csv", newline="") as table:
            metrics = {row["metric"] for row in csv.DictReader(table)}
        self.assertEqual(metrics, {"return_mean", "entropy"})

    def test_a_populations_metrics_name_their_member(self) -> None:
        lines: list[Any] = []
        settings = {**SHORT, "population": {"size": 2, "every": 1600}}
        run = impala.train("cartpole.hcl", set=settings, on_metrics=lines.append)
        for member in (0, 1):
            stored = impala.Run(run.folder / f"member-{member}").metrics
            streamed = [line for line in lines if line["member"] == member]
            self.assertEqual(streamed[-1], {"member": member, **stored[-1]})
        self.assertIn(f"member-{run.summary['best_member']}", run.evaluate(1)["checkpoint"])

    def test_values_that_the_binary_would_split_wrongly_are_refused(self) -> None:
        for values, message in (("relu", "a list"), (['a","b'], "a quote"), (["a\\"], "backslash")):
            with self.assertRaisesRegex(impala.UsageError, message):
                impala.sweep("cartpole.hcl", vary={"init_from": values}, out="grid")
