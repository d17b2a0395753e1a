"""An environment is judged by what it does: the result is right, or the cause is named."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import SUPPORT, metrics_of, rltrain, rltrain_json, sets, tensors_of
from own_project import CONFIG, RUN, refusal, run, with_own_envs  # noqa: F401
from safetensors.numpy import save_file


@pytest.fixture(autouse=True)
def with_slips(with_own_envs):  # noqa: F811
    shutil.copy(SUPPORT / "slips.py", ".")


def slip(name, *assignments):
    return f"env.id=slips:{name}", *assignments


@pytest.mark.parametrize(
    "settings",
    [slip("the_only"), slip("the_only_wrapped"), slip("the_only_vector", "env.vector=true")],
    ids=str,
)
def test_copies_that_are_one_object_are_refused(settings):
    assert "gives the same object for several copies" in refusal(*settings)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (slip("normalized"), "observations"),
        (slip("normalized", "env.options.what=Reward"), "rewards"),
        (slip("normalized_copies", "env.vector=true"), "observations"),
        (slip("normalized_vector", "env.vector=true"), "rewards"),
        (slip("lamps", "env={vector=true, train_wrappers=['NormalizeReward']}"), "rewards"),
    ],
    ids=str,
)
def test_running_statistics_are_refused_wherever_they_are(settings, key):
    assert f"set env.normalize_{key} instead" in refusal(*settings)


@pytest.mark.parametrize("name", ["Raffle", "FixedRaffle", "LazyRaffle"])
def test_a_modules_own_generator_follows_the_seed_of_each_episode(name):
    Path("lots.py").write_text("import numpy\nGENERATOR = numpy.random.default_rng(5)")
    run(*slip(name, "eval.count=1"))

    def returns(*words):
        return rltrain_json("eval", "--checkpoint", RUN, "--trust", *words)["returns"]

    assert returns() == returns()
    assert len({*returns(), *returns("--split", "holdout"), *returns("--seed", 9)}) == 12


@pytest.mark.parametrize(
    ("mode", "status", "cause"),
    [
        ("", 2, 'metadata["autoreset_mode"] is None'),
        ("NextStep", 1, "must only reset that copy, but it earned 1"),
        ("SameStep", 1, "as if the reset wrote into its buffer"),
        ("Disabled", 1, "changed the observations of other copies"),
    ],
)
def test_a_vector_environment_that_restarts_otherwise_than_it_declares_fails(mode, status, cause):
    settings = slip("Meters", "env.vector=true", f"env.options.mode='{mode}'")
    assert cause in refusal(*settings, status=status)
    checked = rltrain("check", CONFIG, *sets(*settings), status=status)
    assert cause in checked.stdout + checked.stderr


def test_a_reused_buffer_is_found_in_one_part_and_in_another_process():
    settings = slip("distant_lamps", "env.vector=true", "eval.episodes=0")
    assert "as if the reset wrote into its buffer" in refusal(*settings, status=1)


def test_a_wrapper_may_change_the_mode_and_an_episode_may_end_where_it_began():
    run(*slip("clocks", "env.vector=true"))
    assert metrics_of(RUN)[-1]["episode_return"] == 3


def test_a_last_observation_survives_the_reset_that_reuses_its_buffer():
    def replay(out, *settings):
        run(*settings, "algorithm={kind='dqn', warmup=1e3}", "eval.episodes=0", out=out)
        return tensors_of(f"{out}/checkpoints/last.safetensors")["workers.0.learner.replay.0.cells"]

    single = replay("single", *slip("Lamp"))
    assert 2 in single
    np.testing.assert_array_equal(replay("vector", *slip("lamps", "env.vector=true")), single)


@pytest.mark.parametrize(
    ("assignment", "status", "cause"),
    [
        ("env.curriculum.rope={from=5.0, to=6.0}", 1, "to 5, but after reset it is 0"),
        ("env.randomize.rope=[5.0, 6.0]", 1, "but after reset it is 0"),
        ("env.randomize.weather.wind=[1.0, 2.0]", 2, "the copies share 'weather.wind'"),
    ],
)
def test_a_constant_that_is_not_in_force_fails(assignment, status, cause):
    assert cause in refusal(*slip("Sail", assignment), status=status)


def test_gymnasium_before_1_1_is_refused(monkeypatch):
    Path("old").mkdir()
    Path("old/sitecustomize.py").write_text("import gymnasium\ngymnasium.__version__ = '1.0.0'")
    monkeypatch.setenv("PYTHONPATH", "old")
    assert "install 'gymnasium>=1.1,<2'" in refusal()


@pytest.mark.parametrize(
    ("name", "wrappers"), [("cots", "[]"), ("tax", "['slips:Tax']")], ids=["typo", "training only"]
)
def test_a_sum_that_evaluation_never_sees_is_no_score_of_0(name, wrappers):
    metric = f"env.metrics.{name}=sum", f"eval={{metric='{name}', goal='min', target=0.5}}"
    said = refusal(*metric, f"env.train_wrappers={wrappers}", status=1)
    assert f"eval.metric is '{name}'" in said
    assert "stock" in said.split("the metrics seen:")[1]


def test_an_episode_that_no_seed_changes_is_not_replayed_or_called_held_out():
    settings = slip("Logged", "eval={episodes=100, every=20}", "algorithm.rollout=10")
    settings += ("optimizer.lr=0",)
    done = rltrain("run", CONFIG, "--out", RUN, *sets(*settings))
    assert len(Path("resets").read_text()) < 1000  # 20 evaluations of 100 would take 2,000.
    rltrain("report", RUN, "--out", "report.html")
    for text in (done.stdout, done.stderr, rltrain("compare", RUN).stdout):
        assert "held-out" not in text.lower()
    assert "every seed gave the same episode" in done.stdout
    assert rltrain_json("resume", RUN)["same_episodes"] is True
    assert "identical" in rltrain("eval", "--checkpoint", RUN, "--trust").stdout


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_policy_that_comes_to_meet_chance_is_scored_on_every_seed(seed):
    """The clone of a careful teacher takes no gamble at first."""
    careful = {"observations": np.zeros(8), "actions": np.zeros(8), "rewards": np.zeros(8)}
    save_file(careful | {"terminals": np.ones(8), "timeouts": np.zeros(8)}, "careful.safetensors")
    clone = "algorithm.kind=bc", "data.path=careful.safetensors", "run.steps=5"
    run(*slip("Gamble", *clone), out="clone")
    settings = "run={init_from='clone', steps=1200}", "eval={episodes=50, every=20}"
    learn = "algorithm={kind='ppo', rollout=10, epochs=1}", f"run.seed={seed}"
    scores = [e["metrics"] for e in run(*slip("Gamble", *settings, *learn))["evaluations"]]
    assert scores[0]["return"] == 0 < scores[-1]["return"] < 1


@pytest.mark.parametrize(("name", "is_same"), [("Meter", True), ("Raffle", False)])
@pytest.mark.parametrize("evaluation", ["eval.mode=sample", "eval.episodes=1"])
def test_sameness_is_found_whatever_the_evaluation_plays(name, is_same, evaluation):
    assert run(*slip(name, evaluation))["same_episodes"] is is_same


def test_slow_steps_are_no_endless_episode():
    run(*slip("Meter"))
    slow = ["--episodes", 1, *sets("env.options={length=8, seconds=0.5}")]
    assert rltrain("eval", "--checkpoint", RUN, "--trust", *slow).stderr == ""


def test_init_leaves_long_episodes_whole():
    config = rltrain_json("init", "slips:Lease", "--out", "new.toml")["config"]
    assert "time_limit" not in config["env"] and "max_steps" not in config.get("eval", {})


@pytest.mark.parametrize("name", ["Locked", "LockedPart"])
def test_every_command_finds_masks_as_run_does(name):
    """A forbidden action raises."""
    assert "masks actions" in rltrain("init", f"slips:{name}").stdout
    for words in ("check", "inspect"):
        assert rltrain_json(words, CONFIG, *sets(*slip(name)))["spaces"]["action_mask"]


def test_the_advice_for_a_slow_environment_that_has_every_core_is_not_more_workers():
    slow = slip("Meter", "env.options.seconds=0.002", "run.steps=1200", "eval.episodes=0")
    done = rltrain("run", CONFIG, *sets(*slow), preexec_fn=lambda: os.sched_setaffinity(0, {0}))
    assert "vectorise the environment" in done.stdout and "sync.workers" not in done.stdout
