"""Users' own MuJoCo models: unstable ones, crowded ones, and the less common parts of MJCF."""

from pathlib import Path

import numpy as np
import pytest
from harness import fingerprint, metrics_of, results_of, rltrain, rltrain_json, sets, tensors_of

RUN = Path("run")
SLIDER = '<body><joint name="j" type="slide"/><geom size="0.1" mass="1"/></body>'
MOTOR = '<motor joint="j" ctrlrange="-1 1"/>'
# Its damping is negative, so its speed grows by a factor at every step.
UNSTABLE = SLIDER.replace('type="slide"', 'type="slide" damping="-150"')


def model(*assignments, bodies=SLIDER, actuator=MOTOR, more=""):
    Path("body.xml").write_text(
        f"<mujoco>{more}<worldbody>{bodies}</worldbody><actuator>{actuator}</actuator></mujoco>"
    )
    Path("body.toml").write_text(
        "run.steps = 1000\nalgorithm = { kind = 'ppo', rollout = 250 }\neval.episodes = 2\n"
        "[env]\nid = 'Mujoco-v0'\nnormalize_observations = true\n"
        "options = { model = 'body.xml', max_episode_steps = 200, rewards.alive.weight = 1 }"
    )
    return ["body.toml", *sets(*assignments)]


def recording(words):
    rltrain("run", *words, "--out", RUN)
    rltrain("eval", "--checkpoint", RUN, "--mode", "sample", "--record", "data.safetensors")
    return tensors_of("data.safetensors")


@pytest.mark.parametrize(("rule", "ending"), [(None, "timeouts"), ("terminate", "terminals")])
def test_a_blow_up_ends_its_episode_and_is_counted(rule, ending):
    data = recording(model(*[f"env.options.on_blow_up={rule}"] * bool(rule), bodies=UNSTABLE))
    assert (
        metrics_of(RUN)[-1]["episode_blow_ups"] == metrics_of(RUN)[-1]["validation/blow_ups"] == 1
    )
    ends = np.flatnonzero(data[ending])
    assert len(ends) == 2 and ends[0] < 199
    # Under `truncate` the last step is a sound one. Otherwise it is the one that earns nothing.
    assert (data["rewards"][ends] == (rule is None)).all()
    if rule is None:  # The speed just before the cut, which no episode starts with.
        assert (np.abs(data["next_observations"][ends]).max(axis=1) > 1e2).all()


@pytest.mark.parametrize("joint", ['damping="-1"', 'type="slide" damping="-250"'])
def test_a_diverging_joint_is_cut_before_it_earns_nonsense(joint):
    body = f'<body><joint name="j" {joint}/><geom size="0.1" mass="1"/></body>'
    data = recording(model("env.options.rewards.speed={of='qvel', norm='l1'}", bodies=body))
    assert 1e2 < data["rewards"].max() < 1e4  # MuJoCo's own limit is 1e10.


def test_no_checkpoint_or_trial_wins_by_blowing_up():
    """Each step costs 1. The wheel blows up if it is driven, as it is by sampled actions."""
    costly = "env.options.rewards.alive.weight=-1", "eval={mode='sample', target=-199}"
    grid = "sweep={seeds=1, confirm_seeds=0, parameters={'env.options.frame_skip'=[1, 20]}}"
    wheel = '<body><joint name="j" damping="-0.02"/><geom size="0.1" mass="1"/></body>'
    words = model(*costly, bodies=wheel)
    trials = rltrain_json("sweep", *words, *sets(grid))["trials"]
    assert [trial["score"] for trial in trials] == [-200, None]
    assert "blew up in every evaluation" in trials[1]["runs"][0]["error"]
    done = rltrain("run", *words, "--out", RUN, *sets("env.options.frame_skip=20"))
    assert "100% of them blew up" in done.stdout and results_of(RUN)["stop_reason"] == "steps"


def test_a_blow_up_fails_the_run_if_asked_to():
    words = model("env.options.on_blow_up=fail", bodies=UNSTABLE)
    assert "the simulation blew up" in rltrain("run", *words, status=1).stderr


@pytest.mark.parametrize(
    "algorithm", ["{rollout=7}", "{kind='td3', rollout=1, warmup=900, batch=4, n_steps=2}"]
)
def test_a_run_with_blow_ups_resumes_exactly(algorithm):
    words = ["run", *model(f"algorithm={algorithm}", "env.count=2", bodies=UNSTABLE)]
    rltrain(*words, "--out", "whole")
    rltrain(*words, "--out", RUN, *sets("run.stop_at=400"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_dropped_contacts_fail_the_run():
    box = '<body pos="{} 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>'
    bodies = '<geom type="plane" size="9 9 1"/>' + "".join(box.format(1 + i) for i in range(12))
    words = model(bodies=bodies + SLIDER, more='<size memory="60K"/>')
    assert "raise <size memory>" in rltrain("run", *words, status=1).stderr


def test_an_actuator_with_two_controls_has_one_force():
    pid = '<pid joint="j" kp="10" kv="1" input="pos vel" posrange="-1 1" velrange="-1 1"/>'
    data = recording(model("env.options.observation=['actuator_force']", actuator=pid))
    assert (data["observations"].shape[1], data["actions"].shape[1]) == (1, 2)


def test_a_noisy_start_has_unit_quaternions():
    ball = '<body pos="1 0 0"><freejoint/><geom size="0.1"/></body>'
    settings = "env.options={observation=['qpos[4:]'], reset_noise.qpos=0.3}"
    quaternions = recording(model(settings, bodies=SLIDER + ball))["observations"]
    assert np.linalg.norm(quaternions, axis=1) == pytest.approx(1) and quaternions[0, 0] < 0.999


def test_a_sensor_cannot_hide_behind_an_array_of_its_name():
    words = model(more='<sensor><jointvel name="qpos" joint="j"/></sensor>')
    assert "'qpos' is both a sensor" in rltrain("run", *words, status=2).stderr


def test_a_sensors_noise_is_observed_and_not_paid_for():
    sensor = '<sensor><jointpos name="place" joint="j" noise="0.5"/></sensor>'
    options = "env.options={observation=['place', 'qpos'], rewards.place.of='place'}"
    data = recording(model(options, more=sensor))
    seen, true = data["next_observations"].T
    assert np.std(seen - true) == pytest.approx(0.5, rel=0.15)
    assert data["rewards"] == pytest.approx(1 + true, abs=1e-5)


def test_mujocos_own_plug_ins_load():
    instance = '<instance name="p"><config key="kp" value="40"/></instance>'
    words = model(
        actuator='<plugin joint="j" plugin="mujoco.pid" instance="p" ctrlrange="-1 1"/>',
        more=f'<extension><plugin plugin="mujoco.pid">{instance}</plugin></extension>',
    )
    assert rltrain_json("check", *words)["passed"]
