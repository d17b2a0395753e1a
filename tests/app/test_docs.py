"""The manual's commands and links, and each command's example."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, ROOT, rltrain

pytestmark = pytest.mark.usefixtures("python_on_path")
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("experiments/*.md")),
]
# Building and installing are left out, and training is cut short.
PRELUDE = f"""set -eu
make() {{ [ "${{1-}}" != run ] || rltrain run configs/a3c.toml; }}
cmake() {{ :; }}
sudo() {{ :; }}
srun() {{ shift; "$@"; }}
SLURM_JOB_ID=1
PATH=$PWD/build:$PATH
mkdir build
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


def run_script(script):
    for name in ("configs", "examples", "experiments", "include"):
        shutil.copytree(ROOT / name, name)
    done = subprocess.run(["bash", "-c", PRELUDE + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```sh" in p.read_text()], ids=lambda p: p.name
)
def test_the_commands_of_a_page_run_in_order(page):
    """A TOML block that starts with a file's name in a comment is that file."""
    script = ""
    for language, body in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "sh":
            script += body
        elif named := re.match(r"# (\S+\.toml)\n", body):
            Path(named[1]).write_text(body)
    run_script(script)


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
