"""The user's own torch.nn.Module as a layer, and weights in plain safetensors files."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import rltrain as package
import torch
from harness import (
    CONFIGS,
    SUPPORT,
    fingerprint,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
    wait_for,
)
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_torch_file

RUN = Path("run")
LAST = "checkpoints/last.safetensors"
SHORT = ["run.steps=512", "eval={every=1e6, episodes=2}"]
PPO = [*SHORT, "env.count=4", "algorithm={rollout=32, minibatch=64, epochs=2}"]
REPLAY = [*SHORT, "run.steps=60", "algorithm={warmup=40, batch=16}"]
HEADS = "policy.input='body', value.input='body'"


@pytest.fixture(autouse=True)
def with_modules(in_scratch_directory, python_on_path):
    shutil.copy(SUPPORT / "modules.py", ".")


def body(module, keys="", heads=HEADS):
    layer = f"body={{kind='torch', module='modules.py:{module}', input='observation'{keys}}}"
    return f"network.layers={{{layer}, {heads}}}"


def built_in(name, source, keys=""):
    """The layers of modules.mlp."""
    keys = f"size=16, activation='tanh'{keys}"
    return f"{name}0={{input='{source}', {keys}}}, {name}={{input='{name}0', {keys}}}"


def as_module(weights, prefixes):
    """Renames the weights of `built_in` layers to a module's."""
    names = {}
    for name, prefix in prefixes.items():
        for role in ("weight", "bias"):
            names |= {
                f"{name}0.{role}": f"{prefix}.0.{role}",
                f"{name}.{role}": f"{prefix}.2.{role}",
            }
    return {names.get(name, name): array for name, array in weights.items()}


def weights_of(run):
    saved = tensors_of(Path(run) / LAST).items()
    return {name[len("params.") :]: array for name, array in saved if name.startswith("params.")}


def check_same_updates(config, assignments, ours, theirs, prefixes):
    train("start", config, *assignments, ours, "optimizer.lr=0")
    start = weights_of("start")
    save_file(start, "ours.safetensors")
    save_file(as_module(start, prefixes), "theirs.safetensors")
    train("ours", config, *assignments, ours, "run.init_from=ours.safetensors")
    train("theirs", config, *assignments, theirs, "run.init_from=theirs.safetensors")
    expected, actual = as_module(weights_of("ours"), prefixes), weights_of("theirs")
    assert expected.keys() == actual.keys()
    for name, array in actual.items():
        np.testing.assert_allclose(array, expected[name], rtol=0, atol=1e-5, err_msg=name)
    first = next(iter(prefixes))
    assert abs(weights_of("ours")[f"{first}0.weight"] - start[f"{first}0.weight"]).max() > 1e-4


@pytest.mark.parametrize(
    ("config", "assignments", "heads", "keys"),
    [
        ("ppo.toml", PPO, HEADS, ""),
        ("ppo.toml", [*PPO, "network.chunk=20", "run.threads=2"], HEADS, ", lr_scale=0.5"),
        ("ppo.toml", [*PPO, "optimizer.kind=muon"], HEADS, ""),
        ("a2c.toml", [*SHORT, "sync.workers=2"], HEADS, ""),
        ("dqn.toml", [*REPLAY, "algorithm={rollout=4, updates=1}"], "q.input='body'", ""),
    ],
)
def test_an_mlp_learns_as_the_built_in_layers_do(config, assignments, heads, keys):
    ours = f"network.layers={{{built_in('body', 'observation', keys)}, {heads}}}"
    check_same_updates(config, assignments, ours, body("mlp", keys, heads), {"body": "body"})


def test_a_critic_passes_its_gradient_to_the_actor():
    heads = "policy.input='observation', log_std.input='observation', q1.input='c', q2.input='c'"
    joined = "both={kind='concat', input=['observation', 'action']}"
    ours = f"network.layers={{{joined}, {built_in('c', 'both')}, {heads}}}"
    critic = "c={kind='torch', module='modules.py:Critic', input=['observation', 'action']}"
    theirs = f"network.layers={{{critic}, {heads}}}"
    check_same_updates("sac.toml", REPLAY, ours, theirs, {"c": "c.net"})


