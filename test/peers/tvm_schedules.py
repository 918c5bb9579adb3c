"""Has Apache TVM schedule small computations for a GPU, and writes what it prints as cases.

    tvm_schedules.py FOLDER [--seeds N]

Needs the apache-tvm package. Run the result with test/cases/run.py.
"""

import argparse
import importlib
import multiprocessing
import pathlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

tvm: Any = importlib.import_module("tvm")
te: Any = importlib.import_module("tvm.te")
dlight: Any = importlib.import_module("tvm.s_tir.dlight")
meta_schedule: Any = importlib.import_module("tvm.s_tir.meta_schedule")
importlib.import_module("tvm.s_tir.tensor_intrin.cuda")

TARGET = tvm.target.Target("nvidia/nvidia-a100")
DYNAMIC_SIZE = 37


@dataclass
class Workload:
    name: str
    tensors: list[Any]  # The inputs, then the outputs.
    reference: str  # NumPy, from the inputs' names: a tuple of the outputs.
    tolerance: float = 0

    def function(self) -> Any:
        return te.create_prim_func(self.tensors, index_dtype_override="int64").with_attr("global_symbol", "main")


Programs = Iterator[tuple[str, Workload, Callable[[], Any]]]


def matmul(name: str, m: Any, n: int, k: int, types: str = "float32 float32", relu: bool = False) -> Workload:
    given, summed = types.split()
    a, b = te.placeholder((m, k), given, "A"), te.placeholder((n, k), given, "B")
    r = te.reduce_axis((0, k), "k")
    c = te.compute((m, n), lambda i, j: te.sum(a[i, r].astype(summed) * b[j, r].astype(summed), r), "C")
    product = "A.astype(float) @ B.astype(float).T"
    if not relu:
        return Workload(name, [a, b, c], f"{product},")
    bias = te.placeholder((n,), summed, "bias")
    d = te.compute((m, n), lambda i, j: te.max(c[i, j] + bias[j], tvm.tirx.const(0, summed)), "D")
    return Workload(name, [a, b, bias, d], f"np.maximum({product} + bias, 0),")


def batched_matmul(name: str, dtype: str) -> Workload:
    a, b = te.placeholder((2, 128, 128), dtype, "A"), te.placeholder((2, 128, 128), dtype, "B")
    r = te.reduce_axis((0, 128), "k")
    c = te.compute((2, 128, 128), lambda p, i, j: te.sum(a[p, i, r] * b[p, r, j], r), "C")
    return Workload(name, [a, b, c], "A.astype(float) @ B.astype(float),")


def gemv(name: str, n: int, k: int, dtype: str, transposed: bool = False) -> Workload:
    x, w = te.placeholder((1, 1, k), dtype, "X"), te.placeholder((k, n) if transposed else (n, k), dtype, "W")
    r = te.reduce_axis((0, k), "k")
    y = te.compute((1, 1, n), lambda p, q, j: te.sum(x[p, q, r] * (w[r, j] if transposed else w[j, r]), r), "Y")
    return Workload(name, [x, w, y], f"X.astype(float) @ W.astype(float){'' if transposed else '.T'},")


