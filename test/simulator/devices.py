"""Runs a PTX kernel in the simulator or on a GPU."""

import ctypes
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAP_DATA_TYPES = {"uint8": 0, "uint16": 1, "uint32": 2, "int32": 3, "uint64": 4, "float16": 6, "float32": 7}
MAP_TF32 = 11
MAP_SWIZZLES = {16: 0, 32: 1, 64: 2, 128: 3}


@dataclass
class TensorMap:
    """A tiled map of the top left `shape` of a buffer. Axes are in NumPy's order."""

    buffer: str
    box: Sequence[int]
    swizzle: int = 16
    shape: Sequence[int] = ()
    steps: Sequence[int] = ()
    fill_with_nan: bool = False
    as_tf32: bool = False

    def data_type(self, array: Array) -> int:
        return MAP_TF32 if self.as_tf32 else MAP_DATA_TYPES[array.dtype.name]

    def fields(self, array: Array) -> list[list[int]]:
        """Its extents, strides, box and element strides, each innermost first."""
        lists = (self.shape or array.shape, array.strides, self.box, self.steps or [1] * array.ndim)
        return [list(values)[::-1] for values in lists]


@dataclass
class Launch:
    """A one-dimensional launch. An argument is a buffer's name, a tensor map or an integer."""

    ptx: str
    buffers: dict[str, Array]
    arguments: Sequence[str | TensorMap | int]
    threads: int = 32
    blocks: int = 1
    cluster: int = 1
    shared_bytes: int = 0
    name: str = "test"
    uninitialized: set[str] = field(default_factory=set)


