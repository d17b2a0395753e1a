"""CartPole-v1 and Pendulum-v1 in JAX. Each array has a column for each copy."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array


@dataclass(frozen=True)
class Task:
    choices: int  # 0 for one real action.
    time_limit: int
    start_bounds: tuple[float, ...]
    observe: Callable[[Array], Array]
    # From a state and an action: the next state, the reward, and whether the episode terminates.
    step: Callable[[Array, Array], tuple[Array, Array, Array]]

    def start(self, key: Array, count: int) -> Array:
        bounds = jnp.array(self.start_bounds)[:, None]
        return bounds * jax.random.uniform(key, (len(bounds), count), minval=-1)


def step_cart_pole(state: Array, action: Array) -> tuple[Array, Array, Array]:
    _, velocity, angle, spin = state
    sine, cosine, pole_share = jnp.sin(angle), jnp.cos(angle), 0.1 / 1.1
    drive = (20 * action - 10) / 1.1 + pole_share / 2 * spin**2 * sine
    spin_rate = 2 * (9.8 * sine - drive * cosine) / (4 / 3 - pole_share * cosine**2)
    acceleration = drive - pole_share / 2 * spin_rate * cosine
    state += 0.02 * jnp.stack([velocity, acceleration, spin, spin_rate])
    return state, jnp.ones_like(angle), (abs(state[0]) > 2.4) | (abs(state[2]) > jnp.pi / 15)


def step_pendulum(state: Array, action: Array) -> tuple[Array, Array, Array]:
    angle, spin = state
    torque = action.clip(-2, 2)
    lean = (angle + jnp.pi) % (2 * jnp.pi) - jnp.pi
    cost = lean**2 + 0.1 * spin**2 + 0.001 * torque**2
    spin = (spin + 0.05 * (15 * jnp.sin(angle) + 3 * torque)).clip(-8, 8)
    return jnp.stack([angle + 0.05 * spin, spin]), -cost, jnp.zeros(angle.shape, bool)


def observe_pendulum(state: Array) -> Array:
    return jnp.stack([jnp.cos(state[0]), jnp.sin(state[0]), state[1]], 1)


TASKS = {
    "CartPole-v1": Task(2, 500, (0.05,) * 4, jnp.transpose, step_cart_pole),
    "Pendulum-v1": Task(0, 200, (jnp.pi, 1), observe_pendulum, step_pendulum),
}
