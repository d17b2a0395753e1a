"""Mujoco-v0's keys for robots, checked against plain MuJoCo."""

import re
from pathlib import Path

import mujoco
import numpy as np
import pytest
from harness import ROOT, fingerprint, rltrain, rltrain_json, sets, tensors_of

EXAMPLE = ROOT / "examples/mujoco/quadruped.toml"
RUN = Path("run")
FEET = ["front_left", "front_right", "hind_left", "hind_right"]
TOUCHES = "".join(f'<contact name="{foot}_down" geom1="{foot}" data="found"/>' for foot in FEET)
MODEL = (
    EXAMPLE.with_suffix(".xml")
    .read_text()
    .replace("<freejoint/>", '<freejoint/><site name="imu"/>')
    .replace(
        "<keyframe>",
        '<sensor><velocimeter name="speedometer" site="imu"/><gyro name="gyro" site="imu"/>'
        f'<accelerometer name="accelerometer" site="imu"/>{TOUCHES}</sensor><keyframe>',
    )
)
CONFIG = """
run.steps = 16
algorithm = { kind = "ppo", rollout = 16, initial_std = 0.4 }
eval.episodes = 1
[env]
id = "Mujoco-v0"
[env.options]
model = "robot.xml"
keyframe = "stand"
frame_skip = 4
max_episode_steps = 60
action = { around = "keyframe", scale = 0.5 }
rewards.nothing.weight = 0
"""


def play(*options, model=MODEL, more=(), episodes=1):
    """The recorded steps of an untrained policy, and the evaluation's metrics."""
    Path("robot.xml").write_text(model)
    Path("robot.toml").write_text(CONFIG + "\n".join(options))
    run = Path(f"run{len(list(Path().glob('run*')))}")
    rltrain("run", "robot.toml", "--out", run, *sets(*more))
    words = ["--mode", "sample", "--episodes", episodes, "--record", run.name + ".safetensors"]
    metrics = rltrain_json("eval", "--checkpoint", run, *words)["metrics"]
    return tensors_of(run.name + ".safetensors"), metrics


def replay(controls, model=MODEL):
    """Yields MuJoCo's data after each step."""
    model = mujoco.MjModel.from_xml_string(model)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    for data.ctrl in controls:
        mujoco.mj_step(model, data, 4)
        mujoco.mj_forward(model, data)
        yield data


def assert_close(found, wanted):
    np.testing.assert_allclose(found, np.array(list(wanted)), rtol=1e-5, atol=1e-5)


def touches(data):
    return [float(data.sensor(f"{foot}_down").data[0] > 0) for foot in FEET]


@pytest.mark.parametrize("integrator", ["implicitfast", "Euler", "RK4"])
@pytest.mark.parametrize(
    ("names", "read"),
    [
        ("'gravity'", lambda data: -data.body("trunk").xmat[6:]),
        ("'velocity', 'angular_velocity'", lambda data: data.sensordata[:6]),
        ("'speedometer', 'gyro'", lambda data: data.sensordata[:6]),
        ("'accelerometer', 'site.imu.position'", lambda d: [*d.sensordata[6:9], *d.qpos[:3]]),
        ("'feet.contact'", touches),
        ("'feet.height'", lambda data: [data.geom(foot).xpos[2] - 0.03 for foot in FEET]),
    ],
)
def test_an_array_holds_what_mujoco_computes(names, read, integrator):
    model = MODEL.replace("implicitfast", integrator)
    steps, _ = play(f"observation = [{names}]", f"feet = {FEET}", model=model)
    wanted = [np.array(read(data)) for data in replay(steps["actions"], model)]
    assert np.ptp(wanted, axis=0).min() > 0
    assert_close(steps["next_observations"], wanted)


