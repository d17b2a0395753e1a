"""How well `init` and `run`, with no edit, teach a legged model to follow a velocity.

.deps/python/bin/python experiments/robots.py [--part walk|speed] [MODEL.xml ...]
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from driver import BINARY, ROOT, Results, output_of, print_header, print_machine, print_row

SEEDS = (11, 12, 13)
EPISODES = 200
PREFIX = ROOT / ".deps/build"


def rltrain(*words: object) -> Results:
    return output_of([str(BINARY), *map(str, words), "--json"])


def init(model: Path, directory: Path) -> tuple[Path, dict[str, Any]]:
    config = directory / "robot.toml"
    rltrain("init", model.absolute(), "--out", config)
    return config, tomllib.loads(config.read_text())["env"]["options"]


def compile_policy(run: Path) -> ctypes.CDLL:
    source, library = run.parent / "policy.c", run.with_suffix(".so")
    rltrain("export", "--checkpoint", run, "--out", source)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def steer(options: dict[str, Any], policy: ctypes.CDLL, episodes: int = 20) -> tuple[float, int]:
    """The mean error and the falls of the exported C in plain MuJoCo, on a robot that is a fifth
    heavier and acts a step late."""
    model = mujoco.MjModel.from_xml_path(options["model"])
    data = mujoco.MjData(model)
    model.body_mass *= 1.2
    model.body_inertia *= 1.2
    mujoco.mj_setConst(model, data)
    key = model.key(options["keyframe"])
    base = data.body(int(model.jnt_bodyid[0]))
    commands, period = options["commands"]["speed"], options["gait"]["period"]
    random, state = np.random.default_rng(0), np.zeros(1 << 16, np.float32)
    errors, falls = [], 0
    for _ in range(episodes):
        mujoco.mj_resetDataKeyframe(model, data, key.id)
        policy.policy_reset(state.ctypes)
        action = np.array(key.ctrl if key.ctrl.any() else key.qpos[7:], np.float32)
        for step in range(options["max_episode_steps"]):
            if step % commands["every"] == 0:
                command = random.uniform(commands["low"], commands["high"])
            mujoco.mj_kinematics(model, data)
            to_base = base.xmat.reshape(3, 3).T
            if to_base[2, 2] < 0.5 or data.qpos[2] < options["healthy"]["standing"]["within"][0]:
                falls += 1
                break
            errors.append(np.linalg.norm((to_base @ data.qvel[:3])[:2] - command[:2]))
            angle = 2 * np.pi * step * options["frame_skip"] * model.opt.timestep / period
            sensed = data.qvel[3:6], -to_base[:, 2], data.qpos[7:], data.qvel[6:]
            phase = np.array([np.sin(angle), np.cos(angle)])
            observation = np.concatenate([*sensed, action, command, phase], dtype=np.float32)
            data.ctrl = action
            policy.policy_act(state.ctypes, observation.ctypes, None, action.ctypes)
            mujoco.mj_step(model, data, options["frame_skip"])
    return float(np.mean(errors)), falls


def walk(models: list[Path], keep: Path | None) -> None:
    titles = (
        "Model",
        "Seed",
        "Seconds",
        "Error, m/s",
        "Turning error, rad/s",
        f"Falls in {EPISODES}",
    )
    print_header(*titles, "Exported C: error", "Falls in 20")
    for number, model in enumerate(models):
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as scratch:
                directory = keep / f"{number}-{seed}" if keep else Path(scratch)
                directory.mkdir(parents=True, exist_ok=True)
                run, start = directory / "run", time.perf_counter()
                config, options = init(model, directory)
                rltrain("run", config, "--out", run, "--set", f"run.seed={seed}")
                seconds = time.perf_counter() - start
                words = "--checkpoint", run, "--episodes", EPISODES, "--seed", 1000 + seed
                score = rltrain("eval", *words)["metrics"]
                error, falls = steer(options, compile_policy(run))
            errors = f"{score['command_error']:.3f}", f"{score['turn_error']:.3f}"
            counted = round(score["falls"] * EPISODES)
            print_row(model, seed, round(seconds), *errors, counted, f"{error:.3f}", falls)


def time_steps(config: Path, *assignments: str) -> float:
    """Microseconds in the environment for each step of an untrained policy, on one core."""
    keys = "run={steps=20000, threads=1}", "optimizer.lr=0", "eval.episodes=0", *assignments
    with tempfile.TemporaryDirectory() as out:
        results = rltrain("run", config, "--out", out, *(f"--set={key}" for key in keys))
    return float(1e6 * results["time"]["env"] / results["steps"])


def speed(models: list[Path]) -> None:
    print_header("Model", "Bare mj_step, µs", "init's config", "With every key")
    every_key = (
        "env.options.rewards.air={air_time=['feet.contact'], target=0.1}",
        "env.options.rewards.torque={of='actuator_force', norm='squared', weight=-1e-5}",
        "env.randomize.'joint.*.damping'=[0.1, 0.5]",
    )
    for model in models:
        with tempfile.TemporaryDirectory() as scratch:
            config, options = init(model, Path(scratch))
            probe = Path(scratch) / "mj_step"
            flags = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib"]
            source = ROOT / "experiments/probes/mj_step.c"
            subprocess.run(
                ["cc", "-O2", source, *flags, "-lmujoco", "-lm", "-o", probe], check=True
            )
            described = rltrain("inspect", config)
            action = described["spaces"]["action"][0]
            words = [probe, model, options["keyframe"], options["frame_skip"], 20000]
            words += [options["healthy"]["standing"]["within"][0]]
            words += [
                described["config"]["algorithm"]["initial_std"],
                *action["low"],
                *action["high"],
            ]
            turns = [
                (
                    1e6 * float(subprocess.check_output(list(map(str, words)))),
                    time_steps(config),
                    time_steps(config, *every_key),
                )
                for _ in range(7)
            ]
        bare, *ours = map(min, zip(*turns, strict=True))
        print_row(model, f"{bare:.1f}", *(f"{bare / micros:.2f}" for micros in ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, default=[Path("examples/mujoco/quadruped.xml")]
    )
    parser.add_argument("--part", choices=["walk", "speed"], help="by default, both")
    parser.add_argument("--keep", type=Path, help="a directory for the runs")
    arguments = parser.parse_args()
    print_machine()
    if arguments.part != "speed":
        walk(arguments.models, arguments.keep)
    if arguments.part != "walk":
        speed(arguments.models)


if __name__ == "__main__":
    main()
