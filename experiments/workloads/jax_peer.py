"""A fully jitted JAX PPO, on the work that a TOML file beside this one describes.

Prints the seconds of compiling and of training, the rate of training, and the greedy return. With
eval.target it stops at that return; evaluating is left out of both times.
"""

import argparse
import json
import math
import os
import time
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax_tasks import TASKS

# XLA reads both at its first computation: one core, as for the others, and its widest vectors.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("workload", type=Path)
parser.add_argument("seed", type=int)
parser.add_argument("--set", action="append", default=[], metavar="TABLE.KEY=VALUE")
arguments = parser.parse_args()

config = tomllib.loads(arguments.workload.read_text())
for table, keys in tomllib.loads("\n".join(arguments.set)).items():
    config.setdefault(table, {}).update(keys)
env, algorithm, network = config["env"], config["algorithm"], config["network"]
task, count, rollout = TASKS[env["id"]], env["count"], algorithm["rollout"]
gamma, samples = algorithm.get("gamma", 0.99), count * rollout
if samples.bit_count() != 1:
    parser.error("env.count times algorithm.rollout must be a power of two")
rounds = math.ceil(config["run"]["steps"] / samples)
activation = getattr(jax.nn, network.get("activation", "tanh"))
clip_norm = config["optimizer"].get("clip_norm", 0.5)
optimizer = optax.flatten(
    optax.chain(
        optax.clip_by_global_norm(clip_norm) if clip_norm else optax.identity(),
        optax.adam(config["optimizer"]["lr"], eps=1e-5),
    )
)

Tower = list[tuple[Array, Array]]


class Parameters(NamedTuple):
    policy: Tower
    value: Tower
    log_std: Array


class Moments(NamedTuple):
    """A running mean and variance."""

    weight: Array
    mean: Array
    variance: Array

    def merged(self, batch: Array) -> "Moments":
        share = samples / (self.weight + samples)
        delta = batch.mean((0, 1)) - self.mean
        variance = (1 - share) * (self.variance + share * delta**2) + share * batch.var((0, 1))
        return Moments(self.weight + samples, self.mean + share * delta, variance)


class Run(NamedTuple):
    key: Array
    parameters: Parameters
    optimizer_state: Any
    observations: Moments
    returns: Moments
    copies: tuple[Array, Array, Array]  # Each one's state, steps and discounted return.


def make_tower(key: Array, inputs: int, outputs: int, gain: float) -> Tower:
    shapes = list(pairwise([inputs, *network["hidden"], outputs]))
    gains = [math.sqrt(2)] * len(network["hidden"]) + [gain]
    return [
        (jax.nn.initializers.orthogonal(scale)(layer_key, shape), jnp.zeros(shape[1]))
        for layer_key, shape, scale in zip(
            jax.random.split(key, len(shapes)), shapes, gains, strict=True
        )
    ]


def forward(tower: Tower, x: Array) -> Array:
    for weight, bias in tower[:-1]:
        x = activation(x @ weight + bias)
    return x @ tower[-1][0] + tower[-1][1]


def normalized(moments: Moments, observations: Array) -> Array:
    if not env.get("normalize_observations"):
        return observations
    return ((observations - moments.mean) * jax.lax.rsqrt(moments.variance + 1e-8)).clip(-10, 10)


def log_probability_and_entropy(
    parameters: Parameters, outputs: Array, actions: Array
) -> tuple[Array, Array]:
    """For a real action, both lack a constant that no gradient needs."""
    if task.choices:
        logs = jax.nn.log_softmax(outputs)
        chosen = jax.nn.one_hot(actions, task.choices)
        return (logs * chosen).sum(1), -(jnp.exp(logs) * logs).sum(1)
    z = (actions - outputs[:, 0]) * jnp.exp(-parameters.log_std)
    return -(z**2) / 2 - parameters.log_std, parameters.log_std


def start_run(key: Array) -> Run:
    key, for_policy, for_value, for_copies = jax.random.split(key, 4)
    state = task.start(for_copies, count)
    width = task.observe(state).shape[1]
    parameters = Parameters(
        make_tower(for_policy, width, task.choices or 1, 0.01),
        make_tower(for_value, width, 1, 1),
        jnp.log(jnp.float32(algorithm.get("initial_std", 1))),
    )
    observations = Moments(jnp.zeros(()), jnp.zeros(width), jnp.ones(width))
    returns = Moments(jnp.zeros(()), jnp.zeros(()), jnp.ones(()))
    copies = (state, jnp.zeros(count, int), jnp.zeros(count))
    return Run(key, parameters, optimizer.init(parameters), observations, returns, copies)


def collect(run: Run, key: Array) -> tuple[Any, dict[str, Array]]:
    def step(copies: Any, draws: tuple[Array, Array]) -> tuple[Any, dict[str, Array]]:
        (state, steps, discounted), (noise, fresh) = copies, draws
        raw = task.observe(state)
        seen = normalized(run.observations, raw)
        outputs = forward(run.parameters.policy, seen)
        if task.choices:
            action = (outputs + noise).argmax(1)
        else:
            action = outputs[:, 0] + jnp.exp(run.parameters.log_std) * noise
        state, reward, terminates = task.step(state, action)
        ends = terminates | (steps + 1 == task.time_limit)
        discounted = gamma * discounted + reward
        record = {
            **{"raw": raw, "seen": seen, "action": action, "reward": reward},
            **{"terminates": terminates, "ends": ends, "discounted": discounted},
            "log_probability": log_probability_and_entropy(run.parameters, outputs, action)[0],
        }
        return (jnp.where(ends, fresh, state), ~ends * (steps + 1), ~ends * discounted), record

    for_noise, for_starts = jax.random.split(key)
    if task.choices:
        noise = jax.random.gumbel(for_noise, (rollout, count, task.choices))
    else:
        noise = jax.random.normal(for_noise, (rollout, count))
    starts = task.start(for_starts, samples).reshape(-1, rollout, count).swapaxes(0, 1)
    copies, steps = jax.lax.scan(step, run.copies, (noise, starts))
    return copies, steps


