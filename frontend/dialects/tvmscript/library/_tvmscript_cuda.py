"""T.cuda, and the little of T.ptx that older TVM had under other names."""

import operator as _operator

import _tvmscript_launches as _launches
import _tvmscript_primitives as _primitives
from _tvmscript_foreign import CUDA_FUNCTIONS
from _tvmscript_primitives import call_foreign as _call_foreign
from _tvmscript_primitives import operate as _operate
from _tvmscript_primitives import refuse as _refuse
from _tvmscript_threads import block_reduce, thread_axes, warp_reduce
from tvm.script import tirx as _T

_NO_TILES = "tirc compiles none of TVM's tile operations: write loops over threads, or write the kernel in TileLang"
_NO_PTX = "tirc has no call for each PTX instruction: use T.cuda, or inline PTX in a function for T.cuda.func_call"
_NO_SUCH = "call a device function with T.cuda.func_call; for clusters, TMA and tcgen05, write the kernel in TileLang"


class _Function:
    """The result's type follows from the operands, so `ty=` says nothing new."""

    def __init__(self, function):
        self.function = function

    def __call__(self, *operands, ty=None, **named):
        return self.function(*operands, **named)


class _Namespace:
    def __init__(self, path, advice, **members):
        self._path, self._advice = path, advice
        for name, member in members.items():
            setattr(self, name, member)

    def __getattr__(self, name):
        _refuse(f"{self._path}.{name} is not supported; {self._advice}")

    def __getitem__(self, instruction):
        _refuse(f'{self._path}["{instruction}"] is not supported; {self._advice}')


def _axis_query(kind, part):
    def query(axis):
        found = _primitives.find_axis(f"{kind}.{axis}")
        if found is None:
            _refuse("a kernel that uses T.cta_id or T.thread_id cannot also ask T.cuda for an axis")
        return found[part]

    return query


def _thread_number():
    number = 0
    for index, extent in reversed(thread_axes()):
        number = number * extent + index
    return number


def _func_call(func_name, *operands, source_code=None, return_type=None, ty=None):
    """The source is a keyword, or the last operand."""
    if source_code is None:
        *operands, source_code = operands
    _primitives.import_source(source_code)
    dtype = ty or return_type
    return _call_foreign(func_name, *operands, dtype=None if dtype == "void" else dtype)


def _ballot(mask, pred):
    return _operate("ballot", _T.cast(mask, "uint32"), _T.cast(pred, "bool"), dtype="uint32")


def _vote_of_block(op):
    return lambda cond: block_reduce(_T.int32(_T.cast(cond, "bool")), op)


def _atomic_cas(ptr, old_val, new_val):
    dtype = _primitives.pointer(ptr).dtype
    return _call_foreign("atomicCAS", ptr, _T.cast(old_val, dtype), _T.cast(new_val, dtype), dtype=dtype)


def _reduce_words(name):
    return lambda mask, value: _call_foreign(name, _T.uint32(mask), _T.uint32(value), dtype="uint32")


def _ldg(addr, dtype, dst=None, vec=""):
    """With `dst`, consecutive elements go to those addresses."""
    source = _primitives.pointer(addr, dtype)
    for index, target in enumerate(dst or ()):
        _primitives.pointer(target, dtype)[0] = source[index]
    return None if dst else source[0]


def _ffs(value):
    value = _primitives.hold(_T.uint32(value))
    return 32 - _T.clz(value & ~value + _T.uint32(1))


# Short vectors travel in integers: two float32 in a uint64, and two bfloat16 or four float8 in a uint32.


def _pack(dtype, *lanes):
    vector = _T.Shuffle([_T.cast(lane, dtype) for lane in lanes], range(len(lanes)))
    return _T.reinterpret(f"uint{_T.dtype(dtype).bits * len(lanes)}", vector)


def _unpack(dtype, word):
    vector = _T.reinterpret(f"{dtype}x2", _T.cast(word, f"uint{_T.dtype(dtype).bits * 2}"))
    return [_T.Shuffle([vector], [lane]) for lane in range(2)]


def _on_pairs(dtype, operation):
    return lambda a, b: _pack(dtype, *map(operation, _unpack(dtype, a), _unpack(dtype, b)))


def _convert(source, from_type, target, to_type, count):
    values = [_primitives.hold(_primitives.pointer(source, from_type)[index]) for index in range(count)]
    for index, value in enumerate(values):
        _primitives.pointer(target, to_type)[index] = value


