from pathlib import Path

import pytest
from harness import fingerprint, rltrain, tensors_of, train

RUN = Path("run")


@pytest.mark.parametrize(
    "assignments",
    [
        ["algorithm.rollout=21"],
        ["algorithm={kind='actor_critic', rollout_episodes=1}", "network.memory=lstm"],
    ],
)
def test_memory_is_carried_across_a_resume(assignments):
    settings = ["ppo-memory.toml", "run.steps=5000", "sync.workers=2", *assignments]
    train("whole", *settings)
    train(RUN, *settings, "run.stop_at=2000")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_memory_trains_over_ranks():
    settings = ["ppo-memory.toml", "run.steps=2048", "sync.kind=allreduce", "optimizer.kind=sgd"]
    train("ranks", *settings, ranks=2)
    train("threads", *settings, "sync.workers=2")
    ranks, threads = (
        tensors_of(f"{run}/checkpoints/best.safetensors") for run in ("ranks", "threads")
    )
    assert all(abs(ranks[name] - threads[name]).max() < 1e-5 for name in ranks)


def test_fine_tuning_keeps_a_frozen_layer_and_saves_a_tied_one_once():
    layers = (
        "network.layers={a={input='observation', size=4}, b={input='a', weights='a'}, "
        "c={kind='lstm', input='b', size=3}, policy.input='c', value.input='c'}"
    )
    train("first", "a2c.toml", layers, "run.steps=400")
    tuning = "run={init_from='first', steps=400}", "network.layers.a.frozen=true"
    train(RUN, "a2c.toml", layers, *tuning)
    before, after = (tensors_of(f"{run}/checkpoints/best.safetensors") for run in ("first", RUN))
    kept = {name for name in after if (before[name] == after[name]).all()}
    assert kept == {"params.a.weight", "params.a.bias"}
    assert after["params.c.weight_ih"].shape == (12, 4)
    assert not [name for name in after if name.startswith("params.b.")]
    assert "20 of a frozen" in rltrain("inspect", RUN).stdout


def test_the_patches_of_a_convolution_count_against_the_memory():
    conv = "{kind='conv2d', input='observation', size=1, kernel=500, padding=1000}"
    heads = "policy={kind='dense', input='wide'}, value={kind='dense', input='wide'}"
    Path("wide.toml").write_text(f"env.id='Catch-v0'\nnetwork.layers={{wide={conv}, {heads}}}")
    assert "'network.layers' is too large" in rltrain("run", "wide.toml", status=2).stderr
