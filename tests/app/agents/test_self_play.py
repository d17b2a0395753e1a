"""Two-player games: the pool, its ratings, and evaluation against an opponent."""

import random
import signal
import time
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    agent_env,
    fingerprint,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
    wait_for,
)

RUN = Path("run")
SMALL = [
    "run.steps=12000",
    "env={count=3, normalize_observations=true, frame_stack=2, time_limit=8}",
    "self_play={pool=3, every=1100}",
    "network.hidden=[16]",
    "algorithm.rollout=7",
    "eval={every=2500, episodes=10, count=4}",
    "log.every=700",
]
KINDS = {
    "ppo": ["sync.workers=2", "network.memory=gru"],
    "dqn": [
        "sync.workers=2",
        "algorithm={kind='dqn', warmup=500, batch=8, replay=999, priority=0.5}",
    ],
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    run = tmp_path_factory.mktemp("trained") / "run"
    train(run, "self-play.toml", "run.steps=300000", "self_play.every=20000", "eval.every=60000")
    return run


def against(checkpoint, opponent, *options):
    return rltrain_json("eval", "--checkpoint", checkpoint, "--opponent", opponent, *options)


def test_the_policy_beats_a_random_player_and_its_rating_rises(trained):
    results = results_of(trained)
    score = results["best"]["holdout"]
    # Two random players each win 44% of their games.
    assert score["win"] > 0.75 and score["loss"] < 0.1
    assert score["win"] + score["draw"] + score["loss"] == pytest.approx(1)
    assert score["return"] == pytest.approx(score["win"] - score["loss"])
    ratings = [line["rating"] for line in metrics_of(trained)]
    assert ratings[0] == 0 and ratings[-1] > 100
    assert results["evaluations"][-1]["metrics"]["rating"] == ratings[-1]
    assert rltrain_json("eval", "--checkpoint", trained, "--split", "holdout")["metrics"] == score


def test_the_lowest_loss_is_the_best(trained):
    losses = [evaluation["metrics"]["loss"] for evaluation in results_of(trained)["evaluations"]]
    assert rltrain_json("best", trained, "--metric", "loss")["value"] == min(losses) < max(losses)


def test_seats_are_taken_in_turn(trained):
    # On a board of one row of three, whoever starts makes two in a line by taking the middle.
    options = "env.options={rows=1, columns=3, line=2}"
    train(RUN, "self-play.toml", options, "run.steps=40000", "eval={every=40000, episodes=6}")
    assert against(RUN, "minimax-3")["returns"] == [1, -1] * 3
    assert "same two games" in rltrain("eval", "--checkpoint", RUN, "--opponent", RUN).stderr
    refusal = rltrain("eval", "--checkpoint", RUN, "--opponent", trained, status=2).stderr
    assert "the opponent is a policy for observation [3, 3, 2]" in refusal


def test_a_checkpoint_as_opponent_gives_the_mirrored_result(trained):
    train(RUN, "self-play.toml", "run.steps=1", "network.hidden=[4]", "eval.episodes=1")
    options = ["--mode", "sample", "--episodes", "2000"]
    strong, weak = against(trained, RUN, *options), against(RUN, trained, *options)
    assert strong["opponent"]["path"].endswith("best.safetensors")
    assert strong["metrics"]["win"] > 0.6
    assert strong["metrics"]["win"] == pytest.approx(weak["metrics"]["loss"], abs=0.05)


def test_a_run_keeps_its_opponent_though_that_trains_on_or_moves():
    rival = ["run.steps=40000", "eval={every=1000, episodes=300}", "algorithm.rollout=16"]
    train("rival", "self-play.toml", *rival, "run.stop_at=1000")
    settings = [
        *SMALL,
        "env={frame_stack=1, time_limit=9}",
        "eval={opponent='rival', mode='sample'}",
    ]
    train("unbroken", "self-play.toml", *settings)
    train(RUN, "self-play.toml", *settings, "run.stop_at=5000")
    assert rltrain_json("resume", "rival")["best"]["step"] > 1024
    Path("rival").rename("moved")

    for other in ("random", "moved/checkpoints/best.safetensors"):
        refusal = rltrain("resume", RUN, *sets(f"eval.opponent={other}"), status=2).stderr
        assert "is not the opponent that this config records" in refusal
    rltrain("resume", RUN, *sets("eval.opponent=moved"))
    assert fingerprint(RUN) == fingerprint(Path("unbroken"))
    assert against(RUN, "moved")["opponent"]["step"] > 1024
    assert "cannot be compared" in rltrain("compare", RUN, "moved", status=2).stderr


@pytest.mark.parametrize("kind", ["ppo", "dqn"])
def test_a_game_does_not_depend_on_those_beside_it(kind):
    train(RUN, "self-play.toml", *SMALL, *KINDS[kind], "run.steps=1000")
    options = ["--mode", "sample", "--episodes", "40"]
    scores = [against(RUN, RUN, *options, *sets(f"eval.count={count}")) for count in (1, 7)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("kind", KINDS)
def test_kills_at_random_moments_change_neither_pool_nor_ratings(start, kind):
    words = ["run", CONFIGS / "self-play.toml", *sets(*SMALL, *KINDS[kind])]
    rltrain(*words, "--out", "unbroken")
    moments = random.Random(0)
    for _ in range(8):
        process = start(*words, *sets("checkpoint.seconds=0.01"), "--out", RUN, "--resume")
        time.sleep(moments.uniform(0.02, 0.12))
        process.kill()
        process.wait()
    rltrain(*words, *sets("checkpoint.seconds=0.01"), "--out", RUN, "--resume")
    assert fingerprint(RUN) == fingerprint(Path("unbroken"))
    last = tensors_of(RUN / "checkpoints/last.safetensors")
    assert last["self_play.added"] == 1 + 12000 // 1100
    assert len({float(last[f"self_play.pool.{place}.rating"]) for place in range(3)}) == 3


@pytest.mark.parametrize(
    ("settings", "ranks"),
    [
        (KINDS["ppo"], None),
        (KINDS["dqn"], None),
        (["sync.kind=allreduce"], 2),
        (["unset=['self_play']", "agents.policies={x=['player_1'], o=['player_2']}"], None),
    ],
    ids=["ppo", "dqn", "ranks", "two policies"],
)
def test_a_pause_in_mid_game_changes_nothing(settings, ranks):
    settings = [s for s in SMALL if not ("unset" in settings[0] and "self_play" in s)] + settings
    train("unbroken", "self-play.toml", *settings, ranks=ranks)
    train(RUN, "self-play.toml", *settings, "run.stop_at=5150", ranks=ranks)
    rltrain("resume", RUN, ranks=ranks)
    assert fingerprint(RUN) == fingerprint(Path("unbroken"))


@pytest.mark.parametrize("mask_in", ["observation", "info"])
def test_self_play_solves_nim_through_the_aec_interface(mask_in):
    settings = [*agent_env("Nim"), f"env={{count=16, options.mask_in='{mask_in}'}}"]
    settings += ["run.steps=40000", "self_play.every=5000", "eval={every=40000, episodes=400}"]
    score = train(RUN, "self-play.toml", *settings, "network.hidden=[32]", "optimizer.lr=5e-3")
    # Perfect play wins about 97% of these games, and random play half.
    assert score["final"]["holdout"]["win"] > 0.9


def test_a_sweep_searches_the_pool():
    Path("sweep.toml").write_text(
        f"""extends = "{CONFIGS / "self-play.toml"}"
        run.steps = 8000
        eval = {{ episodes = 20, metric = "loss" }}
        [sweep]
        seeds = 1
        confirm_seeds = 1
        parameters = {{ "self_play.latest" = [0.2, 0.8] }}"""
    )
    summary = rltrain_json("sweep", "sweep.toml", "--out", "sweep")
    assert summary["status"] == "completed"
    scores = [trial["score"] for trial in summary["trials"]]
    assert len(scores) == 2 and scores == sorted(scores)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["env.id=CartPole-v1"], "[self_play] cannot be used with a single-agent"),
        (agent_env("Rota"), "'self_play' is for games of two players, and agent_envs:Rota has 3"),
        (["agents.policies={x=['player_1'], o=['player_2']}"], "self-play needs one policy"),
        (["agents.central_critic=true"], "it has no state() for the critic"),
        (["eval.metric=rating"], "so it cannot pick a checkpoint"),
        (["eval.opponent=minimax-9"], "from minimax-1 to minimax-6"),
        (["eval.opponent=radnom"], "it is random, minimax-N, a checkpoint or a run"),
        ([*agent_env("Nim"), "eval.opponent=minimax-2"], "minimax cannot be used with a game in"),
        (["eval.splits.pole.id=CartPole-v1"], "only one of 'eval.splits.pole' and the policy"),
        (["env.options.line=4"], "a line of 4 does not fit a board of 3 by 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_work_is_refused_by_name(settings, message):
    done = rltrain("run", CONFIGS / "self-play.toml", "--out", RUN, *sets(*settings), status=2)
    assert message in done.stderr
    assert not RUN.exists()


def test_a_signal_ends_a_slow_opponents_search_and_the_training_is_kept(start):
    board = "env={count=1, options={rows=15, columns=15, line=5}}", "algorithm.rollout=8"
    slow = "eval={opponent='minimax-6', every=8}", "log.every=8"
    process = start("run", CONFIGS / "self-play.toml", "--out", RUN, *sets(*board, *slow))
    wait_for(lambda: (RUN / "results.json").exists())
    time.sleep(1)  # One of the opponent's moves takes hours.
    process.terminate()
    assert process.wait(timeout=60) == 128 + signal.SIGTERM
    assert rltrain_json("inspect", RUN / "checkpoints/last.safetensors")["step"] == 8


def test_writing_lost_results_again_adds_no_line():
    train(RUN, "self-play.toml", *SMALL, "run.steps=3000")
    lines = metrics_of(RUN)
    (RUN / "results.json").unlink()
    rltrain("resume", RUN)
    assert metrics_of(RUN) == lines
