"""Calls the kernels of TileLang's examples, FlashQLA and mamba, as tests, which TileOPs' benchmarks already are."""

import importlib.util
import os
import random
import runpy
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
import torch
from absent import Absent
from untuned import finish

OUTSIDE = Path(os.environ["OUTSIDE"])
EXAMPLES = OUTSIDE / "tilelang/examples"
# The others tune themselves, or build an extension.
REGRESSIONS = sorted(
    str(path.relative_to(EXAMPLES))
    for path in EXAMPLES.rglob("*.py")
    if "def run_regression_perf(" in path.read_text()
    and not any(part in path.name for part in ("vertical", "gemm_autotune", "advanced_autotune", "decode_paged"))
)
SCRIPTS = """
    gdn/example_chunk_o gdn/example_chunk_scaled_dot_kkt gdn/example_chunk_delta_bwd gdn/example_chunk_o_bwd
    gdn/example_cumsum gdn/example_chunk_delta_h gdn/example_wy_fast gdn/example_wy_fast_bwd_split
    kda/chunk_delta_h_fwd kda/chunk_bwd_intra kda/chunk_inter_solve_fused kda/chunk_delta_bwd kda/wy_fast_bwd
    kda/chunk_bwd_dv kda/wy_fast kda/chunk_bwd_gla_dA kda/chunk_intra_token_parallel kda/chunk_o kda/chunk_bwd_dqkwg
    deepseek_v4/sparse_attn_fwd_sm90 deepseek_v4/act_quant dsa_hisa/block_sparse_mqa_fp8
    dsa_hisa/fp8_block_mean_pooling dsa_hisa/pool_mqa_fp8 dsa_hisa/clean_and_maintain_logits
    dsa_sparse_finetune/indexer_topk_reducesum dsa_sparse_finetune/indexer_bwd dsa_sparse_finetune/sparse_mla_fwd
    dsa_sparse_finetune/sparse_mla_topk_reducesum deepseek_mla/example_mla_decode_paged
    deepseek_mla/experimental/example_mla_decode_kv_fp8 deepseek_mla/example_mla_decode_persistent
    deepseek_mla/example_mla_decode_ws deepseek_nsa/example_tilelang_nsa_bwd
    deepseek_nsa/example_tilelang_nsa_fwd_varlen deepseek_v32/sparse_mla_fwd_seesaw
    flash_decoding/example_gqa_decode_varlen_logits grouped_gemm/example_grouped_gemm_bwd
    grouped_gemm/example_grouped_gemm_fwd hadamard_transform/example_hadamard linear_attention/example_retention_fwd
    linear_attention/example_mamba_chunk_state linear_attention/example_mamba_chunk_scan norm/rms_norm
    norm/layernorm online_softmax/online_softmax deepseek_deepgemm/example_deepgemm_fp8_2xAcc
    gemm_sp/example_gemm_sp warp_specialize/example_warp_specialize_gemm_copy_gemm_0_1
    warp_specialize/example_warp_specialize_flashmla block_causal_attention/block_causal_attention
    attention_sink/example_gqa_sink_fwd_varlen flash_attention/example_gqa_bwd_tma_reduce
    flash_attention/example_gqa_fwd_varlen
""".split()


def load(path: Path) -> Any:
    sys.path.insert(0, str(path.parent))
    name = f"{path.parent.name}_{path.stem}"
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


@pytest.fixture
def as_own_process(monkeypatch: Any) -> Iterator[None]:
    """The examples set PyTorch's defaults, and several have a module named `utils`."""
    monkeypatch.setattr(sys, "argv", ["example"])
    random.seed(0)
    torch.manual_seed(0)
    before = set(sys.modules)
    yield
    torch.set_default_device(None)
    torch.set_default_dtype(torch.float32)
    torch.set_grad_enabled(True)
    for name in set(sys.modules) - before:
        module = sys.modules[name]
        if type(module) is types.ModuleType and str(EXAMPLES) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.mark.parametrize("file", REGRESSIONS)
def test_regression(file: str, as_own_process: None) -> None:
    load(EXAMPLES / file).run_regression_perf()


@pytest.mark.parametrize("script", SCRIPTS)
def test_script(script: str, as_own_process: None, monkeypatch: Any) -> None:
    path = EXAMPLES / f"{script}.py"
    monkeypatch.syspath_prepend(path.parent)
    if script.startswith("kda/"):  # Its references in Triton take minutes to tune.
        monkeypatch.setattr(sys, "meta_path", [Absent("FLA_KDA"), *sys.meta_path])
        helpers: Any = importlib.import_module("test_utils_kda")
        helpers.compare_tensors = helpers.do_bench = lambda *arguments, **keywords: 1.0
    try:
        runpy.run_path(str(path), run_name="__main__")
    except SystemExit as end:
        assert not end.code


@pytest.mark.parametrize(
    "direction,lengths,key_heads,value_heads",
    [("fwd", [8192], 4, 16), ("fwd", [1024] * 8, 16, 32), ("bwd", [8192], 16, 32), ("bwd", [2000, 6192], 4, 8)],
)
def test_flash_qla(direction: str, lengths: list[int], key_heads: int, value_heads: int) -> None:
    benchmark = load(OUTSIDE / "FlashQLA/benchmark/bench_gated_delta_rule.py")
    benchmark.HAS_FI = benchmark.HAS_FLA = False
    getattr(benchmark, f"bench_{direction}")(lengths, key_heads, value_heads)


@pytest.mark.parametrize("sizes", [(128, 64, 4, 16, 256), (64, 128, 4, 16, 256), (128, 64, 1, 64, 256)])
@pytest.mark.parametrize("is_backward", [False, True])
def test_mamba(sizes: tuple[int, ...], is_backward: bool) -> None:
    # The package's own `__init__` needs its compiled extensions.
    sys.modules.setdefault("mamba_ssm", types.ModuleType("mamba_ssm")).__path__ = [str(OUTSIDE / "mamba/mamba_ssm")]
    tests = load(OUTSIDE / "mamba/tests/ops/tilelang/test_mamba3_mimo.py")
    tests.assert_stable_rel = tests.mamba3_MIMO_chunk_ref = finish
    tests.run_ref_backward_fp32 = lambda *arguments, **keywords: mock.MagicMock()
    forward = tests.test_fused_chunk_linear_attn_fwd_relative_error_lt_10pct
    backward = tests.test_mamba_mimo_bwd_combined_relative_errors_lt_10pct
    (backward if is_backward else forward)(tests.mods.__wrapped__(), *sizes)
