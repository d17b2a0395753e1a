"""The report, as a reader uses it in Chromium."""

import json
import os
import shutil
import signal
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import CHROMIUM, DRIVER, Browser
from harness import CONFIGS, has_logged, results_of, rltrain, rltrain_json, sets, train, wait_for
from selenium.webdriver import Keys
from test_sweep import write

pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER) and not os.environ.get("CI"), reason="no chromium and chromedriver"
)
HOSTILE = "</script><img src=x onerror=document.title='hit'> & /*DATA*/"
LEARNING, LEGEND, TIP = ".learning > svg", ".steady > span", "#tip > div"
TRIALS = "td:nth-child(3)"


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser):
    yield browser
    errors = browser.errors()
    browser.driver.get("about:blank")
    browser.run("window.name = ''")
    assert errors == []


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


def report(*paths):
    rltrain("report", *paths, "--out", "report.html")
    return "report.html"


def column(page, title):
    return page.texts(f"td:nth-child({page.texts('th').index(title) + 1})")


def test_a_sweep_is_shown_in_its_own_order_and_names_stay_text(page, swept):
    page.open(swept[0])
    trials = swept[1]["trials"]
    assert [text[:4] for text in page.texts(TRIALS)] == [trial["trial"] for trial in trials]
    assert (column(page, "variant").count(HOSTILE), page.all("img, p b")) == (3, [])
    assert len(page.all(f"{LEARNING} .band")) == len(page.all(".chosen")) == 5
    assert {"Learning", "Trials", "Time", "Waiting", "Config"} <= set(page.texts("h2"))
    assert {"optimizer.lr", "sync.workers", "value_loss"} <= set(page.texts("h3"))
    ticks = page.run("return categoryScale([0.3, 0, 0.05]).ticks.map(([value]) => value)")
    assert ticks == [0, 0.05, 0.3]


def test_each_task_has_a_winner_and_close_settings_are_told_apart(page):
    grid = "{ 'env.id' = ['Acrobot-v1', 'CartPole-v1'], 'algorithm.gamma' = [0.9999, 0.99999] }"
    file = write(f"[sweep]\nseeds = 1\nconfirm_seeds = 0\nparameters = {grid}")
    rltrain("sweep", file, *sets("run.steps=900"))
    page.open(report("runs/s"))
    assert len(page.all("tr.winner")) == 2
    assert sorted(column(page, "algorithm.gamma")) == ["0.9999", "0.9999", "0.99999", "0.99999"]


def test_beside_a_baseline_the_winner_stays_with_each_score_named(page, swept):
    train("baseline", "ppo.toml", "run.steps=4000")
    page.open(report(swept[0].parent / "<b>out", "baseline"))
    best = swept[1]["best"]
    assert page.texts("h1") == ["actor_critic, ppo on CartPole-v1"]
    assert page.texts(TRIALS)[:2] == page.texts(LEGEND)[:1] + [f"{best['trial']} winner"]
    assert page.texts(TRIALS)[0] == "baseline"
    assert float(column(page, "confirmed")[1]) == pytest.approx(best["confirmed"], rel=1e-3)
    scores = page.texts("[aria-label=Winner] .name")[0]
    for line in page.texts("[aria-label=Winner] li"):
        assert line.partition(":")[0] in scores
    assert f"Search score {best['score']:.4g} · Confirmed {best['confirmed']:.4g} · Held" in scores


