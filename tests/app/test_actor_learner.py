"""Actors that collect while one learner trains."""

import sys
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CONFIGS,
    SUPPORT,
    fingerprint,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
)

RUN = Path("run")
ACTORS = "sync.kind=actor_learner"
NORMALIZED = "env={normalize_observations=true, normalize_rewards=true}"
WORLD = "env.options={buildings=6, unseen_buildings=2, test_buildings=1, paths=14}"
SMALL_REPLAY = "algorithm={warmup=100, batch=16, replay=500}"
SHORT = ["run.steps=1500", "eval={every=700, episodes=2}", "log.every=300", "sync.workers=1"]
CASES = {
    "ppo": ["ppo-pendulum.toml", NORMALIZED, "env.count=2", "algorithm={rollout=37, epochs=2}"],
    "memory": ["ppo-memory.toml", "env.count=2", "algorithm={rollout=21, epochs=1}"],
    "episodes": ["ddppo.toml", "unset=['sync.preempt']", "env.count=2", "algorithm.epochs=1"],
    "pqn": ["pqn.toml", "env.count=3", "algorithm.rollout=9"],
    "sac": ["sac.toml", SMALL_REPLAY, "network.hidden=[8]", "algorithm.priority=0.5"],
    "hindsight": ["dqn-bitflip.toml", SMALL_REPLAY, "network.hidden=[8]", "env.count=2"],
    "teacher": ["navigation.toml", WORLD, "env.count=2", "run.steps=900"],
    "self-play": ["self-play.toml", "env.count=3", "algorithm.rollout=7", "self_play.every=400"],
}


def run_case(out, case, *assignments):
    config, *own = CASES[case]
    return train(out, config, *SHORT, *own, *assignments)


def parameters_of(run):
    tensors = tensors_of(f"{run}/checkpoints/last.safetensors")
    return np.concatenate([t.ravel() for n, t in tensors.items() if n.startswith("params.")])


@pytest.mark.parametrize("case", CASES)
def test_one_actor_without_lag_is_the_serial_run(case):
    run_case("serial", case, "sync.kind=barrier")
    run_case(RUN, case, ACTORS, "sync.max_lag=0")
    assert parameters_of(RUN).tobytes() == parameters_of("serial").tobytes()


@pytest.mark.parametrize("case", ["memory", "teacher"])
def test_several_actors_without_lag_learn_as_lock_step_workers_do(case):
    whole = ["algorithm.minibatch=9999"] if case == "memory" else []
    few_rounds = ["sync.workers=3", "run.steps=400", "optimizer.kind=sgd", "optimizer.lr=0.1"]
    serial = run_case("serial", case, "sync.kind=barrier", *few_rounds, *whole)
    results = run_case(RUN, case, ACTORS, "sync.max_lag=0", *few_rounds, *whole)
    assert results["updates"] == serial["updates"] > 1
    assert [a["steps"] for a in results["actors"]] == [w["steps"] for w in serial["workers"]]
    np.testing.assert_allclose(parameters_of(RUN), parameters_of("serial"), atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_timing_checkpoints_and_pauses_change_no_bit(case):
    lagging = [ACTORS, "sync.workers=2"]
    if case not in ("episodes", "teacher"):
        lagging.append("sync.max_lag=40")
    run_case("unbroken", case, *lagging)
    uneven = [] if case == "self-play" else ["env.delay={seconds=1e-5, slow_workers=[1]}"]
    run_case(RUN, case, *lagging, *uneven, "run.stop_at=450", "checkpoint.seconds=0.001")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("unbroken"))


