"""Runs a command again and again, with each of its writes, flushes and renames failing in turn."""

import itertools
import os
import subprocess
from pathlib import Path

from harness import SUPPORT

OPERATIONS = {"w": "write", "f": "flush", "r": "rename"}
FULL = "No space left on device"


def fail_in_turn(words, disk, once=False, numbers=None, env=os.environ):
    """Yields the operation below `disk` that failed first, and the finished process. The later ones
    fail too, unless `once`. It ends with a run that has too few operations to fail."""
    library, tally = Path("disk.so").resolve(), Path("tally").resolve()
    source = SUPPORT / "failing_disk.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    variables = env | {"LD_PRELOAD": library, "DISK": Path(disk).resolve(), "TALLY": tally}
    if once:
        variables["FAIL_ONCE"] = "1"
    for number in numbers or itertools.count(1):
        tally.write_text("")
        variables["FAIL_AT"] = str(number)
        done = subprocess.run(words, env=variables, capture_output=True, text=True, timeout=120)
        letters = tally.read_text()
        if len(letters) < number:
            assert done.returncode == 0 and letters, done.stderr
            return
        yield OPERATIONS[letters[number - 1]], done


def files_in(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}
