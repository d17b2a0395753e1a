"""The memory that `rltrain inspect` estimates, beside the peak that the run then reaches."""

import tempfile

from driver import BINARY, ROOT, measure, output_of, print_header, print_row, run_command

NAVIGATION = ["env.options={buildings=8, unseen_buildings=2, channels=1000}", "run.steps=20000"]
CATCH = ["env={id='Catch-v0', options.size=64}", "run.steps=2000"]
CASES = {
    "Navigation, 1,000 features": ("navigation", NAVIGATION),
    "The same, with a beam of 1,000": (
        "navigation",
        [
            "env.options={buildings=2, unseen_buildings=1, paths=1, channels=1000}",
            "env.count=1",
            "run.steps=1000",
            "eval={mode='beam', beam_width=1000}",
        ],
    ),
    "A2C on pictures, `eval.count = 10000`": (
        "a2c",
        [*CATCH, "eval={count=1e4, episodes=1e4, max_steps=2}"],
    ),
}

if __name__ == "__main__":
    print_header("Run", "Estimate, MB", "Peak, MB", "Ratio")
    for name, (config, settings) in CASES.items():
        path = f"configs/{config}.toml"
        sets = [word for each in settings for word in ("--set", each)]
        plan = output_of([str(BINARY), "inspect", str(ROOT / path), "--json", *sets])
        estimate = plan["memory_bytes"] / 1e6
        with tempfile.TemporaryDirectory() as out:
            peak = measure(run_command(path, out, settings))[1]
        print_row(name, f"{estimate:,.0f}", f"{peak:,.0f}", f"{estimate / peak:.2f}")
