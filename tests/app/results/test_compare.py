import csv
import json
from pathlib import Path

import numpy as np
import pytest
from harness import results_of, rltrain, rltrain_json
from scipy import stats


@pytest.fixture
def forge(finished):
    """Writes a real run's results again, with chosen scores and settings."""

    def forge(name, scores, status="completed", **tables):
        for seed, score in enumerate(scores):
            results = results_of(finished) | {"seed": seed, "status": status}
            results["config"]["run"]["seed"] = seed
            for table, settings in tables.items():
                results["config"][table] |= settings
            results["best"]["holdout"]["return"] = score
            results["final"]["holdout"]["return"] = -score
            for evaluation in results["evaluations"]:
                evaluation["metrics"]["return"] = score * evaluation["step"] / 8000
            Path(name, str(seed)).mkdir(parents=True)
            Path(name, str(seed), "results.json").write_text(json.dumps(results))

    return forge


def test_the_statistics_match_scipy(forge):
    rng = np.random.default_rng(0)
    a, b = rng.normal(120, 20, 30).round(), rng.normal(90, 20, 25).round()
    forge("a", a, optimizer={"lr": 1})
    forge("b", b, optimizer={"lr": 2})
    document = rltrain_json("compare", "b", "a", "a/0")
    assert [g["settings"] for g in document["groups"]] == [{"optimizer.lr": 1}, {"optimizer.lr": 2}]

    def check(estimate, statistic, samples):
        oracle = stats.bootstrap(samples, statistic, method="percentile", random_state=rng)
        low, high = oracle.confidence_interval
        assert estimate["value"] == pytest.approx(statistic(*samples, axis=0))
        # Both are random: 2,000 resamples place an end to about 1.5% of the width.
        assert [estimate["low"], estimate["high"]] == pytest.approx(
            [low, high], abs=(high - low) / 16
        )

    for group, scores in zip(document["groups"], (a, b), strict=True):
        check(group["score"], lambda x, axis: stats.trim_mean(x, 0.25, axis=axis), (scores,))
    (duel,) = document["comparisons"]
    check(
        duel["probability"], lambda x, y, axis: stats.mannwhitneyu(x, y, axis=axis)[0] / 750, (a, b)
    )
    assert duel["verdict"] == "better"
    assert rltrain_json("compare", "a", "b", "--score", "final")["groups"][0]["seeds"] == 25


def test_steps_to_a_target_count_the_runs_that_never_get_there(forge):
    forge("a", [400, 200, 100, 10, 10])
    (group,) = rltrain_json("compare", "a", "--target", "100")["groups"]
    assert (group["reached"], group["steps_to_target"]["value"]) == (3, 8000)
    (group,) = rltrain_json("compare", "a", "--target", "150")["groups"]
    assert (group["reached"], group["steps_to_target"]["value"]) == (2, None)


def test_compare_reports_an_inconclusive_result(forge):
    forge("few", [500, 501], optimizer={"lr": 1})
    forge("a", [1, 3, 5, 7, 9], optimizer={"lr": 2})
    forge("b", [0, 2, 4, 6, 10], optimizer={"lr": 3})
    verdicts = [duel["verdict"] for duel in rltrain_json("compare", ".")["comparisons"]]
    assert verdicts == ["too few seeds", "too few seeds", "cannot tell"]
    assert "Too few seeds" in rltrain("compare", ".").stdout


def test_groups_dead_runs_and_csv(forge):
    forge("a", [1, 2], env={"id": "=1+1"}, algorithm={"gamma": 0.5})
    forge("b", [3, 4], env={"id": "=1+1"})
    forge("c", [99], status="running", env={"id": "=1+1"})
    (group,) = rltrain_json("compare", ".", "--by", "env.id", "--csv", "out.csv")["groups"]
    assert (group["runs"], group["seeds"]) == ({"completed": 4, "killed": 1}, 2)
    with open("out.csv") as file:
        (row,) = csv.DictReader(file)
    assert (row["env.id"], row["score.value"]) == ("'=1+1", "2.5")
    assert "did you mean 'env.id'?" in rltrain("compare", ".", "--by", "env.di", status=2).stderr


@pytest.mark.parametrize(
    ("second", "own", "first"), [(147, "worse", "better"), (900, "better", "worse")]
)
def test_a_verdict_speaks_of_its_own_row(forge, second, own, first):
    forge("a", [500 + seed for seed in range(6)], optimizer={"lr": 1})
    forge("b", [second + seed for seed in range(6)], optimizer={"lr": 2})
    document = rltrain_json("compare", "a", "b", "--csv", "table.csv")
    if document["groups"][0]["settings"] == {"optimizer.lr": 2}:  # The better group comes first.
        own, first = "worse", "better"
    assert document["comparisons"][0]["verdict"] == first
    assert [
        row["verdict"] for row in csv.DictReader(Path("table.csv").read_text().splitlines())
    ] == ["", own]
    assert f"]: {own}\n" in rltrain("compare", "a", "b").stdout
