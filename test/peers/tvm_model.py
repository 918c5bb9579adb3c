"""Takes the Llama of tvm_llama.py through TVM's passes and dlight, and writes it as TVM prints it.

    tvm_model.py FOLDER
    tirc FOLDER/model.py -o model.so
    run.py FOLDER/cases

Each case runs one function of that module. Its expected results come from TVM's CPU backend: from the function before
it was scheduled, or from the CPU twin of a hand-written kernel. NumPy serves the sort, the scan and the sampler.
Needs the packages that tvm_schedules.py names.
"""

import ast
import pathlib
import sys
from typing import Any

import numpy as np
from tvm_llama import HEAD, HEADS, KV_HEADS, VOCABULARY, exported, relax
from tvm_workloads import TARGET, on_cpu, tvm, tvm_module

pipeline = tvm_module("relax.backend.cuda.pipeline")
rng = np.random.default_rng(0)

CASE = """# what: {name}, of a model that TVM {version} prints
# tolerance: 4e-3
# args: --entry {name}

{script}


def expect(np, rng):
    arrays = np.load(expect.__code__.co_filename.removesuffix("py") + "npz")
    return [{{key[2:]: arrays[key] for key in arrays if key[0] == side}} | scalars for side, scalars in {sides}]
"""

# Two sequences of 37 and 9 tokens in a cache of four pages, and 20 and 5 new tokens.
SIZES = {"B": 2, "batch_size": 2, "batch_size_plus_1": 3, "total_len": 25, "qo_len": 25, "kv_len": 46, "D": HEAD}
SIZES |= {"H": HEADS, "max_num_pages": 4, "num_pages": 4, "page": 16, "page_size": 16}
OTHER_SIZE = 7
# TVM's kernels read past the end of a map of positions unless it fills their blocks, and past a tree for their padding.
SIZES["ntoken"] = 16
CHAIN = [[place, length] for length in (20, 5) for place in range(length)] + [[0, 0]] * 32  # A tree with no branches.
VALUES: dict[str, Any] = {
    "q_indptr": [0, 20, 25],
    "kv_indptr": [0, 37, 46],
    "k_rope_pos_offset": [0, 3],
    "copy_length_indptr": [0, 2, 3],
    "copy_src_dst_pos": [[5, 20, 50], [4, 6, 33]],
    "mask": CHAIN,
    "tree_order": CHAIN,
}
VALUES |= dict.fromkeys(["page_indptr", "page_table_indptr"], (0, 3, 4))
VALUES |= dict.fromkeys(["page_values", "page_table_values"], (2, 0, 3, 1))
VALUES |= dict.fromkeys(["mn_indptr", "tree_order_indptr"], (0, 20, 25))
SCALARS = {"rope_scale": 1.0, "rope_theta": 1e4, "sm_scale": 0.125, "tgt_page_id": 3, "copy_length": 9, "batch_size": 2}


def twins() -> dict[str, Any]:
    """The CPU's versions of the KV cache's kernels, by the name of the GPU's."""
    kernels = tvm_module("relax.frontend.nn.llm.kv_cache")
    shape = KV_HEADS, HEADS, HEAD, "float16"
    return {
        "batch_decode_paged_kv": kernels._attention_decode_cpu(*shape, False, {}),
        "batch_decode_paged_kv_sliding_window": kernels._attention_decode_cpu(*shape, True, {}),
        "batch_prefill_paged_kv": kernels._attention_prefill_cpu(*shape, False, {}),
        "batch_prefill_paged_kv_sliding_window": kernels._attention_prefill_cpu(*shape, True, {}),
        "batch_prefill_ragged_kv": kernels._attention_prefill_ragged_cpu(KV_HEADS, HEADS, HEAD, HEAD, "float16", {}),
        "batch_tree_attn": kernels.tree_attn_cpu(*shape, {}),
        "tree_attn_paged_kv": kernels.tree_attn_with_paged_kv_cache_cpu(*shape, {}),
        "tir_attention_merge_state": kernels._merge_state_inplace_cpu("float16"),
        "copy_single_page": kernels._copy_single_page_cpu(KV_HEADS, 16, HEAD, "float16"),
        "compact_kv_copy": kernels._compact_kv_copy_cpu(KV_HEADS, HEAD, "float16"),
    }


