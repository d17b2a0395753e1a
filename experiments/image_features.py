"""Memory and speed with image features of Room-to-Room's real size, made of random numbers.

It writes a file of 4.2 GB to the temporary directory.
"""

import argparse
import base64
import json
import random
import tempfile
from array import array
from pathlib import Path

from driver import measure, print_header, print_machine, print_row, run_command

FLOATS = 36 * 2048  # At each viewpoint.


def write_features(data: Path, path: Path) -> int:
    """Each viewpoint gets its own window of one pool of numbers. Returns how many there are."""
    chance = random.Random(0)
    pool = array("f", (chance.expovariate(2) for _ in range(20 * FLOATS)))
    count = 0
    with path.open("wb") as file:
        for graph in sorted(data.glob("connectivity/*_connectivity.json")):
            for viewpoint in json.loads(graph.read_text()):
                if not viewpoint["included"]:
                    continue
                first = chance.randrange(len(pool) - FLOATS)
                fields = f"{graph.name.split('_')[0]}\t{viewpoint['image_id']}\t640\t480\t60\t"
                file.write(fields.encode() + base64.b64encode(pool[first : first + FLOATS]) + b"\n")
                count += 1
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("r2r", type=Path, help="Room-to-Room's folder")
    data = parser.parse_args().r2r.resolve()

    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        features = Path(scratch) / "features.tsv"
        count = write_features(data, features)
        print(f"{count:,} viewpoints, {count * FLOATS * 4 / 1e6:,.0f} MB of numbers\n")
        common = [f"env.options.data={data}", f"env.options.features={features}"]
        tiny, follow = ["env.count=1", "run.steps=100"], ["run.steps=20000"]
        speaker = f"back_translation.speaker={scratch}/0"
        cases = {
            "The speaker": ("speaker", ["run.steps=100000"]),
            "The follower, with 1 worker of one environment": ("navigation", tiny),
            "The same with 8 workers": ("navigation", [*tiny, "sync.workers=8"]),
            "The follower": ("navigation", follow),
            "The follower with back-translation": ("navigation", [*follow, speaker]),
        }
        print_header("Run", "Peak, MB", "Seconds to start", "Training steps a second")
        for number, (name, (task, settings)) in enumerate(cases.items()):
            out = Path(scratch) / str(number)
            command = run_command(f"configs/{task}-r2r.toml", str(out), [*common, *settings])
            seconds, peak = measure(command)
            results = json.loads((out / "results.json").read_text())
            rate = results["steps"] / (results["seconds"] - results["time"]["eval"])
            start = seconds - results["seconds"]
            print_row(
                name, f"{peak:,.0f}", f"{start:.0f}", f"{rate:,.0f}" * (results["steps"] > 1e4)
            )


if __name__ == "__main__":
    main()