def test_a_module_may_lie_in_a_recurrent_loop():
    loop = "before={kind='previous', input='body', size=16}, "
    loop += f"both={{kind='concat', input=['observation', 'before']}}, {HEADS}"
    ours = f"network.layers={{{built_in('body', 'both')}, {loop}}}"
    layer = "body={kind='torch', module='modules.py:mlp', input='both', options.inputs=20}"
    theirs = f"network.layers={{{layer}, {loop}}}"
    check_same_updates("ppo.toml", [*PPO, "algorithm.sequence=4"], ours, theirs, {"body": "body"})


def critics(actor_heads):
    critic = "kind='torch', module='modules.py:Critic', input=['observation', 'action']"
    heads = f"c={{{critic}}}, q1.input='c', q2.input='c', {actor_heads}"
    return body("mlp", ", options.inputs=3", heads)


@pytest.mark.parametrize(
    ("config", "assignments"),
    [
        ("a3c.toml", [*SHORT, "sync.workers=2", body("Noisy")]),
        ("impala.toml", [*SHORT, body("Noisy")]),
        ("pqn.toml", [*SHORT, body("Noisy", heads="q.input='body'")]),
        ("td3.toml", [*REPLAY, critics("policy.input='body'")]),
    ],
)
def test_it_trains_under_other_algorithms_and_sync_strategies(config, assignments):
    train("start", config, *assignments, "optimizer.lr=0")
    train(RUN, config, *assignments)
    start, end = weights_of("start"), weights_of(RUN)
    matrices = [name for name in end if name.startswith(("body.", "c.")) and end[name].ndim == 2]
    assert matrices
    assert all((end[name] != start[name]).any() for name in matrices)


def test_a_sweep_varies_its_options():
    widths = (
        "sweep={seeds=1, confirm_seeds=0, parameters.'network.layers.body.options.width'=[3, 5]}"
    )
    rltrain("sweep", "ppo", "--out", "sweep", *sets(*PPO, body("mlp"), widths))
    runs = sorted(Path("sweep/trials").glob("*/seed-?"))
    assert [weights_of(run)["body.0.bias"].size for run in runs] == [3, 5]


def test_buffers_follow_training_passes_alone_and_frozen_parameters_stay():
    train("start", "ppo.toml", *PPO, body("Noisy", ", frozen=true"))
    results = train(RUN, "ppo.toml", *PPO, body("Noisy"), "optimizer.weight_decay=0.1")
    start, end = weights_of("start"), weights_of(RUN)
    assert "body.floor" not in end
    assert start["body.norm.num_batches_tracked"] == 0
    assert end["body.norm.num_batches_tracked"] == results["updates"]
    assert (start["body.norm.running_var"] == 1).all()
    assert (end["body.norm.running_var"] < 0.5).all()
    assert end["body.gain"] != start["body.gain"] == 1
    np.testing.assert_array_equal(end["body.fixed"], start["body.fixed"])

    # Acting is the module in eval mode, with these weights.
    from modules import Noisy

    module, observation = Noisy().eval(), np.float32([0.1, -0.2, 0.05, 0.3])
    module(torch.zeros(1, 4))
    policy = package.load(RUN / LAST, trust=True)
    state = {name: torch.as_tensor(array) for name, array in policy.state_dict().items()}
    own = {name.removeprefix("body."): tensor for name, tensor in state.items()}
    module.load_state_dict(own, strict=False)
    value = (
        module(torch.as_tensor(observation)[None]) @ state["value.weight"].T + state["value.bias"]
    )
    assert policy.value(observation) == pytest.approx(value.item(), abs=1e-5)


