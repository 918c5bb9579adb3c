"""Has Apache TVM schedule computations for a GPU, and writes what it prints as cases for test/cases/run.py.

    tvm_schedules.py FOLDER [--seeds N] [--every-pass] [--only REGEX]

Needs `pip install apache-tvm==0.27.0.post1 apache-tvm-ffi==0.1.14.post0`; TVM crashes with a later apache-tvm-ffi.
"""

import argparse
import ast
import multiprocessing
import pathlib
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tvm_kernels
import tvm_workloads as workloads
from tvm_workloads import TARGET, Workload, tvm, tvm_module

dlight = tvm_module("s_tir.dlight")
meta_schedule = tvm_module("s_tir.meta_schedule")
tvm_module("s_tir.tensor_intrin.cuda")

Schedule = Callable[[Workload], Any]  # Gives an IRModule.
Programs = Iterator[tuple[str, Callable[[], Workload], Schedule]]

CASE = """# what: {name}, as TVM {version} prints it
# tolerance: {tolerance}
# args: {args}

{script}


def expect(np, rng):
    arrays = np.load(expect.__code__.co_filename.removesuffix("py") + "npz")
    return [{{key[2:]: arrays[key] for key in arrays if key[0] == side}} | scalars for side, scalars in {sides}]
"""


def as_written(work: Workload) -> Any:
    return tvm.IRModule({"main": work.function})


def by_dlight(work: Workload, rules: str = "Matmul GEMV Reduction GeneralReduction Fallback") -> Any:
    chosen = [getattr(dlight.gpu, rule)(*[4][: rule == "LowBatchGEMV"]) for rule in rules.split()]
    with TARGET:
        module = dlight.ApplyDefaultSchedule(*chosen)(as_written(work))
    assert "thread" in module.script(), f"{rules} does not apply"
    return module


def sampled(work: Workload, rules: str, seed: int) -> Any:
    """One random member of the space that the tuner would search."""
    space = meta_schedule.space_generator.PostOrderApply(sch_rules=rules, postprocs=rules, mutator_probs=rules)
    module = as_written(work)
    context = meta_schedule.TuneContext(module, target=TARGET, space_generator=space, rand_state=seed, num_threads=1)
    sketches = context.generate_design_space()
    for attempt in range(seed * 1000, seed * 1000 + 1000):
        schedule = tvm.s_tir.Schedule(module, seed=attempt)
        trace = sketches[attempt % 1000 * 7 % len(sketches) - seed % len(sketches)].trace
        tvm.s_tir.schedule.Trace(trace.insts, {}).apply_to_schedule(schedule, remove_postproc=True)
        schedule.enter_postproc()
        if all(step.apply(schedule) for step in context.space_generator.postprocs):
            return schedule.mod
    raise RuntimeError("no valid schedule for this workload")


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
    s = tvm.s_tir.Schedule(work.function)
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


def programs(seeds: int) -> Programs:
    for name, (work, rules) in workloads.BY_RULE.items():
        yield f"dlight_{name}", work, partial(by_dlight, rules=rules)
    for name, work in workloads.OPERATORS.items():
        yield f"operator_{name}", work, by_dlight
    for name, work in (workloads.OPERATORS | workloads.OTHER_OPERATORS).items():
        yield f"unscheduled_{name}", work, as_written
    for name, work in tvm_kernels.KERNELS.items():
        yield f"kernel_{name}", work, partial(by_dlight, rules="Fallback")
    yield "hand_mma", partial(workloads.matmul, 64, 64, 160, "float16 float32"), pipelined_mma
    for name, (work, rules) in workloads.TUNED.items():
        for seed in range(1, seeds + 1):
            yield f"tuner_{name}_{seed}", work, partial(sampled, rules=rules, seed=seed)


def reads_back(script: str) -> bool:
    """After some passes TVM prints what it cannot parse."""
    try:
        tvm.script.from_source(script)
    except tvm.error.DiagnosticError:
        return False
    return True


def after_each_pass(module: Any) -> dict[str, Any]:
    """What TVM's own pipeline makes of the module, until it splits the kernels off."""
    stages: dict[str, Any] = {}

    class Recorder:
        def run_after_pass(self, after: Any, about: Any) -> None:
            stages.setdefault(about.name.rpartition(".")[2], after)

    recorder = tvm.instrument.pass_instrument(Recorder)()
    with TARGET, tvm.transform.PassContext(instruments=[recorder], config={"tirx.use_async_copy": True}):
        tvm.s_tir.pipeline.default_s_tir_pipeline()[0](tvm.tirx.transform.BindTarget(TARGET.with_host("c"))(module))
    changed, last = {}, ""
    for name, after in stages.items():
        if len(after.functions) > 1 or name == "SplitHostDevice":
            break
        if after.script() != last and reads_back(last := after.script()):
            changed[name] = after
    return changed


def write(options: argparse.Namespace, name: str, make: Callable[[], Workload], schedule: Schedule) -> None:
    work = make()
    module, (inputs, outputs) = schedule(work), work.values()
    is_bound = not name.startswith("unscheduled")
    stages = after_each_pass(module) if options.every_pass and is_bound else {}
    for title, stage in [(name, module), *((f"{name}_{step}", after) for step, after in stages.items())]:
        script = stage.script()
        main = next(node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.FunctionDef))
        keys = [parameter.arg for parameter in main.args.args]
        given = {keys[place]: value for place, value in inputs.items()}
        scalars = {key: value for key, value in given.items() if not isinstance(value, np.ndarray)}
        arrays: dict[str, Any] = {f"i_{key}": value for key, value in given.items() if key not in scalars}
        arrays |= {f"o_{keys[place]}": value for place, value in outputs.items()}
        np.savez_compressed(options.folder / f"{title}.npz", **arrays)
        (options.folder / f"{title}.py").write_text(
            CASE.format(
                name=title,
                version=tvm.__version__,
                tolerance=work.tolerance,
                args="" if is_bound else "--auto-bind",
                script=script,
                sides=[("i", scalars), ("o", {})],
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--seeds", type=int, default=3, help="samples from each of the tuner's spaces")
    parser.add_argument("--every-pass", action="store_true", help="also each program after each of TVM's passes")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the programs' names")
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, make, schedule in programs(options.seeds):
        if not re.search(options.only, name):
            continue
        # In a process of its own, since TVM may crash on one program.
        job = multiprocessing.get_context("fork").Process(target=write, args=(options, name, make, schedule))
        job.start()
        job.join()
        if job.exitcode != 0:
            print(f"{name}: TVM gave no program", flush=True)


if __name__ == "__main__":
    main()
