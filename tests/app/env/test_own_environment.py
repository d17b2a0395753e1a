"""Unregistered classes, `observe`, `train_wrappers`, metrics, curricula and randomising."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import CONFIGS, fingerprint, metrics_of, rltrain, rltrain_json, sets, train
from own_project import CONFIG, RUN, refusal, run, with_own_envs  # noqa: F401


@pytest.mark.parametrize("name", ["own_envs:make_shop", "sims/shop.py:Shop"])
def test_a_class_or_function_trains_and_evaluates_from_anywhere(name):
    Path("sims").mkdir()
    Path("sims/shop.py").write_text("from neighbour import *")
    shutil.copy("own_envs.py", "sims/neighbour.py")
    best = run(f"env.id={name}")["best"]
    words = ["eval", "--checkpoint", RUN.absolute(), "--trust"]
    assert rltrain_json(*words, cwd="/")["metrics"] == best["splits"]["validation"]


@pytest.mark.parametrize(
    ("assignments", "cause"),
    [
        (["env.id=own_envs:Shopp"], "did you mean 'Shop'?"),
        (["env.id=absent.py:Shop"], "there is no file absent.py"),
        (["env.id=json.py:Shop", "env.path=['clash']"], "has the name of another module"),
        (["env.id=own_envs:NoEnvironment"], "derive it from gymnasium.Env"),
        (["env.id=own_envs:Needy"], "needs arguments"),
        (["env.id=own_envs:Bandits"], "set env.vector = true"),
        (["env.options.size=2"], "does not take these options"),
        (["env.id=own_envs:Talkative"], "env.observe can keep only the other parts"),
        (["env.id=own_envs:Talkative", "env.observe=['gird']"], "no part 'gird'"),
        (["env.observe=['day']"], "it is not a Dict or a Tuple"),
        (["env.observe=[]"], "at least one part"),
        (["env.train_wrappers=['TimeAwareObservation']"], "TimeAwareObservation cannot wrap"),
        (
            ["env.train_wrappers=[{name='FrameStackObservation', options.stack_size=2}]"],
            "'env.train_wrappers' has",
        ),
        (["eval.splits.x.train_wrappers=['own_envs:Bonus']"], "applies only in training"),
        (["env.metrics.stock=median"], "sum, mean, max, last"),
        (["env.curriculum.prise={from=1, to=2}"], "did you mean 'price'?"),
        (["env.curriculum.price=[1, 2]"], "must be a number"),
        (["env.randomize.name=[1, 2]"], "is 'shop', and not a number"),
        (["env.randomize.price=[2, 1]"], "[low, high]"),
        (["env={randomize.price=[1, 2], curriculum.price={from=1, to=2}}"], "is randomised too"),
        (["env.preset=pong"], "atari"),
    ],
)
def test_a_mistake_is_named_before_the_first_step(assignments, cause):
    Path("clash").mkdir()
    Path("clash/json.py").touch()
    assert cause in refusal(*assignments)
    assert not RUN.exists()


def test_a_class_is_not_taken_for_gymnasiums_task_of_its_name_but_its_own_registration_wins():
    Path("mine.py").write_text(
        "import gymnasium, own_envs\nclass Pendulum(own_envs.Shop): pass\n"
        "class Kiosk(Pendulum): pass\ngymnasium.register('Kiosk-v0', Kiosk, max_episode_steps=3)"
    )
    for name, length in {"Pendulum": 4, "Kiosk": 3, "Pendulum-v1": 200}.items():
        assert run(f"env.id=mine:{name}", out=name)["best"]["holdout"]["length"] == length


def test_a_curriculum_fades_out_the_bonus_of_a_training_wrapper():
    run("env.train_wrappers=['own_envs:Bonus']", "env.curriculum.beta={from=9.0, to=0, share=0.5}")
    returns = [line["episode_return"] for line in metrics_of(RUN)]
    assert returns[0] > 30 and returns[-1] == 0


def test_whole_numbers_are_drawn_evenly():
    run(
        "env.randomize.shelves=[-1, 1]",
        "env.options.diary=diary",
        "run.steps=6000",
        "eval.episodes=0",
    )
    values, counts = np.unique(diary()[1], return_counts=True)
    assert list(values) == [-1, 0, 1] and counts.max() < 1.3 * counts.min()


def test_observe_keeps_parts_in_the_order_of_the_space():
    run("env.id=own_envs:Talkative", "env.observe=['inner.heading', 'grid']")
    parts = rltrain_json("inspect", RUN)["spaces"]["observation"]
    assert [part["name"] for part in parts] == ["observation.grid", "observation.inner.heading"]


def test_only_training_sees_the_train_wrappers_and_set_reaches_into_their_list():
    CONFIG.write_text(CONFIG.read_text() + 'train_wrappers = ["own_envs:Bonus"]\n')
    results = run("env.train_wrappers.0.options.beta=25")
    assert {line["episode_return"] for line in metrics_of(RUN)} == {100}
    assert results["best"]["holdout"]["return"] <= 4
    assert rltrain_json("eval", "--checkpoint", RUN, "--trust")["metrics"]["return"] <= 4
    assert "'env.train_wrappers' has no item 1" in refusal("env.train_wrappers.1.options.beta=2")


METRICS = """[env.metrics]
"cost.holding" = "sum"
stock = "mean"
peak = "max"
length = "last"
theft = "mean"
fire = "sum"
flood = "max"
"""


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (9, {"cost.holding": 12, "stock": 3, "peak": 5, "env_length": 4, "theft": 7}),
        (1, {"cost.holding": 1, "stock": 1, "peak": 1, "env_length": 1}),
    ],
)
def test_metrics_are_reduced_over_each_episode_in_training_and_evaluation(limit, expected):
    CONFIG.write_text(CONFIG.read_text() + METRICS)
    done = rltrain("run", CONFIG, "--out", RUN, *sets(f"env.time_limit={limit}"))
    assert "names 'fire', but so far" in done.stderr and "names 'peak'" not in done.stderr
    scored = rltrain_json("eval", "--checkpoint", RUN, "--trust")["metrics"]
    for name in ("cost.holding", "stock", "peak", "env_length", "theft", "flood"):
        assert scored.get(name) == metrics_of(RUN)[-1].get(f"episode_{name}") == expected.get(name)
    assert "fire" not in scored and metrics_of(RUN)[-1]["episode_fire"] == 0
    assert (
        "cannot change"
        in rltrain("resume", RUN, *sets("env.metrics.cost.holding=max"), status=2).stderr
    )


def test_a_metric_that_is_no_number_is_named():
    assert "'note', which in info is 'text'" in refusal("env.metrics.note=sum", status=1)


def test_a_sweep_over_a_wrappers_option_is_ranked_by_a_metric():
    CONFIG.write_text(
        CONFIG.read_text()
        + """wrappers = [{ name = "TimeLimit", options = { max_episode_steps = 4 } }]
        metrics.cost.holding = "sum"
        [sweep]
        seeds = 1
        confirm_seeds = 0
        parameters."env.wrappers.0.options.max_episode_steps" = [3, 1, 2]
        """
    )
    summary = rltrain_json("sweep", CONFIG, *sets("eval={metric='cost.holding', goal='min'}"))
    assert summary["best"]["parameters"] == {"env.wrappers.0.options.max_episode_steps": 1}


def diary(path="diary"):
    return np.loadtxt(path, ndmin=2).T


def test_a_curriculum_follows_training_across_a_resume_and_evaluation_gets_its_end():
    ramps = "env.curriculum={price={from=0.5, to=2.5}, shelves={from=2, to=10, share=0.5}}"
    scoring = "eval={every=100, split='own', splits.own.options.diary='scored'}"
    run(ramps, scoring, "env.options.diary=diary", "eval.episodes=0", out="unscored")
    prices, shelves = diary()
    assert (prices[0], shelves[0], shelves[-1]) == (0.5, 2, 10) and 2.3 < prices[-1] <= 2.5
    assert (np.diff(prices) >= 0).all() and len(set(prices)) > 20
    assert set(shelves) == set(range(2, 11))
    logged = [line["curriculum_price"] for line in metrics_of(Path("unscored"))]
    assert logged == sorted(logged) and logged[-1] > 2.3

    results = run(ramps, scoring, "env.options.diary=resumed", "run.stop_at=200")
    assert {evaluation["metrics"]["price"] for evaluation in results["evaluations"]} == {2.5}
    assert {tuple(row) for row in diary("scored").T} == {(2.5, 10)}
    Path("resumed").unlink()
    rltrain("resume", RUN)
    assert diary("resumed")[0].min() > 1.4


def test_each_training_episode_draws_its_constants_and_evaluation_keeps_the_defaults():
    drawn = "env.randomize.price=[8.0, 12.0]", "env.options.diary=diary"
    run(*drawn, "eval.episodes=0", out="first")
    prices, _ = diary()
    assert (
        len(set(prices)) == len(prices) == 100
        and 8 <= prices.min() < 8.5 < 11.5 < prices.max() < 12
    )
    Path("diary").unlink()
    assert run(*drawn)["best"]["holdout"]["price"] == 1
    assert list(diary()[0][:100]) == list(prices)
    words = ["eval", "--checkpoint", RUN, "--trust"]
    assert rltrain_json(*words, *sets("env.curriculum.price=9"))["metrics"]["price"] == 9
    refused = rltrain(*words, *sets("env.randomize.price=[1, 2]"), status=2)
    assert "applies only in training" in refused.stderr


VARIED = ("env.curriculum.length={from=0.3, to=2.0}", "env.randomize.gravity=[5, 15]")


def test_a_native_task_with_varied_constants_resumes_exactly():
    assignments = (*VARIED, "run.steps=6000", "eval.every=2000", "env.time_limit=30")
    train("whole", "a2c.toml", *assignments)
    train(RUN, "a2c.toml", *assignments, "run.stop_at=2500")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_a_native_task_is_scored_at_the_end_of_its_curriculum_unless_an_option_says_otherwise():
    train(RUN, "a2c.toml", *VARIED, "run.steps=1", "eval.splits.short.options.length=0.1")
    plain = train("plain", "a2c.toml", "run.steps=1", "run.init_from=run", "optimizer.lr=0")

    def score(checkpoint, *words):
        return rltrain_json("eval", "--checkpoint", checkpoint, *words)["returns"]

    def fixed_at(length):
        return score(plain["directory"], *sets(f"env.options.length={length}"))

    assert score(RUN) == fixed_at(2) != fixed_at(0.1) == score(RUN, *sets("env.options.length=0.1"))
    assert score(RUN, "--split", "short")[0] < min(fixed_at(2))


@pytest.mark.parametrize(
    ("config", "assignment", "cause"),
    [
        ("a2c", "env.randomize.gravty=[1, 2]", "did you mean 'gravity'?"),
        ("a2c", "env.curriculum.length={from=-1, to=1}", "'length' must be above 0"),
        ("a2c", "env.curriculum.max_episode_steps={from=5, to=9}", "that is a real number"),
        ("a2c", "env.metrics.cost=last", "CartPole-v1 has no metric 'cost'"),
        ("navigation", "env.metrics.sr=sum", "only as an episode ends"),
        ("navigation", "env.randomize.paths=[1, 2]", "cannot be varied"),
    ],
)
def test_what_a_native_task_cannot_vary_or_report_is_refused(config, assignment, cause):
    assert cause in rltrain("run", CONFIGS / f"{config}.toml", *sets(assignment), status=2).stderr
