"""The names of T that are built from others."""

import operator as _operator
from types import SimpleNamespace as _Names

import _tvmscript_primitives as _primitives
from _tvmscript_primitives import operate as _operate
from _tvmscript_primitives import refuse as _refuse
from _tvmscript_tensor_cores import (  # noqa: F401
    mma_fill,
    mma_store,
    ptx_ldmatrix,
    ptx_mma,
    tvm_fill_fragment,
    tvm_load_matrix_sync,
    tvm_mma_sync,
    tvm_store_matrix_sync,
)
from tvm.script import tirx as _T

# Expressions, as the printer spells those that Python's operators would fold.

Add, Sub, Mul = _operator.add, _operator.sub, _operator.mul
EQ, NE, LT, LE, GT, GE = _operator.eq, _operator.ne, _operator.lt, _operator.le, _operator.gt, _operator.ge
Div, Mod, indexdiv, indexmod = _T.truncdiv, _T.truncmod, _T.floordiv, _T.floormod
BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot = _T.bitwise_and, _T.bitwise_or, _T.bitwise_xor, _T.bitwise_not
LShift, RShift = _T.shift_left, _T.shift_right
StringImm = str
constexpr = _Names()


def const(value, dtype=None):
    return value if dtype is None else _T.cast(value, dtype)


def IntImm(dtype, value):
    return _T.cast(value, dtype)


FloatImm = IntImm


def fma(x, y, z):
    return x * y + z


def ldexp(x1, x2):
    return x1 * _T.exp2(_T.cast(x2, x1.dtype))


def logaddexp(a, b):
    return _T.log(_T.exp(a) + _T.exp(b))


def dp4a(vec1, vec2, acc=0, dtype=None):
    lanes = [[_T.cast(_T.Shuffle([vector], [lane]), "int32") for lane in range(4)] for vector in (vec1, vec2)]
    if all(vector.dtype == "int8" for vector in (vec1, vec2)):
        return _operate("dp4a", _T.reinterpret("int32", vec1), _T.reinterpret("int32", vec2), _T.int32(acc))
    return sum((a * b for a, b in zip(*lanes, strict=True)), acc)


def q_multiply_shift(x, y, q, s, dtype=None):
    """x y 2^(s - q), rounded to the nearest integer and upwards at a tie."""
    down = _T.int64(q + _T.max(-s, 0))
    product = (_T.int64(x) << _T.int64(_T.max(s, 0))) * _T.int64(y)
    return _T.int32(product + (_T.int64(1) << down - 1) >> down)


def _vectors_among(operands):
    return [operand for operand in operands if not isinstance(operand, str)]


def vectorcombine(*operands, dtype=None):
    vectors = _vectors_among(operands)
    return _T.Shuffle(vectors, range(sum(_primitives.count_lanes(vector) for vector in vectors)))


def _half_of_vector(half):
    def take(*operands, dtype=None):
        vectors = _vectors_among(operands)
        count = _primitives.count_lanes(*vectors) // 2
        return _T.Shuffle(vectors, range(half * count, (half + 1) * count))

    return take


vectorlow, vectorhigh = _half_of_vector(0), _half_of_vector(1)


def undef(dtype="int32"):
    return _T.cast(0, dtype)


# Statements and annotations.


def _same(value=None, *hints, **more_hints):
    return value


evaluate = target = tvm_thread_invariant = ignore_loop_partition = type_annotation = _same
Optional = meta_class = _same


def func_name(name):
    pass


func_ret = func_name


def hint(message="", **attrs):
    return _T.attr({})


def Range(begin, end):
    return begin, end


def assume(cond):
    _operate("assume", cond)


def static_assert(x, message=""):
    if not x:
        _refuse(f"the static assertion fails: {message}")


def buffer_store(buffer, value, indices):
    buffer[indices] = value


def BufferLoad(buffer, indices):
    return buffer[indices]


def alloc_scalar(dtype="float32", scope="global"):
    return _primitives.variable(_T.decl_buffer(1, dtype, scope=scope)[0])


def local_scalar(dtype="float32"):
    return alloc_scalar(dtype, "local")


