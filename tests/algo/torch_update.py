"""Usage: torch_update.py CASES.json RESULTS.json

For each case of update_test.cpp, writes out its paper's losses literally, one sample at a time, and
takes plain gradient steps on them with autograd. Writes the weights that result.
"""

import json
import math
import sys
from pathlib import Path

import torch
from torch.nn import functional


class Case:
    def __init__(self, case):
        self.options, self.network = case["config"]["algorithm"], case["config"]["network"]
        self.lr, self.gamma = case["config"]["optimizer"]["lr"], self.options["gamma"]
        self.steps, self.batches = case["steps"], case["batches"]
        self.space = case["spaces"]["action"][0]
        self.online = {
            n: torch.tensor(v, requires_grad=True) for n, v in case["parameters"].items()
        }
        self.target = {name: torch.tensor(values) for name, values in case["targets"].items()}
        self.moved_targets = set()

    def descend(self, loss, *prefixes):
        names = [name for name in self.online if name.startswith(prefixes or "")]
        self.descend_in(loss, names)

    def descend_in(self, loss, names):
        grads = torch.autograd.grad(loss, [self.online[name] for name in names])
        for name, grad in zip(names, grads, strict=True):
            self.online[name] = (self.online[name] - self.lr * grad).detach().requires_grad_()

    def move_targets(self, *prefixes):
        for name in self.online:
            if name.startswith(prefixes) and ".online." not in name:
                self.target[name] = self.target[name].lerp(
                    self.online[name].detach(), self.options["tau"]
                )
                self.moved_targets.add(name)

    # The networks of `network.hidden`.

    def hidden(self, weights, name, x, activation=None, copy=""):
        for depth in (1, 2):
            x = linear(weights, f"{name}_{depth}{copy}", x)
            if self.network.get("layer_norm"):
                norm = (weights[f"{name}_{depth}_norm.{role}"] for role in ("weight", "bias"))
                x = functional.layer_norm(x, x.shape, *norm)
            x = getattr(functional, activation or self.network["activation"])(x)
        return x

    def remember(self, weights, name, history, encode):
        """The memory after `history`, which is the burn-in and then the rest."""
        roles = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        ih, hh, *biases = (weights[f"{name}_memory.{role}"] for role in roles)
        state = torch.zeros(1, self.network["memory_size"])
        for observations in history:
            state = state.detach()
            for observation in observations:
                matrices = (m.view(len(biases[0]), -1) for m in (ih, hh))
                state = torch.gru_cell(encode(observation)[None], state, *matrices, *biases)
        return state[0]

    def tower(self, weights, name, history, action=None):
        observation, has_memory = history[1][-1], self.network["memory"] != "none"
        if action is not None:
            memory = [self.remember(weights, name, history, lambda x: x)] if has_memory else []
            return self.hidden(weights, name, torch.cat([observation, action, *memory]))
        if has_memory:
            return self.remember(weights, name, history, lambda x: self.hidden(weights, name, x))
        return self.hidden(weights, name, observation)

    def head(self, weights, name, history, action=None, tower=None):
        return linear(weights, name, self.tower(weights, tower or name, history, action))

    def auxiliary_loss(self, sample, tower, action=None):
        """`action` is set if the tower reads it."""
        loss = 0
        for name, task in self.options.get("auxiliary", {}).items():
            x = self.tower(self.online, tower, sample.history, action)
            if action is None and task["target"] != "observation":
                taken = functional.one_hot(sample.action[0].long(), self.space["choices"])
                x = self.hidden(self.online, name, torch.cat([x, taken]))
            target = {
                "reward": torch.tensor([sample.reward]),
                "observation": sample.history[1][-1],
                "next_observation": sample.next_history[1][-1],
            }[task["target"]]
            if task["target"] != "next_observation" or sample.discount > 0:
                loss += task["weight"] * functional.mse_loss(linear(self.online, name, x), target)
        return loss

    def samples(self, batch):
        noise = torch.tensor(batch["noise"]).view(2, len(batch["steps"]), -1)
        weights = batch["weights"] or [1] * len(batch["steps"])
        return [
            Sample(self, step, first, weights[row], noise[:, row])
            for row, (step, first) in enumerate(zip(batch["steps"], batch["firsts"], strict=True))
        ]


