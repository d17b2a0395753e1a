"""Makes a PettingZoo environment from a recipe. Only its interface counts, not its base class."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rltrain_bridge.errors import ConfigError
from rltrain_bridge.factory import construct, is_multi_agent, wrappers_of
from rltrain_bridge.layers import layers_of, refuse_running_statistics
from rltrain_bridge.loading import import_source
from rltrain_bridge.values import build
from rltrain_bridge.wrappers import describe_refusal, import_wrapper

USUAL_NAMES = ("parallel_env", "env", "raw_env")


def find_function(name: str) -> Any:
    source, _, attribute = name.rpartition(":")
    if not source:
        hint = f'write "{name}:parallel_env" or "{name}:env"'
        if not name.replace(".", "_").isidentifier():
            options = f'options = {{ env_type = "parallel", id = "{name}" }}'
            hint = (
                f'for an id in PettingZoo\'s registry, write id = "pettingzoo:make" and {options}'
            )
        raise ConfigError("env.id", f"{name} names no function or class in a module", hint)
    module = import_source(source, "env.id")
    found = getattr(module, attribute, None)
    if callable(found):
        return found
    offered = [
        key
        for key, value in vars(module).items()
        if key in USUAL_NAMES or (isinstance(value, type) and is_multi_agent(value))
    ]
    hint = f"it has {', '.join(offered)}" if offered else ""
    raise ConfigError("env.id", f"{module.__name__} has no function or class {attribute}", hint)


def make_multi_agent(recipe: dict[str, Any], before_construction: Callable[[], None]) -> Any:
    name = recipe["id"]
    env = construct(recipe, partial(find_function, name), before_construction)
    if not is_multi_agent(env):
        message = f"{name} gives a {type(env).__name__}, which has no method action_space(agent)"
        raise ConfigError("env.id", message, 'for one agent, set env.kind = "gymnasium"')
    refuse_running_statistics(env, "env.id")
    for key, wrapper in wrappers_of(recipe):
        wrap = import_wrapper(wrapper["name"], key, "pettingzoo.utils.wrappers")
        options = build(wrapper["options"], key, env=env)
        try:
            env = wrap(env, **options)
        except (AssertionError, TypeError, ValueError) as error:
            message = f"{wrapper['name']} cannot wrap this environment: {describe_refusal(error)}"
            raise ConfigError(key, message) from None
        refuse_running_statistics(env, key)
    if any(
        type(layer).__name__.startswith("turn_based_aec_to_parallel") for layer in layers_of(env)
    ):
        message = f"{name} asks every agent for an action at each turn, and ignores all but one"
        raise ConfigError(
            "env.id", message, "name its AEC form, without turn_based_aec_to_parallel"
        )
    if len(getattr(env, "possible_agents", ())) == 0:
        hint = "list there every agent that may ever join"
        raise ConfigError("env.id", f"{name} has no possible_agents", hint)
    if len(set(map(str, env.possible_agents))) < len(env.possible_agents):
        raise ConfigError("env.id", f"two of {name}'s possible_agents have the same name")
    return env