def shared_scalar(dtype="float32"):
    return alloc_scalar(dtype, "shared")


def decl_scalar(dtype, data, scope, elem_offset=None, byte_offset=None):
    return _primitives.variable(_T.decl_buffer(1, dtype, data, elem_offset=elem_offset, byte_offset=byte_offset)[0])


def thread_return():
    _operate("thread_return")


# Pointers.


def Ptr(dtype=None, storage_scope="global"):
    return _T.handle


ptr = buffer_var = Ptr


def tvm_access_ptr(ptype, data, offset, extent, rw_mask, dtype=None):
    return _primitives.pointer(data, ptype) + offset * _T.dtype(ptype).lanes


def handle_add_byte_offset(handle, offset):
    return _primitives.pointer(handle, "uint8") + offset


def ptr_byte_offset(data, byte_offset, dtype):
    return _primitives.pointer(handle_add_byte_offset(data, byte_offset), dtype)


# Threads.


def tvm_storage_sync(storage_scope, is_load=False, num_blocks=-1, dtype=None):
    if storage_scope not in ("shared", "shared.dyn", "warp"):
        _refuse(f'T.tvm_storage_sync("{storage_scope}") is not supported')
    _operate("sync_warp" if storage_scope == "warp" else "sync_threads")


def _shuffle(name):
    def shuffle(mask, value, lane, width=32, warp_size=32, dtype=None):
        return _operate(name, _T.cast(mask, "uint32"), value, _T.cast(lane, "int32"), _T.cast(width, "int32"))

    return shuffle


tvm_warp_shuffle = _shuffle("shuffle")
tvm_warp_shuffle_up = _shuffle("shuffle_up")
tvm_warp_shuffle_down = _shuffle("shuffle_down")
tvm_warp_shuffle_xor = _shuffle("shuffle_xor")


def tvm_warp_activemask(dtype=None):
    return _operate("activemask", dtype="uint32")


def comm_reducer(combiner, identity):
    return _Names(combiner=combiner, identity=identity)


def _all_reduce(combiner, values, threads):
    own, others = ([local_scalar(value.dtype) for value in values] for _ in range(2))
    for place, value in zip(own, values, strict=True):
        _T.address_of(place)[0] = value

    def fold():
        combined = combiner(*own, *others)
        held = [_primitives.hold(value) for value in (combined if isinstance(combined, (tuple, list)) else [combined])]
        for place, value in zip(own, held, strict=True):
            _T.address_of(place)[0] = value

    _primitives.all_reduce(threads, own, others, fold)
    return own


def tvm_thread_allreduce(count, *operands, dtype=None):
    reducer = _primitives.reducer()
    if reducer is None:
        _refuse('T.tvm_thread_allreduce needs `with T.attr(reducer, "reduce_scope", ...)` around it')
    count = len(reducer.identity)
    takes_part, results, threads = operands[count], operands[count + 1 : 2 * count + 1], operands[2 * count + 1 :]
    values = [
        _T.if_then_else(takes_part, value, identity)
        for value, identity in zip(operands, reducer.identity, strict=False)
    ]
    for result, total in zip(results, _all_reduce(reducer.combiner, values, threads), strict=True):
        _T.address_of(result)[0] = total


def _atomic(name):
    def update(address, value):
        address = _primitives.pointer(address)
        if address.scope() not in ("global", "shared", "shared.dyn"):
            _refuse("an atomic operation works on global or shared memory")
        return _operate(name, address, _T.cast(value, address.dtype), 0)

    return update


_COMBINERS = {"sum": _operator.add, "max": _T.max, "min": _T.min}


def _warp_reduce(value, op, width=32):
    value = _primitives.hold(value)
    while width > 1:
        width //= 2
        value = _primitives.hold(_COMBINERS[op](value, tvm_warp_shuffle_xor(0xFFFFFFFF, value, width)))
    return value


def _block_reduce(value, op, num_warps, scratch):
    return _all_reduce(_COMBINERS[op], [value], [_T.thread_id()])[0]


# Asynchronous copies.