def test_a_thinned_curve_shows_logged_values_and_keeps_its_peak(page, finished):
    shutil.copytree(finished, "run")
    logged = {step: 400 + step % 19 for step in range(1, 20_001)} | {7777: 31_900}
    lines = [{"step": step, "seconds": step, "spiky": value} for step, value in logged.items()]
    Path("run/metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    page.open(report("run"))
    curve = page.run("return groups[0].training.spiky")
    assert len(curve["x"]) < 2000 and 31_900 in curve["mid"]
    assert [logged[step] for step in curve["x"]] == curve["mid"]

    for smoothed in (0, 1):
        chart = page.one("svg[aria-label=spiky]")
        assert len(page.all("svg[aria-label=spiky] .smoothed")) == smoothed
        page.point(page.reveal(chart, 0.7), presses=False)
        step, value = (int(text.split()[0].replace(",", "")) for text in page.texts(TIP))
        assert logged[step] == value
        page.press(page.one("label input[type=range]"), share=0.8)
    assert page.texts("label")[0].startswith("Smoothing0.")


def test_choosing_rows_moves_nothing(page, swept):
    page.open(swept[0])
    boxes = page.all("tbody input")
    page.reveal(boxes[0])
    places = [page.place(box) for box in boxes]
    for row, drawn in [(5, 6), (0, 5), (1, 4), (0, 5)]:
        page.point(places[row])
        assert len(page.texts(LEGEND)) == sum(box.is_selected() for box in boxes) == drawn
        assert [page.place(box) for box in boxes] == places
    page.point(page.place(page.all("tbody button")[2]))
    assert [box.is_selected() for box in boxes] == [False, False, True, False, False, False]
    page.point(page.place(page.button("Untick all")))
    assert page.texts(".learning") == ["No row is chosen: tick one below."]
    assert [page.place(box) for box in boxes] == places


@pytest.mark.parametrize(
    ("words", "count"), [("steps>1k", 6), ("steps>0.1M", 0), ("trial>3", 2), ("trial=0", 1)]
)
def test_the_filter_reads_numbers_as_the_page_writes_them(page, swept, words, count):
    page.open(swept[0])
    page.run("document.querySelector('[type=search]').focus()")
    page.type(words)
    assert page.texts(".count") == [f"{count} of 6"]


def test_the_keyboard_reads_zooms_filters_sorts_and_chooses(page, swept):
    page.open(swept[0])

    def tab_to(name):
        for _ in range(60):
            page.type(Keys.TAB)
            if page.run("return document.activeElement.dataset.focus").startswith(name):
                return
        pytest.fail(f"Tab never reached {name}")

    tab_to("return on validation")
    page.type(Keys.HOME, Keys.RIGHT)
    first, ticks = page.texts(TIP), page.texts(f"{LEARNING} .tick")
    assert first[0].endswith(" steps") and len(first) == 6
    page.type("+", Keys.HOME)
    assert page.texts(f"{LEARNING} .tick") != ticks and page.texts(TIP) not in (first, [])
    page.type("0")
    assert page.texts(f"{LEARNING} .tick") == ticks

    tab_to("filter")
    page.type("plain lr > 5e-4")
    assert sorted(column(page, "optimizer.lr")) == ["0.001", "0.01"]
    assert page.texts(".count") == ["2 of 6"]
    tab_to("sort optimizer.lr")
    page.type(Keys.ENTER, Keys.ENTER)
    assert column(page, "optimizer.lr") == ["0.01", "0.001"]
    tab_to("only")
    page.type(Keys.SPACE)
    assert [text[6:] for text in page.texts(LEGEND)] == ["plain optimizer.lr=0.01"]
    tab_to("draw")
    page.type(Keys.SPACE)
    assert len(page.texts(LEGEND)) == 2


def test_a_finger_reads_zooms_sorts_and_chooses_on_a_dark_phone(page, swept):
    page.open(swept[0], is_phone=True, scheme="dark")
    assert page.run("return [document.documentElement.scrollWidth, innerWidth]") == [360, 360]
    assert page.run("return getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 27)"
    page.press(page.button("seconds"), "touch")
    for selector, text in [(LEARNING, " seconds"), ("svg[aria-label^=Score]", ""), (".waits", "%")]:
        page.press(page.one(selector), "touch")
        assert page.texts(TIP)[0].endswith(text)
        box = page.run("return tip.getBoundingClientRect()")
        assert box["left"] >= 0 and box["right"] <= 360

    ticks = page.texts(f"{LEARNING} .tick")
    page.press(page.button("Zoom in"), "touch")
    assert page.texts(f"{LEARNING} .tick") != ticks and page.texts(TIP) == []
    page.press(page.button("optimizer.lr"), "touch")
    assert column(page, "optimizer.lr") == ["1e-4"] * 2 + ["0.001"] * 2 + ["0.01"] * 2
    page.press(page.one("tbody button"), "touch")
    assert [text.endswith("lr=1e-4") for text in page.texts(LEGEND)] == [True]


def test_a_drag_zooms_every_chart_and_a_saved_one_stands_alone(page, swept):
    page.open(swept[0])
    chart = page.one(LEARNING)
    page.point(page.reveal(chart, 0.55), page.place(chart, 0.8))
    for selector in (LEARNING, "svg[aria-label=value_loss]"):
        assert all(2000 < int(tick) < 3400 for tick in page.texts(f"{selector} .tick"))
        assert page.texts(f"{selector} .tick")

    page.press(page.button("Save return on validation as SVG"))
    saved = Path("return-on-validation.svg")
    wait_for(lambda: saved.exists() and saved.read_text().endswith("</svg>"))
    texts = [node.text for node in ElementTree.parse(saved).iterfind(".//{*}text")]
    assert set(page.texts(LEGEND)) | {"steps", "return on validation"} <= set(texts)
    assert "var(--" not in saved.read_text()


def test_the_lineage_and_schedules_of_pbt_are_drawn(page):
    text = "[sweep]\nmethod='pbt'\nseeds=1\nparameters.optimizer.lr.log=[1e-5, 1e-2]"
    summary = rltrain_json("sweep", write(text))
    fork = next(trial for trial in summary["trials"] if "parent" in trial)
    page.open(report("runs/s"))
    assert len(set(column(page, "steps")) - {"-"}) == len({t["steps"] for t in summary["trials"]})
    page.press(page.one("tr.winner button"))
    assert len(page.all(".ancestor")) == len(summary["best"]["lineage"])

    page.press(page.one(f"[aria-label^='Draw only {fork['trial']}']"))
    assert len(page.all(".ancestor")) > 1
    page.one("svg[aria-label='Schedule of optimizer.lr']").send_keys(Keys.END)
    assert float(page.texts("#tip b")[0]) == pytest.approx(fork["parameters"]["optimizer.lr"])


def test_each_policy_has_its_own_curves(page):
    policies = "agents.policies={cross=['player_1'], nought=['player_2']}"
    train("run", "ppo.toml", "env.id=TicTacToe-v0", policies, "run.steps=8000", "eval.every=2000")
    page.open(report("run"))
    wanted = {"return_cross on validation", "value_loss_cross", "episode_return_nought"}
    assert wanted <= set(page.texts("h3"))


def test_navigation_shows_every_split_and_metric_and_instructions_stay_text(page):
    shutil.copytree(CONFIGS.parent / "tests/data/navigation", "data")
    path = Path("data/R2R_val_unseen.json")
    path.write_text(path.read_text().replace("Climb", HOSTILE))
    results = train("run", "navigation.toml", "env.options.data=data", "run.steps=100")
    page.open(report("run"))
    logged = {f"{name} on each split" for e in results["evaluations"] for name in e["metrics"]}
    assert logged <= set(page.texts("h3"))
    assert (len(page.all(".walked")), page.all("img")) == (1, [])
    assert f"{HOSTILE} the stairs and turn left." in page.texts("p")


def test_watch_follows_a_run_and_the_page_keeps_its_view(page, start):
    keys = sets("run.steps=1e12", "log.every=1e4", "env.delay.seconds=1e-4")
    run = start("run", CONFIGS / "a2c.toml", "--out", "run", *keys)
    wait_for(lambda: has_logged(Path("run")))
    watcher = start("report", "run", "--out", "live.html", "--watch")
    wait_for(Path("live.html").exists)
    page.open("live.html")
    said = " ".join(page.texts("p, h3"))
    assert all(part in said for part in ("1 running", "No evaluation", "episode_return", "reloads"))
    page.press(page.button("seconds"))

    run.send_signal(signal.SIGINT)
    assert watcher.wait(60) == 0
    wait_for(lambda: page.run("return typeof update === 'function' && !data.reloads"))
    assert "1 interrupted" in page.texts("p")[0]
    assert page.texts("[aria-pressed=true]") == ["seconds"]


def test_a_thousand_runs_stay_small(page, finished):
    results, metrics = results_of(finished), (finished / "metrics.jsonl").read_text()
    for index in range(1000):
        results["config"]["optimizer"]["lr"] = 1e-5 * 1.005**index
        run = Path("many", str(index))
        run.mkdir(parents=True)
        (run / "results.json").write_text(json.dumps(results))
        (run / "metrics.jsonl").write_text(metrics + '{"step": 9')
    page.open(report("many"))
    assert Path("report.html").stat().st_size < 1.5e6
    assert len(page.texts("tbody tr")) == 1000


def test_it_shows_the_best_checkpoints_video(page, python_on_path):
    train("run", "a2c.toml", "run.steps=200", "eval={every=100, episodes=1, video=true}")
    rltrain("report", "run", "--out", "page.html")
    page.open("page.html")
    image = page.one("[aria-label=Videos] img")
    assert page.run("return arguments[0].naturalWidth", image) == 600


def is_whole(page, selector):
    """Whether each match shows all its text, inside the window's width and its parent's box."""
    return page.run(
        """return [...document.querySelectorAll(arguments[0])].map((node) => {
          const box = node.getBoundingClientRect();
          const parent = node.parentNode.getBoundingClientRect();
          return node.scrollWidth <= node.clientWidth + 1 && box.right <= innerWidth
            && box.left >= 0 && box.bottom <= parent.bottom + 1;
        })""",
        selector,
    )


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    home = tmp_path_factory.mktemp("pbt")
    (home / "s.toml").write_text(f"""
        extends = "{CONFIGS / "a2c.toml"}"
        run.steps = 9000
        sweep = {{ method = "pbt", seeds = 1, parameters.optimizer.lr.log = [1e-5, 1e-2] }}
    """)
    return home / "out", rltrain_json("sweep", home / "s.toml", "--out", home / "out")


def test_pointing_along_a_lineage_names_and_highlights_the_trial_under_the_pointer(page, evolved):
    page.open(report(evolved[0]))
    fork = max(evolved[1]["trials"], key=lambda trial: trial.get("forked_at", 0))
    page.press(page.one(f"[aria-label^='Draw only {fork['trial']}']"))
    page.reveal(page.one("svg[aria-label=Lineage]"))
    stages = page.run("return lineageOf(shown()[0]).map((stage) => stage.sweep.trial)")
    assert len(stages) > 1
    for trial, path in zip(stages, page.all(".ancestor"), strict=True):
        for share in (0.1, 0.5, 0.9):
            place = page.run(
                """const [path, share] = arguments;
                const end = path.getPointAtLength(1e9), start = path.getPointAtLength(0);
                const box = path.ownerSVGElement.getBoundingClientRect();
                const x = box.x + start.x + share * (end.x - start.x);
                return [x, box.y + end.y].map(Math.round)""",
                path,
                share,
            )
            page.point(place, presses=False)
            assert page.texts(TIP)[0].startswith(trial)
            lit = page.one(".pointed")
            assert lit.get_attribute("visibility") == "visible"
            assert lit.get_attribute("d").split("H")[0] == path.get_attribute("d").split("H")[0]


def test_one_trials_directory_shows_the_winner_and_the_whole_schedule(page, evolved):
    directory, summary = evolved
    fork = next(trial for trial in summary["trials"] if "parent" in trial and not trial["winner"])
    page.open(report(directory / "trials" / fork["trial"]))
    (winner,) = page.texts("[aria-label=Winner] .name")
    assert winner.startswith(summary["best"]["trial"]) and "not in this report" in winner
    assert "…" in page.texts(LEGEND)[0]
    parent = next(trial for trial in summary["trials"] if trial["trial"] == fork["parent"])
    drawn = page.run("return scheduleOf(groups[0], 'optimizer.lr').mid")
    assert drawn[-3:-1] == [trial["parameters"]["optimizer.lr"] for trial in (parent, fork)]
    assert page.all("svg[aria-label='Schedule of optimizer.lr'] .logged")


def test_a_log_parameters_schedule_has_a_log_axis_and_no_colour_repeats(page, evolved):
    page.open(report(evolved[0]))
    for box in page.all("tbody input")[5:12]:
        page.press(box)
    strokes = f"[...document.querySelectorAll('{LEARNING} .logged')]"
    colours = page.run(f"return {strokes}.map((line) => getComputedStyle(line).stroke)")
    assert len(set(colours)) == len(colours) == 12
    ticks = page.all("svg[aria-label='Schedule of optimizer.lr'] > text[text-anchor=end]")
    heights = [float(tick.get_attribute("y")) for tick in ticks]
    values = [float(tick.get_attribute("textContent")) for tick in ticks]
    assert len(ticks) > 2 and np.corrcoef(heights, np.log(values))[0, 1] < -0.9999


@pytest.mark.parametrize("is_phone", [True, False])
def test_no_name_is_cut_and_the_tick_and_trial_stay_in_view(page, swept, is_phone):
    page.open(swept[0], is_phone=is_phone)
    kind = "touch" if is_phone else "mouse"
    assert is_whole(page, LEGEND) == [True] * 5
    page.press(page.one(LEARNING), kind)
    assert is_whole(page, TIP) == [True] * 6

    page.press(page.button("steps/s"), kind)
    assert page.run("return scroller.scrollLeft") > 0
    page.run("scroller.querySelector('tbody input').scrollIntoView({ block: 'center' })")
    for cell in page.all("tbody tr:first-child > :is(:nth-child(1), :nth-child(3))"):
        top = page.run(
            "return document.elementFromPoint(...arguments).closest('td')", *page.place(cell)
        )
        assert top == cell and page.run("return scroller.scrollLeft") > 0


@pytest.mark.parametrize(
    ("words", "count", "said"),
    [
        ("search score>1e6", 0, "No row matches"),
        ("search score > 1", 6, None),
        ("workers!=2", 3, None),
        ("rollout!=5", 0, "No row matches"),
        ("0.0005<lr<0.01", 2, None),
        ("0.005>lr", 4, None),
        ("kind=rmsprop", 6, None),
        ("speed>1", 6, "No column or setting is called “speed”"),
        ("lr<fast", 6, "“fast” is no number"),
        ("lr<", 6, "Write a comparison"),
    ],
)
def test_a_filter_works_or_says_why_not(page, swept, words, count, said):
    page.open(swept[0])
    page.run("document.querySelector('[type=search]').focus()")
    page.type(words)
    assert page.texts(".count") == [f"{count} of 6"]
    assert [text[: len(said or "")] for text in page.texts(".problem")] == [said] * bool(said)


def test_the_filter_takes_a_ramp_by_its_start(page):
    for name, lr in (("a", "0.005"), ("b", "{from=0.003, to=0}"), ("c", "{from=0.03, to=0}")):
        train(f"runs/{name}", "a2c.toml", "run.steps=100", f"optimizer.lr={lr}")
    page.open(report("runs"))
    page.run("document.querySelector('[type=search]').focus()")
    page.type("lr<0.01")
    assert page.texts(".count") == ["2 of 3"] and "0.03" not in column(page, "optimizer.lr.from")


def test_each_baseline_in_a_folder_has_its_own_name(page, swept):
    for name, config in (("ppo/1", "ppo.toml"), ("dqn/1", "dqn.toml")):
        train(f"baselines/{name}", config, "run.steps=100")
    page.open(report(swept[0].parent / "<b>out", "baselines"))
    assert sorted(page.texts(TRIALS)[:2]) == ["baselines/dqn/1", "baselines/ppo/1"]
    assert page.texts(LEGEND)[:2] == page.texts(TRIALS)[:2]


def test_the_splits_of_a_metric_share_a_chart_and_a_tip_has_steps_and_seconds(page, finished):
    page.open(report(finished))
    lines = page.all("svg[aria-label='return on each split'] .logged")
    assert len({line.get_attribute("stroke-dasharray") for line in lines}) == len(lines) == 2
    page.one(LEARNING).send_keys(Keys.END)
    last = results_of(finished)["evaluations"][-1]
    assert page.texts(TIP)[0] == f"{last['step']:,} steps"
    assert float(page.texts("#tip .other")[0].split()[1]) == pytest.approx(
        last["seconds"], rel=1e-3
    )


def test_a_game_names_its_opponent(page):
    train("run", "self-play.toml", "run.steps=100", "eval={episodes=2, opponent='minimax-1'}")
    page.open(report("run"))
    assert page.one(LEARNING).get_attribute("aria-label").endswith(" against minimax-1")
    assert "held-out return against minimax-1" in page.texts("th")


def test_all_resets_both_axes_and_a_saved_scatter_is_labelled(page, swept):
    page.open(swept[0])
    losses = page.texts("svg[aria-label=value_loss] .tick")
    for name in ("Zoom in", "seconds", "Zoom in", "Show all"):
        page.press(page.button(name))
    assert page.texts("svg[aria-label=value_loss] .tick") == losses

    page.press(page.button("Save optimizer.lr as SVG"))
    saved = Path("Score-against-optimizer.lr.svg")
    wait_for(lambda: saved.exists() and saved.read_text().endswith("</svg>"))
    texts = {node.text for node in ElementTree.parse(saved).iterfind(".//{*}text")}
    assert set(page.texts(LEGEND)) | {"return, in the search", "the other rows"} <= texts


def test_long_categories_are_numbered_and_spelt_out_below(page):
    shapes = [[64] * 6, [64] * 5 + [32], [64] * 5 + [16]]
    for number, hidden in enumerate(shapes):
        train(f"runs/{number}", "a2c.toml", "run.steps=100", f"network.hidden={hidden}")
    page.open(report("runs"), is_phone=True)
    chart = "svg[aria-label='Score against network.hidden']"
    boxes = [tick.rect for tick in page.all(f"{chart} .tick")]
    assert len(boxes) == 3 and all(a["x"] + a["width"] < b["x"] for a, b in pairwise(boxes))
    key = [json.loads(text.partition(": ")[2]) for text in page.texts(f"{chart} + .legend span")]
    assert sorted(key) == sorted(shapes)


def test_findings_the_baseline_and_a_single_runs_interval_are_shown(page):
    results = train("run", "a2c.toml", "run.steps=100", "env.id=MountainCar-v0")
    page.open(report("run"))
    found = [f"{finding['topic']}: {finding['detail']}" for finding in results["findings"]]
    assert page.texts("[aria-label=Findings] li") == found != []
    assert column(page, "random play") == ["-200"] and page.all(f"{LEARNING} .baseline")
    assert column(page, "95% interval") == ["-200 to -200"]


def test_watch_keeps_the_readers_place_as_a_second_run_joins(page, start):
    keys = sets("run.steps=1e12", "log.every=1e4", "eval.every=1e4", "env.delay.seconds=1e-4")
    start("run", CONFIGS / "a2c.toml", "--out", "runs/first", *keys)
    wait_for(lambda: has_logged(Path("runs/first")) and results_of(Path("runs/first"))["best"])
    start("report", "runs", "--out", "live.html", "--watch")
    wait_for(Path("live.html").exists)
    page.open("live.html")
    assert column(page, "steps") != ["-"]
    page.press(page.one("tbody button"))
    page.press(page.one("summary"))
    page.press(page.one("[type=search]"))
    page.type("steps>1", Keys.LEFT, Keys.LEFT)
    page.point(page.reveal(page.one(LEARNING)), presses=False)

    train("runs/second", "a2c.toml", "run.steps=100", "optimizer.lr=0.1")
    wait_for(lambda: page.run("return typeof update === 'function' && groups.length === 2"))
    wait_for(lambda: page.run("return document.readyState") == "complete")
    assert [
        text.count("optimizer.lr=7e-04") + text.count("optimizer.lr=0.0007")
        for text in page.texts(LEGEND)
    ] == [1]
    assert page.run("return [details.open, filterField.selectionStart, tip.hidden]") == [
        True,
        5,
        False,
    ]
    assert page.run("return document.activeElement === filterField")
