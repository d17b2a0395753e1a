"""`policy.wrap` gives the environment that evaluation had."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import agent_envs
import gymnasium
import habits
import harness
import numpy as np
import pytest
import rltrain
from harness import ROOT, tensors_of

pytestmark = pytest.mark.filterwarnings("ignore:play this policy")
TINY = {"algorithm": {"kind": "ppo", "rollout": 16}, "run.steps": 32, "eval.episodes": 1}
NEGATED = {"name": "TransformObservation", "options": {"func": "py:lambda x: -x"}}


class Track(gymnasium.Env):
    """Each step pays its number. Every second step forbids one of the actions, in turn."""

    observation_space = gymnasium.spaces.Dict(
        action_mask=gymnasium.spaces.MultiBinary(2), time=gymnasium.spaces.Box(0, 20, (1,))
    )
    action_space = gymnasium.spaces.Discrete(2)

    def observe(self):
        return {
            "action_mask": np.int8([self.t % 4 > 0, self.t % 4 != 2]),
            "time": np.float32([self.t]),
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), {}

    def step(self, action):
        assert self.observe()["action_mask"][action]
        self.t += 1
        return self.observe(), self.t, self.t == 13, False, {}


def trained(env, **keys):
    return rltrain.train({**TINY, "env": keys}, env, "run", progress=False)


def test_the_wrappers_the_masks_and_the_repeat_give_the_steps_of_eval():
    wrappers = ["FlattenObservation", NEGATED]
    run = trained(Track, wrappers=wrappers, action_repeat=3)
    words = ["--episodes", 1, "--trust", "--record", "seen.safetensors"]
    harness.rltrain("eval", "--checkpoint", run.directory, *words)
    named = "the wrapper FlattenObservation, the wrapper TransformObservation, each action taken 3"
    with pytest.warns(match=named):
        policy = copy.deepcopy(rltrain.load(run, trust=True))
    env = policy.wrap(Track())
    (observation, info), steps, is_over = env.reset(), [], False
    while not is_over:
        action, _ = policy.predict(observation, mask=info["action_mask"])
        following, reward, is_over, _, info = env.step(action)
        steps.append((observation.tolist(), action, reward))
        observation = following
    seen = tensors_of("seen.safetensors")
    columns = (seen["observations"], seen["actions"].ravel(), seen["rewards"].ravel())
    assert steps == list(zip(*(own.tolist() for own in columns), strict=True))
    assert len(steps) == 7


def test_gymnasium_s_own_wrappers_need_no_trust():
    stack = {"name": "FrameStackObservation", "options": {"stack_size": 2}}
    policy = rltrain.load(trained(habits.Plain, wrappers=[stack, "FlattenObservation"]))
    observation, _ = policy.wrap(habits.Plain()).reset(seed=0)
    assert observation.tolist() == 2 * habits.Plain().reset(seed=0)[0].tolist()
    assert policy.predict(observation)[0] in habits.Plain.action_space


def test_a_policy_with_nothing_outside_takes_the_bare_environment(finished):
    policy, env = rltrain.load(finished), gymnasium.make("CartPole-v1")
    assert policy.outside == {} and policy.wrap(env) is env


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        ("'trap:Wrapper'", "the wrapper trap:Wrapper"),
        ("'trap.py:FlattenObservation'", "the wrapper trap.py:FlattenObservation"),
        ("{name='RecordVideo', options={video_folder='sprung'}}", "the wrapper RecordVideo"),
        ("{name='ClipReward', options={max_reward=[{a='py:trap.X'}]}}", '"py:trap.X"'),
    ],
)
def test_nothing_that_a_checkpoint_names_runs_without_trust(wrapper, cause, monkeypatch):
    Path("trap.py").write_text("open('sprung', 'w').close()")
    monkeypatch.syspath_prepend(".")
    checkpoint = rltrain.load(trained(habits.Plain, wrappers=["FlattenObservation"])).checkpoint
    size = int.from_bytes(checkpoint.read_bytes()[:8], "little")
    config = json.loads(checkpoint.read_bytes()[8 : 8 + size])["__metadata__"]["config"]
    (line,) = [own for own in config.splitlines() if own.startswith("wrappers =")]
    harness.rewrite_metadata(checkpoint, config=config.replace(line, f"wrappers = [{wrapper}]"))
    with pytest.raises(rltrain.UsageError, match=f"names: {cause}; .* trust=True"):
        rltrain.load(checkpoint).wrap(habits.Plain())
    assert not Path("sprung").exists()


def test_a_team_s_wrappers_are_found_through_the_run_s_path():
    Path("lib").mkdir()
    Path("lib/team_wrappers.py").write_text("from agent_envs import double_rewards")
    wrapper = {"name": "team_wrappers:double_rewards", "options": {"factor": 3}}
    run = trained(agent_envs.Relay, wrappers=[wrapper], path=["lib"])
    with pytest.raises(rltrain.UsageError, match="team_wrappers:double_rewards"):
        rltrain.load(run).wrap(agent_envs.Relay())
    before = list(sys.path)
    env = rltrain.load(run, trust=True).wrap(agent_envs.Relay())
    env.reset()
    assert env.step({"a": 0, "b": 0})[1] == {"a": 33, "b": 63}
    assert sys.path == before


def test_a_team_s_action_repeat_is_left_to_the_caller():
    policy = rltrain.load(trained(agent_envs.Relay, action_repeat=2))
    assert policy.outside == {"action_repeat": 2}
    with pytest.raises(rltrain.UsageError, match="its action on 2 of its turns"):
        policy.wrap(agent_envs.Relay())


def test_the_preset_skips_four_frames_of_a_game_that_was_made_to_skip_its_own():
    python = ROOT / ".deps/atari/bin/python"
    table = (
        f"env={{kind='gymnasium', id='ALE/Tetris-v5', preset='atari', python='{python}', count=1}}"
    )
    short = "run.steps=4", "algorithm.rollout=4", "eval.episodes=0"
    harness.train("run", "a2c.toml", table, *short)
    with pytest.warns(match="the preset atari"):
        policy = rltrain.load("run/checkpoints/last.safetensors")
    # That interpreter has the games, but is too old for the package's core.
    script = f"""
import json, sys, types
sys.path.insert(0, {str(Path(rltrain.__file__).parents[1])!r})
package = sys.modules["rltrain"] = types.ModuleType("rltrain")
package.__path__, package._core = [{str(Path(rltrain.__file__).parent)!r}], None
import ale_py, gymnasium
from rltrain.wrapping import wrap
env = wrap(gymnasium.make("ALE/Tetris-v5"), {policy.outside}, {policy.config["env"]}, False, False)
start = env.reset(seed=0)[1]["episode_frame_number"]
observation, *_, info = env.step(0)
print(json.dumps([info["episode_frame_number"] - start, observation.tolist()]))
"""
    done = subprocess.run([python, "-Bc", script], capture_output=True, text=True, check=True)
    frames, observation = json.loads(done.stdout)
    assert frames == 4
    assert policy.predict(observation)[0] in range(5)
