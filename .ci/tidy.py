"""Runs clang-tidy on the translation units that a change affects.

The change is everything since LINT_BASE, or else since the upstream branch. If there is no such
change, as in a fresh clone, every unit is checked.
"""

import argparse
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_PATH = [ROOT / folder for folder in ("lib", "app", "tests", "include")]
# A change to one of these can alter the verdict on any file.
SETTINGS = re.compile(r"\.clang-tidy|CMakeLists\.txt|environments/(build|lint)\.txt|\.ci/tidy\.py")
USING_DECLARATION = re.compile(r"^\s*using \w+(::\w+)+;", re.MULTILINE)


def git(*words: str) -> list[str]:
    return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True).stdout.split()


def changed_files() -> set[Path] | None:
    """None if everything must be checked."""
    base = git("merge-base", "HEAD", os.environ.get("LINT_BASE", "@{upstream}"))
    names = git("diff", "--name-only", *base) + git("ls-files", "--others", "--exclude-standard")
    if not base or not names or any(SETTINGS.search(name) for name in names):
        return None
    return {ROOT / name for name in names}


@cache
def includes_of(path: Path) -> list[Path]:
    names = re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE)
    places = (folder / name for name in names for folder in (path.parent, *INCLUDE_PATH))
    return [place.resolve() for place in places if place.is_file()]


def files_in(unit: Path) -> set[Path]:
    """The unit, and every file of the project that it includes at any depth."""
    found, waiting = set(), [unit]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += includes_of(path)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("--command", required=True, help="clang-tidy and its options")
    parser.add_argument("sources", type=Path, nargs="+", help="all .cpp files")
    arguments = parser.parse_args()

    commands = json.loads((arguments.build / "compile_commands.json").read_text())
    units = {Path(entry["file"]) for entry in commands if "/Unity/" in entry["file"]}
    united = {source for unit in units for source in includes_of(unit)}
    # The check for unused using-declarations sees only a unit's main file.
    units |= {
        source
        for source in map(Path.resolve, arguments.sources)
        if source not in united or USING_DECLARATION.search(source.read_text())
    }
    changed = changed_files()
    chosen = sorted(unit for unit in units if changed is None or files_in(unit) & changed)
    print(f"clang-tidy: {len(chosen)} of {len(units)} translation units", flush=True)

    def check(unit: Path) -> int:
        command = [*arguments.command.split(), f"-p={arguments.build}", str(unit)]
        return subprocess.run(command).returncode

    if any(list(ThreadPoolExecutor(arguments.jobs).map(check, chosen))):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
