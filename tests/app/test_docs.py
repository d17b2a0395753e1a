"""The manual's commands and links, and each command's example."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, ROOT, results_of, rltrain, rltrain_json

pytestmark = pytest.mark.usefixtures("python_on_path")
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("experiments/*.md")),
]
TUTORIAL = ROOT / "docs/tutorial.md"
FROM_SB3 = ROOT / "docs/from-stable-baselines3.md"
# Building and installing are left out, and training is cut short.
PRELUDE = f"""set -eu
make() {{ [ "${{1-}}" != run ] || rltrain run configs/a3c.toml; }}
cmake() {{ :; }}
sudo() {{ :; }}
srun() {{ shift 3; "$@"; }}
SLURM_JOB_ID=1
SLURM_CPUS_PER_TASK=16
PATH=$PWD/build:$PATH
export PYTHONPATH='{BINARY.parent}/python'
mkdir build
ln -s "$PYTHONPATH" build/python
cat > build/rltrain <<'END'
#!/bin/sh
case $1 in
  run) set -- "$@" --set run.steps=1000 --set eval.every=1000 ;;
  resume) set -- "$@" --set run.steps=2000 ;;
  sweep) set -- "$@" --set run.steps=100 --set sweep.seeds=1 --set sweep.confirm_seeds=1 ;;
esac
exec '{BINARY}' "$@"
END
chmod +x build/rltrain
"""


def code_blocks(page):
    """Each block's language and text."""
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL)


def run_script(script):
    for name in ("configs", "examples", "experiments", "include"):
        shutil.copytree(ROOT / name, name)
    shutil.copytree(ROOT / "tests/data/navigation", "data/r2r")
    done = subprocess.run(["bash", "-c", PRELUDE + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```sh" in p.read_text() and p != TUTORIAL], ids=lambda p: p.name
)
def test_the_commands_of_a_page_run_in_order(page):
    """A TOML block that starts with a file's name in a comment is that file. A Python or C block
    that starts so is written too, for a command to use."""
    script = ""
    for language, body in code_blocks(page):
        if language == "sh":
            script += body
        elif named := re.match(r"(?:#|//) (\S+\.(?:toml|py|c))\n", body):
            Path(named[1]).write_text(body)
    run_script(script)


def test_the_tutorial_as_pasted_learns_and_its_policy_plays_well(tmp_path, monkeypatch):
    """Only `make` is left out: the links stand for what it would have built and installed."""
    Path("build").symlink_to(BINARY.parent)
    Path(".deps").mkdir()
    Path(".deps/build").symlink_to(ROOT / ".deps/build")
    monkeypatch.setenv("HOME", str(tmp_path))
    script = "".join(body for language, body in code_blocks(TUTORIAL) if language == "sh")
    done = subprocess.run(
        ["bash", "-euc", "make() { :; }\n" + script], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr

    assert rltrain_json("check", "dock/dock.toml")["players"]["random"]["is_success"] < 0.3
    assert results_of(Path("dock/runs/first"))["best"]["holdout"]["is_success"] >= 0.95
    assert int(re.search(r"Docked (\d+) times in 100", done.stdout)[1]) >= 95


def test_every_key_on_the_stable_baselines3_page_exists():
    kinds = [kind for topic in rltrain_json("list").values() for kind in topic]
    keys = {f"{kind['table']}.{key['key']}" for kind in kinds for key in kind["keys"]}
    keys |= {f"{table}.kind" for table in ("algorithm", "env", "optimizer", "sync")}
    tables = "|".join({key.split(".")[0] for key in keys})
    # The example's TOML is checked by running it.
    prose = re.sub(r"```.*?```", "", FROM_SB3.read_text(), flags=re.DOTALL)
    named = set(re.findall(rf"(?:`|--set )((?:{tables})\.[\w.]+)", prose))
    assert len(named) > 50
    assert named - keys == set()
    # So that a misspelt table is caught too.
    ours = re.findall(r"^\|[^|]*\| `(\w+\.\w+)", prose, re.MULTILINE)
    assert set(ours) - keys == set()


def test_each_command_has_an_example_that_runs():
    names = re.findall(r"^  (\w+)  ", rltrain("--help").stdout, re.MULTILINE)
    examples = [re.search("Example: (.*)", rltrain(name, "--help").stdout)[1] for name in names]
    assert [example.split()[1] for example in examples] == names != []
    run_script("\n".join(examples))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
