"""Logs a run's config, metrics, evaluations and a video to Weights & Biases, offline."""

import os

import wandb

import impala

# With these W&B contacts nothing, and keeps its runs in ./wandb.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")

SETTINGS = {
    "steps": 200_000,
    "target_return": None,
    "metrics.every": 10_000,
    "evaluation": {"every": 50_000, "episodes": 10},
}

with wandb.init(project="impala") as tracker:
    # An evaluation may arrive after later metrics, and W&B's own step cannot go back.
    tracker.define_metric("*", step_metric="steps")
    run = impala.train(
        "cartpole.hcl",
        set=SETTINGS,
        on_start=lambda run: tracker.config.update(run.config),
        on_metrics=tracker.log,
        on_evaluation=lambda result: tracker.log(
            {"steps": result["steps"], "evaluation/return_mean": result["return_mean"]}
        ),
    )
    gif = run.folder / "policy.gif"
    tracker.summary["final_return"] = run.evaluate(episodes=20, gif=gif)["return_mean"]
    tracker.log({"policy": wandb.Video(str(gif), format="gif")})
