import io
import json
import shutil
from pathlib import Path

import gymnasium
import h5py
import harness
import numpy as np
import pytest
import rltrain
from harness import tensors_of
from PIL import Image


@pytest.fixture
def recorded(finished):
    words = ["--episodes", 12, "--record", "recorded.safetensors", "--set", "env.time_limit=30"]
    harness.rltrain("eval", "--checkpoint", finished, *words)
    return tensors_of("recorded.safetensors")


def write_d4rl(arrays):
    with h5py.File("d4rl.hdf5", "w") as file:
        for name, array in {**arrays, "infos/qpos": arrays["rewards"]}.items():
            file.create_dataset(name, data=array, compression="gzip")
        file["metadata/algorithm"] = "SAC"
    return "d4rl.hdf5"


def write_minari(episodes, **spaces):
    Path("mine-v0/data").mkdir(parents=True)
    metadata = {name: json.dumps(space) for name, space in spaces.items()}
    Path("mine-v0/data/metadata.json").write_text(json.dumps(metadata))
    with h5py.File("mine-v0/data/main_data.hdf5", "w") as file:
        for number, episode in enumerate(episodes):
            for name, array in episode.items():
                file[f"episode_{number}/{name}"] = array
    return "mine-v0"


def as_minari(arrays):
    ends = np.flatnonzero(arrays["terminals"] | arrays["timeouts"]) + 1
    return write_minari(
        {
            "observations": [*arrays["observations"][a:b], arrays["next_observations"][b - 1]],
            "actions": arrays["actions"][a:b],
            "rewards": arrays["rewards"][a:b].astype(float),
            "terminations": arrays["terminals"][a:b],
            "truncations": arrays["timeouts"][a:b],
        }
        for a, b in zip([0, *ends], ends, strict=False)
    )


def as_npz(arrays):
    np.savez_compressed("arrays.npz", **arrays)
    return "arrays.npz"


def as_lists(arrays):
    renamed = {"terminals": "terminated", "timeouts": "truncated"}
    return {renamed.get(name, name): list(array) for name, array in arrays.items()}


@pytest.mark.parametrize("convert", [dict, as_lists, as_npz, write_d4rl, as_minari])
def test_each_layout_gives_the_steps_that_were_recorded(recorded, convert):
    assert rltrain.write_dataset("demos.safetensors", convert(recorded)) == len(recorded["rewards"])
    np.testing.assert_equal(tensors_of("demos.safetensors"), recorded)
    config = {"algorithm.kind": "bc", "data.path": "demos.safetensors", "run.steps": 5}
    assert rltrain.train(config, "CartPole-v1", progress=False).results["status"] == "completed"


def test_missing_timeouts_follow_from_the_time_limit():
    arrays = dict.fromkeys(("observations", "actions", "rewards"), np.zeros(10))
    arrays["terminals"] = np.arange(10) == 3
    with pytest.raises(rltrain.UsageError, match="pass time_limit"):
        rltrain.write_dataset("demos.safetensors", arrays)
    rltrain.write_dataset("demos.safetensors", arrays, time_limit=3)
    assert np.flatnonzero(tensors_of("demos.safetensors")["timeouts"]).tolist() == [2, 6, 9]


@pytest.mark.parametrize(
    ("terminals", "timeouts", "ended", "cut"),
    [
        ([], [], [], [4, 9]),
        ([4, 6, 11], None, [6], [4, 11]),  # Old Gym's `done`.
        ([4, 6], [4], [6], [4, 11]),
        ([], [1], [], [1, 6, 11]),
    ],
)
def test_the_time_limit_marks_timeouts_and_clears_terminals(terminals, timeouts, ended, cut):
    arrays = dict.fromkeys(("observations", "actions", "rewards"), np.zeros(12))
    arrays["terminals"] = np.isin(range(12), terminals)
    if timeouts is not None:
        arrays["timeouts"] = np.isin(range(12), timeouts)[:, None]
    rltrain.write_dataset("demos.safetensors", arrays, time_limit=5)
    written = tensors_of("demos.safetensors")
    assert np.flatnonzero(written["terminals"]).tolist() == ended
    assert np.flatnonzero(written["timeouts"]).tolist() == cut
    assert np.flatnonzero(arrays["terminals"]).tolist() == terminals


def test_masks_and_next_observations_are_kept_under_their_other_names():
    arrays = dict.fromkeys(("observations", "actions", "rewards"), [0, 0])
    arrays |= {"terminals": [0, 1], "action_mask": [[1, 0], [1, 1]], "next_obs": [3, 4]}
    rltrain.write_dataset("demos.safetensors", arrays, time_limit=0)
    written = tensors_of("demos.safetensors")
    assert written["action_masks"].tolist() == [[True, False], [True, True]]
    assert written["next_observations"].tolist() == [3, 4]
    assert written["terminals"].tolist() == [False, True]


def as_jpeg(array, rows):
    file = io.BytesIO()
    Image.fromarray(np.uint8(array)).save(file, "JPEG")
    return np.tile(np.frombuffer(file.getvalue(), np.uint8), (rows, 1))


