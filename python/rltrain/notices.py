"""Issues Python warnings, for the package and for the warnings in a command's output."""

import inspect
import re
import warnings

# rltrain's warning with its indented lines, or one that Python printed in an environment's process.
WARNING = re.compile(r"^warning: (.*(?:\n[ \t].*)*)|^\S.*:\d+: (\w*Warning: .*)", re.MULTILINE)


def warn(message: str) -> None:
    """Attributes the warning to the line that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "rltrain":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


class WarningRelay:
    """Raises each distinct warning in a command's output once, as the output arrives."""

    def __init__(self) -> None:
        self.shown: set[str] = set()
        self.unfinished_line = ""

    def read(self, text: str) -> None:
        lines, _, self.unfinished_line = (self.unfinished_line + text).rpartition("\n")
        for from_rltrain, from_python in WARNING.findall(lines):
            if (message := from_rltrain or from_python) not in self.shown:
                self.shown.add(message)
                warn(message)
