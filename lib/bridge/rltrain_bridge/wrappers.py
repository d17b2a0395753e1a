"""Applies the wrappers that a config names."""

from __future__ import annotations

import inspect
import traceback
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, missing
from rltrain_bridge.loading import import_source
from rltrain_bridge.values import build


def import_wrapper(name: str, key: str, library: str) -> Any:
    """A name without a module is looked up in `library`."""
    module, _, class_name = name.rpartition(":")
    try:
        return getattr(import_source(module or library, key), class_name)
    except (ModuleNotFoundError, AttributeError) as error:
        if not module and isinstance(error, ModuleNotFoundError):
            raise ConfigError(key, missing(error, name), "install it") from None
        hint = f"name a class in {library}, or write my_module:MyWrapper"
        raise ConfigError(key, f"there is no wrapper {name}: {error}", hint) from None
    except gymnasium.error.DependencyNotInstalled as error:
        raise ConfigError(key, missing(error, name), "install it") from None


def find_wrapper(name: str, key: str, is_vector: bool) -> Any:
    library = "gymnasium.wrappers.vector" if is_vector else "gymnasium.wrappers"
    wrapper = import_wrapper(name, key, library)
    other_kind = gymnasium.Env if is_vector else gymnasium.vector.VectorEnv
    if not callable(wrapper) or (inspect.isclass(wrapper) and issubclass(wrapper, other_kind)):
        kind = "vector" if is_vector else "single"
        raise ConfigError(key, f"{name} is not a wrapper for a {kind} environment")
    return wrapper


def fit_to_signature(wrapper: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Converts the options of a Gymnasium wrapper to the types in its annotations."""
    fitted = dict(options)
    for name, parameter in inspect.signature(wrapper.__init__).parameters.items():
        annotation, value = str(parameter.annotation), options.get(name)
        if isinstance(value, list) and "tuple" in annotation.lower():
            fitted[name] = tuple(value)
        elif isinstance(value, list) and "ndarray" in annotation:
            fitted[name] = np.array(value)
        elif isinstance(value, str) and name == "dtype":
            fitted[name] = np.dtype(value).type
        elif isinstance(value, str) and annotation.startswith("Callable"):
            raise TypeError(f'{name} must be a function, such as "py:lambda x: x" or "py:module.f"')
        elif name in ("observation_space", "action_space") and value is None:
            fitted[name] = None  # The space stays as it is.
    return fitted


def describe_refusal(error: Exception) -> str:
    """Gymnasium checks many arguments with a bare `assert`, whose source is the only reason."""
    if isinstance(error, AssertionError):
        check = traceback.extract_tb(error.__traceback__)[-1].line
        return f"it fails `{check}`" + (f": {error}" if str(error) else "")
    return str(error)


def wrap(env: Any, name: str, options: dict[str, Any], key: str) -> Any:
    """`key` is where the config names the wrapper."""
    wrapper = find_wrapper(name, key, isinstance(env, gymnasium.vector.VectorEnv))
    options = build(options, key, env=env)
    if not getattr(wrapper, "__module__", "").startswith("gymnasium.wrappers."):
        return wrapper(env, **options)
    try:
        return wrapper(env, **fit_to_signature(wrapper, options))
    except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
        raise ConfigError(key, missing(error, name), "install it") from None
    except (AssertionError, TypeError, ValueError, gymnasium.error.Error) as error:
        message = f"{name} cannot wrap this environment with {options}: {describe_refusal(error)}"
        hint = f"it observes {env.observation_space}, and its actions are {env.action_space}"
        raise ConfigError(key, message, hint) from None
