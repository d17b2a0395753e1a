"""`eval --record`, [data], `bc` and `algorithm.cloning`."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from harness import (
    CONFIGS,
    SUPPORT,
    fingerprint,
    metrics_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
)
from safetensors.numpy import save_file

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
DATA = Path("data.safetensors")
QUICK = ["run.steps=60", "network.hidden=[8]", "algorithm.batch=16", "eval={every=30, episodes=1}"]


def command(kind, env, *assignments, out=RUN):
    Path("data.toml").write_text(
        f'algorithm.kind = "{kind}"\nenv.id = "{env}"\ndata.path = "{DATA}"'
    )
    return ["run", "data.toml", "--out", out, *sets(*assignments)]


def record(run, *options):
    return rltrain_json("eval", "--checkpoint", run, "--record", DATA, "--trust", *options)


@pytest.fixture(scope="module")
def expert(tmp_path_factory):
    """SAC on Pendulum, with many checkpoints."""
    run = tmp_path_factory.mktemp("expert") / "run"
    train(run, "sac.toml", "run.steps=10000", "eval.every=250")
    return run


def random_steps(rows=12):
    """Pendulum's spaces, with a time-out at row 3 and a termination at row 7."""
    random = np.random.default_rng(0)
    observations = random.integers(-8, 8, (rows + 1, 3)).astype(np.float32)
    return {
        "observations": observations[:-1].copy(),
        "next_observations": observations[1:].copy(),
        "actions": random.integers(-2, 3, (rows, 1)).astype(np.float32),
        "rewards": random.integers(-5, 0, rows).astype(np.float32),
        "terminals": np.arange(rows) == 7,
        "timeouts": np.arange(rows) == 3,
    }


@pytest.mark.parametrize(
    ("config", "assignments"),
    [
        ("ppo.toml", ["env.time_limit=15"]),
        # Its policy acts from -1 to 1, and often beyond.
        ("ppo-pendulum.toml", ["env.rescale_actions=true", "env.normalize_observations=true"]),
    ],
)
def test_a_recording_is_what_gymnasium_gives_for_its_actions(config, assignments):
    results = train(RUN, config, "run.steps=1", *assignments)
    score = record(RUN, "--episodes", 13, "--mode", "sample")
    data = tensors_of(DATA)
    ends = np.flatnonzero(data["terminals"] | data["timeouts"]) + 1
    returns = [rewards.sum() for rewards in np.split(data["rewards"], ends)[:-1]]
    assert returns == pytest.approx(score["returns"])

    env = gymnasium.make(results["config"]["env"]["id"]).unwrapped
    for row, seen in enumerate(data["observations"]):
        assert env.action_space.contains(data["actions"][row])
        env.reset()
        env.state = seen if len(seen) == 4 else np.array([np.arctan2(seen[1], seen[0]), seen[2]])
        observation, reward, terminated, _, _ = env.step(data["actions"][row])
        np.testing.assert_allclose(observation, data["next_observations"][row], atol=1e-5)
        assert reward == pytest.approx(data["rewards"][row], abs=1e-4)
        assert terminated == data["terminals"][row]
    assert data["timeouts"].any()


def test_every_kind_of_space_is_recorded_and_cloned():
    env = f"env={{kind='gymnasium', id='scripted:Everything-v0', path=['{SUPPORT}']}}"
    train("teacher", "ppo.toml", env, "run.steps=1", "eval.episodes=1")
    record("teacher", "--episodes", 5)
    assert tensors_of(DATA)["observations.image"].dtype == np.uint8
    done = rltrain(*command("bc", "CartPole-v1", env, *QUICK, "log.every=10"))
    assert "nothing reads" not in done.stderr
    first, *_, last = metrics_of(RUN)
    assert last["cloning_loss"] < first["cloning_loss"]


def test_a_recording_never_replaces_a_checkpoint(expert):
    Path("copy.safetensors").write_bytes((expert / "checkpoints/best.safetensors").read_bytes())
    for path in (expert / "checkpoints/new.safetensors", "copy.safetensors"):
        done = rltrain("eval", "--checkpoint", expert, "--record", path, status=2)
        assert "would replace a checkpoint" in done.stderr
    done = rltrain("eval", "--checkpoint", expert, "--record", "data.npz", status=2)
    assert "only .safetensors" in done.stderr
    for episodes in (1, 2):
        record(expert, "--episodes", episodes)
        assert len(tensors_of(DATA)["rewards"]) == 200 * episodes