@pytest.mark.parametrize(
    "shape",
    [
        'type="ellipsoid" size="0.05 0.02 0.03"',
        'type="cylinder" size="0.04 0.02"',
        'type="box" size="0.04 0.02 0.03"',
        'type="capsule" size="0.02 0.04"',
        'type="mesh" mesh="wedge"',
    ],
)
def test_a_foot_of_any_shape_is_as_high_as_its_distance_from_the_floor(shape):
    wedge = (
        '<asset><mesh name="wedge" vertex="0 0 .03  .06 0 -.03  -.03 .04 -.02  -.03 -.04 -.03"/>'
    )
    model = MODEL.replace("<asset>", wedge).replace(
        'name="front_left" class="foot"', f'name="front_left" pos="0 0 -0.27" {shape}'
    )
    steps, _ = play("observation = ['feet.height']", "feet = ['front_left']", model=model)
    compiled = mujoco.MjModel.from_xml_string(model)
    pair = compiled.geom("floor").id, compiled.geom("front_left").id
    distances = [
        [mujoco.mj_geomDistance(compiled, data, *pair, 9, None)]
        for data in replay(steps["actions"], model)
    ]
    assert_close(steps["next_observations"], distances)


def test_a_policy_that_gets_other_numbers_of_the_same_count_is_warned_of():
    play("observation = ['gravity', 'velocity']")
    swapped = sets("env.options.observation=['velocity', 'gravity']")
    for words in (["eval", "run0"], ["run", "robot.toml", *sets("run.init_from=run0")]):
        assert "observation[0] was gravity[0]" in rltrain(*words, *swapped).stderr
        assert "other numbers" not in rltrain(*words).stderr


def test_a_body_as_a_foot_stands_for_its_geoms():
    steps, _ = play("observation = ['feet.height']", "feet = ['front_left', 'front_left_shank']")
    foot, shank = steps["observations"].T
    assert (shank <= foot).all() and shank[0] == foot[0]


def test_the_action_spans_the_scale_around_the_keyframe_within_the_range():
    actions = play(more=["algorithm.initial_std=9", "env.options.action.scale=1"])[0]["actions"]
    assert_close([actions.min(0)[:3], actions.max(0)[:3]], [[-0.8, -0.25, -2.5], [0.8, 1.75, -0.5]])
    greedy = play(more=["algorithm.initial_std=1e-6"])[0]["actions"]
    np.testing.assert_allclose(greedy[0], [0, 0.75, -1.5] * 4, atol=0.05)


def test_each_episode_has_one_delay_from_the_range():
    observation = "observation = ['ctrl[1]', 'last_action[1]']"
    steps, _ = play(observation, more=["env.options.action.delay=[1, 3]"], episodes=20)
    assert (steps["next_observations"][:, 1] == steps["actions"][:, 1]).all()
    delays = set()
    for seen in steps["next_observations"].reshape(20, 60, 2):
        delay = np.argmax(seen[:, 0] != 0.75)
        assert (seen[delay:, 0] == seen[:-delay, 1]).all()
        delays.add(delay)
    assert delays == {1, 2, 3}


def test_a_step_is_paid_for_the_command_that_it_saw():
    steps, metrics = play(
        "commands.go = { low = [-1, 2], high = [1, 3], every = 7 }",
        "observation = ['commands.go', 'velocity[:2]']",
        "rewards.track = { of = 'velocity[:2]', target = 'commands.go', norm = 'l2' }",
        "rewards.side = { of = 'velocity[1]', target = 'commands.go[1]', weight = 0 }",
    )
    commands, velocities = steps["observations"][:, :2], steps["next_observations"][:, 2:]
    assert list(np.flatnonzero(np.diff(commands[:, 0])) + 1) == list(range(7, 60, 7))
    assert ((commands >= [-1, 2]) & (commands <= [1, 3])).all()
    assert_close(steps["rewards"], np.linalg.norm(velocities - commands, axis=1))
    assert metrics["command_error"] == pytest.approx(steps["rewards"].mean())
    assert metrics["side_error"] == pytest.approx(np.abs(velocities - commands)[:, 1].mean())


