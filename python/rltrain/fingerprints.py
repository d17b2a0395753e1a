"""Digests of Python values and modules that two interpreters can compare.

Pickles cannot be compared: they hold line numbers, the order of sets and the ids of classes, and
they hold an importable class as its name alone. A new interpreter runs this file too, so it imports
only the standard library.
"""

import dis
import hashlib
import importlib
import io
import os
import random
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

# For each namespace, such as "envs" or "envs:Ten", the digest of each of its names.
Snapshot = dict[str, dict[str, str]]

REGISTRY = "gymnasium:registry"
ATOMS = (type(None), bool, float, complex, str, type(...))
# Python and Gymnasium fill these as a class or a space is used.
CACHES = {"_abc_impl", "_np_random", "_value2member_map_", "_inverted_"}
METHODS = (FunctionType, property, staticmethod, classmethod)


def is_installed(module_name: str) -> bool:
    """Whether the module is in the standard library, or was installed by a package manager."""
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    is_standard = module_name.partition(".")[0] in sys.stdlib_module_names
    return (is_standard and not file) or (
        file.startswith(os.path.dirname(os.__file__) + os.sep)
        or re.search(r"/(site|dist)-packages/|/lib-dynload/", file) is not None
    )


def is_importable(value: Any) -> bool:
    """Whether pickle stores this class or function by reference."""
    module = getattr(value, "__module__", None)
    found: Any = sys.modules.get(module) if isinstance(module, str) else None
    if found is None or module == "__main__":
        return False
    for name in str(getattr(value, "__qualname__", "")).split("."):
        found = getattr(found, name, None)
    return found is value


def is_generator(value: Any) -> bool:
    """Each process reseeds its random generators, so their state does not count."""
    kind = type(value)
    is_torch = (kind.__module__, kind.__name__) == ("torch._C", "Generator")
    return is_torch or issubclass(kind, random.Random) or kind.__module__.startswith("numpy.random")


def attributes(owner: Any) -> dict[str, Any]:
    """The attributes of a module, a class or a function, without Python's internal ones."""
    found = {
        name: value
        for name, value in list(vars(owner).items())
        if name.isidentifier()
        and name not in CACHES
        and (not name.startswith("__") or issubclass(type(value), METHODS))
    }
    if isinstance(owner, ModuleType):  # Importing a submodule makes it an attribute.
        prefix = f"{owner.__name__}."
        return {n: v for n, v in found.items() if sys.modules.get(prefix + n, found) is not v}
    if isinstance(owner, FunctionType):
        found |= {"__defaults__": owner.__defaults__, "__kwdefaults__": owner.__kwdefaults__}
        for index, cell in enumerate(owner.__closure__ or ()):
            if owner.__code__.co_freevars[index] == "__class__":  # It is there for super().
                continue
            with suppress(ValueError):  # The cell is empty.
                found[str(index)] = cell.cell_contents
    elif type(found.get("metadata")) is dict and not hasattr(owner, "close_extras"):
        # A vector environment writes its mode into the metadata of the class that it copies.
        found["metadata"] = {k: v for k, v in found["metadata"].items() if k != "autoreset_mode"}
    return found


def is_defined_at(label: str, name: str, value: Any) -> bool:
    """Whether `value` is a class or a function that is imported as `name` of that namespace."""
    if not callable(value) or not is_importable(value):
        return False
    return f"{value.__module__}:{value.__qualname__}" == qualified(label, name)


def qualified(label: str, name: str) -> str:
    return f"{label}{'.' if ':' in label else ':'}{name}"


def namespaces(label: str, owner: Any) -> Iterator[tuple[str, Any]]:
    """A module, and the classes and functions that it defines."""
    yield label, owner
    for name, value in attributes(owner).items():
        if issubclass(type(value), (type, FunctionType)) and is_defined_at(label, name, value):
            yield from namespaces(qualified(label, name), value)


def code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


