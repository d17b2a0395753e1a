"""A run that cannot fit is refused, by the key that helps most."""

import pytest
from harness import CONFIGS, rltrain, rltrain_json, sets

PICTURES = "env={id='Catch-v0', options.size=1000}", "network.hidden=[4]", "env.count=1"
NAVIGATION = "env.options={buildings=2, unseen_buildings=1, test_buildings=1, channels=1000}"


@pytest.mark.parametrize(
    ("config", "assignments", "key"),
    [
        ("a2c.toml", [*PICTURES, "eval={count=1e4, episodes=1e4}"], "eval.count"),
        ("navigation.toml", [NAVIGATION, "env.count=1e4"], "env.count"),
        ("a2c.toml", ["network={memory='lstm', memory_size=1e6}"], "network.memory_size"),
    ],
)
def test_the_key_that_helps_most_is_named(config, assignments, key):
    done = rltrain("run", CONFIGS / config, "--out", "run", *sets(*assignments), status=2)
    assert f"'{key}' is too large" in done.stderr


def test_a_beam_holds_an_observation_for_each_entry():
    def estimate(width):
        beam = sets(NAVIGATION, f"eval={{mode='beam', beam_width={width}}}")
        return rltrain_json("inspect", CONFIGS / "navigation.toml", *beam)["memory_bytes"]

    assert estimate(1000) - estimate(1) > 999 * 36 * 1000 * 4