_FUNCTIONS = CUDA_FUNCTIONS | {
    "any_sync": lambda mask, pred: _T.int32(_ballot(mask, pred) != 0),
    "atomic_add": _T.atomic_add,
    "atomic_cas": _atomic_cas,
    "ballot_sync": _ballot,
    "bfloat1622float2": lambda packed: _pack("float32", *_unpack("bfloat16", packed)),
    "bfloat162float": _T.float32,
    "block_dim": _axis_query("threadIdx", 1),
    "block_idx": _axis_query("blockIdx", 0),
    "clock64": lambda: _call_foreign("clock64", dtype="uint64"),
    "cta_max": lambda value, *scratch, **named: block_reduce(value, "max"),
    "cta_min": lambda value, *scratch, **named: block_reduce(value, "min"),
    "cta_reduce": block_reduce,
    "cta_sum": lambda value, *scratch, **named: block_reduce(value, "sum"),
    "cta_sync": lambda: _operate("sync_threads"),
    "elect_sync": lambda: _T.uint32(_thread_number() % 32 == 0),
    "fadd2_rn": _on_pairs("float32", _T.ieee_add),
    "fdividef": _operator.truediv,
    "ffs_u32": _ffs,
    "float22bfloat162_rn": lambda v0, v1: _pack("bfloat16", v0, v1),
    "float22bfloat162_rn_from_float2": lambda packed: _pack("bfloat16", *_unpack("float32", packed)),
    "float22half2": lambda dst, src: _convert(src, "float32", dst, "float16", 2),
    "float2_x": lambda packed: _unpack("float32", packed)[0],
    "float2_y": lambda packed: _unpack("float32", packed)[1],
    "float8tohalf8": lambda src_addr, dst_addr: _convert(src_addr, "float32", dst_addr, "float16", 8),
    "float_as_uint": lambda x: _T.reinterpret("uint32", x),
    "fmul2_rn": _on_pairs("float32", _T.ieee_mul),
    "fp8x4_e4m3_from_float4": lambda x, y, z, w: _pack("float8_e4m3fn", x, y, z, w),
    "grid_dim": _axis_query("blockIdx", 1),
    "grid_sync": lambda: _operate("sync_grid"),
    "half2float": _T.float32,
    "half8tofloat8": lambda src_addr, dst_addr: _convert(src_addr, "float16", dst_addr, "float32", 8),
    "hmax2": _on_pairs("bfloat16", _T.max),
    "hmin2": _on_pairs("bfloat16", _T.min),
    "lane_id": lambda: _thread_number() % 32,
    "ldg": _ldg,
    "linear_thread_id": _thread_number,
    "make_float2": lambda x, y: _pack("float32", x, y),
    "mma_fill": _T.mma_fill,
    "mma_fill_legacy": _T.mma_fill,
    "mma_store": _T.mma_store,
    "mma_store_legacy": _T.mma_store,
    "nano_sleep": lambda time: _call_foreign("__nanosleep", _T.uint32(time)),
    "printf": lambda text, *values: _operate("printf", text, *values),
    "reduce_add_sync_u32": _reduce_words("__reduce_add_sync"),
    "reduce_min_sync_u32": _reduce_words("__reduce_min_sync"),
    "syncthreads_and": _vote_of_block("min"),
    "syncthreads_or": _vote_of_block("max"),
    "thread_fence": lambda: _call_foreign("__threadfence"),
    "thread_idx": _axis_query("threadIdx", 0),
    "thread_in_warpgroup": lambda: _thread_number() % 128,
    "thread_rank": _thread_number,
    "trap_when_assert_failed": _T.Assert,
    "uint_as_float": lambda bits: _T.reinterpret("float32", _T.uint32(bits)),
    "warp_id": lambda: _thread_number() // 32,
    "warp_in_warpgroup": lambda: _thread_number() // 32 % 4,
    "warp_max": lambda value, width=32: warp_reduce(value, "max", width),
    "warp_min": lambda value, width=32: warp_reduce(value, "min", width),
    "warp_reduce": warp_reduce,
    "warp_sum": lambda value, width=32: warp_reduce(value, "sum", width),
    "warp_sync": lambda: _operate("sync_warp"),
    "warpgroup_id": lambda: _thread_number() // 128,
    "warpgroup_sync": lambda bar_no: _operate("named_barrier", bar_no, 128),
}
_SETTINGS = (
    "AccessPolicyWindow BackendConfig KernelAttributes LaunchCompletionEvent LaunchConfig MemSyncDomainMap "
    "ProgrammaticEvent"
)

cuda = _Namespace(
    "T.cuda",
    _NO_SUCH,
    func_call=_func_call,
    tile=_Namespace("T.cuda.tile", _NO_TILES),
    **{name: _Function(function) for name, function in _FUNCTIONS.items()},
    **{name: getattr(_launches, name) for name in _SETTINGS.split()},
)


class _RawCopy:
    legacy = __call__ = staticmethod(_T.ptx_cp_async)


_groups = _Namespace(
    "T.ptx.cp.async_", _NO_PTX, commit_group=_T.ptx_commit_group, wait_group=_T.ptx_wait_group, legacy=_T.ptx_cp_async
)
ptx = _Namespace("T.ptx", _NO_PTX, cp=_Namespace("T.ptx.cp", _NO_PTX, async_=_groups), cp_async=_groups)
ptx_legacy = _Namespace("T.ptx_legacy", _NO_PTX, ldmatrix=_T.ptx_ldmatrix, mma=_T.ptx_mma)
s_tir = _Namespace("T.s_tir", _NO_PTX, cp_async_raw=_RawCopy())
