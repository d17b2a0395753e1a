"""Figures and tables for a paper: `plot`, and `compare --format`."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import metrics_of, results_of, rltrain, rltrain_json, train
from scipy.stats import trim_mean
from test_sweep import summary_of, write

NAMES = ["[a]_b 50% & <c>", r"=$x^2$ {#~\} | é"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The second variant's rounds are longer, so its runs log at other steps."""
    home = tmp_path_factory.mktemp("paper")
    text = f"""[sweep]
        seeds = 2
        confirm_seeds = 5
        leaders = 1
        by = ["variant"]
        parameters = {{ "optimizer.lr" = [1e-3, 1e-2] }}
        [sweep.variants]
        {json.dumps(NAMES[0])} = {{}}
        {json.dumps(NAMES[1])} = {{ algorithm.rollout_episodes = 2 }}"""
    rltrain("sweep", write(text, home), "--out", home / "out")
    return home / "out"


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


def logged(run, metric, axis):
    if metric == "value_loss":
        return np.array([(line[axis], line[metric]) for line in metrics_of(run)]).T
    return np.array([(e[axis], e["metrics"][metric]) for e in results_of(run)["evaluations"]]).T


@pytest.mark.parametrize("metric", ["return", "length", "value_loss"])
@pytest.mark.parametrize(("x", "field"), [("steps", "step"), ("seconds", "seconds")])
def test_the_csv_equals_what_numpy_makes_of_the_logs(swept, metric, x, field):
    rltrain("plot", swept, "--winners", "--metric", metric, "--x", x, "--out", "numbers.csv")
    rows = list(csv.DictReader(Path("numbers.csv").read_text().splitlines()))
    winners = [trial for trial in summary_of(swept)["trials"] if trial["winner"]]
    assert {row["group"].removeprefix("'") for row in rows} == set(NAMES)
    for winner in winners:
        runs = (swept / "trials" / winner["trial"]).glob("seed-100000?")
        series = [logged(run, metric, field) for run in sorted(runs)]
        xs = max((own[0] for own in series), key=max)
        values = np.array([np.interp(xs, *own) for own in series])
        wanted = [xs, [5] * len(xs), trim_mean(values, 0.25), *np.percentile(values, [25, 75], 0)]
        own = [row for row in rows if row["group"].endswith(winner["variant"])]
        found = [[float(row[key]) for row in own] for key in (x, "runs", "iqm", "q25", "q75")]
        np.testing.assert_allclose(found, wanted, rtol=1e-12)


def test_the_svg_is_well_formed_and_says_what_it_shows(swept):
    rltrain("plot", swept, "--winners", "--out", "a.svg", "--rename", "Steps=Frames <&>")
    texts = svg_texts("a.svg")
    assert {*NAMES, "Frames <&>", "Return (validation)"} <= set(texts)
    assert "over 5 runs" in texts[-2] and "25th to 75th percentile" in texts[-1]
    tree = ElementTree.parse("a.svg")
    assert len(tree.findall(".//{*}polygon")) == 2
    for attribute in ("stroke", "stroke-dasharray"):
        assert len({line.get(attribute) for line in tree.iterfind(".//{*}polyline")}) == 2

    rltrain("plot", swept, "--winners", "--band", "interval", "--out", "b.svg")
    assert "95% bootstrap interval" in svg_texts("b.svg")[-1]


def test_lines_are_named_by_variant_or_path_or_else_by_their_keys(swept):
    for name, lr in [("slow", 1e-4), ("fast one", 1e-2)]:
        train(f"runs/{name}/1", "a2c.toml", "run.steps=200", f"optimizer.lr={lr}")

    def names(*words):
        return {line["name"] for line in rltrain_json("plot", *words, "--out", "a.svg")["lines"]}

    assert names("runs/slow/", "runs/fast one") == {"slow", "fast one"}
    swap = ["--rename", "slow=fast one", "--rename", "fast one=other"]
    assert names("runs/slow", "runs/fast one", *swap) == {"fast one", "other"}
    assert names("runs") == {"optimizer.lr=0.0001", "optimizer.lr=0.01"}
    assert names("runs", "--rename", "optimizer.lr=0.01=a=b") == {"optimizer.lr=0.0001", "a=b"}
    assert names(swept, "runs/slow", "--by", "variant") == {*NAMES, "slow"}
    assert not re.search("nan|inf", Path("a.svg").read_text())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "a.pdf"], "only .svg or .csv"),
        (["--out", "a.svg", "--metric", "retrun"], "no run has the metric 'retrun'"),
        (["--out", "a.svg", "--x", "time"], "--x"),
        (["--out", "a.svg", "--rename", "nothing=x"], "OLD is one of 'Steps'"),
        (["--out", "a.svg", "--by", "run.seed", "--by", "variant"], "at most 8"),
    ],
)
def test_a_wrong_request_is_refused(swept, words, cause):
    assert cause in rltrain("plot", swept, *words, status=2).stderr
    assert os.listdir() == []


