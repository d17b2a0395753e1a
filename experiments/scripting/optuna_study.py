"""Optuna driving rltrain with nothing but --set and --json. Prints the best settings as JSON."""

import argparse
import json
import os
import subprocess
from pathlib import Path
from statistics import mean

import optuna

ROOT = Path(__file__).resolve().parents[2]
RLTRAIN = os.environ.get("RLTRAIN", str(ROOT / "build" / "rltrain"))


def score(out: Path, settings: dict[str, float]) -> float:
    sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    command = [RLTRAIN, "run", str(ROOT / "configs/a2c.toml"), "--out", str(out), "--json", *sets]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 1:  # The run failed, as when it diverges.
        raise optuna.TrialPruned(done.stderr)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    # Not the holdout, which must play no part in a choice.
    return float(json.loads(done.stdout)["best"]["value"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--steps", type=int, default=20_000)
    arguments = parser.parse_args()

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_float("optimizer.lr", 1e-5, 1e-2, log=True)
        trial.suggest_int("algorithm.rollout", 2, 64, log=True)
        settings = trial.params | {"run.steps": arguments.steps}
        return mean(
            score(arguments.out / f"{trial.number}-{seed}", settings | {"run.seed": seed})
            for seed in (1, 2, 3)
        )

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=arguments.trials)
    print(json.dumps({"value": study.best_value, "settings": study.best_params}))


if __name__ == "__main__":
    main()