class Sample:
    """Step `t`, in a sequence that starts at step `first`."""

    def __init__(self, case, t, first, weight=1, noise=None):
        steps, self.weight, self.noise = case.steps, weight, noise
        ends = [i for i, s in enumerate(steps) if s["terminated"] or s["truncated"]]
        start = max([end + 1 for end in ends if end < t], default=0)
        last = min([end for end in ends if end >= t], default=len(steps) - 1)
        episode = steps[start : last + 1]
        seen = torch.tensor([s["observation"] for s in episode] + [steps[last]["next_observation"]])

        def ahead(step):
            return min(step + case.options.get("n_steps", 1), last + 1)

        def history(first_learned, now):
            earliest = max(first - case.options.get("burn_in", 0), start)
            split = first_learned - start
            return seen[earliest - start : split], seen[split : now - start + 1]

        self.history, self.next_history = history(first, t), history(ahead(first), ahead(t))
        rewards = [step["reward"] for step in steps[t : ahead(t)]]
        self.reward = sum(case.gamma**k * reward for k, reward in enumerate(rewards))
        self.discount = 0 if steps[ahead(t) - 1]["terminated"] else case.gamma ** len(rewards)
        self.action = self.unit_action = torch.tensor(steps[t]["action"])
        if "low" in case.space:
            low, high = torch.tensor(case.space["low"]), torch.tensor(case.space["high"])
            self.unit_action = 2 * (self.action - low) / (high - low) - 1

    def td_target(self, next_value):
        return self.reward + self.discount * next_value.detach()


def linear(weights, name, x):
    bias = weights[f"{name}.bias"]
    return weights[f"{name}.weight"].view(len(bias), -1) @ x + bias


def mean(terms):
    terms = list(terms)
    return sum(terms) / len(terms)


def huber(value, target):
    return functional.huber_loss(value, target, delta=1)


def dqn(case, samples, _):
    def loss(s):
        best = case.head(case.online, "q", s.next_history).argmax()
        target = s.td_target(case.head(case.target, "q", s.next_history)[best])
        value = case.head(case.online, "q", s.history)[int(s.action)]
        return s.weight * huber(value, target) + case.auxiliary_loss(s, "q")

    case.descend(mean(map(loss, samples)))
    case.move_targets("")


def critics(case, weights, history, action):
    return torch.cat([case.head(weights, name, history, action) for name in ("q1", "q2")])


def sac(case, samples, _):
    def act(history, noise):
        means = case.head(case.online, "policy", history)
        log_std = case.head(case.online, "log_std", history, tower="policy")
        action = torch.tanh(means + log_std.exp() * noise)
        density = -(noise**2) / 2 - log_std - math.log(2 * math.pi) / 2
        return action, (density - torch.log(1 - action**2)).sum()

    temperature = case.online["log_temperature"].exp().item()

    def critic_loss(s):
        action, log = act(s.next_history, s.noise[0])
        lowest = critics(case, case.target, s.next_history, action).min()
        errors = critics(case, case.online, s.history, s.unit_action) - s.td_target(
            lowest - temperature * log
        )
        return s.weight * (errors**2).sum() + case.auxiliary_loss(s, "q1", s.unit_action)

    critic_group = ("q1", "q2", "a.", "b.", "c.")
    case.descend(mean(map(critic_loss, samples)), *critic_group)
    acted = [(s, *act(s.history, s.noise[1])) for s in samples]
    actor_loss = mean(
        temperature * log - critics(case, case.online, s.history, action).min()
        for s, action, log in acted
    )
    case.descend(actor_loss, "policy", "log_std")
    entropy = -mean(log.item() for _, _, log in acted)
    case.descend(case.online["log_temperature"][0] * (entropy + 2), "log_temperature")
    case.move_targets(*critic_group)


def smoothed(case, action, sample):
    noise = (case.options["target_noise"] * sample.noise[0]).clamp(-0.5, 0.5)
    return (action + noise).clamp(-1, 1)


def actor_loss(case, samples, act, followed_critics):
    actions = [act(s) for s in samples]
    values = [followed_critics(s, action) for s, action in zip(samples, actions, strict=True)]
    loss = -mean(q.mean() for q in values)
    if "cloning" not in case.options:
        return loss
    cloned = functional.mse_loss(
        torch.stack(actions), torch.stack([s.unit_action for s in samples])
    )
    return case.options["cloning"] / mean(q.abs().mean().item() for q in values) * loss + cloned


def td3(case, samples, _):
    def target(s):
        action = smoothed(case, case.head(case.target, "policy", s.next_history).tanh(), s)
        return s.td_target(critics(case, case.target, s.next_history, action).min())

    values = [critics(case, case.online, s.history, s.unit_action) for s in samples]
    errors = zip(samples, values, strict=True)
    case.descend(mean(s.weight * ((q - target(s)) ** 2).sum() for s, q in errors), "q1", "q2")
    loss = actor_loss(
        case,
        samples,
        lambda s: case.head(case.online, "policy", s.history).tanh(),
        lambda s, action: case.head(case.online, "q1", s.history, action),
    )
    case.descend(loss, "policy")
    case.move_targets("")


