"""How fast the report of a 1,000-trial sweep opens and answers a click, in headless Chromium."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from driver import BINARY, ROOT, output_of, print_header, print_machine, print_row

sys.path.insert(0, str(ROOT / "tests/app/support"))
from browser import Browser

SWEEP = """extends = "a2c"
run.steps = 2000
[sweep]
method = "random"
trials = 1000
seeds = 2
[sweep.parameters]
"optimizer.lr" = { log = [1e-4, 1e-2] }
"algorithm.entropy" = { log = [1e-4, 1e-1] }
"algorithm.rollout" = { int = [2, 20] }
"""


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        file, out, page = (str(Path(directory, name)) for name in ("s.toml", "out", "report.html"))
        Path(file).write_text(SWEEP)
        output_of([str(BINARY), "sweep", file, "--out", out, "--json"])
        browser = Browser()

        def time_until_drawn(name: str, action: Callable[[], object]) -> None:
            start = time.perf_counter()
            action()
            browser.driver.execute_async_script(
                "requestAnimationFrame(() => setTimeout(arguments[0]))"
            )
            print_row(name, f"{time.perf_counter() - start:.2f}")

        print_header("Action", "Seconds")
        words = [str(BINARY), "report", out, "--out", page, "--json"]
        time_until_drawn("Writing it", lambda: output_of(words))
        time_until_drawn(
            f"Opening its {Path(page).stat().st_size / 1e6:.1f} MB", lambda: browser.open(page)
        )
        time_until_drawn(
            "Ticking a row", lambda: browser.press(browser.one("tbody tr:nth-child(9) input"))
        )
        time_until_drawn("Sorting", lambda: browser.press(browser.button("optimizer.lr")))
        browser.driver.quit()


if __name__ == "__main__":
    main()
