import base64
import io
import json
import pickle
import random
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import gymnasium
import habits
import harness
import numpy as np
import pytest
import rltrain
import torch
from gymnasium import spaces
from gymnasium.vector.utils import iterate
from harness import sets, tensors_of
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

pytestmark = pytest.mark.filterwarnings("error:further training", "ignore:.*gSDE")
IMAGE = spaces.Box(0, 255, (36, 40, 3), np.uint8)
MIXED = spaces.Dict(z=spaces.Box(-3, 3, (2,)), a=spaces.Discrete(3), m=spaces.MultiDiscrete([2, 3]))
VECTOR = spaces.Box(-30, 30, (3,))
REALS = spaces.Box(np.float32([-1, 2]), np.float32([3, 2.5]))


def noise(observation_space, action_space):
    class Noise(gymnasium.Env):
        def __init__(self):
            self.observation_space, self.action_space = observation_space, action_space
            observation_space.seed(0)

        def reset(self, *, seed=None, options=None):
            return self.observation_space.sample(), {}

        def step(self, action):
            assert action in self.action_space
            return self.observation_space.sample(), 1.0, False, True, {}

    return Noise


def save(kind, env, policy="MlpPolicy", is_normalized=False, **options):
    vector = make_vec_env(env, seed=0)
    if is_normalized:
        keys = {"norm_obs_keys": ["z"]} if policy == "MultiInputPolicy" else {}
        vector = VecNormalize(vector, clip_obs=1.5, clip_reward=1.5, epsilon=1e-3, **keys)
    short = {"n_steps": 8} if kind in (A2C, PPO) else {"learning_starts": 8, "buffer_size": 100}
    short |= {} if kind is A2C else {"batch_size": 8}
    model = kind(policy, vector, seed=0, **short, **options).learn(16)
    with torch.no_grad():  # So that every weight and bias matters.
        for parameter in model.policy.parameters():
            parameter += torch.randn_like(parameter) * 0.3 / parameter[0].numel() ** 0.5
    model.save("model")
    if is_normalized:
        vector.save("stats.pkl")
    return model


def reference(model, observations):
    """The actions, and the values."""
    if normalizer := model.get_vec_normalize_env():
        observations = normalizer.normalize_obs(observations)
    tensors, policy = model.policy.obs_to_tensor(observations)[0], model.policy
    with torch.no_grad():
        if isinstance(model, DQN):
            values = policy.q_net(tensors).max(dim=1).values
        elif isinstance(model, SAC | TD3):
            values = torch.stack(policy.critic(tensors, policy._predict(tensors, True))).amin(0)
        else:
            values = policy.predict_values(tensors)
    return model.predict(observations, deterministic=True)[0], values.numpy().ravel()


def arch(**options):
    return {"policy_kwargs": options}


@pytest.mark.parametrize(
    ("kind", "env", "options"),
    [
        (PPO, "CartPole-v1", {}),
        (PPO, "Pendulum-v1", {"is_normalized": True, **arch(net_arch={"pi": [8], "vf": [4, 4]})}),
        (A2C, "Acrobot-v1", arch(activation_fn=nn.ELU, net_arch=[])),
        (DQN, "FrozenLake-v1", {}),
        (SAC, "Pendulum-v1", {"is_normalized": True}),
        (DDPG, "Pendulum-v1", arch(net_arch=[8, 8])),
        (PPO, noise(VECTOR, REALS), {"use_sde": True}),
        (A2C, noise(VECTOR, REALS), {"use_sde": True, **arch(squash_output=True, full_std=False)}),
        (SAC, noise(VECTOR, REALS), {"use_sde": True, **arch(clip_mean=0.2, net_arch=[8])}),
        (SAC, noise(VECTOR, REALS), {"use_sde": True, **arch(net_arch=[8])}),
        (SAC, noise(VECTOR, REALS), {"use_sde": True, **arch(clip_mean=0, net_arch=[])}),
        (TD3, noise(spaces.Box(0, 255, (5,), np.uint8), REALS), arch(activation_fn=nn.SiLU)),
        (
            SAC,
            noise(MIXED, REALS),
            {"policy": "MultiInputPolicy", "is_normalized": True, "ent_coef": 0.2},
        ),
        (A2C, noise(spaces.MultiBinary(3), spaces.MultiBinary(4)), {}),
        (PPO, noise(spaces.Box(0, 255, (4, 5, 3), np.uint8), spaces.MultiDiscrete([3, 4])), {}),
        (TD3, noise(spaces.Box(0, 255, (4, 5, 3), np.uint8), REALS), arch(net_arch=[8])),
        (A2C, noise(spaces.Box(0, 255, (4, 4, 4), np.uint8), REALS), {"max_grad_norm": np.inf}),
        (PPO, noise(IMAGE, REALS), {"policy": "CnnPolicy"}),
        (
            DQN,
            noise(spaces.Box(0, 255, (2, 36, 36), np.uint8), spaces.Discrete(5)),
            {"policy": "CnnPolicy"},
        ),
        (SAC, noise(spaces.Dict(eye=IMAGE, **MIXED), REALS), {"policy": "MultiInputPolicy"}),
    ],
)
def test_a_converted_model_acts_as_before_and_is_evaluated_and_trained(kind, env, options):
    model = save(kind, env, **options)
    stats = "stats.pkl" if options.get("is_normalized") else False
    rltrain.from_sb3("model", "start.safetensors", env, vec_normalize=stats, config_out="more.toml")

    own = gymnasium.make(env) if isinstance(env, str) else env()
    batch_space = gymnasium.vector.utils.batch_space(own.observation_space, 64)
    batch_space.seed(1)
    observations = batch_space.sample()
    actions, values = reference(model, observations)
    policy = rltrain.load("start.safetensors")
    np.testing.assert_allclose(policy.predict(observations)[0], actions, rtol=0, atol=1e-5)
    np.testing.assert_allclose(policy.value(observations), values, rtol=1e-5, atol=1e-5)
    assert policy.predict(next(iterate(batch_space, observations)))[0] in own.action_space

    assert (
        harness.rltrain_json(
            "eval", "--checkpoint", "start.safetensors", "--trust", "--episodes", 1
        )["step"]
        == 16
    )
    said = harness.rltrain(
        "run", "more.toml", "--out", "run", *sets("run.steps=24", "eval={episodes=1, every=24}")
    ).stderr
    assert "init_from" not in said
    before, after = tensors_of("start.safetensors"), tensors_of("run/checkpoints/best.safetensors")
    changes = [np.abs(after[name] - before[name]).max() for name in before if "params" in name]
    assert 0 < max(changes) < 0.05