@pytest.mark.parametrize(
    "config, assignments, lag",
    [
        ("impala.toml", ["sync.max_lag=5"], 5),
        ("impala.toml", ["sync.max_lag=1000"], 32),
        # 2 actors x 20 steps make 3 minibatches, so a round has 6 updates.
        ("ppo.toml", ["algorithm={rollout=20, minibatch=16, epochs=2}"], 6),
        ("ppo.toml", ["algorithm={rollout=20, minibatch=16, epochs=2}", "sync.max_lag=17"], 12),
        ("dqn.toml", [SMALL_REPLAY, "algorithm={rollout=9, updates=3}", "sync.max_lag=13"], 12),
    ],
)
def test_the_lag_is_as_many_whole_rounds_as_max_lag_allows(config, assignments, lag):
    small = [ACTORS, "sync.workers=2", "env.count=1", "run.steps=4000", "log.every=500"]
    train(RUN, config, *small, "eval.episodes=0", *assignments)
    lags = [line["lag"] for line in metrics_of(RUN)]
    assert lags[0] < lags[-1] == max(lags) == lag


def test_an_off_policy_run_keeps_its_ratio_of_updates_to_steps():
    ratio = ["algorithm={warmup=0, rollout=4, updates=3}", "env.count=1", "run.steps=1200"]
    for workers in (1, 3):
        results = train(f"{workers}", "dqn.toml", *ratio, ACTORS, f"sync.workers={workers}")
        assert (results["steps"], results["updates"]) == (1200, 900)


def test_each_sides_time_is_reported():
    slow_actors = [ACTORS, "sync.workers=2", "env.delay.seconds=1e-3", "run.steps=800"]
    done = rltrain("run", CONFIGS / "impala.toml", "--out", RUN, *sets(*slow_actors, "env.count=1"))
    assert "Actors:   env" in done.stdout
    results = results_of(RUN)
    assert sum(actor["steps"] for actor in results["actors"]) == results["steps"]
    for actor in results["actors"]:
        assert sum(actor["time"].values()) == pytest.approx(results["seconds"])
    last = metrics_of(RUN)[-1]
    assert last["learner_wait_seconds"] == pytest.approx(results["time"]["sync"])
    waits = [actor["time"]["sync"] for actor in results["actors"]]
    assert last["actor_wait_seconds"] == pytest.approx(np.mean(waits), abs=1e-6)


def test_time_spent_on_queued_rounds_counts_as_work():
    # Its one step a round sleeps for 10 ms, and the learner takes only the first of 11 rounds.
    one_round = ["env={count=1, delay.seconds=0.01}", "algorithm.rollout=1", "run.steps=1"]
    results = train(RUN, "impala.toml", *one_round, "sync={workers=1, max_lag=10}")
    (actor,) = results["actors"]
    assert actor["steps"] == 1
    assert actor["time"]["env"] + actor["time"]["predict"] > 0.1


@pytest.mark.parametrize("config", ["a2c.toml", "ppo.toml"])
def test_vtrace_changes_nothing_without_lag_and_weighs_steps_with_it(config):
    def after(out, *assignments):
        short = ["run.steps=640", "env.count=4", "algorithm.rollout=40", "eval.episodes=0"]
        train(out, config, ACTORS, *short, "optimizer={kind='sgd', lr=0.1}", *assignments)
        return parameters_of(out)

    vtrace = "algorithm.vtrace=true"
    fresh = after("fresh", vtrace, "sync.max_lag=0")
    np.testing.assert_allclose(fresh, after("plain", "sync.max_lag=0"), atol=1e-4)
    hasty = "optimizer={kind='adam', lr=0.01}"  # So that the policy moves far within one round.
    uncorrected = after("uncorrected", "algorithm.vtrace=false", hasty)
    assert np.abs(after("stale", vtrace, hasty) - uncorrected).max() > 1e-3
    assert metrics_of(Path("fresh"))[-1]["vtrace_weight"] == pytest.approx(1)
    assert 0.5 < metrics_of(Path("stale"))[-1]["vtrace_weight"] < 0.9999


def test_impala_learns():
    assert train(RUN, "impala.toml", "eval.target=475")["stop_reason"] == "target"