@pytest.mark.parametrize(("squash", "online"), [("false", "ppo"), ("true", "td3"), ("true", "sac")])
def test_a_clone_matches_its_teacher_and_starts_an_online_run(expert, squash, online):
    taught = record(expert, "--episodes", 60, "--seed", 9)
    same = ["network={hidden=[64, 64], activation='relu'}", "env.normalize_observations=true"]
    cloning = ["run.steps=4000", f"algorithm.squash={squash}", "eval.every=1e9"]
    rltrain(*command("bc", "Pendulum-v1", *same, *cloning))

    def score(run):
        return rltrain_json("eval", "--checkpoint", run, "--episodes", 100, "--seed", 8)["metrics"]

    assert score(RUN)["return"] > score(expert)["return"] / 0.9
    assert taught["metrics"]["return"] > -250
    unchanged = ["run.steps=1", "optimizer.lr=0", "env.freeze_normalizers=true"]
    start = sets(*same, *unchanged, f"run.init_from={RUN}", "env.id=Pendulum-v1")
    done = rltrain("run", CONFIGS / f"{online}.toml", "--out", "online", *start)
    assert "run.init_from acted" not in done.stderr
    assert score("online") == score(RUN)


def test_a_clone_of_another_form_is_refused():
    save_file(random_steps(), DATA)
    rltrain(*command("bc", "Pendulum-v1", *QUICK))
    start = sets(f"run.init_from={RUN}", "run.steps=1", "network.hidden=[8]")
    said = rltrain("run", CONFIGS / "td3.toml", "--out", "online", *start, status=2).stderr
    assert "do not pass through tanh" in said and "algorithm.squash" in said


def test_a_recording_holds_no_episode_that_a_run_is_scored_on(expert):
    scored = [
        rltrain_json("eval", "--checkpoint", expert, "--split", split)["returns"]
        for split in ("validation", "holdout")
    ]
    for split in ("validation", "holdout"):
        assert not set(record(expert, "--split", split)["returns"]) & {*scored[0], *scored[1]}


@pytest.mark.parametrize(
    "assignment",
    ["env.curriculum.g={from=1, to=9}", "env.randomize.g=[1, 9]", "env.delay.seconds=1"],
)
def test_keys_that_do_nothing_offline_are_refused(assignment):
    save_file(random_steps(), DATA)
    said = rltrain(*command("bc", "Pendulum-v1", *QUICK, assignment), status=2).stderr
    assert "would do nothing" in said


def test_td3_with_cloning_passes_the_half_trained_policy_that_made_its_data(expert):
    scores = rltrain_json("resume", expert)["evaluations"]
    half = min(scores, key=lambda e: abs(e["metrics"]["return"] + 700))  # From -1,250 to -150.
    record(expert / half["checkpoint"], "--episodes", 200, "--mode", "sample", "--seed", 9)
    offline = ["algorithm.cloning=2.5", "network.hidden=[64, 64]", "run.steps=10000"]
    rltrain(*command("td3", "Pendulum-v1", *offline, "eval={every=1e9, episodes=100}"))
    learned = rltrain_json("eval", "--checkpoint", RUN)["metrics"]["return"]
    assert learned > half["metrics"]["return"] + 50


@pytest.mark.parametrize("has_next", [True, False])
def test_a_time_out_is_no_terminal(has_next):
    """One state earns 1 for ever, in episodes of three rows. Its value is then 1 / (1 - gamma)."""

    def value_with(ending):
        data = {
            "observations": np.ones((30, 4), np.float32),
            "actions": np.arange(30) % 2,
            "rewards": np.ones(30),
            "terminals": np.zeros(30, bool),
            "timeouts": np.zeros(30, bool),
        } | {ending: np.arange(30) % 3 == 2}
        save_file(data | ({"next_observations": data["observations"]} if has_next else {}), DATA)
        dqn = "algorithm={gamma=0.5, target_every=20, batch=256, huber=9}"
        learning = ["run.steps=2000", "optimizer.lr={from=1e-2, to=0}", "network.hidden=[]"]
        rltrain(*command("dqn", "CartPole-v1", dqn, *learning, "eval.episodes=0", out=ending))
        return metrics_of(Path(ending))[-1]["action_value"]

    assert value_with("timeouts") == pytest.approx(2, abs=0.02)
    assert value_with("terminals") == pytest.approx(1 / (1 - 0.5 * 2 / 3), abs=0.03)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("kind", "assignments"),
    [
        ("bc", ["network.memory=gru", "algorithm.sequence=2"]),
        ("td3", ["algorithm={cloning=2.5, priority=0.6, updates=2}"]),
        ("td3", ["algorithm={cloning=2.5, bins=11}"]),
        ("sac", ["data.use=prefill", "env.count=3", "algorithm={warmup=0, replay=40, priority=1}"]),
    ],
)
def test_a_run_on_data_resumes_exactly(kind, assignments, workers):
    save_file(random_steps(), DATA)
    settings = [*QUICK, *assignments, f"sync.workers={workers}", "env.normalize_observations=true"]
    whole = rltrain_json(*command(kind, "Pendulum-v1", *settings, out="whole"))
    rltrain(*command(kind, "Pendulum-v1", *settings, "run.stop_at=17"))
    DATA.rename("moved.safetensors")
    rltrain("resume", RUN, *sets("data.path=moved.safetensors"))
    assert fingerprint(RUN) == fingerprint(Path("whole"))
    saved = tensors_of(RUN / "checkpoints/last.safetensors")
    assert any(name.endswith(".cells") for name in saved) == (kind == "sac")
    if kind == "bc":
        assert whole["updates"] == whole["steps"] == 60
        expected = random_steps()["observations"].mean(axis=0)
        assert saved["normalizer.observation.mean"] == pytest.approx(expected)


