"""The report, as headless Chromium shows it."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CONFIGS, has_logged, results_of, rltrain, rltrain_json, sets, train, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="there is no chromium on PATH"
)
HOSTILE = "</script><img src=x onerror=document.title='hit'> & /*DATA*/"
PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
document.body.append(Object.assign(document.createElement("output"), {
  textContent: JSON.stringify({ errors, found: (() => { BODY })() }) }));
</script>"""


def probe(report, body, *flags):
    """What the JavaScript `body` returns once the page is drawn."""
    catch = "<head><script>const errors = []; onerror = (message) => errors.push(message);</script>"
    page = Path("probed.html").resolve()
    page.write_text(Path(report).read_text().replace("<head>", catch) + PROBE.replace("BODY", body))
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command = [CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", *quiet]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    command += [f"--user-data-dir={page.parent / 'profile'}", *flags, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    answer = json.loads(html.unescape(re.search("<output>(.*)</output>", dom, re.DOTALL)[1]))
    assert answer["errors"] == []
    assert not re.search('="[^"]*NaN', dom)
    return answer["found"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    (home / "s.toml").write_text(f"""
        extends = "{CONFIGS / "a2c.toml"}"
        run.steps = 4000
        sweep = {{ seeds = 3, confirm_seeds = 2, leaders = 1, parameters = {{ "optimizer.lr" = [1e-4, 1e-2, 1e-3] }}, variants = {{ plain = {{}}, "{HOSTILE}" = {{ sync.workers = 2 }} }} }}
    """)  # noqa: E501
    summary = rltrain_json("sweep", home / "s.toml", "--out", home / "<b>out")
    rltrain("report", home / "<b>out", "--out", home / "report.html")
    return home / "report.html", summary


def test_a_sweep_is_shown_in_its_own_order_and_names_stay_text(swept):
    report, summary = swept
    found = probe(
        report,
        """return { trials: texts("td:nth-child(2)"), variants: texts("td:nth-child(3)"),
          sections: texts("h2"), charts: texts("h3"), injected: all("img, h1 b").length,
          bands: all("section:first-of-type .band").length, marks: all(".chosen").length };""",
    )
    assert found["trials"] == [trial["trial"] for trial in summary["trials"]]
    assert (found["variants"].count(HOSTILE), found["injected"]) == (3, 0)
    assert (found["bands"], found["marks"]) == (5, 5)
    assert {"Learning", "Trials", "Time", "Waiting", "Config"} <= set(found["sections"])
    assert {"optimizer.lr", "sync.workers", "value_loss"} <= set(found["charts"])


def test_each_policy_has_its_own_curves():
    policies = "agents.policies={cross=['player_1'], nought=['player_2']}"
    train("run", "ppo.toml", "env.id=TicTacToe-v0", policies, "run.steps=8000", "eval.every=2000")
    rltrain("report", "run", "--out", "report.html")
    found = probe("report.html", 'return { sections: texts("h2"), charts: texts("h3") };')
    assert "Policies" in found["sections"]
    assert {"cross", "nought", "value_loss_cross", "episode_return_nought"} <= set(found["charts"])


def test_sorting_hovering_and_switching_axes(swept):
    found = probe(
        swept[0],
        """const column = texts("th").indexOf("optimizer.lr");
        all("th")[column].click();
        const sorted = texts(`td:nth-child(${column + 1})`);
        all("button")[1].click();
        all("svg")[0].dispatchEvent(new PointerEvent("pointermove", { clientX: 300 }));
        const hover = texts("#tip:not([hidden]) > div");
        all("tr.winner")[0].click();
        return { sorted, hover, marks: all(".chosen").length };""",
    )
    assert found["sorted"] == ["1e-4"] * 2 + ["0.001"] * 2 + ["0.01"] * 2
    assert found["hover"][0].endswith(" seconds")
    assert len(found["hover"]) > 1
    assert found["marks"] == 4


def test_a_narrow_dark_window(swept):
    body = """return [document.documentElement.scrollWidth <= innerWidth,
      getComputedStyle(document.body).backgroundColor];"""
    dark = "--blink-settings=preferredColorScheme=0"
    assert probe(swept[0], body, "--window-size=400,800", dark) == [True, "rgb(18, 22, 27)"]


def test_a_run_in_progress_before_its_first_evaluation(start):
    start("run", CONFIGS / "a2c.toml", "--out", "run", *sets("run.steps=1e12", "log.every=1e4"))
    wait_for(lambda: has_logged(Path("run")))
    rltrain("report", "run", "--out", "live.html")
    found = probe("live.html", 'return texts("p, h3").join(" ");')
    assert all(part in found for part in ("1 running", "No evaluation", "episode_return"))


def test_sample_paths_are_drawn_and_instructions_stay_text():
    shutil.copytree(CONFIGS.parent / "tests/data/navigation", "data")
    path = Path("data/R2R_val_unseen.json")
    path.write_text(path.read_text().replace("Climb", HOSTILE))
    train("run", "navigation.toml", "env.options.data=data", "run.steps=100")
    rltrain("report", "run", "--out", "paths.html")
    found = probe("paths.html", 'return [all(".walked").length, all("img").length, texts("p")];')
    assert found[:2] == [1, 0] and f"{HOSTILE} the stairs and turn left." in found[2]


def test_a_thousand_runs_stay_small(finished):
    results, metrics = results_of(finished), (finished / "metrics.jsonl").read_text()
    for index in range(1000):
        results["config"]["optimizer"]["lr"] = 1e-5 * 1.005**index
        run = Path("many", str(index))
        run.mkdir(parents=True)
        (run / "results.json").write_text(json.dumps(results))
        (run / "metrics.jsonl").write_text(metrics + '{"step": 9')
    rltrain("report", "many", "--out", "many.html")
    assert Path("many.html").stat().st_size < 1.5e6
    assert probe("many.html", 'return all("tbody tr").length;') == 1000
