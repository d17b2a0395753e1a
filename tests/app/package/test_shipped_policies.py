import pytest
from harness import CONFIGS, SUPPORT, agent_env, train
from replay import check_predict_and_c

EXAMPLES = CONFIGS.parent / "examples/python"
# For the configs that need data or packages from elsewhere, or would take long. Only a Python
# environment can write down what several agents did.
STAND_INS = {
    "r2r": [f"env.options.data={CONFIGS}/../tests/data/navigation"],
    "minatar": ["env={kind='native', id='Catch-v0'}"],
    "fetchreach": [f"env={{id='goal_envs:Reach', path=['{SUPPORT}']}}"],
    "mappo": [f"env={{id='{EXAMPLES}/warehouse.py:Warehouse', path=['{SUPPORT}']}}"],
    "td7": ["algorithm.warmup=1990"],
    "connect-four": [*agent_env("Columns"), "env.count=16", "eval.opponent=random"],
    "self-play": agent_env("Nim"),
    "legged": ["env.id=Hopper-v5"],
    "cheap-steps": ["env.id=Acrobot-v1"],
    "steps-discrete": ["env.id=Acrobot-v1", "algorithm.warmup=1950"],
    "costly-steps": ["env.id=Pendulum-v1", "algorithm.warmup=1950"],
}


@pytest.mark.parametrize("config", sorted(path.name for path in CONFIGS.glob("*.toml")))
def test_every_shipped_config_runs_and_acts_alike_in_python_and_c(config, python_on_path):
    stand_ins = next((STAND_INS[name] for name in STAND_INS if name in config), [])
    results = train("run", config, "run.steps=2000", "eval.episodes=1", *stand_ins)
    assert results["status"] == "completed"
    check_predict_and_c("run")


@pytest.mark.parametrize("config", ["self-play.toml", "self-play-connect-four.toml"])
def test_the_shipped_games_run_natively(config):
    assert train("run", config, "run.steps=2000", "eval.episodes=1")["status"] == "completed"
