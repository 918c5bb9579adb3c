"""Questions about the GPU, whose answers follow from the target's compute capability and properties."""

import tilelang.language as T
import torch
from tilelang.carver.arch.driver import get_num_sms
from tvm.target import Target

__all__ = """
    CUDA auto_infer_current_arch determine_target get_current_device get_max_dynamic_shared_memory get_target_arch
    has_mma_support have_bf16 have_fp16 have_fp8 have_int8 have_mbarrier have_pdl have_tma is_ada_arch is_ampere_arch
    is_cdna_arch is_cuda_arch is_hopper is_hopper_arch is_volta_arch map_torch_type target_get_warp_size
    target_has_async_copy target_has_bulk_copy target_has_ldmatrix target_has_stmatrix target_is_ampere target_is_cdna
    target_is_cuda target_is_gfx950 target_is_hip target_is_hopper target_is_metal target_is_rdna target_is_sm100
    target_is_sm120 target_is_turing target_is_volta
""".split()


def _number(version):
    major, minor = map(int, version.split(".")) if isinstance(version, str) else version
    return major * 10 + minor


_CAPABILITY = _number(torch.cuda.get_device_capability())


def _within(first, end=1000):
    return lambda target=None: first <= _CAPABILITY < end


def _since(first):
    return lambda compute_version: _number(compute_version) >= first


target_is_cuda = is_cuda_arch = target_has_ldmatrix = _within(0)
target_is_hip = target_is_cdna = target_is_rdna = target_is_gfx950 = target_is_metal = _within(0, 0)
target_is_volta = is_cdna_arch = _within(0, 0)
target_is_turing = is_volta_arch = _within(75, 80)
target_is_ampere, is_ampere_arch, is_ada_arch = _within(80, 90), _within(80, 89), _within(89, 90)
target_is_hopper = is_hopper = is_hopper_arch = _within(90, 100)
target_is_sm100, target_is_sm120 = _within(100, 120), _within(120, 130)
target_has_async_copy = has_mma_support = _within(80)
target_has_bulk_copy = have_tma = have_pdl = have_mbarrier = _within(90)
have_fp16, have_int8, have_bf16, have_fp8 = _since(53), _since(61), _since(80), _since(89)


def target_has_stmatrix(target, is_m16n8=False):
    return _CAPABILITY >= (100 if is_m16n8 else 90)


def target_get_warp_size(target):
    return 32


def get_target_arch(compute_version):
    number = _number(compute_version)
    return f"{number}a" if number >= 90 else str(number)


def determine_target(target="auto", return_object=False):
    return Target() if return_object or target == "auto" else target


def get_current_device():
    return 0


def get_max_dynamic_shared_memory(device=None):
    return torch.cuda.get_device_properties(device).shared_memory_per_block_optin


def map_torch_type(intype):
    return T.dtype(intype).as_torch()


class CUDA:
    platform, warp_size = "CUDA", 32

    def __init__(self, target="cuda"):
        properties = torch.cuda.get_device_properties()
        self.target, self.name = Target(), properties.name
        self.sm_version, self.compute_capability = _CAPABILITY, str(_CAPABILITY)
        self.smem_cap, self.reg_cap = properties.shared_memory_per_block, properties.regs_per_multiprocessor
        self.l2_cache_size_bytes = properties.L2_cache_size

    @property
    def compute_max_core(self):
        return get_num_sms()


auto_infer_current_arch = CUDA