def advantages_and_values(run: Run, steps: dict[str, Array], last: Array) -> tuple[Array, Array]:
    """A truncated step bootstraps from its own value, which saves a pass over next observations."""
    seen = jnp.concatenate([steps["seen"], normalized(run.observations, task.observe(last))[None]])
    values = forward(run.parameters.value, seen)[..., 0]
    rewards = steps["reward"]
    if env.get("normalize_rewards"):
        rewards = (rewards * jax.lax.rsqrt(run.returns.variance + 1e-8)).clip(-10, 10)
    following = ~steps["terminates"] * jnp.where(steps["ends"], values[:-1], values[1:])

    def add_later(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = step[0] + gamma * algorithm.get("lambda", 0.95) * ~step[1] * later
        return advantage, advantage

    errors = rewards + gamma * following - values[:-1]
    _, advantages = jax.lax.scan(add_later, jnp.zeros(count), (errors, steps["ends"]), reverse=True)
    return advantages, values[:-1]


def loss(parameters: Parameters, batch: tuple[Array, ...]) -> Array:
    seen, actions, old_logs, advantages, returns = batch
    outputs = forward(parameters.policy, seen)
    logs, entropy = log_probability_and_entropy(parameters, outputs, actions)
    ratio = jnp.exp(logs - old_logs)
    surrogate = jnp.minimum(ratio * advantages, ratio.clip(0.8, 1.2) * advantages).mean()
    value_loss = ((forward(parameters.value, seen)[:, 0] - returns) ** 2).mean()
    return value_loss / 2 - surrogate - entropy.mean() * float(algorithm.get("entropy", 0))


def run_round(_: int, run: Run) -> Run:
    key, for_rollout, for_epochs = jax.random.split(run.key, 3)
    copies, steps = collect(run, for_rollout)
    advantages, values = advantages_and_values(run, steps, copies[0])
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    columns = (
        steps["seen"],
        steps["action"],
        steps["log_probability"],
        scaled,
        advantages + values,
    )
    flat = [column.reshape(samples, *column.shape[2:]) for column in columns]

    def update(learner: Any, rows: Array) -> tuple[Any, None]:
        gradient = jax.grad(loss)(learner[0], tuple(column[rows] for column in flat))
        change, state = optimizer.update(gradient, learner[1])
        return (optax.apply_updates(learner[0], change), state), None

    # A random odd stride visits each of a power of two of samples once. A real shuffle sorts, which
    # on a CPU would take longer than all the rest.
    start, half = jax.random.randint(for_epochs, (2, algorithm["epochs"], 1), 0, samples)
    order = (start + (2 * half + 1) * jnp.arange(samples)) % samples
    learner, _ = jax.lax.scan(
        update, (run.parameters, run.optimizer_state), order.reshape(-1, algorithm["minibatch"])
    )
    observations, returns = run.observations, run.returns
    if env.get("normalize_observations"):
        observations = observations.merged(steps["raw"])
    if env.get("normalize_rewards"):
        returns = returns.merged(steps["discounted"])
    return Run(key, learner[0], learner[1], observations, returns, copies)


def train(run: Run, round_count: Array) -> Run:
    trained: Run = jax.lax.fori_loop(0, round_count, run_round, run)
    return trained


def greedy_return(run: Run, episodes: int = 300) -> Array:
    def step(carry: Any, _: None) -> tuple[Any, Array]:
        state, goes_on = carry
        outputs = forward(run.parameters.policy, normalized(run.observations, task.observe(state)))
        state, reward, ends = task.step(state, outputs.argmax(1) if task.choices else outputs[:, 0])
        return (state, goes_on & ~ends), (goes_on * reward).mean()

    start = task.start(jax.random.key(0), episodes), jnp.ones(episodes, bool)
    return jax.lax.scan(step, start, length=task.time_limit)[1].sum()


started = time.perf_counter()
run = jax.jit(start_run)(jax.random.key(arguments.seed))
compiled = jax.jit(train).lower(run, jnp.int32(0)).compile()
compile_seconds = time.perf_counter() - started

target = config["eval"].get("target")
seconds, done, score = 0.0, 0, -math.inf
while done < rounds and (target is None or score < target):
    stretch = rounds if target is None else done // 10 + 1
    started = time.perf_counter()
    run = jax.block_until_ready(compiled(run, jnp.int32(stretch)))
    seconds, done = seconds + time.perf_counter() - started, done + stretch
    score = float(jax.jit(greedy_return)(run))
results = {"seconds": seconds, "compile_seconds": compile_seconds, "return": score}
print(json.dumps(results | {"steps": done * samples, "steps_per_second": done * samples / seconds}))