def failing_at_step_205(fault):
    env = f"id='scripted:Counter-v0', path=['{SUPPORT}'], python='{sys.executable}', count=1"
    faulty = f"env={{kind='gymnasium', {env}, options={{fault='{fault}', at=205}}}}"
    assignments = [faulty, "algorithm.rollout=10", "sync={workers=1, timeout=5}", "eval.episodes=0"]
    return ["run", CONFIGS / "impala.toml", "--out", RUN, *sets(*assignments)]


def test_a_fault_beyond_the_last_step_does_not_fail_the_run():
    said = rltrain(*failing_at_step_205("raise"), *sets("run.steps=200")).stderr
    assert "beyond the run's last step, actor 0" in said
    assert (results_of(RUN)["status"], results_of(RUN)["steps"]) == ("completed", 200)


@pytest.mark.parametrize(
    "fault, cause",
    [("raise", "the rope snapped"), ("crash", "signal 11"), ("stall", "sync.timeout")],
)
def test_a_lost_actor_leaves_its_cause_and_a_fresh_checkpoint(fault, cause):
    rltrain(*failing_at_step_205(fault), status=1)
    results = results_of(RUN)
    assert results["status"] == "failed"
    assert results["error"].startswith("actor 0") and cause in results["error"]
    assert rltrain_json("inspect", RUN / "checkpoints/last.safetensors")["step"] == 200

    said = rltrain("resume", RUN, *sets("run.steps=300")).stderr
    assert "written after an actor failed" in said
    assert results_of(RUN)["updates"] == 30


@pytest.mark.parametrize(
    "config, assignments, warning",
    [
        ("ppo.toml", [ACTORS, "algorithm.kind=pqn", "sync.max_lag=5000"], "an older policy"),
        ("a2c.toml", ["algorithm.vtrace=true"], "algorithm.vtrace has no effect"),
        ("ppo.toml", [ACTORS, "sync.max_lag=2"], "actors and learner will take turns"),
    ],
)
def test_settings_that_miss_their_aim_are_warned_of(config, assignments, warning):
    words = sets(*assignments, "run.steps=1", "eval.episodes=0")
    assert warning in rltrain("run", CONFIGS / config, "--out", RUN, *words).stderr


@pytest.mark.parametrize(
    "config, assignments, vtrace",
    [
        ("a2c.toml", [], True),
        ("a2c.toml", ["algorithm.vtrace=false"], False),
        ("a2c.toml", ["sync.max_lag=0"], None),
        ("ppo.toml", [], None),
        ("ppo.toml", ["sync.max_lag=5000"], True),
    ],
)
def test_a_new_run_turns_on_vtrace_if_its_lag_needs_it(config, assignments, vtrace):
    words = ["run", CONFIGS / config, "--out", RUN, *sets(ACTORS, *assignments, "run.steps=1")]
    assert "vtrace" not in rltrain(*words).stderr
    assert rltrain_json(*words, "--resume")["config"]["algorithm"].get("vtrace") is vtrace


@pytest.mark.parametrize(
    "config, assignments, cause",
    [
        (
            "ppo.toml",
            ["algorithm.rollout_episodes=1", "sync.max_lag=100"],
            "sync.max_lag cannot be used",
        ),
        ("td3.toml", ["data.path=none.safetensors"], "have nothing to act for"),
        ("td3.toml", ["algorithm.hindsight=4", "env.randomize.g=[8, 12]"], "they do not reach"),
    ],
)
def test_what_actors_cannot_do_is_refused(config, assignments, cause):
    words = sets(ACTORS, *assignments)
    assert cause in rltrain("run", CONFIGS / config, "--out", RUN, *words, status=2).stderr
    assert not RUN.exists()


@pytest.mark.parametrize("change", ["sync.workers=3", "sync.max_lag=9", "sync.kind=barrier"])
def test_the_queue_cannot_change_in_a_resumed_run(change):
    train(RUN, "impala.toml", "run.stop_at=500", "eval.episodes=0")
    assert "only sync.timeout can" in rltrain("resume", RUN, *sets(change), status=2).stderr
