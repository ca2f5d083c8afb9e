"""Tunes CartPole's hyperparameters with Optuna, which stops the trials that fall behind."""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import optuna

import impala

TRIALS = 20


def objective(trial: optuna.Trial, runs: Path) -> float:
    def report(metrics: dict[str, Any]) -> None:
        if metrics["return_mean"] is not None:  # until an episode has ended
            trial.report(metrics["return_mean"], metrics["steps"])
        if trial.should_prune():
            raise optuna.TrialPruned  # The run saves and ends, and then train raises this.

    settings = {
        "optimizer.learning_rate": trial.suggest_float("learning_rate", 1e-5, 1e-1, log=True),
        "algorithm.entropy_cost": trial.suggest_float("entropy_cost", 1e-4, 1e-1, log=True),
        "model.hidden": [trial.suggest_categorical("width", [32, 64, 128])] * 2,
        "steps": 200_000,
        "target_return": None,
        "metrics.every": 16_000,  # in steps, since the pruner compares trials at equal steps
    }
    run = impala.train(
        "cartpole.hcl", set=settings, out=runs / f"trial-{trial.number}", on_metrics=report
    )
    return float(run.evaluate(episodes=20)["return_mean"])


def main() -> None:
    Path("runs").mkdir(exist_ok=True)
    runs = Path(mkdtemp(prefix="optuna-", dir="runs"))
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=1),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=40_000),
    )
    # A run that diverges fails, which ends its trial and not the study.
    study.optimize(lambda trial: objective(trial, runs), n_trials=TRIALS, catch=[impala.RunError])

    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    print(f"{len(pruned)} of {TRIALS} trials were pruned")
    print(f"best return {study.best_value:.1f}, with {study.best_params}")
    print(f"its run is {runs}/trial-{study.best_trial.number}")


if __name__ == "__main__":
    main()