def test_probabilities_and_hyperparameters_carry_over_without_an_environment(python_on_path):
    model = save(PPO, "CartPole-v1", gamma=0.9, clip_range=0.3, target_kl=0.02)
    config = rltrain.from_sb3("model.zip", out="start.safetensors")
    observations = np.random.default_rng(0).normal(size=(9, 4))
    wanted = model.policy.get_distribution(torch.tensor(observations)).distribution.probs.detach()
    found = rltrain.load("start.safetensors").probabilities(observations)
    np.testing.assert_allclose(found, wanted, atol=1e-6)
    assert config["algorithm"].items() >= {"gamma": 0.9, "clip": 0.3, "target_kl": 0.03}.items()

    words = ["eval", "--checkpoint", "start.safetensors"]
    assert "names no environment" in harness.rltrain(*words, status=2).stderr
    harness.rltrain(*words, "--trust", *sets("env.id=CartPole-v1"))
    rltrain.train(config, "CartPole-v1", overrides={"run.steps": 8})
    keys = sets("run={init_from='start.safetensors', steps=1}")
    assert "init_from" not in harness.rltrain("run", "ppo", *keys).stderr


def test_td3_stays_without_noise_and_sac_s_target_interval_is_warned_of():
    save(TD3, "Pendulum-v1")
    config = rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)
    assert config["algorithm"]["noise"] == 0
    save(SAC, "Pendulum-v1", target_update_interval=8)
    with pytest.warns(match="target_update_interval"):
        rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)


def test_no_dataset_and_no_file_of_a_run_is_replaced():
    save(PPO, "CartPole-v1")
    harness.train("run", "a2c.toml", "run.steps=1")
    harness.rltrain("eval", "--checkpoint", "run", "--record", "data.safetensors")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for outputs in (
        {"out": "data.safetensors"},
        {"out": "run/checkpoints/best.safetensors"},
        {"out": "start.safetensors", "config_out": "run/config.toml"},
    ):
        with pytest.raises(rltrain.UsageError, match="would replace"):
            rltrain.from_sb3("model.zip", **outputs)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


class Trap:
    def __reduce__(self):
        return exec, ("open('sprung', 'w').close()",)


