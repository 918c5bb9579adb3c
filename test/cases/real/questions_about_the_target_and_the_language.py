# what: a file asks TileLang's helpers about the GPU, its enumerations and its nodes, and imports from inner modules
import tilelang
import tilelang.language as T
import torch
import triton
from tilelang import PassConfigKey
from tilelang.carver.arch import CUDA
from tilelang.contrib import nvcc
from tilelang.jit import jit
from tilelang.language.allocate import alloc_shared
from tilelang.primitives import GemmWarpPolicy
from tilelang.utils.language import is_fragment, is_shared
from tilelang.utils.target import determine_target, target_is_hip, target_is_hopper
from tvm import tirx
from tvm.ir import PrimExpr

TARGET = determine_target("auto", return_object=True)
MAJOR, MINOR = torch.cuda.get_device_capability()
CONFIGS = {PassConfigKey[name]: True for name in ("TL_DISABLE_WGMMA", "TL_NEW") if name in PassConfigKey.__members__}


@triton.jit
def other(x):
    pass


@torch.compiler.disable
@jit(pass_configs=CONFIGS)
def kernel():
    @T.prim_func
    def main(Out: T.Tensor((16,), "int32")):
        with T.Kernel(1, threads=1) as block:
            tile = alloc_shared((4,), "int32")
            layout = T.Layout((2, 4), lambda i, j: [j, i]).repeat(0, 3).expand(2).reshape((12, 4))
            answers = [
                target_is_hopper(TARGET) == nvcc.have_tma(TARGET) == (MAJOR == 9),
                not target_is_hip(TARGET) and TARGET.kind.name == "cuda",
                nvcc.get_target_arch(nvcc.get_target_compute_version()).rstrip("a") == f"{MAJOR}{MINOR}",
                CUDA("cuda").sm_version == MAJOR * 10 + MINOR and CUDA("cuda").compute_max_core > 1,
                [key.name for key in CONFIGS] == ["TL_DISABLE_WGMMA"],
                PassConfigKey("tl.enable_fast_math") is tilelang.PassConfigKey.TL_ENABLE_FAST_MATH,
                GemmWarpPolicy.from_warp_partition(4, 1) is T.GemmWarpPolicy["FullRow"],
                is_shared(tile[0:2]) and not is_fragment(tile),
                isinstance(block, tirx.Var) and not isinstance(block + 1, T.Var),
                isinstance(block + 1, PrimExpr) and isinstance(Out[0], tirx.BufferLoad),
                isinstance(Out.shape[0], tirx.IntImm) and not isinstance(16, tirx.IntImm),
                triton.next_power_of_2(100) + triton.cdiv(5, 2) == 131,
                torch.tensor([], dtype=torch.bfloat16).element_size() == 2,
                layout.map_linearized_forward_index([9, 2]) == 24 + 8 + 2 * 2 + 1,
                T.call_intrin("int32", "tirx.popcount", block + 7) == T.q_multiply_shift(block + 5, 1 << 30, 31, 0),
                T.extract_lane(T.vectorhigh("int32x2", T.Ramp(block, 3, 4)), 1) == 9,
            ]
            for place, answer in enumerate(answers):
                Out[place] = answer

    return main


def expect(np, rng):
    return {}, {"Out": np.ones(16, np.int32)}
