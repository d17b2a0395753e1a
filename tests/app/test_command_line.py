import subprocess
import tomllib
from pathlib import Path

import pytest
from harness import CONFIGS, ROOT, command, results_of, rltrain, rltrain_json, sets

A3C = CONFIGS / "a3c.toml"


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "a command is needed"),
        (["rnu"], "did you mean 'run'?"),
        (["run"], "CONFIG is required"),
        (["run", A3C, "--otu", "x"], "did you mean '--out'?"),
        (["run", A3C, "--resume"], "needs --out"),
        (["run", "absent.toml"], "absent.toml does not exist"),
        (["run", A3C, "--set", "run.seed"], "expected KEY=VALUE"),
        (["run", A3C, *sets("env.id=CartPole")], "did you mean 'CartPole-v1'?"),
        (["run", A3C, *sets("optimizer.lr=0,001")], "decimal comma"),
        (["run", A3C, *sets("network.hidden=[1e6, 1e6]")], "'network.hidden' is too large"),
        (["run", A3C, *sets("eval.split=test")], "'eval.split' cannot be"),
        (["run", A3C, *sets("eval.splits.a.id=Pendulum-v1")], "but the policy is for"),
        (["run", A3C, *sets("optimizer={kind='adam', beta2=0.99999999}")], "at most 0.999999"),
        (["resume", "."], "not a run directory"),
        (["eval", "--checkpoint", "absent"], "does not exist"),
        (["best", "."], "holds no run"),
        (["list", "optimisers"], "did you mean 'optimizers'?"),
    ],
)
def test_a_usage_error_exits_2_with_its_cause_and_creates_no_files(words, cause):
    done = rltrain(*words, status=2)
    assert cause in done.stderr
    assert done.stdout == ""
    assert not list(Path().iterdir())


def test_a_directory_that_holds_anything_is_refused():
    Path("notes.txt").write_text("mine")
    for more in ([], ["--resume"]):
        assert "is not empty" in rltrain("run", A3C, "--out", ".", *more, status=2).stderr
    assert list(Path().iterdir()) == [Path("notes.txt")]


def test_a_folder_with_the_users_own_config_is_not_a_run():
    Path("config.toml").write_text(A3C.read_text())
    rltrain("run", "config.toml", "--out", ".", "--resume", status=2)
    rltrain("resume", ".", status=2)
    assert [path.read_text() for path in Path().iterdir()] == [A3C.read_text()]


def test_the_binary_needs_no_environment_variables():
    words = sets("network.backend=torch", "run.steps=100")
    assert rltrain_json("run", A3C, *words, env={})["backend"] == "torch"


def test_inspect_prints_a_config_with_origins():
    words = ["inspect", *sets("run.seed=9"), A3C, *sets("optimizer.kind=SGD")]
    document = rltrain_json(*words)
    assert tomllib.loads(rltrain(*words).stdout) == document["config"]
    assert document["origins"]["run.seed"] == "--set run.seed=9"
    assert document["origins"]["env.id"].startswith(f"{A3C}:")
    assert document["parameters"] == sum(layer["parameters"] for layer in document["layers"])


def test_inspect_reads_a_checkpoint(finished):
    document = rltrain_json("inspect", finished / "checkpoints/last.safetensors")
    assert (document["step"], document["config"]) == (8000, results_of(finished)["config"])


@pytest.mark.parametrize("width", [64, 2048])
def test_the_auto_back_end_is_fused_on_a_cpu(width):
    hidden = sets(f"network.hidden=[{width}, {width}]")
    assert rltrain_json("inspect", A3C, *hidden)["backend"] == "fused"


def test_a_full_stdout_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(command("list"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


def test_the_reference_page_is_current():
    page = (ROOT / "docs/reference.md").read_text()
    assert rltrain("list", "--markdown").stdout == page, "rltrain list --markdown writes it"


@pytest.mark.parametrize("kept", ["results.json", "checkpoints/last.safetensors"])
def test_no_output_replaces_a_file_of_a_run(finished, kept):
    Path("link").symlink_to(finished / kept)
    before = (finished / kept).read_bytes()
    for words in (
        ["report", finished, "--out"],
        ["compare", finished, "--csv"],
        ["export", "--checkpoint", finished, "--out"],
        ["eval", "--checkpoint", finished, "--video"],
    ):
        for path in (finished / kept, "link"):
            assert "would replace" in rltrain(*words, path, status=2).stderr
    assert (finished / kept).read_bytes() == before


def test_a_misplaced_argument_is_explained(finished):
    assert "--set run.steps=9" in rltrain("run", "ppo", "run.steps=9", status=2).stderr
    assert "is empty" in rltrain("report", finished, "--out", "", status=2).stderr
    assert "no directory a/b" in rltrain("report", finished, "--out", "a/b/c.html", status=2).stderr


def test_an_impossible_path_in_extends_is_shown_in_its_file():
    Path("long.toml").write_text(f'extends = "{"x" * 5000}"')
    assert "long.toml:1:" in rltrain("run", "long.toml", status=2).stderr


@pytest.mark.parametrize(
    ("words", "name", "writes"),
    [
        (["report", "RUN", "--out"], "figure.pdf", ".html"),
        (["export", "--checkpoint", "RUN", "--out"], "policy.pt", ".onnx"),
        (["compare", "RUN", "--csv"], "table.xlsx", ".csv"),
    ],
)
def test_an_extension_of_another_format_is_refused(finished, words, name, writes):
    words = [finished if word == "RUN" else word for word in words]
    assert f"only {writes}" in rltrain(*words, name, status=2).stderr
    assert not Path(name).exists()
    for fine in ("plain", "lr-0.001", "tmp.a1B2c3D4e5", "UPPER" + writes.upper()):
        rltrain(*words, fine)
        assert Path(fine).stat().st_size > 0