def test_compare_by_variant_pools_trials_with_a_warning_unless_only_winners_count(swept, finished):
    pooled = rltrain("compare", swept, "--by", "variant", "--json")
    assert "--winners" in pooled.stderr
    assert [group["runs"] for group in json.loads(pooled.stdout)["groups"]] == [
        {"completed": 9}
    ] * 2
    groups = rltrain_json("compare", swept, "--by", "variant", "--winners")["groups"]
    assert {g["settings"]["variant"]: g["seeds"] for g in groups} == dict.fromkeys(NAMES, 5)
    assert "variant" in rltrain("compare", finished, "--by", "variant", status=2).stderr


def test_winners_that_are_pooled_or_variants_that_have_none_are_warned_of(swept):
    assert "warning" not in rltrain("compare", swept, "--winners", "--by", "variant").stderr
    assert "pools several winners" in rltrain("compare", swept, "--winners", "--by", "path").stderr
    variants = "variants = { ours = {}, rival = { optimizer.lr = 1e-9 } }"
    rltrain("sweep", write(f"[sweep]\nseeds = 1\nconfirm_seeds = 0\n{variants}"))
    said = rltrain("compare", "runs/s", "--winners", "--by", "variant").stderr
    assert "won nothing: rival" in said and 'sweep.by = ["variant"]' in said


def test_trials_that_would_read_alike_get_their_numbers():
    schedules = ", ".join(f"{{ from = 0.01, then = [[{step}, 0.003]] }}" for step in (100, 200))
    file = write(f"[sweep]\nseeds = 1\nconfirm_seeds = 0\nparameters.optimizer.lr = [{schedules}]")
    rltrain("sweep", file)
    lines = rltrain_json("plot", "runs/s", "--out", "a.csv")["lines"]
    assert [line["name"] for line in lines] == [
        f"trial={trial} optimizer.lr=0.01 ... 0.003" for trial in ("0000", "0001")
    ]


def test_a_table_drops_columns_and_renames_rows_and_columns(swept):
    words = ["compare", swept, "--by", "variant", "--winners", "--format", "latex"]
    drops = ["--drop", "steps", "--drop", "steps/s", "--drop", "against the first row"]
    names = ["--rename", f"{NAMES[0]}=a---b", "--rename", "return=Score"]
    table = rltrain(*words, *drops, *names).stdout
    assert "{lrr}" in table and r"variant & runs & Score \\" in table
    assert "\na-{}-{}-b & 5 & " in table
    assert "choose from variant, runs" in rltrain(*words, "--drop", "speed", status=2).stderr


def test_a_table_says_if_lower_is_better(finished):
    train("run", "a2c.toml", "run.steps=200", "eval.goal=min")
    assert "Lower is better" in rltrain("compare", "run").stdout
    assert "Lower is better" not in rltrain("compare", finished).stdout


def test_a_figure_grows_to_fit_long_titles(finished):
    def size(*renamings):
        rltrain("plot", finished, "--out", "a.svg", *(f"--rename={own}" for own in renamings))
        return np.array(ElementTree.parse("a.svg").getroot().get("viewBox").split()[2:], float)

    title = "n" * 60  # Helvetica's n is 0.556 em wide.
    assert size()[0] == 252
    assert all(size(f"Steps={title}", f"Return (validation)={title}") > 60 * 0.556 * 8 + 20)


def test_markdown_has_the_same_cells_as_the_text(swept):
    words = ["compare", swept, "--by", "variant", "--winners"]
    lines = rltrain(*words, "--format", "markdown").stdout.splitlines()
    cells = [re.split(r"(?<!\\)\|", line)[1:-1] for line in (lines[0], *lines[2:4])]
    cells = [[re.sub(r"\\(.)", r"\1", cell).strip() for cell in row] for row in cells]
    assert {row[0] for row in cells[1:]} == set(NAMES)
    text = [re.split("  +", line) for line in rltrain(*words).stdout.splitlines()[:3]]
    assert [[cell for cell in row[1:] if cell] for row in cells] == [row[1:] for row in text]


@pytest.mark.skipif(not shutil.which("pdflatex") and "CI" not in os.environ, reason="no pdflatex")
def test_the_latex_table_compiles(swept):
    table = rltrain("compare", swept, "--by", "variant", "--winners", "--format", "latex").stdout
    assert r"{}[a]\_b 50\% \& \textless{}c\textgreater{} & 5 & " in table
    Path("table.tex").write_text(table)
    Path("paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{table}\end{document}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout
