"""The code that the bridge, `predict` and `from_sb3` share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import rltrain
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector.utils import batch_space, iterate
from rltrain.observations import ObservationReader
from rltrain_bridge.parts import flatten_mask, form_reader
from rltrain_bridge.spaces import (
    action_reader,
    describe_action,
    describe_action_form,
    flatten_action,
)


def test_actions_survive_the_trip_through_rows_in_every_layout():
    arrays = spaces.MultiDiscrete([[2, 3]]), spaces.MultiBinary(2), spaces.Box(-1, 1, (2, 2))
    space = spaces.Dict(a=spaces.Tuple(arrays), b=spaces.Discrete(3, start=-1))
    batched = batch_space(space, 3)
    batch = batched.sample()
    rows = flatten_action(batch, space, (3,))
    assert data_equivalence(action_reader(space, as_batch=True)[0](rows), batch)

    actions = [action | {"b": int(action["b"])} for action in iterate(batched, batch)]
    listed = action_reader(space)[0](rows)
    read_single, width = form_reader(describe_action_form(space)["action_form"], "single", False)
    assert width == 9
    assert data_equivalence(read_single(rows[:1]), actions[0])
    rows[:] = 0  # The bridge reuses its rows.
    assert data_equivalence(listed, actions)


def test_predict_and_training_order_a_nested_mask_as_the_space_does():
    inner = spaces.Dict(x=spaces.Discrete(2), y=spaces.Discrete(3))
    space = spaces.Dict(a=inner, b=spaces.Box(0, 1), c=spaces.Discrete(2))
    mask = {"c": [0, 1], "a": {"y": np.array([0, 0, 1]), "x": [1, 0]}}
    described = {"observation": [], "action": describe_action(space), **describe_action_form(space)}
    wanted = [1, 0, 0, 0, 1, 0, 1]
    assert flatten_mask(mask, space).tolist() == wanted
    assert ObservationReader(described, False).read_mask(mask, ()).tolist() == wanted


def test_a_policy_acts_without_gymnasium(finished):
    script = (
        "import sys; sys.modules['gymnasium'] = None; sys.path.insert(0, sys.argv[1]); "
        "import rltrain; rltrain.load(sys.argv[2]).predict([0, 0, 0, 0], mask=[1, 1])"
    )
    packages = Path(rltrain.__file__).parents[1]
    subprocess.run([sys.executable, "-c", script, packages, finished], check=True)
