"""Compile with TileLang or Triton, for sm_90a and with no GPU. Run it with a Python that has them.

Usage: peer_compilers.py tilelang|triton WORKLOAD    One workload to machine code, for compile_time.py to time.
       peer_compilers.py export DIR [PART_OF_A_NAME...]    TileLang's CUDA source, for race_tilelang.py.
"""

import importlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from workloads import KERNELS, WORKLOADS, Workload, choose

TARGET = {"kind": "cuda", "arch": "sm_90a"}


def tile_parameters(work: Workload) -> list[dict[str, int]]:
    """The few that are worth trying. An empty one stands for the file's defaults."""
    if work.entry == "gemm":
        m, n = work.bindings["M"], work.bindings["N"]
        wide = [(128, 256, 64, 3, 256), (128, 256, 64, 4, 256), (256, 128, 64, 4, 256), (128, 128, 64, 3, 128)]
        narrow = [(128, 64, 128, 4, 128), (64, 128, 128, 4, 128), (128, 64, 64, 8, 256), (128, 128, 64, 6, 256)]
        per_half = 2 if work.bindings["dtype"].startswith("float8") else 1
        return [{"block_m": rows, "block_n": columns, "block_k": depth * per_half, "stages": stages, "threads": threads}
                for rows, columns, depth, stages, threads in (wide if m * n >= 2048**2 else narrow)]
    others: dict[str, list[dict[str, int]]] = {
        "attention": [{"stages": 3}, {"block_kv": 64}, {"block_q": 64, "block_kv": 64, "threads": 128}],
        "add": [{"cols": 1024, "threads": 128}],
        "transpose": [{"side": 32, "threads": 128}],
        "gemv": [{"rows": 2}],
    }
    return [{}, *others.get(work.entry, [{"threads": 512}])]


def lower(work: Workload, parameters: dict[str, int], to_machine_code: bool) -> tuple[Any, Any, dict[str, Any]]:
    """The traced function, TileLang's artifact, and the kernel's pass options."""
    import tilelang

    factory = getattr(importlib.import_module(f"{KERNELS.name}.{Path(work.file).stem}"), work.entry)
    function, options = factory.get_tir(**work.bindings, **parameters), factory.pass_configs or {}
    target = tilelang.tvm.target.Target(TARGET)
    with tilelang.tvm.transform.PassContext(opt_level=3, config=options), target:
        artifact = tilelang.lower(function, target=target, enable_device_compile=to_machine_code)
    return function, artifact, options


def with_launcher(function: Any, artifact: Any, options: dict[str, Any]) -> str:
    """The kernel's source, with the C functions `init` and `call`."""
    from tilelang import tvm
    from tilelang.jit.adapter.wrapper import TLWrapper

    wrapper = TLWrapper(tvm.target.Target(TARGET))
    wrapper.assign_optimized_module(tvm.IRModule({function.attrs["global_symbol"]: function}))
    wrapper.assign_pass_configs(options)
    wrapper.assign_host_module(artifact.host_mod)
    wrapper.assign_device_module(artifact.device_mod)
    return str(wrapper.wrap(artifact.kernel_source))


def export(folder: Path, parts: list[str]) -> None:
    import tilelang
    from tilelang.env import CUTLASS_INCLUDE_DIR, TILELANG_TEMPLATE_PATH

    shutil.copytree(CUTLASS_INCLUDE_DIR, folder / "include", dirs_exist_ok=True)
    shutil.copytree(Path(TILELANG_TEMPLATE_PATH, "tl_templates"), folder / "include/tl_templates", dirs_exist_ok=True)
    for work in choose(WORKLOADS, parts):
        for number, parameters in enumerate(tile_parameters(work)):
            try:
                function, artifact, options = lower(work, parameters, to_machine_code=False)
            except Exception as refusal:  # TileLang raises many kinds.
                print(f"{work.name} {parameters} refused: {str(refusal)[:200]}", flush=True)
                continue
            facts = {"version": tilelang.__version__, "parameters": parameters,
                     "flags": ["--use_fast_math"] if options.get("tl.enable_fast_math") else []}
            (folder / f"{work.name}.{number}.cu").write_text(with_launcher(function, artifact, options))
            (folder / f"{work.name}.{number}.json").write_text(json.dumps(facts))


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
            lower(by_name[name], {}, to_machine_code=True)
        case ["triton", name]:
            compile_with_triton(by_name[name])
        case ["export", folder, *parts]:
            export(Path(folder), parts)
        case _:
            sys.exit(__doc__)
