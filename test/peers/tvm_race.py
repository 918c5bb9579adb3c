"""Times what tirc makes of TVM's schedules against TVM's own CUDA C, compiled by nvcc.

tvm_race.py FOLDER                  where TVM is, as for tvm_schedules.py
make -sj -C FOLDER TIRC=.../tirc    where an H100 is
"""

import ast
import pathlib
import re
import shutil
import sys
from functools import partial
from typing import Any

from tvm_schedules import by_dlight, pipelined_mma, sampled
from tvm_workloads import gemv, matmul, nn, of, topi, tvm

SQUARE = (4096, 4096)
IMAGES = of(nn.conv2d_nchw, (8, 64, 56, 56), (64, 64, 3, 3), stride=1, padding=1, dilation=1)
RACES: dict[str, Any] = {
    "dlight_matmul": (partial(matmul, 2048, 2048, 2048), by_dlight),
    "dlight_wmma": (partial(matmul, 4096, 4096, 4096, "float16 float16"), by_dlight),
    "dlight_gemv": (partial(gemv, 16384, 4096, "float16"), by_dlight),
    "dlight_softmax": (of(nn.softmax, SQUARE), by_dlight),
    "dlight_layer_norm": (of(nn.layer_norm, SQUARE, (4096,), (4096,), axis=[1]), by_dlight),
    "dlight_row_sums": (of(topi.sum, (8192, 4096), axis=1), by_dlight),
    "dlight_transpose": (of(topi.transpose, SQUARE), partial(by_dlight, rules="Transpose")),
    "hand_mma": (partial(matmul, 2048, 2048, 2048, "float16 float32"), pipelined_mma),
    "tuner_matmul": (partial(matmul, 1024, 1024, 1024), partial(sampled, rules="cuda", seed=6)),
    "tuner_convolution": (IMAGES, partial(sampled, rules="cuda", seed=4)),
}

MAKEFILE = """NAMES = {names}
race: $(NAMES)
\tfor name in $(NAMES); do ./$$name; done
%: %.cu %.py
\t$(TIRC) $@.py --arch sm_90a --name by_tirc -o $@.o
\tnvcc -w -O3 -arch=sm_90a $< $@.o -L$(dir $(TIRC))../lib -ltirc_runtime -o $@
"""

MAIN = """
#include "{name}.h"
#include "tvm_race.cuh"

int main() {{
{buffers}
  cudaFuncSetAttribute(main_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {shared});
  return race("{name}", {output}, [&] {{ main_kernel<<<dim3({grid}), dim3({block}), {shared}>>>({pointers}); }},
              [&] {{ return by_tirc({pointers}, nullptr); }});
}}
"""


def build_with_tvm(module: Any) -> tuple[str, dict[str, int]]:
    """The CUDA C, and the extents of its launch. The pointers are in the order of the parameters."""
    hosts = []

    class Recorder:
        def run_after_pass(self, after: Any, about: Any) -> None:
            if about.name.endswith("SplitHostDevice"):
                hosts.append(after.script())

    recorder = tvm.instrument.pass_instrument(Recorder)()
    with tvm.transform.PassContext(instruments=[recorder], config={"tirx.use_async_copy": True}):
        library = tvm.tirx.build(module, target=tvm.target.Target("nvidia/nvidia-h100").with_host("llvm"))
    [(operands, axes)] = re.findall(r"T.call_ffi_kernel\((.*), launch_params=(\[.*\])", hosts[0])
    extents = re.findall(r"(?:, |\()(\d+)", operands)
    return library.imports[0].inspect_source(), dict(zip(ast.literal_eval(axes), map(int, extents), strict=True))


def write(folder: pathlib.Path, name: str, module: Any) -> None:
    source, launch = build_with_tvm(module)
    signature = next(line for line in module.script().splitlines() if "def main(" in line)
    tensors = re.findall(r'(\w+): T.Buffer\(\((.*?)\), "(\w+)"', signature.replace("T.int64", ""))
    buffers = [
        f"  const Array<{'half' if dtype == 'float16' else 'float'}> {key}({shape.rstrip(',').replace(', ', ' * ')});"
        for key, shape, dtype in tensors
    ]
    grid, block = (", ".join(str(launch.get(f"{kind}Idx.{axis}", 1)) for axis in "xyz") for kind in ("block", "thread"))
    main = MAIN.format(
        name=name,
        buffers="\n".join(buffers),
        output=tensors[-1][0],
        pointers=", ".join(f"{key}.data" for key, _, _ in tensors),
        grid=grid,
        block=block,
        shared=launch.get("tirx.use_dyn_shared_memory", 0),
    )
    (folder / f"{name}.py").write_text(module.script())
    (folder / f"{name}.cu").write_text(source + main)


def main() -> None:
    folder = pathlib.Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    tvm.register_global_func("tvm_callback_cuda_compile", lambda *arguments: bytearray(b"//"), override=True)
    for name, (make, schedule) in RACES.items():
        write(folder, name, schedule(make()))
    shutil.copy(pathlib.Path(__file__).with_suffix(".cuh"), folder)
    (folder / "Makefile").write_text(MAKEFILE.format(names=" ".join(RACES)))


if __name__ == "__main__":
    main()
