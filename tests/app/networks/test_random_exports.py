"""Seeded random graphs over sets: ONNX and C must give the action that `predict` gives."""

import random

import numpy as np
import onnxruntime
import pytest
import rltrain as package
import set_envs
from harness import SUPPORT, rltrain, train
from replay import CompiledPolicy

pytestmark = pytest.mark.usefixtures("python_on_path")
SEEDS = range(8)
ACTIVATIONS = ("linear", "relu", "tanh", "gelu")
REDUCTIONS = ("mean", "max", "sum")
PRESENT, LINKS, EDGES = "observation.present", "observation.links", "observation.edges"


class RandomGraph:
    """Each step turns the items, [N, width], into new ones."""

    def __init__(self, seed):
        self.random, self.layers = random.Random(seed), []
        self.heads = self.random.randint(1, 3)
        self.width = self.heads * self.random.randint(2, 5)
        items = self.per_item("observation.jobs", self.width)
        steps = [self.attend, self.normalize, self.hide, self.broadcast, self.number] * 2
        for step in self.random.sample(steps, 7):
            items = step(items)
        summary = self.add("batch_norm", self.pool(items), activation=self.activation())
        self.layers += [f"policy={{input={summary!r}, gain=0.1}}", f"value.input={summary!r}"]

    def add(self, kind, *inputs, **keys):
        name = f"layer{len(self.layers)}"
        given = [each for each in inputs if each]
        keys = {"kind": kind, "input": given if len(given) > 1 else given[0], **keys}
        spelt = ", ".join(f"{key}={value!r}" for key, value in keys.items())
        self.layers.append(f"{name}={{{spelt.replace('True', 'true')}}}")
        return name

    def activation(self):
        return self.random.choice(ACTIVATIONS)

    def per_item(self, items, size):
        return self.add("dense", items, size=size, per_item=True, activation=self.activation())

    def pool(self, items):
        mask = self.random.choice((None, PRESENT))
        return self.add("pool", items, mask, reduce=self.random.choice(REDUCTIONS))

    def attend(self, items):
        mask = self.random.choice((None, PRESENT, LINKS))
        bias = self.per_item(EDGES, self.heads) if mask and self.random.random() < 0.5 else None
        return self.add("self_attention", items, mask, bias, heads=self.heads)

    def normalize(self, items):
        return self.add("layer_norm", self.gather_edges(items), per_item=True)

    def hide(self, items):
        return self.add("mask", items, PRESENT)

    def number(self, items):
        return self.add("positions", items)

    def broadcast(self, items):
        return self.add("add", items, self.pool(items), activation=self.activation())

    def gather_edges(self, items):
        mask, reduce = self.random.choice((None, LINKS)), self.random.choice(REDUCTIONS)
        edges = self.add("pool", EDGES, mask, reduce=reduce, per_item=True)
        return self.add("add", items, self.per_item(edges, self.width))


@pytest.mark.parametrize("seed", SEEDS)
def test_both_exports_act_as_predict_does(seed):
    train(
        "run",
        "ppo.toml",
        f"env={{kind='gymnasium', id='set_envs:Steer', path=['{SUPPORT}'], count=4}}",
        f"env.normalize_observations={str(seed % 2 == 0).lower()}",
        f"network.layers={{{', '.join(RandomGraph(seed).layers)}}}",
        "algorithm={rollout=16, minibatch=16, epochs=4}",
        "run.steps=256",
        "eval.episodes=1",
    )
    policy, compiled = package.load("run"), CompiledPolicy("run", "")
    rltrain("export", "--checkpoint", "run", "--out", "policy.onnx")
    session, actions = onnxruntime.InferenceSession("policy.onnx"), []
    for episode in range(10):
        seen, _ = set_envs.Steer().reset(seed=episode)
        actions.append(policy.predict(seen)[0])
        feeds = {p.name: np.float32([seen[p.name.split(".")[1]]]) for p in session.get_inputs()}
        np.testing.assert_allclose(session.run(["action"], feeds)[0][0], actions[-1], 1e-4, 1e-5)
        np.testing.assert_allclose(compiled.act(seen, None), actions[-1], 1e-4, 1e-5)
    assert np.ptp(actions, axis=0).max() > 1e-3