def test_prefill_puts_every_step_into_the_replay():
    data = random_steps(100)
    save_file(data, DATA)
    prefill = ["data.use=prefill", "env.count=3", "run.steps=1"]
    done = rltrain(*command("sac", "Pendulum-v1", *prefill, "algorithm.replay=99"), status=2)
    assert "'algorithm.replay' is too small for the data" in done.stderr
    rltrain(*command("sac", "Pendulum-v1", *prefill))
    saved = tensors_of(RUN / "checkpoints/last.safetensors")
    # An entry is an observation, an action, a reward, and 0 if there is no action.
    rings = [saved[f"workers.0.learner.replay.{i}.cells"].reshape(-1, 6) for i in range(3)]
    held = np.concatenate([ring[ring[:, 5] > 0][:-1, :5] for ring in rings])
    rows = [data["observations"], data["actions"], data["rewards"][:, None]]
    np.testing.assert_array_equal(held, np.concatenate(rows, axis=1))


def test_changed_data_stops_a_resume_but_not_an_evaluation():
    save_file(random_steps(), DATA)
    words = command("bc", "Pendulum-v1", *QUICK, "run.stop_at=10")
    rltrain(*words)
    assert "already complete" in rltrain(*words, "--resume").stderr
    save_file(random_steps(13), DATA)
    assert "not what this config records" in rltrain("resume", RUN, status=2).stderr
    DATA.unlink()
    rltrain("eval", "--checkpoint", RUN)


def test_data_works_in_a_sweep():
    save_file(random_steps(), DATA)
    command("td3", "Pendulum-v1")
    Path("sweep.toml").write_text(
        'extends = "data.toml"\n[sweep]\nseeds = 1\nconfirm_seeds = 1\n'
        'parameters = { "algorithm.cloning" = [1, 4] }'
    )
    for _ in range(2):
        rltrain("sweep", "sweep.toml", "--out", "sweep", *sets(*QUICK))
    rltrain("eval", "--checkpoint", rltrain("best", "sweep").stdout.strip())


def test_types_shapes_and_files_as_people_save_them_give_the_same_run():
    def parameters(out, *assignments):
        rltrain(*command("td3", "Pendulum-v1", *QUICK, *assignments, out=out))
        return tensors_of(f"{out}/checkpoints/last.safetensors")["params.q1.weight"].tobytes()

    clean = random_steps()
    save_file(clean, DATA)
    expected = parameters("clean")
    for dtype in (np.float64, np.float16, np.int64, np.int32, np.int16, np.int8):
        other = {name: tensor.astype(dtype) for name, tensor in clean.items()}
        other |= {"actions": other["actions"][:, 0], "rewards": other["rewards"][:, None]}
        save_file(other | {"infos/qpos": np.zeros((12, 2))}, DATA)
        assert parameters(dtype.__name__) == expected
    for name, rows in (("a", slice(8)), ("b", slice(8, None))):
        save_file({key: tensor[rows] for key, tensor in clean.items()}, name)
    assert parameters("list", "data.path=['a', 'b']") == expected


def with_row(name, value):
    def change(data):
        data[name] = data[name].astype(np.float64)
        data[name][5] = value

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_row("observations", np.nan), "row 5 of 'observations' holds nan"),
        (with_row("next_observations", 1e300), "row 5 of 'next_observations' holds inf"),
        (with_row("actions", 2.5), "row 5 of 'actions' holds 2.5, but the bounds of element 0"),
        (with_row("rewards", -np.inf), "row 5 of 'rewards' holds -inf"),
        (with_row("terminals", 0.5), "row 5 of 'terminals' holds 0.5, but a flag is 0 or 1"),
        (lambda data: data.pop("timeouts"), "it has no tensor 'timeouts'; it has actions,"),
        (lambda data: data.update(rewards=np.zeros(11)), "'rewards' has 11 rows"),
        (lambda data: data.update(rewards=np.array(1.0)), "'rewards' has shape []"),
        (
            lambda data: data.update(observations=np.zeros((12, 4))),
            "'observations' has shape [12, 4], but the environment needs a row of shape [3]",
        ),
        (lambda data: data.update({k: v[:0] for k, v in data.items()}), "no step to learn from"),
    ],
)
def test_bad_data_is_named_before_the_first_step(change, cause):
    data = random_steps()
    change(data)
    save_file(data, DATA)
    assert cause in rltrain(*command("td3", "Pendulum-v1"), status=2).stderr
    assert not RUN.exists()