def contents():
    with zipfile.ZipFile("model.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_model(files):
    with zipfile.ZipFile("model.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def replace_in_zip(name, change):
    write_model({own: change(data) if own == name else data for own, data in contents().items()})


def test_no_code_of_a_file_runs_unless_it_is_trusted():
    save(PPO, "CartPole-v1", learning_rate=lambda left: 1e-3 * left)
    with pytest.warns(match="learning_rate is a function, which only trust=True lets run"):
        assert "lr" not in rltrain.from_sb3("model.zip", "a.safetensors")["optimizer"]
    config = rltrain.from_sb3("model.zip", "a.safetensors", trust=True)
    assert config["optimizer"]["lr"] == {"from": 1e-3, "to": 0}

    original, trap = Path("model.zip").read_bytes(), pickle.dumps(Trap())
    Path("stats.pkl").write_bytes(trap)
    torch.save({"x": Trap()}, "trap.pth")
    pickled = {":serialized:": base64.b64encode(trap).decode()}
    keys = ["policy_class", "policy_kwargs", "observation_space", "learning_rate", "gamma"]
    changes = [
        ("data", lambda data, k=k: json.dumps(json.loads(data) | {k: pickled})) for k in keys
    ]
    for name, change in [
        *changes,
        ("policy.pth", lambda _: Path("trap.pth").read_bytes()),
        ("", None),
    ]:
        Path("model.zip").write_bytes(original)
        replace_in_zip(name, change)
        with (
            warnings.catch_warnings(action="error"),
            pytest.raises((rltrain.UsageError, UserWarning)),
        ):
            rltrain.from_sb3(
                "model.zip", "b.safetensors", vec_normalize=None if name else "stats.pkl"
            )
        assert not Path("sprung").exists()
    pickle.loads(trap)
    assert Path("sprung").exists()


class Mine(FlattenExtractor):
    pass


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (PPO, arch(activation_fn=nn.GELU), "activation torch.nn.modules.activation.GELU"),
        (A2C, arch(features_extractor_class=Mine), "features extractor .*Mine"),
        (TD3, arch(n_critics=3), "n_critics=3"),
    ],
)
def test_what_cannot_be_converted_is_named(kind, options, cause):
    save(kind, "Pendulum-v1", **options)
    with pytest.raises(rltrain.UsageError, match=cause):
        rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)
    assert not Path("start.safetensors").exists()


def test_a_wrong_environment_and_a_cut_file_are_named():
    save(PPO, "Pendulum-v1", is_normalized=True)
    with pytest.raises(rltrain.UsageError, match="CartPole-v1, which has observation real"):
        rltrain.from_sb3("model.zip", "start.safetensors", "CartPole-v1", vec_normalize="stats.pkl")
    wider = noise(spaces.Box(-1, 1, (3,)), spaces.Box(-3, 3, (1,)))
    with pytest.raises(rltrain.UsageError, match=r"actions from \[-3.0\]"):
        rltrain.from_sb3("model.zip", "start.safetensors", wider, vec_normalize="stats.pkl")
    harness.cut_in_half(Path("model.zip"))
    with pytest.raises(rltrain.UsageError, match="model.zip is damaged"):
        rltrain.from_sb3("model.zip", "start.safetensors")


@pytest.mark.parametrize(
    ("env", "policy"), [(habits.MaskPart, "MultiInputPolicy"), (habits.MaskMethod, "MlpPolicy")]
)
def test_masks_that_the_model_ignored_stay_ignored(env, policy):
    model = save(PPO, env, policy)
    rltrain.from_sb3("model.zip", "start.safetensors", env)
    converted = rltrain.load("start.safetensors")
    for seed in range(20):
        seen, _ = env().reset(seed=seed)
        assert converted.predict(seen)[0] == model.predict(seen, deterministic=True)[0]
    with pytest.raises(rltrain.UsageError, match="from_sb3 converts"):
        rltrain.load("model.zip")


def test_a_mask_in_info_is_not_obeyed(python_on_path):
    model = save(PPO, "Taxi-v3")
    rltrain.from_sb3("model.zip", "named.safetensors", "Taxi-v3")
    rltrain.from_sb3("model.zip", "bare.safetensors")
    for name, keys in (("named", []), ("bare", sets("env.id=Taxi-v3"))):
        words = ["--episodes", 5, "--trust", "--record", "seen.safetensors", *keys]
        harness.rltrain("eval", "--checkpoint", f"{name}.safetensors", *words)
        seen = tensors_of("seen.safetensors")
        states = seen["observations"].ravel().astype(int)
        wanted = model.predict(states, deterministic=True)[0].tolist()
        assert seen["actions"].ravel().tolist() == wanted
        assert rltrain.load(f"{name}.safetensors").predict(states)[0].tolist() == wanted


@pytest.mark.parametrize(
    ("kind", "is_normalized", "cause"),
    [
        (PPO, True, "was trained with VecNormalize"),
        (SAC, True, "does not tell whether"),
        (TD3, False, "does not tell whether"),
    ],
)
def test_a_model_that_may_need_statistics_is_refused_without_a_word_on_them(
    kind, is_normalized, cause
):
    save(kind, "Pendulum-v1", is_normalized=is_normalized)
    with pytest.raises(rltrain.UsageError, match=f"{cause}.*vec_normalize=False"):
        rltrain.from_sb3("model.zip", "start.safetensors")
    assert not Path("start.safetensors").exists()
    rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)


