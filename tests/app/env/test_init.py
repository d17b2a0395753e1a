"""`rltrain init`. experiments/init.py trains its configs on larger tasks."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from harness import ROOT, SUPPORT, rltrain, rltrain_json, sets
from own_project import RUN, with_own_envs  # noqa: F401


def init(name, *words, out="new.toml"):
    """Returns the config, having checked that each choice in it has a reason."""
    rltrain("init", name, "--out", out, *words)
    text = Path(out).read_text()
    names = ("#", "[", 'kind = "gym', 'kind = "plug', "id =", "library =", "options.model =")
    assert all("  # " in line for line in text.splitlines() if line and not line.startswith(names))
    assert len(text.splitlines()) < 40
    return tomllib.loads(text)


def resolved(config="new.toml"):
    return rltrain_json("inspect", config)["config"]


def holdout(*assignments, config="new.toml"):
    return rltrain_json("run", config, "--out", RUN, *sets(*assignments))["best"]["holdout"]


def test_text_is_left_out_and_small_codes_are_read_as_numbers():
    env = init("own_envs:Talkative")["env"]
    assert (env["observe"], env["bytes_as_floats"]) == (["grid", "inner.heading"], True)
    assert "mission (Text)" in Path("new.toml").read_text()
    assert holdout("run.steps=2e4", "eval.every=2e4")["return"] == 1


def test_lopsided_hybrid_actions_large_values_and_endless_episodes_are_all_met():
    config = init("own_envs.py:Kiln")
    wanted = {"rescale_actions": True, "normalize_observations": True, "normalize_rewards": True}
    assert wanted.items() <= resolved()["env"].items()
    assert "If episodes never end, set env.time_limit" in Path("new.toml").read_text()
    assert config["algorithm"]["kind"] == "ppo"
    short = "run.steps=6e4", "eval={every=6e4, episodes=1}", "env.time_limit=10"
    assert holdout(*short)["return"] > -300  # Random actions get -1,900.


def test_a_picture_stays_bytes_and_a_large_one_gets_a_cnn():
    config = init("Catch-v0", *sets("env.options.size=20"))
    assert "bytes_as_floats" not in config["env"] and config["network"]["hidden"] == []
    assert config["env"]["options"] == {"size": 20} and "extends" not in config
    small = init("Catch-v0", *sets("env.options.size=10"), out="small.toml")
    assert "bytes_as_floats" not in small["env"] and small["extends"] == "cheap-steps"


def test_only_cheap_steps_get_the_recipe_and_it_learns():
    assert init("CartPole-v1")["extends"] == "cheap-steps"
    assert holdout("run.steps=2e5")["return"] > 475
    assert "extends" not in init("Humanoid-v5", out="slow.toml")


@pytest.mark.parametrize(
    ("task", "kind", "recipe"),
    [("Pendulum-v1", "sac", "costly-steps"), ("CartPole-v1", "dqn", "costly-steps-discrete")],
)
def test_slow_steps_get_the_costly_recipe(task, kind, recipe):
    config = init("own_envs:slow", *sets(f"env.options.task={task}"))
    assert (config["extends"], config["algorithm"]["kind"]) == (recipe, kind)
    assert "return" in holdout("run.steps=60", "algorithm.warmup=50", "eval={every=60, episodes=1}")


@pytest.mark.parametrize(
    ("words", "kind", "hindsight"),
    [
        (["BitFlip-v0", *sets("env.options.bits=40")], "dqn", 4),
        (["BitFlip-v0", *sets("env.options.bits=4")], "ppo", None),  # Random play finds these.
        (["goal_envs:Reach", "--algorithm=td7", *sets(f"env.path=['{SUPPORT}']")], "td7", 4),
    ],
)
def test_goals_get_hindsight(words, kind, hindsight):
    algorithm = init(*words)["algorithm"]
    assert (algorithm["kind"], algorithm.get("hindsight")) == (kind, hindsight)


def test_goals_that_cannot_be_relabelled_are_explained():
    config = init("goal_envs:NoMethod", "--algorithm=sac", *sets(f"env.path=['{SUPPORT}']"))
    assert "hindsight" not in config["algorithm"]
    assert "cannot use hindsight" in (text := Path("new.toml").read_text())
    assert "compute_reward" in text


def test_the_recipe_gives_way_to_a_graph():
    layers = [
        f"network.layers.{head}={{kind='dense', input='observation'}}"
        for head in ("policy", "value")
    ]
    init("CartPole-v1", *sets(*layers))
    assert resolved()["network"]["memory"] == "none"
    assert "return" in holdout("run.steps=5000")


@pytest.mark.parametrize("source", ["cheap-steps", "ppo"])
def test_a_checkpoints_network_and_normalisers_are_kept(source):
    settings = sets("env.id=CartPole-v1", "run.steps=5000", "network.hidden=[24]")
    before = rltrain_json("run", source, "--out", "source", *settings)["config"]
    init("CartPole-v1", *sets("run.init_from=source"))
    done = rltrain("run", "new.toml", "--out", RUN, *sets("run.steps=5000"))
    assert "init_from" not in done.stderr
    assert resolved()["network"] == before["network"]


def test_a_vector_environment_is_recognised():
    for number, name in enumerate(["own_envs:Bandits", "own_envs:counters"]):
        assert init(name, out=f"{number}.toml")["env"]["vector"] is True
    assert "masks actions" in Path("1.toml").read_text()
    assert "has a teacher" in Path("0.toml").read_text()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Pendulum-v1", "sac"),
        ("Pendulum-v1", "td3"),
        ("CartPole-v1", "dqn"),
        ("Acrobot-v1", "actor_critic"),
    ],
)
def test_any_algorithm_can_be_asked_for(name, kind):
    assert init(name, "--algorithm", kind)["algorithm"]["kind"] == kind
    assert "return" in holdout("run.steps=200", "eval={every=200, episodes=1}")


def test_files_are_named_from_the_configs_own_directory():
    Path("configs").mkdir()
    shutil.copy(ROOT / "examples/mujoco/arm.xml", ".")
    flags = ["-shared", "-fPIC", "-I", ROOT / "include", ROOT / "examples/c/corridor.c"]
    subprocess.run(["cc", *flags, "-o", "corridor.so"], check=True)
    for number, name in enumerate(["arm.xml", "corridor.so", "own_envs.py:Shop"]):
        config = Path(f"configs/{number}.toml")
        init(name, out=config)
        assert f'"../{name}"' in config.read_text()
        rltrain("inspect", config.absolute(), cwd="/")
    assert "site.tip.position" in Path("configs/0.toml").read_text()


def test_without_out_the_config_is_all_of_stdout():
    config = tomllib.loads(rltrain("init", "cartpole-v1", *sets("run.seed=7")).stdout)
    assert config["run"]["seed"] == 7
    assert rltrain_json("init", "CartPole-v1")["config"]["algorithm"] == config["algorithm"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["CartPole-v1", "--out", "mine.toml"], "exists"),
        (["CartPole-v1", "--algorithm", "sac"], "sac"),
        (["CartPole-v1", "--algorithm", "ppo2"], "did you mean 'ppo'?"),
        (["CartPole-v1", "--set", "optimizer.rate=1"], "unknown key 'optimizer.rate'"),
        (["CartPol-v1"], "CartPole"),
        (["own_envs.py"], "own_envs.py:MyEnv"),
        (["own_envs:Needy"], "give them in env.options"),
        (["absent.xml"], "MuJoCo cannot load"),
        (["absent.so"], "it does not exist"),
    ],
)
def test_init_names_a_mistake_and_writes_nothing(words, cause):
    before = {path: path.read_bytes() for path in Path().glob("*.toml")}
    done = rltrain("init", *words, status=2)
    assert cause in done.stderr and done.stdout == ""
    assert {path: path.read_bytes() for path in Path().glob("*.toml")} == before
