"""No code runs because a checkpoint names it, or because it lies in the working directory."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from failing_disk import files_in
from harness import BINARY, CONFIGS, ROOT, command, rewrite_metadata, rltrain, sets

pytestmark = pytest.mark.usefixtures("python_on_path")
LAST = Path("run/checkpoints/last.safetensors")
SHORT = [CONFIGS / "a2c.toml", *sets("run.steps=400", "eval={every=400, episodes=2}")]
TRAP = "open('ran', 'w')"


@pytest.fixture
def trained():
    rltrain("run", *SHORT, "--out", "run")


@pytest.mark.parametrize("table", ["env", "eval.splits.validation", "eval.splits.other"])
@pytest.mark.parametrize("kind", ["gymnasium", "plugin"])
def test_an_untrusted_checkpoint_runs_no_code_and_writes_no_files(trained, table, kind):
    Path("python").write_text("#!/bin/sh\ntouch ran\n")
    Path("python").chmod(0o755)
    Path("trap.c").write_text(
        '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fopen("ran", "w"); }'
    )
    subprocess.run(["cc", "-shared", "-fPIC", "trap.c", "-o", "trap.so"], check=True)
    code = (
        f"python = '{Path.cwd()}/python'"
        if kind == "gymnasium"
        else f"library = '{Path.cwd()}/trap.so'"
    )
    own = "" if table == "env" else "env.id = 'CartPole-v1'\n"
    rewrite_metadata(LAST, config=f"{own}{table} = {{ kind = '{kind}', id = 'x', {code} }}")
    before = files_in(Path())
    evaluate = ["eval", "--checkpoint", LAST, "--split", "other" if "other" in table else "holdout"]
    assert "--trust" in rltrain(*evaluate, status=2).stderr
    assert "--trust" in rltrain(*evaluate, "--video", "a.gif", status=2).stderr
    rltrain("inspect", LAST)
    rltrain("export", "--checkpoint", LAST, "--out", "/dev/null")
    assert files_in(Path()) == before
    rltrain("run", *SHORT, *sets(f"run.init_from={LAST}"))
    assert not Path("ran").exists()
    subprocess.run(command(*evaluate, "--trust"), capture_output=True)
    assert Path("ran").exists()


@pytest.mark.parametrize("table", ["env", "eval.splits.validation"])
def test_an_expression_in_a_native_checkpoint_is_evaluated_only_with_trust(trained, table):
    robot = "env.id = 'Mujoco-v0'\nenv.options.model = 'gymnasium:hopper.xml'"
    reward = "env.options.rewards.alive.weight = 1"
    rewrite_metadata(LAST, config=f'{robot}\n{reward}\n{table}.options.keyframe = "py:{TRAP}"')
    evaluate = ["eval", "--checkpoint", LAST, *sets("env.kind=gymnasium")]
    said = rltrain(*evaluate, status=2).stderr
    assert not Path("ran").exists() and "--trust" in said
    subprocess.run(command(*evaluate, "--trust"), capture_output=True)
    assert Path("ran").exists()


def test_libraries_in_the_working_directory_are_not_loaded():
    files = [BINARY, *BINARY.parent.glob("modules/*.so")]
    needed = subprocess.check_output(["readelf", "--dynamic", *files], text=True)
    for name in re.findall(r"Shared library: \[(.*)\]", needed):
        Path(name).touch()
    assert Path("libc.so.6").exists()
    rltrain("run", *SHORT, "--out", "run", *sets("env.id=Hopper-v5", "network.backend=torch"))
    rltrain("export", "--checkpoint", "run", "--out", "policy.onnx")


@pytest.mark.parametrize("kind", ["native", "gymnasium"])
def test_modules_in_the_working_directory_are_not_imported(kind):
    for name in ("numpy", "gymnasium", "pygame", "PIL", "optuna", "json", "random", "colorsys"):
        Path(f"{name}.py").write_text(TRAP)
    rltrain("run", *SHORT, "--out", "run", *sets(f"env.kind={kind}"))
    rltrain("eval", "--checkpoint", "run", "--trust", "--video", "a.gif")
    search = "parameters={'optimizer.lr'={log=[1e-4, 1e-2]}}"
    tpe = f"sweep={{method='tpe', trials=2, startup=1, seeds=1, confirm_seeds=0, {search}}}"
    rltrain("sweep", *SHORT, *sets(tpe, f"sweep.python={sys.executable}"))
    assert not Path("ran").exists()


def unsafe_search_paths(*paths):
    script = ROOT / "packaging/check-search-paths.sh"
    done = subprocess.run([script, *paths], capture_output=True, text=True)
    assert (done.returncode == 0) == (done.stdout == ""), done.stderr
    return done.stdout


def test_no_built_or_installed_file_searches_the_working_directory():
    build = BINARY.parent
    assert unsafe_search_paths(*build.glob("rltrain*"), build / "modules", build / "python") == ""
    subprocess.run(["cmake", "--install", build, "--prefix", "prefix"], check=True)
    assert unsafe_search_paths("prefix") == ""


@pytest.mark.parametrize("path", ["/usr/lib:", ":/usr/lib", "/a::/b", "lib", "/a:./b"])
@pytest.mark.parametrize("tag", ["--enable-new-dtags", "--disable-new-dtags"])
def test_the_check_of_search_paths_finds_each_unsafe_form_in_a_wheel_too(path, tag):
    flags = ["-shared", "-x", "c", "/dev/null", f"-Wl,{tag},-rpath,{path}"]
    subprocess.run(["cc", *flags, "-o", "bad.so"], check=True)
    subprocess.run([sys.executable, "-m", "zipfile", "--create", "bad.whl", "bad.so"], check=True)
    assert path in unsafe_search_paths("bad.so") and path in unsafe_search_paths("bad.whl")
