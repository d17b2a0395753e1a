"""From a robot's model to its walk: `init`, the video, and the exported C in plain MuJoCo."""

import re
import subprocess
import tomllib
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from harness import ROOT, rltrain, rltrain_json, sets

pytestmark = pytest.mark.usefixtures("python_on_path")
EXAMPLES = ROOT / "examples/mujoco"
MODEL = (EXAMPLES / "quadruped.xml").read_text()
LYING = '<key name="home" qpos="0 0 0.2 0 1 0 0' + " 0 0.75 -1.5" * 4 + '"/>'


def init(model, *assignments):
    Path("robot.xml").write_text(model)
    text = rltrain("init", "robot.xml", *sets(*assignments)).stdout
    return tomllib.loads(text)["env"]["options"], text


def test_the_example_is_what_init_writes_with_a_reason_for_each_choice():
    options, text = init(MODEL)
    example = tomllib.loads((EXAMPLES / "quadruped.toml").read_text())["env"]["options"]
    assert options | {"model": "quadruped.xml"} == example
    choices = [line for line in text.splitlines() if line.startswith(("options.", "randomize"))]
    assert [line for line in choices if " # " not in line] == ['options.model = "robot.xml"']
    assert options["gait"]["phases"] == [0.5, 0, 0, 0.5]


def test_it_takes_a_keyframe_that_stands_and_bodies_for_unnamed_feet():
    model = re.sub(r'<geom name="\w+" class="foot"/>', '<geom class="foot"/>', MODEL)
    options, _ = init(model.replace("<keyframe>", "<keyframe>" + LYING))
    assert options["keyframe"] == "stand" and options["feet"][0] == "front_left_shank"


def test_a_ball_before_the_robot_moves_the_slices():
    ball = '<body pos="2 0 0.1"><freejoint/><geom type="sphere" size="0.1"/></body>'
    model = MODEL.replace('<body name="trunk"', ball + '<body name="trunk"')
    options, _ = init(model.replace('qpos="0 0 0.43', 'qpos="2 0 0.1 1 0 0 0 0 0 0.43'))
    assert options["rewards"]["pose"]["of"] == "qpos[14:26]"
    assert options["rewards"]["height"]["of"] == "qpos[9]"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('contype="1"', 'contype="0"', "no floor to stand on"),
        (
            '<position joint="hind_left_knee"',
            '<motor ctrlrange="-1 1" joint="hind_left_knee"',
            "'hind_left_knee') is no position",
        ),
        ('kp="90"', 'kp="1"', "collapses"),
        ("<keyframe>", '<sensor><clock name="gravity"/></sensor><keyframe>', "rename it"),
    ],
)
def test_it_says_why_a_robot_cannot_walk(old, new, cause):
    options, text = init(MODEL.replace(old, new))
    assert cause in text and list(options["rewards"]) == ["effort"]


def test_a_reward_of_the_users_replaces_the_task_and_a_weight_adjusts_it():
    own, _ = init(MODEL, "env.options.rewards.jump={of='qpos[2]'}")
    assert list(own["rewards"]) == ["effort", "jump"] and own["keyframe"] == "stand"
    adjusted, _ = init(MODEL, "env.options.rewards.track.weight=3")
    assert adjusted["rewards"]["track"]["weight"] == 3 and "gait" in adjusted


def test_an_arm_learns_the_reach_that_init_proposes():
    rltrain("init", EXAMPLES / "arm.xml", "--out", "arm.toml", *sets("run.steps=2e5"))
    assert tomllib.loads(Path("arm.toml").read_text())["env"]["options"]["keyframe"] == "bent"
    random = rltrain_json("check", "arm.toml")["players"]["random"]["command_error"]
    assert rltrain_json("run", "arm.toml")["best"]["holdout"]["command_error"] < random / 3


def test_the_video_shows_a_robot_whose_geoms_are_all_hidden():
    Path("robot.xml").write_text(
        MODEL.replace('<geom type="capsule"', '<geom group="3" type="capsule"')
    )
    keys = "env.options={model='robot.xml', max_episode_steps=5}", "run.steps=1", "env.count=2"
    rltrain("run", EXAMPLES / "quadruped.toml", "--out", "run", *sets(*keys))
    rltrain("eval", "--checkpoint", "run", "--episodes", 1, "--video", "walk.mp4")
    about, *frames = imageio_ffmpeg.read_frames("walk.mp4")
    red, _, blue = np.frombuffer(frames[-1], np.uint8).reshape(-1, 3).astype(int).T
    assert about["fps"] == 50 and len(frames) == 5
    assert np.mean(red > blue + 50) > 0.01  # The trunk is orange.


def test_the_exported_c_lists_its_indices_and_steers_in_plain_mujoco():
    keys = "run.steps=150_000", "eval.episodes=1"
    rltrain("run", EXAMPLES / "quadruped.toml", "--out", "run", *sets(*keys))
    rltrain("export", "--checkpoint", "run", "--out", "policy.c")
    header = Path("policy.h").read_text()
    for line in (
        "[5] gravity[2] (the base's z)",
        "[8] qpos[9] (front_left_knee)",
        "[45] gait.clock[0] (sin of 2 pi t / 0.5 s)",
        "POLICY_OBSERVATION_SIZE 47",
        "[2] front_left_knee: from -2.33 to -0.67",
    ):
        assert line in header
    prefix = ROOT / ".deps/build"
    flags = [f"-I{prefix}/include", "-I.", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    sources = [EXAMPLES / "steer.c", "policy.c"]
    subprocess.run(["cc", "-O1", *sources, *flags, "-lmujoco", "-lm", "-o", "steer"], check=True)
    command = [0.8, -0.3, 0.6]
    said = subprocess.check_output(["./steer", EXAMPLES / "quadruped.xml", *map(str, command)])
    speeds = [float(number) for number in re.findall(rb"-?\d\.\d+", said)]

    # The same episode in rltrain, with each mean speed as a metric.
    sensed = "'angular_velocity', 'gravity', 'qpos[7:]', 'qvel[6:]'"
    calm = (
        f"env.options={{observation=[{sensed}, 'last_action', 'commands.speed', 'gait.clock'], "
        f"commands.speed={{low={command}, high={command}}}, max_episode_steps=500, push.speed=0, "
        "action.delay=0, reset_noise.'qpos[7:]'=0, rewards={x.of='velocity[0]', "
        "y.of='velocity[1]', z.of='angular_velocity[2]'}}"
    )
    metrics = rltrain_json("eval", "--checkpoint", "run", *sets(calm))["metrics"]
    assert metrics["length"] == 500 and np.abs(speeds).max() > 0.05
    assert speeds == pytest.approx([metrics[axis] / 500 for axis in "xyz"], abs=0.01)
