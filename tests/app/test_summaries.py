"""Histograms, norms and hyperparameters, through TensorBoard's own reader."""

from pathlib import Path

import numpy as np
import pytest
from harness import CONFIGS, events_of, fingerprint, rltrain, sets, tensors_of, train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

ROUND = 8 * 5
A2C = ("a2c.toml", "env.count=8", "algorithm.rollout=5", "network.hidden=[6]", "eval.episodes=0")


def board_of(run):
    return EventAccumulator(str(run), size_guidance={"histograms": 0, "scalars": 0}).Reload()


def test_histograms_and_norms_are_those_of_the_tensors(tmp_path):
    """With plain gradient descent, one round's change is its gradient."""
    options = (*A2C, "optimizer={kind='sgd', lr=1, clip_norm=0}", "log.summaries=1")
    train(tmp_path / "one", *options, f"run.steps={ROUND}")
    results = train(tmp_path / "two", *options, f"run.steps={2 * ROUND}")
    before, after = (
        tensors_of(tmp_path / run / "checkpoints/last.safetensors") for run in ("one", "two")
    )
    board = board_of(tmp_path / "two")
    names = [name.removeprefix("params.") for name in after if name.startswith("params.")]
    assert results["summaries"] == 2 * (2 * len(names) + 1)
    assert [event.histogram_value.num for event in board.Histograms("advantages")] == [ROUND] * 2
    for name in names:
        weights = after[f"params.{name}"].astype(float)
        event = board.Histograms(f"weights/{name}")[1]
        counts, edges = np.histogram(weights, 30)
        assert event.step == 2 * ROUND
        assert event.histogram_value.sum == pytest.approx(weights.sum())
        if weights.size > 1:
            assert event.histogram_value.bucket == list(counts)
            assert event.histogram_value.bucket_limit == pytest.approx(edges[1:])
        gradient = np.linalg.norm(before[f"params.{name}"] - weights)
        assert board.Scalars(f"norms/gradients/{name}")[1].value == pytest.approx(
            gradient, abs=1e-5
        )


def test_the_config_is_the_hyperparameters_and_nothing_is_computed_unasked(tmp_path):
    assert train(tmp_path, *A2C, "run.steps=400", "optimizer.lr=0.25")["summaries"] == 0
    board = board_of(tmp_path)
    assert board.Tags()["histograms"] == []
    (content,) = board.PluginTagToContent("hparams").values()
    settings = parse_session_start_info_plugin_data(content).hparams
    assert settings["optimizer.lr"].number_value == 0.25
    assert settings["network.hidden"].string_value == "[6]"
    assert settings["log.tensorboard"].bool_value is True


@pytest.mark.parametrize("config", ["ppo.toml", "sac.toml"])
def test_summaries_change_no_training_and_resume_exactly(tmp_path, config):
    options = (config, "run.steps=1500", "network.hidden=[8]", "eval.episodes=0")
    train(tmp_path / "plain", *options)
    train(tmp_path / "whole", *options, "log.summaries=4")
    train(tmp_path / "split", *options, "log.summaries=4", "run.stop_at=702")
    rltrain("resume", tmp_path / "split")
    plain, whole, split = (fingerprint(tmp_path / run) for run in ("plain", "whole", "split"))
    assert whole == split
    assert whole["metrics"] == plain["metrics"]
    assert len(whole["events"]) > len(plain["events"])


@pytest.mark.parametrize("kind", ["barrier", "hogwild"])
def test_histograms_beyond_the_buffer_size_are_all_written_in_order(tmp_path, kind):
    rarely = ("log={summaries=1, every=1e9}", f"sync={{kind='{kind}', workers=2}}")
    results = train(tmp_path, *A2C, *rarely, f"run.steps={1500 * ROUND}")
    rounds = results["workers"][0]["steps"] // ROUND
    steps = [event.step for event in board_of(tmp_path).Histograms("advantages")]
    assert results["summaries"] == 17 * rounds
    assert (len(steps), steps) == (rounds, sorted(set(steps)))


def test_summaries_need_the_event_file():
    silent = sets("log={summaries=1, tensorboard=false}")
    assert "log.tensorboard" in rltrain("run", CONFIGS / "a2c.toml", *silent, status=2).stderr


def test_the_closing_summary_names_a_setting_for_the_phase_that_dominates():
    slow = sets("env.count=1", "env.delay.seconds=0.02", "run.steps=60", "eval.episodes=0")
    closing = rltrain("run", CONFIGS / "a2c.toml", *slow).stdout
    assert "to spend less in env" in closing
    assert "sync.workers" in closing


def test_the_vector_target_can_be_forced(tmp_path, monkeypatch):
    monkeypatch.setenv("RLTRAIN_VECTOR_TARGET", "abacus")
    offered = rltrain("run", CONFIGS / "a2c.toml", status=2).stderr.split("has ")[1].split(", ")
    monkeypatch.setenv("RLTRAIN_VECTOR_TARGET", offered[-1].strip())
    results = train(tmp_path / "run", *A2C, "run.steps=40")
    assert results["provenance"]["vector_target"] == offered[-1].strip()


def test_a_delayed_actor_has_gradients_whatever_the_interval():
    train("run", "td3.toml", "run.steps=1300", "log.summaries=100")
    assert any("gradients/policy.weight" in tags for _, tags in events_of(Path("run")))


def test_a_run_that_diverges_keeps_its_histograms():
    train("run", "sac.toml", "run.steps=1e6", "optimizer.lr=1e9", "log.summaries=1", status=1)
    assert any("weights/policy.weight" in tags for _, tags in events_of(Path("run")))