def test_a_killed_run_with_batch_norm_and_dropout_resumes_to_the_same_bits(start):
    assignments = [*PPO, body("Noisy"), "run.steps=20000", "eval.every=1000"]
    train("whole", "ppo.toml", *assignments)
    words = ["run", CONFIGS / "ppo.toml", "--out", RUN, "--resume", *sets(*assignments)]
    process = start(*words)
    wait_for((RUN / LAST).exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert results_of(RUN)["steps"] < 20000
    rltrain(*words)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize(
    ("fault", "mode", "message"),
    [
        ("raises", "training", 'raise KeyError("no such thing")'),
        ("raises", "acting", 'modules.py", line'),
        ("shape", "training", "returned shape (64, 3) for (64, 4), and not (64, 8)"),
        ("nan", "acting", "returned NaN or infinity, first from 'last' (Identity)"),
        ("gradient", "training", "has a gradient that is NaN or infinite"),
        ("dies", "training", "exited with status 3"),
    ],
)
def test_a_fault_ends_the_run_with_its_cause_and_a_checkpoint(fault, mode, message):
    assignments = [*PPO, body("Faulty", f", options.mode='{mode}'"), "run.steps=2048"]
    words = ["run", CONFIGS / "ppo.toml", "--out", RUN, *sets(*assignments)]
    errors = rltrain(*words, status=1, env={**os.environ, "FAULT": fault}).stderr
    assert "layer 'body' (modules.py:Faulty) failed" in errors
    assert message in errors
    failed = results_of(RUN)
    assert failed["status"] == "failed"
    assert rltrain_json("inspect", RUN / LAST)["step"] == failed["steps"] > 0
    if fault == "raises":
        assert "its episodes restart" in rltrain("resume", RUN).stderr
        assert results_of(RUN)["status"] == "completed"


def test_a_replay_survives_a_fault():
    assignments = [*REPLAY, "run.steps=200", "algorithm={rollout=1, updates=1}"]
    assignments.append(body("Faulty", heads="q.input='body'"))
    words = ["run", CONFIGS / "dqn.toml", "--out", RUN, *sets(*assignments)]
    rltrain(*words, status=1, env={**os.environ, "FAULT": "raises"})
    assert any("replay" in name for name in tensors_of(RUN / LAST))
    assert rltrain_json("resume", RUN)["steps"] == 200


def test_a_checkpoint_runs_no_module_without_trust():
    train(RUN, "ppo.toml", *PPO, body("mlp"))
    Path("imported").unlink()
    assert "eval --trust" in rltrain("eval", "--checkpoint", RUN, status=2).stderr
    with pytest.raises(package.UsageError, match="trust=True"):
        package.load(RUN)
    refused = rltrain("export", "--checkpoint", RUN, "--out", "p.onnx", status=2).stderr
    assert "cannot hold layer 'body'" in refused
    Path("next.toml").write_text(
        f"run.init_from = '{RUN}'\nenv.id = 'CartPole-v1'\nalgorithm.kind = 'ppo'"
    )
    assert "torch layer 'body'" in rltrain("run", "next.toml", status=2).stderr
    assert rltrain_json("inspect", RUN / LAST)["parameters"] == 403
    assert not Path("imported").exists()
    scored = rltrain_json("eval", "--checkpoint", RUN, "--trust")
    assert scored["metrics"]["return"] > 0


def test_an_opponent_runs_no_module_without_trust():
    game = [*PPO, "env.id=TicTacToe-v0", "eval.opponent=random"]
    train("rival", "ppo.toml", *game, body("Faulty"))
    unused = body("Faulty", heads="policy.input='observation', value.input='observation'")
    train(RUN, "ppo.toml", *game, unused, "eval.opponent=rival")
    Path("imported").unlink()
    assert "eval --trust" in rltrain("eval", "--checkpoint", RUN, status=2).stderr
    assert not Path("imported").exists()


def test_a_checkpoint_fits_reordered_code_and_refuses_other_tensors():
    def write(*names):
        layers = "".join(f"        self.{name} = nn.Linear(4, 4)\n" for name in names)
        forward = "    def forward(self, x):\n        return self.a(self.b(x).tanh())\n"
        start = "from torch import nn\nclass Two(nn.Module):\n    def __init__(self):\n"
        Path("modules.py").write_text(f"{start}        super().__init__()\n{layers}{forward}")
        shutil.rmtree("__pycache__", ignore_errors=True)

    write("a", "b")
    train(RUN, "ppo.toml", *PPO, body("Two"))
    before = package.load(RUN, trust=True).value(np.ones(4))
    write("b", "a")
    assert package.load(RUN, trust=True).value(np.ones(4)) == before
    write("a", "b", "c")
    errors = rltrain("eval", "--checkpoint", RUN, "--trust", status=1).stderr
    assert "has nothing where the code has the parameter c.bias of shape [4]" in errors


def test_a_module_that_only_the_critic_reads_is_no_obstacle_to_an_export():
    train(
        RUN, "ppo.toml", *PPO, body("mlp", heads="policy.input='observation', value.input='body'")
    )
    rltrain("export", "--checkpoint", RUN, "--out", "policy.c")


def test_a_stable_baselines3_extractor_needs_no_change():
    module = "stable_baselines3.common.torch_layers:CombinedExtractor"
    parts = "['observation.jobs', 'observation.time']"
    layer = f"body={{kind='torch', module='{module}', input={parts}}}"
    env = f"env={{kind='gymnasium', id='set_envs:Pick', path=['{SUPPORT}']}}"
    train(RUN, "ppo.toml", *PPO, env, f"network.layers={{{layer}, {HEADS}}}")
    assert weights_of(RUN)["value.weight"].shape == (1, 19)


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ([body("mpl")], "did you mean 'mlp'?"),
        ([body("mlp", ", options.depth=2")], "does not take these options"),
        ([body("mlp"), "network.backend=torch"], "a torch layer cannot be used with"),
        ([body("mlp"), "network.python=nowhere"], "there is no Python at 'nowhere'"),
    ],
)
def test_a_mistake_is_refused_before_the_first_step(assignments, message):
    assert message in rltrain("run", "ppo", "--out", RUN, *sets(*assignments), status=2).stderr


