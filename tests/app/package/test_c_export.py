"""What test_predict.py and test_shipped_policies.py leave: targets, sizes, names and files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import SUPPORT, rewrite_metadata, rltrain, rltrain_json, train
from replay import GRAPH, WARNINGS
from safetensors import safe_open

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
EVERYTHING = f"kind='gymnasium', id='scripted:Everything-v0', python='{sys.executable}'"


def output_of(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.skipif(
    not shutil.which("arm-none-eabi-gcc") and "CI" not in os.environ, reason="no gcc-arm-none-eabi"
)
@pytest.mark.parametrize(
    ("config", "assignments"),
    [
        ("ppo.toml", [f"env={{{EVERYTHING}, path=['{SUPPORT}']}}", f"network.layers={GRAPH}"]),
        ("ppo-memory.toml", ["env={frame_stack=2, normalize_observations=true}"]),
        ("sac.toml", ["network={hidden=[8], memory='gru'}"]),
        ("cheap-steps.toml", ["env.id=Catch-v0"]),
        ("dqn-acrobot.toml", ["algorithm={bins=11, dueling=true}", "network.blocks=1"]),
        ("td7-halfcheetah.toml", ["network.hidden=[8, 8]", "algorithm.embedding=8"]),
        ("costly-steps.toml", ["env.id=Hopper-v5", "network.block_size=8"]),
    ],
)
def test_it_compiles_cleanly_for_a_cortex_m4_in_the_sizes_printed(config, assignments):
    train("run", config, "run.steps=1", "eval.episodes=1", *assignments)
    exported = rltrain_json("export", "--checkpoint", "run", "--out", "policy.c")
    Path("user.c").write_text('#include "policy.h"\npolicy_state state;\n')
    for level in ("-O2", "-O0"):
        output_of("arm-none-eabi-gcc", *CORTEX_M4, *WARNINGS, level, "-c", "policy.c", "user.c")

    symbols = [
        line.split() for line in output_of("arm-none-eabi-nm", "-S", "policy.o").splitlines()
    ]
    constants = sum(int(symbol[1], 16) for symbol in symbols if symbol[-2] == "r")
    assert constants == exported["flash_bytes"]
    assert (
        int(output_of("arm-none-eabi-nm", "-S", "user.o").split()[1], 16) == exported["ram_bytes"]
    )
    assert {symbol[-2] for symbol in symbols} <= set("rtTU")  # It writes no global.
    needed = {symbol[-1] for symbol in symbols if symbol[-2] == "U"}
    assert needed <= {"expf", "expm1f", "fmaxf", "fminf", "nearbyintf", "sqrtf", "tanhf"}


def test_names_from_the_config_stay_in_comments():
    evil = "x */ #error ??/\n#error \\"
    train("run", "a2c.toml", "run.steps=1")
    checkpoint = Path("run/checkpoints/best.safetensors")
    with safe_open(checkpoint, "numpy") as file:
        metadata = file.metadata()
    quoted = evil.replace("\\", "\\\\").replace("\n", "\\n")
    env = f'kind = "gymnasium"\nid = "{quoted}"\nwrappers = ["{quoted}"]\n'
    rewrite_metadata(
        checkpoint,
        config=f"algorithm.kind = 'actor_critic'\n[env]\n{env}",
        spaces=metadata["spaces"].replace('"choices"', f'"name":"action.{quoted}","choices"'),
    )
    rltrain("export", "--checkpoint", checkpoint, "--out", "my-robot.v2.c")
    assert Path("my-robot.v2.h").read_text().count("#error") == 6
    output_of("cc", *WARNINGS, "-c", "my-robot.v2.c")
    Path("user.cpp").write_text(
        '#include "my-robot.v2.h"\nint main() { my_robot_v2_state s; my_robot_v2_reset(&s); }'
    )
    output_of("c++", "user.cpp", "my-robot.v2.o")


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ('a"b.c', "cannot name C functions"),
        ("2.c", "cannot name C functions"),
        ("math.c", "would hide math.h"),
        ("mine.c", "would replace mine.h"),
        ("main.c", "would replace main.c"),
        ("policy.cpp", "only .onnx or .c"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_lost(finished, out, cause):
    for name in ("mine.h", "main.c"):
        Path(name).write_text("int mine;\n")
    assert cause in rltrain("export", "--checkpoint", finished, "--out", out, status=2).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["int mine;\n"] * 2


def test_an_export_replaces_an_earlier_one_and_prints_its_needs(finished):
    for _ in range(2):
        said = rltrain("export", "--checkpoint", finished, "--out", "policy.c").stdout
    assert "flash" in said and "RAM" in said


def test_a_policy_that_was_trained_with_masks_asks_for_them(finished):
    train(
        "run",
        "ppo.toml",
        "run.steps=1",
        f"env={{{EVERYTHING}, path=['{SUPPORT}']}}",
        "env.id=scripted:Masked-v0",
    )
    for run, was_masked in (("run", True), (finished, False)):
        said = rltrain("export", "--checkpoint", run, "--out", "policy.c").stdout
        for text in (said, Path("policy.h").read_text()):
            assert ("trained with action masks" in text) == was_masked
