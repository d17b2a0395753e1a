"""`preset = "atari"`, beside Gymnasium's own preprocessing."""

import subprocess
from pathlib import Path

import numpy as np
from harness import ROOT, metrics_of, rltrain, rltrain_json, sets, tensors_of

PYTHON = ROOT / ".deps/atari/bin/python"
RUN = Path("run")
GAMES = '''
import json
import gymnasium
import numpy as np

class Diary(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        self.entries = [seed] if seed is not None else self.entries
        return super().reset(seed=seed, options=options)

    def step(self, action):
        self.entries.append(int(action))
        json.dump(self.entries, open("diary.json", "w"))
        return super().step(action)

class Lives(gymnasium.Env):
    """Three lives of 80 frames, each of which earns 5."""
    observation_space = gymnasium.spaces.Box(0, 255, (210, 160, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, frameskip):
        self._frameskip, self.ale, self.frames = frameskip, self, 0

    def lives(self):
        return 3 - self.frames // 80

    def get_action_meanings(self):
        return ["NOOP", "FIRE"]

    def getScreenGrayscale(self, screen):
        screen[...] = 200

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.frames = 0
        return None, {}

    def step(self, action):
        self.frames += 1
        return None, 5.0, self.lives() == 0, False, {}

if __name__ == "__main__":
    import ale_py
    from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

    seed, *actions = json.load(open("diary.json"))
    env = FrameStackObservation(AtariPreprocessing(gymnasium.make("ALE/Tetris-v5", frameskip=1)), 4)
    stacks, games = [env.reset(seed=seed)[0]], 0
    for action in actions:
        stack, _, terminated, _, _ = env.step(action)
        stacks.append(env.reset()[0] if terminated else stack)
        games += terminated
    assert games > 0
    np.save("stacks.npy", stacks)
'''


def words_for(name, *assignments):
    Path("games.py").write_text(GAMES)
    Path("atari.toml").write_text(
        f"""env = {{ kind = "gymnasium", id = "{name}", preset = "atari", python = "{PYTHON}" }}
        [network.layers]
        policy.input = "observation"
        value.input = "observation"
        """
    )
    return ["run", "atari.toml", "--out", RUN, *sets(*assignments)]


def test_every_frame_of_a_game_and_more_is_gymnasiums():
    dqn = "algorithm={kind='dqn', warmup=1000, replay=2000}", "network.hidden=[]"
    diary = "env.wrappers=['games:Diary']"
    rltrain(*words_for("ALE/Tetris-v5", *dqn, diary, "run.steps=1000", "eval.episodes=0"))
    subprocess.run([PYTHON, "games.py"], check=True)
    theirs = np.load("stacks.npy")
    tensors = tensors_of(RUN / "checkpoints/last.safetensors")
    frames = tensors["workers.0.learner.replay.frames.0.0"].view(np.uint8).reshape(-1, 84, 84)
    ours = frames[tensors["workers.0.learner.replay.0.cells"].view(np.uint32).reshape(-1, 7)[:, :4]]
    assert len(ours) >= 1000 and len(np.unique(ours[:, 3], axis=0)) > 100
    np.testing.assert_array_equal(ours, theirs[: len(ours)])


def test_training_ends_episodes_at_each_life_and_evaluation_scores_whole_unclipped_games():
    short = "run.steps=600", "log.every=600", "eval={every=600, episodes=3, count=1}"
    results = rltrain_json(*words_for("games:Lives", *short))
    assert results["config"]["env"]["reward_clip"] == 1
    assert 17 < metrics_of(RUN)[-1]["episode_length"] < 20
    score = results["best"]["holdout"]
    assert 52 < score["length"] <= 60 and 5 * 210 <= score["return"] < 5 * 240


def test_the_preset_refuses_other_environments():
    assert "is no Atari game" in rltrain(*words_for("CartPole-v1"), status=2).stderr