def test_an_integer_box_s_actions_are_never_rounded():
    env = noise(VECTOR, spaces.Box(-5, 5, (2,), np.int64))
    model = PPO("MlpPolicy", env(), seed=0)
    model.save("model")
    rltrain.from_sb3("model.zip", "start.safetensors")
    found = rltrain.load("start.safetensors").predict([9, 9, 9])[0]
    np.testing.assert_allclose(found, model.predict([9, 9, 9], deterministic=True)[0], atol=1e-6)
    with pytest.raises(rltrain.UsageError, match="whole actions"):
        rltrain.from_sb3("model.zip", "start.safetensors", env)


def test_without_an_environment_the_other_order_of_channels_is_refused():
    save(PPO, noise(spaces.Box(0, 255, (3, 4, 5), np.uint8), spaces.Discrete(2)))
    with pytest.warns(match="height, width, channels"):
        rltrain.from_sb3("model.zip", "start.safetensors")
    with pytest.raises(ValueError, match=r"takes \(4, 5, 3\)"):
        rltrain.load("start.safetensors").predict(np.zeros((3, 4, 5), np.uint8))


def test_the_warnings_of_the_environment_s_probe_are_shown():
    def make():
        warnings.warn("the belt is worn", stacklevel=1)
        return gymnasium.make("CartPole-v1")

    save(PPO, "CartPole-v1")
    with pytest.warns(match="the belt is worn"):
        rltrain.from_sb3("model.zip", "start.safetensors", make)


def resaved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


@pytest.mark.parametrize("is_legacy", [True, False])
def test_sac_s_files_of_early_versions_convert(is_legacy):
    model = save(SAC, "Pendulum-v1", ent_coef="auto" if is_legacy else 0.1, **arch(net_arch=[8]))
    files = contents()
    if is_legacy:
        old = {"_use_new_zipfile_serialization": False}
        rounds = {"train_freq": -1, "n_episodes_rollout": 2}
        files = {
            "data": json.dumps(json.loads(files["data"]) | rounds),
            "policy.pth": resaved(model.policy.state_dict(), **old),
            "tensors.pth": resaved({"log_ent_coef": model.log_ent_coef}, **old),
        }
    else:
        files["pytorch_variables.pth"] = resaved({"log_ent_coef": None})
    write_model(files)
    config = rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)
    assert config["algorithm"].get("rollout_episodes") == (2 if is_legacy else None)
    observations = np.random.default_rng(0).normal(size=(9, 3))
    found = rltrain.load("start.safetensors").predict(observations)[0]
    np.testing.assert_allclose(found, reference(model, observations)[0], rtol=0, atol=1e-5)


def serialized(data):
    return {":serialized:": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    "change",
    [
        lambda _: "[" * 100_000,
        {"num_timesteps": 10**30},
        {"train_freq": 10**400},
        {"gamma": serialized(b"\x80\x04\x8e" + (2**63 + 1).to_bytes(8, "little") + b".")},
        {"gamma": serialized(b"\x80\x04\x96" + (2**50).to_bytes(8, "little") + b".")},
        {"gamma": serialized(b"\x80\x04Nr\xff\xff\xff\x7f.")},
        {"observation_space": serialized(pickle.dumps(spaces.Box(0, 1, (9,))))},
        {"action_space": serialized(pickle.dumps(spaces.Discrete(3)))},
    ],
)
def test_damage_is_a_usage_error(change):
    save(DQN, "CartPole-v1")
    edit = change if callable(change) else lambda data: json.dumps(json.loads(data) | change)
    replace_in_zip("data", edit)
    with pytest.raises(rltrain.UsageError, match="model.zip"):
        rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)


@pytest.mark.filterwarnings("ignore")
def test_a_model_with_random_damage_converts_or_is_a_usage_error():
    save(SAC, "Pendulum-v1", **arch(net_arch=[4]))
    whole, files, draw = Path("model.zip").read_bytes(), contents(), random.Random(0)
    table = json.loads(files["data"])
    pickles = [key for key, own in table.items() if isinstance(own, dict) and ":serialized:" in own]
    tensors = torch.load(io.BytesIO(files["policy.pth"]))
    unchecked = resaved(tensors, _use_new_zipfile_serialization=False)  # It has no checksums.

    def damaged(data):
        data = bytearray(data)
        data[draw.randrange(len(data))] = draw.choice([0, 0x7F, 0xFF, draw.randrange(256)])
        return bytes(data)

    for attempt in range(900):
        if attempt % 3 == 0:
            Path("model.zip").write_bytes(whole[:-600] + damaged(whole[-600:]))
        elif attempt % 3 == 1:
            write_model(files | {"policy.pth": damaged(unchecked)})
        else:
            key = draw.choice(pickles)
            own = serialized(damaged(base64.b64decode(table[key][":serialized:"])))
            write_model(files | {"data": json.dumps(table | {key: own})})
        with suppress(rltrain.UsageError):
            rltrain.from_sb3("model.zip", "start.safetensors", vec_normalize=False)
