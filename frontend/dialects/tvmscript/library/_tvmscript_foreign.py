"""Functions that go by a name of TVM's or of CUDA's."""

import operator as _operator

import _tvmscript_primitives as _primitives
from _tvmscript_primitives import operate as _operate
from _tvmscript_primitives import refuse as _refuse
from _tvmscript_threads import atomic, block_reduce, warp_reduce
from tvm.script import tirx as _T

_MATH = (
    "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs floor fma fmod hypot "
    "log log10 log1p log2 nearbyint pow rsqrt sin sinh sqrt tan tanh trunc"
).split()


_CUDA_FUNCTIONS = {
    "__activemask": _T.tvm_warp_activemask,
    "__clz": _T.clz,
    "__dp4a": _T.dp4a,
    "__fdividef": _operator.truediv,
    "__ldg": lambda address: _primitives.pointer(address)[0],
    "__popc": _T.popcount,
    "__shfl_down_sync": _T.tvm_warp_shuffle_down,
    "__shfl_sync": _T.tvm_warp_shuffle,
    "__shfl_up_sync": _T.tvm_warp_shuffle_up,
    "__shfl_xor_sync": _T.tvm_warp_shuffle_xor,
    "__syncthreads": lambda: _operate("sync_threads"),
    "__syncwarp": lambda mask=0xFFFFFFFF: _operate("sync_warp", _T.uint32(mask)),
}


def _foreign_function(name):
    if name in ("atomicAdd", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"):
        return atomic("atomic_" + name[6:].lower())
    for plain in (name, name.removesuffix("f")):
        if plain in _MATH or plain in ("__exp", "__exp10", "__log", "__log2", "__log10", "__sin", "__cos", "__tan"):
            return getattr(_T, plain)
        if plain in ("fmin", "fmax"):
            return getattr(_T, plain[1:])
    if name in _CUDA_FUNCTIONS:
        return _CUDA_FUNCTIONS[name]
    return _refuse(f"the external function `{name}` is not supported")


def _name_and_operands(operands, dtype):
    return (dtype, operands[0], operands[1:]) if dtype is not None else (operands[0], operands[1], operands[2:])


def _typed(value, dtype):
    return value if value is None or dtype in ("", "void", "handle") else _T.cast(value, dtype)


def call_extern(*operands, dtype=None):
    dtype, name, operands = _name_and_operands(operands, dtype)
    return _typed(_foreign_function(name)(*operands), dtype)


call_pure_extern = call_extern


def call_intrin(*operands, dtype=None):
    dtype, name, operands = _name_and_operands(operands, dtype)
    name = name.split(".")[-1]
    function = atomic(name) if name == "atomic_add" else _CUDA_FUNCTIONS.get(name) or getattr(_T, name)
    return _typed(function(*operands), dtype)


class _Namespace:
    def __init__(self, path, **members):
        self.path = path
        for name, member in members.items():
            setattr(self, name, member)

    def __getattr__(self, name):
        _refuse(f"{self.path}.{name} is not supported")

    def __getitem__(self, instruction):
        _refuse(f'{self.path}["{instruction}"] is not supported')


cuda = _Namespace(
    "T.cuda",
    atomic_add=atomic("atomic_add"),
    ballot_sync=lambda mask, pred: _operate("ballot", _T.cast(mask, "uint32"), pred, dtype="uint32"),
    bfloat162float=_T.float32,
    cta_max=lambda value, *scratch: block_reduce(value, "max", *scratch),
    cta_min=lambda value, *scratch: block_reduce(value, "min", *scratch),
    cta_reduce=block_reduce,
    cta_sum=lambda value, *scratch: block_reduce(value, "sum", *scratch),
    cta_sync=lambda: _operate("sync_threads"),
    fdividef=_operator.truediv,
    float_as_uint=lambda x: _T.reinterpret("uint32", x),
    half2float=_T.float32,
    ldg=lambda addr, dtype: _primitives.pointer(addr, dtype)[0],
    mma_fill=_T.mma_fill,
    mma_fill_legacy=_T.mma_fill,
    mma_store=_T.mma_store,
    mma_store_legacy=_T.mma_store,
    printf=lambda text, *values: _operate("printf", text, *values),
    thread_rank=_T.thread_id,
    trap_when_assert_failed=_T.Assert,
    uint_as_float=lambda bits: _T.reinterpret("float32", bits),
    warp_max=lambda value, width=32: warp_reduce(value, "max", width),
    warp_min=lambda value, width=32: warp_reduce(value, "min", width),
    warp_reduce=warp_reduce,
    warp_sum=lambda value, width=32: warp_reduce(value, "sum", width),
    warp_sync=lambda: _operate("sync_warp"),
    warpgroup_sync=lambda bar_no: _operate("named_barrier", bar_no, 128),
    **_CUDA_FUNCTIONS,
)
_groups = _Namespace(
    "T.ptx.cp.async_", commit_group=_T.ptx_commit_group, wait_group=_T.ptx_wait_group, legacy=_T.ptx_cp_async
)
ptx = _Namespace("T.ptx", cp=_Namespace("T.ptx.cp", async_=_groups), cp_async=_groups)
ptx_legacy = _Namespace("T.ptx_legacy", ldmatrix=_T.ptx_ldmatrix, mma=_T.ptx_mma)
s_tir = _Namespace("T.s_tir", cp_async_raw=_T.ptx_cp_async)
