"""[algorithm.auxiliary.NAME]. Their gradients are checked in tests/algo/update_test.cpp."""

from pathlib import Path

import pytest
from harness import SUPPORT, metrics_of, rltrain, rltrain_json, sets, tensors_of

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
COMMAND = ["run", "dial.toml", "--out", RUN]


@pytest.fixture(autouse=True)
def dial(in_scratch_directory):
    Path("dial.toml").write_text(
        f"""run.steps = 4000
        env = {{ kind = "gymnasium", id = "goal_envs:Dial", path = ["{SUPPORT}"], count = 4 }}
        network.hidden = [32]
        optimizer.lr = 1e-2
        eval = {{ every = 1e6, episodes = 2 }}
        log.every = 500
        [algorithm]
        kind = "ppo"
        rollout = 16
        [algorithm.auxiliary]
        pair = {{ target = "info.of.x", size = 2 }}
        sign = {{ target = "info.sign", loss = "cross_entropy", size = 2 }}
        paid = {{ target = "reward" }}
        colour = {{ target = "next_observation.colour", loss = "cross_entropy" }}"""
    )


@pytest.mark.parametrize(
    "assignments",
    [
        [],
        ["env.frame_stack=2", "network.backend=torch", "algorithm.epochs=4"],
        ["env={id='goal_envs:dial_vector', vector=true}"],
        ["algorithm={kind='dqn', rollout=1}"],
        ["algorithm={kind='dqn', rollout=1, gamma=0}"],
        ["algorithm={kind='pqn', epochs=8}", "network.memory=gru"],
    ],
)
def test_each_kind_of_target_is_learned(assignments):
    rltrain(*COMMAND, *sets(*assignments))
    first, *_, last = metrics_of(RUN)
    # Predicting the mean would give 0.83, 0.69, up to 0.25, and 1.1.
    for name, most in {"pair": 0.03, "sign": 0.15, "paid": 0.03, "colour": 0.1}.items():
        assert last[f"auxiliary_{name}"] < min(most, first[f"auxiliary_{name}"]), name
    rltrain("eval", "--checkpoint", RUN, "--trust")
    rltrain("export", "--checkpoint", RUN, "--out", "policy.onnx")


@pytest.mark.parametrize("weight", [0, 1])
def test_a_head_on_the_actor_of_td3_trains_the_actors_layers(weight):
    """The actor's own loss cannot reach `body`, since the layer above it is frozen at 0."""
    Path("own.toml").write_text(
        """env.id = "Pendulum-v1"
        run.steps = 300
        eval = { every = 300, episodes = 1 }
        algorithm = { kind = "td3", batch = 8 }
        [network.layers]
        body = { input = "observation", size = 4 }
        policy = { input = "body", gain = 0, frozen = true }
        guess = { input = "body" }
        q1.input = "action"
        q2.input = "action"
        """
    )
    head = f"algorithm.auxiliary.a={{output='guess', target='reward', weight={weight}}}"
    rltrain("run", "own.toml", "--out", RUN, *sets(head))
    saved = tensors_of(RUN / "checkpoints/last.safetensors")
    assert [saved[f"params.{name}.bias"].any() for name in ("body", "guess")] == [weight > 0] * 2


def test_a_sweep_reaches_into_a_loss():
    Path("sweep.toml").write_text(
        'extends = "dial.toml"\nrun.steps = 64\n[sweep]\nseeds = 1\nconfirm_seeds = 0\n'
        'parameters = { "algorithm.auxiliary.paid.weight" = [0.5, 2] }'
    )
    rltrain("sweep", "sweep.toml", "--out", "sweep")
    configs = (rltrain_json("inspect", p)["config"] for p in Path("sweep").glob("trials/*/*.toml"))
    assert {c["algorithm"]["auxiliary"]["paid"]["weight"] for c in configs} == {0.5, 2}


@pytest.mark.parametrize(
    ("assignment", "cause", "status"),
    [
        ("paid.target=rewards", "must be info.KEY, reward", 2),
        ("paid.target=observation.color", "did you mean 'observation.colour'?", 2),
        ("paid.loss=cross_entropy", "a reward is no choice", 2),
        ("paid.size=2", "only a target in info needs a size", 2),
        ("paid.output=value", "'value' is already an output", 2),
        ("paid.output=features", "has given to another layer", 2),
        ("colour.target=observation", "'observation.x' is not Discrete", 2),
        ("sign.size=1", "needs the number of classes", 2),
        ("target=reward", "[algorithm.auxiliary.NAME]", 2),
        ("pair.size=3", "needs 3 number(s)", 1),
        ("pair.target=info.speed", "info.speed has been in no step's info", 1),
    ],
)
def test_a_mistake_is_named(assignment, cause, status):
    done = rltrain(*COMMAND, *sets(f"algorithm.auxiliary.{assignment}"), status=status)
    assert cause in done.stderr


def test_a_native_task_has_no_info():
    done = rltrain("run", "ppo", *sets("algorithm.auxiliary.a.target=info.x"), status=2)
    assert "target in info cannot be used with a native task" in done.stderr
