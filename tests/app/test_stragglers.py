from harness import train

ONE_SLOW_WORKER = [
    "run.steps=3000",
    "env={count=1, delay={seconds=5e-4, slow_workers=[3], slow_factor=20}}",
    "algorithm={rollout=40, epochs=1}",
    "eval.episodes=0",
]


def test_a_slow_worker_is_preempted_but_keeps_its_least_share():
    sync = "sync={workers=4, preempt=0.75, preempt_min=0.25}"
    *fast, slow = train("run", "ppo.toml", *ONE_SLOW_WORKER, sync)["workers"]
    rounds = slow["updates"]
    assert slow["preempted"] > rounds / 2
    assert 10 * rounds <= slow["steps"] < fast[0]["steps"]
    assert all(worker["time"]["sync"] > slow["time"]["sync"] for worker in fast)


def test_ranks_preempt_each_other():
    sync = "sync={kind='allreduce', workers=2, preempt=0.75}"
    *_, slow = train("run", "ppo.toml", *ONE_SLOW_WORKER, sync, ranks=2)["workers"]
    assert slow["preempted"] > slow["updates"] / 2
