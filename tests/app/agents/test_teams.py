"""Several agents through PettingZoo's interfaces, with one policy or several."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from harness import (
    CONFIGS,
    ROOT,
    SUPPORT,
    agent_env,
    fingerprint,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
)
from PIL import Image

pytestmark = pytest.mark.usefixtures("python_on_path")
CREW = [*agent_env("Crew"), "agents.policies={picker=['picker_*'], pilot=['pilot']}"]
SHORT = ["algorithm.rollout=16", "run.steps=200", "eval={every=200, episodes=2, count=2}"]
WAREHOUSE = f"{ROOT}/examples/python/warehouse.py:Warehouse"


def error_of(*assignments, status=2):
    words = ["run", CONFIGS / "ppo.toml", "--out", "run", *sets(*SHORT, *assignments)]
    return rltrain(*words, status=status).stderr


@pytest.fixture(scope="module")
def crew(tmp_path_factory):
    run = tmp_path_factory.mktemp("crew") / "run"
    settings = ["run.steps=30000", "env={count=4, normalize_observations=true}", "log.summaries=20"]
    settings += ["algorithm={rollout=32, gamma=0, initial_std=0.5}", "agents.central_critic=true"]
    train(run, "ppo.toml", *CREW, *settings, "eval.every=10000")
    return run


def test_two_policies_with_different_spaces_both_learn(crew):
    # At random, a picker scores 5/3 and the pilot 5/3 too. Each can reach 5.
    score = results_of(crew)["final"]["holdout"]
    assert score["return_picker"] == 5
    assert score["return_pilot"] > 4.9
    assert score["return"] == pytest.approx(
        (2 * score["return_picker"] + score["return_pilot"]) / 3
    )
    logged = set(metrics_of(crew)[-1])
    assert {
        "episode_return",
        "episode_return_pilot",
        "value_loss_picker",
        "entropy_pilot",
    } <= logged


def test_each_policy_has_its_own_network_optimizer_and_normalisers(crew):
    last = tensors_of(crew / "checkpoints/last.safetensors")
    steps = results_of(crew)["steps"]
    assert last["policies.picker.normalizer.observation.count"] == steps * 2 / 3
    assert last["policies.pilot.normalizer.observation.count"] == steps / 3
    assert last["policies.picker.params.policy.weight"].shape[0] == 3
    assert last["policies.pilot.params.policy.weight"].shape[0] == 1
    assert any(name.startswith("policies.pilot.optimizer.") for name in last)
    assert not any(name.startswith(("params.", "optimizer.")) for name in last)


def test_eval_and_inspect_name_each_policy(crew):
    scored = rltrain_json("eval", "--checkpoint", crew, "--trust", "--split", "holdout")
    assert scored["metrics"] == results_of(crew)["best"]["holdout"]
    inspected = rltrain_json("inspect", crew)
    assert inspected["policies"]["picker"]["agents"] == ["picker_0", "picker_1"]
    assert inspected["parameters"] == sum(p["parameters"] for p in inspected["policies"].values())
    assert tomllib.loads(rltrain("inspect", crew).stdout) == inspected["config"]


def test_an_exported_policy_acts_without_the_state(crew):
    export = ["export", "--checkpoint", crew, "--out", "policy.onnx"]
    assert "picker, pilot: choose one" in rltrain(*export, status=2).stderr
    assert "did you mean 'pilot'" in rltrain(*export, "--policy", "pilto", status=2).stderr

    def actions(policy, observations):
        rltrain(*export, "--policy", policy)
        session = onnxruntime.InferenceSession("policy.onnx")
        return session.run(["action"], {"observation": observations})[0]

    assert actions("picker", np.array([2, 0, 1])).tolist() == [2, 0, 1]
    wanted = np.float32([[2.3], [3], [3.7]])
    assert actions("pilot", wanted) == pytest.approx(wanted, abs=0.2)


def test_init_from_goes_by_the_policies_names(crew):
    frozen = [*SHORT, f"run.init_from={crew}", "optimizer.lr=0", "agents.central_critic=true"]
    frozen.append("env={normalize_observations=true, freeze_normalizers=true}")
    renamed = "agents.policies={picker=['picker_*'], driver=['pilot']}"
    results = train("run", "ppo.toml", *agent_env("Crew"), renamed, *frozen)
    assert results["final"]["holdout"]["return_picker"] == 5
    assert results["final"]["holdout"]["return_driver"] < 4.5
    assert "has no policy 'driver'" in Path("run/log.txt").read_text()


def test_a_run_with_one_policy_is_stored_as_any_other():
    train("one", "ppo.toml", *SHORT)
    train("team", "ppo.toml", *agent_env("Relay"), "agents.policies.all=['*']", *SHORT)
    best = "checkpoints/best.safetensors"
    assert tensors_of(Path("team", best)).keys() == tensors_of(Path("one", best)).keys()
    score = results_of(Path("team"))["final"]["holdout"]
    assert score["return"] == score["return_all"] == pytest.approx((23 + 90 + 99) / 3)


def test_the_shipped_mappo_learns_the_example():
    settings = [f"env={{id='{WAREHOUSE}', processes=1, metrics.served='last'}}", "run.steps=100000"]
    results = train("run", "mappo.toml", *settings, "eval.every=100000")
    assert results["final"]["holdout"]["served"] > 0.8
    layers = {layer["name"]: layer for layer in rltrain_json("inspect", "run")["layers"]}
    assert layers["policy_1"]["input_shapes"] == [[3]]
    assert layers["value_1"]["input_shapes"] == [[3 + 4]]


@pytest.mark.parametrize(
    "settings",
    [
        ["algorithm={kind='actor_critic', rollout=2}"],
        ["algorithm={kind='ppo', rollout=3, epochs=2, target_kl=0.01}", "network.memory=lstm"],
        ["algorithm={kind='ppo', rollout_episodes=1}", "sync.preempt=0.5"],
        ["algorithm={kind='pqn', rollout=2}"],
        ["algorithm={kind='dqn', rollout=2, warmup=0, batch=4, priority=0.5}"],
    ],
    ids=lambda settings: " ".join(settings),
)
def test_lock_step_workers_finish_though_a_policy_often_has_no_steps(settings):
    Path("visitors.toml").write_text("agents.policies = { host = ['host'], guest = ['guest'] }")
    settings = [*settings, "sync={workers=3, timeout=20}", "env.normalize_rewards=true"]
    settings += ["run.steps=1500", "network.hidden=[8]", "eval.episodes=0", *agent_env("Visitors")]
    results = rltrain_json("run", "visitors.toml", "--out", "run", *sets(*settings))
    assert len({worker["steps"] for worker in results["workers"]}) > 1
    assert len({worker["updates"] for worker in results["workers"]}) == 1
    assert any("value_loss_guest" in line for line in metrics_of(Path("run")))


def test_ranks_finish_though_a_policy_never_has_a_step():
    settings = [*agent_env("Relay"), "agents.policies={seen=['a', 'b', 'c'], absent=['d']}"]
    train("run", "a2c.toml", *settings, *SHORT, "sync={kind='allreduce', workers=1}", ranks=2)
    last = tensors_of("run/checkpoints/last.safetensors")
    assert last["policies.seen.params.value.bias"] != 0
    assert last["policies.absent.params.value.bias"] == 0


def test_the_number_of_processes_and_threads_changes_nothing():
    settings = [*CREW, *SHORT, "env.count=3"]
    train("one", "ppo.toml", *settings)
    train("two", "ppo.toml", *settings, "env.processes=2", "run.threads=2")
    assert fingerprint(Path("one"), across_processes=True) == fingerprint(
        Path("two"), across_processes=True
    )


def test_a_central_critic_leaves_the_policy_free_to_act_in_a_smaller_team(crew):
    smaller = sets("env.options.pickers=1")
    score = rltrain_json("eval", "--checkpoint", crew, "--trust", *smaller)["metrics"]
    assert score["return_picker"] == 5
    assert score["return"] == pytest.approx((5 + score["return_pilot"]) / 2)


def test_a_metric_of_the_environment_never_takes_the_place_of_a_policys_return():
    settings = ["agents.policies.all=['*']", "env.metrics.return_all='last'", *SHORT]
    score = train("run", "ppo.toml", *agent_env("Relay"), *settings)["final"]["holdout"]
    assert (score["return_all"], score["env_return_all"]) == (score["return"], -1)


def test_a_resume_goes_on_in_the_same_episodes(crew):
    shutil.copytree(crew, "run")
    resumed = rltrain("resume", "run", *sets("run.steps=31000"))
    assert "episodes restart" not in resumed.stderr
    assert results_of(Path("run"))["final"]["holdout"]["return_picker"] == 5


def test_wrappers_metrics_and_video():
    wrapper = "{name='agent_envs:double_rewards', options.factor=3}"
    settings = [f"env.wrappers=[{wrapper}]", "env.metrics.turn='max'", *SHORT]
    score = train("run", "ppo.toml", *agent_env("Relay"), *settings)["final"]["holdout"]
    assert score["return"] == pytest.approx(23 + 90 + 99)
    assert score["turn"] == pytest.approx((2 + 4 + 4) / 3)
    rltrain("eval", "--checkpoint", "run", "--trust", "--video", "relay.gif")
    with Image.open("relay.gif") as video:
        assert video.n_frames == 5


def test_check_knows_both_interfaces():
    def check(*settings):
        checked = rltrain_json("check", CONFIGS / "ppo.toml", *sets(*settings))
        return checked, {(f["topic"], f["verdict"]): f["detail"] for f in checked["findings"]}

    checked, findings = check(*agent_env("Relay"))
    assert findings["agents", "warning"] == (
        "4 that act at once; some leave before the episode ends; d never acted"
    )
    assert checked["players"]["random"]["return"] == pytest.approx((23 + 90 + 99) / 3)
    checked, findings = check(*agent_env("Nim"))
    assert findings["agents", "ok"] == "2 that act in turn"
    assert checked["spaces"]["action_mask"]
    assert "another differs" in findings["seeding", "ok"]
    assert "goes on as the saved" in check("env.id=ConnectFour-v0")[1]["saving", "ok"]


@pytest.mark.parametrize(
    ("name", "table", "wanted"),
    [
        (
            "Crew",
            "agents",
            {"policies": {"picker": ["picker*"], "pilot": ["pilot*"]}, "central_critic": True},
        ),
        ("Nim", "self_play", {"pool": 20}),
    ],
)
def test_init_writes_a_config_for_several_agents(name, table, wanted):
    config = rltrain_json("init", f"{SUPPORT}/agent_envs.py:{name}")["config"]
    assert config["env"]["kind"] == "pettingzoo"
    assert config[table] == wanted


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (agent_env("Crew"), 'set agents.policies = { picker = ["picker*"], pilot = ["pilot*"] }'),
        ([*agent_env("Crew"), "agents.policies.all=['p*']"], "different spaces need their own"),
        ([*agent_env("Rota"), "agents.policies.x=['a']"], "no policy acts for the agent 'b'"),
        ([*agent_env("Rota"), "agents.policies={x=['*'], y=['b']}"], "'b' belongs to two"),
        ([*agent_env("Rota"), "agents.policies={x=['*'], y=['B']}"], "the agents are a, b, c"),
        ([*agent_env("Rota"), "agents.policies.std=['*']"], "cannot be named 'std'"),
        ([*CREW, "algorithm.kind=dqn"], "for the policy 'pilot', dqn needs one discrete action"),
        (
            [*agent_env("Rota"), "algorithm.kind=dqn", "agents.central_critic=true"],
            "no critic reads",
        ),
        (
            [
                *agent_env("Rota"),
                "agents.central_critic=true",
                "network.layers={policy.input='state', value.input='state'}",
            ],
            "'policy' chooses the action, so it cannot depend on 'state'",
        ),
        ([*agent_env("Rota"), "env.randomize.x=[0, 1]"], "has no attribute 'x'"),
        ([*agent_env("Rota"), "eval.mode=beam"], "beam search cannot be used"),
        ([*agent_env("Rota"), "env.kind=gymnasium"], 'set env.kind = "pettingzoo"'),
        ([*agent_env("Relay"), "eval.metric=turn"], "must be named in [env.metrics]"),
        ([*agent_env("Relay"), "env.wrappers=['builtins:abs']"], "cannot wrap this environment"),
        ([*agent_env("Relay"), "env.id=sisl/pursuit-v5"], 'write id = "pettingzoo:make"'),
        (agent_env("Rotta"), "has no function or class Rotta"),
        (agent_env("Base"), "has no possible_agents"),
        (["agents.central_critic=true"], "[agents] cannot be used with a single-agent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_work_is_refused_by_name(settings, message):
    assert message in error_of(*settings)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("old reset", "reset must return (observations, infos)"),
        ("empty", "env.agents is empty after reset"),
        ("no observation", "step gave no observation for b"),
        ("wide", "for b, observation does not fit its space"),
        ("nan", "for b, the reward is not finite"),
        ("stranger", "the agent 'z' is not in possible_agents"),
        ("silent exit", "a left env.agents with no termination or truncation"),
        ("team reward", "rewards has 'team', which is not in possible_agents"),
        ("no reward", "step gave no reward for b, which has acted"),
        ("late reward", "a got a reward of 10 after it had ended"),
        ("text flag", "a termination"),
        ("common flag", "the flag of '__all__' is set"),
        ("revival", "a has ended, but came back"),
    ],
)
def test_a_faulty_environment_is_named_with_its_agent(fault, message):
    assert message in error_of(*agent_env("Relay"), f"env.options.fault='{fault}'", status=1)


def test_rewards_that_pile_up_in_last_fail_the_run():
    said = error_of(*agent_env("ForgetfulRota"), status=1)
    assert "the reward of last() is 15, but the sum of env.rewards since a's turn is 12" in said


def test_a_payout_in_a_step_that_truncation_drops_fails_the_run():
    said = error_of(*agent_env("Rota"), status=1)
    assert "c gets its largest rewards as it is truncated on another's move" in said
    train("cut", "ppo.toml", *agent_env("Rota"), *SHORT, "env.time_limit=5")


def test_a_game_in_turns_that_poses_as_parallel_is_sent_to_its_aec_form():
    assert "name its AEC form" in error_of(*agent_env("turn_based_aec_to_parallel_wrapper"))


def test_actions_come_in_the_order_of_env_agents():
    settings = ["run.steps=6000", "algorithm={rollout=50, gamma=0}", "eval.every=6000"]
    results = train("run", "ppo.toml", *agent_env("Queue"), *settings)
    assert results["final"]["holdout"]["return"] == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            [*agent_env("Relay"), "agents.policies.x=['*', 'e']"],
            "'e' in agents.policies matches no",
        ),
        ([*agent_env("Relay"), "agents.policies={x=['[a-c]'], y=['d']}"], "'y' was never updated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_common_slip_gets_one_warning(settings, message):
    assert error_of(*settings, status=0).count(message) == 1