@pytest.mark.parametrize("contacts", [[f"{foot}_down" for foot in FEET], ["feet.contact"]])
def test_a_landing_earns_its_flight_time_minus_the_target(contacts):
    steps, _ = play(f"feet = {FEET}", f"rewards.air = {{ air_time = {contacts}, target = 0.1 }}")
    wanted, flights = [], np.zeros(4)
    for data in replay(steps["actions"]):
        is_down = np.array(touches(data)) > 0
        wanted.append((flights - 0.1)[is_down & (flights > 0)].sum())
        flights = np.where(is_down, 0, flights + 0.02)
    assert np.count_nonzero(wanted) > 3
    assert_close(steps["rewards"], wanted)


def test_the_gait_lifts_each_foot_at_its_phase():
    steps, _ = play(
        "gait = { period = 0.41, phases = [0, 0.25], swing = 0.4, lift = 0.1 }",
        "observation = ['gait.clock', 'gait.contact', 'gait.height']",
    )
    strides = np.arange(60)[:, None] * 0.02 / 0.41
    swung = (strides - [0, 0.25]) % 1 / 0.4
    clock = [np.sin(2 * np.pi * strides), np.cos(2 * np.pi * strides)]
    heights = np.where(swung < 1, 0.1 * np.sin(np.pi * swung) ** 2, 0)
    assert_close(steps["observations"], np.hstack([*clock, swung >= 1, heights]))


def test_noise_is_uniform_and_only_in_its_own_term():
    steps, _ = play("observation = [{ of = 'qvel', noise = 0.2 }, 'qvel']")
    noise = np.subtract(*np.hsplit(steps["observations"], 2))
    assert 0.19 < np.abs(noise).max() <= 0.2001
    assert noise.std() == pytest.approx(0.2 / 3**0.5, rel=0.1)


def test_a_push_changes_a_weightless_bodys_horizontal_velocity_on_time():
    sensor = '<sensor><subtreelinvel name="drift" body="trunk"/>'
    floating = MODEL.replace("<option ", '<option gravity="0 0 0" ').replace("<sensor>", sensor)
    floating = floating.replace('qpos="0 0 0.43', 'qpos="0 0 5')
    options = "observation = ['drift']", "push = { every = 10, speed = 0.5 }"
    steps, _ = play(*options, model=floating, more=["algorithm.initial_std=1e-3"], episodes=5)
    changes = (steps["next_observations"] - steps["observations"]).reshape(5, 6, 10, 3)
    speeds = np.linalg.norm(changes[:, 1:, 0, :2], axis=-1)
    assert 0.4 < speeds.max() <= 0.501 and speeds.min() < 0.1
    changes[:, 1:, 0, :2] = 0
    assert np.abs(changes).max() < 1e-3


@pytest.mark.parametrize(
    ("constants", "old", "new"),
    [
        ({"body.trunk.mass": 21}, 'mass="15"', 'mass="21"'),
        ({"body.tr*.mass_scale": 1.5, "body.trunk.mass": 12}, 'mass="15"', 'mass="18"'),
        ({"geom.*.friction": 0.2}, '<geom type="capsule"', '<geom friction="0.2" type="capsule"'),
        ({"body.trunk.mass": 21, "body.t*.mass": 9}, 'mass="15"', 'mass="21"'),
        ({"joint.*.damping": 2}, 'damping="0.1"', 'damping="2"'),
        ({"joint.*.armature_scale": 3}, 'armature="0.03"', 'armature="0.09"'),
        ({"joint.*.frictionloss": 2}, "<joint damping", '<joint frictionloss="2" damping'),
        ({"joint.*.stiffness": 9}, "<joint damping", '<joint stiffness="9" damping'),
        ({"actuator.*.gain": 60}, 'kp="90"', 'kp="60"'),
    ],
)
def test_a_varied_parameter_acts_as_if_the_file_had_it(constants, old, new):
    more = [f"env.curriculum.'{name}'={value}" for name, value in constants.items()]
    steps, _ = play("observation = ['qpos']", more=more)

    def poses(model):
        return np.array([data.qpos.copy() for data in replay(steps["actions"], model)])

    assert_close(steps["next_observations"], poses(MODEL.replace(old, new)))
    assert np.abs(steps["next_observations"] - poses(MODEL)).max() > 0.01


