"""How time and memory grow with the number of evaluations, trials, parts, agents and so on."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from driver import (
    BINARY,
    ROOT,
    measure,
    output_of,
    print_header,
    print_machine,
    print_row,
    run_command,
)

TINY = ["sync.workers=1", "env.count=1", "eval={episodes=1, count=1, max_steps=10}"]


def evaluations(count: int, out: str, *more: str) -> list[str]:
    settings = [*TINY, f"run.steps={100 * count}", "eval.every=100", *more]
    return run_command("configs/a2c.toml", out, settings)


def kept_checkpoints(count: int, out: str) -> list[str]:
    return evaluations(count, out, f"checkpoint.keep={count // 2}")


def trials(count: int, out: str) -> list[str]:
    sweep = Path(out).with_suffix(".toml")
    sweep.write_text(
        f'extends = "{ROOT}/configs/a2c.toml"\n'
        f'[sweep]\nmethod = "random"\ntrials = {count}\nseeds = 1\nconfirm_seeds = 0\n'
        "parameters.optimizer.lr = { log = [1e-6, 1e-2] }\n"
        "parameters.algorithm.gamma = { uniform = [0.5, 1] }\n"
    )
    sets = [word for each in [*TINY, "run.steps=100", "eval.every=100"] for word in ("--set", each)]
    return [str(BINARY), "sweep", str(sweep), "--out", out, *sets]


def wide(kind: str, name: str, out: str, *more: str) -> list[str]:
    """Two rounds of eight turns."""
    env = f"kind='{kind}', id='{ROOT}/experiments/workloads/wide.py:{name}'"
    env += f", python='{ROOT}/.deps/build/bin/python3'"
    settings = [*TINY, f"env={{{env}}}", "algorithm={rollout=8, epochs=1}", "run.steps=16"]
    return run_command("configs/ppo.toml", out, [*settings, *more])


def parts(count: int, out: str) -> list[str]:
    return wide("gymnasium", "Wide", out, f"env.options.parts={count}")


def metrics(count: int, out: str) -> list[str]:
    keys = Path(out).with_suffix(".txt")
    keys.write_text("".join(f"env.metrics.metric{i}=sum\n" for i in range(count)))
    return wide("gymnasium", "Wide", out, f"env.options.metrics={count}", f"@{keys}")


def agents(count: int, out: str, *more: str) -> list[str]:
    settings = f"env.options.agents={count}", f"run.steps={16 * count}", *more
    return wide("pettingzoo", "Crowd", out, *settings)


def agents_with_critic(count: int, out: str) -> list[str]:
    return agents(count, out, "agents.central_critic=true")


def recorded_episodes(count: int, out: str) -> list[str]:
    pictures = ["env={id='Catch-v0', options.size=40}", "run.steps=1", "eval.episodes=1"]
    output_of(run_command("configs/a2c.toml", out, pictures))
    record = ["--episodes", str(count), "--record", f"{out}.safetensors"]
    return [str(BINARY), "eval", "--checkpoint", out, *record]


def growth(name: str, make: Callable[[int, str], list[str]], count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (seconds, memory), (later_seconds, later_memory) = (
            measure(make(size, f"{scratch}/{size}")) for size in (count, 10 * count)
        )
    times = f"{seconds:.2f}", f"{later_seconds:.2f}", f"{later_seconds / seconds:.1f}"
    print_row(name, f"{count:,}", *times, f"{memory:.0f}", f"{later_memory:.0f}")


def resume_memory() -> None:
    steps = 10_000_000
    settings = [
        f"run.steps={steps}",
        f"algorithm={{replay={steps}, rollout=1000}}",
        "eval.episodes=0",
    ]
    with tempfile.TemporaryDirectory() as out:
        first = measure(run_command("configs/dqn.toml", out, settings))[1]
        resumed = measure([str(BINARY), "resume", out, "--set", f"run.steps={steps + 100_000}"])[1]
    print(f"\nDQN with a full replay of {steps:,} steps peaks at {first:.0f} MB,")
    print(f"and its resume at {resumed:.0f} MB: {resumed / first:.2f} times as much.")


if __name__ == "__main__":
    print_machine()
    print_header("Number of", "N", "Seconds for N", "For 10 N", "Ratio", "MB for N", "For 10 N")
    growth("Evaluations, each with its checkpoint", evaluations, 1000)
    growth("The same, with `checkpoint.keep` at half", kept_checkpoints, 1000)
    growth("Trials of a sweep", trials, 300)
    growth("Parts of the observation", parts, 400)
    growth("Keys of `env.metrics`", metrics, 900)
    growth("Agents", agents, 100)
    growth("The same, with a central critic", agents_with_critic, 100)
    growth("Recorded episodes, of 3.7 MB each", recorded_episodes, 25)
    resume_memory()