@pytest.mark.parametrize(
    ("name", "shape", "highest", "cause"),
    [
        ("observations", (7, 7, 3), 10, "too small for a picture"),
        ("observations", (40, 40), 10, "no picture"),
        ("actions", (2, 4), 255, "too small for a picture"),
    ],
)
def test_codes_that_minari_stored_as_jpeg_are_refused(name, shape, highest, cause):
    episode = {"observations": [0, 0, 0], "actions": [0, 0], "rewards": [0, 1]}
    episode |= {"terminations": [False, True], "truncations": [False, False]}
    codes = np.random.default_rng(0).integers(highest + 1, size=shape)
    episode[name] = as_jpeg(codes, len(episode[name]))
    folder = write_minari([episode], **{f"{name[:-1]}_space": {"shape": shape}})
    with pytest.raises(rltrain.UsageError, match=f"'{name}' as JPEG.*{cause}"):
        rltrain.write_dataset("demos.safetensors", folder)


def test_minari_nests_parts_and_encodes_pictures():
    episode = {
        "observations/eye": as_jpeg(np.full((32, 40, 3), 200), 3),
        "observations/mission": [b"go"] * 3,
        "observations/pair/_index_0": [1, 2, 3],
        "actions/gas": [[0.5], [0.25]],
        "actions/steer": [3, 4],
        "rewards": [0, 1],
        "terminations": [False, False],
        "truncations": [False, False],
    }
    parts = {"eye": {"shape": [32, 40, 3]}, "mission": {}, "pair": {"subspaces": [{}]}}
    folder = write_minari(
        [episode] * 2,
        observation_space={"subspaces": parts},
    )
    rltrain.write_dataset("demos.safetensors", f"{folder}/data/main_data.hdf5")
    written = tensors_of("demos.safetensors")
    assert np.array_equal(written["observations.eye"], np.full((4, 32, 40, 3), 200))
    assert written["next_observations.pair.0"].tolist() == [2, 3, 2, 3]
    assert written["actions.steer"].tolist() == [3, 4] * 2
    assert written["timeouts"].tolist() == [False, True] * 2
    assert "observations.mission" not in written
    shutil.copytree(folder, "other-v0")
    with pytest.raises(rltrain.UsageError, match="one Minari dataset in HDF5, not 2"):
        rltrain.write_dataset("demos.safetensors", ".")


def test_the_parts_of_an_action_go_by_their_names_in_any_order():
    class Pedals(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.Dict(
            brake=gymnasium.spaces.Box(-1, 1, (2,)), gears=gymnasium.spaces.MultiDiscrete([3, 3])
        )

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 0, True, False, {}

    arrays = dict.fromkeys(("observations", "rewards", "timeouts"), [0] * 9)
    actions = {"gears": [[2, 1]] * 9, "brake": [[0.5, -1]] * 9}
    rltrain.write_dataset("d.safetensors", {**arrays, "terminals": [1] * 9, "actions": actions})
    config = {"algorithm.kind": "bc", "data.path": "d.safetensors", "run.steps": 500}
    action, _ = rltrain.load(rltrain.train(config, Pedals)).predict(0)
    assert action["gears"].tolist() == [2, 1]
    np.testing.assert_allclose(action["brake"], [0.5, -1], atol=0.1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rewards": [0, np.nan]}, "row 1 of 'rewards' holds nan"),
        ({"rewards": [0, 1e39]}, "row 1 of 'rewards'"),
        ({"rewards": (0, np.nan)}, "row 1 of 'rewards' holds nan"),
        ({"rewards": np.zeros((2, 2))}, "'rewards' has shape .* not one number a step"),
        ({"terminals": np.zeros((2, 2))}, "'terminals' has shape .* not one number a step"),
        ({"terminals": [0, 2]}, "a flag is 0 or 1"),
        ({"observations": np.zeros(3)}, r"'observations' has shape \(3,\), but there are 2"),
        ({"actions": ["left", "right"]}, "actions must hold real numbers"),
        ({"actions": None}, "it has no 'actions'"),
    ],
)
def test_bad_arrays_are_named_and_nothing_is_written(change, cause):
    names = ("observations", "actions", "rewards", "terminals", "timeouts")
    arrays = {k: v for k, v in (dict.fromkeys(names, [0, 0]) | change).items() if v is not None}
    with pytest.raises(rltrain.UsageError, match=cause):
        rltrain.write_dataset("demos.safetensors", arrays)
    assert not Path("demos.safetensors").exists()


def test_a_checkpoint_is_never_replaced_and_a_pickle_never_read(recorded, finished):
    with pytest.raises(rltrain.UsageError, match="would replace a checkpoint"):
        rltrain.write_dataset(finished / "checkpoints/best.safetensors", recorded)
    with pytest.raises(rltrain.UsageError, match="allow_pickle"):
        rltrain.write_dataset("a.safetensors", as_npz({**recorded, "actions": np.array([{}])}))
    Path("junk.npz").write_text("not an archive")
    with pytest.raises(rltrain.UsageError, match="not a zip file"):
        rltrain.write_dataset("a.safetensors", "junk.npz")