class Fingerprinter:
    """Makes digests, and notes what the values refer to.

    Args:
        rewritten: Modules whose code an import hook changed, as pytest's does. Their functions
            count by name.
    """

    def __init__(self, rewritten: set[str]) -> None:
        self.rewritten = rewritten
        self.modules: set[str] = set()
        self.mentioned: set[str] = set()  # Every global and attribute that the code names.
        self.ids: set[str] = set()  # Strings that are in Gymnasium's registry.
        self.carried: dict[str, Any] = {}  # Globals and class attributes that a pickle would hold.
        self.registry: dict[str, Any] = getattr(sys.modules.get("gymnasium"), "registry", {})

    def digest(self, value: Any, home: str = "") -> str:
        """`home` is the module in which `value` was found. Its globals have their own digests."""
        result, stack = hashlib.sha256(), [value]
        seen: dict[int, tuple[int, Any]] = {}  # Holds each item, so that its id is not reused.
        while stack:
            item = stack.pop()
            kind = type(item)
            if kind in ATOMS:
                if kind is str and item in self.registry:
                    self.ids.add(item)
                result.update(f"{item!a},".encode())
            elif kind is int:
                result.update(f"{item:#x},".encode())
            elif kind in (bytes, bytearray):
                result.update(b"bytes%d," % len(item))
                result.update(item)
            elif id(item) in seen:
                result.update(b"again%d," % seen[id(item)][0])
            else:
                tag, children = self.split(item, home)
                if children and kind not in (tuple, frozenset, CodeType):  # These may be interned.
                    seen[id(item)] = len(seen), item
                result.update(f"{tag!a}{len(children)},".encode())
                stack += reversed(children)
        return result.hexdigest()

    def split(self, item: Any, home: str) -> tuple[str, list[Any]]:
        """Returns a tag for the item's type, and the item's children."""
        kind = type(item)
        if kind in (list, tuple):
            return kind.__name__, list(item)
        if kind in (set, frozenset):
            return "set", sorted(item, key=lambda element: re.sub(r" at 0x\w+", "", repr(element)))
        if kind in (dict, MappingProxyType):
            pairs = [(k, v) for k, v in item.items() if not (type(k) is str and k in CACHES)]
            return "dict", [element for pair in pairs for element in pair]
        if issubclass(kind, ModuleType):
            self.modules.add(item.__name__)
            is_imported = (
                sys.modules.get(item.__name__) is item
            )  # Otherwise it is pickled by value.
            return f"module {item.__name__}", [] if is_imported else [attributes(item)]
        if issubclass(kind, type):
            return self.split_class(item)
        if kind is FunctionType:
            return self.split_function(item, home)
        if kind is CodeType:
            return "code", [item.co_code, item.co_consts, item.co_names, item.co_varnames]
        if kind is property:
            return "property", [item.fget, item.fset, item.fdel]
        if kind in (staticmethod, classmethod):
            return kind.__name__, [item.__func__]
        if is_generator(item) or issubclass(kind, (io.IOBase, CellType)) or item is os.environ:
            return "the process's own", []
        if (kind.__module__, kind.__name__) == ("gymnasium.envs.registration", "EnvSpec"):
            return self.split_spec(item)
        return self.split_instance(item)

    def split_spec(self, spec: Any) -> tuple[str, list[Any]]:
        """A spec makes its environment without the registry, so its id is not looked up there."""
        if isinstance(spec.entry_point, str):
            module, _, name = spec.entry_point.partition(":")
            self.modules.add(module)
            self.mentioned.add(name)
        return f"spec {spec.id}", [{key: value for key, value in vars(spec).items() if key != "id"}]

    def split_class(self, item: type) -> tuple[str, list[Any]]:
        name = f"class {item.__module__}:{item.__qualname__}"
        if is_importable(item) or is_installed(item.__module__):
            self.modules |= {base.__module__ for base in item.__mro__}
            self.mentioned |= {base.__qualname__.partition(".")[0] for base in item.__mro__}
            return name, []
        members = attributes(item)
        self.carried |= {f"{item.__name__}.{key}": value for key, value in members.items()}
        return f"class {item.__name__}", [item.__bases__, sorted(members.items())]

    def split_function(self, item: FunctionType, home: str) -> tuple[str, list[Any]]:
        module = str(item.__module__)
        if is_importable(item):
            self.modules.add(module)
            self.mentioned.add(item.__qualname__.partition(".")[0])
            return f"function {module}:{item.__qualname__}", []
        children = [*self.code_of(item, home), sorted(attributes(item).items())]
        if module != home and not is_installed(str(item.__globals__.get("__name__"))):
            names = {
                step.argval
                for code in code_within(item.__code__)
                for step in dis.get_instructions(code)
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            }
            used = {name: item.__globals__[name] for name in sorted(names & {*item.__globals__})}
            self.carried |= used
            children.append(used)
        return "function", children

    def split_instance(self, item: Any) -> tuple[str, list[Any]]:
        """Splits by `__reduce_ex__`, as pickle does, or else into the attributes."""
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if type(item).__module__.startswith("torch") and hasattr(item, "detach"):
                return "tensor", [item.detach().cpu().numpy()]  # Its pickle holds an address.
            reduced = item.__reduce_ex__(4)
            if isinstance(reduced, str):
                self.modules.add(str(getattr(item, "__module__", "")))
                return f"global {reduced}", []
            return "instance", [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]
        with suppress(Exception):
            return "opaque", [type(item), dict(vars(item))]
        return "opaque", [type(item)]

    def code_of(self, function: FunctionType, home: str) -> list[Any]:
        """Also notes the modules that the function imports as it runs."""
        package = function.__globals__.get("__package__") or ""
        for code in code_within(function.__code__):
            self.mentioned.update(code.co_names)
            self.ids.update(c for c in code.co_consts if type(c) is str and c in self.registry)
            steps = list(dis.get_instructions(code))
            for index, step in enumerate(steps):
                if step.opname == "IMPORT_NAME":
                    # The number of leading dots is the last integer loaded before it.
                    loaded = (
                        earlier.argval for earlier in steps[index::-1] if "LOAD" in earlier.opname
                    )
                    dots = next((value for value in loaded if type(value) is int), 0)
                    base = package.rsplit(".", dots - 1)[0] if dots else ""
                    self.modules.add(f"{base}.{step.argval}".strip("."))
        return [function.__qualname__ if home in self.rewritten else function.__code__]

    def of_module(self, module: str) -> Snapshot:
        """An installed package's private names are its caches and its flags, and are left out."""
        snapshot: Snapshot = {}
        for label, owner in namespaces(module, sys.modules[module]):
            digests = snapshot[label] = {}
            for name, value in attributes(owner).items():
                if isinstance(value, FunctionType) and is_defined_at(label, name, value):
                    digests[name] = self.digest(self.code_of(value, module), module)
                elif callable(value) or not is_installed(module) or not re.match("_[^_]", name):
                    digests[name] = self.digest(value, module)
        return snapshot

    def of_ids(self, ids: list[str]) -> Snapshot:
        return {REGISTRY: {id: self.digest(self.registry[id]) for id in ids if id in self.registry}}


def snapshot_of(
    modules: list[str], ids: list[str], rewritten: list[str], pickled: str = ""
) -> Snapshot:
    """Imports `modules` and the environment with the id `pickled`, and returns their snapshot. A
    module that fails to import is left out: the run reports the error if it needs the module."""
    importlib.import_module("gymnasium")
    source, _, name = pickled.partition(":")
    env = getattr(importlib.import_module(source), name, name) if pickled else None
    for module in modules:
        with suppress(Exception, SystemExit):
            importlib.import_module(module)
    fingerprinter = Fingerprinter(set(rewritten))
    snapshot = {"": {"env": fingerprinter.digest(env)}}
    snapshot[""] |= {n: fingerprinter.digest(v) for n, v in list(fingerprinter.carried.items())}
    for module in modules:
        snapshot |= fingerprinter.of_module(module) if module in sys.modules else {}
    return snapshot | fingerprinter.of_ids(ids)


def stock_spec(name: str) -> str:
    """`ascii` of the EnvSpec that a new interpreter has for this id."""
    return ascii(importlib.import_module("gymnasium").registry.get(name))