def packed_gemv() -> Workload:
    x, q = te.placeholder((1, 1, 512), "float16", "X"), te.placeholder((64, 64), "uint32", "Q")

    def nibble(j: Any, k: Any) -> Any:
        return ((q[j, k // 8] >> (k % 8 * 4).astype("uint32")) & tvm.tirx.const(15, "uint32")).astype("float16")

    w, r = te.compute((64, 512), nibble, "W"), te.reduce_axis((0, 512), "k")
    y = te.compute((1, 1, 64), lambda p, s, j: te.sum(x[p, s, r] * w[j, r], r), "Y")
    unpacked = "(Q[:, :, None] >> np.arange(0, 32, 4) & 15).reshape(64, 512)"
    return Workload("gemv_packed", [x, q, y], f"X.astype(float) @ {unpacked}.T,")


def reduction(name: str, shape: tuple[int, int], dim: int, kind: str = "sum") -> Workload:
    a, r = te.placeholder(shape, "float32", "A"), te.reduce_axis((0, shape[dim]), "k")
    b = te.compute((shape[1 - dim],), lambda i: getattr(te, kind)(a[i, r] if dim else a[r, i], r), "B")
    return Workload(name, [a, b], f"A.{kind}({dim}),")


def softmax(name: str, rows: Any, columns: Any) -> Workload:
    a = te.placeholder((rows, columns), "float32", "A")
    r, s = te.reduce_axis((0, columns), "k"), te.reduce_axis((0, columns), "k")
    top = te.compute((rows,), lambda i: te.max(a[i, r], r), "top")
    powers = te.compute(a.shape, lambda i, j: te.exp(a[i, j] - top[i]), "powers")
    total = te.compute((rows,), lambda i: te.sum(powers[i, s], s), "total")
    b = te.compute(a.shape, lambda i, j: powers[i, j] / total[i], "B")
    return Workload(name, [a, b], "np.exp(A) / np.exp(A).sum(1, keepdims=True),", 1e-6)


def layer_norm() -> Workload:
    a, r = te.placeholder((5, 320), "float32", "A"), te.reduce_axis((0, 320), "k")
    both = te.comm_reducer(
        lambda x, y: (x[0] + y[0], x[1] + y[1]), lambda s, t: (tvm.tirx.const(0, s), tvm.tirx.const(0, t))
    )
    total, squares = te.compute((5,), lambda i: both((a[i, r], a[i, r] * a[i, r]), r), "sums")

    def normal(i: Any, j: Any) -> Any:
        mean = total[i] / 320
        return (a[i, j] - mean) * te.rsqrt(squares[i] / 320 - mean * mean)

    reference = "(A - A.mean(1, keepdims=True)) / A.std(1, keepdims=True),"
    return Workload("layer_norm", [a, te.compute(a.shape, normal, "B")], reference, 1e-5)


def arg_max() -> Workload:
    a, r = te.placeholder((6, 200), "float32", "A"), te.reduce_axis((0, 200), "k")

    def better(x: Any, y: Any) -> Any:
        first = tvm.tirx.any(x[1] > y[1], tvm.tirx.all(x[1] == y[1], x[0] < y[0]))
        return tvm.tirx.Select(first, x[0], y[0]), tvm.tirx.Select(x[1] > y[1], x[1], y[1])

    best = te.comm_reducer(better, lambda s, t: (tvm.tirx.const(-1, s), te.min_value(t)))
    place, _ = te.compute((6,), lambda i: best((r.var, a[i, r]), r), "best")
    return Workload("arg_max", [a, te.compute((6,), lambda i: place[i], "B")], "A.argmax(1),")


def transpose() -> Workload:
    a = te.placeholder((72, 200), "float32", "A")
    return Workload("transpose", [a, te.compute((200, 72), lambda i, j: a[j, i], "B")], "A.T,")


def elementwise() -> Workload:
    a, b = te.placeholder((te.var("n", "int64"), 50), "float32", "A"), te.placeholder((50,), "float32", "B")
    c = te.compute(a.shape, lambda i, j: te.sigmoid(a[i, j]) * b[j], "C")
    return Workload("elementwise", [a, b, c], "B / (1 + np.exp(-A)),", 1e-6)


def convolution() -> Workload:
    a, w = te.placeholder((8, 14, 14), "float32", "A"), te.placeholder((16, 8, 3, 3), "float32", "W")

    def padded(c: Any, y: Any, x: Any) -> Any:
        return te.if_then_else(te.all(y >= 1, y < 15, x >= 1, x < 15), a[c, y - 1, x - 1], 0.0)

    p = te.compute((8, 16, 16), padded, "P")
    c, u, v = (te.reduce_axis((0, extent), name) for extent, name in [(8, "c"), (3, "u"), (3, "v")])
    b = te.compute((16, 14, 14), lambda f, y, x: te.sum(p[c, y + u, x + v] * w[f, c, u, v], [c, u, v]), "B")
    windows = "np.lib.stride_tricks.sliding_window_view(np.pad(A, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))"
    return Workload("convolution", [a, w, b], f"np.einsum('cyxuv,fcuv->fyx', {windows}, W),")


def by_rule(work: Workload, rule: Any, target: Any = TARGET) -> Any:
    with target:
        schedules = rule.apply(work.function(), target, False)
    assert schedules is not None, f"{type(rule).__name__} does not apply to {work.name}"
    return (schedules[0] if isinstance(schedules, list) else schedules).mod


def dlight_programs() -> Programs:
    gpu, n = dlight.gpu, te.var("n", "int64")
    for work, rule in [
        (matmul("matmul", 64, 128, 48), gpu.Matmul()),
        (matmul("matmul_ragged", 45, 70, 30, relu=True), gpu.Matmul()),
        (matmul("matmul_dynamic", n, 64, 32), gpu.Matmul()),
        (matmul("wmma", 128, 128, 256, "float16 float32"), gpu.Matmul()),
        (matmul("wmma_half", 128, 256, 128, "float16 float16", relu=True), gpu.Matmul()),
        (matmul("wmma_dynamic", n, 128, 128, "float16 float32"), gpu.Matmul()),
        (matmul("wmma_int8", 128, 128, 128, "int8 int32"), gpu.Matmul()),
        (batched_matmul("wmma_batched", "float16"), gpu.Matmul()),
        (gemv("gemv", 64, 512, "float16"), gpu.GEMV()),
        (gemv("gemv_float", 96, 1024, "float32"), gpu.GEMV()),
        (packed_gemv(), gpu.GEMV()),
        (matmul("low_batch_gemv", n, 64, 512, "float16 float16"), gpu.LowBatchGEMV(4)),
        (gemv("gemv_by_reduction", 48, 512, "float32"), gpu.Reduction()),
        (gemv("gemv_by_columns", 64, 256, "float32", transposed=True), gpu.Reduction()),
        (reduction("row_sums", (7, 1000), 1), gpu.Reduction()),
        (reduction("column_sums", (300, 48), 0), gpu.Reduction()),
        (softmax("softmax", 5, 700), gpu.GeneralReduction()),
        (softmax("softmax_dynamic", 3, n), gpu.GeneralReduction()),
        (layer_norm(), gpu.GeneralReduction()),
        (arg_max(), gpu.GeneralReduction()),
        (transpose(), gpu.Transpose()),
        (elementwise(), gpu.Fallback()),
        (convolution(), gpu.Fallback()),
        (softmax("softmax_fallback", 9, 40), gpu.Fallback()),
    ]:
        yield f"dlight_{work.name}", work, partial(by_rule, work, rule)


def sampled(work: Workload, rules: str, seed: int) -> Any:
    """One random member of the space that the tuner would search."""
    space = meta_schedule.space_generator.PostOrderApply(sch_rules=rules, postprocs=rules, mutator_probs=rules)
    module = tvm.IRModule({"main": work.function()})
    context = meta_schedule.TuneContext(module, target=TARGET, space_generator=space, rand_state=seed, num_threads=1)
    sketches = context.generate_design_space()
    for attempt in range(seed * 1000, seed * 1000 + 1000):
        schedule = tvm.s_tir.Schedule(module, seed=attempt)
        trace = sketches[attempt % 1000 * 7 % len(sketches) - seed % len(sketches)].trace
        tvm.s_tir.schedule.Trace(trace.insts, {}).apply_to_schedule(schedule, remove_postproc=True)
        schedule.enter_postproc()
        if all(step.apply(schedule) for step in context.space_generator.postprocs):
            return schedule.mod
    raise RuntimeError(f"no valid schedule for {work.name}")


def tuner_programs(seeds: int) -> Programs:
    for work, rules in [
        (matmul("matmul", 64, 96, 48, relu=True), "cuda"),
        (convolution(), "cuda"),
        (softmax("softmax", 12, 96), "cuda"),
        (reduction("row_sums", (12, 400), 1), "cuda"),
        (matmul("tensor_cores", 64, 128, 128, "float16 float32"), "cuda-tensorcore"),
    ]:
        for seed in range(1, seeds + 1):
            yield f"tuner_{work.name}_{seed}", work, partial(sampled, work, rules, seed)


def fetch_together(schedule: Any, block: Any, operand: int, loop: Any, scope: str, warps: int) -> Any:
    fetch = schedule.cache_read(block, operand, scope)
    schedule.compute_at(fetch, loop)
    elements = schedule.fuse(*schedule.get_loops(fetch)[-2:])
    _, warp, lane, vector = schedule.split(elements, [None, warps, 32, 8])
    schedule.bind(warp, "threadIdx.y")
    schedule.bind(lane, "threadIdx.x")
    schedule.vectorize(vector)
    schedule.storage_align(fetch, 0, axis=-2, factor=32, offset=8)
    return fetch


def pipelined_mma(work: Workload) -> Any:
    """ldmatrix and mma.sync on warp buffers, behind a three-stage asynchronous pipeline."""
    layout = tvm.s_tir.tensor_intrin.cuda.shared_16x16_to_ldmatrix_32x8_layout
    s = tvm.s_tir.Schedule(work.function())
    block = s.get_sblock("C")
    i, j, k = s.get_loops(block)
    i0, i1, i2, i3 = s.split(i, [None, 2, 2, 16])
    j0, j2, j3 = s.split(j, [None, 2, 16])
    k0, k1, k2 = s.split(k, [None, 2, 16])
    s.reorder(i0, j0, i1, k0, k1, i2, j2, i3, j3, k2)
    s.bind(s.fuse(i0, j0), "blockIdx.x")
    s.bind(i1, "threadIdx.y")
    for operand in (0, 1):
        fetch_together(s, block, operand, k0, "shared.dyn", 2)
    copies = [s.cache_read(block, 0, "warp"), s.cache_read(block, 1, "warp"), s.cache_write(block, 0, "warp")]
    s.compute_at(copies[0], k1)
    s.compute_at(copies[1], k1)
    s.reverse_compute_at(copies[2], i1)
    zero = s.decompose_reduction(block, k0)
    names = ["mma_ldmatrix_f16_a_dyn", "mma_ldmatrix_f16_b_trans_dyn", "mma_store_16x16_f32_global_"]
    tiles = []
    for copy, side in zip(copies, ["write", "write", "read"], strict=True):
        rows, columns = s.get_loops(copy)[-2:]
        (row0, row1), (column0, column1) = s.split(rows, [None, 16]), s.split(columns, [None, 16])
        s.reorder(row0, column0, row1, column1)
        s.transform_layout(copy, (side, 0), lambda y, x: (y // 16, x // 16, *layout(y % 16, x % 16)))
        tiles.append(row1)
    for loop, name in zip(tiles, names, strict=True):
        s.tensorize(loop, name)
    s.tensorize(i3, "mma_f16f16f32_trans_b")
    s.tensorize(s.get_loops(zero)[-2], "mma_fill_16x16_f32")
    s.annotate(k0, "software_pipeline_stage", [0, 0, 2])
    s.annotate(k0, "software_pipeline_order", [0, 1, 2])
    s.annotate(k0, "software_pipeline_async_stages", [0])
    return s.mod


def lowered(make: Callable[[], Any]) -> Any:
    """The module as TVM's own pipeline has it once loops are vectorised."""
    module, printed = make(), []

    class Recorder:
        def run_after_pass(self, after: Any, about: Any) -> None:
            if about.name.endswith("VectorizeLoop"):
                printed.append(after)

    with TARGET, tvm.transform.PassContext(instruments=[tvm.instrument.pass_instrument(Recorder)()]):
        tvm.s_tir.pipeline.default_s_tir_pipeline()[0](tvm.tirx.transform.BindTarget(TARGET.with_host("c"))(module))
    return printed[0]


def hand_programs() -> Programs:
    work = matmul("mma", 64, 64, 160, "float16 float32")
    yield "hand_mma", work, partial(pipelined_mma, work)
    yield "lowered_mma", work, partial(lowered, partial(pipelined_mma, work))
    for work, rule in [
        (matmul("wmma", 128, 128, 256, "float16 float32"), dlight.gpu.Matmul()),
        (gemv("gemv", 64, 512, "float16"), dlight.gpu.GEMV()),
        (softmax("softmax", 5, 700), dlight.gpu.GeneralReduction()),
    ]:
        yield f"lowered_{work.name}", work, partial(lowered, partial(by_rule, work, rule))


def unscheduled_programs() -> Programs:
    for work in [matmul("matmul", 45, 70, 30, relu=True), convolution(), layer_norm(), arg_max(), elementwise()]:
        yield f"unscheduled_{work.name}", work, partial(tvm.IRModule, {"main": work.function()})


def case_text(name: str, work: Workload, module: Any) -> str:
    script = "\n".join(line.removeprefix("# ") for line in module.script().splitlines())
    signature = script.split("def main(")[1].splitlines()[0]
    keys = [part.split()[-1] for part in signature.split(": T.")[:-1]]
    lines, inputs, outputs = [], [], []
    for key, tensor in zip(keys, work.tensors, strict=True):
        if not isinstance(tensor.op, te.PlaceholderOp):
            outputs.append(f'"{key}": results[{len(outputs)}].astype("{tensor.dtype}")')
            continue
        shape = [getattr(extent, "value", DYNAMIC_SIZE) for extent in tensor.shape]
        bounds = "0, 2**32" if tensor.dtype == "uint32" else "-2, 3"
        lines.append(f'{tensor.name} = rng.integers({bounds}, {shape}).astype("{tensor.dtype}")')
        inputs.append(f'"{key}": {tensor.name}')
    lines += [f"results = {work.reference}", f"return {{{', '.join(inputs)}}}, {{{', '.join(outputs)}}}"]
    header = f"# what: {name}, as TVM {tvm.__version__} prints it\n# tolerance: {work.tolerance}\n"
    if name.startswith("unscheduled"):
        header += "# args: --auto-bind\n"
    return f"{header}{script}\n\n\ndef expect(np, rng):\n" + "".join(f"    {line}\n" for line in lines)


def write(folder: pathlib.Path, name: str, work: Workload, make: Callable[[], Any]) -> None:
    (folder / f"{name}.py").write_text(case_text(name, work, make()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--seeds", type=int, default=3, help="samples from each of the tuner's spaces")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for source in [dlight_programs(), unscheduled_programs(), hand_programs(), tuner_programs(options.seeds)]:
        for name, work, make in source:
            # In a process of its own, since TVM may crash on one program.
            job = multiprocessing.get_context("fork").Process(target=write, args=(options.folder, name, work, make))
            job.start()
            job.join()
            if job.exitcode != 0:
                print(f"{name}: TVM gave no program", flush=True)


if __name__ == "__main__":
    main()
