"""Reads a state dict from `torch.save`: a pickle, and the storages that it names."""

import io
import math
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from rltrain.sb3.unpickle import load, loads

STORAGE_TYPES = {
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.LongStorage": "<i8",
}
LEGACY_MAGIC = 0x1950A86A20F9469CFC6C

Storages = dict[str, NDArray[Any]]


class StorageTypes(dict[str, np.dtype[Any]]):
    """The element type of each storage that a pickle has referred to."""

    def note(self, reference: tuple[Any, ...]) -> str:
        _, kind, name, *_ = reference
        if kind.name not in STORAGE_TYPES:
            raise ValueError(f"it has tensors in a {kind.name}")
        self[name] = np.dtype(STORAGE_TYPES[kind.name])
        return str(name)


def read_zip(data: bytes) -> tuple[Any, Storages]:
    types = StorageTypes()
    with ZipFile(io.BytesIO(data)) as archive:
        folder = archive.namelist()[0].partition("/")[0]
        tensors = loads(archive.read(f"{folder}/data.pkl"), types.note)
        return tensors, {
            name: np.frombuffer(archive.read(f"{folder}/data/{name}"), dtype)
            for name, dtype in types.items()
        }


def read_legacy(data: bytes) -> tuple[Any, Storages]:
    """The format before PyTorch 1.6. It has five pickles: a magic number, a version, the machine's
    sizes, the tensors, and the storages' names. Each storage follows, after its 8-byte length."""
    stream, types = io.BytesIO(data), StorageTypes()
    if load(stream) != LEGACY_MAGIC:
        raise ValueError("its tensors are in no format of PyTorch's")
    _, _, tensors, names = (load(stream, types.note) for _ in range(4))
    storages = {}
    for name in names:
        length = int.from_bytes(stream.read(8), "little")
        storages[name] = np.frombuffer(stream.read(length * types[name].itemsize), types[name])
    return tensors, storages


def load_tensors(data: bytes) -> dict[str, NDArray[Any]]:
    tensors, storages = read_zip(data) if data.startswith(b"PK") else read_legacy(data)
    arrays: dict[str, NDArray[Any]] = {}
    for name, tensor in tensors.items():
        if tensor is None:  # SAC's log_ent_coef may be None if it is not learned.
            continue
        key, offset, shape, strides = tensor.arguments[:4]
        storage = storages[key]
        if math.prod(map(int, shape)) > storage.size:
            raise ValueError(f"its tensor {name} is larger than its storage")
        size = storage.itemsize
        strides = [int(stride) * size for stride in strides]
        arrays[name] = np.ndarray(shape, storage.dtype, storage, int(offset) * size, strides)
    return arrays