class Td7:
    def __init__(self):
        self.seen, self.limits = [], (0, 0)

    def __call__(self, case, samples, number):
        def normalized(x):
            return x / x.abs().mean()

        def zs(weights, x, copy=""):
            hidden = case.hidden(weights, "zs", x, copy=copy)
            return normalized(linear(weights, "zs_linear" + copy, hidden))

        def zsa(weights, x, action, copy=""):
            hidden = case.hidden(
                weights, "zsa", torch.cat([zs(weights, x, copy), action]), copy=copy
            )
            return linear(weights, "zsa" + copy, hidden)

        def act(weights, x):
            own = normalized(linear(weights, "policy_0_linear", x))
            hidden = case.hidden(weights, "policy", torch.cat([own, zs(weights, x)]), "relu")
            return linear(weights, "policy", hidden).tanh()

        def both_critics(weights, x, action):
            def critic(name):
                own = normalized(linear(weights, f"{name}_0_linear", torch.cat([x, action])))
                inputs = torch.cat([own, zsa(weights, x, action), zs(weights, x)])
                return linear(weights, name, case.hidden(weights, name, inputs))

            return torch.cat([critic("q1"), critic("q2")])

        def now(s):
            return s.history[1][-1]

        def after(s):
            return s.next_history[1][-1]

        encoder = [name for name in case.online if ".online." in name]
        predicted = [zsa(case.online, now(s), s.unit_action, ".online") for s in samples]
        embedded = [zs(case.online, after(s), ".online").detach() for s in samples]
        case.descend_in(functional.mse_loss(torch.stack(predicted), torch.stack(embedded)), encoder)

        def target(s):
            action = smoothed(case, act(case.target, after(s)), s)
            return s.td_target(
                both_critics(case.target, after(s), action).min().clamp(*self.limits)
            )

        targets = list(map(target, samples))
        self.seen += [y.item() for y in targets]
        values = [both_critics(case.online, now(s), s.unit_action) for s in samples]
        rows = zip(samples, values, targets, strict=True)
        case.descend(mean(s.weight * (huber(q[0], y) + huber(q[1], y)) for s, q, y in rows), "q")

        if number % case.options["delay"] == 0:
            loss = actor_loss(
                case,
                samples,
                lambda s: act(case.online, now(s)),
                lambda s, action: both_critics(case.online, now(s), action),
            )
            case.descend(loss, "policy")
        if number % case.options["target_every"] == 0:
            case.move_targets("")
            for name in encoder:
                case.online[name.replace(".online", "")] = case.online[name]
            self.limits = min(self.seen), max(self.seen)


def bc(case, samples, _):
    def loss(s):
        output = case.head(case.online, "policy", s.history)
        if case.options["squash"]:
            return functional.mse_loss(output.tanh(), s.unit_action)
        if "choices" in case.space:
            return -output.log_softmax(0)[int(s.action)]
        normal = torch.distributions.Normal(output, case.online["log_std"].exp())
        return -normal.log_prob(s.action).sum()

    case.descend(mean(map(loss, samples)))


def lambda_returns(case, samples, value):
    returns = []
    for s, step in zip(reversed(samples), reversed(case.steps), strict=True):
        following = value(s.next_history)
        if returns and not step["truncated"]:
            following = following.lerp(returns[0], case.options["lambda"])
        returns.insert(0, s.td_target(following))
    return zip(samples, returns, strict=True)


def pqn(case, samples):
    def q(history):
        return case.head(case.online, "q", history)

    targets = list(lambda_returns(case, samples, lambda history: q(history).max()))
    for _ in range(case.options["epochs"]):
        errors = mean((q(s.history)[int(s.action)] - target) ** 2 for s, target in targets)
        case.descend(errors + mean(case.auxiliary_loss(s, "q") for s in samples))


def actor_critic(case, samples):
    def value(history):
        return case.head(case.online, "value", history)[0]

    def loss(s, target):
        log = case.head(case.online, "policy", s.history).log_softmax(0)[int(s.action)]
        error = target - value(s.history)
        return -error.detach() * log + error**2 / 2 + case.auxiliary_loss(s, "policy")

    case.descend(mean(loss(*pair) for pair in lambda_returns(case, samples, value)))


def update(case):
    kind = case.options["kind"]
    if case.batches:
        learn = {"dqn": dqn, "sac": sac, "td3": td3, "td7": Td7(), "bc": bc}[kind]
        for number, batch in enumerate(case.batches, 1):
            learn(case, case.samples(batch), number)
    else:
        samples = [Sample(case, t, t) for t in range(len(case.steps))]
        {"pqn": pqn, "actor_critic": actor_critic}[kind](case, samples)
    return {
        "parameters": {name: tensor.tolist() for name, tensor in case.online.items()},
        "targets": {name: case.target[name].tolist() for name in case.moved_targets},
    }


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    cases = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([update(Case(case)) for case in cases]))
