"""What pre-emption gains with one slow worker, and with heavy-tailed episodes."""

from statistics import median

from driver import print_header, print_machine, print_row, train

DELAYS = {"one worker 4 times slower": [], "heavy tail": ["env.delay={slow_workers=[], tail=1.5}"]}


def main() -> None:
    print_machine()
    print_header("Delay", "preempt", "Steps/s", "Gain", "Waiting", "Held-out returns")
    for name, delay in DELAYS.items():
        rates = {}
        for preempt in (1, 0.75):
            runs = [
                train(
                    "experiments/stragglers.toml",
                    *delay,
                    f"sync.preempt={preempt}",
                    f"run.seed={s}",
                )
                for s in (1, 2, 3)
            ]
            rates[preempt] = median(run["steps_per_second"] for run in runs)
            print_row(
                name,
                preempt,
                f"{rates[preempt]:,.0f}",
                f"{rates[preempt] / rates[1]:.2f}",
                f"{median(run['time']['sync'] / run['seconds'] for run in runs):.0%}",
                ", ".join(f"{run['best']['holdout']['return']:.0f}" for run in runs),
            )


if __name__ == "__main__":
    main()
