"""Runs or continues sweeps/lock-study.toml, prints its table, and draws lock_study.svg."""

import json
from collections.abc import Callable
from statistics import mean

from driver import (
    BINARY,
    ROOT,
    Results,
    compare,
    output_of,
    print_header,
    print_machine,
    print_row,
    run_command,
)

SWEEP = ROOT / "runs" / "lock-study"
MATCHED = ROOT / "runs" / "lock-study-matched"
COLOURS = {"hogwild": "#2563c9", "locked": "#d9730d", "barrier": "#1a8f5c"}
WORKERS = (1, 2, 4, 8)
WIDTHS = (32, 256)

# By width, workers and strategy.
Cells = dict[tuple[int, int, str], Results]


def measure(trial: Results) -> Results:
    """Only the fresh seeds count: the others chose the learning rate."""
    runs = [SWEEP / "trials" / trial["trial"] / f"seed-{r['seed']}" for r in trial["confirm_runs"]]
    results = [json.loads((run / "results.json").read_text()) for run in runs]
    (group,) = compare(runs, "--score", "final", "--target", "475")["groups"]
    training = [r["seconds"] - r["time"]["eval"] - r["time"]["checkpoint"] for r in results]
    return dict(group) | {
        "paths": runs,
        "lr": trial["parameters"]["optimizer.lr.from"],
        "rate": sum(r["steps"] for r in results) / sum(training),
        "staleness": mean(worker["staleness"] for r in results for worker in r["workers"]),
        "waiting": sum(r["time"]["sync"] for r in results) / sum(training),
    }


def spell(estimate: Results, unit: float = 1, digits: int = 0) -> str:
    value, low, high = (
        "never" if estimate[key] is None else f"{estimate[key] / unit:.{digits}f}"
        for key in ("value", "low", "high")
    )
    return f"{value} [{low}, {high}]"


def lock_beats_hogwild(cells: Cells, width: int, workers: int, tuned_for: str) -> str:
    """Both at one strategy's learning rate, or the rate would be compared along with the lock."""
    own = cells[width, workers, tuned_for]["paths"]
    rival = "locked" if tuned_for == "hogwild" else "hogwild"
    others = cells[width, workers, rival]["paths"]
    if cells[width, workers, rival]["lr"] != cells[width, workers, tuned_for]["lr"]:
        others = [MATCHED / run.parent.name / run.name for run in own]
        for run, out in zip(own, others, strict=True):
            command = run_command(str(run / "config.toml"), str(out), [f"sync.kind={rival}"])
            output_of([*command, "--resume"])
    document = compare([*own, *others], "--by", "sync.kind", "--score", "final")
    chance = document["comparisons"][0]["probability"]
    if document["groups"][0]["settings"]["sync.kind"] != "locked":
        chance = {
            "value": 1 - chance["value"],
            "low": 1 - chance["high"],
            "high": 1 - chance["low"],
        }
    return spell(chance, digits=2)


def panel(
    cells: Cells, width: int, title: str, top: int, read: Callable[[Results], Results]
) -> str:
    def y(value: float | None) -> float:
        return 190 - 160 * min(top if value is None else value, top) / top

    parts = [f'<text x="40" y="16" font-weight="bold">{width}-{width}: {title}</text>']
    for tick in range(0, top + 1, top // 4):
        parts.append(f'<path d="M40 {y(tick)}H340" stroke="#ddd"/>')
        parts.append(f'<text x="35" y="{y(tick) + 4}" text-anchor="end">{tick // 1000}k</text>')
    for column, workers in enumerate(WORKERS):
        centre = 78 + 75 * column
        parts.append(f'<text x="{centre}" y="208" text-anchor="middle">{workers}</text>')
        for offset, (kind, colour) in zip((-14, 0, 14), COLOURS.items(), strict=True):
            estimate, x = read(cells[width, workers, kind]), centre + offset
            low, middle, high = (y(estimate[key]) for key in ("low", "value", "high"))
            parts.append(
                f'<path d="M{x} {low:.1f}V{high:.1f}" stroke="{colour}" stroke-width="2"/>'
            )
            parts.append(f'<circle cx="{x}" cy="{middle:.1f}" r="4" fill="{colour}"/>')
    return "\n".join(parts)


def plot(cells: Cells) -> str:
    def rate(cell: Results) -> Results:
        return dict.fromkeys(("low", "value", "high"), cell["rate"])

    parts = ['<rect width="720" height="470" fill="#fff"/>']
    for column, width in enumerate(WIDTHS):
        fastest = max(cell["rate"] for key, cell in cells.items() if key[0] == width)
        rows = [
            panel(
                cells, width, "steps to 475, by workers", 100_000, lambda c: c["steps_to_target"]
            ),
            panel(cells, width, "steps/s, by workers", 40_000 * (int(fastest) // 40_000 + 1), rate),
        ]
        for row, content in enumerate(rows):
            parts.append(
                f'<g transform="translate({10 + 355 * column} {5 + 220 * row})">{content}</g>'
            )
    for i, (kind, colour) in enumerate(COLOURS.items()):
        parts.append(f'<text x="{250 + 80 * i}" y="458" fill="{colour}">● {kind}</text>')
    style = 'font-family="sans-serif" font-size="12" fill="#333"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="470" {style}>'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    file = ROOT / "experiments/sweeps/lock-study.toml"
    # One run at a time, so that each has the machine to itself.
    sweep = output_of([str(BINARY), "sweep", str(file), "--out", str(SWEEP), "--jobs=1", "--json"])
    cells: Cells = {}
    for trial in (trial for trial in sweep["trials"] if trial["winner"]):
        values = trial["parameters"]
        cells[values["network.hidden"][0], values["sync.workers"], trial["variant"]] = measure(
            trial
        )

    print_machine()
    titles = ("Final return", "Thousand steps to 475", "Steps/s", "Staleness", "Waiting")
    print_header("Width", "Workers", "Strategy", "lr", *titles)
    for key, cell in sorted(cells.items()):
        print_row(
            *key,
            cell["lr"],
            spell(cell["score"]),
            spell(cell["steps_to_target"], unit=1000),
            f"{cell['rate']:,.0f}",
            f"{cell['staleness']:.1f}",
            f"{cell['waiting']:.0%}",
        )
    print()
    print_header("Width", "lr tuned for", *(f"{workers} workers" for workers in WORKERS[1:]))
    for width in WIDTHS:
        for kind in ("hogwild", "locked"):
            print_row(
                width, kind, *(lock_beats_hogwild(cells, width, n, kind) for n in WORKERS[1:])
            )
    (ROOT / "experiments/lock_study.svg").write_text(plot(cells))


if __name__ == "__main__":
    main()
