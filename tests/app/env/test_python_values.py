"""Python's values in a config, and Gymnasium's own wrappers."""

from importlib.util import find_spec
from pathlib import Path

import gymnasium
import pytest
from harness import rltrain, rltrain_json
from project import RUN, run_words, score, settings, with_habits  # noqa: F401

PICTURE = ("env.id=habits:Picture-v0", "env.options.render_mode=rgb_array")
PENDULUM = ("env.id=Pendulum-v1",)
PARTS = ("env.id=habits:MaskPart-v0",)
# Each wrapper's environment and options, and the shape that it then observes.
WORKING = {
    "AddRenderObservation": (PICTURE, "", [8, 8, 3]),
    "AddWhiteNoise": (PICTURE, "probability_of_noise_per_pixel=0.1", [8, 8, 3]),
    "Autoreset": (PENDULUM, "", [3]),
    "ClipAction": (PENDULUM, "", [3]),
    "ClipReward": (PENDULUM, "min_reward=-1, max_reward='py:None'", [3]),
    "DelayObservation": (PENDULUM, "delay=2", [3]),
    "DiscretizeAction": (PENDULUM, "bins=[3]", [3]),
    "DiscretizeObservation": (PENDULUM, "bins=[2, 3, 4], multidiscrete=true", [3]),
    "DtypeObservation": (PENDULUM, "dtype='float64'", [3]),
    "FilterObservation": (PARTS, "filter_keys=['x']", [1]),
    "FlattenObservation": (PICTURE, "", [192]),
    "FrameStackObservation": (PENDULUM, "stack_size=2", [2, 3]),
    "GrayscaleObservation": (PICTURE, "", [8, 8]),
    "HumanRendering": (PICTURE, "", [8, 8, 3]),
    "MaxAndSkipObservation": (PENDULUM, "skip=2", [3]),
    "ObstructView": (PICTURE, "obstructed_pixels_ratio=0.2, obstruction_width=2", [8, 8, 3]),
    "OrderEnforcing": (PENDULUM, "", [3]),
    "PassiveEnvChecker": (PENDULUM, "", [3]),
    "RecordEpisodeStatistics": (PENDULUM, "", [3]),
    "RenderCollection": (PICTURE, "", [8, 8, 3]),
    "RescaleAction": (PENDULUM, "min_action=[0], max_action=[1]", [3]),
    "RescaleObservation": (PENDULUM, "min_obs=[0, 0, 0], max_obs=1", [3]),
    "ReshapeObservation": (PENDULUM, "shape=[3, 1]", [3, 1]),
    "ResizeObservation": (PICTURE, "shape=[4, 4]", [4, 4, 3]),
    "StickyAction": (PENDULUM, "repeat_action_probability=0.5, repeat_action_duration=[1, 3]", [3]),
    "TimeAwareObservation": (PENDULUM, "", [4]),
    "TimeLimit": (PENDULUM, "max_episode_steps=5", [3]),
    "TransformAction": (PENDULUM, "func='py:np.negative'", [3]),
    "TransformObservation": (
        PENDULUM,
        "func='py:lambda x: x[:2]', observation_space='py:spaces.Box(-1, 1, (2,))'",
        [2],
    ),
    "TransformReward": (PENDULUM, "func='py:math.tanh'", [3]),
}
# Each wrapper's options, and the reason that it is refused.
REFUSED = {
    "ArrayConversion": ("", "needs something that"),
    "AtariPreprocessing": ("", "cannot wrap this environment"),
    "JaxToNumpy": ("", "needs something that"),
    "JaxToTorch": ("", "needs something that"),
    "NormalizeObservation": ("", "env.normalize_observations"),
    "NormalizeReward": ("", "env.normalize_rewards"),
    "NumpyToTorch": ("", "needs something that"),
    "RecordVideo": ("video_folder='videos'", "needs something that"),
    "vector": ("", "not a wrapper for a single environment"),
}


@pytest.fixture(autouse=True)
def with_opencv_and_no_screen(with_habits, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    if find_spec("cv2") is None:
        Path("project/cv2.py").write_text(
            "INTER_AREA = 3\n"
            "def resize(image, size, interpolation):\n"
            "    return image[: size[1], : size[0]]\n"
        )


def wrapper(name, options):
    return f"env.wrappers=[{{name='{name}', options={{{options}}}}}]"


def test_every_wrapper_of_gymnasium_is_covered():
    assert {*WORKING, *REFUSED} == set(gymnasium.wrappers.__all__)


@pytest.mark.parametrize("name", WORKING)
def test_a_wrapper_of_gymnasium_trains(name):
    env, options, shape = WORKING[name]
    short = ("run.steps=20", "env.count=1", "eval.episodes=0")
    rltrain(*run_words("Plain", *env, wrapper(name, options), *short))
    spaces = rltrain_json("inspect", RUN / "checkpoints/last.safetensors")["spaces"]
    assert spaces["observation"][0]["shape"] == shape


@pytest.mark.parametrize("name", REFUSED)
def test_a_wrapper_of_gymnasium_is_refused_with_the_reason(name):
    options, reason = REFUSED[name]
    done = rltrain("check", *settings("Plain", *PICTURE, wrapper(name, options)), status=2)
    assert name in done.stderr and reason in done.stderr


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("ReshapeObservation", "shape=[7]", "it fails `assert np.prod(shape) =="),
        ("TransformReward", "func='math.tanh'", 'must be a function, such as "py:'),
        ("TransformReward", "func='py:lambda'", "SyntaxError"),
        ("TransformReward", "func='py:absent.f'", "No module named 'absent'"),
    ],
)
def test_a_wrong_option_of_a_wrapper_is_explained(name, options, reason):
    assert reason in rltrain("check", *settings("Plain", wrapper(name, options)), status=2).stderr


def test_an_expression_gives_any_python_value():
    options = (
        "env.options={shape='py:(4, 2)', dtype='py:np.uint8', nothing='py:None', "
        "function='py:lambda action: math.sqrt(9)', text='py:\"py:\"'}"
    )
    rltrain(*run_words("Typed", options, wrapper("TransformReward", "func='py:lambda r: 2 * r'")))
    assert score()["return"] == 6