def ptx_cp_async(*operands, dtype=None):
    if isinstance(operands[0], str):
        dtype, *operands = operands
    target, target_offset, source, source_offset, size, *guard = operands
    target, source = _primitives.pointer(target) + target_offset, _primitives.pointer(source) + source_offset
    if not target.scope().startswith("shared") or source.scope() != "global" or size not in (4, 8, 16):
        _refuse("cp.async moves 4, 8 or 16 bytes from global to shared memory")
    _operate("cp_async", target, source, size, guard[0] if guard else True)


def ptx_commit_group(dtype=None):
    _operate("cp_async_commit")


def ptx_wait_group(num, dtype=None):
    _operate("cp_async_wait", num)


# Functions that go by a name of TVM's or of CUDA's.

_MATH = (
    "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs floor fma fmod hypot "
    "log log10 log1p log2 nearbyint pow rsqrt sin sinh sqrt tan tanh trunc"
).split()


_CUDA_FUNCTIONS = {
    "__activemask": tvm_warp_activemask,
    "__clz": _T.clz,
    "__dp4a": dp4a,
    "__fdividef": _operator.truediv,
    "__ldg": lambda address: _primitives.pointer(address)[0],
    "__popc": _T.popcount,
    "__shfl_down_sync": tvm_warp_shuffle_down,
    "__shfl_sync": tvm_warp_shuffle,
    "__shfl_up_sync": tvm_warp_shuffle_up,
    "__shfl_xor_sync": tvm_warp_shuffle_xor,
    "__syncthreads": lambda: _operate("sync_threads"),
    "__syncwarp": lambda mask=0xFFFFFFFF: _operate("sync_warp", _T.uint32(mask)),
}


def _foreign_function(name):
    if name in ("atomicAdd", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"):
        return _atomic("atomic_" + name[6:].lower())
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
    function = _atomic(name) if name == "atomic_add" else _CUDA_FUNCTIONS.get(name) or getattr(_T, name)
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
    atomic_add=_atomic("atomic_add"),
    ballot_sync=lambda mask, pred: _operate("ballot", _T.cast(mask, "uint32"), pred, dtype="uint32"),
    bfloat162float=_T.float32,
    cta_max=lambda value, *scratch: _block_reduce(value, "max", *scratch),
    cta_min=lambda value, *scratch: _block_reduce(value, "min", *scratch),
    cta_reduce=_block_reduce,
    cta_sum=lambda value, *scratch: _block_reduce(value, "sum", *scratch),
    cta_sync=lambda: _operate("sync_threads"),
    fdividef=_operator.truediv,
    float_as_uint=lambda x: _T.reinterpret("uint32", x),
    half2float=_T.float32,
    ldg=lambda addr, dtype: _primitives.pointer(addr, dtype)[0],
    mma_fill=mma_fill,
    mma_fill_legacy=mma_fill,
    mma_store=mma_store,
    mma_store_legacy=mma_store,
    printf=lambda text, *values: _operate("printf", text, *values),
    thread_rank=_T.thread_id,
    trap_when_assert_failed=_T.Assert,
    uint_as_float=lambda bits: _T.reinterpret("float32", bits),
    warp_max=lambda value, width=32: _warp_reduce(value, "max", width),
    warp_min=lambda value, width=32: _warp_reduce(value, "min", width),
    warp_reduce=_warp_reduce,
    warp_sum=lambda value, width=32: _warp_reduce(value, "sum", width),
    warp_sync=lambda: _operate("sync_warp"),
    warpgroup_sync=lambda bar_no: _operate("named_barrier", bar_no, 128),
    **_CUDA_FUNCTIONS,
)
_groups = _Namespace("T.ptx.cp.async_", commit_group=ptx_commit_group, wait_group=ptx_wait_group, legacy=ptx_cp_async)
ptx = _Namespace("T.ptx", cp=_Namespace("T.ptx.cp", async_=_groups), cp_async=_groups)
ptx_legacy = _Namespace("T.ptx_legacy", ldmatrix=ptx_ldmatrix, mma=ptx_mma)
s_tir = _Namespace("T.s_tir", cp_async_raw=ptx_cp_async)