def test_a_state_dict_starts_a_run_as_its_checkpoint_does():
    keys = [*PPO, "env={normalize_observations=true, normalize_rewards=true}"]
    train("first", "ppo.toml", *keys)
    save_file(package.load(Path("first") / LAST).state_dict(), "plain.safetensors")
    train("a", "ppo.toml", *keys, f"run.init_from=first/{LAST}")
    train("b", "ppo.toml", *keys, "run.init_from=plain.safetensors")
    assert fingerprint(Path("a")) == fingerprint(Path("b"))
    words = sets(*PPO, "run.init_from=plain.safetensors")
    assert "needs env.normalize_observations" in rltrain("run", "ppo", *words, status=2).stderr


def test_a_plain_file_may_be_partial_and_of_any_float_type():
    weight = torch.arange(128).reshape(2, 64).bfloat16()
    tensors = {"params.policy.weight": weight, "spare": torch.tensor([-torch.inf])}
    save_torch_file(tensors, "plain.safetensors", {"format": "pt"})
    words = ["run", "ppo", *sets(*PPO, "run.init_from=plain.safetensors", "optimizer.lr=0")]
    warnings = rltrain(*words, "--out", RUN).stderr
    assert "start afresh" in warnings and "no use for run.init_from's spare" in warnings
    np.testing.assert_array_equal(weights_of(RUN)["policy.weight"], weight.float())
    for tensor, message in [
        (weight.T.contiguous(), "has shape [64, 2]"),
        (weight / 0, "not finite"),
    ]:
        save_torch_file({"policy.weight": tensor}, "plain.safetensors")
        assert message in rltrain(*words, status=2).stderr