def argument(function: str, parameter: ast.arg) -> Any:
    """A value that suits the printed parameter."""
    name, annotation = parameter.arg, parameter.annotation
    if not isinstance(annotation, ast.Call):
        return 0 if (function, name) == ("tree_attn_paged_kv", "rotary_mode") else SCALARS.get(name, 1)
    sizes = SIZES | ({"kv_len": 25} if function == "batch_tree_attn" else {})
    text = ast.unparse(annotation.args[0]).replace("T.int64", "").replace("'", "")
    names = {
        each.id: sizes.get(each.id, OTHER_SIZE) for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Name)
    }
    shape, dtype = eval(text, names), ast.literal_eval(annotation.args[1])
    if name == "length_info":
        lengths = [5, 9] if "sliding" not in function else [[5, 9], [6, 0], [2, 0]]
        return np.array(lengths, dtype)
    if name == "position_map":
        return rng.permutation(64)[: shape[0]].astype(dtype)
    if name in VALUES:
        return np.array(VALUES["q_indptr" if (function, name) == ("batch_tree_attn", "kv_indptr") else name], dtype)
    if "matmul" in function and dtype.startswith("float"):
        return rng.integers(-2, 3, shape).astype(dtype)  # Sums of float16 are then exact, in any order.
    if dtype.startswith("float"):
        return ((rng.integers(-8, 8, shape) + 0.5) / 8).astype(dtype)
    return rng.integers(0, 2**32 if dtype == "uint32" else OTHER_SIZE, shape).astype(dtype)


def by_numpy(name: str, values: list[Any]) -> list[Any] | None:
    """The arguments after a call, of the kernels that TVM has only for the GPU. It may change the inputs."""
    if name == "argsort":
        return [values[0], np.argsort(-values[0], kind="stable").astype(np.int32)]
    if name == "gpu_2d_continuous_cumsum":
        return [values[0], values[0].cumsum(1)]
    if name == "parallel_sampling_from_prob":
        values[0] = np.full((OTHER_SIZE, VOCABULARY), 1 / VOCABULARY, np.float32)
        values[1] = np.array([[0.1], [0.7]], np.float32)
        return [*values[:3], (values[1] * VOCABULARY).astype(np.int32)]
    return None


def write_case(folder: pathlib.Path, script: str, definition: ast.FunctionDef, reference: Any) -> None:
    name, parameters = definition.name, definition.args.args
    before = [argument(name, parameter) for parameter in parameters]
    after = by_numpy(name, before) or on_cpu(reference, before)
    arrays: dict[str, Any] = {}
    scalars = {}
    for parameter, old, new in zip(parameters, before, after, strict=True):
        if not isinstance(old, np.ndarray):
            scalars[parameter.arg] = old
            continue
        arrays[f"i_{parameter.arg}"] = old
        if (old != new).any():
            arrays[f"o_{parameter.arg}"] = new
    np.savez(folder / "cases" / f"{name}.npz", **arrays)
    case = CASE.format(name=name, version=tvm.__version__, script=script, sides=[("i", scalars), ("o", {})])
    (folder / "cases" / f"{name}.py").write_text(case)


def main() -> None:
    folder = pathlib.Path(sys.argv[1]).resolve()
    (folder / "cases").mkdir(parents=True, exist_ok=True)
    *legalize, schedule = pipeline.legalize_passes(TARGET)
    first = [*pipeline.library_dispatch_passes(TARGET), relax.transform.FuseTransposeMatmul()]
    with TARGET:
        plain = tvm.transform.Sequential([*first, *legalize, relax.transform.DeadCodeElimination()])(exported(TARGET))
        references = {name.name_hint: function for name, function in plain.functions.items()}
        script = schedule(plain).script(show_meta=True)  # It changes `plain`.
    (folder / "model.py").write_text(script)
    references |= twins()
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.FunctionDef) and "prim_func" in ast.unparse(node.decorator_list[0]):
            write_case(folder, script, node, references[node.name])


if __name__ == "__main__":
    main()
