"""Proposes trials with Optuna's TPE, for tpe.cpp. Each request and answer is a line of JSON.

A request holds the whole history, so nothing is remembered from one to the next.
"""

from __future__ import annotations

import json
import socket
import sys
import warnings
from typing import Any

import optuna
from optuna import distributions

# Limits on consecutive proposals that repeat a trial. After TPE_ATTEMPTS, sampling is random.
TPE_ATTEMPTS, ALL_ATTEMPTS = 20, 2000


def distribution_of(domain: dict[str, Any]) -> distributions.BaseDistribution:
    if "choices" in domain:
        return distributions.CategoricalDistribution(range(domain["choices"]))
    if domain["is_whole"]:
        return distributions.IntDistribution(int(domain["low"]), int(domain["high"]))
    return distributions.FloatDistribution(domain["low"], domain["high"], log=domain["is_log"])


def propose(request: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns `count` new trials, or fewer once every combination has been tried."""
    space = {key: distribution_of(domain) for key, domain in request["space"].items()}
    # The constant liar counts the batch's earlier proposals as bad, so that they spread out.
    tpe = optuna.samplers.TPESampler(
        seed=request["seed"], n_startup_trials=0, multivariate=True, constant_liar=True
    )
    at_random = optuna.samplers.RandomSampler(request["seed"])
    study = optuna.create_study(direction="minimize", sampler=tpe)
    # TPE uses only the order of the scores, so each trial's rank stands in for its score.
    for rank, values in enumerate(request["ranked"]):
        study.add_trial(optuna.trial.create_trial(params=values, distributions=space, value=rank))

    tried, proposed, repeats = list(request["ranked"]), [], 0
    while len(tried) < len(request["ranked"]) + request["count"] and repeats < ALL_ATTEMPTS:
        study.sampler = tpe if repeats < TPE_ATTEMPTS else at_random
        trial = study.ask(space)
        if trial.params in tried:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            repeats += 1
        else:
            tried.append(trial.params)
            proposed.append(trial.params)
            repeats = 0
    return proposed


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with socket.socket(fileno=int(sys.argv[1])).makefile("rw", encoding="utf-8") as stream:
        print("[]", file=stream, flush=True)
        for line in iter(stream.readline, ""):
            print(json.dumps(propose(json.loads(line))), file=stream, flush=True)


main()
