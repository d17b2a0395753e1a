"""env.privileged: parts of the observation that only critics read."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import rltrain as package
from harness import SUPPORT, fingerprint, metrics_of, rltrain, sets, tensors_of, train
from replay import check_predict_and_c

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
LOTTERY = f"env={{kind='gymnasium', id='own_envs:Lottery', path=['{SUPPORT}'], count=2}}"
HIDDEN = "env.privileged=['luck']"
SHORT = "run.steps=400", "eval={every=200, episodes=2}"
OFF_POLICY = "algorithm={warmup=100, batch=8}", "network.hidden=[16]"


def run(*assignments, out=RUN, **options):
    Path("bare.toml").write_text("run.seed = 1")
    return rltrain("run", "bare.toml", "--out", out, *sets(LOTTERY, *assignments), **options)


def test_the_critic_explains_a_reward_that_only_it_can_foresee():
    def explained(out, assignment):
        run("algorithm={kind='ppo', rollout=64}", "run.steps=3000", assignment, out=out)
        return metrics_of(Path(out))[-1]["explained_variance"]

    assert (
        explained("with", HIDDEN) > 0.9 > 0.3 > explained("without", "env.observe=['aim', 'wind']")
    )


@pytest.mark.parametrize(
    "keys",
    [
        ["algorithm={kind='ppo', rollout=20}", "env.normalize_observations=true"],
        ["algorithm={kind='ppo', rollout=20}", "network={memory='gru', shared=true}"],
        ["algorithm.kind=actor_critic", "env.frame_stack=2"],
        ["algorithm.kind=sac", *OFF_POLICY],
        ["algorithm.kind=td3", *OFF_POLICY],
        ["algorithm={kind='td7', embedding=8}", *OFF_POLICY],
    ],
)
def test_it_resumes_exactly_and_acts_without_the_part(keys):
    run(HIDDEN, *SHORT, *keys, out="whole")
    run(HIDDEN, *SHORT, *keys, "run.stop_at=200")
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))
    check_predict_and_c(RUN)
    assert "luck" not in " ".join(tensors_of("seen.safetensors")) + Path("policy_.h").read_text()


def test_onnx_and_predict_take_only_what_acting_reads():
    run(HIDDEN, *SHORT, "algorithm={kind='ppo', rollout=20}", "env.normalize_observations=true")
    rltrain("export", "--checkpoint", RUN, "--out", "policy.onnx")
    seen = {"aim": np.float32([[0.3, -0.2]]), "wind": np.float32([[0.7]])}
    session = onnxruntime.InferenceSession("policy.onnx")
    (action,) = session.run(None, {f"observation.{key}": value for key, value in seen.items()})
    policy = package.load(RUN)
    np.testing.assert_allclose(policy.predict(seen)[0], action, atol=1e-6)
    assert (policy.predict(seen | {"luck": np.ones((1, 1))})[0] == policy.predict(seen)[0]).all()
    with pytest.raises(package.UsageError, match="privileged"):
        policy.value(seen)


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("env.privileged=['lock']", "did you mean 'luck'"),
        ("env.privileged=['aim', 'luck', 'wind']", "nothing to observe"),
        ("network.layers={policy.input='state', value.input='state'}", "cannot depend on 'state'"),
        ("network.layers={policy.input='observation', value.input='observation'}", "no critic"),
    ],
)
def test_a_mistake_is_named(assignment, cause):
    assert cause in run(HIDDEN, "algorithm.kind=ppo", assignment, status=2).stderr


def test_it_needs_parts_and_a_critic():
    assert "make it a Dict" in train_error("ppo.toml", HIDDEN)
    goal = "env={id='BitFlip-v0', privileged=['achieved_goal']}"
    assert "no critic reads" in train_error("dqn.toml", goal)
    assert "a goal in env.privileged" in train_error("dqn.toml", goal, "algorithm.hindsight=4")
    assert train(RUN, "ppo.toml", goal, "run.steps=100")["status"] == "completed"


def train_error(config, *assignments):
    return rltrain("run", config.removesuffix(".toml"), *sets(*assignments), status=2).stderr