def aligned_copy(array: Array) -> Array:
    raw = np.zeros(array.nbytes + 256, np.uint8)
    start = -raw.ctypes.data % 256
    copy: Array = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def pointer_to(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def words(values: Sequence[int], dtype: type = np.uint64) -> Array:
    return np.array(values, dtype)


class Device:
    def encode(self, tensor_map: TensorMap, array: Array, address: int, encoded: Array) -> None:
        raise NotImplementedError

    def run(self, launch: Launch) -> dict[str, Array]:
        """Returns what each buffer holds afterwards."""
        raise NotImplementedError

    def argument_values(self, launch: Launch, addresses: dict[str, int]) -> list[Array]:
        values = []
        for argument in launch.arguments:
            if isinstance(argument, TensorMap):
                values.append(aligned_copy(np.zeros(128, np.uint8)))
                self.encode(argument, launch.buffers[argument.buffer], addresses[argument.buffer], values[-1])
            else:
                values.append(words([addresses[argument] if isinstance(argument, str) else argument]))
        return values


class SimulatorError(Exception):
    """Holds the simulator's reports."""


class Simulator(Device):
    def __init__(
        self, seed: int = 0, races_are_warnings: bool = False, limit: int = 10**8, architecture: str = "sm_90a"
    ) -> None:
        self.library = ctypes.CDLL(os.environ.get("TIRC_SIMULATOR_BRIDGE", "build/lib/libsimulator_bridge.so"))
        self.library.simulator_create.restype = ctypes.c_void_p
        self.library.simulator_reports.restype = self.library.simulator_encode.restype = ctypes.c_char_p
        options = (architecture.encode(), ctypes.c_uint64(seed), races_are_warnings, ctypes.c_uint64(limit))
        self.handle = ctypes.c_void_p(self.library.simulator_create(*options))

    def __del__(self) -> None:
        self.library.simulator_destroy(self.handle)

    def reports(self) -> str:
        return bytes(self.library.simulator_reports(self.handle)).decode()

    def add(self, name: str, array: Array, initialized: bool) -> None:
        size = ctypes.c_size_t(array.nbytes)
        self.library.simulator_add(self.handle, name.encode(), pointer_to(array), size, initialized)

    def encode(self, tensor_map: TensorMap, array: Array, address: int, encoded: Array) -> None:
        fields = [0, address, tensor_map.data_type(array), 0, MAP_SWIZZLES[tensor_map.swizzle], 0]
        lists = tensor_map.fields(array)
        fields += [tensor_map.fill_with_nan, len(lists[0])]
        for values in lists:
            fields += values + [0] * (5 - len(values))
        fields += [0, 0, 0]  # The pixels and corners of an im2col map.
        description, name = words(fields), tensor_map.buffer.encode()
        if refusal := self.library.simulator_encode(self.handle, pointer_to(description), name, pointer_to(encoded)):
            raise SimulatorError(refusal.decode())

    def run(self, launch: Launch) -> dict[str, Array]:
        buffers = {name: aligned_copy(array) for name, array in launch.buffers.items()}
        for name, array in buffers.items():
            self.add(name, array, name not in launch.uninitialized)
        values = self.argument_values(launch, {name: array.ctypes.data for name, array in buffers.items()})
        arguments = words([value.ctypes.data for value in values])
        sizes = words([launch.blocks, launch.threads, launch.cluster, launch.shared_bytes], np.uint32)
        kernel = (launch.ptx.encode(), launch.name.encode())
        count = ctypes.c_size_t(len(values))
        if self.library.simulator_launch(self.handle, *kernel, pointer_to(sizes), pointer_to(arguments), count):
            raise SimulatorError(self.reports())
        return buffers


class Gpu(Device):
    """The first GPU, through the driver, which compiles the PTX itself."""

    MAX_DYNAMIC_SHARED_BYTES = 8
    CLUSTER_DIMENSION = 4

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, function: str, *arguments: object) -> None:
        converted = [pointer_to(value) if isinstance(value, np.ndarray) else value for value in arguments]
        if status := getattr(self.driver, function)(*converted):
            raise RuntimeError(f"{function} returned {status}")

    def encode(self, tensor_map: TensorMap, array: Array, address: int, encoded: Array) -> None:
        extents, strides, box, steps = tensor_map.fields(array)
        tensor = (tensor_map.data_type(array), array.ndim, ctypes.c_void_p(address))
        geometry = (words(extents), words([*strides[1:], 0]), words(box, np.uint32), words(steps, np.uint32))
        modes = (0, MAP_SWIZZLES[tensor_map.swizzle], 0, int(tensor_map.fill_with_nan))
        self.call("cuTensorMapEncodeTiled", encoded, *tensor, *geometry, *modes)

    def run(self, launch: Launch) -> dict[str, Array]:
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), launch.ptx.encode())
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, launch.name.encode())
        self.call("cuFuncSetAttribute", kernel, self.MAX_DYNAMIC_SHARED_BYTES, launch.shared_bytes)
        buffers = {name: aligned_copy(array) for name, array in launch.buffers.items()}
        addresses = {name: ctypes.c_uint64() for name in buffers}
        for name, array in buffers.items():
            self.call("cuMemAlloc_v2", ctypes.byref(addresses[name]), ctypes.c_size_t(array.nbytes))
            self.call("cuMemcpyHtoD_v2", addresses[name], array, ctypes.c_size_t(array.nbytes))
        values = self.argument_values(launch, {name: address.value for name, address in addresses.items()})
        self.start(launch, kernel, words([value.ctypes.data for value in values]))
        self.call("cuCtxSynchronize")
        for name, array in buffers.items():
            self.call("cuMemcpyDtoH_v2", array, addresses[name], ctypes.c_size_t(array.nbytes))
            self.call("cuMemFree_v2", addresses[name])
        self.call("cuModuleUnload", module)
        return buffers

    def start(self, launch: Launch, kernel: ctypes.c_void_p, arguments: Array) -> None:
        attribute = words([self.CLUSTER_DIMENSION, 0, launch.cluster, 1, 1, *[0] * 13], np.uint32)
        sizes = words([launch.blocks, 1, 1, launch.threads, 1, 1, launch.shared_bytes, 0], np.uint32)
        config = np.concatenate([sizes.view(np.uint64), words([0, attribute.ctypes.data, launch.cluster > 1])])
        self.call("cuLaunchKernelEx", config, kernel, arguments, None)
