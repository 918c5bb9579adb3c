"""The expressions, statements and pointers of T that are built from others."""

import operator as _operator
from types import SimpleNamespace as _Names

import _tvmscript_primitives as _primitives
from _tvmscript_primitives import operate as _operate
from _tvmscript_primitives import refuse as _refuse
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


evaluate = target = ignore_loop_partition = _same
Optional = meta_class = _same


def type_annotation(dtype):
    return dtype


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


def tvm_thread_invariant(cond):
    """What all threads load from one place is known to be the same, so barriers may stand under it."""
    if isinstance(cond, bool) or not _primitives.in_kernel():
        return cond
    agreed = _T.alloc_shared(1, cond.dtype)
    agreed[0] = cond
    return _primitives.hold(agreed[0])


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