def test_choices_and_masks_are_checked():
    taxi = "env={kind='gymnasium', id='Taxi-v3'}"
    train("teacher", "dqn.toml", taxi, "run.steps=1", "eval.episodes=1")
    record("teacher", "--episodes", 1)
    data = tensors_of(DATA)
    for name, value, cause in [
        ("observations", 500, "the choices go from 0 to 499"),
        ("actions", -1, "the choices go from 0 to 5"),
        ("action_masks", False, "that row's action mask forbids it"),
    ]:
        changed = data[name].copy()
        changed[2] = value
        save_file(data | {name: changed}, DATA)
        said = rltrain(*command("bc", "CartPole-v1", taxi), status=2).stderr
        assert cause in said and "row 2 of" in said


def test_shuffled_rows_with_masks_bootstrap_only_from_allowed_actions():
    """Only action 0 is allowed, and it earns -1 for ever. The others keep their initial value."""
    mask = np.tile(np.arange(6) == 0, (8, 1))
    data = {"observations": np.arange(8) % 2, "next_observations": np.arange(8) // 4}
    data |= {"actions": np.zeros(8), "rewards": -np.ones(8), "action_masks": mask}
    data |= {"terminals": np.zeros(8), "timeouts": np.zeros(8)}
    taxi = ["env={kind='gymnasium', id='Taxi-v3'}", "eval.episodes=0", "network.hidden=[]"]
    learning = ["algorithm={gamma=0.5, target_every=20}", "optimizer.lr=1e-2", "run.steps=1000"]
    save_file(data, DATA)
    said = rltrain(*command("dqn", "CartPole-v1", *taxi, *QUICK[:1], out="a"), status=2)
    assert "lacks action_masks or next_action_masks" in said.stderr
    save_file(data | {"next_action_masks": mask}, DATA)
    assert "warning" not in rltrain(*command("dqn", "CartPole-v1", *taxi, *learning)).stderr
    assert metrics_of(RUN)[-1]["action_value"] == pytest.approx(-2, abs=0.05)


def test_data_that_is_shuffled_or_out_of_bounds_is_warned_of():
    save_file({name: rows[::-1].copy() for name, rows in random_steps().items()}, DATA)
    for memory in ("none", "gru"):
        settings = [*QUICK, f"network.memory={memory}", "env.kind=gymnasium", "env.id=Pendulum-v1"]
        said = rltrain(*command("bc", "Pendulum-v1", *settings, out=memory)).stderr
        assert ("as if its rows were shuffled" in said) == (memory == "gru")
        assert "'observations' leave the environment's bounds" in said


def test_frozen_normalisers_keep_the_statistics_of_the_data():
    save_file(random_steps(), DATA)
    frozen = "env={normalize_observations=true, freeze_normalizers=true}"
    rltrain(*command("sac", "Pendulum-v1", *QUICK, frozen, "data.use=prefill"))
    mean = tensors_of(RUN / "checkpoints/last.safetensors")["normalizer.observation.mean"]
    assert mean == pytest.approx(random_steps()["observations"].mean(axis=0))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04" + bytes(99), None])
def test_a_file_that_is_no_dataset_is_named(content):
    save_file(random_steps(), DATA)
    DATA.write_bytes(DATA.read_bytes()[:-9] if content is None else content)
    said = rltrain(*command("bc", "Pendulum-v1"), status=2).stderr
    assert "data.safetensors is no safetensors file, or is cut short" in said


@pytest.mark.parametrize(
    ("kind", "assignment", "cause"),
    [
        ("ppo", "run.seed=1", "it has no replay"),
        ("pqn", "run.seed=1", "it has no replay"),
        ("bc", "data.use=prefill", "it learns only from a dataset"),
        ("bc", "unset=['data']", "it learns only from a dataset"),
        ("bc", "data.path=[]", "at least one file"),
    ],
)
def test_what_cannot_learn_from_data_is_refused(kind, assignment, cause):
    assert cause in rltrain(*command(kind, "CartPole-v1", assignment), status=2).stderr
