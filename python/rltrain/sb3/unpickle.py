"""Reads pickles as data. No class or function that one names is imported or called: each becomes a
`Pickled` that only records how it would have been used."""

import io
import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Pickled:
    """Each name in a pickle gets a subclass. An instance stands for a call's result."""

    name = ""  # With its module.
    arguments: tuple[Any, ...]
    state: Any

    def __new__(cls, *arguments: Any, **_: Any) -> "Pickled":
        self = super().__new__(cls)
        self.arguments, self.state = arguments, {}
        return self

    def __call__(self, *arguments: Any) -> "Pickled":
        return Pickled(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def ignore(self, *_: Any) -> None:
        """For the items of a container that is of no interest."""

    append = extend = add = __setitem__ = ignore


class InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return type("OrderedDict", (OrderedDict,), {})  # A pickle may set a class's attributes.
        return type("Pickled", (Pickled,), {"name": f"{module}.{name}"})


def name_of(pickled: Any) -> str:
    """The name of a class, or of an object's class. cloudpickle stores `__main__`'s by value."""
    name = getattr(pickled, "name", type(pickled).__name__)
    if name.startswith("cloudpickle."):
        return next((text for text in pickled.arguments if isinstance(text, str)), "a function")
    return str(name)


def to_dtype(pickled: Pickled) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(str(pickled.arguments[0])).newbyteorder(pickled.state[1])
    if dtype.kind not in "fiub":
        raise ValueError(f"it has an array of {dtype}")
    return dtype


def to_array(pickled: Any) -> NDArray[Any]:
    """Converts a NumPy array or scalar in any of its pickled forms, or a plain number."""
    if not isinstance(pickled, Pickled):
        return np.asarray(pickled)
    if pickled.name.endswith(".scalar"):
        (dtype, data), shape, order = pickled.arguments, (), "C"
    elif pickled.name.endswith("._frombuffer"):
        data, dtype, shape, order = pickled.arguments[:4]
    else:
        _, shape, dtype, is_fortran, data = pickled.state
        order = "F" if is_fortran else "C"
    return np.frombuffer(data, to_dtype(dtype)).reshape(shape, order=order)  # type: ignore[call-overload,no-any-return]


def load(stream: io.BytesIO, load_storage: Callable[[Any], Any] | None = None) -> Any:
    """The stream's next pickle."""
    # The unpickler allocates what a length or an index asks for, so those are checked first.
    start, size = stream.tell(), stream.getbuffer().nbytes
    for opcode, argument, _ in pickletools.genops(stream):
        if opcode.name.endswith(("PUT", "FRAME")) and int(argument or 0) > size:
            raise ValueError(f"a pickle's {opcode.name} is larger than the pickle")
    end = stream.tell()

    class Unpickler(InertUnpickler):
        def persistent_load(self, key: Any) -> Any:
            return load_storage(key) if load_storage else None

    return Unpickler(io.BytesIO(stream.getbuffer()[start:end])).load()


def loads(data: bytes, load_storage: Callable[[Any], Any] | None = None) -> Any:
    return load(io.BytesIO(data), load_storage)
