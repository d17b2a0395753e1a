from harness import train

ONE_SLOW_WORKER = [
    "run.steps=3000",
    "env={count=1, delay={seconds=5e-4, slow_workers=[3], slow_factor=20}}",
    "algorithm={rollout=40, epochs=1}",
    "eval.episodes=0",
]


def test_a_slow_worker_is_preempted_but_not_before_preempt_min():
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


def test_preempt_min_holds_for_rollouts_of_episodes():
    episodes = [
        "env={id='Pendulum-v1', options.max_episode_steps=20}",
        "algorithm.rollout_episodes=1",
    ]
    settings = [s.replace("rollout=40, ", "") for s in ONE_SLOW_WORKER]
    sync = "sync={workers=4, preempt=0.5, preempt_min=0.5}"
    *fast, slow = train("run", "ppo.toml", *settings, *episodes, sync, "run.steps=700")["workers"]
    assert fast[0]["steps"] / 2 <= slow["steps"] < fast[0]["steps"]
