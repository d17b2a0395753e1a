"""Finds what this interpreter has changed in the modules that an environment uses, such as
`Ten.PAY = 5` in a notebook. Another process imports the files, and would lack those edits."""

import re
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import SourceFileLoader
from types import FunctionType
from typing import Any

from rltrain import _core, fingerprints
from rltrain.fingerprints import REGISTRY, Fingerprinter, Snapshot, is_installed, qualified
from rltrain.interpreter import call_afresh

ENVIRONMENT_BASES = {
    "gymnasium": ("Env",),
    "gymnasium.vector": ("VectorEnv",),
    "pettingzoo": ("AECEnv", "ParallelEnv"),
}


@dataclass
class Edit:
    label: str  # As in "envs:Ten.PAY".
    owner: Any  # A module, a class, a function, or None for Gymnasium's registry.
    name: str  # Digits stand for a cell of a function's closure.
    values: tuple[Any, ...]  # The new value, or none if the name was deleted.


def environment_packages() -> set[str]:
    """The packages that have defined an environment."""
    classes = [
        getattr(sys.modules[module], name)
        for module, names in ENVIRONMENT_BASES.items()
        for name in names
        if hasattr(sys.modules.get(module), name)
    ]
    for kind in classes:
        classes += type.__subclasses__(kind)
    return {str(kind.__module__).partition(".")[0] for kind in classes}


def is_watched(name: str, packages: set[str]) -> bool:
    """True for the user's own modules, and for installed ones that are about environments."""
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    package = name.partition(".")[0]
    if not file.endswith(".py") or package in ("__main__", "rltrain", "rltrain_bridge"):
        return False
    if package == "gymnasium":
        return name.startswith("gymnasium.envs.") and name != "gymnasium.envs.registration"
    return package in packages or not is_installed(name)


def is_rewritten(name: str) -> bool:
    return type(getattr(sys.modules[name], "__loader__", None)) is not SourceFileLoader


def global_name(full_name: str) -> str:
    """Ten, for "envs:Ten.PAY"."""
    return full_name.partition(":")[2].partition(".")[0]


def differences(left: Snapshot, right: Snapshot) -> list[tuple[str, str]]:
    """The (namespace label, name) pairs whose digests differ."""
    return [
        (label, name)
        for label in left
        if label in right
        for name in {**left[label], **right[label]}
        if left[label].get(name) != right[label].get(name)
    ]


class ModuleState:
    """The current state of every watched module that is reachable from `roots`. If a root is a
    module, `config_text` may name its classes and functions."""

    def __init__(self, roots: list[Any], directories: list[str], config_text: str) -> None:
        self.roots, self.directories, self.config_text = roots, directories, config_text
        self.modules: list[str] = []
        self.snapshot: Snapshot = {}
        self.found = found = Fingerprinter(set())
        found.digest(roots)
        packages = environment_packages()
        visited: set[str] = set()
        while True:
            self.snapshot |= found.of_ids(sorted(found.ids))
            submodules = {f"{module}.{name}" for module in visited for name in found.mentioned}
            new = ((found.modules | submodules) & sys.modules.keys()) - visited
            if not new and found.ids == self.snapshot[REGISTRY].keys():
                return
            visited |= new
            for name in sorted(name for name in new if is_watched(name, packages)):
                self.modules.append(name)
                if is_rewritten(name):
                    found.rewritten.add(name)
                self.snapshot |= found.of_module(name)

    def afresh(self, pickled: str = "", folder: str = "") -> Snapshot:
        """Takes the snapshot in a new interpreter, which imports the id `pickled` from `folder`."""
        directories = [folder, *self.directories] if folder else self.directories
        arguments = self.modules, sorted(self.found.ids), sorted(self.found.rewritten), pickled
        return call_afresh(fingerprints.snapshot_of, directories, *arguments)

    @cached_property
    def stock(self) -> Snapshot:
        return self.afresh()

    @cached_property
    def volatile(self) -> set[str]:
        """The names whose values differ with every import, such as the time or a random draw."""
        return {qualified(*pair) for pair in differences(self.stock, self.afresh())}

    @cached_property
    def owners(self) -> dict[str, Any]:
        """The watched modules, classes and functions, keyed by label."""
        each = (fingerprints.namespaces(module, sys.modules[module]) for module in self.modules)
        return {label: owner for namespaces in each for label, owner in namespaces}

    @cached_property
    def mentioned(self) -> set[str]:
        """The names in the code that the environment can reach by name."""
        found = Fingerprinter(set())
        found.mentioned.update(re.findall(r"[:.](\w+)", self.config_text))
        found.digest(self.roots)
        found.of_ids(sorted(self.found.ids))
        waiting: dict[str, list[Any]] = {}
        for label, owner in self.owners.items():
            for name, value in fingerprints.attributes(owner).items():
                waiting.setdefault(global_name(qualified(label, name)), []).append(value)
        while reached := found.mentioned & waiting.keys():
            for value in [value for name in reached for value in waiting.pop(name)]:
                found.digest(value)
                if isinstance(value, FunctionType):
                    found.code_of(value, "")
        return found.mentioned

    def edits(self) -> list[Edit]:
        """A volatile value may have been set here too, so it counts if the environment uses it."""
        if not self.modules and not self.found.ids:
            return []
        edits = []
        for label, name in differences(self.snapshot, self.stock):
            full_name = qualified(label, name)
            if label == REGISTRY:
                edits.append(Edit(full_name, None, name, (self.found.registry[name],)))
                continue
            if global_name(full_name) not in self.mentioned and full_name in self.volatile:
                continue
            current = fingerprints.attributes(self.owners[label])
            if fingerprints.is_defined_at(label, name, current.get(name)):
                raise _core.UsageError(
                    f"{full_name} is not as its file defines it, and other processes import the "
                    "file: reload the module, or restart the interpreter"
                )
            values = (current[name],) if name in current else ()
            edits.append(Edit(full_name, self.owners[label], name, values))
        return edits

    def changed_between(self, saved: tuple[str, str], present: tuple[str, str]) -> list[str]:
        """The names in which two pickled environments differ, apart from volatile ones. Each
        environment is an id and its folder."""
        names = []
        for label, name in differences(self.afresh(*saved), self.afresh(*present)):
            if not label:
                names.append(name)
            elif qualified(label, name) not in self.volatile:
                names.append(qualified(label, name))
        return sorted(name for name in names if name != "env") or names
