"""Runs the tcgen05 code that an installed TileLang generates in tirc's simulator, and checks it against NumPy.

    tilelang_blackwell.py BRIDGE

The compiler and the simulator could misread the PTX manual alike, and no Blackwell GPU would tell us. TileLang's code
does run on those GPUs, so where the simulator gets its results right, it reads descriptors, tensor memory and CTA pairs
as the hardware does. BRIDGE is libsimulator_bridge.so. Needs nvcc.
Exits with 77, which ctest takes for a skip, where TileLang is not installed.
"""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "simulator"))
from devices import MAP_SWIZZLES, Array, Launch, Simulator, SimulatorError, TensorMap

SKIPPED = 77
ARCHITECTURE = "sm_100a"
Arrays = dict[str, Array]


@dataclass
class EncodedMap(TensorMap):
    """A tensor map as TileLang's host code passes it to the driver."""

    type_code: int = 0
    lists: tuple[list[int], ...] = ()

    def data_type(self, array: Array) -> int:
        return self.type_code

    def fields(self, array: Array) -> list[list[int]]:
        return list(self.lists)


def tensor_map(arguments: list[Any]) -> EncodedMap:
    _, _, type_code, rank, tensor, *rest = arguments
    numbers, rank = [int(each) for each in rest], int(rank)
    lists = tuple(numbers[rank * index : rank * (index + 1)] for index in range(4))
    swizzle = list(MAP_SWIZZLES)[numbers[4 * rank + 1]]
    return EncodedMap(tensor.name, (), swizzle, type_code=int(type_code), lists=lists)


def to_ptx(source: str) -> str:
    from tilelang import env

    with tempfile.NamedTemporaryFile("w", suffix=".cu") as file:
        file.write(source)
        file.flush()
        includes = [f"-I{env.TILELANG_TEMPLATE_PATH}", f"-I{env.CUTLASS_INCLUDE_DIR}"]
        command = ["nvcc", "-ptx", "-std=c++20", "-w", "-DENABLE_BF16", f"-arch={ARCHITECTURE}", *includes]
        ptx = subprocess.run([*command, file.name, "-o", "-"], check=True, stdout=subprocess.PIPE, text=True).stdout
    # It finds a pair's first block by clearing bit 24 of a shared address. The simulator's addresses have no such bit.
    return re.sub(r"and\.b32\s+(%r\d+, %r\d+), -16777\d+;", r"mapa.shared::cluster.u32 \1, 0;", ptx)


def launch_of(function: Any, buffers: Arrays) -> Launch:
    import tilelang
    from tilelang import tvm

    with tvm.target.Target({"kind": "cuda", "arch": ARCHITECTURE}) as target, tvm.transform.PassContext(opt_level=3):
        lowered = tilelang.lower(function, target=target)
    (kernel,), (host,) = lowered.device_mod.functions.values(), lowered.host_mod.functions.values()
    maps = {name.name: tensor_map(list(each)) for name, each in host.attrs.get("tma_descriptor_args", {}).items()}
    extents = kernel.attrs["thread_extent"]
    return Launch(to_ptx(lowered.kernel_source), buffers, [maps.get(each.name, each.name) for each in kernel.params],
                  threads=int(extents["threadIdx.x"]), blocks=int(extents["blockIdx.x"]),
                  cluster=int(kernel.attrs.get("cluster_dims", [1])[0]),
                  shared_bytes=int(kernel.attrs.get("dyn_shared_memory_buf", 0)), name=kernel.attrs["global_symbol"])


def difference(function: Any, inputs: Arrays, wanted: Arrays) -> str:
    """Empty where the results are right."""
    import ml_dtypes  # noqa: F401 - Teaches NumPy the names of bfloat16 and the 8-bit floats.

    given = {name: np.zeros_like(array) for name, array in wanted.items()} | inputs
    buffers = {each.name: given[each.name].astype(str(each.dtype)) for each in function.buffer_map.values()}
    # Our checks ask for every fence that the manual does, and TileLang leaves some out.
    simulator = Simulator(races_are_warnings=True, architecture=ARCHITECTURE)
    try:
        results = simulator.run(launch_of(function, buffers))
    except SimulatorError as error:
        return str(error)
    return ", ".join(f"{name} differs" for name, array in wanted.items() if not np.array_equal(results[name], array))


def main(bridge: str) -> int:
    if not importlib.util.find_spec("tilelang"):
        return SKIPPED
    from blackwell_kernels import PROBLEMS

    os.environ["TIRC_SIMULATOR_BRIDGE"] = bridge
    failures = 0
    for name, problem in PROBLEMS.items():
        fault = difference(*problem())
        print(f"FAIL {name}: {fault}" if fault else f"ok {name}", flush=True)
        failures += bool(fault)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
