"""A copy of tests/data/navigation, which is in Room-to-Room's formats, for a test to edit."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
from harness import ROOT

DATA = Path("data")


def copy_data():
    """Returns the assignments that name the copy, and features of two numbers in each view."""
    shutil.copytree(ROOT / "tests/data/navigation", DATA)
    write_features(lambda _: np.repeat(np.arange(36) / 10, 2))
    return ("env.options.data=data", "env.options.features=data/features.tsv")


def write_features(features_of_scan):
    lines = []
    for path in sorted(DATA.glob("connectivity/*")):
        scan = path.name.split("_")[0]
        views = base64.b64encode(features_of_scan(scan).astype(np.float32)).decode()
        for viewpoint in json.loads(path.read_text()):
            lines.append(f"{scan}\t{viewpoint['image_id']}\t640\t480\t60\t{views}\n")
    (DATA / "features.tsv").write_text("".join(lines))


def records_of(split):
    return json.loads((DATA / f"R2R_{split}.json").read_text())


def write_records(split, records):
    (DATA / f"R2R_{split}.json").write_text(json.dumps(records))
