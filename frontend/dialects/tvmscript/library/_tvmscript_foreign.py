"""Functions that go by a name of TVM's or of CUDA's. Those that tirc does not know are compiled as CUDA C."""

import operator as _operator

import _tvmscript_primitives as _primitives
from _tvmscript_primitives import operate as _operate
from _tvmscript_threads import atomic
from tvm.script import tir as _T

_MATH = (
    "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs floor fma fmod hypot "
    "log log10 log1p log2 nearbyint pow round rsqrt sin sinh sqrt tan tanh trunc "
    "__exp __exp10 __log __log2 __log10 __sin __cos __tan"
).split()
_RENAMED = {"fmin": "min", "fmax": "max", "rint": "nearbyint", "__habs": "abs", "__hmax": "max", "__hmin": "min"}

CUDA_FUNCTIONS = {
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


def _known_function(name):
    if name in ("atomicAdd", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"):
        return atomic("atomic_" + name[6:].lower())
    # `expf` is for float32, and `hexp` for the 16-bit types.
    for plain in (name, name.removesuffix("f"), name.removeprefix("h")):
        if plain in _MATH or plain in _RENAMED:
            return getattr(_T, _RENAMED.get(plain, plain))
    return CUDA_FUNCTIONS.get(name)


def _split(operands, dtype):
    """The result's type comes first, or as a keyword; None stands for void."""
    if dtype is None and len(operands) > 1 and isinstance(operands[1], str):
        dtype, *operands = operands
    return dtype if isinstance(dtype, str) and dtype not in ("", "void", "handle") else None, operands[0], operands[1:]


def _typed(value, dtype):
    return value if value is None or dtype is None else _T.cast(value, dtype)


def call_extern(*operands, dtype=None):
    dtype, name, operands = _split(operands, dtype)
    function = None if _primitives.source_defines(name) else _known_function(name)
    return _typed(function(*operands), dtype) if function else _primitives.call_foreign(name, *operands, dtype=dtype)


call_pure_extern = call_extern


def call_intrin(*operands, dtype=None, attrs=None):
    from tvm.script import tirx

    if dtype is None and isinstance(operands[0], str) and "." in operands[0]:
        dtype = "void"
    dtype, path, operands = _split(operands, dtype)
    *namespaces, name = path.split(".")
    function = CUDA_FUNCTIONS.get(name) or getattr(
        tirx.cuda if namespaces[-1:] == ["cuda"] else _T if namespaces[:1] == ["tir"] else tirx, name
    )
    needs_type = name in ("reinterpret", "undef", "get_active_lane_mask", "call_extern", "call_pure_extern")
    return function(*operands, dtype=dtype) if needs_type else _typed(function(*operands), dtype)


def Call(op, args, attrs=None, ty_args=None, dtype=None, ret_ty=None):
    return call_intrin(op, *args, dtype=dtype or ret_ty) if isinstance(op, str) else op(*args)
