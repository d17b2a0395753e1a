"""Compiles the C example as a plug-in."""

import subprocess
from pathlib import Path

from harness import ROOT, sets


def build(old="", new="", compiler=("cc",), example="corridor.c"):
    """Returns the words that train on the example, with `old` replaced in its source."""
    source = (ROOT / "examples/c" / example).read_text()
    assert old in source
    Path("mine.c").write_text(
        "#include <stdio.h>\n#include <unistd.h>\n" + source.replace(old, new)
    )
    flags = ["-shared", "-fPIC", "-I", ROOT / "include", "mine.c", "-o", "mine.so"]
    subprocess.run([*compiler, *flags], check=True)
    return ["run", ROOT / "examples/c/corridor.toml", *sets("env.library=mine.so")]
