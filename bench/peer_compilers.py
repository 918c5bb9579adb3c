"""Compile with TileLang or Triton, for sm_90a and with no GPU. Run it with a Python that has them.

Usage: peer_compilers.py tilelang|triton WORKLOAD    One workload to machine code, for compile_time.py to time.
"""

import importlib
import sys
from pathlib import Path

from workloads import KERNELS, WORKLOADS, Workload

TARGET = {"kind": "cuda", "arch": "sm_90a"}


def compile_with_tilelang(work: Workload) -> None:
    import tilelang

    factory = getattr(importlib.import_module(f"{KERNELS.name}.{Path(work.file).stem}"), work.entry)
    function, target = factory.get_tir(**work.bindings), tilelang.tvm.target.Target(TARGET)
    with tilelang.tvm.transform.PassContext(opt_level=3, config=factory.pass_configs or {}), target:
        tilelang.lower(function, target=target, enable_device_compile=True)


def compile_with_triton(work: Workload) -> None:
    """A kernel of the same kind and tile sizes."""
    import triton
    import triton_kernels
    from triton.backends.compiler import GPUTarget

    if work.entry == "gemm":
        kernel, stages = triton_kernels.matmul, 3
        types = {"a": "tensordesc<fp16[128, 64]>", "b": "tensordesc<fp16[256, 64]>", "c": "tensordesc<fp16[128, 128]>",
                 "M": "i32", "N": "i32", "K": "i32"}
        constants = {"BM": 128, "BN": 256, "BK": 64, "GROUP": 16, "PERSISTENT": True}
    else:
        kernel, stages = triton_kernels.attention, 2
        types = dict.fromkeys(("q", "k", "v", "out"), f"tensordesc<fp16[128, {work.bindings['dim']}]>")
        constants = {"SEQ": work.bindings["seq"], "DIM": work.bindings["dim"], "BLOCK": 128,
                     "CAUSAL": work.bindings["causal"]}
    source = triton.compiler.ASTSource(kernel, types | dict.fromkeys(constants, "constexpr"), constants)
    triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 8, "num_stages": stages})


if __name__ == "__main__":
    by_name = {work.name: work for work in WORKLOADS}
    match sys.argv[1:]:
        case ["tilelang", name]:
            compile_with_tilelang(by_name[name])
        case ["triton", name]:
            compile_with_triton(by_name[name])
        case _:
            sys.exit(__doc__)