def test_a_sensor_keeps_a_name_that_is_also_a_derived_array():
    steps, _ = play("observation = ['velocity']", model=MODEL.replace('"gyro"', '"velocity"'))
    assert_close(steps["next_observations"], (d.qvel[3:6].copy() for d in replay(steps["actions"])))


@pytest.mark.parametrize("threads", [1, 2])
def test_it_resumes_exactly_with_every_key(threads):
    Path("robot.xml").write_text(MODEL.replace('name="gyro"', 'name="gyro" noise="0.1"'))
    options = (
        "env.options={model='robot.xml', max_episode_steps=70, commands.speed.every=9, "
        "push.every=11, action.delay=[0, 3], observation=['gyro', 'accelerometer', 'last_action'], "
        "rewards.air={air_time=['front_left_down'], target=0.1}}"
    )
    small = "env.count=3", "run.steps=900", "algorithm.rollout=25", "eval={every=450, episodes=1}"
    words = ["run", EXAMPLE, *sets(options, *small)]
    rltrain(*words, "--out", "whole", *sets("run.threads=1"))
    rltrain(*words, "--out", RUN, *sets("run.stop_at=300", f"run.threads={threads}"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("randomize.body.trunc.mass=[1, 2]", "no body 'trunc' with a mass.*did you mean 'trunk'"),
        ("randomize.body.trunk.mas=[1, 2]", "did you mean 'mass'"),
        ("randomize.'joint.x*.damping'=[1, 2]", "choose from front_left_roll"),
        ("randomize.body.trunk.mass=[0, 2]", "must be above 0"),
        ("randomize.geom.floor.friction=[-1, 2]", "must be at least 0"),
        ("randomize.'joint.*.stiffness_scale'=[1, 2]", "would multiply only zeros"),
        ("randomize.action.scale=[0.1, 0.2]", "settings cannot change"),
        ("randomize.geoms.floor.friction=[1, 2]", "such as body.NAME.mass"),
        ("curriculum.'geom.f*.friction'=1", "set some of the same numbers"),
        ("options.feet.0=floor", "that can be a foot"),
        ("options.feet.0=front_lift", "did you mean 'front_left'"),
        ("options.gait.phases=[0, 0.5]", "2 phases, for 4 feet"),
        ("options.action.scale=[1, 2]", "has 2 numbers, but the model has 12 controls"),
        ("options.action.around=9", "control 0 has no room"),
        ("options.action.around=home", "keyframe"),
        ("options.action.delay=[2, 1]", r"\[low, high\]"),
        ("options.commands.speed.low=[0, 0]", "as many numbers"),
        ("options.privileged.0=commands.sped", "did you mean 'commands.speed'"),
        ("options.observation=[]", "a list of some"),
        ("options.rewards.turn.norm=l1", "has a sigma"),
        ("options.rewards.level.norm=exp", "needs a sigma"),
        ("options.rewards.level.air_time=['feet.contact']", "only a weight"),
    ],
)
def test_a_mistake_is_named(assignment, cause):
    said = rltrain("run", EXAMPLE, *sets(f"env.{assignment}"), status=2).stderr
    assert re.search(cause, said, re.DOTALL), said


@pytest.mark.parametrize("option", ["observation=['gravity']", "push={every=1, speed=1}"])
def test_an_arm_has_no_floating_base(option):
    arm = EXAMPLE.with_name("arm.toml")
    assert "floating base" in rltrain("run", arm, *sets(f"env.options.{option}"), status=2).stderr
